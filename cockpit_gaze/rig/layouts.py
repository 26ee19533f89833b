"""First rigs from tape measurements. Each layout gives the fields of a rig file."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import numpy as np

from cockpit_gaze.errors import GazeError
from cockpit_gaze.rig.geometry import Angles, Array
from cockpit_gaze.rig.saving import Fields, camera_fields, panel_fields, rounded, shape_fields
from cockpit_gaze.rig.shapes import Cylinder, Rectangle
from cockpit_gaze.rig.view import View

PLACES = "left", "centre", "right"
WEBCAM_ABOVE_MM = 8.0  # the lit area of a typical laptop
MAX_TURN_DEG, MAX_ARC_DEG, MAX_CAMERA_ARC_DEG = 85.0, 355.0, 240.0
SLACK_MM = 10.0  # of a tape held across screens that stand in a line
COLLIMATOR_MM = 3000.0  # the radius at which a collimated picture is drawn in plans; it changes no result
PANEL = "instrument panel"
PANEL_POINTS = {
    "top left": (0, 0),
    "top right": (1, 0),
    "middle": (0.5, 0.5),
    "bottom left": (0, 1),
    "bottom right": (1, 1),
}

Size = tuple[int, int]


@dataclass(frozen=True)
class Optics:
    """A camera's picture and focal length, as its data sheet gives them."""

    size_px: Size
    focal_px: float

    @classmethod
    def of_field(cls, size_px: Size, diagonal_deg: float) -> Self:
        return cls(size_px, math.hypot(*size_px) / 2 / math.tan(math.radians(diagonal_deg / 2)))

    @classmethod
    def of_lens(cls, size_px: Size, focal_mm: float, pixel_um: float) -> Self:
        return cls(size_px, 1000 * focal_mm / pixel_um)


def laptop(
    screen_px: Size, width_mm: float, distance_mm: float, tilt_deg: float, optics: Optics, source: Fields
) -> Fields:
    """The webcam points at the eyes, square to a lid that leans back."""
    across, up, back = Angles(0, -tilt_deg).rotation().T
    webcam_mm = -distance_mm * back
    top_left_mm = webcam_mm - WEBCAM_ABOVE_MM * up - width_mm / 2 * across
    screen = _screen(1, "laptop", screen_px, top_left_mm, width_mm * across, -up)
    return {"version": 1, "screens": [screen], "cameras": _cameras({"webcam": webcam_mm}, optics, [source])}


