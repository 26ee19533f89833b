"""A rig file's text as people type it: letter case makes no difference, and common slips are named."""

import re
import tomllib
from collections import Counter
from typing import Any

WORDS = {"kind", "transport", "trigger", "trigger_edge", "landmarks"}  # keys whose values come from a fixed list
SLIPS = {
    "[\u2018\u2019\u201a\u201c\u201d\u201e\u00ab\u00bb]": 'has curly quotes; use straight ones, as in "left"',
    "[\u2010-\u2015\u2212]": "has a typographic dash; use a plain -",
    "[\u00a0\u2007-\u200b\u202f\u3000\ufeff]": "has a non-breaking or invisible space; use a plain one",
    r"=\s*[+-]?\d+,\d|^(?=.*\d,\d)(?=.*\d(;|,\s)\s*[+-]?\d)[^.]*$": "seems to have a decimal comma; write 0.5, not 0,5",
    "^```": "is a Markdown fence; remove it",
    ";": "has a semicolon; part the numbers of a list with commas",
    r"^\s*[^\W\d][^=]*$": "is neither key = value nor a [[table]]; start a title or a note with #",
}
MAX_LINE = 400  # of what is searched for slips


def parsed(text: str) -> Any:
    return _folded(tomllib.loads(text))


def slip(text: str) -> str | None:
    """The first likely cause of a file's being refused."""
    for number, line in enumerate(text.splitlines(), 1):
        bare = re.sub(r""""[^"]*"|'[^']*'|#.*""", "", line[:MAX_LINE])
        for pattern, cause in SLIPS.items():
            if re.search(pattern, bare):
                return f"line {number} {cause}"
    return None


def _folded(value: Any, key: str = "") -> Any:
    if isinstance(value, dict):
        folded = {name.lower(): _folded(each, name.lower()) for name, each in value.items()}
        if len(folded) < len(value):
            twin = Counter(map(str.lower, value)).most_common(1)[0][0]
            raise ValueError(f"{twin} is there twice, in different letter case; spell it one way")
        return folded
    if isinstance(value, list):
        # Four coefficients with decimal commas would pass for OpenCV's model of eight.
        if key == "distortion" and all(isinstance(each, int) for each in value) and any(value):
            raise ValueError("distortion has only whole numbers; write them with decimal points")
        return [_folded(each) for each in value]
    return value.lower() if key in WORDS and isinstance(value, str) else value
