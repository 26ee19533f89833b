"""Reads CSV files as people and spreadsheets save them, and spells the cells of those that we write."""

import csv
import io
import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from decimal import Decimal, InvalidOperation
from itertools import islice
from pathlib import Path

from cockpit_gaze.errors import GazeError
from cockpit_gaze.files import read_text

MAX_BYTES = 500_000_000
HEADER_WITHIN_LINES = 20
SEPARATORS = ",;\t|"
_MAYBE_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2},\d{3}")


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
        if _MAYBE_THOUSANDS.fullmatch(text):
            raise self.error(f"the comma in {column} {text!r} could mark decimals or thousands; use a decimal point")
        try:
            value = Decimal(text.replace(",", "."))
            if value.is_finite() and math.isfinite(value):
                return value
        except InvalidOperation:
            pass
        raise self.error(f"{column} is {text!r}, but must be a number")


def seconds(time_ns: int) -> str:
    return "{}{}.{:09}".format("-" * (time_ns < 0), *divmod(abs(time_ns), 10**9))


def cell(value: object) -> object:
    return f"{value:.3f}" if isinstance(value, float) else value


def as_text(text: str) -> str:
    """With an apostrophe before what a spreadsheet would run as a formula. Removing one apostrophe undoes it."""
    return f"'{text}" if text.lstrip().startswith(tuple("=+-@'\"\uff1d\uff0b\uff0d\uff20")) else text


def read_table(path: Path, columns: Sequence[str], optional: Sequence[str] = ()) -> Iterator[Row]:
    """The named columns alone. Titles above the header, empty rows and repeats of the header are passed over."""
    text = io.StringIO(read_text(path, MAX_BYTES))
    try:
        header_line, separator, header = _find_header(path, text, columns)
        columns = [*columns, *(column for column in optional if column in header)]
        places = [header.index(column) for column in columns]
        reader = csv.reader(text, delimiter=separator, skipinitialspace=True)
        for cells in reader:
            if _is_filler(cells, header):
                continue
            wanted = (cells[place].strip() if place < len(cells) else "" for place in places)
            row = Row(path, header_line + reader.line_num, dict(zip(columns, wanted, strict=True)))
            if "".join(cells[len(header) :]).strip():
                raise row.error(f"has {len(cells)} cells, but the header has {len(header)}")
            yield row
    except csv.Error as error:
        raise GazeError(f"{path}: is not a CSV file: {error}") from error


def _find_header(path: Path, lines: Iterator[str], columns: Sequence[str]) -> tuple[int, str, list[str]]:
    missing = list(columns)
    for number, line in enumerate(islice(lines, HEADER_WITHIN_LINES), 1):
        for separator in SEPARATORS:
            header = _names(next(csv.reader([line], delimiter=separator, skipinitialspace=True)))
            missing = min(missing, [column for column in columns if column not in header], key=len)
            if not missing:
                if twice := [column for column in columns if header.count(column) > 1]:
                    raise GazeError(f"{path}: line {number}: the column {twice[0]} appears twice")
                return number, separator, header
    raise GazeError(f"{path}: has no column {', '.join(missing)}; its header must name {','.join(columns)}")


def _is_filler(cells: list[str], header: list[str]) -> bool:
    """A lone # starts a comment, but #REF! is a spreadsheet's broken cell."""
    text = "".join(cells).strip()
    return not text or text.startswith("# ") or (not text[0].isdigit() and _names(cells) == header)


def _names(cells: list[str]) -> list[str]:
    return [re.sub(r"[\s-]+", "_", cell.strip().casefold()) for cell in cells]
