"""Tracks the nearest face in a video or in photos that come with no rig.

The pipeline expects a face near the origin of a rig. So the face is first searched for at every scale, and the camera
is then placed in a rig of its own such that the face is at the origin. The camera always looks along +z, so the angles
do not depend on that place, and positions are given from the camera.
"""

import math
import os
from collections.abc import Generator, Iterator
from contextlib import closing
from dataclasses import dataclass, replace
from itertools import groupby, islice, product
from pathlib import Path
from typing import Self

import numpy as np
from joblib import Parallel, cpu_count, delayed

from cockpit_gaze.api import Status
from cockpit_gaze.capture import FramePrefetcher, FrameSet
from cockpit_gaze.capture.footage import colour_picture, full_scale, grey_levels, in_8_bits
from cockpit_gaze.capture.video import Video
from cockpit_gaze.errors import GazeError
from cockpit_gaze.gazenet import Gazenet
from cockpit_gaze.landmarks.face_model import FACE_WIDTH_MM
from cockpit_gaze.landmarks.search import DETECTOR_WEIGHT, FaceSearch
from cockpit_gaze.library.overlay import TrackedFrame
from cockpit_gaze.rig import Array, Camera, Rig, View
from cockpit_gaze.tracking import TrackingPipeline, TrackingResult
from cockpit_gaze.tracking.sample import message_of

CAMERA, COLOUR = "camera", "colour"  # in a frame set: the grey picture, and the same in RGB for an overlay
WINDOW_FACES = 8  # the side of the largest picture that the face detector reads at its best scale, in faces
STRIDE_FACES = 6  # from one such window to the next, so that every face is whole in one
MIN_FACE_PX = 48  # the least scale that is searched; the eyes of such a face are 15 pixels apart
MIN_SCORE, MIN_SMALL_SCORE = 5.0, 10.0  # of both networks together; clutter passes for a small face far more often
MAX_CANDIDATES = 4
LOST_SEARCH_NS, RIVAL_SEARCH_NS = 200_000_000, 1_000_000_000  # from one search of a video to the next
MEMORY_NS, SAME_FACE_MM = 1_000_000_000, 400.0  # for so long, a lost face is only taken up again near its last place
NEARER_SHARE = 0.7  # of the followed face's distance, within which another face takes over
PHOTOS_PER_CORE = 4  # tracked before any is handed on, which limits the memory


def _view(image: Array, fov_deg: float) -> View:
    """A pinhole camera at the origin, with that diagonal field of view. Its right is the left of one who faces it."""
    height, width = image.shape
    focal_px = np.full(2, math.hypot(width, height) / 2 / math.tan(math.radians(fov_deg / 2)))
    return View((width, height), focal_px, (np.array([width, height]) - 1) / 2, np.zeros(3), np.diag([-1.0, -1, 1]))


@dataclass(frozen=True, eq=False)
class _Window:
    """The part of a picture around a point, and a camera for it that is placed such that the point is the origin."""

    camera: Camera
    rows: slice
    columns: slice

    @classmethod
    def around(cls, point_mm: Array, view: View) -> Self:
        side_px = np.minimum(round(WINDOW_FACES * FACE_WIDTH_MM * view.focal_px[0] / point_mm[2]), view.size_px)
        corner_px = np.clip(view.project(point_mm) - side_px / 2, 0, view.size_px - side_px).round().astype(int)
        camera = Camera.model_construct(  # the checks of a typed rig would refuse a tiny picture
            name=CAMERA,
            size_px=tuple(side_px.tolist()),
            focal_px=tuple(view.focal_px.tolist()),
            centre_px=tuple((view.centre_px - corner_px).tolist()),
            position_mm=tuple((-point_mm).tolist()),
            rotation=(0.0, 0.0, math.pi),
        )
        columns, rows = map(slice, corner_px, corner_px + side_px)
        return cls(camera, rows, columns)

    @property
    def rig(self) -> Rig:
        return Rig.model_construct(cameras=[self.camera])

    def cut(self, frames: FrameSet) -> FrameSet:
        return replace(frames, images={CAMERA: np.ascontiguousarray(frames.images[CAMERA][self.rows, self.columns])})


class _Networks:
    """Those that all of one file's or folder's pipelines share."""

    def __init__(self) -> None:
        self._gazenet, self._search = Gazenet(), FaceSearch(Rig.model_construct(cameras=[]))

    def pipeline(self, rig: Rig) -> TrackingPipeline:
        """Its log would advise on a rig file and a seat, and there are neither."""
        return TrackingPipeline(rig, gazenet=self._gazenet, faces=self._search, log_warnings=False)

    def faces(self, frames: FrameSet, view: View, within_mm: float = math.inf) -> Iterator[Array]:
        """The places of faces' eyes, from the camera. The largest come first, and smaller scales only on demand."""
        face_px = max(view.size_px) / 2
        while face_px >= MIN_FACE_PX and (depth_mm := FACE_WIDTH_MM * view.focal_px[0] / face_px) < 2 * within_mm:
            found, min_score = [], MIN_SCORE if WINDOW_FACES * face_px > max(view.size_px) else MIN_SMALL_SCORE
            for centre_px in product(*(_window_centres_px(side_px, face_px) for side_px in view.size_px)):
                window = _Window.around(view.rays(np.array(centre_px)) * depth_mm, view)
                for each in self._search.find(window.cut(frames), [window.camera]):
                    if each.logit + DETECTOR_WEIGHT * each.detector_logit > min_score:
                        found.append(each.face.eye_position_mm - each.face.camera_mm)
            yield from sorted((each for each in found if each[2] < within_mm), key=lambda each: each[2])
            face_px /= 2


