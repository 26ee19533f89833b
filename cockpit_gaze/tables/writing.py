"""Writes a CSV file that only its owner can read, whole or not at all."""

import csv
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from cockpit_gaze.files import replacing


@contextmanager
def table_writer(path: Path, header: Iterable[str], quoted: bool = False) -> Iterator[Any]:
    """Quoted and first, a user's text stays in one cell even where a spreadsheet splits at semicolons."""
    with replacing(path, private=True) as scratch, scratch.open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file, quoting=csv.QUOTE_ALL if quoted else csv.QUOTE_MINIMAL)
        writer.writerow(header)
        yield writer
