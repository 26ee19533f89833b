"""Sets a rig's axes from its centre screen, and its origin from the seated operator's eyes."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from cockpit_gaze.calibration.cockpit.cameras import moved
from cockpit_gaze.capture import FrameSet
from cockpit_gaze.errors import GazeError
from cockpit_gaze.landmarks import HeadTracker
from cockpit_gaze.rig import Angles, Array, Panel, Rig, Screen
from cockpit_gaze.rig.geometry import cross, nearest_rotation, unit
from cockpit_gaze.rig.saving import RigChanges, panel_fields, pose_fields, rounded

MIN_HEADS, ENOUGH_FRAME_SETS = 5, 20
MAX_SWAY_MM = 50.0
UPRIGHT_DEG = 5.0  # a rig that rests on tape measurements may be out of level by this much


@dataclass(frozen=True, eq=False)
class SeatFit:
    changes: RigChanges
    shift_mm: Array  # of the origin
    sway_mm: float  # the median distance of the eyes from it
    frames: int
    triangulated: bool
    tilt_deg: float


def calibrate_seat(rig: Rig, frame_sets: Iterable[FrameSet], screen: Screen, tilt_deg: float | None) -> SeatFit:
    """`tilt_deg` is how far the screen leans back. Without it, one that is nearly upright in the rig is upright."""
    across, down = unit(screen.sides_mm)
    if tilt_deg is None:
        tilt_deg = -Angles.of_direction(cross(across, down)).pitch_deg
        tilt_deg = tilt_deg if abs(tilt_deg) > UPRIGHT_DEG else 0.0
    rotation = Angles(0, -tilt_deg).rotation() @ nearest_rotation(np.array([across, -down, cross(down, across)]))
    tracker = HeadTracker(reframed(rig, rotation, np.zeros(3)).applied(rig))  # faces must be upright to be found
    heads = [head for frames in frame_sets if (head := tracker.follow(frames))]
    if len(heads) < MIN_HEADS:
        raise GazeError(
            f"a face was seen in {len(heads)} frame sets, and {MIN_HEADS} are needed; sit in the seat, within"
            f" seat_radius_mm ({rig.seat_radius_mm:g}) of the rig's present origin"
        )
    paired = [head for head in heads if len(head.observations) > 1]
    if sum(head.disputed_by is not None for head in heads) > len(heads) / 2:
        raise GazeError("the cameras disagree on where the head points; run `calibrate cameras` first")
    eyes_mm = np.array([head.eye_position_mm for head in (paired if len(paired) >= MIN_HEADS else heads)])
    eye_mm = np.median(eyes_mm, axis=0)
    if (sway_mm := float(np.median(np.linalg.norm(eyes_mm - eye_mm, axis=1)))) > MAX_SWAY_MM:
        raise GazeError(f"the eyes moved by about {sway_mm:.0f} mm; sit still, and look at the centre screen")
    return SeatFit(reframed(rig, rotation, -eye_mm), eye_mm, sway_mm, len(eyes_mm), len(paired) >= MIN_HEADS, tilt_deg)


def reframed(rig: Rig, rotation: Array, shift_mm: Array) -> RigChanges:
    def there(points_mm: Array) -> Array:
        points: Array = points_mm @ rotation.T + shift_mm
        return points

    return RigChanges(
        {place: panel_fields(there(each.corners_mm)) for place, each in enumerate(rig.screens)},
        {place: pose_fields(moved(each.view, rotation, shift_mm)) for place, each in enumerate(rig.cameras)},
        {
            place: panel_fields(there(each.corners_mm))
            for place, each in enumerate(rig.areas)
            if isinstance(each, Panel)
        },
        rounded(there(rig.lamps)) if rig.lamps_mm else None,
    )
