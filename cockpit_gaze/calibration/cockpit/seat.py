"""Sets a rig's axes from its centre screen or panel, and its origin from the seated operator's eyes."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from cockpit_gaze.calibration.cockpit.cameras import moved
from cockpit_gaze.capture import FrameSet
from cockpit_gaze.errors import GazeError
from cockpit_gaze.landmarks import HeadTracker
from cockpit_gaze.rig import Angles, Array, Panel, Rig
from cockpit_gaze.rig.geometry import angle_between_deg
from cockpit_gaze.rig.saving import RigChanges, pose_fields, rounded, shape_fields
from cockpit_gaze.rig.shapes import Rectangle, Shape

MIN_HEADS, ENOUGH_FRAME_SETS = 5, 20
MAX_SWAY_MM = 50.0
UPRIGHT_DEG = 5.0  # a rig that rests on tape measurements may be out of level by this much
AHEAD_DEG, UPSIDE_DOWN_DEG = 15.0, 45.0


@dataclass(frozen=True, eq=False)
class SeatFit:
    changes: RigChanges
    shift_mm: Array  # of the origin
    sway_mm: float  # the median distance of the eyes from it
    frames: int
    triangulated: bool
    tilt_deg: float | None  # None if the axes were kept


def reference_surface(rig: Rig, number: int | None) -> tuple[str, Shape]:
    """What the axes are squared to: this screen, or else the screen or, failing that, the panel that is most ahead."""
    if number is None and not rig.screens and rig.panels:
        ahead = Angles(0, 0).direction()
        panel = min(rig.panels, key=lambda panel: angle_between_deg(panel.outline_mm.mean(axis=0), ahead))
        return f'panel "{panel.name}"', panel.shape
    screen = rig.centre_screen if number is None else rig.screens_numbered([number])[0]
    return f"screen {screen.number}", screen.shape


def calibrate_seat(
    rig: Rig,
    frame_sets: Iterable[FrameSet],
    screen: int | None = None,
    tilt_deg: float | None = None,
    seat: str | None = None,
) -> SeatFit:
    """`tilt_deg` is how far the screen leans back. Without it, one that is nearly upright in the rig is upright.

    A rig with seats keeps its frame, and only the named seat's eye point moves.
    """
    if (seated := rig.for_seat(seat)).seats:
        others = {each.name for each in rig.cameras} - {each.name for each in seated.cameras}
        fit = _eye_point(seated, (frames.without(others) for frames in frame_sets))
        place = [each.name for each in rig.seats].index(seated.seat_names[0])
        changes = RigChanges(seats={place: {"eye_point_mm": rounded(fit.shift_mm)}})
        return replace(fit, changes=changes, shift_mm=fit.shift_mm - seated.eye_point_mm)
    shape = reference_surface(rig, screen)[1]
    rig_from_shape = shape.axes.T * [1, -1, -1]
    now = Angles.of_rotation(rig_from_shape)
    if tilt_deg is None:
        tilt_deg = -now.pitch_deg if abs(now.pitch_deg) > UPRIGHT_DEG else 0.0
    wanted = Angles(0, -tilt_deg)
    if not isinstance(shape, Rectangle) and abs(now.yaw_deg) > AHEAD_DEG:  # it reaches further round to one side
        wanted = Angles(now.yaw_deg, -tilt_deg, now.roll_deg * (UPRIGHT_DEG < abs(now.roll_deg) < UPSIDE_DOWN_DEG))
    rotation = wanted.rotation() @ rig_from_shape.T
    fit = _eye_point(reframed(rig, rotation, np.zeros(3)).applied(rig), frame_sets)  # only upright faces are found
    return replace(fit, changes=reframed(rig, rotation, -fit.shift_mm), tilt_deg=tilt_deg)


def _eye_point(rig: Rig, frame_sets: Iterable[FrameSet]) -> SeatFit:
    """With the eyes' place as the shift, and no changes yet."""
    tracker = HeadTracker(rig)
    heads = [head for frames in frame_sets if (head := tracker.follow(frames))]
    if len(heads) < MIN_HEADS:
        raise GazeError(
            f"a face was seen in {len(heads)} frame sets, and {MIN_HEADS} are needed; sit in the seat, within"
            f" seat_radius_mm ({rig.seat_radius_mm:g}) of the rig's present eye point"
        )
    paired = [head for head in heads if len(head.observations) > 1]
    if sum(head.disputed_by is not None for head in heads) > len(heads) / 2:
        raise GazeError("the cameras disagree on where the head points; run `calibrate cameras` first")
    eyes_mm = np.array([head.eye_position_mm for head in (paired if len(paired) >= MIN_HEADS else heads)])
    eye_mm = np.median(eyes_mm, axis=0)
    if (sway_mm := float(np.median(np.linalg.norm(eyes_mm - eye_mm, axis=1)))) > MAX_SWAY_MM:
        raise GazeError(f"the eyes moved by about {sway_mm:.0f} mm; sit still, and look ahead")
    return SeatFit(RigChanges(), eye_mm, sway_mm, len(eyes_mm), len(paired) >= MIN_HEADS, None)


def reframed(rig: Rig, rotation: Array, shift_mm: Array) -> RigChanges:
    """The whole rig after a rotation and a shift. A collimated picture is at infinity, so it only turns."""

    def there(points_mm: Array) -> Any:
        return rounded(points_mm @ rotation.T + shift_mm)

    shapes = [each.shape.moved(rotation, shift_mm * (not each.collimated)) for each in rig.screens]
    panels = {place: each.shape for place, each in enumerate(rig.areas) if isinstance(each, Panel)}
    return RigChanges(
        dict(enumerate(map(shape_fields, shapes))),
        {place: pose_fields(moved(each.view, rotation, shift_mm)) for place, each in enumerate(rig.cameras)},
        {place: shape_fields(shape.moved(rotation, shift_mm)) for place, shape in panels.items()},
        there(rig.lamps) if rig.lamps_mm else None,
        points={place: {"position_mm": there(np.array(each.position_mm))} for place, each in enumerate(rig.points)},
    )
