"""The planner: a Hybrid A* cost-to-go over the map, and a dynamic window that descends it."""

import math

import numpy as np
from scipy import ndimage

from cockpit_gaze.clients.wheelchair.chair import Chair, Pose, Velocity, arcs
from cockpit_gaze.clients.wheelchair.maps import OccupancyMap
from cockpit_gaze.errors import GazeError
from cockpit_gaze.rig import Array

ROOMY_M, SAFETY_GAIN = 0.3, 3.0  # the paper's G2, on what is missing of a roomy clearance
TIGHT_M, TIGHT_GAIN = 0.11, 50.0  # the safety layer is about to stop the chair
SWING_M = 0.4  # the way that a radian of turning counts as

CELL_M, HEADINGS = 0.1, 32
TURN_RAD = math.tau / HEADINGS
GOAL_WITHIN_M = 0.3
BAND_M = 0.15
SMOOTHING_CELLS = 0.5  # a cell's cost is that of one pose in it, which makes the table rough
DEEPEST_M = -0.03  # a cell's one pose may graze a wall where its others do not
WALL_GAIN = 20.0  # off the reached cells the cost climbs by this much to the metre
# G1 to G6 but G2, in metres: for a metre, a radian, a radian of change, a change of direction and a metre backwards.
APPROACH, TURN, TURN_CHANGE, DIRECTION_CHANGE, BACKWARD = 1.0, 0.4, 0.1, 2.0, 10.0
# A long stride leaves any cell, and a short one skips none.
_LENGTHS_M = CELL_M * np.array([1, 1.5, 1, 1, 1.5, 1.5, 2.5, 2.5, 0, 0, -1.5])
_TURNS_RAD = TURN_RAD * np.array([0, 0, 1, -1, 1, -1, 1, -1, 1, -1, 0])
_MOVE_COSTS_M = (  # by the move that follows, and then this one
    APPROACH * np.abs(_LENGTHS_M)
    + TURN * np.abs(_TURNS_RAD) * np.where(_LENGTHS_M == 0, 2, 1)
    + BACKWARD * np.maximum(-_LENGTHS_M, 0)
    + TURN_CHANGE * np.abs(_TURNS_RAD - _TURNS_RAD[:, None])
    + DIRECTION_CHANGE * ((_LENGTHS_M < 0) != (_LENGTHS_M[:, None] < 0))
)

HORIZON_S, POINTS = 1.2, 4
WINDOW_M_S, WINDOW_RAD_S = 0.25, 0.75  # what the chair can gain or lose in about a third of a second
SPEEDS, TURNS = 4, 13
SMOOTHNESS_M_S_RAD, SPEED_GAIN_S = 0.03, 1.0  # the worth of a steady turn, and of speed
UNMAPPED_M, UNMAPPED_WITHIN_M, UNMAPPED_CELL_M = 0.15, 2.0, 0.05
_TIMES_S = HORIZON_S * np.arange(1, POINTS + 1) / POINTS


class Clearance:
    """The room around the chair on a map. Circles along the middle and points at the corners stand for its outline."""

    def __init__(self, chair: Chair, floor: OccupancyMap) -> None:
        self.floor, half_m = floor, chair.width_m / 2
        spine_m = np.linspace(half_m - chair.rear_m, chair.front_m - half_m, 4)
        corners_m = [complex(x, y) for x in (chair.front_m, -chair.rear_m) for y in (half_m, -half_m)]
        flanks_m = [complex(chair.front_m - half_m / 2, y) for y in (half_m, -half_m)]
        self._centres_m = np.concatenate([spine_m, corners_m, flanks_m])
        self._radii_m = np.array([half_m] * 4 + [0] * 6)

    def of(self, positions_m: Array, headings_rad: Array) -> Array:
        centres_m = positions_m[..., None] + np.exp(1j * headings_rad)[..., None] * self._centres_m
        clearances_m: Array = (self.floor.wall_distances_m(centres_m) - self._radii_m).min(axis=-1)
        return clearances_m


def safety_cost(clearances_m: Array, lengths_m: Array, turns_rad: Array) -> Array:
    """What the lack of clearance costs over short moves, in metres."""
    rates = SAFETY_GAIN * np.maximum(ROOMY_M - clearances_m, 0) + TIGHT_GAIN * np.maximum(TIGHT_M - clearances_m, 0)
    return rates * (np.abs(lengths_m) + SWING_M * np.abs(turns_rad))


