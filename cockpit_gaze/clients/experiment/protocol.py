"""The protocol file. Without one, the experiment is the paper's: ten half-hours of a red circle every ten seconds."""

from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from cockpit_gaze.documents import Document, read_toml
from cockpit_gaze.errors import GazeError
from cockpit_gaze.rig import ScreenPoint

RADII_PX = (20.0, 40.0, 60.0)
MAX_TRIALS = 100_000
Radius = Annotated[float, Field(ge=2, le=2000)]
Task = Literal["look", "capture"]
Confirm = Literal["key", "dwell"]


class Button(Document):
    label: str = Field(default="", max_length=40)
    screen: int
    x_px: float
    y_px: float
    radius_px: Radius

    @property
    def centre(self) -> ScreenPoint:
        return ScreenPoint(self.screen, self.x_px, self.y_px)

    def holds(self, point: ScreenPoint) -> bool:
        return self.centre.miss_px(point) <= self.radius_px


class Block(Document):
    task: Task = "look"
    confirm: Confirm = "key"
    trials: int = Field(default=180, ge=1, le=MAX_TRIALS)
    repeat: int = Field(default=1, ge=1, le=1000)
    period_s: float = Field(default=10.0, ge=0, le=3600)  # from one target's appearance to the next's, at the least
    time_limit_s: float = Field(default=10.0, ge=0.5, le=60)
    dwell_s: float = Field(default=0.5, ge=0.05, le=30)
    screens: list[int] = Field(default=[])
    radii_px: list[Radius] = Field(default=[], max_length=6)
    buttons: list[Button] = Field(default=[], max_length=200)

    @model_validator(mode="after")
    def _can_be_done(self) -> Self:
        if self.confirm == "dwell" and self.task != "capture":
            raise ValueError('confirm = "dwell" is for task = "capture"')
        if self.confirm == "dwell" and self.dwell_s >= self.time_limit_s:
            raise ValueError("dwell_s must be shorter than time_limit_s")
        if self.buttons and (self.task != "capture" or self.screens or self.radii_px):
            raise ValueError('buttons are for task = "capture", and take the place of screens and radii_px')
        return self


class Protocol(Document):
    version: Literal[1] = 1
    seed: int = 0
    participants: list[str] = Field(default=[])
    blocks: list[Block] = Field(default=[Block(repeat=10)], min_length=1)

    @model_validator(mode="after")
    def _has_an_end(self) -> Self:
        if self.trials > MAX_TRIALS:
            raise ValueError(f"has {self.trials} trials, and the limit is {MAX_TRIALS}")
        return self

    @property
    def trials(self) -> int:
        return sum(block.trials * block.repeat for block in self.blocks)

    @classmethod
    def load(cls, path: Path) -> Self:
        if not (protocol := read_toml(path, cls)).model_fields_set:
            raise GazeError(f"{path}: is empty; give it [[blocks]], or leave out --protocol for the paper's")
        return protocol
