"""Reads CSV files as people and spreadsheets save them, and writes ours."""

from cockpit_gaze.tables.cells import ABSENT, NO_NUMBER, as_text, cell, column_name, seconds
from cockpit_gaze.tables.columns import Columns, read_columns
from cockpit_gaze.tables.rows import Row, read_table
from cockpit_gaze.tables.writing import table_writer

__all__ = [
    "ABSENT",
    "NO_NUMBER",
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
