"""The tracker for a caller's own pictures, and the loading of a pipeline from a rig, a profile and a model."""

from collections.abc import Mapping
from typing import SupportsIndex

import cv2
import numpy as np

from cockpit_gaze.api.sample import Sample
from cockpit_gaze.calibration.updating import adapted, load_profile
from cockpit_gaze.capture import FrameSet
from cockpit_gaze.capture.feed import check_size
from cockpit_gaze.capture.footage import full_scale, in_8_bits
from cockpit_gaze.capture.recording import MIN_PERIOD_NS
from cockpit_gaze.errors import GazeError
from cockpit_gaze.files import PathName, as_path
from cockpit_gaze.gazenet import Gazenet
from cockpit_gaze.gazenet.lab_model import LabModel
from cockpit_gaze.rig import Array, Camera, Rig
from cockpit_gaze.tracking import Profile, TrackingPipeline
from cockpit_gaze.tracking.sample import message_of

GREY_FROM_CHANNELS = {3: cv2.COLOR_BGR2GRAY, 4: cv2.COLOR_BGRA2GRAY}


def load_gazenet(rig: Rig, model: PathName | None) -> Gazenet:
    return Gazenet() if model is None else LabModel(as_path(model, "the model"), rig)


def load_pipeline(rig: Rig, profile: Profile | PathName | None, model: PathName | None = None) -> TrackingPipeline:
    """A profile that other networks made is first adapted to these."""
    gazenet = load_gazenet(rig, model)
    if isinstance(profile, Profile):
        profile = adapted(profile, rig, gazenet)
    elif profile is not None:
        profile = load_profile(as_path(profile, "the profile"), rig, gazenet)
    return TrackingPipeline(rig, profile, gazenet)


class Tracker:
    """Follows one person through the pictures that you give it, in order and from one thread at a time."""

    def __init__(
        self,
        rig: Rig | PathName,
        profile: Profile | PathName | None = None,
        *,
        model: PathName | None = None,
        seat: str | None = None,
    ) -> None:
        """`profile` comes from `calibrate`, and `model` from `train`. A rig with several seats needs `seat`."""
        self.rig = (rig if isinstance(rig, Rig) else Rig.load(rig)).for_seat(seat)
        self._pipeline = load_pipeline(self.rig, profile, model)
        self._cameras = {camera.name: camera for camera in (*self.rig.cameras, *self.rig.other_cameras)}
        self._whites = dict.fromkeys(self._cameras, 0.0)  # an array does not say how many of its bits are in use
        self._frame = 0
        self._time_ns: int | None = None

    def track(self, images: Mapping[str, Array], time_ns: int | None = None, *, last: bool = False) -> Sample:
        """`images` has the cameras' pictures of one moment, by name. Leave out a camera that gave none.
        With two seats, give each seat's tracker the pictures of both, so that it knows who leans across.

        Each is a grey, BGR or BGRA array of 8 or 16 bits. Without `time_ns`, the moment is an unrelated still.
        `last` ends the eye events that are still open. A call that is refused leaves the tracker as it was.
        """
        if not isinstance(images, Mapping):
            example = f'{{"{self.rig.cameras[0].name}": image}}'
            raise GazeError(f"images is {type(images).__name__}, but must map cameras to pictures, as in {example}")
        time_ns = None if time_ns is None else self._checked_time(time_ns)
        greys = {name: _grey(image, self._camera(name)) for name, image in images.items()}
        for name, grey in greys.items():
            if grey.dtype != np.uint8:
                self._whites[name] = max(self._whites[name], full_scale(grey))
                greys[name] = in_8_bits(grey, self._whites[name])
        frames = FrameSet(self._frame, time_ns, greys, still=time_ns is None, last=last)
        self._frame, self._time_ns = self._frame + 1, self._time_ns if time_ns is None else time_ns
        message = message_of(self._pipeline.track(frames), seat=self.rig.only_seat)
        return Sample.of(message, sequence=None, published_ns=None)

    def _camera(self, name: str) -> Camera:
        if name not in self._cameras:
            raise GazeError(f"the rig has no camera {name!r}; its cameras are {', '.join(map(repr, self._cameras))}")
        return self._cameras[name]

    def _checked_time(self, time_ns: object) -> int:
        whole = int(time_ns) if isinstance(time_ns, SupportsIndex) and not isinstance(time_ns, bool) else -1
        if not 0 <= whole < 2**63:
            raise GazeError(f"time_ns is {time_ns!r}, but must be an integer from 0 to 2**63; use round(time_s * 1e9)")
        if self._time_ns is not None:
            if whole < self._time_ns:
                raise GazeError(f"time_ns goes back from {self._time_ns} to {whole}; make a new Tracker to start again")
            if 0 < whole - self._time_ns < MIN_PERIOD_NS:
                raise GazeError(f"time_ns rises by only {whole - self._time_ns} between frames; it is in nanoseconds")
        return whole


def _grey(image: object, camera: Camera) -> Array:
    """At its own depth. It is a copy, since the pipeline keeps it and the caller may fill the same array again."""
    origin = f'the picture of camera "{camera.name}"'
    if not isinstance(image, np.ndarray):
        found = "None, as when a read has failed" if image is None else type(image).__name__
        raise GazeError(f"{origin}: is {found}, but must be a NumPy array")
    if image.dtype.kind != "u" or image.itemsize > 2:
        raise GazeError(f"{origin}: has dtype {image.dtype}, but must have uint8 or uint16")
    if image.ndim < 2 or image.shape[2:] not in ((), (1,), (3,), (4,)):
        raise GazeError(f"{origin}: has shape {image.shape}, but must have (height, width) or (height, width, 3)")
    check_size((image.shape[1], image.shape[0]), camera, origin)
    levels = np.array(image, image.dtype.newbyteorder("="), order="C").reshape(*image.shape[:2], -1)
    return levels[..., 0] if levels.shape[2] == 1 else cv2.cvtColor(levels, GREY_FROM_CHANNELS[levels.shape[2]])
