"""Reads a long log column by column."""

import math
import sys
from array import array
from collections.abc import Callable, Collection, Generator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from itertools import islice
from operator import itemgetter
from pathlib import Path
from typing import TYPE_CHECKING, SupportsIndex

from cockpit_gaze.errors import GazeError
from cockpit_gaze.files import read_text
from cockpit_gaze.tables.body import Body
from cockpit_gaze.tables.rows import MAYBE_THOUSANDS, Row

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

MAX_LOG_BYTES = 5_000_000_000
MAX_LINE_LENGTH = 1_000_000
ABSENT = frozenset({"", "na", "n/a", "#n/a", "nan", "-nan", "null", "none"})
_CHUNK_ROWS = 500  # few enough to stay in the processor's cache

Reader = Callable[[str], float]
"""For a cell that is no number. Its ValueError says what the cell must be."""


@dataclass(frozen=True)
class Columns:
    path: Path
    lines: Sequence[int]
    numbers: dict[str, "NDArray[np.float64]"]
    """NaN where a cell is empty or says so, as NA does."""
    texts: dict[str, list[str]]
    cut_off: bool
    """Whether the file ends in the middle of a row, which is then left out."""
    open_ended: bool
    """Whether it ends in a number that may have lost digits."""

    def error(self, row: SupportsIndex, cause: str) -> GazeError:
        return GazeError(f"{self.path}: line {self.lines[int(row)]}: {cause}")


def read_columns(
    path: Path,
    columns: Sequence[str],
    optional: Sequence[str] = (),
    texts: Collection[str] = (),
    readers: Mapping[str, Reader] | None = None,
) -> Columns:
    """As `read_table`, for logs of millions of rows. All columns are numbers but those in `texts`."""
    import numpy as np  # which most users of this package can do without

    with closing(_streamed(path)) as file:
        body = Body(path, file, columns, optional)
        numbers = {
            column: _Numbers(path, column, (readers or {}).get(column)) for column in body.places if column not in texts
        }
        words: dict[str, list[str]] = {column: [] for column in body.places if column in texts}
        lines, rows = array("q"), iter(body)
        while chunk := list(islice(rows, _CHUNK_ROWS)):
            chunk_lines, cells = zip(*chunk, strict=True)
            lines.extend(chunk_lines)
            for column, found in numbers.items():
                found.extend(chunk_lines, list(map(itemgetter(body.places[column]), cells)))
            for column, said in words.items():
                said.extend(map(sys.intern, map(str.strip, map(itemgetter(body.places[column]), cells))))
    last = body.open_column
    cut_off = body.cut_off or (last in numbers and numbers[last].is_first_broken(lines[-1]))
    cut_off |= last in words and _is_stump(words[last])
    end = len(lines) - cut_off
    commas_are_decimal = any(found.decimal_comma for found in numbers.values())
    return Columns(
        path,
        lines[:end],
        {
            column: np.frombuffer(found.checked(commas_are_decimal, lines[end:]))[:end]
            for column, found in numbers.items()
        },
        {column: said[:end] for column, said in words.items()},
        cut_off,
        last in numbers and not cut_off,
    )


def _is_stump(texts: list[str]) -> bool:
    """Whether the last of them is new, and the beginning of an earlier one."""
    earlier = set(texts[:-1])
    return texts[-1] not in earlier and any(each.startswith(texts[-1]) for each in earlier)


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


class _Numbers:
    """A column in the making. A long one shows by its other cells what the comma in 1,728 means."""

    def __init__(self, path: Path, column: str, reader: Reader | None) -> None:
        self._path, self._column, self._reader, self._values = path, column, reader, array("d")
        self._must_be = "a number"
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
            if any(map(math.isinf, values)):
                raise ValueError
        except ValueError:
            values = array("d", map(self._unusual, lines, cells))
        self._values.extend(values)

    def is_first_broken(self, line: int) -> bool:
        return bool(self._broken and self._broken.line == line)

    def checked(self, commas_are_decimal: bool, ignored_lines: Sequence[int]) -> "array[float]":
        if (row := self._broken) and row.line not in ignored_lines:
            raise row.error(f"{self._column} is {row.cells[self._column]!r}, but must be {self._must_be}")
        if (row := self._doubtful) and row.line not in ignored_lines and (self._point or not commas_are_decimal):
            row.number(self._column)  # raises, with the cause
        if self._comma and self._point:
            raise self._comma.error(f"{self._column} has a decimal comma here, and a point elsewhere; use one of them")
        if (
            self._point
            and commas_are_decimal
            and MAYBE_THOUSANDS.fullmatch(self._point.cells[self._column].replace(".", ","))
        ):
            raise self._point.error(
                f"the point in {self._column} could mark thousands, as other columns have decimal commas"
            )
        return self._values

    def _unusual(self, line: int, text: str) -> float:
        text = text.strip().replace("\N{MINUS SIGN}", "-")
        if text.casefold() in ABSENT:
            return math.nan
        try:
            value = float(text.replace(",", "."))
        except ValueError:
            value = math.nan
            try:
                if self._reader:
                    return self._reader(text)
            except ValueError as error:
                self._must_be = str(error)
        if not math.isfinite(value):
            self._broken = self._broken or self._row(line, text)
        elif "," in text:
            self._comma = self._comma or self._row(line, text)
            if MAYBE_THOUSANDS.fullmatch(text):
                self._doubtful = self._doubtful or self._row(line, text)
            else:
                self.decimal_comma = True
        return value

    def _row(self, line: int, text: str) -> Row:
        return Row(self._path, line, {self._column: text})
