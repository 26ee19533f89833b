"""Reads CSV files as people and spreadsheets save them, and spells the cells of those that we write."""

import csv
import io
import math
import re
import sys
from array import array
from collections.abc import Collection, Generator, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from decimal import Decimal, InvalidOperation
from functools import partial
from itertools import islice
from operator import itemgetter
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from cockpit_gaze.errors import GazeError
from cockpit_gaze.files import read_text

MAX_BYTES = 500_000_000
MAX_LOG_BYTES = 5_000_000_000
MAX_LINE_LENGTH = 1_000_000
HEADER_WITHIN_LINES = 20
SEPARATORS = ",;\t|"
ABSENT = frozenset({"", "na", "n/a", "#n/a", "nan", "-nan", "null", "none"})
_CHUNK_ROWS = 500  # few enough to stay in the processor's cache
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
    body = _Body(path, io.StringIO(read_text(path, MAX_BYTES)), columns, optional)
    for line, cells in body:
        yield Row(path, line, {column: cells[place].strip() for column, place in body.places.items()})


@dataclass(frozen=True)
class Columns:
    path: Path
    lines: NDArray[np.int64]
    numbers: dict[str, NDArray[np.float64]]
    """NaN where a cell is empty or says so, as NA does."""
    texts: dict[str, list[str]]
    cut_off: bool
    """Whether the file ends in the middle of a row, which is then left out."""

    def error(self, row: int | np.integer, cause: str) -> GazeError:
        return GazeError(f"{self.path}: line {self.lines[row]}: {cause}")


def read_columns(
    path: Path, columns: Sequence[str], optional: Sequence[str] = (), texts: Collection[str] = ()
) -> Columns:
    """As `read_table`, for logs of millions of rows. All columns are numbers but those in `texts`."""
    with closing(_streamed(path)) as file:
        body = _Body(path, file, columns, optional)
        numbers = {column: _Numbers(path, column) for column in body.places if column not in texts}
        words: dict[str, list[str]] = {column: [] for column in body.places if column in texts}
        lines, rows = array("q"), iter(body)
        while chunk := list(islice(rows, _CHUNK_ROWS)):
            chunk_lines, cells = zip(*chunk, strict=True)
            lines.extend(chunk_lines)
            for column, found in numbers.items():
                found.extend(chunk_lines, list(map(itemgetter(body.places[column]), cells)))
            for column, said in words.items():
                said.extend(map(sys.intern, map(str.strip, map(itemgetter(body.places[column]), cells))))
    end = len(lines) - body.cut_off
    commas_are_decimal = any(found.decimal_comma for found in numbers.values())
    return Columns(
        path,
        np.array(lines[:end], np.int64),
        {column: found.checked(commas_are_decimal, lines[end:])[:end] for column, found in numbers.items()},
        {column: said[:end] for column, said in words.items()},
        body.cut_off,
    )


def column_name(text: str) -> str:
    """As a header's cell is compared."""
    return re.sub(r"[\s-]+", "_", text.strip().casefold())


def _streamed(path: Path) -> Generator[str]:
    try:
        if path.stat().st_size <= MAX_LOG_BYTES:
            with path.open(encoding="utf-8-sig") as file:
                yield from iter(partial(file.readline, MAX_LINE_LENGTH), "")
            return
    except (OSError, UnicodeDecodeError):
        pass
    read_text(path, MAX_LOG_BYTES)  # meets the same fault, and names it
    raise GazeError(f"{path}: changed while it was read")


class _Body:
    """The rows under the header, each with its line and at least as many cells as the header."""

    def __init__(self, path: Path, lines: Iterator[str], columns: Sequence[str], optional: Sequence[str]) -> None:
        self._path, self._lines, self._last_line, self.cut_off = path, lines, "", False
        with self._as_csv():
            self._header_line, self._separator, self._header = _find_header(path, lines, columns)
        self.places = {column: self._header.index(column) for column in (*columns, *optional) if column in self._header}

    def __iter__(self) -> Iterator[tuple[int, list[str]]]:
        reader = csv.reader(self._remembered(), delimiter=self._separator, skipinitialspace=True)
        width = len(self._header)
        with self._as_csv():
            for cells in reader:
                if _is_filler(cells, self._header):
                    continue
                line = self._header_line + reader.line_num
                if len(cells) < width:
                    self.cut_off = not self._last_line.endswith("\n") and any(self._header[len(cells) :])
                    cells += [""] * (width - len(cells))
                elif len(cells) > width and "".join(cells[width:]).strip():
                    raise Row(self._path, line, {}).error(f"has {len(cells)} cells, but the header has {width}")
                yield line, cells

    def _remembered(self) -> Iterator[str]:
        for line in self._lines:
            self._last_line = line
            yield line

    @contextmanager
    def _as_csv(self) -> Iterator[None]:
        try:
            yield
        except csv.Error as error:
            raise GazeError(f"{self._path}: is not a CSV file: {error}") from error


class _Numbers:
    """A column in the making. A long one shows by its other cells what the comma in 1,728 means."""

    def __init__(self, path: Path, column: str) -> None:
        self._path, self._column, self._values = path, column, array("d")
        self._broken: Row | None = None
        self._doubtful: Row | None = None
        self._comma: Row | None = None
        self._point: Row | None = None
        self.decimal_comma = False

    def extend(self, lines: Sequence[int], cells: list[str]) -> None:
        if not self._point and "." in "".join(cells):
            self._point = next(self._row(line, text) for line, text in zip(lines, cells, strict=True) if "." in text)
        try:
            values = array("d", [float(text) if text else math.nan for text in cells])
            if np.isinf(values).any():
                raise ValueError
        except ValueError:
            values = array("d", map(self._unusual, lines, cells))
        self._values.extend(values)

    def checked(self, commas_are_decimal: bool, ignored_lines: Sequence[int]) -> NDArray[np.float64]:
        for row in (self._broken, None if commas_are_decimal and not self._point else self._doubtful):
            if row and row.line not in ignored_lines:
                row.number(self._column)  # raises, with the cause
        if self._comma and self._point:
            raise self._comma.error(f"{self._column} has a decimal comma here, and a point elsewhere; use one of them")
        if (
            self._point
            and commas_are_decimal
            and _MAYBE_THOUSANDS.fullmatch(self._point.cells[self._column].replace(".", ","))
        ):
            raise self._point.error(
                f"the point in {self._column} could mark thousands, as other columns have decimal commas"
            )
        return np.frombuffer(self._values)

    def _unusual(self, line: int, text: str) -> float:
        text = text.strip().replace("\N{MINUS SIGN}", "-")
        if text.casefold() in ABSENT:
            return math.nan
        try:
            value = float(text.replace(",", "."))
        except ValueError:
            value = math.nan
        if not math.isfinite(value):
            self._broken = self._broken or self._row(line, text)
        elif "," in text:
            self._comma = self._comma or self._row(line, text)
            if _MAYBE_THOUSANDS.fullmatch(text):
                self._doubtful = self._doubtful or self._row(line, text)
            else:
                self.decimal_comma = True
        return value

    def _row(self, line: int, text: str) -> Row:
        return Row(self._path, line, {self._column: text})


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
    if text[:1].isdigit():
        return False
    return not text or text.startswith("# ") or (column_name(cells[0]) == header[0] and _names(cells) == header)


def _names(cells: list[str]) -> list[str]:
    return list(map(column_name, cells))
