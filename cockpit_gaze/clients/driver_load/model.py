"""A trained model as plain numbers. Reading one runs no code, and every index in it is checked."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import Field, ValidationError, model_validator
from scipy.special import expit

from cockpit_gaze.clients.driver_load.drive import Flags
from cockpit_gaze.clients.driver_load.paper_features import TARGET
from cockpit_gaze.clients.driver_load.scorers import Kernel, Linear, Number, Trees
from cockpit_gaze.documents import Document
from cockpit_gaze.errors import GazeError
from cockpit_gaze.files import read_text, replacing
from cockpit_gaze.rig import Array

MAX_BYTES = 200_000_000
MAX_FEATURES = 5000
CLIP = 4.0  # standard deviations, so that one wild value does not decide


class Member(Document):
    scorer: Linear | Kernel | Trees = Field(discriminator="kind")
    sigmoid: tuple[Number, Number] | None = None
    """The slope and the intercept from score to probability. None if the score is one already."""

    def probability(self, rows: Array) -> Array:
        score = self.scorer.score(rows)
        probability: Array = expit(self.sigmoid[0] * score + self.sigmoid[1]) if self.sigmoid else np.clip(score, 0, 1)
        return probability


class Scaling(Document):
    names: list[str] = Field(min_length=1, max_length=MAX_FEATURES)
    centres: list[Number]
    spreads: list[Annotated[Number, Field(ge=1e-9)]]

    def rows(self, table: Array) -> Array:
        """What is missing becomes the usual value."""
        rows: Array = np.nan_to_num(np.clip((table - self.centres) / self.spreads, -CLIP, CLIP))
        return rows


class LoadModel(Document):
    version: Literal[1] = 1
    label: Literal["cognition", "entropy"]
    learner: str = Field(pattern=r"^[a-z]{1,20}$")
    simulated: bool
    """Whether any simulated drive taught it."""
    inputs: list[Literal["speed", "steering", "gaze"]] = Field(min_length=1, max_length=3)
    needs: list[str] = Field(max_length=MAX_FEATURES)
    """Features that most training rows had. Without one of them, or of `inputs`, there is no answer."""
    scaling: Scaling
    members: list[Member] = Field(min_length=1, max_length=8)

    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        width = len(self.scaling.names)
        scaled = len(self.scaling.centres) == len(self.scaling.spreads) == width
        if not (
            scaled
            and {*self.needs} <= {*self.scaling.names}
            and all(member.scorer.fits(width) for member in self.members)
        ):
            raise ValueError("its parts do not fit together")
        return self

    @classmethod
    def load(cls, path: Path) -> Self:
        try:
            return cls.model_validate_json(read_text(path, MAX_BYTES))
        except ValidationError as error:
            fault = error.errors(include_input=False)[0]
            if fault["loc"] == ("version",):
                raise GazeError(f"{path}: its format version is not one that this release reads; upgrade") from error
            cause = " ".join([*map(str, fault["loc"]), fault["msg"].removeprefix("Value error, ")])
            raise GazeError(f"{path}: is not a model from `load train`: {cause[:200]}") from error

    def save(self, path: Path) -> None:
        with replacing(path, private=True) as scratch:
            scratch.write_text(self.model_dump_json(), encoding="utf-8")

    def lacking(self, features: Mapping[str, Array], inputs: Mapping[str, Flags]) -> list[str]:
        """For each row, the name of something that it needs and does not have, or nothing."""
        needs = self.needs or self.scaling.names
        gaps = np.column_stack([~inputs[name] for name in self.inputs] + [*np.isnan(table_of(features, needs)).T])
        return [[*self.inputs, *needs][row.argmax()] if row.any() else "" for row in gaps]

    def probability(self, features: Mapping[str, Array]) -> Array:
        """Of high load, were high and low equally common."""
        rows = self.scaling.rows(table_of(features, self.scaling.names))
        parts = np.array_split(rows, len(rows) // 200 + 1)
        return np.concatenate([np.mean([each.probability(part) for each in self.members], axis=0) for part in parts])


def table_of(features: Mapping[str, Array], names: Sequence[str]) -> Array:
    """A target that a drive does not know is one that was never looked at."""
    absent = np.full(len(next(iter(features.values()))), np.nan)
    unseen = 0 * features.get("target_duration_s", absent)
    columns = [features.get(name, unseen if name.startswith(TARGET) else absent) for name in names]
    return np.array(columns).reshape(len(names), len(absent)).T
