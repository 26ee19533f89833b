"""A pose from another program on this machine, such as a motion capture system's or ROS's localiser."""

import math
import socket
import struct
from contextlib import suppress

from cockpit_gaze.api.access import LOOPBACK
from cockpit_gaze.clients.wheelchair.motion import Pose
from cockpit_gaze.clients.wheelchair.safety.surroundings import Surroundings
from cockpit_gaze.errors import GazeError

DATAGRAM = struct.Struct("<3d")  # x and y in metres, and the heading in radians
MAX_AGE_S = 0.5
MAX_WAITING = 1000


class OutsidePose:
    """Between datagrams, odometry carries the last pose on."""

    def __init__(self, port: int) -> None:
        self._socket = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
        try:
            self._socket.bind((LOOPBACK, port))
        except OSError as error:
            self.close()
            raise GazeError(f"UDP port {port} is in use or not allowed; choose another for the pose") from error
        self._socket.setblocking(False)
        self.port: int = self._socket.getsockname()[1]
        self._pose, self._odometry, self._time_s = Pose(), Pose(), -math.inf
        self._asked_s = -math.inf

    def close(self) -> None:
        self._socket.close()

    def locate(self, odometry: Pose, surroundings: Surroundings, now_s: float) -> Pose | None:
        # A datagram has no time, and may have waited since the last call.
        since_s, self._asked_s = self._asked_s, now_s
        with suppress(BlockingIOError):
            for _ in range(MAX_WAITING):
                if len(datagram := self._socket.recv(65536)) == DATAGRAM.size:
                    x_m, y_m, heading_rad = numbers = DATAGRAM.unpack(datagram)
                    if all(abs(number) < 1e7 for number in numbers):
                        self._pose, self._odometry = Pose(complex(x_m, y_m), heading_rad), odometry
                        self._time_s = since_s
        return self._pose.moved_as(self._odometry, odometry) if now_s - self._time_s < MAX_AGE_S else None
