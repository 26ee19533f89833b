"""The pose on the map: odometry, corrected by matching each scan to the walls."""

from typing import Protocol

import numpy as np

from cockpit_gaze.clients.wheelchair.maps import Map
from cockpit_gaze.clients.wheelchair.motion import Pose
from cockpit_gaze.clients.wheelchair.safety.surroundings import Surroundings
from cockpit_gaze.rig import Array

EVERY_NTH, ROUNDS, FIRST_ROUNDS = 6, 1, 30
ON_WALL_M = 0.1
MIN_ON_WALL = 0.5
MIN_POINTS = 5  # with fewer, as in the middle of a hall, the odometry carries the pose alone
TRUST = np.diag([2.0, 2.0, 2.0])  # in the odometry, in points' worth; it decides along a bare corridor


class Locator(Protocol):
    def locate(self, odometry: Pose, surroundings: Surroundings, now_s: float) -> Pose | None:
        """None while the pose is not known."""


class Localiser:
    def __init__(self, floor: Map, start: Pose) -> None:
        self._floor, self._pose = floor, start
        self._odometry: Pose | None = None

    def locate(self, odometry: Pose, surroundings: Surroundings, now_s: float) -> Pose | None:
        pose = self._pose.moved_as(self._odometry, odometry) if self._odometry else self._pose
        local_m, on_wall = odometry.local(surroundings.seen_m[::EVERY_NTH]), 0.0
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
        slopes = (around_m[0] - around_m[1] + 1j * (around_m[2] - around_m[3])) / (2 * step_m)
        jacobian = np.array([slopes.real, slopes.imag, (slopes * np.conj(points_m - pose.position_m)).imag])
        weighted = jacobian / (1 + (errors_m / ON_WALL_M) ** 2) ** 2
        x_m, y_m, turn_rad = np.linalg.solve(weighted @ jacobian.T + TRUST, -weighted @ errors_m).tolist()
        on_wall = np.count_nonzero(np.abs(errors_m) < ON_WALL_M) / max(len(errors_m), 1)
        return Pose(pose.position_m + complex(x_m, y_m), pose.heading_rad + turn_rad), float(on_wall)
