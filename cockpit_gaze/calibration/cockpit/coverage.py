"""What the views of a board so far show of each camera, and what they still lack."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import cv2
import numpy as np
from scipy.ndimage import distance_transform_edt

from cockpit_gaze.calibration.cockpit.board import Board
from cockpit_gaze.calibration.cockpit.bundle import BoardObservation
from cockpit_gaze.calibration.cockpit.corners import CornerDetector, Corners
from cockpit_gaze.capture import FrameSet
from cockpit_gaze.errors import GazeError
from cockpit_gaze.rig import Array, Camera, Rig
from cockpit_gaze.rig.geometry import unit

ROWS, COLUMNS = 6, 8
TOGETHER_NS, MAX_SMEAR_PX = 2_000_000, 2.0
MAX_OBSERVATIONS = 1000
MAX_INTERVAL_S = 0.6  # between pictures that show a hand's speed


@dataclass(frozen=True)
class ViewRequirements:
    views: int
    share: float  # of the picture
    tilt_deg: float
    shared: int  # views that tie a camera to the others


MINIMUM, TARGET = ViewRequirements(8, 0.0, 5.0, 3), ViewRequirements(40, 0.7, 15.0, 15)
MINIMUM_FOR_POSES, TARGET_FOR_POSES = ViewRequirements(5, 0.0, 0.0, 5), ViewRequirements(20, 0.0, 10.0, 20)


@dataclass(eq=False)
class Coverage:
    """One camera's views of the board."""

    camera: Camera
    views: list[Corners] = field(default_factory=list)
    cells: Array = field(default_factory=lambda: np.zeros((ROWS, COLUMNS), bool))  # those that the corners have reached
    normals: list[Array] = field(default_factory=list)

    def add(self, corners: Corners) -> None:
        self.views.append(corners)
        self.normals.append(corners.pose(self.camera.view)[0][:, 2])
        left, top, width, height = self.camera.region_px
        spans = (top, top + height), (left, left + width)
        self.cells |= np.histogram2d(corners.pixels[:, 1], corners.pixels[:, 0], (ROWS, COLUMNS), spans)[0] > 0
        outline = cv2.convexHull(corners.pixels.astype(np.float32))
        for row, column in np.argwhere(~self.cells):
            self.cells[row, column] = cv2.pointPolygonTest(outline, self._middle_px(row, column).tolist(), False) >= 0

    @property
    def tilt_deg(self) -> float:
        """The root mean square of the board's angle from its mean orientation."""
        cosines = np.array(self.normals) @ unit(np.sum(self.normals, axis=0)) if self.normals else np.ones(1)
        return float(np.degrees(np.sqrt(np.mean(np.arccos(cosines.clip(-1, 1)) ** 2))))

    def shortfall(self, required: ViewRequirements) -> str | None:
        if not self.views:
            return "has not seen the board; check that it is lit and in focus, and is the board that the options name"
        if len(self.views) < min(required.views, MINIMUM.views):
            return f"has {len(self.views)} of {required.views} different views; keep moving the board"
        if (share := self.cells.mean()) < required.share:
            seen = f"has seen the board in {share:.0%} of its picture"
            return f"{seen}, and needs {required.share:.0%}; move it {self._direction_to_move()}"
        if self.tilt_deg < required.tilt_deg:
            return "has seen the board at nearly one angle, which leaves the focal length open; tilt it 30° each way"
        if len(self.views) < required.views:
            return f"has {len(self.views)} of {required.views} different views; keep moving the board"
        return None

    def _middle_px(self, row: int, column: int) -> Array:
        left, top, width, height = self.camera.region_px
        return np.array([left + (column + 0.5) * width / COLUMNS, top + (row + 0.5) * height / ROWS])

    def _direction_to_move(self) -> str:
        """To the emptiest part, in the words of someone who faces the camera."""
        emptiness = distance_transform_edt(~self.cells)
        view = self.camera.view
        aside = view.rays(self._middle_px(*divmod(int(emptiness.argmax()), COLUMNS))) - view.view_from_rig[2]
        right, up = unit(aside) @ unit(np.cross([0, 1, 0], view.view_from_rig[2])), unit(aside)[1]
        ways = ["up" if up > 0 else "down"] * (abs(up) > 0.35).item()
        return " and ".join([*ways, *["to your right" if right > 0 else "to your left"] * (abs(right) > 0.35).item()])


