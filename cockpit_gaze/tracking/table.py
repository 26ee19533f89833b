"""A sample laid flat: as the `Sample` message, and from that as a table's row, for `track` and `export` alike."""

from typing import Any

from cockpit_gaze.api import gaze_pb2 as pb
from cockpit_gaze.api.sample import Event
from cockpit_gaze.rig import Angles
from cockpit_gaze.tracking.sample import TrackingResult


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