class CostToGo:
    """Hybrid A*, run once from the goal to every pose, with the costs of the shared-control paper's table 2.

    Each cell of the (x, y, heading) grid keeps the exact pose and the move of its cheapest visitor. Since all cells are
    wanted, no heuristic orders them; they are expanded a band of cost at a time.
    """

    def __init__(self, clearance: Clearance, goal_m: complex) -> None:
        self.goal_m, self._origin = goal_m, clearance.floor.origin
        self._shape = (*clearance.floor.cells(CELL_M), HEADINGS)
        size = math.prod(self._shape)
        self._costs_m, self._positions_m = np.full(size, np.inf, np.float32), np.zeros(size, np.complex64)
        self._next, self._moves = np.full(size, -1, np.int32), np.zeros(size, np.int8)
        self._search(clearance)
        costs_m = self._costs_m.reshape(self._shape)
        away, nearest = ndimage.distance_transform_edt(np.isinf(costs_m), return_indices=True)
        filled_m = costs_m[tuple(nearest)] + np.float32(WALL_GAIN * CELL_M) * away.astype(np.float32)
        filled_m = ndimage.gaussian_filter(filled_m, SMOOTHING_CELLS, mode=("nearest", "nearest", "wrap"))
        self._table_m = np.concatenate([filled_m, filled_m[..., :1]], axis=2)

    def at(self, positions_m: Array, headings_rad: Array) -> Array:
        cells = self._origin.local(positions_m) / CELL_M - (0.5 + 0.5j)
        turns = (headings_rad - self._origin.heading_rad) / TURN_RAD % HEADINGS
        costs_m: Array = ndimage.map_coordinates(
            self._table_m, (cells.real, cells.imag, turns), order=1, mode="nearest"
        )
        return costs_m

    def planned_heading_rad(self, position_m: complex) -> float:
        """The cheapest heading there."""
        headings_rad = self._origin.heading_rad + TURN_RAD * np.arange(HEADINGS)
        return float(headings_rad[self.at(np.full(HEADINGS, position_m), headings_rad).argmin()])

    def path_m(self, start: Pose) -> Array:
        local_m, heading_rad = self._origin.local(start.position_m), start.heading_rad - self._origin.heading_rad
        cells = [int(self._cells(np.array([local_m]), np.array([heading_rad]))[0])]
        if math.isinf(self._costs_m[cells[0]]):
            raise GazeError(
                "the map has no route from the start to the goal that is wide enough for the chair; check both"
            )
        while (following := int(self._next[cells[-1]])) >= 0:
            cells.append(following)
        path_m: Array = self._origin.placed(self._positions_m[cells].astype(complex))
        return path_m

    def _cells(self, local_m: Array, headings_rad: Array) -> Array:
        places = local_m.real // CELL_M, local_m.imag // CELL_M, np.round(headings_rad / TURN_RAD)
        return np.asarray(
            np.ravel_multi_index([each.astype(int) for each in places], self._shape, ("clip", "clip", "wrap"))
        )

    def _search(self, clearance: Clearance) -> None:
        def room_m(local_m: Array, headings_rad: Array) -> Array:
            return clearance.of(self._origin.placed(local_m), headings_rad + self._origin.heading_rad)

        around_m = CELL_M * (np.arange(-1, 2) + 1j * np.arange(-1, 2)[:, None]).ravel()
        local_m = np.repeat(self._origin.local(self.goal_m) + around_m, HEADINGS)
        headings_rad = np.tile(TURN_RAD * np.arange(HEADINGS), len(around_m))
        fits = room_m(local_m, headings_rad) > 0
        if not fits.any():
            raise GazeError(f"the chair does not fit at the goal ({self.goal_m.real:g}, {self.goal_m.imag:g}); move it")
        waiting = self._cells(local_m[fits], headings_rad[fits])
        self._costs_m[waiting], self._positions_m[waiting] = 0, local_m[fits]
        while len(waiting):
            due = self._costs_m[waiting] < self._costs_m[waiting].min() + BAND_M
            ends = np.unique(waiting[due])[:, None]
            headings_rad = ends % HEADINGS * TURN_RAD - _TURNS_RAD
            local_m = self._positions_m[ends] - arcs(_LENGTHS_M, _TURNS_RAD) * np.exp(1j * headings_rad)
            cells, costs_m = (
                self._cells(local_m, headings_rad),
                self._costs_m[ends] + _MOVE_COSTS_M[self._moves[ends[:, 0]]],
            )
            rows, moves = chosen = np.nonzero(costs_m < self._costs_m[cells])
            cells, local_m, rooms_m = cells[chosen], local_m[chosen], room_m(local_m[chosen], headings_rad[chosen])
            costs_m = (costs_m[chosen] + safety_cost(rooms_m, _LENGTHS_M[moves], _TURNS_RAD[moves])).astype(np.float32)
            better = np.flatnonzero((rooms_m > DEEPEST_M) & (costs_m < self._costs_m[cells]))
            better = better[costs_m[better].argsort()]
            won, first = np.unique(cells[better], return_index=True)
            best = better[first]
            self._costs_m[won], self._positions_m[won] = costs_m[best], local_m[best]
            self._next[won], self._moves[won] = ends[rows[best], 0], moves[best]
            waiting = np.concatenate([waiting[~due], won])


class Planner:
    """The dynamic window approach (Fox, Burgard and Thrun 1997), heading down the cost-to-go."""

    def __init__(self, chair: Chair, floor: OccupancyMap, goal_m: complex) -> None:
        self.chair, self.floor, self._clearance = chair, floor, Clearance(chair, floor)
        self.cost_to_go = CostToGo(self._clearance, goal_m)

    def unmapped_m(self, pose: Pose, local_m: Array) -> Array:
        """Those of the laser's points that are near, and not on the map."""
        near_m = local_m[np.abs(local_m) < UNMAPPED_WITHIN_M]
        unmapped_m = near_m[self.floor.wall_distances_m(pose.placed(near_m)) > UNMAPPED_M]
        return np.unique(np.round(unmapped_m / UNMAPPED_CELL_M)) * UNMAPPED_CELL_M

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
        best = (
            gains_m + SPEED_GAIN_S * speeds_m_s - SMOOTHNESS_M_S_RAD * np.abs(turns_rad_s - present.left_rad_s)
        ).argmax()
        return Velocity(float(speeds_m_s[best]), float(turns_rad_s[best]))
