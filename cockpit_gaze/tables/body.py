"""Finds the header and the rows of a CSV file, as people and spreadsheets save it."""

import csv
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import islice
from pathlib import Path

from cockpit_gaze.errors import GazeError

HEADER_WITHIN_LINES = 20
SEPARATORS = ",;\t|"


def column_name(text: str) -> str:
    """As a header's cell is compared."""
    return re.sub(r"[\s-]+", "_", text.strip().casefold())


class Body:
    """The rows under the header, each with its line and at least as many cells as the header."""

    def __init__(self, path: Path, lines: Iterator[str], columns: Sequence[str], optional: Sequence[str]) -> None:
        self._path, self._lines, self._last_line = path, lines, ""
        self._short_rows, self._short, self._ended = 0, False, True
        with self._as_csv():
            self._header_line, self._separator, self._header = _find_header(path, lines, columns)
        self.places = {column: self._header.index(column) for column in (*columns, *optional) if column in self._header}

    @property
    def cut_off(self) -> bool:
        """Whether the last row lacks cells, and that is not the file's habit."""
        return self._short and (not self._ended or self._short_rows == 1)

    @property
    def open_column(self) -> str | None:
        """That of the last cell, if no line end shows that it is whole."""
        return None if self._ended or self._short else self._header[-1]

    def __iter__(self) -> Iterator[tuple[int, list[str]]]:
        reader = csv.reader(self._remembered(), delimiter=self._separator, skipinitialspace=True)
        width = len(self._header)
        with self._as_csv():
            for cells in reader:
                if _is_filler(cells, self._header):
                    continue
                line = self._header_line + reader.line_num
                self._short, self._ended = False, self._last_line[-1] == "\n"
                if len(cells) < width:
                    self._short = any(self._header[len(cells) :])
                    self._short_rows += self._short
                    cells += [""] * (width - len(cells))
                elif len(cells) > width and "".join(cells[width:]).strip():
                    raise GazeError(f"{self._path}: line {line}: has {len(cells)} cells, but the header has {width}")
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
