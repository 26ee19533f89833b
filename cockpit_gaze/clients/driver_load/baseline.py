"""A driver's baseline: what is usual for them when nothing loads them."""

import json
from pathlib import Path
from typing import Literal, Self

from pydantic import Field

from cockpit_gaze.documents import Document, read_document
from cockpit_gaze.files import replacing


class Baseline(Document):
    version: Literal[1] = 1
    drive: str | None = None
    """The digest of the drive that it is from, which must not be scored."""
    alpha_deg: float | None = Field(default=None, ge=1e-6)
    """Of steering entropy."""
    road_yaw_deg: float = Field(default=0.0, ge=-180, le=180)
    road_pitch_deg: float = Field(default=0.0, ge=-90, le=90)
    usual: dict[str, float] = Field(default={})
    """The median of each context feature."""

    @classmethod
    def load(cls, path: Path) -> Self:
        return read_document(path, cls, json.loads)

    def save(self, path: Path) -> None:
        with replacing(path, private=True) as scratch:
            scratch.write_text(self.model_dump_json(indent=1), encoding="utf-8")
