"""The cockpit as it is seen from the design eye point, in yaw and pitch. Flat, curved and physical surfaces all fit."""

from collections.abc import Mapping
from functools import cached_property

import numpy as np

from cockpit_gaze.rig import Area, Array, Panel, PanelArea, Rig, ScreenArea
from cockpit_gaze.sessions.rays import angles_deg, unit_vectors

EDGE_POINTS = 40  # at least, round an outline, since a straight edge is curved in yaw and pitch
MARGIN_DEG = 4.0
OFF_SURFACE_MM = 1000.0  # how far along its ray a gaze that hits nothing is drawn
ALIKE_DEG = 1.0


def area_points_mm(rig: Rig, area: Area, positions: Array) -> Array:
    """The (..., 3) points at (..., 2) positions, which are in the units of the area's region."""
    if isinstance(area, ScreenArea):
        return next(each for each in rig.screens if each.number == area.screen).point_mm(*np.moveaxis(positions, -1, 0))
    name = (area.panel if isinstance(area, PanelArea) else area.name).casefold()
    shape = next(panel.shape for panel in rig.panels if panel.name.casefold() == name)
    return shape.point_mm(positions / shape.size_mm)


class Layout:
    """Without a rig it is empty, and the gaze is placed by its own angles."""

    def __init__(self, rig: Rig | None) -> None:
        self.rig = rig
        self.screens: dict[int, Array] = {}
        """Outlines, as (points, 2) of yaw and pitch."""
        self.areas: dict[str, Array] = {}
        self.panels = (
            {area.name for area in rig.areas if isinstance(area, Panel) and not area.transparent} if rig else ()
        )
        for screen in rig.screens if rig else ():
            corners_px = np.array([[0, 0], [1, 0], [1, 1], [0, 1]]) * screen.size_px
            self.screens[screen.number] = self._seen(screen.point_mm(*_subdivided(corners_px).T))
        if rig:
            self.areas = {
                each.name: self._seen(area_points_mm(rig, each, _subdivided(each.region.outline))) for each in rig.areas
            }

    @cached_property
    def bounds_deg(self) -> Array | None:
        """The least and the greatest yaw and pitch, as (2, 2)."""
        if not (outlines := [*self.screens.values(), *self.areas.values()]):
            return None
        points_deg = np.concatenate(outlines)
        return np.array([points_deg.min(axis=0) - MARGIN_DEG, points_deg.max(axis=0) + MARGIN_DEG])

    def is_like(self, other: "Layout") -> bool:
        """Whether one drawing serves for both, as it does for a cockpit that was measured again."""
        own, others = ([*each.screens.items(), *each.areas.items()] for each in (self, other))
        return [(name, outline.shape) for name, outline in own] == [
            (name, outline.shape) for name, outline in others
        ] and all(np.abs(a - b).max() <= ALIKE_DEG for (_, a), (_, b) in zip(own, others, strict=True))

    def places_deg(self, origins_mm: Array, directions: Array, distances_mm: Array | None = None) -> Array:
        """Where rays are drawn: at what they hit, so that a head that moves does not blur the picture."""
        if self.rig is None:
            return angles_deg(directions)
        if distances_mm is None:
            distances_mm = self.rig.surfaces.intersect_all(origins_mm, directions).distance_mm
        return self._seen(origins_mm + np.nan_to_num(distances_mm, nan=OFF_SURFACE_MM)[:, None] * directions)

    def backdrop(self, pictures: Mapping[int, Array], width: int) -> Array:
        """An RGBA picture that fills `bounds_deg`, with each screen's RGB picture where that screen is seen."""
        assert self.rig is not None
        assert self.bounds_deg is not None
        (left, bottom), (right, top) = self.bounds_deg
        height = min(round(width * (top - bottom) / (right - left)), width)
        yaws, pitches = (
            a + (b - a) * (np.arange(n) + 0.5) / n for a, b, n in ((left, right, width), (top, bottom, height))
        )
        directions = unit_vectors(np.stack(np.meshgrid(yaws, pitches), axis=-1)).reshape(-1, 3)
        hits, backdrop = (
            self.rig.surfaces.intersect_all(self.rig.eye_point_mm, directions),
            np.zeros((height * width, 4), np.uint8),
        )
        for screen in self.rig.screens:
            if (picture := pictures.get(screen.number)) is not None:
                own = hits.screen == screen.number
                x, y = (hits.pixel[own] / screen.size_px * picture.shape[1::-1]).astype(int).T
                backdrop[own, :3], backdrop[own, 3] = picture[y, x], 255
        return backdrop.reshape(height, width, 4)

    def _seen(self, points_mm: Array) -> Array:
        assert self.rig is not None
        return angles_deg(points_mm - self.rig.eye_point_mm)


def _subdivided(corners: Array) -> Array:
    steps = np.linspace(0, 1, -(-EDGE_POINTS // len(corners)), endpoint=False)[:, None]
    points: Array = corners[:, None] + steps * (np.roll(corners, -1, axis=0) - corners)[:, None]
    return points.reshape(-1, 2)
