"""The intention paper's feature vector: six numbers for the eyes and six for the head, at every control step."""

import math
from collections import deque

import numpy as np

from cockpit_gaze.clients.wheelchair.chair import Chair
from cockpit_gaze.clients.wheelchair.intention.attention import Attention
from cockpit_gaze.clients.wheelchair.safety.gaze_watch import SHUT_S
from cockpit_gaze.clients.wheelchair.senses import Look
from cockpit_gaze.rig import Angles, Array

STEP_S = 0.1
STRIDE = 2  # steps to one of the paper's samples, which come at 5 Hz
POINTS = 5  # of the moving average, and of the speed's deviation
BEAM_RAD = math.radians(3)
MEASURES = ("yaw_deg", "pitch_deg", "speed_rad_s", "speed_deviation_rad_s", "dwell_s", "depth_m")
COLUMNS = tuple(f"{part}_{measure}" for part in ("eye", "head") for measure in MEASURES)
EYE_YAW = COLUMNS.index("eye_yaw_deg")


class Channel:
    """Follows the eyes, or the head."""

    def __init__(self) -> None:
        self.attention = Attention()
        self._recent = deque[complex](maxlen=POINTS)
        self._smoothed = deque[complex](maxlen=STRIDE + 1)
        self._speeds_rad_s = deque[float](maxlen=(POINTS - 1) * STRIDE + 1)

    def see(self, angles: Angles, step_s: float) -> None:
        self._recent.append(complex(angles.yaw_deg, angles.pitch_deg))
        self.attention.add(angles, step_s)

    def measures(self, bearings_rad: Array, ranges_m: Array) -> list[float]:
        """The depth is NaN where the laser has seen nothing."""
        self._smoothed.append(angles := sum(self._recent) / len(self._recent))
        self._speeds_rad_s.append(math.radians(abs(angles - self._smoothed[0])) / (STRIDE * STEP_S))
        deviation_rad_s = float(np.std(list(self._speeds_rad_s)[::-STRIDE]))
        met_m = ranges_m[np.abs(bearings_rad + math.radians(angles.real)) < BEAM_RAD]
        depth_m = float(met_m.min()) if len(met_m) else math.nan
        return [angles.real, angles.imag, self._speeds_rad_s[-1], deviation_rad_s, self.attention.dwell_s, depth_m]


class Features:
    """They hold through a blink, and start afresh after a longer loss."""

    def __init__(self, chair: Chair) -> None:
        self._chair = chair
        self._latest_s = self._valid_s = -math.inf
        self.eye, self.head = Channel(), Channel()

    def see(self, look: Look) -> None:
        step_s = look.time_s - self._latest_s
        if not 0 < look.time_s - self._valid_s < SHUT_S and self._valid_s > -math.inf:
            self.eye, self.head, self._valid_s = Channel(), Channel(), -math.inf
        if step_s > 0 and look.valid and look.gaze and look.head:
            for channel, angles in ((self.eye, look.gaze), (self.head, look.head)):
                ahead = Angles(angles.yaw_deg - self._chair.ahead_yaw_deg, angles.pitch_deg)
                channel.see(ahead, step_s if step_s < SHUT_S else 0.0)
            self._valid_s = look.time_s
        self._latest_s = look.time_s

    def row(self, local_m: Array, now_s: float) -> Array | None:
        """Call it once a step, with what the laser has seen."""
        if not now_s - self._valid_s < SHUT_S:
            return None
        from_eyes_m = local_m - self._chair.eyes_ahead_m
        polar = np.angle(from_eyes_m), np.abs(from_eyes_m)
        return np.array(self.eye.measures(*polar) + self.head.measures(*polar), np.float32)
