"""What rays hit: the one interface to a rig's screens, panels and areas, for one ray or for a whole session.

Each step has a loop over floats for the tracker's one ray, and array operations for many. Both use the same formulas.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from cockpit_gaze.errors import GazeError
from cockpit_gaze.rig.area import Area, Panel, PanelArea, PanelPoint, Region, ScreenArea
from cockpit_gaze.rig.geometry import Array, angle_between_deg, dot, unit
from cockpit_gaze.rig.screen import Screen, ScreenPoint
from cockpit_gaze.rig.shapes import Components, intersect_plane

FLUSH_MM = 20.0  # surfaces this close behind the nearest are one with it, like a dial and its panel
SCREENLESS_DISTANCE_MM = 2000.0  # where a wheelchair's rider looks
GRID_CELLS = 32  # along each side of a surface
ROUNDING = 0.99999  # leaves room for single precision in the bounding spheres
MAX_BLOCK_RAYS, MAX_BLOCK_TESTS = 4096, 2_000_000  # rays are taken in blocks, to bound the memory


@dataclass(frozen=True)
class Hit:
    """What one ray meets."""

    point: ScreenPoint | None
    areas: tuple[str, ...]  # the smallest first
    panel_point: PanelPoint | None  # on the smallest panel
    distance_mm: float | None  # to the nearest surface that is not transparent


@dataclass(frozen=True, eq=False)
class Hits:
    """What N rays meet. Areas and panels are indices into `names`."""

    screen: Array  # (N,) numbers, or 0
    pixel: Array  # (N, 2), or NaN
    panel: Array  # (N,), or -1
    panel_mm: Array  # (N, 2), or NaN
    distance_mm: Array  # (N,), or NaN
    rays: Array  # with `areas`, every pair of a ray and an area that it hits: by ray, and then the smallest area first
    areas: Array
    names: tuple[str, ...]
    groups: Mapping[str, tuple[str, ...]]

    def inside(self, name: str) -> Array:
        """Whether each ray hits this area, or any area of this group."""
        if name not in self.groups and name not in self.names:
            raise GazeError(f'the rig has no area or group "{name}"')
        wanted, inside = np.zeros(len(self.names), bool), np.zeros(len(self.screen), bool)
        wanted[[self.names.index(each) for each in self.groups.get(name, (name,))]] = True
        inside[self.rays[wanted[self.areas]]] = True
        return inside


class _Contact(NamedTuple):
    """Where a ray meets a surface. The surfaces are counted through the screens and then the panels."""

    distance_mm: float
    surface: int
    x: float  # in pixels or millimetres
    y: float


class _Contacts(NamedTuple):
    """The same for many rays."""

    rays: Array
    surfaces: Array
    positions: Array  # (contacts, 2)
    distances_mm: Array


class Surfaces:
    """A rig's screens and panels, each of which hides what is behind it, and the areas on them."""

    def __init__(self, areas: Sequence[Area], screens: Sequence[Screen]) -> None:
        panels = [area for area in areas if isinstance(area, Panel)]
        self._screens, self._panels = list(screens), sorted(panels, key=lambda panel: panel.region.size)
        sizes_mm = np.array([each.shape.size_mm for each in self._screens] + [p.shape.size_mm for p in self._panels])
        sizes = np.array([*(screen.size_px for screen in screens), *sizes_mm[len(screens) :]]).reshape(-1, 2)
        keys = [*(screen.number for screen in screens), *(panel.name.casefold() for panel in self._panels)]
        surfaces = {key: index for index, key in enumerate(keys)}

        def surface_of(area: Area) -> int:
            if isinstance(area, ScreenArea):
                return surfaces[area.screen]
            return surfaces[(area.panel if isinstance(area, PanelArea) else area.name).casefold()]

        def size_mm2(area: Area) -> float:
            return area.region.size * float((sizes_mm[surface_of(area)] / sizes[surface_of(area)]).prod())

        areas = sorted(areas, key=size_mm2)
        self.names = tuple(area.name for area in areas)
        self.groups = {
            group: tuple(area.name for area in areas if group in area.groups)
            for group in sorted({group for area in areas for group in area.groups})
        }
        self._sizes, self._opaque = sizes, [True] * len(screens) + [not each.transparent for each in self._panels]
        self._grid = _RegionGrid([area.region for area in areas], list(map(surface_of, areas)), sizes)
        self._stack = _PanelStack(self._panels, len(screens))

    def intersect(self, origin_mm: Array, direction: Array, tolerance_deg: float = 0.0) -> Hit:
        """What a ray meets, given its unit direction. One that misses all screens by less than the tolerance is put
        on the nearest edge."""
        seen, nearest_mm = self._visible_to_one(origin_mm, direction, tolerance_deg)
        point = panel_point = None
        areas: list[int] = []
        for _, surface, x, y in reversed(seen):
            areas += self._grid.containing_one(surface, x, y)
            if surface < len(self._screens):
                point = ScreenPoint(self._screens[surface].number, x, y)
            else:
                panel_point = PanelPoint(self._panels[surface - len(self._screens)].name, x, y)
        names = tuple(self.names[area] for area in sorted(areas))
        return Hit(point, names, panel_point, nearest_mm if nearest_mm < math.inf else None)

    def intersect_all(self, origins_mm: ArrayLike, directions: ArrayLike, tolerance_deg: ArrayLike = 0.0) -> Hits:
        """`intersect` for (N, 3) rays, with one tolerance or N. A ray with a NaN in it hits nothing."""
        with np.errstate(invalid="ignore"):
            directions = unit(np.asarray(directions, float).reshape(-1, 3))
        origins_mm, count = np.broadcast_to(np.asarray(origins_mm, float), directions.shape), len(directions)
        tolerances_deg = np.broadcast_to(tolerance_deg, count)
        numbers = np.array([screen.number for screen in self._screens] + [0] * len(self._panels), int)
        panels = np.array([-1] * len(self._screens) + [self.names.index(panel.name) for panel in self._panels], int)
        block_rays = min(MAX_BLOCK_RAYS, math.ceil(MAX_BLOCK_TESTS / self._grid.max_tests))
        blocks = []
        for start in range(0, count or 1, block_rays):
            block = slice(start, start + block_rays)
            seen, nearest_mm = self._visible(origins_mm[block], directions[block], tolerances_deg[block])
            contacts, areas = self._grid.containing(seen.surfaces, seen.positions)
            rays, columns = seen.rays[contacts], []
            for labels, none in (numbers, 0), (panels, -1):
                own = labels[seen.surfaces] != none
                columns.append(_first_of_each(seen.rays[own], labels[seen.surfaces[own]], len(nearest_mm), none))
                columns.append(_first_of_each(seen.rays[own], seen.positions[own], len(nearest_mm), np.nan))
            order = np.lexsort((areas, rays))
            nearest_mm[np.isinf(nearest_mm)] = np.nan
            blocks.append([*columns, nearest_mm, start + rays[order], areas[order]])
        screen, pixel, panel, panel_mm, distance_mm, rays, areas = map(np.concatenate, zip(*blocks, strict=True))
        return Hits(screen, pixel, panel, panel_mm, distance_mm, rays, areas, self.names, self.groups)

    def vergence_distance_mm(self, origin_mm: Array, direction: Array) -> float:
        """How far along a ray the eyes converge: at what it hits, or else as far away as the nearest screen's edge."""
        if (distance_mm := self._visible_to_one(origin_mm, direction, 0)[1]) < math.inf:
            return distance_mm
        if edge := self._one_on_screens(origin_mm, direction, 180):
            return edge.distance_mm
        return math.dist(origin_mm, self._screens[0].point_mm(0, 0)) if self._screens else SCREENLESS_DISTANCE_MM

    def _visible_to_one(self, origin_mm: Array, direction: Array, tolerance_deg: float) -> tuple[list[_Contact], float]:
        """The contacts that are not hidden, and the distance of the nearest one that hides others."""
        met = [on_screen] if (on_screen := self._one_on_screens(origin_mm, direction, tolerance_deg)) else []
        met += self._stack.contacts_of_one(origin_mm.tolist(), direction.tolist())
        nearest_mm = min((each.distance_mm for each in met if self._opaque[each.surface]), default=math.inf)
        return [each for each in met if each.distance_mm <= nearest_mm + FLUSH_MM], nearest_mm

    def _one_on_screens(self, origin_mm: Array, direction: Array, tolerance_deg: float) -> _Contact | None:
        """The contact with the first screen that the ray meets, or else with an edge within the tolerance."""
        ray, inside, beside, edge = (origin_mm.tolist(), direction.tolist()), [], [], None
        for index, screen in enumerate(self._screens):
            (x, y, distance_mm), (width, height) = screen.pixel_and_distance(*ray), screen.size_px
            if 0 <= x < width and 0 <= y < height:
                inside.append(_Contact(distance_mm, index, x, y))
            elif tolerance_deg and not math.isnan(distance_mm):
                beside.append((index, min(max(x, 0.0), width - 1.0), min(max(y, 0.0), height - 1.0)))
        for index, x, y in [] if inside else beside:
            to_edge_mm = self._screens[index].point_mm(x, y) - origin_mm
            if (apart_deg := angle_between_deg(direction, to_edge_mm)) <= tolerance_deg:
                edge, tolerance_deg = _Contact(math.hypot(*to_edge_mm), index, x, y), apart_deg
        return min(inside, default=edge)

    def _visible(self, origins_mm: Array, directions: Array, tolerances_deg: Array) -> tuple[_Contacts, Array]:
        seen, nearest_mm = self._on_screens(origins_mm, directions, tolerances_deg), np.full(len(directions), np.inf)
        nearest_mm[seen.rays] = seen.distances_mm
        if on_panels := self._stack.contacts(origins_mm, directions):
            opaque = np.array(self._opaque)[on_panels.surfaces]
            np.minimum.at(nearest_mm, on_panels.rays[opaque], on_panels.distances_mm[opaque])
            both = _Contacts(*map(np.concatenate, zip(seen, on_panels, strict=True)))
            unhidden = both.distances_mm <= nearest_mm[both.rays] + FLUSH_MM
            seen = _Contacts(*(column[unhidden] for column in both))
        return seen, nearest_mm

    def _on_screens(self, origins_mm: Array, directions: Array, tolerances_deg: Array) -> _Contacts:
        if not self._screens:
            return _Contacts(np.zeros(0, int), np.zeros(0, int), np.zeros((0, 2)), np.zeros(0))
        met = [screen.intersect(origins_mm, directions) for screen in self._screens]
        pixels, distances_mm = map(np.array, zip(*met, strict=True))  # (screens, rays, 2) and (screens, rays)
        sizes_px = self._sizes[: len(met), None]
        distances_mm[~((pixels >= 0) & (pixels < sizes_px)).all(axis=2)] = np.inf
        if len(missed := (np.isinf(distances_mm.min(axis=0)) & (tolerances_deg > 0)).nonzero()[0]):
            pixels[:, missed] = edges_px = pixels[:, missed].clip(0, sizes_px - 1)
            edges_mm = np.array([each.point_mm(*px.T) for each, px in zip(self._screens, edges_px, strict=True)])
            to_edges_mm = edges_mm - origins_mm[missed]
            lengths_mm = np.sqrt(dot(to_edges_mm, to_edges_mm))
            cosines = np.fmax(dot(to_edges_mm, directions[missed]) / lengths_mm, -2)  # NaN loses
            near = cosines >= np.maximum(cosines.max(axis=0), np.cos(np.radians(tolerances_deg[missed])))
            distances_mm[:, missed] = np.where(near, lengths_mm, np.inf)
        rays = np.isfinite(distances_mm.min(axis=0)).nonzero()[0]
        screens = distances_mm.argmin(axis=0)[rays]
        return _Contacts(rays, screens, pixels[screens, rays], distances_mm[screens, rays])


