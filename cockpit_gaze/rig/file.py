"""The rig file: screens, cameras, lamps, named areas and points around a seat."""

import math
import re
from collections import Counter
from collections.abc import Sequence
from functools import cached_property
from itertools import combinations, filterfalse
from typing import Literal, Self

import numpy as np
from pydantic import Field, field_validator, model_validator

from cockpit_gaze.documents import Document, read_toml
from cockpit_gaze.errors import GazeError
from cockpit_gaze.files import PathName, as_path
from cockpit_gaze.rig.area import MIN_DISTANCE_MM, Area, NamedPoint, Panel, PanelArea, ScreenArea
from cockpit_gaze.rig.camera import GEOMETRY, Camera
from cockpit_gaze.rig.geometry import Array
from cockpit_gaze.rig.screen import SCREEN_GEOMETRY, RigPart, Screen, ScreenPoint, Vector, most_ahead, optional
from cockpit_gaze.rig.surfaces import Surfaces

MAX_CAMERAS, MAX_SCREENS, MAX_LAMPS, MAX_AREAS, MAX_POINTS = 16, 64, 32, 500, 200
PANEL_OVERHANG_MM = 20.0  # a panel that is measured again may come out smaller than the areas that were typed for it
MAX_SEATS = 4
MIN_SEAT_GAP_MM = 400.0  # shoulder to shoulder


class CrewSeat(Document):
    """One of several seats in a cockpit. A camera that sees two of them may serve both."""

    name: str
    """Up to 64 letters from A to Z, digits, spaces, `_` and `-`."""
    eye_point_mm: Vector
    """The seat's design eye point, at least 400 mm from any other."""
    cameras: list[str] = Field(min_length=1, max_length=MAX_CAMERAS)
    """The names of its cameras. Every camera belongs to at least one seat."""
    lamps_mm: list[Vector] = Field(default=[], max_length=MAX_LAMPS)
    """The lamps that light this person. Without it, the seat has the rig's."""

    @field_validator("name")
    @classmethod
    def _can_name_a_folder(cls, name: str) -> str:
        """gRPC's metadata, which carry it too, are ASCII."""
        if not re.fullmatch(r"\w([\w -]{0,62}\w)?", name, re.ASCII):
            raise ValueError(f"{name!r} cannot name a seat; use up to 64 letters from A to Z, digits, spaces, _ and -")
        return name

    def has(self, camera: Camera) -> bool:
        return camera.name.casefold() in map(str.casefold, self.cameras)


