"""Whose recording an export holds, which every format carries."""

from dataclasses import dataclass
from typing import Self

from cockpit_gaze.errors import GazeError
from cockpit_gaze.recorder import RecordedLog


@dataclass(frozen=True)
class Identity:
    """The fields are named as the exports' columns. What the recording was not told is None."""

    recording: str  # its folder's name
    recording_name: str | None
    participant: str | None

    @classmethod
    def of(cls, recorded: RecordedLog, participant: str | None = None) -> Self:
        """`participant` is for a recording that names nobody."""
        own, given = recorded.metadata.get("participant"), (participant or "").strip()
        if not given.isprintable():
            raise GazeError("--participant must be one plain line")
        if own and given and own.casefold() != given.casefold():
            raise GazeError(f"{recorded.folder}: is a recording of {own!r}, not of {given!r}; leave out --participant")
        return cls(recorded.folder.resolve().name, recorded.metadata.get("name") or None, own or given or None)
