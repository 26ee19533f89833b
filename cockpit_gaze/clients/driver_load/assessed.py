"""A whole drive's readings and glances."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from cockpit_gaze.clients.driver_load.assessor import Assessor
from cockpit_gaze.clients.driver_load.drive import Drive
from cockpit_gaze.clients.driver_load.looks import Looks
from cockpit_gaze.clients.driver_load.reading import Alert, Reading
from cockpit_gaze.clients.driver_load.windows import TICK_HZ
from cockpit_gaze.errors import GazeError
from cockpit_gaze.events.glances import runs


@dataclass(frozen=True)
class Assessed:
    drive: Drive
    assessor: Assessor
    readings: list[Reading]
    looks: Looks

    @classmethod
    def of(cls, drive: Drive, assessor: Assessor) -> Self:
        if not (readings := list(assessor.whole(drive))):
            raise GazeError("the drive is shorter than a tenth of a second; are its times in seconds?")
        return cls(drive, assessor, readings, Looks.of(drive, assessor.measurer.road(drive)))

    def alerts(self) -> list[tuple[float, float, Alert]]:
        """The start and the length of each."""
        found = []
        for alert in Alert:
            starts, ends = runs(np.array([alert in each.alerts for each in self.readings]))
            found += [(self.readings[a].time_s, (b - a) / TICK_HZ, alert) for a, b in zip(starts, ends, strict=True)]
        return sorted(found)
