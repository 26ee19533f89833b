"""The shared-control paper's two kinds of impaired input, laid over a joystick or over gaze."""

import math
from enum import StrEnum, auto

from cockpit_gaze.clients.wheelchair.intention.steering import Steering
from cockpit_gaze.clients.wheelchair.motion import Stick, clamped
from cockpit_gaze.clients.wheelchair.senses import Look, Wheels
from cockpit_gaze.rig import Array

WEAK_LEFT = 0.2
OVERSTEER_FROM, OVERSTEER_AFTER_S, OVERSTEER_GAIN = 0.3, 0.3, 3.0


class Ability(StrEnum):
    NORMAL = auto()
    WEAK = auto()
    OVERSTEER = auto()


class Impaired:
    def __init__(self, steering: Steering, ability: Ability) -> None:
        self._steering, self._ability, self.by_gaze, self.model = steering, ability, steering.by_gaze, steering.model
        self._steering_from_s = math.inf

    def see(self, look: Look) -> None:
        self._steering.see(look)

    def halt(self) -> None:
        self._steering.halt()

    def stick(self, wheels: Wheels, local_m: Array, now_s: float) -> Stick:
        stick = self._steering.stick(wheels, local_m, now_s)
        self._steering_from_s = min(self._steering_from_s, now_s) if abs(stick.right) > OVERSTEER_FROM else math.inf
        if self._ability is Ability.WEAK:
            return Stick(stick.front, max(stick.right, -WEAK_LEFT))
        if self._ability is Ability.OVERSTEER and round(now_s - self._steering_from_s, 6) >= OVERSTEER_AFTER_S:
            return Stick(stick.front, clamped(OVERSTEER_GAIN * stick.right, 1))
        return stick
