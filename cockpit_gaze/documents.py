"""Reads the small files that users type or keep, with errors that name the file, the field and the cause."""

import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError

from cockpit_gaze.errors import GazeError
from cockpit_gaze.files import read_text

MAX_BYTES = 1_000_000


class Document(BaseModel):
    """A part of a file. An unknown key is an error, since it is usually a misspelt one."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    def _digest(self, include: Any) -> str:
        """Of the named fields alone, so that it stays the same when a later release adds one."""
        return hashlib.sha256(self.model_dump_json(include=include).encode()).hexdigest()[:16]


Kind = TypeVar("Kind", bound=Document)


def read_document(path: Path, kind: type[Kind], parse: Callable[[str], Any]) -> Kind:
    try:
        return kind.model_validate(parse(read_text(path, MAX_BYTES)), context={"folder": path.parent})
    except ValidationError as error:
        faults = sorted(error.errors(), key=lambda fault: (fault["loc"] != ("version",), fault["type"] == "missing"))
        raise GazeError(f"{path}: " + "; ".join(_describe(fault) for fault in faults[:3])) from error
    except RecursionError as error:
        raise GazeError(f"{path}: is nested too deeply") from error
    except ValueError as error:
        raise GazeError(f"{path}: cannot be parsed: {error}") from error


def _describe(fault: Any) -> str:
    place = "".join(f" #{part + 1}" if isinstance(part, int) else f" {part}" for part in fault["loc"]).strip()
    if place == "version" and isinstance(fault["input"], int):
        return f"format version {fault['input']!r} is not one that this release reads; upgrade cockpit-gaze"
    plain = {"missing": "is missing", "extra_forbidden": "is not a known key"}
    if fault["type"] in plain:
        return f"{place} {plain[fault['type']]}"
    cause = fault["msg"].removeprefix("Value error, ")
    return f"{place}: {cause}" if place else str(cause)
