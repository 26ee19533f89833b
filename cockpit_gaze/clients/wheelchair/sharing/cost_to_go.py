"""Hybrid A*, run once from the goal to every pose, with the costs of the shared-control paper's table 2.

Each cell of x, y and heading keeps the exact pose and the move of its cheapest visitor. Since all cells are wanted, no
heuristic orders them; they are expanded in bands of cost, a band at a time.
"""

import math

import numpy as np
from scipy import ndimage

from cockpit_gaze.clients.wheelchair.motion import Pose, arcs
from cockpit_gaze.clients.wheelchair.sharing.clearance import Clearance, safety_cost
from cockpit_gaze.errors import GazeError
from cockpit_gaze.rig import Array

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


class CostToGo:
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
            raise GazeError("the map has no way from the start to the goal that the chair fits; check both")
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
