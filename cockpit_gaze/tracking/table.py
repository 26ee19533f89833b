"""Samples as a CSV file."""

import csv
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

from cockpit_gaze.api import Status
from cockpit_gaze.files import replacing
from cockpit_gaze.rig import Angles
from cockpit_gaze.tracking.sample import Sample

# fmt: off
COLUMNS = (
    "frame", "time_s", "status", "screen", "x_px", "y_px", "gaze_yaw_deg", "gaze_pitch_deg", "uncertainty_deg",
    "camera", "head_yaw_deg", "head_pitch_deg", "head_roll_deg", "eye_x_mm", "eye_y_mm", "eye_z_mm",
    "eye_in_head_yaw_deg", "eye_in_head_pitch_deg", "eye_opening_mm",
)
# fmt: on


def write_samples(samples: Iterable[Sample], path: Path) -> Counter[Status]:
    """Returns how many samples had each status. If the samples end in an error, nothing is written."""
    statuses: Counter[Status] = Counter()
    with replacing(path) as scratch, scratch.open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, COLUMNS)
        writer.writeheader()
        for sample in samples:
            writer.writerow({name: f"{cell:.3f}" if isinstance(cell, float) else cell for name, cell in _row(sample)})
            statuses[sample.status] += 1
    return statuses


def _row(sample: Sample) -> Iterable[tuple[str, object]]:
    yield from (("frame", sample.frame), ("status", sample.status), ("camera", sample.camera))
    yield "eye_opening_mm", sample.eye_opening_mm
    if sample.time_ns is not None:
        yield "time_s", "{}.{:09}".format(*divmod(sample.time_ns, 10**9))
    if sample.head:
        yield from _angles("head", Angles.of_rotation(sample.head.rig_from_head), roll=True)
        yield from zip(("eye_x_mm", "eye_y_mm", "eye_z_mm"), sample.head.eye_position_mm.tolist(), strict=True)
    if sample.gaze and (eye_in_head := sample.eye_in_head):
        yield from _angles("gaze", Angles.of_direction(sample.gaze.direction))
        yield from _angles("eye_in_head", eye_in_head)
        yield "uncertainty_deg", sample.gaze.uncertainty_deg
        if sample.gaze.point:
            yield from vars(sample.gaze.point).items()


def _angles(prefix: str, angles: Angles, roll: bool = False) -> Iterable[tuple[str, float]]:
    return ((f"{prefix}_{name}", value) for name, value in vars(angles).items() if roll or name != "roll_deg")