class Rig(RigPart):
    """The geometry of one cockpit, in millimetres from the design eye point: x to the right, y up and z backwards."""

    version: Literal[1] = 1
    """The version of the file's format."""
    screens: list[Screen] = Field(default=[], max_length=MAX_SCREENS)
    """The displays. A rig may have none."""
    cameras: list[Camera] = Field(min_length=1, max_length=MAX_CAMERAS)
    """A rig needs at least one."""
    lamps_mm: list[Vector] = Field(default=[], max_length=MAX_LAMPS)
    """The positions of the infrared lamps. The glint method runs only if there are some."""
    areas: list[Area] = Field(default=[], max_length=MAX_AREAS)
    """The named areas of interest, and the physical panels."""
    points: list[NamedPoint] = optional([], max_length=MAX_POINTS)
    """Physical points that can be calibration targets."""
    seats: list[CrewSeat] = optional([], max_length=MAX_SEATS)
    """For a cockpit with several operators."""
    only_seat: str | None = optional()
    """The seat whose part of the rig this is. `for_seat` sets it, as for a seat's recording. Do not type it."""
    other_cameras: list[Camera] = Field(default=[], max_length=MAX_CAMERAS, exclude=True)
    """The other seats' cameras, which `for_seat` keeps. They are not written to a seat's own file."""
    landmarks: Literal["hourglass", "fan"] = "hourglass"
    """The landmark network: our own, or face-alignment's, which needs the `train` extra."""
    seat_radius_mm: float = Field(default=300.0, gt=0)
    """A face that is further than this from the design eye point is not the operator's."""
    frame_rate_hz: float = Field(default=30.0, ge=1, le=1000)
    """The rate of live cameras."""
    sheet_square_mm: float | None = Field(default=None, gt=0)
    """The side of a square of the printed board, as `calibrate cameras` was last told. Without it, 25 mm."""

    @model_validator(mode="after")
    def _has_possible_seats(self) -> Self:
        if self.only_seat is not None and self.only_seat not in (seat.name for seat in self.seats):
            raise ValueError(f'only_seat is "{self.only_seat}", but no seat has that name')
        for one, other in combinations(self.seats, 2):
            if one.name.casefold() == other.name.casefold():
                raise ValueError(f'2 seats are named "{one.name.casefold()}"')
            if (gap_mm := math.dist(one.eye_point_mm, other.eye_point_mm)) < MIN_SEAT_GAP_MM:
                raise ValueError(
                    f'the eye points of seats "{one.name}" and "{other.name}" are {gap_mm:.3g} mm apart;'
                    f" people can be told apart from {MIN_SEAT_GAP_MM:g} mm"
                )
        cameras, seats = {each.name.casefold() for each in self.cameras}, list(map(self._seat, self.seat_names))
        for seat in seats:
            if unknown := [name for name in seat.cameras if name.casefold() not in cameras]:
                raise ValueError(f'seat "{seat.name}" has camera "{unknown[0]}", which the rig does not have')
        for camera in self.cameras:
            if seats and not any(seat.has(camera) for seat in seats):
                raise ValueError(f'camera "{camera.name}" belongs to no seat; add it to the cameras of one')
        return self

    @model_validator(mode="after")
    def _has_its_cameras_and_lamps_before_the_eyes(self) -> Self:
        for rig in self.by_seat().values():
            for camera in rig.cameras:
                camera.check_faces(rig.eye_point_mm)
            nearest_mm = min((math.dist(lamp, rig.eye_point_mm) for lamp in rig.lamps_mm), default=math.inf)
            if nearest_mm < MIN_DISTANCE_MM:
                raise ValueError(
                    f"lamps_mm: a lamp is only {nearest_mm:.3g} mm from the eyes; positions are in millimetres"
                )
        return self

    @model_validator(mode="after")
    def _has_no_twins(self) -> Self:
        labels = [f"screens are numbered {screen.number}" for screen in self.screens]
        labels += [f'cameras are named "{camera.name.casefold()}"' for camera in self.cameras]
        labels += [f'areas are named "{area.name.casefold()}"' for area in self.areas]
        labels += [f'points are named "{point.name.casefold()}"' for point in self.points]
        groups = {group for area in self.areas for group in area.groups}
        names = [*groups, *(area.name for area in self.areas)]
        labels += [f'groups or areas are named "{name.casefold()}", apart from letter case' for name in names]
        label, count = Counter(labels).most_common(1)[0]
        if count > 1:
            raise ValueError(f"{count} {label}")
        return self

    @model_validator(mode="after")
    def _has_its_areas_on_its_surfaces(self) -> Self:
        panels = {panel.name.casefold(): panel for panel in self.panels}
        for area in self.areas:
            if isinstance(area, ScreenArea):
                place, screen, overhang = f"screen {area.screen}", self.screen(area.screen), 0.0
                size = screen.size_px if screen else None
            elif isinstance(area, PanelArea):
                place, panel, overhang = f'panel "{area.panel}"', panels.get(area.panel.casefold()), PANEL_OVERHANG_MM
                size = tuple(panel.shape.size_mm) if panel else None
            else:
                continue
            if size is None:
                raise ValueError(f'area "{area.name}" is on {place}, which the rig does not have')
            bounds = area.region.bounds
            needed = bounds if area.region.radius == math.inf else bounds.mean(axis=0)  # an edge may cut a circle
            if (needed < -overhang).any() or (needed - overhang > size).any():
                raise ValueError(f'area "{area.name}" reaches beyond {place}, which is {size[0]:.0f}×{size[1]:.0f}')
        return self

    @classmethod
    def load(cls, path: PathName) -> Self:
        return read_toml(as_path(path, "the rig"), cls)

    @property
    def seat_names(self) -> list[str]:
        """The seats that this rig tracks. Empty if the file names none."""
        return [seat.name for seat in self.seats if self.only_seat in (None, seat.name)]

    def for_seat(self, name: str | None) -> Self:
        """The same cockpit in the same frame, with one seat's cameras and lamps. A rig of one seat needs no name."""
        if not (name or self.seats):
            return self
        return self._narrowed(self._seat(name))

    def neighbours(self) -> dict[str, Self]:
        """Of a seat's rig: those of the other seats, as far as it knows their cameras."""
        rigs = {seat.name: self._narrowed(seat) for seat in self.seats if seat is not self._seat(None)}
        return {name: rig for name, rig in rigs.items() if rig.cameras}

    def _narrowed(self, seat: CrewSeat) -> Self:
        cameras = [*self.cameras, *self.other_cameras]
        own, others = list(filter(seat.has, cameras)), list(filterfalse(seat.has, cameras))
        lamps_mm = seat.lamps_mm or self.lamps_mm
        return self.model_copy(
            update={"cameras": own, "other_cameras": others, "lamps_mm": lamps_mm, "only_seat": seat.name}
        )

    def by_seat(self) -> dict[str, Self]:
        """Each seat's rig. A file without seats has one, whose name is empty."""
        return {name: self.for_seat(name) for name in self.seat_names or [""]}

    @cached_property
    def eye_point_mm(self) -> Array:
        """The design eye point of the rig's one seat."""
        return np.array(self._seat(None).eye_point_mm) if self.seats else np.zeros(3)

    @cached_property
    def other_eye_points_mm(self) -> list[Array]:
        """Those of the seats beside the rig's one seat."""
        return [np.array(seat.eye_point_mm) for seat in self.seats if seat is not self._seat(None)]

    def _seat(self, name: str | None) -> CrewSeat:
        names = self.seat_names
        found = [seat for seat in self.seats if seat.name in names and (name or seat.name).lower() == seat.name.lower()]
        if len(found) == 1:
            return found[0]
        listed = ", ".join(f'"{each}"' for each in names) or "none by name"
        if name:
            raise GazeError(f'the rig has no seat "{name[:64]}"; it has {listed}')
        raise GazeError(f"the rig has several seats; choose one of {listed} with --seat, or with seat= in Python")

    @property
    def lamps(self) -> Array:
        return np.array(self.lamps_mm)

    @property
    def layout(self) -> str:
        """A fingerprint of the screens' and cameras' geometry."""
        screen = {"number", *SCREEN_GEOMETRY}
        return self._digest({"screens": {"__all__": screen}, "cameras": {"__all__": {"name", *GEOMETRY}}})

    @property
    def panels(self) -> list[Panel]:
        return [area for area in self.areas if isinstance(area, Panel)]

    @cached_property
    def surfaces(self) -> Surfaces:
        return Surfaces(self.areas, self.screens)

    def target_mm(self, target: ScreenPoint | str) -> Array:
        """Where the eyes converge to see a pixel, or a point of this name in any letter case."""
        if isinstance(target, str):
            if point := self.point(target):
                return np.array(point.position_mm)
            raise GazeError(f'the rig has no point "{target}"; add it under [[points]]')
        if screen := self.screen(target.screen):
            return screen.point_mm(target.x_px, target.y_px)
        raise GazeError(f"the rig has no screen {target.screen}")

    @property
    def centre_screen(self) -> Screen:
        """The one that is most nearly straight ahead."""
        if not self.screens:
            raise GazeError("the rig has no screen; add one to it")
        return most_ahead(self.screens, self.eye_point_mm)

    def screen(self, number: int) -> Screen | None:
        return next((screen for screen in self.screens if screen.number == number), None)

    def area(self, name: str) -> Area | None:
        """The area or panel of this name, in any letter case."""
        return next((area for area in self.areas if area.name.casefold() == name.casefold()), None)

    def point(self, name: str) -> NamedPoint | None:
        """The point of this name, in any letter case."""
        return next((point for point in self.points if point.name.casefold() == name.casefold()), None)

    def screens_numbered(self, numbers: Sequence[int] = ()) -> list[Screen]:
        """Those with these numbers, or else all."""
        known = {screen.number: screen for screen in self.screens}
        if not known:
            raise GazeError("the rig has no screens")
        if unknown := [number for number in numbers if number not in known]:
            raise GazeError(f"the rig has no screen {unknown[0]}; it has {', '.join(map(str, known))}")
        return [known[number] for number in dict.fromkeys(numbers or known)]

    def fault_of(self, point: ScreenPoint) -> str | None:
        """Why a target cannot be shown at this pixel, or None if it can."""
        if (screen := self.screen(point.screen)) is None:
            return f"the rig has no screen {point.screen}"
        width, height = screen.size_px
        if not (0 <= point.x_px <= width and 0 <= point.y_px <= height):
            return f"({point.x_px:g}, {point.y_px:g}) is outside screen {screen.number}, {width}×{height}"
        return None
