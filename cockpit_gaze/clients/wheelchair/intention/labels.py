"""The four intentions, and which of them a joystick shows."""

import math
from enum import IntEnum

from cockpit_gaze.clients.wheelchair.motion import Stick

DEAD_ZONE = 0.1
FORWARD_WITHIN_DEG = 10.0


class Intention(IntEnum):
    FORWARD = 0
    LEFT = 1
    RIGHT = 2
    STOP = 3


def label_of(stick: Stick) -> Intention | None:
    """The paper's equation 23, with the dead zone tested first. Reverse has no label."""
    if math.hypot(stick.front, stick.right) < DEAD_ZONE:
        return Intention.STOP
    if not stick.front > -DEAD_ZONE:
        return None
    if abs(math.degrees(math.atan2(stick.right, stick.front))) <= FORWARD_WITHIN_DEG:
        return Intention.FORWARD
    return Intention.RIGHT if stick.right > 0 else Intention.LEFT
