"""Notices a camera that repeats its picture, even through a lossy codec, and tells it from a person who sits still."""

from collections import deque
from collections.abc import Mapping
from dataclasses import dataclass, field

import cv2
import numpy as np

from cockpit_gaze.capture import FrameSet
from cockpit_gaze.landmarks import Head
from cockpit_gaze.landmarks.face_model import turn_deg
from cockpit_gaze.rig import Array, Camera, Rig

THUMBNAIL_PX = 128
MARGIN_SHARE = 0.1  # of the height, at the top and the bottom, where a recorder's clock may run on a frozen picture
BUFFERS = 4  # a driver that has stalled may go round this many old pictures
NOISE_LEVELS = 0.25  # a sensor changes a picture by more on average
NOISY_NS, NOISY_PICTURES = 200_000_000, 6  # and a codec does not keep that up for both so long and so many pictures
CODEC_LEVELS, MOTION_LEVELS, MIN_PIXELS = 24, 45, 3  # a codec changes no pixel by more than the first
EYES_MM = np.array([55.0, 20.0])  # half the width and height of what holds both
EYES_SHARE = 0.7  # of what has changed, if only the eyes have moved
MAX_TURN_DEG = 60.0
HOLD_NS, HOLD_PICTURES = 300_000_000, 3  # longer than a change of frame rate or a codec repeats a picture


@dataclass
class _History:
    rest: Mapping[str, Array]  # all cameras' thumbnails, when this one last changed
    last: Array
    recent: deque[bytes] = field(default_factory=lambda: deque(maxlen=BUFFERS))
    differed_ns: int = 0  # from the picture before
    quiet_ns: int = 0  # when it last differed by less than noise
    same_run: int = 0
    noisy_run: int = 0
    frozen: bool = False


class FreezeCheck:
    """A camera is frozen if it stands still while another sees the eyes move, or repeats itself exactly for long."""

    def __init__(self, rig: Rig) -> None:
        self._cameras = {camera.name: camera for camera in rig.cameras}
        self._histories: dict[str, _History] = {}

    def frozen(self, frames: FrameSet, head: Head | None) -> set[str]:
        """`head` is the last that was seen. A blank picture may repeat: its camera is covered, and misleads nobody."""
        thumbnails = {name: _thumbnail(image) for name, image in frames.images.items() if name in self._cameras}
        pixels = {name: each.tobytes() for name, each in thumbnails.items()}
        repeats = {name for name, each in self._histories.items() if pixels.get(name) in each.recent}
        live = {name: each for name, each in thumbnails.items() if name not in repeats}
        time_ns = frames.time_ns or 0
        for name, thumbnail in thumbnails.items():
            if (history := self._histories.get(name)) is None:
                history = self._histories[name] = _History(thumbnails, thumbnail)
            change = cv2.norm(thumbnail, history.last, cv2.NORM_L1) if history.recent else np.inf
            history.last = thumbnail
            history.recent.append(pixels[name])
            history.same_run = 0 if change or time_ns < history.differed_ns else history.same_run + 1
            history.differed_ns = history.differed_ns if history.same_run else time_ns
            noisy = change > NOISE_LEVELS * thumbnail.size and name in live
            history.noisy_run, history.quiet_ns = (history.noisy_run + 1, history.quiet_ns) if noisy else (0, time_ns)
            alive = history.noisy_run > NOISY_PICTURES and abs(time_ns - history.quiet_ns) > NOISY_NS
            if frames.still:
                history.frozen = name in repeats and len(repeats) <= len(live)
            elif name in live and (alive or _differ(thumbnail, history.rest[name])):
                history.rest, history.frozen = thumbnails, False
            elif not (noisy or history.frozen):
                held = history.same_run >= HOLD_PICTURES and time_ns - history.differed_ns > HOLD_NS
                history.frozen = (held and not frames.denoised) or self._lacks_motion(name, live, head)
        return {
            name
            for name, history in self._histories.items()
            if (history.frozen if name in thumbnails else _is_withheld(frames, name, history))
            and np.ptp(history.last) > CODEC_LEVELS
        }

    def _lacks_motion(self, name: str, live: Mapping[str, Array], head: Head | None) -> bool:
        """One other camera proves a blink or a saccade. More takes two, since one may itself have been bumped."""
        if head is None:
            return False
        view, rest = self._cameras[name].view, self._histories[name].rest
        votes = 0
        for other in live.keys() & rest.keys() - {name}:
            if cv2.norm(live[other], rest[other], cv2.NORM_INF) > MOTION_LEVELS:
                moved = cv2.absdiff(live[other], rest[other]) > MOTION_LEVELS
                if (in_eyes := moved[_eyes(self._cameras[other], head)].sum()) >= MIN_PIXELS:
                    votes += 2 if in_eyes > EYES_SHARE * moved.sum() else 1
        if votes < 2 or not view.sees(head.eye_position_mm):
            return False
        rows = _eyes(self._cameras[name], head)[0]
        if rows.start == 0 or rows.stop > len(rest[name]):  # they may have moved in its margin
            return False
        return turn_deg(head.rig_from_head, head.eye_position_mm, view.position_mm) < MAX_TURN_DEG


def _is_withheld(frames: FrameSet, name: str, history: _History) -> bool:
    """Live capture drops exact repeats itself. A webcam may give a few, so they must last as long as in a recording."""
    return frames.faults.get(name, "").startswith("frozen:") and (frames.time_ns or 0) - history.differed_ns > HOLD_NS


def _stride(size_px: tuple[int, ...]) -> int:
    return max(round(max(size_px) / THUMBNAIL_PX), 1)


def _margin_px(height_px: int) -> int:
    return round(MARGIN_SHARE * height_px)


def _thumbnail(image: Array) -> Array:
    """Of single pixels, which keep their noise. It is a copy, since a caller may fill the same array again."""
    stride, margin = _stride(image.shape), _margin_px(len(image))
    return image[margin : len(image) - margin : stride, ::stride].copy()


def _differ(picture: Array, other: Array) -> bool:
    return cv2.norm(picture, other, cv2.NORM_INF) > CODEC_LEVELS


def _eyes(camera: Camera, head: Head) -> tuple[slice, slice]:
    """In its thumbnail."""
    view = camera.view
    eyes_mm = view.to_view_mm(head.eye_position_mm)
    centre_px, half_px = (view.raw_matrix @ eyes_mm)[:2] / eyes_mm[2], EYES_MM * view.focal_px / eyes_mm[2]
    if abs(view.view_from_rig[0, 1]) > abs(view.view_from_rig[1, 1]):  # it is on its side
        half_px = half_px[::-1]
    centre_px[1] -= _margin_px(camera.size_px[1])
    (left, top), (right, bottom) = np.maximum([centre_px - half_px, centre_px + half_px], 0) // _stride(camera.size_px)
    return slice(int(top), int(bottom)), slice(int(left), int(right))
