"""The rig file: screens, cameras and lamps around a seat."""

import tomllib
from collections import Counter
from pathlib import Path
from typing import Literal, Self

from pydantic import Field, model_validator

from cockpit_gaze.documents import Document, read_document
from cockpit_gaze.rig.camera import Camera
from cockpit_gaze.rig.screen import Screen, Vector

MAX_CAMERAS, MAX_SCREENS, MAX_LAMPS = 16, 64, 32


class Rig(Document):
    version: Literal[1] = 1
    screens: list[Screen] = Field(min_length=1, max_length=MAX_SCREENS)
    cameras: list[Camera] = Field(min_length=1, max_length=MAX_CAMERAS)
    lamps_mm: list[Vector] = Field(default=[], max_length=MAX_LAMPS)
    landmarks: Literal["hourglass", "fan"] = "hourglass"
    seat_radius_mm: float = Field(default=300.0, gt=0)
    frame_rate_hz: float = Field(default=30.0, ge=1, le=1000)

    @model_validator(mode="after")
    def _has_no_twins(self) -> Self:
        labels = [f"screens are numbered {screen.number}" for screen in self.screens]
        labels += [f'cameras are named "{camera.name.casefold()}"' for camera in self.cameras]
        label, count = Counter(labels).most_common(1)[0]
        if count > 1:
            raise ValueError(f"{count} {label}")
        return self

    @classmethod
    def load(cls, path: Path) -> Self:
        return read_document(path, cls, tomllib.loads)

    def screen(self, number: int) -> Screen | None:
        return next((screen for screen in self.screens if screen.number == number), None)
