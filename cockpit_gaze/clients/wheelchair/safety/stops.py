"""Why the chair is held still, and what to do about it."""

from enum import StrEnum


class Stop(StrEnum):
    DISARMED = "not armed"
    NO_LOOK_AHEAD = "waiting for a look ahead"
    NO_STOP_LOOK = "waiting for a stop look"
    GAZE_LOST = "no valid gaze"
    EYES_SHUT = "eyes shut"
    LOOK_DOWN = "looking down"
    SERVER_LOST = "gaze service lost"
    SCAN_STALE = "no fresh scan"
    SCAN_FAULTY = "faulty scan"
    NO_ECHO = "no echo ahead"
    OBSTACLE = "obstacle"
    BLIND_SIDE = "no distances on the side of the turn"
    CHAIR = "chair silent or faulty"
    AGAINST_COMMAND = "the wheels contradict the command"
    AGAINST_LASER = "the wheels contradict the laser"
    PLANNER = "no fresh command"
    CLOCK = "clock stepped back"
    # The next two come from the rider's command and the planner, not from the safety layer.
    NO_ROOM = "no room ahead"
    LOST = "lost on the map"

    @property
    def explained(self) -> str:
        """With the remedy, where that is not plain."""
        return f"{self}; {_REMEDIES[self]}" if self in _REMEDIES else self.value


IN_THE_WAY = Stop.OBSTACLE, Stop.BLIND_SIDE  # the rider steers away from these, so they neither halt nor disarm
_HALL = "if the walls are beyond the laser's range, set no_echo_is_clear = true in the chair file"
_REMEDIES = {
    Stop.NO_LOOK_AHEAD: "look steadily ahead for a second, as when driving",
    Stop.NO_STOP_LOOK: "look well down for a second with open eyes, as you would to stop",
    Stop.NO_ECHO: _HALL,
    Stop.BLIND_SIDE: _HALL,
    Stop.AGAINST_COMMAND: "check that the chair rolls freely, and the speeds and braking in the chair file",
    Stop.AGAINST_LASER: "check that the wheels grip, and that the laser is upright and faces forward",
    Stop.NO_ROOM: "look to one side to turn away",
    Stop.LOST: "check --start, and that the map shows this place",
}
