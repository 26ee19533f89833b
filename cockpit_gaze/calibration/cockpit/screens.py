"""Places a rig's screens and physical panels from mirror views of boards on them, and its lamps with them."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from cockpit_gaze.calibration.cockpit.board import MARK_SHARES, Board, BoardOnScreen, PatternLayout
from cockpit_gaze.calibration.cockpit.corners import CornerDetector
from cockpit_gaze.calibration.cockpit.curved import PARAMETERS, ShapeModel, fit_to_marks, fit_to_pattern
from cockpit_gaze.calibration.cockpit.fitting import rms
from cockpit_gaze.calibration.cockpit.lamps import (
    Lamp,
    bright_spots,
    known_lamps_mm,
    lamp_changes,
    locate_lamps,
    not_found_again,
)
from cockpit_gaze.calibration.cockpit.mirror import BoardPose, MirrorFit, MirrorView, locate_board
from cockpit_gaze.errors import GazeError, reported_as
from cockpit_gaze.rig import Array, Camera, Panel, Rig, Screen
from cockpit_gaze.rig.area import plain_name
from cockpit_gaze.rig.geometry import angle_between_deg
from cockpit_gaze.rig.saving import Fields, RigChanges, rounded, shape_fields
from cockpit_gaze.rig.shapes import SAMPLE_SHARES, Rectangle, Shape
from cockpit_gaze.rig.surfaces import FLUSH_MM

MAX_SD, GOOD_SD = {" mm": 5.0, "°": 0.3}, {" mm": 1.0, "°": 0.08}  # by unit; alike on a screen at arm's length
GOOD_VIEWS, MAX_VIEWS, SOLVE_EVERY = 20, 400, 5
GOOD_MARK_VIEWS = 15
MAX_TURN_DEG, MAX_MOVE_SHARE = 60.0, 0.5  # from where the rig has a screen; a share of its distance from the seat
SHOW_PATTERN = "Show its pattern full screen."


class MirrorViews:
    """The pictures of one board in one place, in which the mirror was somewhere new."""

    def __init__(self, board: Board, folder: str, instruction: str) -> None:
        self.board, self.folder, self.instruction = board, folder, instruction
        self.views: list[MirrorView] = []
        self._detector = CornerDetector(board, mirrored=True)

    def add(self, camera: Camera, image: Array) -> bool:
        """Says whether the picture shows the board."""
        image = camera.view.unmirrored(image)
        corners = self._detector.find(image)
        if corners and corners.is_new((each.corners for each in self.views if each.camera is camera.view), camera.view):
            self.views.append(MirrorView(camera.view, corners, bright_spots(image, corners, self.board)))
        return corners is not None


@dataclass(frozen=True, eq=False)
class SurfaceFit:
    shape: Shape
    sd: float  # of a flat surface's least certain corner, or of a curved one's least certain direction from the seat
    unit: str
    mirrors: Sequence[MirrorFit]

    @property
    def views(self) -> int:
        return sum(len(each.views) for each in self.mirrors)

    @property
    def kept(self) -> Array:
        """Whether each corner took part."""
        return np.concatenate([each.fit.kept for each in self.mirrors])

    @property
    def rms_px(self) -> float:
        return rms(np.concatenate([each.fit.errors_px for each in self.mirrors])[self.kept])


@dataclass(eq=False)
class Measurement:
    """How one screen or panel is measured. Fill each of its steps with views."""

    key: int | str  # a screen's number or a panel's name
    before: Shape | None  # as the rig has it
    steps: list[MirrorViews] = field(init=False)
    shows_lamps = True  # whether the mirror's place comes out well enough to find lamps by

    @property
    def label(self) -> str:
        return f"screen {self.key}" if isinstance(self.key, int) else f'panel "{self.key}"'

    def solved(self) -> SurfaceFit:
        if not all(step.views for step in self.steps):
            raise GazeError("no camera saw its board in a mirror; an infrared camera needs the printed sheet, well lit")
        if not (fit := self._fit()).sd < MAX_SD[fit.unit]:
            raise GazeError(
                f"it is uncertain by {fit.sd:.2g}{fit.unit}; take more views, with the mirror tilted further and"
                " showing more of the board, which must lie flat and still"
            )
        return fit

    def moved_mm(self, fit: SurfaceFit) -> float | None:
        """How far the fit puts any part of it from where the rig has it."""
        if self.before is None:
            return None
        moves_mm = fit.shape.point_mm(SAMPLE_SHARES) - self.before.point_mm(SAMPLE_SHARES)
        return float(np.linalg.norm(moves_mm, axis=1).max())

    def _fit(self) -> SurfaceFit:
        raise NotImplementedError


class FlatMeasurement(Measurement):
    """From one board in a known place on it. It keeps its size, which a tape gives better than a mirror could."""

    def __init__(self, key: int | str, before: Shape | None, size_mm: Sequence[float], placed: BoardOnScreen) -> None:
        super().__init__(key, before)
        self._corners_mm = np.array([[0, 0, 0], [1, 0, 0], [0, 1, 0], [1, 1, 0]]) * [*size_mm, 0] - placed.offset_mm
        sheet = f"Fix the sheet in {'its top-left corner' if isinstance(key, str) else 'the top-left of its picture'}."
        folder = f"panel-{key}" if isinstance(key, str) else f"screen-{key}"
        self.steps = [MirrorViews(placed.board, folder, SHOW_PATTERN if placed.board.first_id else sheet)]

    def _fit(self) -> SurfaceFit:
        pose = locate_board(self.steps[0].views)
        corners_mm = pose.points_mm(self._corners_mm)
        shape = Rectangle(corners_mm[0], corners_mm[1:3] - corners_mm[0])
        return SurfaceFit(shape, pose.sd_mm(self._corners_mm), " mm", [pose])


class MarkMeasurement(Measurement):
    """A curved screen, from the sheet's cut corner on each of the marks that the screen shows."""

    def __init__(self, screen: Screen, sheet: BoardOnScreen, eye_point_mm: Array) -> None:
        if screen.collimated:
            raise GazeError(
                f"screen {screen.number} is collimated, so no sheet can lie on its picture; use --pattern, or leave"
                " it out by naming the others with --screen"
            )
        super().__init__(screen.number, screen.shape)
        self._model, self._corner_mm = ShapeModel(screen, eye_point_mm), -np.array([sheet.offset_mm])
        self.steps = [
            MirrorViews(
                sheet.board,
                f"screen-{screen.number}-mark-{mark}",
                f"Show its marks full screen, and fix the sheet, any way up, with its cut corner on mark {mark}.",
            )
            for mark in range(1, len(MARK_SHARES) + 1)
        ]

    def _fit(self) -> SurfaceFit:
        poses: list[BoardPose] = []
        for mark, step in enumerate(self.steps, 1):
            with reported_as(f"at mark {mark}", GazeError):
                poses.append(locate_board(step.views))
        marks_mm = np.concatenate([pose.points_mm(self._corner_mm) for pose in poses])
        covariances = np.concatenate([pose.covariances(self._corner_mm) for pose in poses])
        values, covariance = fit_to_marks(self._model, MARK_SHARES, marks_mm, covariances)
        return SurfaceFit(self._model.shape(values), self._model.sd_deg(values, covariance), "°", poses)


