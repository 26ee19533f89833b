"""The pitch at which a look down stops the chair, set from a look ahead and a stop look that the rider shows.

No fixed line will do: without a personal profile, a look 30° down can read as 15°.
"""

import math
from collections import deque

import numpy as np

from cockpit_gaze.clients.wheelchair.chair import Chair
from cockpit_gaze.clients.wheelchair.safety.stops import Stop
from cockpit_gaze.clients.wheelchair.senses import Look
from cockpit_gaze.rig import Angles

SHOW_S, BREAK_S = 1.0, 0.3  # how long each look is held, and the loss of gaze that starts it again
STEADY_DEG = 8.0  # the middle 80% of a held look's samples lie within this, in yaw and in pitch
AHEAD_DEG = 20.0  # the furthest that a look ahead may read to the side, or upwards
MIN_DROP_DEG = 8.0  # from the look ahead to the stop look
MAX_MARGIN_DEG = 15.0  # from the look ahead to the line, so that one very deep look does not make stopping hard
AWAY_S = 5.0  # without a face, after which the next one may be another rider's
MAX_SAMPLES = 1000


class StopLine:
    """Halfway between the two looks, and never below the chair file's `stop_pitch_deg`."""

    def __init__(self, chair: Chair) -> None:
        self._chair, self._face_s = chair, -math.inf
        self._held = deque[tuple[float, Angles, Angles]](maxlen=MAX_SAMPLES)  # time, gaze and head
        self.forget()

    def forget(self) -> None:
        self.missing: Stop | None = Stop.NO_LOOK_AHEAD
        self.gaze_deg = self._head_deg = self._chair.stop_pitch_deg
        self._ahead_deg = self._head_ahead_deg = math.nan
        self._held.clear()

    def crossed(self, look: Look) -> bool:
        """Where the eyes are not seen, the head has a line of its own, as far below its pitch in the look ahead."""
        if look.gaze:
            return look.gaze.pitch_deg <= self.gaze_deg
        return look.head is not None and look.head.pitch_deg <= self._head_deg

    def see(self, look: Look) -> None:
        """Give it looks in the order of their times."""
        if look.head:
            if look.time_s - self._face_s > AWAY_S:
                self.forget()
            self._face_s = look.time_s
        if not (self.missing and (held := self._steady(look))):
            return
        (gaze, head_deg), chair = held, self._chair
        if self.missing is Stop.NO_LOOK_AHEAD:
            level = chair.stop_pitch_deg + MIN_DROP_DEG / 2 <= gaze.pitch_deg <= AHEAD_DEG
            if level and abs(gaze.yaw_deg - chair.ahead_yaw_deg) <= AHEAD_DEG:
                self.missing, self._ahead_deg, self._head_ahead_deg = Stop.NO_STOP_LOOK, gaze.pitch_deg, head_deg
        elif (drop_deg := self._ahead_deg - gaze.pitch_deg) >= MIN_DROP_DEG:
            self.missing = None
            self.gaze_deg = max(chair.stop_pitch_deg, self._ahead_deg - min(drop_deg / 2, MAX_MARGIN_DEG))
            self._head_deg = max(chair.stop_pitch_deg, self._head_ahead_deg - (self._ahead_deg - self.gaze_deg))

    def _steady(self, look: Look) -> tuple[Angles, float] | None:
        """The median gaze and head pitch of the last `SHOW_S`, if the gaze was held for all of that time."""
        held = self._held
        if not (look.valid and look.gaze and look.head):
            return None
        if held and look.time_s - held[-1][0] > BREAK_S:
            held.clear()
        held.append((look.time_s, look.gaze, look.head))
        while len(held) > 1 and look.time_s - held[1][0] >= SHOW_S:
            held.popleft()
        if look.time_s - held[0][0] < SHOW_S:
            return None
        angles_deg = [(gaze.yaw_deg, gaze.pitch_deg, head.pitch_deg) for _, gaze, head in held]
        low_deg, median_deg, high_deg = np.percentile(angles_deg, (10, 50, 90), axis=0)
        yaw_deg, pitch_deg, head_deg = median_deg.tolist()
        return (Angles(yaw_deg, pitch_deg), head_deg) if (high_deg - low_deg)[:2].max() <= STEADY_DEG else None
