"""The rider's command: from the joystick, or from gaze by dwell and intention."""

import math
from collections import deque

import numpy as np

from cockpit_gaze.clients.wheelchair.chair import RELEASED, Chair, Joystick, clamped, wrapped
from cockpit_gaze.clients.wheelchair.intention.features import EYE_YAW, STRIDE, IntentionFeatures
from cockpit_gaze.clients.wheelchair.intention.model import Intention, IntentionModel, label_of, windows_of
from cockpit_gaze.clients.wheelchair.state import EyeHeadSample, WheelState
from cockpit_gaze.rig import Array

HOLD_S = 3.0  # without a fixation or an intended turn, after which the chair stops
SURE = 0.8  # to start a turn; the likeliest intention is enough to go on with one
AHEAD_DEG = 12.0  # while the rider means to go forward, a fixation beyond this is a look aside
SLOWING = 0.5  # the share of the speed that the sharpest turn gives up


class Steering:
    """Steers by the chair's own joystick. Its subclasses steer by other means."""

    by_gaze = False
    model: IntentionModel | None = None

    def on_gaze(self, sample: EyeHeadSample) -> None:
        """Takes each sample, in order."""

    def stick(self, wheels: WheelState, local_m: Array, now_s: float) -> Joystick:
        """Called once a step. `RELEASED` is the rider's stop."""
        stopped = label_of(wheels.stick) in (Intention.STOP, None)
        return RELEASED if stopped else Joystick(max(wheels.stick.front, 0.0), wheels.stick.right)

    def halt(self) -> None:
        """Forgets where the rider last wanted to go."""


class GazeSteering(Steering):
    """Heads where the rider last dwelt. A model lets an intended turn start at once, and a look aside pass."""

    by_gaze = True

    def __init__(self, chair: Chair, model: IntentionModel | None = None) -> None:
        self.model, self.intention = model, Intention.STOP
        self._chair, self._features = chair, IntentionFeatures(chair)
        self._rows = deque[Array](maxlen=STRIDE * model.settings.window_samples if model else 1)
        self._aim_rad, self._aimed_s = 0.0, -math.inf  # a heading, so that a turn that is held also ends

    def on_gaze(self, sample: EyeHeadSample) -> None:
        self._features.update(sample)

    def halt(self) -> None:
        self._aimed_s = -math.inf

    def stick(self, wheels: WheelState, local_m: Array, now_s: float) -> Joystick:
        row, heading_rad = self._features.row(local_m, now_s), wheels.odometry.heading_rad
        if row is None:
            self._rows.clear()
            self.halt()
            return RELEASED
        self._rows.append(row)
        self.intention, fixated = self._estimate(), self._features.eye.attention.fixated
        yaw_deg: float | None = None
        if self.intention is Intention.STOP:
            self.halt()
        elif self.intention is not Intention.FORWARD:
            yaw_deg = float(row[EYE_YAW])
            if (yaw_deg > 0) != (self.intention is Intention.RIGHT):
                return RELEASED
        elif fixated:
            yaw_deg = 0.0 if self.model and abs(fixated.yaw_deg) > AHEAD_DEG else fixated.yaw_deg
        if yaw_deg is not None:
            self._aim_rad, self._aimed_s = heading_rad - math.radians(yaw_deg), now_s
        if not now_s - self._aimed_s < HOLD_S:
            return RELEASED
        right_rad = wrapped(heading_rad - self._aim_rad)
        if self.model and self.intention is Intention.FORWARD and abs(right_rad) > math.radians(AHEAD_DEG):
            self._aim_rad, right_rad = heading_rad, 0.0  # the turn is over, or was none
        right = clamped(self._chair.steering_per_rad * right_rad, 1.0)
        return Joystick(1 - SLOWING * abs(right), right)

    def _estimate(self) -> Intention:
        if self.model is None:
            return Intention.FORWARD
        window = windows_of(np.array(self._rows), [len(self._rows) - 1], self.model.settings.window_samples)
        chances = self.model.probabilities(window)[0]
        if not np.isfinite(chances).all():
            return Intention.STOP
        likeliest = Intention(int(chances.argmax()))
        if likeliest in (Intention.LEFT, Intention.RIGHT) and likeliest != self.intention and chances.max() < SURE:
            return max(Intention.STOP, Intention.FORWARD, key=lambda each: chances[each])
        return likeliest