class _PanelStack:
    """Meets rays with many panels at once. Only a ray that passes through a panel's bounding sphere is tested."""

    def __init__(self, panels: Sequence[Panel], first_surface: int) -> None:
        self._first_surface, self._frames = first_surface, [panel.shape.frame for panel in panels]
        self._stacked_frames: Array = np.array(self._frames).reshape(-1, 3, 4).transpose(1, 2, 0)
        self._sizes_mm = np.array([panel.shape.size_mm for panel in panels])
        corners_mm = np.array([panel.outline_mm for panel in panels]).reshape(-1, 4, 3)
        centres = corners_mm.mean(axis=1)
        radii = np.linalg.norm(corners_mm - centres[:, None], axis=2).max(axis=1)
        # A line with direction d, whose nearest point to the origin is p, passes within r of c if
        # (c·d)² + 2 c·p - p·p + r² - c·c > 0. That is one matrix product, of the rays' terms and the panels' terms.
        constants = 1.01 * radii**2 - ROUNDING * dot(centres, centres)
        x, y, z = centres.T
        products = x * x, y * y, z * z, 2 * x * y, 2 * x * z, 2 * y * z, 2 * x, 2 * y, 2 * z
        self._terms = np.array([*products, np.full(len(panels), -ROUNDING), constants], np.float32)

    def contacts_of_one(self, origin_mm: Components, direction: Components) -> Iterator[_Contact]:
        for panel in self._near(origin_mm, direction).tolist() if self._frames else ():
            across, down, distance_mm = intersect_plane(self._frames[panel], origin_mm, direction)
            if 0 <= across < 1 and 0 <= down < 1:
                width_mm, height_mm = self._sizes_mm[panel].tolist()
                yield _Contact(distance_mm, self._first_surface + panel, across * width_mm, down * height_mm)

    def contacts(self, origins_mm: Array, directions: Array) -> _Contacts | None:
        if not self._frames:
            return None
        rays, panels = np.divmod(self._near(list(origins_mm.T), list(directions.T)), len(self._frames))
        frames = list(self._stacked_frames[..., panels])
        across, down, distances_mm = intersect_plane(frames, list(origins_mm[rays].T), list(directions[rays].T))
        shares = np.column_stack([across, down])
        met = ((shares >= 0) & (shares < 1)).all(axis=1)
        positions_mm = shares[met] * self._sizes_mm[panels[met]]
        return _Contacts(rays[met], self._first_surface + panels[met], positions_mm, distances_mm[met])

    def _near(self, origin_mm: Components, direction: Components) -> Array:
        """The flat indices, into (rays, panels), of the pairs to test."""
        (x, y, z), (dx, dy, dz) = origin_mm, direction
        along_mm = x * dx + y * dy + z * dz
        x, y, z = x - along_mm * dx, y - along_mm * dy, z - along_mm * dz
        terms = dx * dx, dy * dy, dz * dz, dx * dy, dx * dz, dy * dz, x, y, z, x * x + y * y + z * z, 0 * x + 1
        return (np.array(terms, np.float32).T @ self._terms > 0).ravel().nonzero()[0]


