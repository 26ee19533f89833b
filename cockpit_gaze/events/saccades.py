"""Finds saccades among runs of high velocity, and measures them."""

import math
from collections.abc import Sequence
from itertools import accumulate, pairwise

import numpy as np

from cockpit_gaze.api.sample import Event, Movement
from cockpit_gaze.events.velocity import MS, Vector, VelocitySample, minus, scaled
from cockpit_gaze.rig import Angles
from cockpit_gaze.rig.geometry import angle_between_deg

CALM_NS = 40 * MS
"""A shorter pause is the eye's wobble as it lands."""
MAX_BURST_NS = 600 * MS

MIN_AMPLITUDE_DEG = 0.4
AMPLITUDE_SIGMAS = 4.8
MIN_DURATION_NS = 10 * MS
MAX_SLOWNESS = 2.5
"""Against the main sequence. Gaze shifts that the head takes part in are slower than the eyes' own."""
IN_FLIGHT_SIGMAS = 2.0
IN_FLIGHT_SHARE = 0.03
UNSEEN_NS = 4 * MS
"""How long the eye moves before it has covered that share."""


class BurstDetector:
    """Groups the fast samples that belong to one movement."""

    def __init__(self) -> None:
        self.held: list[VelocitySample] = []
        """The burst under way, and the slow samples since."""
        self._fast = self._trough = 0
        self._peak = 0.0

    def add(self, sample: VelocitySample) -> tuple[list[VelocitySample], list[VelocitySample]]:
        """A burst that has just ended, and the slow samples after it. Either may be empty."""
        held = self.held
        if not held and sample.speed_ratio <= 1:
            return [], [sample]
        held.append(sample)
        if sample.speed_ratio > 1:
            self._fast = len(held)
        if self._is_second_movement(sample):
            burst, self.held = held[: self._trough], held[self._trough :]
            self._fast, self._trough, self._peak = len(self.held), len(self.held) - 1, sample.speed_ratio
            return burst, []
        if sample.speed_ratio > self._peak or sample.speed_ratio < held[self._trough].speed_ratio:
            self._trough, self._peak = len(held) - 1, max(self._peak, sample.speed_ratio)
        calm_ns = sample.end.time_ns - held[self._fast - 1].end.time_ns
        if (calm_ns and calm_ns + sample.smear_ns >= CALM_NS) or (
            sample.end.time_ns - held[0].start.time_ns > MAX_BURST_NS
        ):
            self.held, self._trough, self._peak = [], 0, 0.0
            return held[: self._fast], held[self._fast :]
        return [], []

    def _is_second_movement(self, sample: VelocitySample) -> bool:
        """Wide windows run two large saccades together, with only a dip in the speed between them."""
        lowest = self.held[self._trough].speed_ratio
        return sample.smear_ns >= CALM_NS and lowest < self._peak / 2 and sample.speed_ratio > lowest + 1


def saccade_of(burst: Sequence[VelocitySample], noise_deg: float) -> Event | None:
    first, last = burst[0], burst[-1]
    shift_deg = minus(last.after_deg, first.before_deg)
    span_ns, size_deg = last.end.time_ns - first.start.time_ns, math.hypot(*shift_deg)
    pursued_deg = scaled(first.pursuit_deg_s, (span_ns + first.smear_ns) / 1e9)
    threshold_deg = AMPLITUDE_SIGMAS * noise_deg * math.sqrt(1 / first.window + 1 / last.window)
    if min(size_deg, math.dist(shift_deg, pursued_deg)) < max(MIN_AMPLITUDE_DEG, threshold_deg):
        return None

    points = [first.start, *(sample.end for sample in burst)]
    times_ns = [point.time_ns - first.start.time_ns for point in points]
    positions_deg = [point.position_deg for point in points]
    progress = (np.subtract(positions_deg, first.before_deg) @ shift_deg / size_deg**2).tolist()
    margin = max(IN_FLIGHT_SHARE, IN_FLIGHT_SIGMAS * noise_deg / size_deg)
    left, halfway_ns, landed = _flight(times_ns, progress, margin)

    amplitude_deg = _angle_deg(first.before_deg, last.after_deg)
    usual_ns = _main_sequence_ns(amplitude_deg)
    if times_ns[landed - 1] - times_ns[left + 1] > MAX_SLOWNESS * usual_ns:
        return None
    # A saccade spans only two or three samples at 60 Hz, so the main sequence places its ends between them.
    half_interval_ns = span_ns / len(burst) / 2
    lead_ns = min(half_interval_ns, UNSEEN_NS)
    start_ns = max(0, min(halfway_ns - usual_ns / 2, times_ns[left + 1] - lead_ns))
    end_ns = max(halfway_ns + usual_ns / 2, times_ns[landed - 1] + lead_ns)
    end_ns = min(end_ns, span_ns + half_interval_ns)
    if end_ns - start_ns < MIN_DURATION_NS:
        return None
    return Event(
        Movement.SACCADE,
        first.start.time_ns + int(start_ns),
        first.start.time_ns + math.ceil(end_ns),
        Angles.of_direction(np.add(last.after_deg, last.end.parallax_deg)),
        amplitude_deg,
        max(_peak_speed_deg_s(times_ns, positions_deg, left, landed), amplitude_deg / (end_ns - start_ns) * 1e9),
    )


def _main_sequence_ns(amplitude_deg: float) -> float:
    """A saccade's usual duration, by Carpenter's rule."""
    return (21 + 2.2 * amplitude_deg) * MS


def _flight(times_ns: Sequence[int], progress: Sequence[float], margin: float) -> tuple[int, float, int]:
    """The last sample at the origin, the moment of being halfway, and the first sample at the target."""
    # The split that fits a step best, since noise can cross the halfway mark many times.
    costs = list(accumulate(each - 0.5 for each in progress[:-1]))
    left = costs.index(min(costs))
    landed = left + 1
    rise = max(progress[landed] - progress[left], 1e-9)
    share = min(max((0.5 - progress[left]) / rise, 0.0), 1.0)
    halfway_ns = times_ns[left] + share * (times_ns[landed] - times_ns[left])
    while left > 0 and progress[left] > margin:
        left -= 1
    while landed < len(progress) - 1 and progress[landed] < 1 - margin:
        landed += 1
    return left, halfway_ns, landed


def _peak_speed_deg_s(times_ns: Sequence[int], positions_deg: Sequence[Vector], left: int, landed: int) -> float:
    """Over a third of the flight at a time: at a high rate, the step between two neighbours is mostly noise."""
    marks = sorted({round(left + (landed - left) * third / 3) for third in range(4)})
    return max(
        _angle_deg(positions_deg[a], positions_deg[b]) / (times_ns[b] - times_ns[a]) * 1e9 for a, b in pairwise(marks)
    )


def _angle_deg(a: Vector, b: Vector) -> float:
    return angle_between_deg(np.array(a), np.array(b))
