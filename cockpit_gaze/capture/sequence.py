"""Which of a folder's pictures are frames, and in which order, as their names tell."""

import logging
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal
from itertools import pairwise
from pathlib import Path

from cockpit_gaze.errors import GazeError

WHOLE = re.compile(r"(\d+)")
DECIMAL = re.compile(r"((?<![\d.])\d+\.\d+(?!\.?\d)|\d+)")  # but not in a date such as 2027.1.2
MIN_SERIES = 3  # fewer pictures that are named alike do not make a series of their own

log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class _Name:
    """`shot 12 b.png` has the pattern ("shot ", " b") and the numbers (12,)."""

    path: Path
    pattern: tuple[str, ...]
    numbers: tuple[Decimal, ...]

    @property
    def order(self) -> list[object]:
        pairs = zip(self.pattern, self.numbers, strict=False)
        return [*(part for pair in pairs for part in pair), self.pattern[-1] + self.path.suffix.casefold()]


def in_order(files: Sequence[Path], timed: bool = False) -> list[Path]:
    """The frames in natural order. A stray picture would shift all later frames, so it is left out with a warning.

    `timed` says that they are one sequence, and no loose collection of photos, whatever their numbers are.
    """
    names = sorted(_parsed(files), key=lambda name: name.order)
    if strays := _strays(names, timed):
        more = f", like {len(strays) - 1} more" * (len(strays) > 1)
        log.warning("%s: is not named as the frames around it are, so it is left out%s", strays[0].path, more)
    left_out, seen = set(strays), dict[object, Path]()
    for name in names:
        if name not in left_out and (twin := seen.setdefault((name.pattern, name.numbers), name.path)) != name.path:
            raise GazeError(f"{twin.parent}: {twin.name} and {name.path.name} name the same frame; keep one")
    return list(seen.values())


def gaps(files: Sequence[Path]) -> set[int] | None:
    """The places at which the ordered files' numbers skip. None if the names do not count frames."""
    return _gaps(_parsed(files))


def _gaps(names: Sequence[_Name]) -> set[int] | None:
    if not all(name.numbers for name in names):
        return None
    steps = [after.numbers[-1] - before.numbers[-1] for before, after in pairwise(names)]
    return (
        {place for place, step in enumerate(steps, 1) if step != 1}
        if 2 * steps.count(Decimal(1)) > len(steps)
        else None
    )


def _parsed(files: Sequence[Path]) -> list[_Name]:
    """`0.5` follows `0.25`, unless a name such as `1.10` shows that what follows the point is counted.

    Times that are padded with zeros have one length, so both readings give them the same order.
    """
    counted = any(re.search(r"\d\.\d+0(?!\d)", file.stem) for file in files)
    parts = ((file, (WHOLE if counted else DECIMAL).split(file.stem.casefold())) for file in files)
    return [_Name(file, tuple(each[::2]), tuple(map(Decimal, each[1::2]))) for file, each in parts]


def _strays(names: Sequence[_Name], timed: bool) -> list[_Name]:
    """Where most pictures form one series: copies of its members and, in a sequence, odd names outside it."""
    sizes = Counter(name.pattern for name in names)
    usual = max(sizes, key=lambda pattern: (sizes[pattern], -len("".join(pattern))), default=())
    if len(sizes) < 2 or len(usual) < 2 or 2 * sizes[usual] < len(names):
        return []
    series = [name for name in names if name.pattern == usual]
    stems = {name.numbers: name.path.stem for name in series}
    first, last = series[0].numbers[-1], series[-1].numbers[-1]
    is_sequence = timed or (len(series) >= MIN_SERIES and _gaps(series) is not None)

    def is_stray(name: _Name) -> bool:
        numbers = name.numbers[: len(usual) - 1]
        if numbers in stems and stems[numbers] in name.path.stem:  # as "00002 - Copy" and "00002 (1)"
            return True
        # "00005 blink" is a frame if there is no "00005".
        fits = len(numbers) == len(usual) - 1 and numbers not in stems and first - 1 <= numbers[-1] <= last + 1
        return is_sequence and sizes[name.pattern] < MIN_SERIES and not fits

    return [name for name in names if name.pattern != usual and is_stray(name)]
