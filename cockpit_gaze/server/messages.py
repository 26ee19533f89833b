"""A sample as the messages of `gaze.proto`."""

from typing import Any

from cockpit_gaze.api import gaze_pb2 as pb
from cockpit_gaze.api.event import Event
from cockpit_gaze.rig import Angles
from cockpit_gaze.tracking import Sample


def gaze_message(sample: Sample) -> pb.StreamGazeResponse:
    point, filtered_point = (vars(ray.point) if ray and ray.point else None for ray in (sample.gaze, sample.filtered))
    position = None
    if sample.head:
        x_mm, y_mm, z_mm = sample.head.eye_position_mm
        position = pb.Position(x_mm=x_mm, y_mm=y_mm, z_mm=z_mm)
    return pb.StreamGazeResponse(**_shared(sample), point=point, filtered_point=filtered_point, eye_position=position)


def angles_message(sample: Sample) -> pb.StreamAnglesResponse:
    return pb.StreamAnglesResponse(
        **_shared(sample),
        head=vars(Angles.of_rotation(sample.head.rig_from_head)) if sample.head else None,
        eye_in_head=_direction(eye_in_head) if (eye_in_head := sample.eye_in_head) else None,
        eye_opening_mm=sample.eye_opening_mm,
        pupil_diameter_mm=sample.pupil_diameter_mm,
    )


def _shared(sample: Sample) -> dict[str, Any]:
    return {
        "frame": sample.frame,
        "time_ns": sample.time_ns,
        "status": f"SAMPLE_STATUS_{sample.status.name}",
        "camera": sample.camera,
        "gaze": _direction(Angles.of_direction(sample.gaze.direction)) if sample.gaze else None,
        "uncertainty_deg": sample.gaze.uncertainty_deg if sample.gaze else None,
        "method": f"GAZE_METHOD_{sample.gaze.method.name}" if sample.gaze else None,
        "filtered_gaze": _direction(Angles.of_direction(sample.filtered.direction)) if sample.filtered else None,
        "events": [_event(event) for event in sample.events],
    }


def _event(event: Event) -> pb.EyeEvent:
    own = {"movement": f"MOVEMENT_{event.movement.name}", "gaze": event.gaze and _direction(event.gaze)}
    return pb.EyeEvent(**vars(event) | own)


def _direction(angles: Angles) -> pb.Direction:
    return pb.Direction(yaw_deg=angles.yaw_deg, pitch_deg=angles.pitch_deg)
