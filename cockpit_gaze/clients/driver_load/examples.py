"""Rows of features with their labels, for training and validation."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from cockpit_gaze.clients.driver_load.drive import Flags
from cockpit_gaze.clients.driver_load.intervals import Interval, within
from cockpit_gaze.clients.driver_load.measures import Features
from cockpit_gaze.clients.driver_load.model import table_of
from cockpit_gaze.clients.driver_load.windows import CONTEXT_S, TICK_HZ
from cockpit_gaze.events.glances import runs
from cockpit_gaze.rig import Array

ENTROPY = "steering_entropy_10s"


@dataclass(frozen=True)
class Examples:
    features: dict[str, Array]
    inputs: dict[str, Flags]
    paper_names: frozenset[str]
    time_s: Array
    cognition: Array
    """1 or 0, and NaN for a drive that has no interval file."""
    driver: NDArray[np.str_]
    drive: NDArray[np.str_]
    interval: NDArray[np.str_]
    """The stretch between two stops."""

    @classmethod
    def of(cls, features: Features, cognition: Sequence[Interval] | None, driver: str, drive: str) -> Self:
        """Stops are left out, and so are the first minute and times of unknown speed."""
        time_s = features.ticks / TICK_HZ
        usable = features.settled & features.inputs["speed"] & ~features.stopped
        stops = np.searchsorted(runs(features.stopped)[0], np.arange(len(time_s)), "right")
        numbers = np.searchsorted(np.unique(stops[usable]), stops) + 1
        return cls(
            features.values,
            features.inputs,
            frozenset(features.paper),
            time_s,
            np.full(len(time_s), np.nan) if cognition is None else within(cognition, time_s).astype(float),
            np.full(len(time_s), driver),
            np.full(len(time_s), drive),
            np.array([f"{drive} #{number}" for number in numbers]),
        ).where(usable)

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        names = list(dict.fromkeys(name for part in parts for name in part.features))
        table = np.concatenate([table_of(part.features, names) for part in parts])
        return cls(
            dict(zip(names, table.T, strict=True)),
            {name: np.concatenate([part.inputs[name] for part in parts]) for name in parts[0].inputs},
            frozenset().union(*(part.paper_names for part in parts)),
            *(np.concatenate([getattr(part, field.name) for part in parts]) for field in fields(cls)[3:]),
        )

    def where(self, kept: Any) -> Self:
        return type(self)(
            {name: values[kept] for name, values in self.features.items()},
            {name: flags[kept] for name, flags in self.inputs.items()},
            self.paper_names,
            *(getattr(self, field.name)[kept] for field in fields(self)[3:]),
        )

    def apart_from(self, held: Flags) -> Flags:
        """The rows that share no context with the `held` ones, which reaches across a short stop."""
        apart = ~held
        for drive in np.unique(self.drive[held]):
            own = self.drive == drive
            near = [Interval(at_s - CONTEXT_S, at_s + CONTEXT_S) for at_s in self.time_s[own & held].tolist()]
            apart[own] &= ~within(near, self.time_s[own])
        return apart

    def source(self, label: str) -> Array:
        return self.cognition if label == "cognition" else self.features[ENTROPY]

    def labelled(self, label: str) -> Self:
        return self.where(~np.isnan(self.source(label)))

    def threshold(self, label: str) -> float:
        """Above it a row is positive. For entropy that is the top third of these rows."""
        return 0.5 if label == "cognition" else float(np.quantile(self.source(label), 2 / 3))
