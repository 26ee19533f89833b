"""Reads the cells of a CSV file as numbers: row by row, or column by column for a long log."""

import math
import re
import sys
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal, InvalidOperation
from pathlib import Path
from typing import TYPE_CHECKING, SupportsIndex

from cockpit_gaze.errors import GazeError
from cockpit_gaze.tables.cells import MAYBE_THOUSANDS, NO_NUMBER
from cockpit_gaze.tables.parsing import LINE, Table

if TYPE_CHECKING:  # they are slow to load, and most commands import this module without using them
    import numpy as np
    import polars as pl
    from numpy.typing import NDArray

Reader = Callable[[str], float]
"""For a cell that is no number. Its ValueError says what the cell must be."""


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


@dataclass(frozen=True)
class Columns:
    path: Path
    lines: "NDArray[np.int64]"
    numbers: dict[str, "NDArray[np.float64]"]
    """NaN where a cell is empty or says so, as NA does."""
    texts: dict[str, list[str]]
    cut_off: bool
    """Whether the file ends in the middle of a row, which is then left out."""
    open_ended: bool
    """Whether it ends in a number that may have lost digits."""

    def error(self, row: SupportsIndex, cause: str) -> GazeError:
        return GazeError(f"{self.path}: line {self.lines[row]}: {cause}")


def read_columns(
    path: Path,
    columns: Sequence[str],
    optional: Sequence[str] | None = (),
    texts: Collection[str] = (),
    readers: Mapping[str, Reader] | None = None,
    free_text: str = "",
) -> Columns:
    """As `read_table`, for logs of millions of rows. All columns are numbers but those in `texts`."""
    import polars as pl

    table, numbers = Table(path, columns, optional, free_text), _NumberParser(path, readers or {})
    pieces, words, last = [], defaultdict[str, list[str]](list), None

    def take(piece: pl.DataFrame) -> None:
        for column in filter(texts.__contains__, piece.columns):
            words[column].extend(map(sys.intern, piece[column].to_list()))
        pieces.append(numbers.of(piece.drop(texts, strict=False)))

    for piece in table:  # the last row waits, since it may turn out to be cut off
        piece = piece if last is None else pl.concat([last, piece])
        take(piece.head(-1))
        last = piece.tail(1)
    assert last is not None
    cut_off, column = table.cut_off, table.open_column or ""
    if column in last.columns:
        text = last[column][0]
        cut_off = (
            _is_truncated(text, words[column]) if column in texts else numbers.is_truncated(last.select(column, LINE))
        )
    take(last.head(0 if cut_off else 1))
    numbers.check_decimal_marks()
    found = {each.name: each.to_numpy(writable=True) for each in pl.concat(pieces)}
    return Columns(path, found.pop(LINE), found, dict(words), cut_off, column in found and not cut_off)


def _is_truncated(text: str, earlier: Collection[str]) -> bool:
    """Whether it is new, and the beginning of an earlier one."""
    return text not in earlier and any(each.startswith(text) for each in set(earlier))


class _NumberParser:
    """Turns text into numbers. A long log shows by its other cells what the comma in 1,728 means."""

    def __init__(self, path: Path, readers: Mapping[str, Reader]) -> None:
        self._path, self._readers = path, readers
        self._points, self._commas = dict[str, Row](), dict[str, Row]()  # the first of each column
        self._commas_are_decimal = False

    def of(self, piece: "pl.DataFrame") -> "pl.DataFrame":
        return piece.with_columns(self._column(each, piece[LINE]) for each in piece.drop(LINE))

    def is_truncated(self, cell: "pl.DataFrame") -> bool:
        """Whether it is only the beginning of a number."""
        try:
            self.of(cell)
        except GazeError:
            return True
        return str(cell.item(0, 0)) == "-"

    def check_decimal_marks(self) -> None:
        for column, row in self._commas.items():
            if column in self._points:
                raise row.error(f"{column} has a decimal comma here, and a point elsewhere; use one of them")
            if not self._commas_are_decimal:
                row.number(column)  # raises, with the cause
        for column, row in self._points.items():
            if self._commas_are_decimal and row.may_be_thousands(column):
                raise row.error(f"the point in {column} could mark thousands, as other columns have decimal commas")

    def _column(self, texts: "pl.Series", lines: "pl.Series") -> "pl.Series":
        column, values = texts.name, texts.cast(float, strict=False)
        is_plain = values.is_finite().sum() == (texts != "").sum()  # as programs write it, and three times as quick
        if is_plain and (column in self._points or not texts.str.contains(".", literal=True).any()):
            return values
        values = texts.str.replace_many({",": ".", "\N{MINUS SIGN}": "-"}).cast(float, strict=False)
        finite = values.is_finite().fill_null(False)
        for mark, firsts in ((".", self._points), (",", self._commas)):
            if (marked := finite & texts.str.contains(mark, literal=True)).any():
                at = marked.arg_true()[0]
                firsts.setdefault(column, Row(self._path, lines[at], {column: texts[at]}))
                if mark == "," and not self._commas_are_decimal:
                    self._commas_are_decimal = (
                        not texts.filter(marked).str.contains(f"^\u2212?{MAYBE_THOUSANDS}$").all()
                    )
        values = values.set(~finite, None)
        if (others := ~finite & ~texts.str.to_lowercase().is_in(NO_NUMBER)).any():
            rows = zip(lines.filter(others), texts.filter(others), strict=True)
            values.scatter(others.arg_true(), [self._read(line, column, text) for line, text in rows])
        return values

    def _read(self, line: int, column: str, text: str) -> float:
        must_be = "a number"
        try:
            if column in self._readers:
                return self._readers[column](text)
        except ValueError as error:
            must_be = str(error)
        raise Row(self._path, line, {}).error(f"{column} is {text!r}, but must be {must_be}")
