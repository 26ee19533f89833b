"""Whether the motion that the wheels report is true. Every test for obstacles rests on it.

It is compared with the commands, which shows a wrong sign, a stall or a runaway, and with the laser, which shows
wheels that slip, and a laser that is frozen or mounted the wrong way."""

import cmath
import math
from collections import deque
from collections.abc import Sequence

import numpy as np
from scipy.spatial import KDTree

from cockpit_gaze.clients.wheelchair.chair import Chair, Pose, Velocity
from cockpit_gaze.clients.wheelchair.state import WheelState
from cockpit_gaze.rig import Array

LAG_S = 0.75  # beyond the time to brake: how long a command may take to show in the wheels
GAINS = 0.4, 1.5  # the least and the most of a command that the chair may carry out
SLACK_M_S, SLACK_RAD_S = 0.1, 0.2
LASTING_S = 0.2  # a jolt is no contradiction
MEAN_S = 0.3  # over which the wheels' angles give a velocity

BASELINE_S = 0.4  # between two scans that are matched
APART_M, APART_RAD = 0.13, 0.25  # between laser and wheels over two baselines; a late scan makes less
EVERY_NTH, NORMAL_BEAMS, MIN_POINTS = 5, 4, 100
ON_SURFACE_M, BETWEEN_POINTS_M = 0.05, 0.1
MIN_EVIDENCE = 0.12  # the share of a scan that must show an error: more than a person who walks ahead covers
SCALES_M = np.geomspace(0.5, 0.03, 10)  # beyond which a residual counts for little, in each round


class CommandMonitor:
    """Compares the motion that the wheels report with the recent commands."""

    def __init__(self, chair: Chair) -> None:
        self._window_s = LAG_S + chair.max_speed_m_s / chair.braking_m_s2
        self._expected = deque[tuple[float, Velocity]]()  # each with the last time at which it held
        self._from_s = math.inf

    def expect(self, velocity: Velocity, now_s: float) -> None:
        if self._expected and self._expected[-1][1] == velocity:
            self._expected.pop()
        self._expected.append((now_s, velocity))
        while now_s - self._expected[0][0] > self._window_s:
            self._expected.popleft()

    def contradicted(self, history: Sequence[WheelState]) -> bool:
        """Whether the wheels' speeds, or their angles, have lain outside all recent commands for `LASTING_S`."""
        latest = history[-1]
        measured = [latest.velocity]
        if before := next((each for each in reversed(history) if latest.time_s - each.time_s >= MEAN_S), None):
            moved, step_s = Pose().moved_as(before.odometry, latest.odometry), latest.time_s - before.time_s
            measured.append(Velocity(moved.position_m.real / step_s, moved.heading_rad / step_s))
        speeds_m_s = [velocity.speed_m_s for _, velocity in self._expected]
        turns_rad_s = [velocity.left_rad_s for _, velocity in self._expected]
        agrees = all(
            _within(each.speed_m_s, speeds_m_s, SLACK_M_S) and _within(each.left_rad_s, turns_rad_s, SLACK_RAD_S)
            for each in measured
        )
        self._from_s = math.inf if agrees else min(self._from_s, latest.time_s)
        return latest.time_s - self._from_s >= LASTING_S


def _within(measured: float, commands: Sequence[float], slack: float) -> bool:
    possible = [gain * command for gain in GAINS for command in (min(commands), max(commands))]
    return min(possible) - slack <= measured <= max(possible) + slack


class OdometryMonitor:
    """Compares the odometry with the motion between scans.

    A scene that cannot show a motion, as a bare corridor cannot along its length, contradicts nothing.
    """

    def __init__(self) -> None:
        self.contradicted = False
        self._key: tuple[float, Pose, Array] | None = None  # the scan that the next is matched to
        self._error: Pose | None = None  # of the odometry over the last baseline

    def update(self, time_s: float, odometry: Pose, seen_m: Array) -> None:
        """The points are in the odometry's frame, in the order of their beams."""
        if self._key and time_s - self._key[0] < BASELINE_S:
            return
        local_m, error, earlier = odometry.local(seen_m), None, self._error
        if self._key and time_s - self._key[0] < 2 * BASELINE_S and min(len(local_m), len(self._key[2])) >= MIN_POINTS:
            integrated = Pose().moved_as(self._key[1], odometry)
            error = _odometry_error(_ScanSurfaces(self._key[2]), local_m[::EVERY_NTH], integrated)
        self._key, self._error = (time_s, odometry, local_m), error
        if error and earlier:
            self.contradicted |= abs(error.position_m + earlier.position_m) > APART_M
            self.contradicted |= abs(error.heading_rad + earlier.heading_rad) > APART_RAD


class _ScanSurfaces:
    """A scan's points, each with the normal of the surface that it lies on."""

    def __init__(self, points_m: Array) -> None:
        padded_m = np.pad(points_m, NORMAL_BEAMS, mode="edge")
        self._normals = 1j * np.exp(1j * np.angle(padded_m[2 * NORMAL_BEAMS :] - padded_m[: -2 * NORMAL_BEAMS]))
        self._points_m, self._tree = points_m, KDTree(np.column_stack([points_m.real, points_m.imag]))

    def nearest(self, points_m: Array) -> tuple[Array, Array, Array]:
        """For each point: the distance to the nearest of these, that one's normal, and the distance along it."""
        distances_m, found = self._tree.query(np.column_stack([points_m.real, points_m.imag]))
        normals = self._normals[found]
        return distances_m, normals, ((points_m - self._points_m[found]) * normals.conj()).real

    def gaps_m(self, points_m: Array) -> Array:
        """The distance from each point to the nearest surface, or to its end."""
        distances_m, _, residuals_m = self.nearest(points_m)
        return np.maximum(np.abs(residuals_m), distances_m - BETWEEN_POINTS_M)

    def matched(self, local_m: Array) -> Pose:
        """Where a later scan was taken: point-to-line ICP, from no motion, so that it owes nothing to the wheels."""
        pose = Pose()
        for scale_m in SCALES_M:
            distances_m, normals, residuals_m = self.nearest(points_m := pose.placed(local_m))
            pose = pose.aligned(points_m, normals, residuals_m, 1 + (distances_m / scale_m) ** 2, damping=1)
        return pose


def _odometry_error(before: _ScanSurfaces, local_m: Array, integrated: Pose) -> Pose | None:
    """The odometry's error, as far as the scan shows it. None unless the scan's own match fits clearly better."""
    if (unexplained := np.mean(before.gaps_m(integrated.placed(local_m)) > ON_SURFACE_M)) < MIN_EVIDENCE:
        return None
    matched = before.matched(local_m)
    explained = before.gaps_m(matched.placed(local_m)) <= ON_SURFACE_M
    if unexplained - np.mean(~explained) < MIN_EVIDENCE:
        return None
    # The match may have slid along a wall, so a shift counts only as far as it takes points off their surfaces.
    gaps_m = before.gaps_m(Pose(integrated.position_m, matched.heading_rad).placed(local_m)) * explained
    shift_m = cmath.rect(np.quantile(gaps_m, 1 - MIN_EVIDENCE), cmath.phase(integrated.position_m - matched.position_m))
    return Pose(shift_m, integrated.heading_rad - matched.heading_rad)
