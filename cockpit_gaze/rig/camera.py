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
    """The settings of a Basler camera."""

    kind: Literal["basler"]
    """Chooses a Basler camera, which needs the `basler` extra."""
    transport: Transport
    """Only this transport is searched for the camera."""
    serial: str = Field(coerce_numbers_to_str=True)
    """The serial number, which `doctor` lists."""
    settings: RelativePath | None = None
    """A `.pfs` file from pylon Viewer. It loads first, and the other keys override it."""
    exposure_us: float | None = Field(default=None, gt=0)
    """Turns automatic exposure off. Without it, the camera keeps its own setting."""
    gain_db: float | None = None
    """Turns automatic gain off. Without it, the camera keeps its own setting."""
    gain_raw: int | None = Field(default=None, ge=0)
    """In place of `gain_db`, for most classic GigE models. Its scale differs from model to model."""
    region_px: tuple[Offset, Offset, Extent, Extent] | None = None
    """The x, y, width and height of the only part of the calibrated picture that the camera sends."""
    trigger: Literal["software", "hardware", "action", "free"] = "software"
    """What starts an exposure."""
    trigger_line: int = Field(default=1, ge=1, le=8)
    """The input of the hardware trigger."""
    trigger_edge: Literal["rising", "falling"] = "rising"
    """The edge of the hardware trigger's pulse."""
    action_key: int = Field(default=int.from_bytes(b"gaze"), ge=0, lt=2**31)
    """The device key of action commands. Give two rigs on one subnet different keys."""
    ptp: bool = False
    """Turns the Precision Time Protocol on. It is for GigE cameras only."""
    host_port_mbit_s: float | None = Field(default=None, gt=0)
    """The speed of the computer's network port, for the bandwidth check. Without it, that of the camera's link."""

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
    """A camera that OpenCV opens."""

    kind: Literal["webcam"]
    """Chooses a webcam."""
    device: int | RelativePath = 0
    """Its index or its path. The path of a video file plays that video."""


class Camera(RigPart):
    """One camera's lens, place and device."""

    name: str
    """It also names the camera's footage in a recording."""
    size_px: tuple[Length, Length]
    """The width and height of the calibrated picture."""
    focal_px: tuple[Focal, Focal]
    """OpenCV's fx and fy."""
    centre_px: tuple[Coordinate, Coordinate]
    """OpenCV's cx and cy, the principal point."""
    distortion: tuple[Annotated[float, Field(ge=-1000, le=1000)], ...] = ()
    """OpenCV's distortion coefficients. Without them, the lens counts as not measured."""
    position_mm: Vector
    """The camera's centre, in the rig's frame."""
    rotation: Vector
    """The Rodrigues vector of the rotation from the rig's frame to the camera's."""
    mirrored: bool = Field(default=False, exclude_if=operator.not_)
    """Whether the camera swaps left and right. The other keys then describe the picture flipped back."""
    source: Annotated[BaslerSource | WebcamSource, Field(discriminator="kind")] | None = None
    """The device. Only live tracking needs it."""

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
