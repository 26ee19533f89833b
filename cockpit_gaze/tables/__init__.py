"""Reads CSV files as people and spreadsheets save them, and writes ours."""

from cockpit_gaze.tables.body import column_name
from cockpit_gaze.tables.cells import as_text, cell, seconds
from cockpit_gaze.tables.columns import ABSENT, Columns, read_columns
from cockpit_gaze.tables.rows import Row, read_table
from cockpit_gaze.tables.writing import table_writer

__all__ = [
    "ABSENT",
    "Columns",
    "Row",
    "as_text",
    "cell",
    "column_name",
    "read_columns",
    "read_table",
    "seconds",
    "table_writer",
]
