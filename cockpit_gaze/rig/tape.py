"""A first rig from tape measurements."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from cockpit_gaze.errors import GazeError
from cockpit_gaze.rig.geometry import Angles, Array
from cockpit_gaze.rig.saving import Fields, camera_fields, panel_fields
from cockpit_gaze.rig.view import View

PLACES = "left", "centre", "right"
WEBCAM_ABOVE_MM = 8.0  # the lit area of a typical laptop
MAX_TURN_DEG = 85.0
SLACK_MM = 10.0  # of a tape held across screens that stand in a line

Size = tuple[int, int]


def laptop(
    screen_px: Size, width_mm: float, distance_mm: float, tilt_deg: float, lens: tuple[Size, float], source: Fields
) -> Fields:
    """The webcam points at the eyes, square to a lid that leans back. `lens` is its picture's size and focal length."""
    across, up, back = Angles(0, -tilt_deg).rotation().T
    webcam_mm = -distance_mm * back
    top_left_mm = webcam_mm - WEBCAM_ABOVE_MM * up - width_mm / 2 * across
    screen = _screen(1, "laptop", screen_px, top_left_mm, width_mm * across, -up)
    return {"version": 1, "screens": [screen], "cameras": [_camera("webcam", webcam_mm, lens, source)]}


def cockpit(
    screen_px: Size,
    width_mm: float,
    distance_mm: float,
    top_mm: float,
    gap_mm: float,
    span_mm: float,
    drop_mm: float,
    lens: tuple[Size, float],
    sources: Sequence[Fields],
) -> Fields:
    """Three like, upright screens, hinged in the middle of each gap. Under each, a camera points at the eyes."""
    hinge_mm, arm_mm = (width_mm + gap_mm) / 2, width_mm + gap_mm / 2
    least_mm, most_mm = (2 * (hinge_mm + arm_mm * math.cos(math.radians(turn))) for turn in (MAX_TURN_DEG, 0))
    if not least_mm <= span_mm <= most_mm + SLACK_MM:
        raise GazeError(
            f"the span is {span_mm:g} mm, but three such screens span {least_mm:.0f} to {most_mm:.0f} mm;"
            " measure in a straight line between the outer edges of the side screens' pictures"
        )
    turn_deg = math.degrees(math.acos(min((span_mm / 2 - hinge_mm) / arm_mm, 1)))
    down, screens, cameras = np.array([0.0, -1, 0]), [], []
    for side, name, source in zip((-1, 0, 1), PLACES, sources, strict=True):
        across = Angles(side * turn_deg, 0).rotation()[:, 0]
        top_middle_mm = np.array([side * hinge_mm, top_mm, -distance_mm]) + side * hinge_mm * across
        screens.append(
            _screen(side + 2, name, screen_px, top_middle_mm - width_mm / 2 * across, width_mm * across, down)
        )
        below_mm = width_mm * screen_px[1] / screen_px[0] + drop_mm
        cameras.append(_camera(name, top_middle_mm + below_mm * down, lens, source))
    return {"version": 1, "screens": screens, "cameras": cameras}


def _screen(number: int, name: str, size_px: Size, top_left_mm: Array, across_mm: Array, down: Array) -> Fields:
    """Its pixels are square."""
    down_mm = down * np.linalg.norm(across_mm) * size_px[1] / size_px[0]
    corners_mm = top_left_mm + np.array([np.zeros(3), across_mm, down_mm])
    return {"number": number, "name": name, "size_px": list(size_px)} | panel_fields(corners_mm)


def _camera(name: str, position_mm: Array, lens: tuple[Size, float], source: Fields) -> Fields:
    view = replace(View.aimed(position_mm, np.zeros(3), lens[0], 1.0), focal_px=np.full(2, lens[1]))
    return {"name": name} | camera_fields(view) | {"source": source}
