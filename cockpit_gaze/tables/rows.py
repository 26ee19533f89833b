"""Reads a CSV file row by row."""

import io
import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from decimal import Decimal, InvalidOperation
from pathlib import Path

from cockpit_gaze.errors import GazeError
from cockpit_gaze.files import read_text
from cockpit_gaze.tables.body import Body

MAX_BYTES = 500_000_000
MAYBE_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2},\d{3}")


@dataclass(frozen=True, slots=True)
class Row:
    path: Path
    line: int
    cells: dict[str, str]

    def error(self, cause: str) -> GazeError:
        return GazeError(f"{self.path}: line {self.line}: {cause}")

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
        if MAYBE_THOUSANDS.fullmatch(text):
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
    body = Body(path, io.StringIO(read_text(path, MAX_BYTES)), columns, optional)
    for line, cells in body:
        yield Row(path, line, {column: cells[place].strip() for column, place in body.places.items()})
