"""How cells are spelt in the tables that we read and write, and the writer of those tables."""

import csv
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from cockpit_gaze.files import replacing

# fmt: off
ABSENT = frozenset({
    "", ".", "-", "--", "?", "\N{EN DASH}", "\N{EM DASH}",  # EyeLink, SMI, and people
    "na", "n/a", "#n/a", "#na", "<na>", "nat", "null", "none", "nil", "missing", "undefined", "\\n",
    "nan", "+nan", "-nan", ".nan",  # the last is YAML's, as `ros2 topic echo` prints it
    "nan(ind)", "-nan(ind)", "nan(snan)", "1.#ind", "-1.#ind", "1.#qnan", "-1.#qnan",  # C on Windows
    "1.#ind00", "-1.#ind00", "1.#qnan0", "-1.#qnan0",
})
"""The spellings of a missing value, in lower case."""
_INFINITIES = "inf", "infinity", ".inf", "1.#inf", "1.#inf00"
NO_NUMBER = ABSENT | {sign + word for sign in ("", "+", "-") for word in _INFINITIES}
"""An infinity is no measurement either: ROS writes it where a sensor has no reading. As a name, INF is a name."""
# fmt: on
MAYBE_THOUSANDS = r"[+-]?[1-9]\d{0,2}[.,]\d{3}"


def column_name(text: str) -> str:
    """As a header's cell is compared."""
    return re.sub(r"[\s-]+", "_", text.strip().casefold())


def seconds(time_ns: int) -> str:
    return "{}{}.{:09}".format("-" * (time_ns < 0), *divmod(abs(time_ns), 10**9))


def cell(value: object) -> object:
    return f"{value:.3f}" if isinstance(value, float) else value


def as_text(text: str) -> str:
    """With an apostrophe before what a spreadsheet would run as a formula. Removing one apostrophe undoes it."""
    return f"'{text}" if text.lstrip().startswith(tuple("=+-@'\"\uff1d\uff0b\uff0d\uff20")) else text


@contextmanager
def table_writer(path: Path, header: Iterable[str], quoted: bool = False) -> Iterator[Any]:
    """Quoted and first, a user's text stays in one cell even where a spreadsheet splits at semicolons."""
    with replacing(path, private=True) as scratch, scratch.open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file, quoting=csv.QUOTE_ALL if quoted else csv.QUOTE_MINIMAL)
        writer.writerow(header)
        yield writer


def as_name(text: str | None) -> str:
    """Further along a row, quotes do not stop a spreadsheet that splits at semicolons, so each part is made safe."""
    return ";".join(map(as_text, (text or "").split(";")))
