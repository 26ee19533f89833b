"""The rider's command: from the joystick, or from gaze by dwell and intention."""

import math
from collections import deque
from typing import Protocol

import numpy as np

from cockpit_gaze.clients.wheelchair.chair import Chair
from cockpit_gaze.clients.wheelchair.intention.features import EYE_YAW, STRIDE, Features
from cockpit_gaze.clients.wheelchair.intention.labels import Intention, label_of
from cockpit_gaze.clients.wheelchair.intention.model import IntentionModel, windows_of
from cockpit_gaze.clients.wheelchair.motion import RELEASED, Stick, clamped, wrapped
from cockpit_gaze.clients.wheelchair.senses import Look, Wheels
from cockpit_gaze.rig import Array

HOLD_S = 3.0  # without a fixation or an intended turn, after which the chair stops
SURE = 0.8  # to start a turn; the likeliest intention is enough to go on with one
AHEAD_DEG = 12.0  # while the rider means to go forward, a fixation beyond this is a look aside
SLOWING = 0.5  # the share of the speed that the sharpest turn gives up


class Steering(Protocol):
    by_gaze: bool
    model: IntentionModel | None

    def see(self, look: Look) -> None: ...

    def stick(self, wheels: Wheels, local_m: Array, now_s: float) -> Stick:
        """Called once a step. `RELEASED` is the rider's stop."""

    def halt(self) -> None:
        """Forgets where the rider last wanted to go."""


class JoystickSteering:
    by_gaze = False
    model: IntentionModel | None = None

    def see(self, look: Look) -> None:
        pass

    def stick(self, wheels: Wheels, local_m: Array, now_s: float) -> Stick:
        stopped = label_of(wheels.stick) in (Intention.STOP, None)
        return RELEASED if stopped else Stick(max(wheels.stick.front, 0.0), wheels.stick.right)

    def halt(self) -> None:
        pass


class GazeSteering:
    """Heads where the rider last dwelt. A model lets an intended turn start at once, and a look aside pass."""

    by_gaze = True

    def __init__(self, chair: Chair, model: IntentionModel | None = None) -> None:
        self.model, self.intention = model, Intention.STOP
        self._chair, self._features = chair, Features(chair)
        self._rows = deque[Array](maxlen=STRIDE * model.settings.window_samples if model else 1)
        self._aim_rad, self._aimed_s = 0.0, -math.inf  # a heading, so that a turn that is held also ends

    def see(self, look: Look) -> None:
        self._features.see(look)

    def halt(self) -> None:
        self._aimed_s = -math.inf

    def stick(self, wheels: Wheels, local_m: Array, now_s: float) -> Stick:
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
        return Stick(1 - SLOWING * abs(right), right)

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
