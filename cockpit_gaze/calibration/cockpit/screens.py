"""Places a rig's screens from mirror views of a board on each."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from cockpit_gaze.calibration.cockpit.board import Board, BoardOnScreen
from cockpit_gaze.calibration.cockpit.corners import CornerDetector
from cockpit_gaze.calibration.cockpit.fitting import rms
from cockpit_gaze.calibration.cockpit.lamps import Lamp, bright_spots, locate_lamps, not_found_again
from cockpit_gaze.calibration.cockpit.mirror import MirrorFit, MirrorView, locate_board
from cockpit_gaze.errors import GazeError
from cockpit_gaze.rig import Array, Camera, Rig, Screen
from cockpit_gaze.rig.geometry import angle_between_deg
from cockpit_gaze.rig.saving import RigChanges, panel_fields, rounded

MAX_SD_MM, GOOD_SD_MM = 5.0, 1.0
GOOD_VIEWS, MAX_VIEWS, SOLVE_EVERY = 20, 400, 5
MAX_TURN_DEG, MAX_MOVE_SHARE = 60.0, 0.5  # from where the rig has a screen; a share of its distance from the seat


@dataclass(frozen=True, eq=False)
class ScreenFit:
    corners_mm: Array  # top left, top right, bottom left
    sd_mm: float  # the standard deviation of the least certain corner
    views: Sequence[MirrorView]
    mirror: MirrorFit

    @property
    def rms_px(self) -> float:
        return rms(self.mirror.fit.errors_px[self.mirror.fit.kept])


class MirrorViews:
    """The pictures of one screen in which the mirror was somewhere new."""

    def __init__(self, screen: Screen, target: BoardOnScreen) -> None:
        self.screen, self._target, self._detector = screen, target, CornerDetector(target.board, mirrored=True)
        self.views: list[MirrorView] = []

    def add(self, camera: Camera, image: Array) -> bool:
        """Says whether the picture shows the board."""
        image = camera.view.unmirrored(image)
        corners = self._detector.find(image)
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
        if not (sd_mm := mirror.sd_mm(corners_mm)) < MAX_SD_MM:
            raise GazeError(
                f"its corners are uncertain by {sd_mm:.0f} mm; take more views, with the mirror tilted further and"
                " showing more of the board, which must lie flat and still"
            )
        return ScreenFit(corners_mm[:3] @ mirror.axes.T + mirror.origin_mm, sd_mm, list(self.views), mirror)


class ScreenCalibration:
    """Measures screens one after another, and finds the lamps in the same pictures. Fill each of `steps` with views,
    pass it to `finish`, and then save `changes`."""

    def __init__(
        self,
        rig: Rig,
        numbers: Sequence[int] = (),
        *,
        pattern: bool = False,
        square_mm: float | None = None,
        thickness_mm: float = 0.0,
        lamps: int | None = None,
    ) -> None:
        if unmeasured := [camera.name for camera in rig.cameras if not camera.distortion]:
            raise GazeError(f'camera "{unmeasured[0]}" has no distortion, so is not measured; run `calibrate cameras`')
        sheet = BoardOnScreen.sheet(Board.sheet(rig, square_mm), thickness_mm)
        screens = rig.screens_numbered(numbers)
        self.steps = [MirrorViews(each, BoardOnScreen.pattern(rig, each) if pattern else sheet) for each in screens]
        self.fits: dict[int, ScreenFit] = {}
        self.lamps: list[Lamp] = []
        self._rig, self._whole, self._lamp_count = rig, not numbers, len(rig.lamps_mm) if lamps is None else lamps
        self._advice: dict[MirrorViews, tuple[int, str]] = {}  # with the number of views on which it rests

    def advice(self, views: MirrorViews) -> str:
        """What whoever holds the mirror should do. Empty once there are enough views."""
        count, advice = self._advice.get(views, (0, "face the mirror halfway between a camera and the board"))
        if len(views.views) >= count + SOLVE_EVERY:
            count, advice = self._advice[views] = len(views.views), self._shortfall(views)
        return advice if count < MAX_VIEWS else ""

    def finish(self, views: MirrorViews) -> None:
        self.fits[views.screen.number] = _as_expected(views.solved(), views.screen, self._rig)
        self.lamps = self._lamps_with()

    def changes(self) -> RigChanges:
        places = {screen.number: place for place, screen in enumerate(self._rig.screens)}
        screens = {places[number]: panel_fields(fit.corners_mm) for number, fit in self.fits.items()}
        lamps_mm = self._lamps_mm() if 0 < len(self.lamps) <= self._lamp_count else []
        return RigChanges(screens=screens, lamps_mm=rounded(lamps_mm))

    def lamp_fault(self) -> str | None:
        found, count = len(self.lamps), self._lamp_count
        if found > count:
            return f"the lamps are unchanged: {found} were found, not {count}; cover other lights, or set --lamps"
        if found < count and (self._whole or len(self._lamps_mm()) < count):
            return f"only {found} of {count} lamps were found; show the others, with --screen for the nearest"
        return None

    def _lamps_mm(self) -> list[Array]:
        standing_mm = not_found_again(self._rig.lamps, self.lamps, self._lamp_count)
        return [lamp.position_mm for lamp in self.lamps] + standing_mm

    def _lamps_with(self, *more: ScreenFit) -> list[Lamp]:
        fits = [*self.fits.values(), *more] if self._lamp_count else []
        return locate_lamps(pair for fit in fits for pair in zip(fit.views, fit.mirror.mirrors_mm, strict=True))

    def _shortfall(self, views: MirrorViews) -> str:
        try:
            fit = views.solved()
        except GazeError as error:
            return str(error)
        if fit.sd_mm > GOOD_SD_MM or len(fit.views) < GOOD_VIEWS:
            return f"the corners are uncertain by {fit.sd_mm:.1f} mm; go on, at other angles and with other cameras"
        if (found := len(self._lamps_with(fit))) < self._lamp_count:
            lamps = f"{found} of {self._lamp_count} lamps"
            return f"the screen is measured, and {lamps}; show those near it with the board, then press Enter"
        return ""


def _as_expected(fit: ScreenFit, screen: Screen, rig: Rig) -> ScreenFit:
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
