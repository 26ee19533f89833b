"""Parses a CSV file in pieces, into data frames of text. Polars is slow to load, so it is imported on first use."""

import csv
import io
import re
from collections.abc import Iterator, Sequence
from itertools import chain, islice, starmap
from pathlib import Path
from typing import TYPE_CHECKING, TextIO

from cockpit_gaze.errors import GazeError, reported_as
from cockpit_gaze.tables.cells import column_name

if TYPE_CHECKING:
    import polars as pl

MAX_BYTES = 5_000_000_000
MAX_LINE_LENGTH = 1_000_000
PIECE_BYTES = 2_000_000
HEADER_WITHIN_LINES = 20
SEPARATORS = ",;\t|"
LINE = "line number"  # no column has this name, since `column_name` leaves no spaces
_UNIT_SEPARATOR = "\x1f"


class Table:
    """The rows under the first line that names all of `columns`, but for empty ones, comments and repeated headers.

    Each piece has `LINE`, and the stripped text of those of `columns` and `optional` that the header has. An
    `optional` of None stands for every other column. The column `free_text` may hold anything: a # in it starts no
    comment if the rest of `columns` are numbers, and it is never taken to be cut off.
    """

    def __init__(
        self, path: Path, columns: Sequence[str], optional: Sequence[str] | None = (), free_text: str = ""
    ) -> None:
        self._path, self._required, self._optional, self._free_text = path, columns, optional, free_text
        self._short_rows, self._last_is_short, self._last_has_end = 0, False, True

    def __iter__(self) -> Iterator["pl.DataFrame"]:
        """There is at least one piece, which may have no rows."""
        with reported_as(f"{self._path}: cannot be read", OSError):
            if self._path.stat().st_size > MAX_BYTES:
                raise GazeError(f"{self._path}: is larger than the limit of {MAX_BYTES // 10**9} GB")
            # Latin-1 keeps every byte, so Python unifies the line ends before a piece is decoded.
            with self._path.open(encoding="latin-1") as file:
                self._read_header(file)
                yield self._piece("", self._separator)
                while text := self._read(file, PIECE_BYTES):
                    if '"' in text:
                        yield self._piece(self._unquoted(text, file), _UNIT_SEPARATOR)
                    else:
                        yield self._piece(text, self._separator)

    @property
    def cut_off(self) -> bool:
        """Whether the last row lacks cells, and the other rows do not."""
        return self._last_is_short and (not self._last_has_end or self._short_rows == 1)

    @property
    def open_column(self) -> str | None:
        """That of the last cell, if no line end shows that it is whole."""
        is_whole = self._last_has_end or self._last_is_short or self._header[-1] == self._free_text
        return None if is_whole else self._header[-1]

    def _read(self, file: TextIO, size: int = 0) -> str:
        """So many bytes, and on to the end of a line."""
        text, rest = file.read(size), file.readline(MAX_LINE_LENGTH)
        if len(rest) == MAX_LINE_LENGTH:
            raise GazeError(f"{self._path}: is not a CSV file: it has a line of over {MAX_LINE_LENGTH:,} bytes")
        if (text := text + rest).isascii():
            return text
        from bs4 import UnicodeDammit

        encodings = ["utf-8-sig", "windows-1252", "latin-1"]
        return str(UnicodeDammit(text.encode("latin-1"), encodings).unicode_markup)

    def _read_header(self, file: TextIO) -> None:
        missing = list(self._required)
        for number, line in enumerate(islice(iter(lambda: self._read(file), ""), HEADER_WITHIN_LINES), 1):
            if "\0" in line:
                raise GazeError(f"{self._path}: is not UTF-8 or Windows-1252 text; save it as CSV UTF-8")
            for separator in SEPARATORS:
                cells = next(csv.reader([line[: csv.field_size_limit()]], delimiter=separator, skipinitialspace=True))
                header = list(map(column_name, cells))
                missing = min(missing, [column for column in self._required if column not in header], key=len)
                if missing:
                    continue
                unique = header if self._optional is None else self._required
                if twice := [column for column in unique if column and header.count(column) > 1]:
                    raise self._error(number, f"the column {twice[0]} appears twice")
                self._next_line, self._separator, self._header = number + 1, separator, header
                return
        raise GazeError(
            f"{self._path}: has no column {', '.join(missing)}; its header must name {','.join(self._required)}"
        )

    def _unquoted(self, text: str, file: TextIO) -> str:
        """Line for line, with `_UNIT_SEPARATOR` between the cells, and a carriage return for a line break in one.

        Python's strict reader resolves the quotes. Polars' own refuses 12" in a bare cell and a space before a quoted
        one, which people type, and names no line in an error.
        """
        separator, rows = self._separator, list[str]()
        lines = io.StringIO(re.sub(f'(?<!")" +(?=[{separator}\n]|$)', '"', text)).readlines()
        more = iter(lambda: self._read(file), "")  # for a cell that goes on beyond the piece
        reader = csv.reader(chain(lines, more), delimiter=separator, skipinitialspace=True, strict=True)
        unclosed = 'a quote is not closed at the end of its cell; close it, or write "" for a quote within quotes'
        while len(rows) < len(lines):
            try:
                cells = next(reader)
            except csv.Error as error:
                line = lines[len(rows)]
                cells = next(csv.reader([line[: csv.field_size_limit()]], delimiter=separator, skipinitialspace=True))
                if reader.line_num > len(rows) + 1 or self._hides_cells(line, cells):
                    raise self._error(self._next_line + len(rows), unclosed) from error
            breaks = reader.line_num - len(rows) - 1
            if breaks and any(starmap(self._holds_rows, enumerate(cells))):
                raise self._error(self._next_line + len(rows), unclosed)
            rows += [_UNIT_SEPARATOR.join(cells).replace("\n", "\r"), *[""] * breaks]
        return "\n".join(rows) + "\n" * text.endswith("\n")

    def _hides_cells(self, line: str, cells: Sequence[str]) -> bool:
        """For a line that was read leniently. "Big" screen hides nothing, nor does a last line that is cut off."""
        lacks_cells = len(cells) < len(self._header) and any(self._separator in cell for cell in cells)
        return len(line) > csv.field_size_limit() or (line.endswith("\n") and ("\n" in cells[-1] or lacks_cells))

    def _holds_rows(self, place: int, cell: str) -> bool:
        """Two stray quotes in one column, such as ditto marks, make a valid cell of all the rows between them."""
        cells = re.split(f"[{self._separator}\n]", cell)
        has_number = any(re.fullmatch(r"[-+]?\d[\d.,:]*", each.strip()) for each in cells[1:-1] or cells)
        reaches_its_column = "\n" in cell and cell.partition("\n")[2].count(self._separator) >= place
        return reaches_its_column and cell.count(self._separator) >= len(self._header) - 1 and has_number

    def _piece(self, text: str, separator: str) -> "pl.DataFrame":
        import polars as pl

        header, width = self._header, len(self._header)
        wanted = *self._required, *(filter(None, header) if self._optional is None else self._optional)
        places = {column: header.index(column) for column in wanted if column in header}
        lines = pl.Series("text", [text.removesuffix("\n")]).str.split("\n").explode().head(len(text))
        cells = pl.read_csv(
            (separator.join(map(str, range(width))) + "\n" + text).encode(),
            columns=sorted({*places.values()}),
            separator=separator,
            quote_char=None,
            infer_schema=False,
            empty_string_is_null=False,
            truncate_ragged_lines=True,
        )
        piece = cells.select(
            pl.col(str(place)).str.strip_chars().str.replace_all("\r", "\n", literal=True).alias(column)
            for column, place in places.items()
        )
        names = (pl.col(each).str.to_lowercase().str.replace_all(r"[\s-]+", "_") == each for each in self._required[:2])
        blank = pl.all_horizontal(pl.col(column) == "" for column in places)
        # A lone # starts a comment, but #REF! is a spreadsheet's broken cell.
        comment = pl.lit(lines.str.contains(r"^\s*# "))
        if self._free_text and header[0] == self._free_text:
            others = pl.col([each for each in self._required if each != self._free_text])
            comment &= ~pl.all_horizontal(others.str.contains(r"^[-+]?\d[\d.,]*$"))
        kept = piece.select(~(blank | pl.all_horizontal(names) | comment)).to_series()
        numbers = pl.int_range(self._next_line, self._next_line + len(lines), eager=True).filter(kept)
        self._next_line += len(lines)
        if kept.any():
            self._check_widths(lines.filter(kept), numbers, separator)
            self._last_has_end = text.endswith("\n") or not kept[-1]
        return piece.filter(kept).with_columns(numbers.alias(LINE))

    def _check_widths(self, lines: "pl.Series", numbers: "pl.Series", separator: str) -> None:
        width, widths = len(self._header), lines.str.count_matches(separator, literal=True) + 1
        for number, line in zip(numbers.filter(widths > width), lines.filter(widths > width), strict=True):
            if "".join((cells := line.split(separator))[width:]).strip():
                raise self._error(number, f"has {len(cells)} cells, but the header has {width}")
        short = widths <= max(place for place, name in enumerate(self._header) if name)
        self._short_rows, self._last_is_short = self._short_rows + int(short.sum()), short[-1]

    def _error(self, line: int, cause: str) -> GazeError:
        return GazeError(f"{self._path}: line {line}: {cause}")
