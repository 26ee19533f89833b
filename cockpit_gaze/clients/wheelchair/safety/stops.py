"""Why the chair is held still."""

from enum import StrEnum


class Stop(StrEnum):
    DISARMED = "not armed"
    GAZE_LOST = "no valid gaze"
    EYES_SHUT = "eyes shut"
    LOOK_DOWN = "looking down"
    SERVER_LOST = "gaze service lost"
    SCAN_STALE = "no fresh scan"
    SCAN_FAULTY = "faulty scan"
    OBSTACLE = "obstacle"
    CHAIR = "chair silent or faulty"
    PLANNER = "no fresh command"
    CLOCK = "clock stepped back"
