"""Which of a folder's pictures are frames, and in which order, as their names tell."""

import filecmp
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
DECIMAL = re.compile(r"((?<![\d.,])\d+[.,]\d+(?![.,]?\d)|\d+)")  # but not in a date such as 2027.1.2
TRAILING_ZERO = re.compile(r"\d[.,]\d+0(?!\d)")
MIN_SERIES = 3  # fewer pictures that are named alike do not make a series of their own
MAX_WARNINGS = 5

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
        for stray in strays[:MAX_WARNINGS]:
            log.warning("%s: is not named as the frames are, so it is left out; rename it to keep it", stray.path)
        if len(strays) > MAX_WARNINGS:
            log.warning("%s: %d pictures are left out in all", strays[0].path.parent, len(strays))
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
    """`0.5` follows `0.25`, unless a like name such as `1.10` shows that what follows the point is counted.

    Times that are padded with zeros have one length, so both readings give them the same order.
    """
    stems = [file.stem.casefold() for file in files]
    counted = {WHOLE.sub("0", stem) for stem in stems if TRAILING_ZERO.search(stem)}
    parts = ((WHOLE if WHOLE.sub("0", stem) in counted else DECIMAL).split(stem) for stem in stems)
    return [
        _Name(file, tuple(each[::2]), tuple(Decimal(number.replace(",", ".")) for number in each[1::2]))
        for file, each in zip(files, parts, strict=True)
    ]


def _strays(names: Sequence[_Name], timed: bool) -> list[_Name]:
    """Where most pictures form one series: exact copies of its members and, in a sequence, the odd names.

    Many odd names, or many alike such as `p1 glasses` and `p2 glasses` beside `p1` and `p2`, are photos of their own.
    """
    sizes = Counter(name.pattern for name in names)
    usual = max(sizes, key=lambda pattern: (sizes[pattern], -len("".join(pattern))), default=())
    if len(sizes) < 2 or len(usual) < 2 or 2 * sizes[usual] < len(names):
        return []
    series = [name for name in names if name.pattern == usual]
    members = {name.numbers: name.path for name in series}
    first, last = series[0].numbers[-1], series[-1].numbers[-1]
    copies, odd = list[_Name](), list[_Name]()
    for name in (name for name in names if name.pattern != usual):
        member = members.get(numbers := name.numbers[: len(usual) - 1])
        if member and member.stem in name.path.stem and filecmp.cmp(member, name.path, shallow=False):
            copies.append(name)
        elif not member and len(numbers) == len(usual) - 1 and first - 1 <= numbers[-1] <= last + 1:
            continue  # "00005 blink" is a frame if there is no "00005"
        elif sizes[name.pattern] < MIN_SERIES or (timed and member and name.path.stem.startswith(member.stem)):
            odd.append(name)
    counts_up = len(series) >= MIN_SERIES and _gaps(series) is not None
    return copies + odd if timed or (counts_up and len(odd) < MIN_SERIES) else copies
