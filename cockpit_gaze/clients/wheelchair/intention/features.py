"""The intention paper's feature vector: six numbers for the eyes and six for the head, at every control step."""

import math
from collections import deque

import numpy as np

from cockpit_gaze.clients.wheelchair.chair import Chair
from cockpit_gaze.clients.wheelchair.safety.gaze import SHUT_S
from cockpit_gaze.clients.wheelchair.state import EyeHeadSample
from cockpit_gaze.rig import Angles, Array

SIGMA_DEG = 5.0
HALF_LIFE_S = 0.2
ENTER, LEAVE = 0.9, 0.5
_YAWS_DEG, _PITCHES_DEG = np.arange(-90, 91, dtype=np.float32), np.arange(-45, 46, dtype=np.float32)

STEP_S = 0.1
STRIDE = 2  # steps to one of the paper's samples, which come at 5 Hz
POINTS = 5  # of the moving average, and of the speed's deviation
BEAM_RAD = math.radians(3)
MEASURES = ("yaw_deg", "pitch_deg", "speed_rad_s", "speed_deviation_rad_s", "dwell_s", "depth_m")
COLUMNS = tuple(f"{part}_{measure}" for part in ("eye", "head") for measure in MEASURES)
EYE_YAW = COLUMNS.index("eye_yaw_deg")


class AttentionHistogram:
    """Finds fixations and their dwell: the paper's equations 3 and 4, scaled to peak at 1."""

    def __init__(self) -> None:
        self.fixated: Angles | None = None
        self.dwell_s = 0.0
        self._weights = np.zeros((len(_YAWS_DEG), len(_PITCHES_DEG)), np.float32)

    def add(self, angles: Angles, step_s: float) -> None:
        """No sample counts for more than one half-life, however long it was waited for."""
        kept = 0.5 ** min(step_s / HALF_LIFE_S, 1)
        self._weights *= kept
        self._weights += np.outer(
            (1 - kept) * _gaussian(_YAWS_DEG, angles.yaw_deg), _gaussian(_PITCHES_DEG, angles.pitch_deg)
        )
        across, up = divmod(int(self._weights.argmax()), len(_PITCHES_DEG))
        peak, height = Angles(float(_YAWS_DEG[across]), float(_PITCHES_DEG[up])), self._weights[across, up]
        # As one peak sinks through a half, the next rises through it. That one must earn its own fixation.
        if self.fixated and height >= LEAVE and distance_deg(peak, self.fixated) <= SIGMA_DEG:
            self.fixated, self.dwell_s = peak, self.dwell_s + step_s
        else:
            self.fixated, self.dwell_s = peak if height >= ENTER else None, 0.0


def distance_deg(first: Angles, second: Angles) -> float:
    return math.hypot(first.yaw_deg - second.yaw_deg, first.pitch_deg - second.pitch_deg)


def _gaussian(cells_deg: Array, centre_deg: float) -> Array:
    """Its tails are cut off above the subnormal numbers, on which arithmetic is slow."""
    return np.exp(-np.minimum((cells_deg - centre_deg) ** 2 / (2 * SIGMA_DEG**2), 16))


class AngleFeatures:
    """Follows the eyes, or the head."""

    def __init__(self) -> None:
        self.attention = AttentionHistogram()
        self._recent = deque[complex](maxlen=POINTS)
        self._smoothed = deque[complex](maxlen=STRIDE + 1)
        self._speeds_rad_s = deque[float](maxlen=(POINTS - 1) * STRIDE + 1)

    def update(self, angles: Angles, step_s: float) -> None:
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


class IntentionFeatures:
    """The features of the eyes and the head. They hold through a blink, and start afresh after a longer loss."""

    def __init__(self, chair: Chair) -> None:
        self._chair = chair
        self._latest_s = self._valid_s = -math.inf
        self.eye, self.head = AngleFeatures(), AngleFeatures()

    def update(self, sample: EyeHeadSample) -> None:
        step_s = sample.time_s - self._latest_s
        if not 0 < sample.time_s - self._valid_s < SHUT_S and self._valid_s > -math.inf:
            self.eye, self.head, self._valid_s = AngleFeatures(), AngleFeatures(), -math.inf
        if step_s > 0 and sample.valid and sample.gaze and sample.head:
            for channel, angles in ((self.eye, sample.gaze), (self.head, sample.head)):
                ahead = Angles(angles.yaw_deg - self._chair.ahead_yaw_deg, angles.pitch_deg)
                channel.update(ahead, step_s if step_s < SHUT_S else 0.0)
            self._valid_s = sample.time_s
        self._latest_s = sample.time_s

    def row(self, local_m: Array, now_s: float) -> Array | None:
        """Call it once a step, with what the laser has seen."""
        if not now_s - self._valid_s < SHUT_S:
            return None
        from_eyes_m = local_m - self._chair.eyes_ahead_m
        polar = np.angle(from_eyes_m), np.abs(from_eyes_m)
        return np.array(self.eye.measures(*polar) + self.head.measures(*polar), np.float32)
