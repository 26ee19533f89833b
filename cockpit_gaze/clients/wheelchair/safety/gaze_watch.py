"""When the gaze no longer allows driving. Every deadline runs from the last steady gaze, so none adds to another."""

import math

from cockpit_gaze.clients import Status
from cockpit_gaze.clients.wheelchair.safety.stop_line import StopLine
from cockpit_gaze.clients.wheelchair.safety.stops import Stop
from cockpit_gaze.clients.wheelchair.senses import Look

INVALID_S, SHUT_S = 0.3, 0.7
STEADY_S = 0.1  # a shorter run of valid samples, as from lids that are nearly shut, does not end an outage
BLINK_EDGES_S = 0.15  # moving lids may read as hidden eyes
FRAME_S = 0.1  # what one sample of shut eyes vouches for
FUTURE_S = 0.02  # the error of the clocks' offset


class GazeWatch:
    def __init__(self, line: StopLine) -> None:
        self._line = line
        self._latest_s = self._steady_s = -math.inf
        self._run_from_s: float | None = None  # of valid samples
        self._shut = self._down = self._down_unreported = False
        self._unexplained_s = math.inf  # the part of this outage that is not known to be shut eyes

    def see(self, look: Look, now_s: float) -> None:
        """A sample from the future, or one that is no later than the last, proves nothing; but it can still stop."""
        self._down_unreported |= self._line.crossed(look)
        if not self._latest_s < look.time_s <= now_s + FUTURE_S:
            return
        step_s, self._latest_s = look.time_s - self._latest_s, look.time_s
        self._line.see(look)
        self._down = self._line.crossed(look)
        if look.valid:
            if self._run_from_s is None or step_s >= INVALID_S:
                self._run_from_s = look.time_s
            if look.time_s - self._run_from_s >= STEADY_S:
                self._steady_s, self._shut, self._unexplained_s = look.time_s, False, 0.0
            return
        self._run_from_s = None
        if look.status is Status.EYES_CLOSED:
            self._shut = True
            self._unexplained_s += max(0.0, step_s - FRAME_S)
        else:
            self._unexplained_s += step_s if look.status is Status.EYES_HIDDEN else math.inf

    def stop(self, now_s: float) -> Stop | None:
        """A look down is reported at least once, however brief it was."""
        down, self._down_unreported = self._down or self._down_unreported, False
        if not now_s - self._latest_s < INVALID_S:
            return Stop.GAZE_LOST
        if down and not self._line.missing:
            return Stop.LOOK_DOWN
        outage_s = now_s - self._steady_s
        if self._run_from_s is not None and outage_s < SHUT_S:
            return self._line.missing
        if self._shut and self._unexplained_s <= BLINK_EDGES_S:
            return self._line.missing if outage_s < SHUT_S else Stop.EYES_SHUT
        return self._line.missing if outage_s < INVALID_S else Stop.GAZE_LOST
