"""The live loop: takes what the feeds have, and gives a reading at each tick."""

import logging
import math
import time
from collections.abc import Callable, Iterator, Mapping, Sequence

import numpy as np

from cockpit_gaze.clients.driver_load.assessor import Assessor
from cockpit_gaze.clients.driver_load.checks import as_samples, possible
from cockpit_gaze.clients.driver_load.drive import Drive, Series
from cockpit_gaze.clients.driver_load.feeds import Feed, clock_s
from cockpit_gaze.clients.driver_load.reading import Reading
from cockpit_gaze.clients.driver_load.windows import HISTORY_S, TICK_HZ
from cockpit_gaze.errors import GazeError

DELAY_S = 0.2  # for the samples of a moment to arrive
KEPT_S = HISTORY_S + 10
MAX_CATCH_UP_S = 60

log = logging.getLogger(__name__)


class Monitor:
    """`step` takes the time as an argument, and `run` takes it from the clock."""

    def __init__(self, assessor: Assessor, delay_s: float = DELAY_S, record: Callable[[Drive], None] | None = None):
        self._assessor, self._delay_s, self._record = assessor, delay_s, record
        self._signals: dict[str, Series] = {}
        self._tick: int | None = None
        self._late = self._impossible = 0
        self.recording_fault: str | None = None
        """Why the recording ended early. The driver still needs the alerts, so the monitor goes on."""

    def run(self, feeds: Sequence[Feed]) -> Iterator[list[Reading]]:
        """One reading at a time, or several after the machine was held up."""
        while True:
            now_s, arrived = clock_s(), [part for feed in feeds for part in feed.take()]
            if readings := self.step(now_s, arrived, max((feed.targets for feed in feeds), key=len)):
                yield readings
            time.sleep(-(clock_s() - self._delay_s) % (1 / TICK_HZ))

    def step(self, now_s: float, arrived: Sequence[Mapping[str, Series]], targets: tuple[str, ...]) -> list[Reading]:
        new = {}
        for name in {name for part in arrived for name, series in part.items() if len(series.time_s)}:
            came = Series.joined([part[name] for part in arrived if name in part])
            kept = possible(name, came)
            self._impossible += int(np.sum(np.isnan(kept.values) & ~np.isnan(came.values)))
            if not len((kept := as_samples(name, kept)).time_s):
                continue
            new[name] = kept
            self._late += int(np.sum(came.time_s <= (self._tick or 0) / TICK_HZ))
            self._signals[name] = (
                Series.joined([self._signals[name], new[name]]) if name in self._signals else new[name]
            )
        if self._record and not self.recording_fault:
            try:
                self._record(Drive(new, targets))
            except (GazeError, OSError) as error:
                self.recording_fault = f"{error}; the recording ends there"
                log.warning("%s, and the monitor goes on", self.recording_fault)
        tick = math.floor((now_s - self._delay_s) * TICK_HZ)
        first = tick if self._tick is None else max(self._tick + 1, tick - MAX_CATCH_UP_S * TICK_HZ)
        if first > tick:
            return []
        self._tick, readings = tick, self._assessor.readings(Drive(self._signals, targets), np.arange(first, tick + 1))
        self._signals = {
            name: each.where(each.time_s > tick / TICK_HZ - KEPT_S) for name, each in self._signals.items()
        }
        return readings

    def notes(self) -> list[str]:
        late = f"{self._late:,} values came after their moment was judged, and served only later ones; raise --delay"
        impossible = f"{self._impossible:,} values were out of range, and count as not measured; check the map's units"
        return [late] * bool(self._late) + [impossible] * bool(self._impossible)
