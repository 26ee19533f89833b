"""Where the networks run: one setting for the whole process."""

import os
from enum import StrEnum

from cockpit_gaze.errors import GazeError

VARIABLE = "COCKPIT_GAZE_DEVICE"


class Device(StrEnum):
    CPU = "cpu"
    CPU_FLOAT = "cpu-float"  # the hybrid without its 8-bit arithmetic
    CUDA = "cuda"


def chosen_device() -> Device:
    name = os.environ.get(VARIABLE, "").strip().lower() or Device.CPU
    if name not in set(Device):
        raise GazeError(f"{VARIABLE} is {name!r}, but must be one of {', '.join(Device)}")
    return Device(name)