class PatternMeasurement(Measurement):
    """A curved or collimated screen, from a pattern that fills it."""

    shows_lamps = False

    def __init__(self, screen: Screen, layout: PatternLayout, eye_point_mm: Array) -> None:
        super().__init__(screen.number, screen.shape)
        self._model, self._layout = ShapeModel(screen, eye_point_mm), layout
        instruction = f"{SHOW_PATTERN} Every part of it must come into the mirror in turn."
        self.steps = [MirrorViews(layout.board, f"screen-{screen.number}", instruction)]

    def _fit(self) -> SurfaceFit:
        views, model = self.steps[0].views, self._model
        shares = [self._layout.pixels(view.corners.board_mm) / model.screen.size_px for view in views]
        mirror = fit_to_pattern(model, views, shares)
        values = mirror.fit.values[:PARAMETERS]
        return SurfaceFit(model.shape(values), model.sd_deg(values, mirror.fit.covariance), "°", [mirror])


class ScreenCalibration:
    """Measures screens and panels one after another, and finds the lamps in the same pictures.

    Fill each of `measurements` with views and pass it to `finish`. Then save `changes`.
    """

    def __init__(
        self,
        rig: Rig,
        numbers: Sequence[int] = (),
        panels: Mapping[str, Sequence[float] | None] = {},
        *,
        pattern: bool = False,
        square_mm: float | None = None,
        thickness_mm: float = 0.0,
        lamps: int | None = None,
    ) -> None:
        """`panels` gives each one's width and height, which a panel that the rig has need not. If neither screens nor
        panels are named, it measures every screen or, in a rig without one, every panel."""
        if unmeasured := [camera.name for camera in rig.cameras if not camera.distortion]:
            raise GazeError(f'camera "{unmeasured[0]}" has no measured lens (no distortion); run `calibrate cameras`')
        self._rig, self._sheet = rig, BoardOnScreen.sheet(Board.sheet(rig, square_mm), thickness_mm)
        self._whole = not (numbers or panels)
        if self._whole and not rig.screens:
            panels = {panel.name: None for panel in rig.panels}
        screens = rig.screens_numbered(numbers) if numbers or not panels else []
        self.measurements = [self._of_screen(screen, pattern) for screen in screens]
        self.measurements += [self._of_panel(name, size_mm) for name, size_mm in panels.items()]
        self.fits: dict[Measurement, SurfaceFit] = {}
        self.lamps: list[Lamp] = []
        usual = len(known_lamps_mm(rig)) if any(each.shows_lamps for each in self.measurements) else 0
        self._lamp_count = usual if lamps is None else lamps
        self._advice: dict[MirrorViews, tuple[int, str]] = {}  # with the number of views on which it rests

    def advice(self, measurement: Measurement, step: MirrorViews) -> str:
        """What whoever holds the mirror should do. Empty once the step has enough views."""
        count, advice = self._advice.get(step, (0, "face the mirror halfway between a camera and the board"))
        if len(step.views) >= count + SOLVE_EVERY:
            count, advice = self._advice[step] = len(step.views), self._shortfall(measurement, step)
        return advice if count < MAX_VIEWS else ""

    def finish(self, measurement: Measurement) -> None:
        fit = measurement.solved()
        self._check_place(measurement, fit.shape)
        self._changes({measurement: fit}).applied(self._rig)  # which refuses a shape that cannot be right
        self.fits[measurement] = fit
        self.lamps = self._lamps_in(self.fits)

    def changes(self) -> RigChanges:
        return self._changes(self.fits, self._lamps_mm() if 0 < len(self.lamps) <= self._lamp_count else [])

    def lamp_fault(self) -> str | None:
        found, count = len(self.lamps), self._lamp_count
        if found > count:
            return f"the lamps are unchanged: {found} were found, not {count}; cover other lights, or set --lamps"
        if found < count and (self._whole or len(self._lamps_mm()) < count):
            return (
                f"only {found} of {count} lamps were found; show the others, with --screen or --panel for the nearest"
            )
        return None

    def _of_screen(self, screen: Screen, pattern: bool) -> Measurement:
        if screen.is_flat:
            placed = BoardOnScreen.pattern(self._rig, screen) if pattern else self._sheet
            return FlatMeasurement(screen.number, screen.shape, screen.shape.size_mm.tolist(), placed)
        eye_point_mm = np.mean([rig.eye_point_mm for rig in self._rig.by_seat().values()], axis=0)
        if pattern:
            return PatternMeasurement(screen, PatternLayout.of(self._rig, screen), eye_point_mm)
        return MarkMeasurement(screen, self._sheet, eye_point_mm)

    def _of_panel(self, name: str, size_mm: Sequence[float] | None) -> Measurement:
        with reported_as("the panel's name", ValueError):
            name = plain_name(name)
        area = self._rig.area(name)
        if isinstance(area, Panel):
            return FlatMeasurement(area.name, area.shape, size_mm or area.shape.size_mm.tolist(), self._sheet)
        if area:
            raise GazeError(f'the rig has an area "{area.name}" that is not a panel; give the panel another name')
        if not size_mm:
            raise GazeError(f'the rig has no panel "{name}"; to add it, give its size, as in --panel "{name}=600x300"')
        return FlatMeasurement(name, None, size_mm, self._sheet)

    def _changes(self, fits: Mapping[Measurement, SurfaceFit], lamps_mm: Sequence[Array] = ()) -> RigChanges:
        rig, shapes = self._rig, {each.key: fit.shape for each, fit in fits.items()}
        screens = {n: shape_fields(shapes[each.number]) for n, each in enumerate(rig.screens) if each.number in shapes}
        points: dict[int, Fields] = {}
        for each, fit in fits.items():
            if isinstance(each.key, str) and isinstance(each.before, Rectangle):
                points |= _points_carried(rig, each.before, fit.shape)
        return replace(
            lamp_changes(rig, lamps_mm),
            screens=screens,
            areas={n: shape_fields(shapes[each.name]) for n, each in enumerate(rig.areas) if each.name in shapes},
            new_areas=[{"name": each.key} | shape_fields(fit.shape) for each, fit in fits.items() if not each.before],
            points=points,
        )

    def _check_place(self, measurement: Measurement, shape: Shape) -> None:
        """A sheet that is turned, on another screen, or of another size fits its views as well as the right one."""
        if (before := measurement.before) is None:
            return
        if angle_between_deg(shape.axes[1], before.axes[1]) > MAX_TURN_DEG:
            raise GazeError(
                "it was found on its side or upside down; check that the sheet's TOP is at the picture's top,"
                " and that no two cameras' sources are swapped, or else correct the rig"
            )
        middle_mm, before_mm = (each.point_mm(np.full(2, 0.5)) for each in (shape, before))
        move_mm, others = math.dist(middle_mm, before_mm), self._rig.screens if isinstance(measurement.key, int) else []
        nearer = [each.number for each in others if math.dist(each.middle_mm, middle_mm) < move_mm]
        if nearer or move_mm > MAX_MOVE_SHARE * math.hypot(*before_mm):
            place = f"where screen {nearer[0]} is" if nearer else f"{move_mm:.0f} mm from its place"
            raise GazeError(
                f"it was found {place}; put the sheet on each in turn and check --square-mm, or else correct the rig"
            )

    def _lamps_mm(self) -> list[Array]:
        standing_mm = not_found_again(known_lamps_mm(self._rig), self.lamps, self._lamp_count)
        return [lamp.position_mm for lamp in self.lamps] + standing_mm

    def _lamps_in(self, fits: Mapping[Measurement, SurfaceFit]) -> list[Lamp]:
        mirrors = [each for how, fit in fits.items() if how.shows_lamps and self._lamp_count for each in fit.mirrors]
        return locate_lamps(pair for each in mirrors for pair in zip(each.views, each.mirrors_mm, strict=True))

    def _shortfall(self, measurement: Measurement, step: MirrorViews) -> str:
        try:
            if len(measurement.steps) > 1:  # a mark says nothing of the screen until the others are known
                return "" if len(locate_board(step.views).views) >= GOOD_MARK_VIEWS else "go on, at other angles"
            fit = measurement.solved()
        except GazeError as error:
            return str(error)
        if fit.sd > GOOD_SD[fit.unit] or fit.views < GOOD_VIEWS:
            return f"it is uncertain by {fit.sd:.2g}{fit.unit}; go on, at other angles and with other cameras"
        if (
            measurement.shows_lamps
            and (found := len(self._lamps_in(self.fits | {measurement: fit}))) < self._lamp_count
        ):
            lamps = f"{found} of {self._lamp_count} lamps"
            return f"it is measured, and {lamps}; show those near it with the board, then press Enter"
        return ""


def _points_carried(rig: Rig, before: Rectangle, after: Shape) -> dict[int, Fields]:
    """The named points that lie on a panel move with it."""
    carried = {}
    for place, point in enumerate(rig.points):
        shares = np.linalg.lstsq(before.sides_mm.T, point.position_mm - before.top_left_mm)[0]
        if math.dist(before.point_mm(shares.clip(0, 1)), point.position_mm) <= FLUSH_MM:
            height_mm = (point.position_mm - before.top_left_mm) @ before.axes[2]
            carried[place] = {"position_mm": rounded(after.point_mm(shares) + height_mm * after.axes[2])}
    return carried
