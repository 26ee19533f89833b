"""The cockpit as the console, the player and its videos draw it, and the changes that a page makes to its areas.

Whatever a gaze can rest on is a display: a screen, in pixels, or a physical panel, in millimetres. The plan is the view
from above, in the rig's x and z.
"""

import base64
import math
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from itertools import cycle, pairwise
from typing import Any, Literal

import cv2
import numpy as np
from pydantic import Field

from cockpit_gaze.api.sample import LIST_SEPARATOR
from cockpit_gaze.documents import Document
from cockpit_gaze.errors import GazeError
from cockpit_gaze.rig import Angles, Area, Array, Panel, PanelArea, Rig, Screen, ScreenArea
from cockpit_gaze.rig.saving import rig_of

AREA_COLOURS = "#5cb3e6", "#e5b04b", "#b69cf5", "#f29468", "#5fd4d0", "#c5d86d", "#8fa8ff", "#e3c9a8"
MAX_PANELS_SHOWN = 12  # a cockpit may have hundreds of dials, and these are all in the plan
MAX_LEVELS, MAX_IN_ROW, MIN_WEIGHT = 3, 7, 0.4
PLAN_POINTS = 33  # along a screen's middle line
JPEG_QUALITY = 80
RAY_MM = 1200.0  # of a gaze that hits nothing

Point = tuple[float, float]


