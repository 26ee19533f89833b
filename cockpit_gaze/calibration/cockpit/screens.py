"""Places a rig's screens from mirror views of a board on each."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from cockpit_gaze.calibration.cockpit.board import Target
from cockpit_gaze.calibration.cockpit.corners import CornerFinder
from cockpit_gaze.calibration.cockpit.fitting import rms
from cockpit_gaze.calibration.cockpit.lamps import Lamp, bright_spots, locate_lamps
from cockpit_gaze.calibration.cockpit.mirror import MirrorFit, MirrorView, locate_board
from cockpit_gaze.errors import GazeError
from cockpit_gaze.rig import Array, Camera, Rig, Screen
from cockpit_gaze.rig.geometry import angle_between_deg
from cockpit_gaze.rig.saving import Changes, panel_fields, rounded

MAX_SPREAD_MM, GOOD_SPREAD_MM = 5.0, 1.0
MAX_TURN_DEG, MAX_MOVE_SHARE = 60.0, 0.5  # from where the rig has a screen; a share of its distance from the seat


@dataclass(frozen=True, eq=False)
class ScreenFit:
    corners_mm: Array  # top left, top right, bottom left
    spread_mm: float  # the standard deviation of the least certain corner
    views: Sequence[MirrorView]
    mirror: MirrorFit

    @property
    def rms_px(self) -> float:
        return rms(self.mirror.fit.errors_px[self.mirror.fit.kept])


class MirrorViews:
    """Of one screen: the pictures in which the mirror was somewhere new."""

    def __init__(self, screen: Screen, target: Target) -> None:
        self.screen, self._target, self._finder = screen, target, CornerFinder(target.board, mirrored=True)
        self.views: list[MirrorView] = []

    def add(self, camera: Camera, image: Array) -> bool:
        """Says whether the picture shows the board."""
        image = camera.view.unmirrored(image)
        corners = self._finder.find(image)
        if corners and corners.is_new((each.corners for each in self.views if each.camera is camera.view), camera.view):
            self.views.append(MirrorView(camera.view, corners, bright_spots(image, corners, self._target.board)))
        return corners is not None

    def solved(self) -> ScreenFit:
        """The screen keeps its size, which a tape gives better than a mirror could."""
        if not self.views:
            raise GazeError("no camera saw its board in a mirror; an infrared camera needs the printed sheet, well lit")
        mirror, (width_mm, height_mm) = locate_board(self.views), np.linalg.norm(self.screen.sides_mm, axis=1)
        corners_mm = np.array([[0, 0, 0], [width_mm, 0, 0], [0, height_mm, 0], [width_mm, height_mm, 0]])
        corners_mm -= self._target.offset_mm
        if not (spread_mm := mirror.spread_mm(corners_mm)) < MAX_SPREAD_MM:
            raise GazeError(
                f"its corners are uncertain by {spread_mm:.0f} mm; take more views, with the mirror tilted further and"
                " showing more of the board, which must lie flat and still"
            )
        return ScreenFit(corners_mm[:3] @ mirror.axes.T + mirror.origin_mm, spread_mm, list(self.views), mirror)


def lamps_in(fits: Iterable[ScreenFit]) -> list[Lamp]:
    return locate_lamps(pair for fit in fits for pair in zip(fit.views, fit.mirror.mirrors_mm, strict=True))


def as_expected(fit: ScreenFit, screen: Screen, rig: Rig) -> ScreenFit:
    """A sheet that is turned, on another screen, or of another size fits its views as well as the right one."""
    top_left_mm, top_right_mm, bottom_left_mm = fit.corners_mm
    if angle_between_deg(bottom_left_mm - top_left_mm, screen.sides_mm[1]) > MAX_TURN_DEG:
        raise GazeError(
            "it was found on its side or upside down; check that the sheet's TOP is at the picture's top,"
            " and that no two cameras' sources are swapped, or else correct the rig"
        )
    moves_mm = {each.number: math.dist(each.middle_mm, (top_right_mm + bottom_left_mm) / 2) for each in rig.screens}
    nearest, move_mm = min(moves_mm, key=moves_mm.__getitem__), moves_mm[screen.number]
    if nearest != screen.number or move_mm > MAX_MOVE_SHARE * np.linalg.norm(screen.middle_mm):
        place = f"{move_mm:.0f} mm from its place" if nearest == screen.number else f"where screen {nearest} is"
        raise GazeError(
            f"it was found {place}; put the sheet on each screen in turn and check --square-mm, or else correct the rig"
        )
    return fit


def screen_changes(rig: Rig, fits: Mapping[int, ScreenFit], lamps_mm: Sequence[Array]) -> Changes:
    places = {screen.number: place for place, screen in enumerate(rig.screens)}
    screens = {places[number]: panel_fields(fit.corners_mm) for number, fit in fits.items()}
    return Changes(screens=screens, lamps_mm=rounded(lamps_mm) if lamps_mm else None)
