"""The chair's pose on the map: from scan matching, or from another program."""

import math
import socket
import struct
from contextlib import suppress
from typing import Protocol

import numpy as np

from cockpit_gaze.api.access import LOOPBACK
from cockpit_gaze.clients.wheelchair.chair import Pose
from cockpit_gaze.clients.wheelchair.maps import OccupancyMap
from cockpit_gaze.clients.wheelchair.safety.obstacles import ObstacleMap
from cockpit_gaze.errors import GazeError
from cockpit_gaze.rig import Array

EVERY_NTH, ROUNDS, FIRST_ROUNDS = 6, 1, 30
ON_WALL_M = 0.1
MIN_ON_WALL = 0.5
MIN_POINTS = 5  # with fewer, as in the middle of a hall, the odometry carries the pose alone
ODOMETRY_WEIGHT = 2.0  # in points' worth; it decides along a bare corridor

DATAGRAM = struct.Struct("<3d")  # x and y in metres, and the heading in radians
MAX_AGE_S = 0.5
MAX_WAITING = 1000


class PoseSource(Protocol):
    def locate(self, odometry: Pose, obstacles: ObstacleMap, now_s: float) -> Pose | None:
        """The chair's pose on the map, or None while it is not known."""


class ScanLocaliser:
    """Odometry, corrected by matching each scan to the map's walls."""

    def __init__(self, floor: OccupancyMap, start: Pose) -> None:
        self._floor, self._pose = floor, start
        self._odometry: Pose | None = None

    def locate(self, odometry: Pose, obstacles: ObstacleMap, now_s: float) -> Pose | None:
        pose = self._pose.moved_as(self._odometry, odometry) if self._odometry else self._pose
        local_m, on_wall = odometry.local(obstacles.seen_m[::EVERY_NTH]), 0.0
        if len(local_m) < MIN_POINTS:
            self._pose, self._odometry = pose, odometry
            return pose
        matched = pose
        for _ in range(ROUNDS if self._odometry else FIRST_ROUNDS):
            matched, on_wall = self._improved(matched, local_m)
        found = on_wall >= MIN_ON_WALL
        self._pose, self._odometry = matched if found else pose, odometry
        return matched if found else None

    def _improved(self, pose: Pose, local_m: Array) -> tuple[Pose, float]:
        """A Gauss-Newton step that discounts far points, and the share of the points that were on a wall before it."""
        points_m, step_m = pose.placed(local_m), self._floor.cell_m / 2
        errors_m, *around_m = self._floor.wall_distances_m(points_m + step_m * np.array([0, 1, -1, 1j, -1j])[:, None])
        gradients = (around_m[0] - around_m[1] + 1j * (around_m[2] - around_m[3])) / (2 * step_m)
        aligned = pose.aligned(points_m, gradients, errors_m, (1 + (errors_m / ON_WALL_M) ** 2) ** 2, ODOMETRY_WEIGHT)
        return aligned, float(np.mean(np.abs(errors_m) < ON_WALL_M))


class UdpPoseSource:
    """Takes poses from a program on this machine, such as ROS's localiser. Odometry carries the last one on."""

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

    def locate(self, odometry: Pose, obstacles: ObstacleMap, now_s: float) -> Pose | None:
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
