"""Finds a board's corners in a picture."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np

from cockpit_gaze.calibration.cockpit.board import Board
from cockpit_gaze.rig import Array, View
from cockpit_gaze.rig.geometry import rotation_of_vector

MIN_CORNERS = 6
NEW_SHARE = 0.015  # of the picture's width: a board that has moved less shows nothing new


@dataclass(frozen=True, eq=False)
class Corners:
    board_mm: Array
    pixels: Array

    def shift_px(self, other: Self) -> float:
        """The mean distance of the corners that both have; infinite if there is none."""
        keys = (each.board_mm[:, 0] + 1j * each.board_mm[:, 1] for each in (self, other))
        _, own, others = np.intersect1d(*keys, assume_unique=True, return_indices=True)
        return float(np.linalg.norm(self.pixels[own] - other.pixels[others], axis=1).mean()) if len(own) else np.inf

    def is_new(self, known: Iterable[Self], view: View) -> bool:
        return all(self.shift_px(each) > NEW_SHARE * view.size_px[0] for each in known)

    def pose(self, view: View) -> tuple[Array, Array]:
        """The board's axes, as columns, and its origin, in the rig."""
        distortion = np.array(view.distortion or (0.0,) * 5)
        _, turn, shift = cv2.solvePnP(self.board_mm, self.pixels, view.matrix, distortion, flags=cv2.SOLVEPNP_SQPNP)
        turn, shift = cv2.solvePnPRefineLM(self.board_mm, self.pixels, view.matrix, distortion, turn, shift)
        axes = view.view_from_rig.T @ rotation_of_vector(turn.ravel())
        return axes, view.position_mm + shift.ravel() @ view.view_from_rig


class CornerFinder:
    """Finds a board with black and white exchanged as well, if asked to; it tries first the way that last worked."""

    def __init__(self, board: Board, *, mirrored: bool = False) -> None:
        self._board, self._mirrored = board, mirrored
        self._inversions = [False] if mirrored else [False, True]
        self._detector = cv2.aruco.CharucoDetector(board.charuco)

    def find(self, image: Array) -> Corners | None:
        facing = cv2.flip(image, 1) if self._mirrored else image
        for inverted in self._inversions:
            found, numbers, _, _ = self._detector.detectBoard(~facing if inverted else facing)
            if numbers is not None and _spans_a_plane(board_mm := self._board.corners_mm[numbers.ravel()]):
                self._inversions.sort(key=lambda each: each != inverted)
                pixels = found.reshape(-1, 2).astype(float)
                if self._mirrored:
                    pixels[:, 0] = image.shape[1] - 1 - pixels[:, 0]
                return Corners(board_mm, pixels)
        return None


def undistorted(pixels: Array, view: View) -> Array:
    if not view.distortion or not len(pixels):
        return pixels
    until = cv2.TERM_CRITERIA_COUNT + cv2.TERM_CRITERIA_EPS, 50, 1e-6
    ideal: Array = cv2.undistortPoints(
        pixels[:, None], view.matrix, np.array(view.distortion), P=view.matrix, criteria=until
    )
    return ideal.reshape(-1, 2)


def _spans_a_plane(board_mm: Array) -> bool:
    """Corners in a line, or in a line but for one, leave the board's pose open."""
    if len(board_mm) < MIN_CORNERS:
        return False
    lines = np.round(board_mm[:, :2] @ [[1, 0, 1, 1], [0, 1, 1, -1]], 3).T
    return all(np.unique(line, return_counts=True)[1].max() <= len(board_mm) - 2 for line in lines)