def cockpit(
    screen_px: Size,
    width_mm: float,
    distance_mm: float,
    top_mm: float,
    gap_mm: float,
    span_mm: float,
    drop_mm: float,
    optics: Optics,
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
    down, screens, cameras = np.array([0.0, -1, 0]), [], {}
    for side, name in zip((-1, 0, 1), PLACES, strict=True):
        across = Angles(side * turn_deg, 0).rotation()[:, 0]
        top_middle_mm = np.array([side * hinge_mm, top_mm, -distance_mm]) + side * hinge_mm * across
        screens.append(
            _screen(side + 2, name, screen_px, top_middle_mm - width_mm / 2 * across, width_mm * across, down)
        )
        below_mm = width_mm * screen_px[1] / screen_px[0] + drop_mm
        cameras[name] = top_middle_mm + below_mm * down
    return {"version": 1, "screens": screens, "cameras": _cameras(cameras, optics, sources)}


def cylinder(
    screen_px: Size, width_mm: float, height_mm: float, radius_mm: float, distance_mm: float, top_mm: float
) -> Fields:
    """An upright curved screen, straight ahead. The width is along the curve, and the distance is to its middle."""
    if (arc_deg := math.degrees(width_mm / radius_mm)) > MAX_ARC_DEG:
        raise GazeError(
            f"a width of {width_mm:g} mm at a radius of {radius_mm:g} mm is {arc_deg:.0f}°, and one screen can span"
            f" {MAX_ARC_DEG:g}°; check both, or give each projector a screen of its own in the rig file"
        )
    centre_mm, axes = np.array([0, top_mm, radius_mm - distance_mm]), np.diag([1.0, -1, -1])
    shape = Cylinder(centre_mm, axes, radius_mm, width_mm / radius_mm, height_mm)
    return {"screens": [{"number": 1, "name": "curved", "size_px": screen_px} | shape_fields(shape)]}


def dome(screen_px: Size, field_deg: float, up_deg: float, down_deg: float, radius_mm: float | None) -> Fields:
    """Centred on the eyes. Without a radius it is a collimated display."""
    sphere = {"radius_mm": radius_mm or COLLIMATOR_MM, "yaw_deg": (-field_deg / 2, field_deg / 2)}
    screen = {"number": 1, "name": "outside view", "size_px": screen_px, "collimated": radius_mm is None}
    return {"screens": [screen | {"dome": sphere | {"pitch_deg": (-down_deg, up_deg)}}]}


def instrument_panel(size_mm: tuple[float, float], distance_mm: float, drop_mm: float, tilt_deg: float) -> Fields:
    """Straight ahead, with its corners and middle as named points. The distance is level, to its top edge."""
    across, up, _ = Angles(0, -tilt_deg).rotation().T
    shape = Rectangle(
        np.array([-size_mm[0] / 2, -drop_mm, -distance_mm]), np.array([across, -up]) * np.c_[list(size_mm)]
    )
    points = [
        {"name": f"panel {name}", "position_mm": rounded(shape.point_mm(np.array(shares)))}
        for name, shares in PANEL_POINTS.items()
    ]
    return {"areas": [{"name": PANEL} | shape_fields(shape)], "points": points}


def camera_arc(
    distance_mm: float, drop_mm: float, apart_mm: float, optics: Optics, sources: Sequence[Fields]
) -> Fields:
    """Cameras from left to right, evenly spread before the eyes, and equally far from them and below them."""
    if abs(drop_mm) > 0.9 * distance_mm:
        raise GazeError(f"cameras that are {distance_mm:g} mm from the eyes cannot be {abs(drop_mm):g} mm below them")
    count, pitch_rad = len(sources), -math.asin(drop_mm / distance_mm)
    half_step = apart_mm / 2 / (distance_mm * math.cos(pitch_rad)) if count > 1 else 0
    if half_step > 1 or (step_deg := 2 * math.degrees(math.asin(half_step))) * (count - 1) > MAX_CAMERA_ARC_DEG:
        raise GazeError(
            f"{count} cameras that are {apart_mm:g} mm apart would reach behind the seat; check the lengths"
        )
    names = {1: PLACES[1:2], 2: PLACES[::2], 3: PLACES}.get(count) or [f"camera-{n + 1}" for n in range(count)]
    positions_mm = {
        name: distance_mm * Angles((place - (count - 1) / 2) * step_deg, math.degrees(pitch_rad)).direction()
        for place, name in enumerate(names)
    }
    return {"cameras": _cameras(positions_mm, optics, sources)}


def _screen(number: int, name: str, size_px: Size, top_left_mm: Array, across_mm: Array, down: Array) -> Fields:
    """Its pixels are square."""
    down_mm = down * np.linalg.norm(across_mm) * size_px[1] / size_px[0]
    corners_mm = top_left_mm + np.array([np.zeros(3), across_mm, down_mm])
    return {"number": number, "name": name, "size_px": list(size_px)} | panel_fields(corners_mm)


def _cameras(positions_mm: Mapping[str, Array], optics: Optics, sources: Sequence[Fields]) -> list[Fields]:
    """Each points at the eyes."""
    if any(sources.count(source) > 1 for source in sources):
        raise GazeError("two cameras are the same device; give each its own")
    cameras = []
    for (name, position_mm), source in zip(positions_mm.items(), sources, strict=True):
        if isinstance(source.get("device"), str):  # a rig's paths start from its folder
            source = source | {"device": str(Path(source["device"]).absolute())}
        view = replace(View.aimed(position_mm, np.zeros(3), optics.size_px, 1.0), focal_px=np.full(2, optics.focal_px))
        cameras.append({"name": name} | camera_fields(view) | {"source": source})
    return cameras
