"""Turns the service's samples into ioHub's samples and events, with their fields by name.

Positions are in the units of PsychoPy's window, with y up. A field that was not measured is left out.
"""

import math
from bisect import bisect_left
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from operator import attrgetter
from typing import NamedTuple

import numpy as np

from cockpit_gaze.api.quality import gaze_offset_deg
from cockpit_gaze.api.sample import Event, Movement
from cockpit_gaze.clients import Sample
from cockpit_gaze.rig import Angles, Screen

Bounds = tuple[float, float, float, float]  # left, top, right and bottom
Fields = dict[str, float]

MONOCULAR, BINOCULAR, GAZEPOINT = "MonocularEyeSampleEvent", "BinocularEyeSampleEvent", "GazepointSampleEvent"
BINOCULAR_AVERAGED, PUPIL_DIAMETER_MM = 27, 77  # of ioHub's EyeTrackerConstants
NO_GAZE, NO_GAZE_OF_EITHER_EYE = 2, 22  # the status that ioHub's other trackers give
KEPT_SAMPLES = 4096  # from which the two ends of an event are read
MAX_EDGE_NS = 100_000_000  # from an end of an event to the sample that stands for it


class HubEvent(NamedTuple):
    name: str  # of ioHub's class
    device_time_ns: int  # on the service's clock
    local_time_ns: int  # on this machine's `now_ns`
    fields: Fields


@dataclass(frozen=True)
class WindowMapping:
    """A window that fills one of the rig's screens."""

    screen: Screen
    bounds: Bounds

    def of_pixel(self, x_px: float, y_px: float) -> tuple[float, float]:
        (left, top, right, bottom), (width, height) = self.bounds, self.screen.size_px
        return left + (right - left) * x_px / width, top + (bottom - top) * y_px / height

    def of_ray(self, eye_mm: tuple[float, float, float], gaze: Angles) -> tuple[float, float] | None:
        """Where a gaze ray meets the screen, also beyond the window's edges, as other trackers report it."""
        pixel, _ = self.screen.intersect(np.array(eye_mm), gaze.direction())
        return None if np.isnan(pixel).any() else self.of_pixel(*pixel.tolist())

    def holds(self, position: tuple[float, float]) -> bool:
        left, top, right, bottom = self.bounds
        return left < position[0] < right and bottom < position[1] < top


