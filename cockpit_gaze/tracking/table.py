"""Samples as a CSV file."""

import csv
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

from cockpit_gaze.api import Status
from cockpit_gaze.files import replacing
from cockpit_gaze.rig import Angles
from cockpit_gaze.tracking.sample import Sample

FORMAT_VERSION = 1
# fmt: off
COLUMNS = (
    "frame", "time_s", "status", "screen", "x_px", "y_px", "gaze_yaw_deg", "gaze_pitch_deg", "uncertainty_deg",
    "camera", "head_yaw_deg", "head_pitch_deg", "head_roll_deg", "eye_x_mm", "eye_y_mm", "eye_z_mm",
    "eye_in_head_yaw_deg", "eye_in_head_pitch_deg", "eye_opening_mm", "pupil_diameter_mm", "method", "areas",
    "head_areas",
    "filtered_yaw_deg", "filtered_pitch_deg", "filtered_screen", "filtered_x_px", "filtered_y_px", "format_version",
)
# fmt: on


def write_samples(samples: Iterable[Sample], path: Path) -> Counter[Status]:
    """Returns how many samples had each status. If the samples end in an error, nothing is written."""
    statuses: Counter[Status] = Counter()
    with replacing(path) as scratch, scratch.open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, COLUMNS)
        writer.writeheader()
        for sample in samples:
            writer.writerow(_row(sample))
            statuses[sample.status] += 1
    return statuses


def _row(sample: Sample) -> dict[str, object]:
    row: dict[str, object] = {
        "frame": sample.frame,
        "status": sample.status,
        "camera": sample.camera,
        "eye_opening_mm": sample.eye_opening_mm,
        "pupil_diameter_mm": sample.pupil_diameter_mm,
        "areas": "|".join(sample.areas),
        "head_areas": "|".join(sample.head_areas),
        "format_version": FORMAT_VERSION,
    }
    if sample.time_ns is not None:
        row["time_s"] = "{}.{:09}".format(*divmod(sample.time_ns, 10**9))
    if sample.head:
        head = Angles.of_rotation(sample.head.rig_from_head)
        row |= _direction("head", head) | {"head_roll_deg": head.roll_deg}
        row |= zip(("eye_x_mm", "eye_y_mm", "eye_z_mm"), sample.head.eye_position_mm.tolist(), strict=True)
    if sample.gaze and (eye_in_head := sample.eye_in_head):
        row |= _direction("gaze", Angles.of_direction(sample.gaze.direction)) | _direction("eye_in_head", eye_in_head)
        row |= {"uncertainty_deg": sample.gaze.uncertainty_deg, "method": sample.gaze.method}
        if sample.gaze.point:
            row |= vars(sample.gaze.point)
    if sample.filtered:
        row |= _direction("filtered", Angles.of_direction(sample.filtered.direction))
        if sample.filtered.point:
            row |= {f"filtered_{name}": value for name, value in vars(sample.filtered.point).items()}
    return {name: f"{cell:.3f}" if isinstance(cell, float) else cell for name, cell in row.items()}


def _direction(prefix: str, angles: Angles) -> dict[str, float]:
    return {f"{prefix}_yaw_deg": angles.yaw_deg, f"{prefix}_pitch_deg": angles.pitch_deg}