class BoardViews:
    """The moments at which the board was somewhere new."""

    def __init__(self, rig: Rig, board: Board, keep_lenses: bool = False, delays: bool = True) -> None:
        if keep_lenses and len(rig.cameras) == 1:
            raise GazeError("the rig has one camera, so there is nothing to measure but its lens")
        for camera in rig.cameras if keep_lenses else []:
            if not camera.distortion or any(camera.distortion[5:]):
                raise GazeError(
                    f'camera "{camera.name}" has no measured lens to keep; its distortion must have 4 or 5 numbers'
                )
        self.keep_lenses, self._delays = keep_lenses, delays
        self.minimum, self.target = (MINIMUM_FOR_POSES, TARGET_FOR_POSES) if keep_lenses else (MINIMUM, TARGET)
        self.rig, self.coverage = rig, {camera.name: Coverage(camera) for camera in rig.cameras}
        self.observations: list[BoardObservation] = []
        self._detectors = {camera.name: CornerDetector(board) for camera in rig.cameras}
        self._before: tuple[BoardObservation, int | None] = {}, None

    def detect(self, images: Mapping[str, Array]) -> BoardObservation:
        pictures = {name: self.coverage[name].camera.view.unmirrored(image) for name, image in images.items()}
        return {name: corners for name, image in pictures.items() if (corners := self._detectors[name].find(image))}

    def add_frame_set(self, frames: FrameSet) -> None:
        self.add_timed(self.detect(frames.images), frames.time_ns, frames.skew_ns)

    def add_timed(self, observation: BoardObservation, time_ns: int | None, skew_ns: int | None = None) -> None:
        """Cameras that expose apart see a moving board in different places, so each view then counts by itself."""
        (before, before_ns), self._before, smear_px = self._before, (observation, time_ns), 0.0
        interval_ns, again = max((time_ns or 0) - (before_ns or 0), 1), observation.keys() & before.keys()
        for name in again if self._delays and 1 < interval_ns <= 1e9 * MAX_INTERVAL_S else ():
            observation[name].measure_speed(before[name], interval_ns / 1e9)
        if skew_ns and skew_ns > TOGETHER_NS:
            shift_px = max((observation[name].shift_px(before[name]) for name in again), default=np.inf)
            smear_px = shift_px * skew_ns / interval_ns
        for part in [observation] if smear_px <= MAX_SMEAR_PX else [{name: each} for name, each in observation.items()]:
            self.add(part)

    def add(self, observation: BoardObservation) -> None:
        # A view that a camera already has alone is still of use when others share it.
        known = [each for each in self.observations if each.keys() >= observation.keys()]
        if any(
            each.is_new((old[name] for old in known), self.coverage[name].camera.view)
            for name, each in observation.items()
        ):
            self.observations.append(observation)
            for name, corners in observation.items():
                self.coverage[name].add(corners)

    def shared(self, name: str, others: set[str]) -> list[BoardObservation]:
        """The observations that this camera has together with any of the others."""
        return [each for each in self.observations if name in each and others & each.keys() - {name}]

    def chain(self) -> list[tuple[str, int]]:
        """The cameras, each with the number of views that tie it to those before it, the best tied first."""
        names = list(self.coverage)
        first = max(names, key=lambda name: len(self.shared(name, set(names))))
        chain = {first: len(self.observations)}
        while ties := {name: len(self.shared(name, set(chain))) for name in names if name not in chain}:
            best = max(ties, key=ties.__getitem__)
            chain[best] = ties[best]
        return list(chain.items())

    @property
    def enough(self) -> bool:
        """Whether further views would add little."""
        return len(self.observations) >= MAX_OBSERVATIONS or not self.shortfalls(self.target)

    def shortfalls(self, required: ViewRequirements) -> dict[str, str]:
        """What each camera's views lack, as advice."""
        shortfalls = {
            name: shortfall for name, each in self.coverage.items() if (shortfall := each.shortfall(required))
        }
        for name, ties in self.chain()[1:]:
            if ties < required.shared:
                shortfall = (
                    f"shares {ties} of {required.shared} views with the others; hold the board still where two see it"
                )
                shortfalls.setdefault(name, shortfall)
        return shortfalls
