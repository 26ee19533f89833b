"""Reads the small files that users type or keep, with errors that name the file, the field and the cause."""

import hashlib
import re
import tomllib
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar, get_args, get_origin

from pydantic import AfterValidator, BaseModel, ConfigDict, ValidationError, ValidationInfo

from cockpit_gaze.errors import GazeError
from cockpit_gaze.files import read_text

MAX_BYTES = 1_000_000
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
MAX_KEY_PARTS = 8  # tomllib's time and memory grow with their square
_KEY_PART = r"""[ \t]*+(?:[\w-]++|"(?:[^"\\\n]|\\.)*+"|'[^'\n]*+')[ \t]*+"""
_DEEP_KEY = re.compile(rf"(?:^|[\[{{,])(?:{_KEY_PART}\.){{{MAX_KEY_PARTS}}}", re.MULTILINE)


class Document(BaseModel):
    """A part of a file. An unknown key is an error, since it is usually a misspelt one."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    def __eq__(self, other: object) -> bool:
        """By fields alone. Pydantic first compares cached properties too, which fails on arrays."""
        return type(self) is type(other) and all(
            getattr(self, name) == getattr(other, name) for name in type(self).model_fields
        )

    def _digest(self, include: Any) -> str:
        """Of the named fields alone, so that it stays the same when a later release adds one."""
        return hashlib.sha256(self.model_dump_json(include=include).encode()).hexdigest()[:16]


def beside_the_file(path: Path, info: ValidationInfo) -> Path:
    return info.context["folder"] / path if info.context else path


RelativePath = Annotated[Path, AfterValidator(beside_the_file)]
Kind = TypeVar("Kind", bound=Document)


def read_document(path: Path, kind: type[Kind], parse: Callable[[str], Any]) -> Kind:
    return parse_document(read_text(path, MAX_BYTES), path, kind, parse, {"folder": path.parent})


def parse_document(
    text: str, origin: object, kind: type[Kind], parse: Callable[[str], Any], context: Any = None
) -> Kind:
    try:
        return kind.model_validate(parse(text), context=context)
    except ValidationError as error:
        faults = sorted(error.errors(), key=lambda fault: (fault["loc"] != ("version",), fault["type"] == "missing"))
        raise GazeError(f"{origin}: " + "; ".join(_describe(fault) for fault in faults[:3])) from error
    except RecursionError as error:
        raise GazeError(f"{origin}: is nested too deeply") from error
    except ValueError as error:
        raise GazeError(f"{origin}: cannot be parsed: {error}") from error


def read_toml(path: Path, kind: type[Kind]) -> Kind:
    """As people type it: the letter case of keys and fixed words makes no difference, and a common slip is named."""
    try:
        return read_document(path, kind, lambda text: parsed_toml(text, kind))
    except GazeError as error:
        for number, line in enumerate(read_text(path, MAX_BYTES).splitlines(), 1):
            bare = re.sub(r""""[^"]*"|'[^']*'|#.*""", "", line[:MAX_LINE])
            if cause := next((cause for pattern, cause in SLIPS.items() if re.search(pattern, bare)), None):
                raise GazeError(f"{error}; line {number} {cause}") from error
        raise


def parsed_toml(text: str, kind: type[Document]) -> Any:
    if deep := _DEEP_KEY.search(text):
        line = text.count("\n", 0, deep.start()) + 1
        raise ValueError(f"line {line} has a key of more than the limit of {MAX_KEY_PARTS} dotted parts")
    return _respelt(tomllib.loads(text), [kind])


def _respelt(value: Any, types: list[Any]) -> Any:
    """With keys and `Literal` words as the types spell them. Users' own keys and names stay as typed."""
    if isinstance(value, list):
        return [_respelt(each, types) for each in value]
    if isinstance(value, str):
        return _spelling(value, (word for each in types if get_origin(each) is Literal for word in get_args(each)))
    if not isinstance(value, dict):
        return value
    kinds = [each for each in types if isinstance(each, type) and issubclass(each, BaseModel)]
    models = [{field.alias or name: field for name, field in each.model_fields.items()} for each in kinds]
    of_any_key, table = [get_args(each)[1] for each in types if get_origin(each) is dict], {}
    for typed, entry in value.items():
        if (key := _spelling(typed, (name for fields in models for name in fields))) in table:
            raise ValueError(f"{key} is there twice, in different letter case; spell it one way")
        hints = of_any_key + [fields[key].annotation for fields in models if key in fields]
        table[key] = _respelt(entry, list(_types_in(hints)))
    return table


def _spelling(typed: str, words: Iterable[object]) -> str:
    return next((word for word in words if isinstance(word, str) and word.lower() == typed.lower()), typed)


def _types_in(hints: Iterable[Any]) -> Iterator[Any]:
    """Unions, lists and tuples are opened."""
    for hint in hints:
        if (origin := get_origin(hint)) in (None, Literal, dict):
            yield hint
        else:
            yield from _types_in(get_args(hint)[: 1 if origin is Annotated else None])


def _describe(fault: Any) -> str:
    place = "".join(f" #{part + 1}" if isinstance(part, int) else f" {part}" for part in fault["loc"]).strip()
    if place == "version" and isinstance(fault["input"], int):
        return f"format version {fault['input']!r} is not one that this release reads; upgrade cockpit-gaze"
    plain = {"missing": "is missing", "extra_forbidden": "is not a known key"}
    if fault["type"] in plain:
        return f"{place} {plain[fault['type']]}"
    cause = fault["msg"].removeprefix("Value error, ")
    return f"{place}: {cause}" if place else str(cause)
