"""What clients may ask for, and the checks that refuse the rest."""

import math
import re
import unicodedata

from cockpit_gaze.api import gaze_pb2 as pb
from cockpit_gaze.errors import GazeError
from cockpit_gaze.rig import Rig, ScreenPoint

MAX_STREAMS = 256
MAX_SLOW_CALLS = 16  # those that wait for the disk
MAX_TEXT_BYTES = 4096
MAX_MARKERS_PER_S = 1000
MAX_PAST_NS, MAX_FUTURE_NS = 3600 * 10**9, 60 * 10**9  # beyond these, a time is on some other clock


class OverloadError(GazeError):
    """A limit is reached."""


class RequestError(GazeError):
    """The request is wrong in itself."""


class TokenError(GazeError):
    """The request needs a token that it did not bring."""


class RateLimiter:
    """Admits `rate_hz` on average, and runs up to `lead` periods ahead of that."""

    def __init__(self, rate_hz: float, lead: float) -> None:
        self._period_ns = 1e9 / rate_hz
        self._lead_ns = lead * self._period_ns
        self._due_ns = self._last_ns = -math.inf

    def admits(self, time_ns: int) -> bool:
        if time_ns < self._last_ns:
            self._due_ns = -math.inf
        self._last_ns = time_ns
        if time_ns < self._due_ns - self._lead_ns:
            return False
        # Less than a period late keeps the schedule, or a rate just under the source's would fall short.
        self._due_ns = (self._due_ns if time_ns < self._due_ns + self._period_ns else time_ns) + self._period_ns
        return True


def checked_rate_hz(rate_hz: float) -> float:
    if rate_hz != 0 and not rate_hz >= 0.01:
        raise RequestError(f"max_rate_hz is {rate_hz:g}, but must be at least 0.01, or 0 for every sample")
    return rate_hz


def checked_text(field: str, text: str) -> str:
    if (size := len(text.encode())) > MAX_TEXT_BYTES:
        raise RequestError(f"{field} has {size} bytes, and the limit is {MAX_TEXT_BYTES}")
    if not text.isprintable() and any(unicodedata.category(character) in ("Cc", "Zl", "Zp") for character in text):
        raise RequestError(f"{field} has a line break, tab or other control character, but must be one plain line")
    return text


def checked_recording(request: pb.StartRecordingRequest) -> pb.StartRecordingRequest:
    checked_text("the name", request.name)
    checked_text("the condition", request.condition)
    checked_text("the text of the notes", re.sub(r"[\t\r\n]", " ", request.notes))
    for participant in (request.participant, *request.participants.values()):
        checked_text("the participant", participant)
    return request


def checked_point(rig: Rig, point: pb.ScreenPoint) -> ScreenPoint:
    if fault := rig.fault_of(target := ScreenPoint(point.screen, point.x_px, point.y_px)):
        raise RequestError(fault)
    return target


def checked_time_ns(time_ns: int | None, now_ns: int) -> int:
    if time_ns is None:
        return now_ns
    if not -MAX_PAST_NS <= time_ns - now_ns <= MAX_FUTURE_NS:
        raise RequestError(
            f"time_ns is {(time_ns - now_ns) / 1e9:+.0f} s from now; give it on the clock that GetClock reads"
        )
    return time_ns
