"""Finds a board's corners in a picture."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from itertools import product
from typing import Self

import cv2
import numpy as np

from cockpit_gaze.calibration.cockpit.board import Board
from cockpit_gaze.rig import Array, View
from cockpit_gaze.rig.geometry import rotation_of_vector

MIN_CORNERS = 6
MAX_RESIDUAL_SQUARES, MIN_AGREEING = 0.4, 0.7
WINDOWS_PX = 3, 12
NEW_SHARE = 0.015  # of the picture's width: a board that has moved less shows nothing new


@dataclass(frozen=True, eq=False)
class Corners:
    """The corners that one picture shows: their (N, 3) places on the board, and their (N, 2) pixels."""

    board_mm: Array
    pixels: Array
    _speeds_px_s: list[Array] = field(default_factory=list)  # from the picture before, and to the one after

    @cached_property
    def _places(self) -> Array:
        return self.board_mm[:, 0] + 1j * self.board_mm[:, 1]

    @property
    def speeds_px_s(self) -> Array:
        return sum(self._speeds_px_s, np.zeros_like(self.pixels)) / max(len(self._speeds_px_s), 1)

    def measure_speed(self, before: Self, interval_s: float) -> None:
        """Stores the corners' speeds in both pictures. A corner that only one has moves as the others do."""
        own, others = self._common(before)
        if len(own):
            speeds_px_s = (self.pixels[own] - before.pixels[others]) / interval_s
            for corners, places in (self, own), (before, others):
                corners._speeds_px_s.append(np.full(corners.pixels.shape, speeds_px_s.mean(axis=0)))
                corners._speeds_px_s[-1][places] = speeds_px_s

    def shift_px(self, other: Self) -> float:
        """The mean distance of the corners that both have; infinite if there is none."""
        own, others = self._common(other)
        return float(np.linalg.norm(self.pixels[own] - other.pixels[others], axis=1).mean()) if len(own) else np.inf

    def _common(self, other: Self) -> tuple[Array, ...]:
        return np.nonzero(self._places[:, None] == other._places)

    def is_new(self, known: Iterable[Self], view: View) -> bool:
        return all(self.shift_px(each) > NEW_SHARE * view.size_px[0] for each in known)

    def pose(self, view: View) -> tuple[Array, Array]:
        """The board's axes, as columns, and its origin, in the rig."""
        distortion = np.array(view.distortion or (0.0,) * 5)
        _, turn, shift = cv2.solvePnP(self.board_mm, self.pixels, view.matrix, distortion, flags=cv2.SOLVEPNP_SQPNP)
        turn, shift = cv2.solvePnPRefineLM(self.board_mm, self.pixels, view.matrix, distortion, turn, shift)
        axes = view.view_from_rig.T @ rotation_of_vector(turn.ravel())
        return axes, view.position_mm + shift.ravel() @ view.view_from_rig


class CornerDetector:
    """A board that is seen directly may have black and white exchanged. The variant that last worked is tried first."""

    def __init__(self, board: Board, *, mirrored: bool = False) -> None:
        self._board, flips = board, (False, True) if board.two_sided else (mirrored,)
        self._variants = list(product(flips, (False,) if mirrored else (False, True)))
        reading = cv2.aruco.DetectorParameters()  # only the middle of each bit, which survives blur
        reading.perspectiveRemovePixelPerCell, reading.perspectiveRemoveIgnoredMarginPerCell = 8, 0.25
        naming = cv2.aruco.CharucoParameters()
        naming.minMarkers = 1  # beside a corner; a far board's markers are read only here and there
        self._detector = cv2.aruco.CharucoDetector(board.charuco, naming, reading)

    def find(self, image: Array) -> Corners | None:
        smooth = cv2.GaussianBlur(image, (3, 3), 0.7)  # noise makes contours, which triple the search's time
        for flipped, inverted in self._variants:
            facing = cv2.flip(smooth, 1) if flipped else smooth
            found, numbers, _, _ = self._detector.detectBoard(cv2.bitwise_not(facing) if inverted else facing)
            if numbers is not None and (corners := self._refined(facing, found, numbers)):
                self._variants.sort(key=(flipped, inverted).__ne__)
                if flipped:
                    corners.pixels[:, 0] = image.shape[1] - 1 - corners.pixels[:, 0]
                return corners
        return None

    def _refined(self, image: Array, found: Array, numbers: Array) -> Corners | None:
        """Without misread corners, and placed afresh: OpenCV's own window is too narrow for a far or soft board."""
        board, pixels = self._board, found.reshape(-1, 2)
        if not _spans_a_plane(board_mm := board.corners_mm[numbers.ravel()]):
            return None
        squares = board_mm[:, :2] / board.square_mm
        homography, agree = cv2.findHomography(pixels, squares, cv2.RANSAC, MAX_RESIDUAL_SQUARES)
        if homography is None or (kept := agree.ravel() > 0).mean() < MIN_AGREEING:
            return None
        steps_px = np.linalg.lstsq(squares[kept] - squares[kept].mean(axis=0), pixels[kept])[0]
        # Up to a marker's first bits, the picture is the same on opposite sides of a corner.
        reach = (1 - board.marker_share) / 2 + 0.35 * board.marker_share / (board.markers.markerSize + 2)
        window_px = int(np.clip(round(reach * np.linalg.norm(steps_px, -2)), *WINDOWS_PX))
        kept &= ((pixels > window_px) & (pixels < np.array(image.shape[::-1]) - 1 - window_px)).all(axis=1)
        if np.linalg.det(steps_px) <= 0 or not _spans_a_plane(board_mm[kept]):
            return None
        until = cv2.TERM_CRITERIA_COUNT + cv2.TERM_CRITERIA_EPS, 30, 0.003
        fine = cv2.cornerSubPix(image, pixels[kept], (window_px, window_px), (-1, -1), until)
        return Corners(board_mm[kept], fine.reshape(-1, 2).astype(float))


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
