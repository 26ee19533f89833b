"""The profiles that a recording was tracked with. The recorder and the experiment store them, and replays use them."""

import hashlib
import json
from pathlib import Path
from typing import Literal, Self

from pydantic import Field

from cockpit_gaze.documents import Document, read_document
from cockpit_gaze.files import write_whole

FILE_NAME = "profiles.json"


class ProfileUse(Document):
    """It holds from its frame until the next use. A calibration that is being tried out has a file but no name."""

    frame: int = Field(ge=0)
    name: str | None = None
    file: str | None = Field(default=None, pattern=r"^[\w -]+\.json$")  # in the recording's folder


class StoredProfiles(Document):
    version: Literal[1] = 1
    uses: list[ProfileUse] = Field(default=[])

    @classmethod
    def of(cls, recording: Path) -> Self:
        """Empty for a recording that says nothing of profiles."""
        return read_document(path, cls, json.loads) if (path := recording / FILE_NAME).exists() else cls()


def stored_profile_paths(recording: Path) -> list[Path]:
    return [recording / FILE_NAME, *recording.glob("profile-*.json")]


def store_profile(recording: Path, frame: int, name: str | None, profile_json: str | None) -> None:
    """Notes that this profile, or none, is in use from `frame` on. Each different profile is stored once."""
    file = f"profile-{hashlib.sha256(profile_json.encode()).hexdigest()[:12]}.json" if profile_json else None
    uses = [use for use in StoredProfiles.of(recording).uses if use.frame < frame]
    if uses and (uses[-1].name, uses[-1].file) == (name, file):
        return
    if file and profile_json:
        write_whole(recording / file, profile_json, private=True)
    stored = StoredProfiles(uses=[*uses, ProfileUse(frame=frame, name=name, file=file)])
    write_whole(recording / FILE_NAME, stored.model_dump_json(indent=1), private=True)
