"""Puts a pilot into the rig: turns head and eyes, moves the lids, and keeps the exact truth."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from cockpit_gaze.rig.geometry import Angles, Array, rotation_of_vector, unit
from cockpit_gaze.simulator.eye import Eye
from cockpit_gaze.simulator.heads import BOTTOM, INNER, LOWER_LID, OUTER, TOP, UPPER_LID, Heads
from cockpit_gaze.simulator.pilot import Pilot

NECK_MM = np.array([0.0, -90.0, 90.0])
COUNTER_ROLL = 0.1


@dataclass(frozen=True, eq=False)
class Pose:
    eye_position_mm: Array
    head: Angles
    target_mm: Array
    blink: float = 0.0  # 1 is shut
    squint_mm: float = 0.0  # negative opens the eyes wide
    pupil_radius_mm: float = 2.0
    expression: Mapping[str, float] = field(default_factory=dict)  # anny's facial actions


@dataclass(frozen=True, eq=False)
class Figure:
    """A posed pilot, in the rig's frame. Pairs are (right, left)."""

    pilot: Pilot
    pose: Pose
    vertices_mm: Array
    normals: Array
    strands: Array
    eyes: tuple[Eye, ...]
    landmarks_mm: Array  # in the order of `landmarks.face_model`

    @property
    def gaze(self) -> Array:
        return unit(self.pose.target_mm - self.pose.eye_position_mm)


def posed(heads: Heads, pilot: Pilot, pose: Pose) -> Figure:
    rig_from_head = pose.head.rotation()
    vertices = pilot.vertices_mm + sum(heads.actions_mm[name] * weight for name, weight in pose.expression.items())
    eyes, strands, contours = [], [pilot.worn], []
    for side, centre in enumerate(pilot.eye_centres_mm):
        target = (pose.target_mm - pose.eye_position_mm) @ rig_from_head - centre
        head_from_eye = _eye_rotation(pilot, target, side, pose.head.roll_deg)
        opening_mm = _fit_lids(heads, pilot, pose, vertices, side, Angles.of_direction(target).pitch_deg)
        margin = vertices[heads.margins[side]]
        upper, lower = margin[UPPER_LID], margin[LOWER_LID]
        droop = max(0.0, (pilot.lids.upper_mm - margin[TOP, 1] + centre[1]) / 10)
        strands += [pilot.lashes[0].on(upper, centre, droop), pilot.lashes[1].on(lower, centre, 0.0)]
        contours.append(_contour(upper, lower, side))
        placed = rig_from_head @ centre + pose.eye_position_mm
        eyes.append(Eye(pilot.eyeball, placed, rig_from_head @ head_from_eye, pose.pupil_radius_mm, opening_mm))

    landmarks = np.concatenate([*contours, vertices[heads.features]]) @ rig_from_head.T + pose.eye_position_mm
    rig_from_body = Angles(0.3 * pose.head.yaw_deg, 0.0).rotation()
    with_body = (vertices - NECK_MM) @ rig_from_body.T + rig_from_head @ NECK_MM
    vertices = with_body + heads.follows_head[:, None] * (vertices @ rig_from_head.T - with_body) + pose.eye_position_mm
    segments = np.concatenate(strands)
    segments[..., :3] = segments[..., :3] @ rig_from_head.T + pose.eye_position_mm
    return Figure(pilot, pose, vertices, heads.normals(vertices), segments, tuple(eyes), landmarks)


def _eye_rotation(pilot: Pilot, target_mm: Array, side: int, head_roll_deg: float) -> Array:
    """Turns the eye so that its visual axis, which leaves the cornea's centre, meets the target.

    It takes the shortest way from straight ahead (Listing's law), and undoes a little of the head's roll.
    """
    torsion = Angles(0, 0, -COUNTER_ROLL * head_roll_deg).rotation()
    eye_from_visual = Angles(pilot.kappa.yaw_deg * (1, -1)[side], pilot.kappa.pitch_deg).rotation()
    cornea_mm = np.zeros(3)
    for _ in range(2):
        x, y, z = unit(target_mm - cornea_mm)
        turn = rotation_of_vector(np.array([y, -x, 0]) / np.sinc(np.arccos(-z) / np.pi))
        head_from_eye: Array = turn @ torsion @ eye_from_visual.T
        cornea_mm = -head_from_eye[:, 2] * pilot.eyeball.cornea_depth_mm
    return head_from_eye


