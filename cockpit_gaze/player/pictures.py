"""The pictures of a moment: what was on the screens, and the faces. One that cannot be read is left out, and named."""

from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import partial

from cockpit_gaze.capture import Recording
from cockpit_gaze.errors import GazeError
from cockpit_gaze.player.opening import has_pictures
from cockpit_gaze.player.playback import Moment, Playback, SeatMoment
from cockpit_gaze.rig import Array
from cockpit_gaze.screen_pictures import ScreenPictures
from cockpit_gaze.web.cockpit import display_id

READERS = 4  # each screen and each seat has decoders of its own, which seek side by side


@dataclass
class MomentPictures:
    displays: dict[str, Array | None]
    """RGB, by display."""
    faces: dict[int, Array | None] = field(default_factory=dict)
    """Grey, by seat."""
    pending: bool = False
    """The cameras' pictures are still being listed."""
    trouble: str | None = None


class PictureReader:
    """Use it from one thread at a time."""

    def __init__(self, playback: Playback, faces: bool) -> None:
        self._playback, self._pool = playback, ThreadPoolExecutor(READERS, "pictures")
        self._screens = ScreenPictures(playback.seats[0].session, playback.seats[0].pictures)
        self.warnings = self._screens.warnings
        self.seats = [number for number, each in enumerate(playback.sessions) if faces and has_pictures(each)]
        self._recordings: dict[int, Future[Recording]] = {}

    def at(self, moment: Moment, width_px: int | None = None, wait: bool = True) -> MomentPictures:
        """`width_px` is that at which the widest display is shown.

        Listing an hour's camera pictures takes a while. Without `wait`, the faces are left out meanwhile.
        """
        on_screen = partial(self._screens.at, time_s=self._playback.on_clock(moment.time_s), width_px=width_px)
        shown = self._pool.map(on_screen, self._screens.screens)
        pictures = MomentPictures({})
        for number in self.seats:
            if number not in self._recordings:
                session = self._playback.sessions[number]
                self._recordings[number] = self._pool.submit(Recording, session.path, session.seat)
            pictures.faces[number] = None
            if not (wait or self._recordings[number].done()):
                pictures.pending = True
                continue
            try:
                pictures.faces[number] = _face(self._recordings[number].result(), moment.seats[number])
            except GazeError as error:
                pictures.trouble = str(error)
        for screen, picture in zip(self._screens.screens, shown, strict=True):
            pictures.displays[display_id(screen, None) or ""] = picture
        return pictures

    def close(self) -> None:
        self._pool.shutdown()
        self._screens.close()
        for recording in self._recordings.values():
            if recording.exception() is None:
                recording.result().close()


def _face(recording: Recording, seat: SeatMoment) -> Array | None:
    """From the camera that the tracker chose or, without one, the first that has a picture."""
    if seat.frame is None:
        return None
    names = sorted((camera.name for camera in recording.rig.cameras), key=lambda name: name != seat.look.camera)
    pictures = (recording.picture(name, seat.frame) for name in names)
    return next((picture for picture in pictures if picture is not None), None)
