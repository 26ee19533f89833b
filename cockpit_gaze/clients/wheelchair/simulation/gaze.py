"""A simulated rider's eyes and head, as a tracker would report them: with bias, jitter, blinks and lost frames.

The head follows a look that steers sooner and further than a glance, but the two ranges overlap."""

import math

import numpy as np

from cockpit_gaze.clients import Status
from cockpit_gaze.clients.wheelchair.chair import Pose, clamped, wrapped
from cockpit_gaze.clients.wheelchair.simulation.rider import TICK_S, Activity, Rider
from cockpit_gaze.clients.wheelchair.state import EyeHeadSample
from cockpit_gaze.rig import Angles

SACCADE_DEG_S = 400.0
REFIXATE_DEG, SCATTER_DEG = 5.0, 1.5
BLINKS_PER_S, LOST_FRAMES = 0.25, 0.01
LATENCY_S = 0.04
RANGES = {  # of the share of the gaze that the head takes, the head's lag in seconds, and the gaze's pitch in degrees
    Activity.TRAVEL: ((0.4, 0.8), (0.12, 0.3), (-9, -1)),
    Activity.GLANCE: ((0.15, 0.55), (0.2, 0.45), (-10, 8)),
    Activity.READ: ((0.5, 0.9), (0.2, 0.45), (-2, 12)),
    Activity.REST: ((0.3, 0.6), (0.2, 0.4), (-38, -26)),
}


class GazeSimulator:
    """Directions are complex numbers of degrees: yaw to the right, and pitch."""

    def __init__(self, seed: int, rng: np.random.Generator, dwelling: bool) -> None:
        """One who drives by dwell has learned to hold each steering look until it counts."""
        self._dwelling = dwelling
        own, self._rng = np.random.default_rng([seed, 4]), rng
        self._neck, self._jitter_deg = own.random(), own.uniform(0.3, 1.2)
        self._gaze_bias, self._head_bias = (complex(*own.normal(0, sd_deg, 2)) for sd_deg in (1.5, 3))
        self._gaze = self._head = self._offset = 0j
        self._activity: Activity | None = None
        self._fixated_rad = self._fixation_s = self._blink_s = self._pitch_deg = self._share = self._lag_s = 0.0
        self._word = self._leg = 0

    def sample(self, rider: Rider, eyes: Pose, time_s: float) -> EyeHeadSample:
        self._fixate(rider, eyes)
        yaw_deg = -math.degrees(wrapped(self._fixated_rad - eyes.heading_rad))
        return self._towards(complex(clamped(yaw_deg, 80), self._pitch_deg) + self._offset, time_s)

    def shown(self, activity: Activity, time_s: float) -> EyeHeadSample:
        """A look that the rider is asked to hold before the ride: ahead as in travel, or down as at rest."""
        self._take_up(activity)
        return self._towards(1j * self._pitch_deg, time_s)

    def _towards(self, target: complex, time_s: float) -> EyeHeadSample:
        way = target - self._gaze
        self._gaze += way * min(1, SACCADE_DEG_S * TICK_S / max(abs(way), 1e-9))
        self._head += (self._share * self._gaze - self._head) * TICK_S / self._lag_s
        return self._tracked(time_s - LATENCY_S)

    def _take_up(self, activity: Activity) -> None:
        if activity is not self._activity:
            rng, self._activity, self._fixation_s, self._word = self._rng, activity, 0.0, 0
            shares, lags_s, pitches_deg = RANGES[activity]
            self._pitch_deg, self._lag_s = rng.uniform(*pitches_deg), rng.uniform(*lags_s)
            self._share = float(np.interp(self._neck + rng.normal(0, 0.25), (0, 1), shares))

    def _fixate(self, rider: Rider, eyes: Pose) -> None:
        """A fixation holds a direction in the room, so it drifts across the chair's frame in a turn."""
        rng, activity = self._rng, rider.activity
        wanted_rad = eyes.heading_rad + eyes.bearing_rad(rider.attended_m)
        self._fixation_s -= TICK_S
        self._take_up(activity)
        holding = self._dwelling and activity is Activity.TRAVEL and rider.leg == self._leg
        if self._fixation_s > 0 and (
            holding or abs(wrapped(wanted_rad - self._fixated_rad)) < math.radians(REFIXATE_DEG)
        ):
            return
        self._fixated_rad, self._offset = wanted_rad, complex(*rng.normal(0, SCATTER_DEG, 2))
        self._fixation_s, self._leg = rng.uniform(1.0 if self._dwelling else 0.4, 1.4), rider.leg
        if activity is Activity.READ:
            line, word = divmod(self._word, 5)
            self._offset = self._offset / 3 + complex(2 * word - 4, -2 * line)
            self._fixation_s, self._word = rng.uniform(0.2, 0.35), self._word + 1

    def _tracked(self, time_s: float) -> EyeHeadSample:
        rng = self._rng
        noise = rng.standard_normal(4).view(complex).tolist()
        gaze = self._gaze + self._gaze_bias + self._jitter_deg * noise[0]
        head = self._head + self._head_bias + 0.3 * noise[1]
        facing = Angles(head.real, head.imag)
        self._blink_s -= TICK_S
        if self._blink_s < -0.5 and rng.random() < BLINKS_PER_S * TICK_S:
            self._blink_s = rng.uniform(0.1, 0.3)
            return EyeHeadSample(time_s, Status.EYES_HIDDEN, head=facing)
        if self._blink_s > 0:
            return EyeHeadSample(
                time_s, Status.EYES_CLOSED if self._blink_s > TICK_S else Status.EYES_HIDDEN, head=facing
            )
        if rng.random() < LOST_FRAMES:
            return EyeHeadSample(time_s, Status.EYES_HIDDEN, head=facing)
        return EyeHeadSample(time_s, Status.OK, Angles(gaze.real, gaze.imag), facing)
