"""The dynamic window approach (Fox, Burgard and Thrun 1997), heading down the cost-to-go."""

import numpy as np

from cockpit_gaze.clients.wheelchair.chair import Chair
from cockpit_gaze.clients.wheelchair.maps import Map
from cockpit_gaze.clients.wheelchair.motion import Pose, Velocity, arcs
from cockpit_gaze.clients.wheelchair.sharing.clearance import Clearance, safety_cost
from cockpit_gaze.clients.wheelchair.sharing.cost_to_go import CostToGo
from cockpit_gaze.rig import Array

HORIZON_S, POINTS = 1.2, 4
WINDOW_M_S, WINDOW_RAD_S = 0.25, 0.75  # what the chair can gain or lose in about a third of a second
SPEEDS, TURNS = 4, 13
SMOOTHNESS_M_S_RAD, HASTE_S = 0.03, 1.0  # the worth of a steady turn, and of speed
UNMAPPED_M, UNMAPPED_WITHIN_M, UNMAPPED_CELL_M = 0.15, 2.0, 0.05
_TIMES_S = HORIZON_S * np.arange(1, POINTS + 1) / POINTS


class Planner:
    def __init__(self, chair: Chair, floor: Map, goal_m: complex) -> None:
        self.chair, self.floor, self._clearance = chair, floor, Clearance(chair, floor)
        self.cost_to_go = CostToGo(self._clearance, goal_m)

    def unmapped_m(self, pose: Pose, local_m: Array) -> Array:
        """Those of the laser's points that are near, and not on the map."""
        near_m = local_m[np.abs(local_m) < UNMAPPED_WITHIN_M]
        strange_m = near_m[self.floor.wall_distances_m(pose.placed(near_m)) > UNMAPPED_M]
        return np.unique(np.round(strange_m / UNMAPPED_CELL_M)) * UNMAPPED_CELL_M

    def progress_m(self, pose: Pose, unmapped_m: Array, speeds_m_s: Array, turns_rad_s: Array) -> Array:
        """The cost now, less the cost after holding each velocity, and less what that way costs in safety."""
        lengths_m, turns_rad = speeds_m_s[:, None] * _TIMES_S, turns_rad_s[:, None] * _TIMES_S
        ways_m = arcs(lengths_m, turns_rad)
        positions_m, headings_rad = pose.placed(ways_m), pose.heading_rad + turns_rad
        rooms_m = self._clearance.of(positions_m, headings_rad)
        if len(unmapped_m):
            passed_m = (unmapped_m - ways_m[..., None]) * np.exp(-1j * turns_rad)[..., None]
            rooms_m = np.minimum(rooms_m, self.chair.gaps_m(passed_m).min(axis=-1))
        costs_m = self.cost_to_go.at(
            np.append(positions_m[:, -1], pose.position_m), np.append(headings_rad[:, -1], pose.heading_rad)
        )
        gains_m: Array = (
            costs_m[-1] - costs_m[:-1] - safety_cost(rooms_m, lengths_m[:, :1], turns_rad[:, :1]).sum(axis=1)
        )
        return gains_m

    def command(self, pose: Pose, unmapped_m: Array, present: Velocity, max_speed_m_s: float) -> Velocity:
        limit_rad_s, window = self.chair.max_turn_rad_s, np.linspace(-1, 1, TURNS)
        fastest_m_s = min(max(present.speed_m_s, 0) + WINDOW_M_S, max_speed_m_s)
        slowest_m_s = min(max(present.speed_m_s - WINDOW_M_S, 0), fastest_m_s)
        speeds_m_s = np.repeat(np.linspace(slowest_m_s, fastest_m_s, SPEEDS), TURNS)
        # Finer near the present rate of turn.
        turns_rad_s = np.tile(present.left_rad_s + WINDOW_RAD_S * window * np.abs(window), SPEEDS)
        turns_rad_s = turns_rad_s.clip(-limit_rad_s, limit_rad_s)
        gains_m = self.progress_m(pose, unmapped_m, speeds_m_s, turns_rad_s)
        best = (gains_m + HASTE_S * speeds_m_s - SMOOTHNESS_M_S_RAD * np.abs(turns_rad_s - present.left_rad_s)).argmax()
        return Velocity(float(speeds_m_s[best]), float(turns_rad_s[best]))