def _fit_lids(heads: Heads, pilot: Pilot, pose: Pose, vertices: Array, side: int, pitch_deg: float) -> float:
    """Opens one eye's lids in place and lays them on the eyeball. Returns the gap between them."""
    lids, centre, margin = pilot.lids, pilot.eye_centres_mm[side], heads.margins[side]
    lower_mm = lids.lower_mm + lids.lower_mm_per_deg * pitch_deg + pose.squint_mm / 2 + 1.2 * pose.blink
    upper_mm = min(lids.upper_mm + lids.upper_mm_per_deg * pitch_deg - pose.squint_mm / 2, 8.5)
    opening_mm = max(upper_mm - lower_mm, 0.0) * (1 - pose.blink)
    upper_mm = lower_mm + opening_mm

    blink = heads.actions_mm[("eyeBlinkRight", "eyeBlinkLeft")[side]]
    vertices += blink * max((upper_mm + centre[1] - vertices[margin[TOP], 1]) / blink[margin[TOP], 1], -0.1)

    edge = vertices[margin] - centre
    edge[:, 0] *= lids.widening
    inner, outer = edge[INNER].copy(), edge[OUTER].copy()
    along = np.clip((edge[:, 0] - inner[0]) / (outer[0] - inner[0]), 0, 1)
    rest = pilot.vertices_mm[margin, 1] - centre[1]
    for lid, middle, height_mm in ((LOWER_LID, BOTTOM, lower_mm), (UPPER_LID, TOP, upper_mm)):
        arch = np.sin(np.pi * along[lid]).clip(0) ** 0.75
        edge[lid, 1] = rest[lid] + arch * (height_mm - rest[middle])
    shut_y = np.interp(along[UPPER_LID], along[LOWER_LID], edge[LOWER_LID, 1])
    gap = (edge[UPPER_LID, 1] - shut_y).clip(0)
    edge[UPPER_LID, 1] = shut_y + gap * min(opening_mm / 3, 1.0)

    lid_radius_mm = pilot.eyeball.radius_mm + lids.thickness_mm
    on_ball = -np.sqrt(np.maximum(lid_radius_mm**2 - edge[:, 0] ** 2 - edge[:, 1] ** 2, 25))
    edge[:, 2] += (on_ball - edge[:, 2]) * np.interp(along, [0, 0.25], [0.4, 1])  # the inner corner stands clear
    near, weights = heads.lid_skin[side]
    skin = vertices[near] - centre + weights @ (edge + centre - vertices[margin])
    skin *= np.maximum((pilot.eyeball.radius_mm + 1.7) / np.linalg.norm(skin, axis=1, keepdims=True), 1)
    vertices[near] = skin + centre
    vertices[margin] = edge + centre
    vertices[heads.walls[side]] = unit(edge) * (pilot.eyeball.radius_mm - 0.6) + centre
    return opening_mm


def _contour(upper_mm: Array, lower_mm: Array, side: int) -> Array:
    """Six points around an eye, clockwise from its leftmost corner in a picture of the face."""

    def at(lid_mm: Array, shares: list[float]) -> Array:
        along = np.abs(lid_mm[:, 0] - lid_mm[0, 0]) / abs(lid_mm[-1, 0] - lid_mm[0, 0])
        wanted = np.array(shares) if side else 1 - np.array(shares)
        return np.column_stack([np.interp(wanted, along, axis) for axis in lid_mm.T])

    return np.concatenate([at(upper_mm, [0, 0.33, 0.67, 1]), at(lower_mm, [0.67, 0.33])])