def _window_centres_px(side_px: int, face_px: float) -> list[float]:
    spare_px = max(side_px - WINDOW_FACES * face_px, 0)
    offsets_px = np.linspace(-spare_px / 2, spare_px / 2, math.ceil(spare_px / (STRIDE_FACES * face_px)) + 1)
    return list(side_px / 2 + offsets_px)


class _FaceFollower:
    """Keeps one pipeline for as long as the face stays near the place at which it was found."""

    def __init__(self, networks: _Networks, fov_deg: float) -> None:
        self._networks, self._fov_deg = networks, fov_deg
        self._window: _Window | None = None
        self._pipeline: TrackingPipeline | None = None
        self._eyes_mm: Array | None = None  # from the camera, when the face was last seen
        self._seen_ns = self._searched_ns = -RIVAL_SEARCH_NS

    def track(self, frames: FrameSet) -> TrackedFrame:
        view, time_ns = _view(frames.images[CAMERA], self._fov_deg), frames.time_ns or 0
        result = self._pipeline.track(self._window.cut(frames)) if self._window and self._pipeline else None
        if result is None or result.status is Status.OUTSIDE_SEAT:  # there is no seat
            result = TrackingResult(frames.number, frames.time_ns, Status.NO_FACE)
        just_lost = result.head is None and self._seen_ns >= self._searched_ns
        if just_lost or time_ns - self._searched_ns >= (RIVAL_SEARCH_NS if result.head else LOST_SEARCH_NS):
            self._searched_ns = time_ns
            if result.status is not Status.NO_FRAMES:  # a new pipeline would take a frozen picture for a new one
                result = self._with_another_face(frames, view, lost=result.head is None) or result
        message, camera_mm = message_of(result), self._window.camera.view.position_mm if self._window else np.zeros(3)
        if result.head:
            self._eyes_mm, self._seen_ns = result.head.eye_position_mm - camera_mm, time_ns
            message.eye_position.x_mm, message.eye_position.y_mm, message.eye_position.z_mm = self._eyes_mm
        return TrackedFrame(message, result, {CAMERA: replace(view, position_mm=camera_mm)}, frames.images)

    def _with_another_face(self, frames: FrameSet, view: View, lost: bool) -> TrackingResult | None:
        """Changes to the first face that a new pipeline also finds."""
        for eyes_mm in islice(self._candidates(frames, view, lost), MAX_CANDIDATES):
            window = _Window.around(eyes_mm, view)
            pipeline = self._networks.pipeline(window.rig)
            if (result := pipeline.track(window.cut(frames))).head:
                self._window, self._pipeline = window, pipeline
                return result
        return None

    def _candidates(self, frames: FrameSet, view: View, lost: bool) -> Iterator[Array]:
        """While the followed face is hidden for a moment, one in the background is not taken for it."""
        if (last_mm := self._eyes_mm) is None or (lost and (frames.time_ns or 0) - self._seen_ns > MEMORY_NS):
            return self._networks.faces(frames, view)
        nearer_mm = NEARER_SHARE * last_mm[2]
        faces = self._networks.faces(frames, view, last_mm[2] + SAME_FACE_MM if lost else nearer_mm)
        return (each for each in faces if each[2] < nearer_mm or math.dist(each, last_mm) < SAME_FACE_MM)


class VideoSource:
    def __init__(self, path: Path, fov_deg: float) -> None:
        self._video, self.fov_deg = Video(path), fov_deg
        self.paths, self.count = [path], self._video.count
        if not self.count:
            raise GazeError(f"{path}: holds no frames")

    def frames(self, colour: bool) -> Generator[TrackedFrame]:
        networks = _Networks()
        with closing(FramePrefetcher(self._frame_sets(colour))) as frame_sets:
            for _, alike in groupby(frame_sets, lambda frames: frames.images[CAMERA].shape):  # a call's size may change
                follower = _FaceFollower(networks, self.fov_deg)
                for frames in alike:
                    picture = frames.images[COLOUR if colour else CAMERA]
                    yield replace(follower.track(frames), pictures={CAMERA: picture})

    def _frame_sets(self, colour: bool) -> Generator[FrameSet]:
        with closing(self._video) as video:
            for number, time_ns in enumerate(video.times_ns):
                images = {CAMERA: video.picture(number)} | ({COLOUR: video.picture(number, "rgb24")} if colour else {})
                yield FrameSet(number, time_ns, images, last=number == self.count - 1)


class PhotoSource:
    """The photos are unrelated, and may differ in size."""

    def __init__(self, files: list[Path], fov_deg: float) -> None:
        self.paths, self.count, self.fov_deg = files, len(files), fov_deg

    def frames(self, colour: bool) -> Generator[TrackedFrame]:
        networks, batch = _Networks(), PHOTOS_PER_CORE * cpu_count()
        with Parallel(n_jobs=-1, require="sharedmem") as parallel:
            for start in range(0, self.count, batch):
                numbers = range(start, min(start + batch, self.count))
                yield from parallel(delayed(self._tracked)(number, networks, colour) for number in numbers)

    def _tracked(self, number: int, networks: _Networks, colour: bool) -> TrackedFrame:
        levels = grey_levels(file := self.paths[number])
        grey = levels if levels.dtype == np.uint8 else in_8_bits(levels, full_scale(levels))
        frame = _FaceFollower(networks, self.fov_deg).track(FrameSet(number, None, {CAMERA: grey}, still=True))
        name = os.fsencode(file.name).decode(errors="replace")  # a table is UTF-8, which a name need not be
        return replace(frame, pictures={CAMERA: colour_picture(file, grey) if colour else grey}, file=name)
