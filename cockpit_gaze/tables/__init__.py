"""Reads CSV files as people and spreadsheets save them, and writes ours."""

from cockpit_gaze.tables.cells import ABSENT, NO_NUMBER, as_name, as_text, cell, column_name, seconds, table_writer
from cockpit_gaze.tables.reading import Columns, Row, read_columns, read_table

__all__ = [
    "ABSENT",
    "NO_NUMBER",
    "Columns",
    "Row",
    "as_name",
    "as_text",
    "cell",
    "column_name",
    "read_columns",
    "read_table",
    "seconds",
    "table_writer",
]