class EventConverter:
    """Give it every sample, in order, since an event's fields come from the samples before it."""

    def __init__(self, window: WindowMapping, sample_name: str, filtered: bool) -> None:
        self._window, self._sample_name, self._filtered = window, sample_name, filtered
        self._seen = deque[Sample](maxlen=KEPT_SAMPLES)  # those with a gaze

    def convert(self, sample: Sample) -> list[HubEvent]:
        """The sample itself, and then the start and the end of each event that it made final."""
        if self._seen and sample.time_ns < self._seen[-1].time_ns:  # the service has started again
            self._seen.clear()
        if sample.gaze:
            self._seen.append(sample)
        timed = [(self._sample_name, sample.time_ns, self._sample_fields(sample))]
        timed += [each for event in sample.events for each in self._start_and_end(event)]
        to_local_ns = sample.local_time_ns - sample.time_ns
        return [HubEvent(name, time_ns, time_ns + to_local_ns, fields) for name, time_ns, fields in timed]

    def position(self, sample: Sample) -> tuple[float, float] | None:
        """The gaze in the window's units. None without a gaze, and where another screen or a panel hides the window."""
        gaze, point = (sample.filtered_gaze, sample.filtered_point) if self._filtered else (sample.gaze, sample.point)
        if point and point.screen == self._window.screen.number:
            return self._window.of_pixel(point.x_px, point.y_px)
        position = self._window.of_ray(sample.eye_position_mm, gaze) if gaze and sample.eye_position_mm else None
        return None if position is None or self._window.holds(position) else position

    def _sample_fields(self, sample: Sample) -> Fields:
        fields = self._eye_fields(sample)
        if self._sample_name == MONOCULAR:
            return fields | {"eye": BINOCULAR_AVERAGED, "status": 0 if "gaze_x" in fields else NO_GAZE}
        status = 0 if "gaze_x" in fields else NO_GAZE_OF_EITHER_EYE
        return _prefixed("left", fields) | _prefixed("right", fields) | {"status": status}

    def _eye_fields(self, sample: Sample | None) -> Fields:
        if sample is None:
            return {}
        fields = _gaze_fields(sample.filtered_gaze if self._filtered else sample.gaze, self.position(sample))
        fields |= zip(("eye_cam_x", "eye_cam_y", "eye_cam_z"), sample.eye_position_mm or (), strict=False)
        if sample.pupil_diameter_mm is not None:
            fields |= {"pupil_measure1": sample.pupil_diameter_mm, "pupil_measure1_type": PUPIL_DIAMETER_MM}
        return fields

    def _start_and_end(self, event: Event) -> Iterator[tuple[str, int, Fields]]:
        start: Fields = {}
        end: Fields = {}
        if event.movement is Movement.FIXATION:
            first, last = self._near(event.start_ns, before=False), self._near(event.end_ns, before=True)
            start = self._eye_fields(first)
            end = _prefixed("end", self._eye_fields(last)) | _prefixed("average", self._own_gaze(event, last))
        elif event.movement is Movement.SACCADE:
            first, last = self._near(event.start_ns + 1, before=True), self._near(event.end_ns, before=False)
            start = self._eye_fields(first)
            end = _prefixed("end", self._eye_fields(last) | self._own_gaze(event, last)) | _saccade_fields(event, first)
        end |= _prefixed("start", start) | {"duration": (event.end_ns - event.start_ns) / 1e9}
        name, common = event.movement.capitalize(), {"eye": BINOCULAR_AVERAGED, "status": 0}
        yield f"{name}StartEvent", event.start_ns, start | common
        yield f"{name}EndEvent", event.end_ns, end | common

    def _own_gaze(self, event: Event, sample: Sample | None) -> Fields:
        """A fixation's mean, or where a saccade landed."""
        eye_mm = sample.eye_position_mm if sample else None
        return _gaze_fields(event.gaze, self._window.of_ray(eye_mm, event.gaze) if eye_mm and event.gaze else None)

    def _near(self, time_ns: int, before: bool) -> Sample | None:
        """The last sample before a time, or else the first from it on."""
        index = bisect_left(self._seen, time_ns, key=attrgetter("time_ns")) - before
        found = self._seen[index] if 0 <= index < len(self._seen) else None
        return found if found and abs(found.time_ns - time_ns) <= MAX_EDGE_NS else None


def _gaze_fields(gaze: Angles | None, position: tuple[float, float] | None) -> Fields:
    fields = {"angle_x": gaze.yaw_deg, "angle_y": gaze.pitch_deg} if gaze else {}
    return fields | dict(zip(("gaze_x", "gaze_y"), position or (), strict=False))


def _saccade_fields(event: Event, first: Sample | None) -> Fields:
    """A saccade's speed, amplitude and angle, in degrees. The angle runs anticlockwise from the right."""
    fields = {} if event.peak_speed_deg_s is None else {"peak_velocity_xy": event.peak_speed_deg_s}
    if first and first.gaze and event.gaze and event.amplitude_deg is not None:
        right_deg, up_deg = gaze_offset_deg(event.gaze.direction(), first.gaze.direction())
        angle_rad, amplitude_deg = math.atan2(up_deg, right_deg), event.amplitude_deg
        fields["amplitude_x"] = amplitude_deg * math.cos(angle_rad)
        fields["amplitude_y"] = amplitude_deg * math.sin(angle_rad)
        fields["angle"] = math.degrees(angle_rad)
    return fields


def _prefixed(prefix: str, fields: Fields) -> Fields:
    return {f"{prefix}_{name}": value for name, value in fields.items()}
