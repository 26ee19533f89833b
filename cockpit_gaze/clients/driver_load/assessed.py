"""A whole drive's readings and glances."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from cockpit_gaze.clients.driver_load.assessor import Assessor
from cockpit_gaze.clients.driver_load.drive import Drive
from cockpit_gaze.clients.driver_load.glances import RATE_HZ
from cockpit_gaze.clients.driver_load.intervals import Interval
from cockpit_gaze.clients.driver_load.measures import joined
from cockpit_gaze.clients.driver_load.nhtsa import Trial
from cockpit_gaze.clients.driver_load.reading import Alert, Reading
from cockpit_gaze.clients.driver_load.windows import TICK_HZ, blocks, runs
from cockpit_gaze.errors import GazeError
from cockpit_gaze.rig import Array


@dataclass(frozen=True)
class Assessed:
    drive: Drive
    assessor: Assessor
    readings: list[Reading]
    looks: dict[str, Array]
    """`time_s`, `off_road`, `target` and `stopped`, at the rate of glances."""

    @classmethod
    def of(cls, drive: Drive, assessor: Assessor) -> Self:
        if not (readings := list(assessor.whole(drive))):
            raise GazeError("the drive is shorter than a tenth of a second; are its times in seconds?")
        parts = []
        for ticks in blocks(drive):
            glances = assessor.measurer.glances(drive, ticks)
            grid = glances.grid
            whole = {"time_s": grid.time_s, "off_road": glances.off_road, "target": glances.target}
            own = slice(grid.rows[0] - RATE_HZ // TICK_HZ + 1, None)
            parts.append({name: values[own] for name, values in (whole | {"stopped": 1.0 * grid.stopped}).items()})
        return cls(drive, assessor, readings, joined(parts))

    def trial(self, task: Interval) -> Trial:
        start, end = np.searchsorted(self.looks["time_s"], [task.start_s, task.end_s])
        return Trial.of(self.looks["off_road"][start:end], task.end_s - task.start_s)

    def alerts(self) -> list[tuple[float, float, Alert]]:
        """The start and the length of each."""
        found = []
        for alert in Alert:
            starts, ends = runs(np.array([alert in each.alerts for each in self.readings]))
            found += [(self.readings[a].time_s, (b - a) / TICK_HZ, alert) for a, b in zip(starts, ends, strict=True)]
        return sorted(found)
