"""Named areas, on screens and in the cockpit, and which of them a ray hits."""

import math
import unicodedata
from collections.abc import Sequence
from typing import Annotated, Any

import numpy as np
from pydantic import AfterValidator, Discriminator, Field, Tag

from cockpit_gaze.documents import Document
from cockpit_gaze.rig.geometry import Array
from cockpit_gaze.rig.screen import Length, Panel, Screen, ScreenPoint, point_looked_at

FLUSH_MM = 20.0  # surfaces this close behind the nearest are one with it, like a dial and its panel


def _plain(name: str) -> str:
    """Names go into tables, where a leading sign would start a formula, and `|` and the others part cells."""
    name = " ".join(unicodedata.normalize("NFC", name).split())
    if not (0 < len(name) <= 64 and name[0].isalnum() and name.isprintable() and set(name).isdisjoint('|,;"')):
        raise ValueError(f'{name!r} must start with a letter or digit, have up to 64 characters, and none of | , ; "')
    return name


Name = Annotated[str, AfterValidator(_plain)]
Pixel = Annotated[int, Field(ge=0, le=32768)]


class ScreenArea(Document):
    name: Name
    screen: int
    top_left_px: tuple[Pixel, Pixel]
    size_px: tuple[Length, Length]


class CockpitArea(Panel):
    name: Name


def _kind(area: Any) -> str:
    on_screen = {"screen", "top_left_px"} & area.keys() if isinstance(area, dict) else isinstance(area, ScreenArea)
    return "on a screen" if on_screen else "in the cockpit"


Area = Annotated[
    Annotated[ScreenArea, Tag("on a screen")] | Annotated[CockpitArea, Tag("in the cockpit")], Discriminator(_kind)
]


class Surfaces:
    """A rig's screens and areas, each of which hides what is behind it."""

    def __init__(self, areas: Sequence[Area], screens: Sequence[Screen]) -> None:
        self._screens = {screen.number: screen for screen in screens}
        self._areas = sorted(areas, key=self._size_mm2)

    def hit(
        self, origin_mm: Array, direction: Array, tolerance_deg: float
    ) -> tuple[ScreenPoint | None, tuple[str, ...]]:
        """What a ray meets on the nearest surface: a screen's pixel, and the areas' names, the smallest first.

        The pixel may be on an edge that the ray misses by less than the tolerance.
        """
        point = point_looked_at(self._screens.values(), origin_mm, direction, tolerance_deg)
        if not self._areas:
            return point, ()
        screen_mm = (
            math.dist(origin_mm, self._screens[point.screen].point_mm(point.x_px, point.y_px)) if point else math.inf
        )
        reaches_mm = {}
        for area in self._areas:
            if isinstance(area, CockpitArea):
                if (met := area.meet(origin_mm, direction)) and all(0 <= share < 1 for share in met[0]):
                    reaches_mm[area.name] = met[1]
            elif point and point.screen == area.screen:
                (left, top), (width, height) = area.top_left_px, area.size_px
                if 0 <= point.x_px - left < width and 0 <= point.y_px - top < height:
                    reaches_mm[area.name] = screen_mm
        limit_mm = min([screen_mm, *reaches_mm.values()]) + FLUSH_MM
        names = tuple(name for name, reach_mm in reaches_mm.items() if reach_mm <= limit_mm)
        return (point if screen_mm <= limit_mm else None), names

    def _size_mm2(self, area: Area) -> float:
        if isinstance(area, CockpitArea):
            return float(np.linalg.norm(area.sides_mm, axis=1).prod())
        screen = self._screens[area.screen]
        return float((np.linalg.norm(screen.sides_mm, axis=1) * area.size_px / screen.size_px).prod())