class _RegionGrid:
    """Finds the regions that contain positions. A grid on each surface lists the regions that touch each cell."""

    def __init__(self, regions: Sequence[Region], surfaces: Sequence[int], sizes: Array) -> None:
        self._cells_per_unit = GRID_CELLS / sizes
        self._limits = np.array([(*each.bounds.ravel(), each.radius) for each in regions]).reshape(-1, 5)
        # The sides of all polygons, as x and y of the start, y of the end, and the slope dx/dy.
        outlines = [region.outline[: None if region.is_polygon else 0] for region in regions]
        self._side_counts = np.array([len(outline) for outline in outlines], int)
        self._first_sides = self._side_counts.cumsum() - self._side_counts
        starts = np.concatenate([np.zeros((0, 2)), *outlines])
        ends = np.concatenate([np.zeros((0, 2)), *(np.roll(outline, -1, axis=0) for outline in outlines)])
        dx, dy = (ends - starts).T
        self._sides = np.column_stack([starts, ends[:, 1], dx / np.where(dy == 0, 1, dy)])

        cells = [np.zeros(0, int)]
        for surface, region in zip(surfaces, regions, strict=True):
            (left, top), (right, bottom) = self._cell_of(surface, region.bounds)
            rows = (surface * GRID_CELLS + np.arange(top, bottom + 1)) * GRID_CELLS
            cells.append((rows[:, None] + np.arange(left, right + 1)).ravel())
        listed, owners = np.concatenate(cells), np.repeat(np.arange(len(regions)), [len(each) for each in cells[1:]])
        self._regions = owners[listed.argsort(kind="stable")]
        self._counts = np.bincount(listed, minlength=len(sizes) * GRID_CELLS**2)
        self._firsts = self._counts.cumsum() - self._counts
        self.max_tests = float(np.bincount(listed, 1 + self._side_counts[owners]).max(initial=1))  # for one position

    def containing_one(self, surface: int, x: float, y: float) -> Iterator[int]:
        per_x, per_y = self._cells_per_unit[surface].tolist()
        cell = (surface * GRID_CELLS + min(int(y * per_y), GRID_CELLS - 1)) * GRID_CELLS
        cell += min(int(x * per_x), GRID_CELLS - 1)
        first = self._firsts.item(cell)
        for region in self._regions[first : first + self._counts.item(cell)].tolist():
            if _within_limits(x, y, *self._limits[region].tolist()):
                first, count = self._first_sides.item(region), self._side_counts.item(region)
                if not count or sum(_crosses(x, y, *side) for side in self._sides[first : first + count].tolist()) % 2:
                    yield region

    def containing(self, surfaces: Array, positions: Array) -> tuple[Array, Array]:
        """Pairs of the index of a position and that of a region which contains it."""
        cells = surfaces * GRID_CELLS**2 + self._cell_of(surfaces, positions) @ (1, GRID_CELLS)
        places, entries = _ranges(self._firsts[cells], self._counts[cells])
        regions, positions = self._regions[entries], positions[places]
        inside = _within_limits(*positions.T, *self._limits[regions].T)
        pairs, sides = _ranges(self._first_sides[regions], side_counts := self._side_counts[regions] * inside)
        crossed = _crosses(*positions[pairs].T, *self._sides[sides].T)
        inside &= (side_counts == 0) | (np.bincount(pairs[crossed], minlength=len(inside)) % 2 == 1)
        return places[inside], regions[inside]

    def _cell_of(self, surfaces: Array | int, positions: Array) -> Array:
        cells: Array = np.minimum(np.maximum(positions * self._cells_per_unit[surfaces], 0), GRID_CELLS - 1)
        return cells.astype(int)


