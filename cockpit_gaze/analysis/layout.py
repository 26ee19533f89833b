"""The cockpit as it is seen from the design eye point, in yaw and pitch. Flat, curved and physical surfaces all fit."""

from collections.abc import Iterable, Mapping
from functools import cached_property

import numpy as np
from PIL import Image

from cockpit_gaze.rig import Area, Array, PanelArea, Rig, ScreenArea
from cockpit_gaze.sessions.rays import angles_deg, unit_vectors

EDGE_POINTS = 40  # at least, round an outline, since a straight edge is curved in yaw and pitch
CORNERS = np.array([[0, 0], [1, 0], [1, 1], [0, 1]])
MARGIN_DEG = 3.0
OFF_SURFACE_MM = 1000.0  # how far along its ray a gaze that hits nothing is drawn
ALIKE_DEG = 1.0
BACKDROP_PX, BACKDROP_BRIGHTNESS = 640, 0.7  # it is dimmed, so that the gaze stands out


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
        self.areas: dict[str, Array] = {}
        """Outlines, as (points, 2) of yaw and pitch."""
        self.surfaces: list[tuple[bool, Array]] = []
        """Whether it is a screen, and its outline, for each screen and opaque panel. The furthest is first."""
        if rig is None:
            return
        areas_mm = {area.name: area_points_mm(rig, area, _subdivided(area.region.outline)) for area in rig.areas}
        self.areas = {name: self._seen(outline_mm) for name, outline_mm in areas_mm.items()}
        surfaces_mm = [(True, each.point_mm(*_subdivided(CORNERS * each.size_px).T)) for each in rig.screens]
        surfaces_mm += [(False, areas_mm[panel.name]) for panel in rig.panels if not panel.transparent]
        surfaces_mm.sort(key=lambda each: -np.linalg.norm(each[1].mean(axis=0) - rig.eye_point_mm))
        self.surfaces = [(is_screen, self._seen(outline_mm)) for is_screen, outline_mm in surfaces_mm]

    @cached_property
    def bounds_deg(self) -> Array | None:
        """The least and the greatest yaw and pitch, as (2, 2)."""
        if not (outlines := [*(outline for _, outline in self.surfaces), *self.areas.values()]):
            return None
        points_deg = np.concatenate(outlines)
        return np.array([points_deg.min(axis=0) - MARGIN_DEG, points_deg.max(axis=0) + MARGIN_DEG])

    def is_like(self, other: "Layout") -> bool:
        """Whether one drawing serves for both, as it does for a cockpit that was measured again."""
        if self.areas.keys() != other.areas.keys() or len(self.surfaces) != len(other.surfaces):
            return False

        def has_twin(outline: Array, among: Iterable[Array]) -> bool:
            return any(each.shape == outline.shape and np.abs(each - outline).max() <= ALIKE_DEG for each in among)

        return all(has_twin(outline, [other.areas[name]]) for name, outline in self.areas.items()) and all(
            has_twin(outline, (each for _, each in other.surfaces)) for _, outline in self.surfaces
        )

    def places_deg(self, origins_mm: Array, directions: Array, distances_mm: Array | None = None) -> Array:
        """Where rays are drawn: at what they hit, so that a head that moves does not blur the picture."""
        if self.rig is None:
            return angles_deg(directions)
        if distances_mm is None:
            distances_mm = self.rig.surfaces.intersect_all(origins_mm, directions).distance_mm
        return self._seen(origins_mm + np.nan_to_num(distances_mm, nan=OFF_SURFACE_MM)[:, None] * directions)

    def backdrop(self, pictures: Mapping[int, Array]) -> Array:
        """An RGBA picture that fills `bounds_deg`, with each screen's RGB picture where that screen is seen."""
        assert self.rig is not None
        screens, pixels = self._raster
        backdrop = np.zeros((*screens.shape, 4), np.uint8)
        for screen in self.rig.screens:
            if (own := screens == screen.number).any() and (picture := pictures.get(screen.number)) is not None:
                # It is first made about as small as it appears, or its thin lines would fall between the rays.
                image = Image.fromarray(picture)
                image = image.reduce(max(int(np.sqrt(image.width * image.height / own.sum())), 1))
                x, y = (pixels[own] / screen.size_px * image.size).astype(int).T
                backdrop[own, :3], backdrop[own, 3] = np.asarray(image)[y, x] * BACKDROP_BRIGHTNESS, 255
        return backdrop

    @cached_property
    def _raster(self) -> tuple[Array, Array]:
        """The (height, width) screens and (height, width, 2) pixels that are seen across `bounds_deg`."""
        assert self.rig is not None
        assert self.bounds_deg is not None
        (left, bottom), (right, top) = self.bounds_deg
        step_deg = max(right - left, top - bottom) / BACKDROP_PX
        yaws, pitches = (
            np.arange(left + step_deg / 2, right, step_deg),
            np.arange(top - step_deg / 2, bottom, -step_deg),
        )
        directions = unit_vectors(np.stack(np.meshgrid(yaws, pitches), axis=-1))
        hits = self.rig.surfaces.intersect_all(self.rig.eye_point_mm, directions)
        return hits.screen.reshape(directions.shape[:2]), hits.pixel.reshape(*directions.shape[:2], 2)

    def _seen(self, points_mm: Array) -> Array:
        assert self.rig is not None
        return angles_deg(points_mm - self.rig.eye_point_mm)


def _subdivided(corners: Array) -> Array:
    steps = np.linspace(0, 1, -(-EDGE_POINTS // len(corners)), endpoint=False)[:, None]
    points: Array = corners[:, None] + steps * (np.roll(corners, -1, axis=0) - corners)[:, None]
    return points.reshape(-1, 2)
