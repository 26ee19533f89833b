"""A camera's calibration, and the device that its live frames come from."""

import operator
from functools import cached_property
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import Field, field_validator, model_validator

from cockpit_gaze.documents import Document, RelativePath
from cockpit_gaze.rig.area import MIN_DISTANCE_MM
from cockpit_gaze.rig.geometry import UP, Array, angle_between_deg, rotation_of_vector
from cockpit_gaze.rig.screen import Coordinate, Length, RigPart, Vector
from cockpit_gaze.rig.view import View

MAX_ASIDE_DEG = 70.0
GEOMETRY = {"size_px", "focal_px", "centre_px", "distortion", "position_mm", "rotation", "mirrored"}
Focal = Annotated[float, Field(ge=50, le=1e6)]
Transport = Literal["usb", "gige", "emulator"]
Offset = Annotated[int, Field(ge=0)]
Extent = Annotated[int, Field(ge=1)]


class BaslerSource(Document):
    kind: Literal["basler"]
    transport: Transport
    serial: str = Field(coerce_numbers_to_str=True)
    settings: RelativePath | None = None  # a .pfs file saved by pylon Viewer
    exposure_us: float | None = Field(default=None, gt=0)
    gain_db: float | None = None
    gain_raw: int | None = Field(default=None, ge=0)  # its scale differs from model to model
    region_px: tuple[Offset, Offset, Extent, Extent] | None = None  # x, y, width, height in the calibrated picture
    trigger: Literal["software", "hardware", "action", "free"] = "software"
    trigger_line: int = Field(default=1, ge=1, le=8)
    trigger_edge: Literal["rising", "falling"] = "rising"
    action_key: int = Field(default=int.from_bytes(b"gaze"), ge=0, lt=2**31)
    ptp: bool = False
    host_port_mbit_s: float | None = Field(default=None, gt=0)

    @model_validator(mode="after")
    def _has_no_setting_without_effect(self) -> Self:
        if self.gain_db is not None and self.gain_raw is not None:
            raise ValueError("has both gain_db and gain_raw; keep one")
        if self.transport != "gige" and (self.trigger == "action" or self.ptp or self.host_port_mbit_s):
            raise ValueError('action commands, ptp and host_port_mbit_s need transport = "gige"')
        if self.trigger != "hardware" and (self.trigger_line, self.trigger_edge) != (1, "rising"):
            raise ValueError('trigger_line and trigger_edge need trigger = "hardware"')
        return self


class WebcamSource(Document):
    kind: Literal["webcam"]
    device: int | RelativePath = 0


class Camera(RigPart):
    name: str
    size_px: tuple[Length, Length]
    focal_px: tuple[Focal, Focal]
    centre_px: tuple[Coordinate, Coordinate]
    distortion: tuple[Annotated[float, Field(ge=-1000, le=1000)], ...] = ()
    position_mm: Vector
    rotation: Vector
    mirrored: bool = Field(default=False, exclude_if=operator.not_)  # the rest describes the picture flipped back
    source: Annotated[BaslerSource | WebcamSource, Field(discriminator="kind")] | None = None

    @field_validator("name")
    @classmethod
    def _can_name_a_folder(cls, name: str) -> str:
        if not (0 < len(name) <= 64 and name[0].isalnum() and all(c.isalnum() or c in " _-." for c in name)):
            raise ValueError(f"{name!r} cannot name a folder; use up to 64 letters, digits, spaces, _ and -")
        return name

    @field_validator("distortion", mode="before")
    @classmethod
    def _has_decimal_points(cls, typed: Any) -> Any:
        """Four coefficients with decimal commas would pass for OpenCV's model of eight."""
        if isinstance(typed, list) and all(isinstance(each, int) for each in typed) and any(typed):
            raise ValueError("has only whole numbers; write them with decimal points")
        return typed

    @field_validator("distortion")
    @classmethod
    def _is_opencvs(cls, coefficients: tuple[float, ...]) -> tuple[float, ...]:
        if len(coefficients) not in (0, 4, 5, 8, 12, 14):
            raise ValueError(f"has {len(coefficients)} coefficients, but OpenCV's models have 4, 5, 8, 12 or 14")
        return coefficients

    @model_validator(mode="after")
    def _holds_its_region(self) -> Self:
        x, y, width, height = self.region_px
        if x + width > self.size_px[0] or y + height > self.size_px[1]:
            raise ValueError("region_px reaches beyond size_px; it is x, y, width and height in the calibrated picture")
        return self

    def check_faces(self, eye_point_mm: Array) -> None:
        """Raises a `ValueError` if no camera that is meant for this design eye point can stand where this one does."""
        to_seat, subject = eye_point_mm - self.view.position_mm, f'camera "{self.name}"'
        if (distance_mm := np.linalg.norm(to_seat)) < MIN_DISTANCE_MM:
            raise ValueError(f"{subject} is only {distance_mm:.3g} mm from the eyes; position_mm is in millimetres")
        if not 5 < angle_between_deg(to_seat, UP) < 175:
            raise ValueError(
                f"{subject} is straight above or below the seat; y is up, and cameras in front have negative z"
            )
        if (aside_deg := angle_between_deg(to_seat, self.view.view_from_rig[2])) > MAX_ASIDE_DEG:
            raise ValueError(f"{subject} looks {aside_deg:.0f}° away from the seat; check position_mm and rotation")

    @property
    def fingerprint(self) -> str:
        """A digest of its geometry."""
        return self._digest(GEOMETRY)

    @property
    def region_px(self) -> tuple[int, int, int, int]:
        """The part of the picture that the device sends. The rest is black, so the intrinsics hold as they are."""
        return (isinstance(self.source, BaslerSource) and self.source.region_px) or (0, 0, *self.size_px)

    @cached_property
    def view(self) -> View:
        focal, centre, position = np.array(self.focal_px), np.array(self.centre_px), np.array(self.position_mm)
        distortion = self.distortion if any(self.distortion) else ()
        rotation = rotation_of_vector(np.array(self.rotation))
        return View(self.size_px, focal, centre, position, rotation, distortion, self.mirrored)