def _within_limits(x: Any, y: Any, left: Any, top: Any, right: Any, bottom: Any, radius: Any) -> Any:
    """Whether a position is in a bounding box, and within a radius of its centre."""
    from_centre2 = (x - (left + right) / 2) ** 2 + (y - (top + bottom) / 2) ** 2
    return (left <= x) & (x < right) & (top <= y) & (y < bottom) & (from_centre2 <= radius * radius)


def _crosses(x: Any, y: Any, start_x: Any, start_y: Any, end_y: Any, slope: Any) -> Any:
    """Whether the line from a position to the left crosses a side. From inside a polygon it crosses an odd number."""
    return ((start_y <= y) != (end_y <= y)) & (start_x + (y - start_y) * slope <= x)


def _ranges(starts: Array, counts: Array) -> tuple[Array, Array]:
    """Ranges of integers laid end to end: the index of each one's range, and the integers."""
    owners = np.arange(len(counts)).repeat(counts)
    return owners, np.arange(len(owners)) + (starts + counts - counts.cumsum())[owners]


def _first_of_each(rays: Array, values: Array, count: int, default: float) -> Array:
    """For each of `count` rays, the first of the values that belong to it."""
    firsts, (having, places) = np.full((count, *values.shape[1:]), default), np.unique(rays, return_index=True)
    firsts[having] = values[places]
    return firsts
