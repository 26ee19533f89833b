"""Reads the small files that users type or keep, with errors that name the file, the field and the cause."""

import hashlib
import re
import tomllib
import unicodedata
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar, get_args, get_origin

from pydantic import AfterValidator, BaseModel, ConfigDict, ValidationError, ValidationInfo

from cockpit_gaze.errors import GazeError
from cockpit_gaze.files import read_text

MAX_BYTES = 1_000_000
# What to say of the character at which the parser stops, by a word in its Unicode name.
TYPOS = {
    "QUOTATION": 'has curly quotes; use straight ones, as in "left"',
    **dict.fromkeys(("DASH", "HYPHEN", "MINUS", "BAR"), "has a typographic dash; use a plain -"),
    "SPACE": "has a non-breaking or invisible space; use a plain one",
    "GRAVE": "is a Markdown fence; remove it",
    "SEMICOLON": "has a semicolon; separate the numbers of a list with commas",
}
MAX_LINE = 400  # characters that are searched for a typing error
# In a list it is valid TOML, so no parser finds it: [0,5, 1,5] is four whole numbers.
_DECIMAL_COMMA = re.compile(r"=\s*[+-]?\d+,\d|^(?=.*\d,\d)(?=.*\d(;|,\s)\s*[+-]?\d)[^.]*$")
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
    """The letter case of keys and fixed words makes no difference, and a common typing error is named."""
    try:
        return read_document(path, kind, lambda text: parsed_toml(text, kind))
    except GazeError as error:
        if typo := _typing_error(read_text(path, MAX_BYTES).rstrip().split("\n"), error.__cause__):
            raise GazeError(f"{error}; {typo}") from error
        raise


def _typing_error(lines: list[str], fault: BaseException | None) -> str | None:
    for number, line in enumerate(lines, 1):
        if _DECIMAL_COMMA.search(re.sub(r""""[^"]*"|'[^']*'|#.*""", "", line[:MAX_LINE])):
            return f"line {number} seems to have a decimal comma; write 0.5, not 0,5"
    if not isinstance(fault, tomllib.TOMLDecodeError):
        return None
    place = re.search(r"at line (\d+), column (\d+)", str(fault))
    number, column = (min(int(place[1]), len(lines)), int(place[2])) if place else (len(lines), MAX_BYTES)
    line = lines[number - 1]
    if line.strip()[:1].isalpha() and "=" not in line:
        return f"line {number} is neither key = value nor a [[table]]; start a title or a note with #"
    word = line[column - 1 :].partition(" ")[0] or line  # at the line's end, a quote was not closed
    for character in word[:MAX_LINE]:
        words = unicodedata.name(character, "").split() if character in ";`" or not character.isascii() else []
        if cause := next(filter(None, map(TYPOS.get, words)), None):
            return f"line {number} {cause}"
    return None


def parsed_toml(text: str, kind: type[Document]) -> Any:
    if deep := _DEEP_KEY.search(text):
        line = text.count("\n", 0, deep.start()) + 1
        raise ValueError(f"line {line} has a key of more than the limit of {MAX_KEY_PARTS} dotted parts")
    return _normalise_case(tomllib.loads(text), [kind])


def _normalise_case(value: Any, types: list[Any]) -> Any:
    """With keys and `Literal` words as the types spell them. Users' own keys and names stay as typed."""
    if isinstance(value, list):
        return [_normalise_case(each, types) for each in value]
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
        table[key] = _normalise_case(entry, list(_types_in(hints)))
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