@dataclass(frozen=True)
class Display:
    id: str
    label: str
    number: int | None  # of a screen
    size: Point
    unit: Literal["px", "mm"]
    plan: list[Point]
    yaw_deg: float  # of its middle, from the rig's origin
    pitch_deg: float
    height_deg: float

    @classmethod
    def of(cls, surface: Screen | Panel) -> "Display":
        line_mm = surface.shape.point_mm(np.linspace((0, 0.5), (1, 0.5), PLAN_POINTS))
        middle_mm = line_mm[PLAN_POINTS // 2]
        bearing = Angles.of_direction(middle_mm)
        seen = bearing.yaw_deg, bearing.pitch_deg, math.degrees(surface.shape.size_mm[1] / math.hypot(*middle_mm))
        if isinstance(surface, Panel):
            size, plan = surface.shape.size_mm.round(1).tolist(), _from_above(surface.outline_mm[[0, 1, 2, 3, 0]])
            return cls(display_id(None, surface.name) or "", surface.name, None, size, "mm", plan, *seen)
        number, label = surface.number, f"{surface.number} {surface.name}".strip()
        return cls(display_id(number, None) or "", label, number, surface.size_px, "px", _from_above(line_mm), *seen)


@dataclass(frozen=True)
class DisplayRow:
    displays: list[Display]
    weight: float  # the height that it deserves, where that of the tallest row is 1


def rows_of(displays: Sequence[Display]) -> list[DisplayRow]:
    """As they are seen from the seat: in rows from the top down, and in each from left to right."""
    downwards = sorted(displays, key=lambda display: -display.pitch_deg)
    steps = {
        place: above.pitch_deg - below.pitch_deg
        for place, (above, below) in enumerate(pairwise(downwards), 1)
        if above.pitch_deg - below.pitch_deg > min(above.height_deg, below.height_deg) / 2
    }
    starts = sorted(sorted(steps, key=lambda place: -steps[place])[: MAX_LEVELS - 1])
    rows = []
    for start, end in pairwise([0, *starts, len(downwards)]):
        level = sorted(downwards[start:end], key=lambda display: display.yaw_deg)
        rows += [level[first : first + MAX_IN_ROW] for first in range(0, len(level), MAX_IN_ROW)]
    heights = [math.sqrt(max(display.height_deg for display in row)) for row in rows]  # small ones stay readable
    return [DisplayRow(row, max(height / max(heights), MIN_WEIGHT)) for row, height in zip(rows, heights, strict=True)]


def display_id(screen: int | None, panel: str | None) -> str | None:
    """A screen that is set into a panel comes first."""
    return f"screen {screen}" if screen else f"panel {panel.casefold()}" if panel else None


def displays_of(rig: Rig) -> list[Display]:
    """The screens, and then the panels that carry areas or are among the largest."""
    largest = sorted(rig.panels, key=lambda panel: -panel.region.size)[:MAX_PANELS_SHOWN]
    shown = {panel.name.casefold() for panel in largest}
    shown |= {area.panel.casefold() for area in rig.areas if isinstance(area, PanelArea)}
    return [*map(Display.of, rig.screens), *(Display.of(each) for each in rig.panels if each.name.casefold() in shown)]


def display_of(area: ScreenArea | PanelArea) -> str | None:
    return display_id(area.screen, None) if isinstance(area, ScreenArea) else display_id(None, area.panel)


def area_colours(names: Sequence[str]) -> dict[str, str]:
    return dict(zip(names, cycle(AREA_COLOURS)))


def crew_rig(rigs: Sequence[Rig]) -> Rig:
    """The whole cockpit, from the rigs of its seats, each of which has only its own cameras."""
    if len(rigs) == 1:
        return rigs[0]
    cameras = {camera.name: camera for rig in rigs for camera in rig.cameras}
    return rigs[0].model_copy(update={"cameras": list(cameras.values()), "only_seat": None})


def jpeg(picture: Array, width_px: int) -> str:
    """A grey or RGB picture in base 64, shrunk to no less than that width. A whole factor has a quick path."""
    scale = 1 / min(max(picture.shape[1] // max(width_px, 1), 1), *picture.shape[:2])
    small = cv2.resize(picture, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    small = small if small.ndim == 2 else cv2.cvtColor(small, cv2.COLOR_RGB2BGR)
    return base64.b64encode(cv2.imencode(".jpg", small, (cv2.IMWRITE_JPEG_QUALITY, JPEG_QUALITY))[1].data).decode()


def layout_of(rig: Rig) -> dict[str, Any]:
    """All that stands still, for `displays.js`, `areas.js` and `plan.js`."""
    colours = area_colours([area.name for area in rig.areas])
    drawn = [area for area in rig.areas if not isinstance(area, Panel)]
    lamps_mm = [*rig.lamps_mm, *(lamp for seat in rig.seats for lamp in seat.lamps_mm)]
    surfaces: list[Screen | Panel] = [*rig.panels, *rig.screens]
    return {
        "rows": list(map(asdict, rows_of(displays_of(rig)))),
        "outlines": [asdict(Display.of(surface)) for surface in surfaces],
        "areas": [DrawnArea.of(area).model_dump() | {"colour": colours[area.name]} for area in drawn],
        "cameras": [{"name": camera.name, "at": camera.position_mm[::2]} for camera in rig.cameras],
        "lamps": [lamp[::2] for lamp in lamps_mm],
        "seats": [seat.eye_point_mm[::2] for seat in rig.seats] or [(0, 0)],
    }


@dataclass(frozen=True)
class Look:
    """Where one person's head and gaze are at one moment. What was not measured is None."""

    seat: int
    display: str | None = None
    point: Point | None = None
    areas: Sequence[str] = ()
    camera: str | None = None
    eye: Point | None = None
    head_yaw_deg: float | None = None
    ray_end: Point | None = None

    @classmethod
    def of(cls, seat: int, rig: Rig, row: Mapping[str, Any]) -> "Look":
        """From a row with the columns of `track`."""
        eye_mm = np.array([row[f"eye_{axis}_mm"] for axis in "xyz"], float)
        display, point, end_mm = *place_of(row), None
        if row["gaze_yaw_deg"] is not None:
            end_mm = eye_mm + RAY_MM * Angles(row["gaze_yaw_deg"], row["gaze_pitch_deg"]).direction()
        if point and (screen := rig.screen(row["screen"])):
            end_mm = screen.shape.point_mm(np.divide(point, screen.size_px))  # a collimated picture is far behind it
        elif point and (panel := next((each for each in rig.panels if each.name == row["panel"]), None)):
            end_mm = panel.point_mm(*point)
        eye, ray_end = (None if mm is None or np.isnan(mm).any() else _from_above(mm) for mm in (eye_mm, end_mm))
        areas = row["areas"].split(LIST_SEPARATOR) if row["areas"] else ()
        return cls(seat, display, point, areas, row["camera"], eye, row["head_yaw_deg"], ray_end)


def place_of(row: Mapping[str, Any]) -> tuple[str | None, Point | None]:
    """The display that a row's gaze rests on, and the point on it."""
    if display := display_id(row["screen"], row["panel"]):
        return display, (row["x_px"], row["y_px"]) if row["screen"] else (row["panel_x_mm"], row["panel_y_mm"])
    return None, None


def _from_above(points_mm: Array) -> Any:
    return points_mm[..., ::2].round(1).tolist()


class DrawnArea(Document):
    """An area as `areas.js` has it: two opposite corners, a circle's centre and a point on its rim, or a polygon."""

    name: str
    groups: list[str]
    display: str | None
    shape: Literal["rectangle", "circle", "polygon"]
    points: list[Point] = Field(min_length=2)
    colour: str | None = None

    @classmethod
    def of(cls, area: ScreenArea | PanelArea) -> "DrawnArea":
        region, shape = area.region, "rectangle"
        points = region.bounds
        if region.is_polygon:
            shape, points = "polygon", region.outline
        elif region.radius < math.inf:
            shape, points = "circle", points.mean(axis=0) + np.array([[0, 0], [region.radius, 0]])
        fields = {"name": area.name, "groups": area.groups, "display": display_of(area), "shape": shape}
        return cls.model_validate(fields | {"points": points.tolist()})

    def fields(self, rig: Rig) -> dict[str, Any]:
        """Its keys in a rig file."""
        display = next((each for each in displays_of(rig) if each.id == self.display), None)
        if display is None:
            raise GazeError("the rig no longer has that display; load the page again")
        points = np.array(self.points)
        shapes: dict[str, dict[str, Any]] = {
            "rectangle": {"top_left": points.min(axis=0), "size": np.ptp(points, axis=0)},
            "circle": {"centre": points[0], "radius": math.dist(*points[:2])},
            "polygon": {"polygon": points},
        }
        place = {"screen": display.number} if display.number else {"panel": display.label}
        keys = {f"{key}_{display.unit}": np.round(value, 3).tolist() for key, value in shapes[self.shape].items()}
        return {"name": self.name, "groups": self.groups, **place, **keys}


class AreaChange(Document):
    """Without `was` it adds an area, and without `area` it deletes one."""

    was: str | None
    area: DrawnArea | None
    serial: int = 0
    """A page counts its changes, and is told with each layout which of them that holds."""

    def applied(self, rig: Rig) -> list[Area]:
        """The rig's areas after it. They are checked as those of a rig file are."""
        areas: list[Any] = list(rig.areas)
        place = next((index for index, area in enumerate(areas) if area.name == self.was), len(areas))
        if self.was is not None and place == len(areas):
            raise GazeError(f'there is no area "{self.was[:64]}" any more')
        areas[place : place + 1] = [self.area.fields(rig)] if self.area else []
        try:
            return rig_of(dict(rig) | {"areas": areas}).areas
        except GazeError as error:  # which starts with a place in a file that the user does not see
            raise GazeError(f"That was not saved: {str(error).split(': ', 2)[-1]}") from error
