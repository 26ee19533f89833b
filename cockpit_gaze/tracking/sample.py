"""What the pipeline says of one frame set, and the message that it becomes. What was not measured is None."""

from dataclasses import dataclass
from typing import Any

from cockpit_gaze.api import Method, Status, TrackerWarning
from cockpit_gaze.api import gaze_pb2 as pb
from cockpit_gaze.api.sample import Event
from cockpit_gaze.gazenet import EyeRays, GazePrediction
from cockpit_gaze.landmarks import Head
from cockpit_gaze.rig import Angles, Array, ScreenPoint
from cockpit_gaze.rig.area import PanelPoint
from cockpit_gaze.tracking.baseline import Survey


@dataclass(frozen=True, eq=False)
class Ray:
    """From the point between the eyes."""

    direction: Array
    point: ScreenPoint | None
    areas: tuple[str, ...]  # those that it hits, the smallest first


@dataclass(frozen=True, eq=False)
class Gaze(Ray):
    uncertainty_deg: float
    method: Method
    predictions: tuple[GazePrediction, ...]  # with `rays`, what it was fused from
    rays: EyeRays | None
    panel_point: PanelPoint | None = None


@dataclass(frozen=True, eq=False)
class TrackingResult:
    frame: int
    time_ns: int | None
    status: Status
    head: Head | None = None
    gaze: Gaze | None = None
    eye_opening_mm: float | None = None
    pupil_diameter_mm: float | None = None
    head_areas: tuple[str, ...] = ()  # those that the head points at
    filtered: Ray | None = None
    events: tuple[Event, ...] = ()  # those that this sample made final
    warnings: tuple[TrackerWarning, ...] = ()
    survey: Survey | None = None  # taken now and then

    @property
    def areas(self) -> tuple[str, ...]:
        return self.gaze.areas if self.gaze else ()

    @property
    def camera(self) -> str | None:
        """The most frontal camera that was of use."""
        if self.gaze:
            return self.gaze.predictions[0].observation.camera.name
        return self.head.observations[0].camera.name if self.head else None

    @property
    def eye_in_head(self) -> Angles | None:
        if self.head is None or self.gaze is None:
            return None
        return Angles.of_direction(self.gaze.direction @ self.head.rig_from_head)


def message_of(sample: TrackingResult, **more: Any) -> pb.Sample:
    """`more` has the fields that the pipeline does not know, such as the seat."""
    fields: dict[str, Any] = {
        "frame": sample.frame,
        "time_ns": sample.time_ns,
        "status": f"SAMPLE_STATUS_{sample.status.name}",
        "camera": sample.camera,
        "events": map(_event, sample.events),
        "warnings": map(vars, sample.warnings),
        "areas": sample.areas,
        "head_areas": sample.head_areas,
        "eye_in_head": _direction(sample.eye_in_head),
        "eye_opening_mm": sample.eye_opening_mm,
        "pupil_diameter_mm": sample.pupil_diameter_mm,
    }
    if sample.head:
        fields["head"] = vars(Angles.of_rotation(sample.head.rig_from_head))
        fields["eye_position"] = dict(zip(("x_mm", "y_mm", "z_mm"), sample.head.eye_position_mm.tolist(), strict=True))
    if sample.gaze:
        fields |= {"uncertainty_deg": sample.gaze.uncertainty_deg, "method": f"GAZE_METHOD_{sample.gaze.method.name}"}
        fields["panel_point"] = sample.gaze.panel_point and vars(sample.gaze.panel_point)
    for prefix, ray in (("", sample.gaze), ("filtered_", sample.filtered)):
        if ray:
            fields[f"{prefix}gaze"] = _direction(Angles.of_direction(ray.direction))
            fields[f"{prefix}point"] = ray.point and vars(ray.point)
    return pb.Sample(**fields, **more)


def _event(event: Event) -> pb.EyeEvent:
    own: dict[str, Any] = {"movement": f"MOVEMENT_{event.movement.name}", "gaze": _direction(event.gaze)}
    return pb.EyeEvent(**vars(event) | own)


def _direction(angles: Angles | None) -> pb.Direction | None:
    return pb.Direction(yaw_deg=angles.yaw_deg, pitch_deg=angles.pitch_deg) if angles else None
