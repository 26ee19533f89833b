"""Reads a CSV file row by row."""

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from decimal import Decimal, InvalidOperation
from pathlib import Path

from cockpit_gaze.errors import GazeError
from cockpit_gaze.tables.cells import MAYBE_THOUSANDS, NO_NUMBER
from cockpit_gaze.tables.reading import LINE, Table


@dataclass(frozen=True, slots=True)
class Row:
    path: Path
    line: int
    cells: dict[str, str]

    def error(self, cause: str) -> GazeError:
        return GazeError(f"{self.path}: line {self.line}: {cause}")

    def lacks(self, column: str) -> bool:
        """Whether the cell is empty, or says that there is no number, as NA does."""
        return self.cells[column].casefold() in NO_NUMBER

    def may_be_thousands(self, column: str) -> bool:
        """Whether the mark in it could group digits, as in 1,728 or 1.728."""
        return bool(re.fullmatch(MAYBE_THOUSANDS, self.cells[column].replace("\N{MINUS SIGN}", "-")))

    def number(self, column: str) -> float:
        return float(self._decimal(column))

    def count(self, column: str) -> int:
        """A whole number, zero or more. Nanosecond times keep every digit."""
        value = self._decimal(column)
        if value != value.to_integral_value() or not 0 <= value < 2**63:
            raise self.error(f"{column} is {self.cells[column]!r}, but must be a whole number, 0 or more")
        if value.as_tuple().exponent not in range(-30, 1):
            raise self.error(f"{column} is {self.cells[column]!r}, which has lost digits; save it as a plain number")
        return int(value)

    def _decimal(self, column: str) -> Decimal:
        text = self.cells[column].replace("\N{MINUS SIGN}", "-")
        if "," in text and self.may_be_thousands(column):
            raise self.error(f"the comma in {column} {text!r} could mark decimals or thousands; use a decimal point")
        try:
            value = Decimal(text.replace(",", "."))
            if value.is_finite() and math.isfinite(value):
                return value
        except InvalidOperation:
            pass
        raise self.error(f"{column} is {text!r}, but must be a number")


def read_table(path: Path, columns: Sequence[str], optional: Sequence[str] = ()) -> Iterator[Row]:
    """The named columns alone. Titles above the header, empty rows and repeats of the header are passed over."""
    for piece in Table(path, columns, optional):
        for cells in piece.iter_rows(named=True):
            yield Row(path, cells.pop(LINE), cells)
