"""The safety rules on gaze: the stop line for a look down, and the deadlines for lost gaze and shut eyes."""

import math
from collections import deque

import numpy as np

from cockpit_gaze.clients import Status
from cockpit_gaze.clients.wheelchair.chair import Chair
from cockpit_gaze.clients.wheelchair.state import EyeHeadSample, StopReason
from cockpit_gaze.rig import Angles

SHOW_S, BREAK_S = 1.0, 0.3  # how long each look is held, and the loss of gaze that starts it again
STEADY_DEG = 8.0  # the middle 80% of a held look's samples lie within this, in yaw and in pitch
AHEAD_DEG = 20.0  # the furthest that a look ahead may read to the side, or upwards
MIN_DROP_DEG = 8.0  # from the look ahead to the stop look
MAX_MARGIN_DEG = 15.0  # from the look ahead to the line, so that one very deep look does not make stopping hard
AWAY_S = 5.0  # without a face, after which the next one may be another rider's
MAX_SAMPLES = 1000

INVALID_S, SHUT_S = 0.3, 0.7
STEADY_S = 0.1  # a shorter run of valid samples, as from lids that are nearly shut, does not end an outage
BLINK_EDGES_S = 0.15  # moving lids may read as hidden eyes
FRAME_S = 0.1  # what one sample of shut eyes vouches for
FUTURE_S = 0.02  # the error of the clocks' offset


class StopLine:
    """The pitch at which a look down stops the chair: halfway between a look ahead and a stop look that a rider shows.

    No fixed line will do: without a personal profile, a look 30° down can read as 15°. The line is never below the
    chair file's `stop_pitch_deg`.
    """

    def __init__(self, chair: Chair) -> None:
        self._chair, self._face_s = chair, -math.inf
        self._held = deque[tuple[float, Angles, Angles]](maxlen=MAX_SAMPLES)  # time, gaze and head
        self.forget()

    def forget(self) -> None:
        self.missing: StopReason | None = StopReason.NO_LOOK_AHEAD
        self.gaze_deg = self._head_deg = self._chair.stop_pitch_deg
        self._ahead_deg = self._head_ahead_deg = math.nan
        self._held.clear()

    def crossed(self, sample: EyeHeadSample) -> bool:
        """Where the eyes are not seen, the head has a line of its own, as far below its pitch in the look ahead."""
        if sample.gaze:
            return sample.gaze.pitch_deg <= self.gaze_deg
        return sample.head is not None and sample.head.pitch_deg <= self._head_deg

    def update(self, sample: EyeHeadSample) -> None:
        """Give it samples in the order of their times."""
        if sample.head:
            if sample.time_s - self._face_s > AWAY_S:
                self.forget()
            self._face_s = sample.time_s
        if not (self.missing and (held := self._steady(sample))):
            return
        (gaze, head_deg), chair = held, self._chair
        if self.missing is StopReason.NO_LOOK_AHEAD:
            level = chair.stop_pitch_deg + MIN_DROP_DEG / 2 <= gaze.pitch_deg <= AHEAD_DEG
            if level and abs(gaze.yaw_deg - chair.ahead_yaw_deg) <= AHEAD_DEG:
                self.missing, self._ahead_deg, self._head_ahead_deg = StopReason.NO_STOP_LOOK, gaze.pitch_deg, head_deg
        elif (drop_deg := self._ahead_deg - gaze.pitch_deg) >= MIN_DROP_DEG:
            self.missing = None
            self.gaze_deg = max(chair.stop_pitch_deg, self._ahead_deg - min(drop_deg / 2, MAX_MARGIN_DEG))
            self._head_deg = max(chair.stop_pitch_deg, self._head_ahead_deg - (self._ahead_deg - self.gaze_deg))

    def _steady(self, sample: EyeHeadSample) -> tuple[Angles, float] | None:
        """The median gaze and head pitch of the last `SHOW_S`, if the gaze was held for all of that time."""
        held = self._held
        if not (sample.valid and sample.gaze and sample.head):
            return None
        if held and sample.time_s - held[-1][0] > BREAK_S:
            held.clear()
        held.append((sample.time_s, sample.gaze, sample.head))
        while len(held) > 1 and sample.time_s - held[1][0] >= SHOW_S:
            held.popleft()
        if sample.time_s - held[0][0] < SHOW_S:
            return None
        angles_deg = [(gaze.yaw_deg, gaze.pitch_deg, head.pitch_deg) for _, gaze, head in held]
        low_deg, median_deg, high_deg = np.percentile(angles_deg, (10, 50, 90), axis=0)
        yaw_deg, pitch_deg, head_deg = median_deg.tolist()
        return (Angles(yaw_deg, pitch_deg), head_deg) if (high_deg - low_deg)[:2].max() <= STEADY_DEG else None


class GazeWatchdog:
    """Every deadline runs from the last steady gaze, so none adds to another."""

    def __init__(self, line: StopLine) -> None:
        self._line = line
        self._latest_s = self._steady_s = -math.inf
        self._run_from_s: float | None = None  # of valid samples
        self._shut = self._down = self._down_unreported = False
        self._unexplained_s = math.inf  # the part of this outage that is not known to be shut eyes

    def update(self, sample: EyeHeadSample, now_s: float) -> None:
        """A sample from the future, or one that is no later than the last, proves nothing; but it can still stop."""
        self._down_unreported |= self._line.crossed(sample)
        if not self._latest_s < sample.time_s <= now_s + FUTURE_S:
            return
        step_s, self._latest_s = sample.time_s - self._latest_s, sample.time_s
        self._line.update(sample)
        self._down = self._line.crossed(sample)
        if sample.valid:
            if self._run_from_s is None or step_s >= INVALID_S:
                self._run_from_s = sample.time_s
            if sample.time_s - self._run_from_s >= STEADY_S:
                self._steady_s, self._shut, self._unexplained_s = sample.time_s, False, 0.0
            return
        self._run_from_s = None
        if sample.status is Status.EYES_CLOSED:
            self._shut = True
            self._unexplained_s += max(0.0, step_s - FRAME_S)
        else:
            self._unexplained_s += step_s if sample.status is Status.EYES_HIDDEN else math.inf

    def stop(self, now_s: float) -> StopReason | None:
        """A look down is reported at least once, however brief it was."""
        down, self._down_unreported = self._down or self._down_unreported, False
        if not now_s - self._latest_s < INVALID_S:
            return StopReason.GAZE_LOST
        if down and not self._line.missing:
            return StopReason.LOOK_DOWN
        outage_s = now_s - self._steady_s
        if self._run_from_s is not None and outage_s < SHUT_S:
            return self._line.missing
        if self._shut and self._unexplained_s <= BLINK_EDGES_S:
            return self._line.missing if outage_s < SHUT_S else StopReason.EYES_SHUT
        return self._line.missing if outage_s < INVALID_S else StopReason.GAZE_LOST
