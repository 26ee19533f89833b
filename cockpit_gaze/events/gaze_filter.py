"""Steadies the gaze without looking ahead."""

import math

import numpy as np

from cockpit_gaze.events.velocity import MAX_GAP_NS, ZERO, NoiseMeter, Point, Vector, minus, plus, point_of, scaled
from cockpit_gaze.rig import Array

MEMORY_S = 0.25
LAG_MEMORY_S = 0.05
JUMP_SIGMAS = 3.7
LAG_SIGMAS = 3.2
SLOPE_SIGMAS = 2.0
KEPT_ON_LAG = 0.15


class GazeFilter:
    """A fading mean, which becomes a fading line as far as a slope stands out of the noise, and restarts on a jump."""

    def __init__(self) -> None:
        self._noise = NoiseMeter()
        self._line: _FadingLine | None = None

    def step(self, time_ns: int, direction: Array | None) -> Array | None:
        point = point_of(time_ns, direction)
        if point is None:
            return None
        if self._line and time_ns <= self._line.time_ns:
            self._noise, self._line = NoiseMeter(), None
        self._noise.add(point)
        if not self._line or not self._line.take(point, self._noise.noise_deg):
            self._line = _FadingLine(point)
        return np.array(scaled(self._line.position_deg, 1 / math.hypot(*self._line.position_deg)))


class _FadingLine:
    """Least squares with weights that decay with age, kept as moments about the weighted means."""

    def __init__(self, point: Point) -> None:
        self.time_ns, self.position_deg = point.time_ns, point.position_deg
        self._mean_deg = point.position_deg
        self._velocity_deg_s = self._covariance = self._lag_deg = ZERO
        self._weight = 1.0
        self._mean_age_s = self._time_variance = 0.0

    def take(self, point: Point, noise_deg: float) -> bool:
        """False if the point does not belong to this line."""
        if point.time_ns - self.time_ns > MAX_GAP_NS:
            return False
        interval_s = (point.time_ns - self.time_ns) / 1e9
        surprise_deg = plus(minus(point.position_deg, self.position_deg), self._velocity_deg_s, -interval_s)
        expected_deg = noise_deg * math.sqrt(1 + 1 / self._weight)
        if math.hypot(*surprise_deg) > JUMP_SIGMAS * expected_deg:
            return False
        kept = math.exp(-interval_s / MEMORY_S)
        if self._lags(surprise_deg, expected_deg, interval_s):
            kept *= KEPT_ON_LAG
        self._fit(point, interval_s, kept)
        # The slope is shrunk towards zero, as by James and Stein, so that a fixation does not pay for it in jitter.
        evidence = math.hypot(*self._covariance) ** 2 / self._time_variance / noise_deg**2
        trust = 1 - SLOPE_SIGMAS**2 / max(evidence, SLOPE_SIGMAS**2)
        self._velocity_deg_s = scaled(self._covariance, trust / self._time_variance)
        self.time_ns, self.position_deg = point.time_ns, plus(self._mean_deg, self._velocity_deg_s, self._mean_age_s)
        return True

    def _lags(self, surprise_deg: Vector, expected_deg: float, interval_s: float) -> bool:
        """Surprises that keep to one side give away a move too small for any single sample to show."""
        share = 1 - math.exp(-interval_s / LAG_MEMORY_S)
        self._lag_deg = plus(scaled(self._lag_deg, 1 - share), surprise_deg, share)
        if math.hypot(*self._lag_deg) <= LAG_SIGMAS * expected_deg * math.sqrt(share / (2 - share)):
            return False
        self._lag_deg = ZERO
        return True

    def _fit(self, point: Point, interval_s: float, kept: float) -> None:
        self._weight = self._weight * kept + 1
        older = 1 - 1 / self._weight
        age_s, offset_deg = self._mean_age_s + interval_s, minus(point.position_deg, self._mean_deg)
        self._mean_age_s = age_s * older
        self._mean_deg = plus(self._mean_deg, offset_deg, 1 / self._weight)
        self._time_variance = self._time_variance * kept + age_s**2 * older
        self._covariance = plus(scaled(self._covariance, kept), offset_deg, age_s * older)
