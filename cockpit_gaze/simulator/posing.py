"""Puts a pilot into the rig: turns head and eyes, moves the lids, and keeps the exact truth."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np
from scipy.spatial.distance import cdist

from cockpit_gaze.rig.geometry import Angles, Array, rotation_of_vector, unit
from cockpit_gaze.simulator.eye import Eye
from cockpit_gaze.simulator.heads import BOTTOM, INNER, LOWER_LID, OUTER, TOP, UPPER_LID, Heads, interpolated
from cockpit_gaze.simulator.pilot import Pilot

NECK_MM = np.array([0.0, -90.0, 90.0])
COUNTER_ROLL = 0.1
CLEARANCE_MM = 0.9  # the least between a lid and the centre of a pupil that sees


@dataclass(frozen=True, eq=False)
class PilotPose:
    eye_position_mm: Array
    head: Angles
    target_mm: Array
    blink: float = 0.0  # 1 is shut
    squint_mm: float = 0.0  # negative opens the eyes wide
    pupil_radius_mm: float = 2.0
    expression: Mapping[str, float] = field(default_factory=dict)  # anny's facial actions


@dataclass(frozen=True, eq=False)
class PosedPilot:
    """A posed pilot, in the rig's frame. Pairs are (right, left)."""

    pilot: Pilot
    pose: PilotPose
    vertices_mm: Array
    normals: Array
    shading: Array  # per vertex: a factor on the skin's reflectance
    unfolded: Array  # per vertex: how far a lowered lid shows skin that the pilot's photo does not
    strands: Array
    eyes: tuple[Eye, ...]
    landmarks_mm: Array  # in the order of `landmarks.face_model`

    @property
    def gaze(self) -> Array:
        return unit(self.pose.target_mm - self.pose.eye_position_mm)

    @property
    def lids_mm(self) -> Array:
        """(eyes, 6, 3): the landmarks around each eye."""
        return self.landmarks_mm[:12].reshape(2, 6, 3)

    def landmarks_seen_mm(self, camera_mm: Array) -> Array:
        """Those of the eyes are moved by the lenses before them."""
        seen_mm = [eye.apparent_mm(own, camera_mm) for eye, own in zip(self.eyes, self.lids_mm, strict=True)]
        return np.concatenate([*seen_mm, self.landmarks_mm[12:]])


def posed(heads: Heads, pilot: Pilot, pose: PilotPose) -> PosedPilot:
    rig_from_head, shade = pose.head.rotation(), pilot.shading
    vertices = pilot.vertices_mm + sum(heads.actions_mm[name] * weight for name, weight in pose.expression.items())
    eyes, strands, contours = [], [pilot.worn], []
    shading, unfolded = np.ones(len(vertices)), np.zeros(len(vertices))
    for side, centre in enumerate(pilot.eye_centres_mm):
        lens = pilot.eyewear.lenses[side] if pilot.eyewear else None
        target = (pose.target_mm - pose.eye_position_mm) @ rig_from_head
        head_from_eye = _eye_rotation(pilot, target, side, pose.head.roll_deg)
        pitch_deg = Angles.of_direction(-head_from_eye[:, 2]).pitch_deg + pilot.kappa.pitch_deg
        pupil_y_mm = -head_from_eye[1, 2] * pilot.eyeball.iris_depth_mm
        opening_mm = _fit_lids(heads, pilot, pose, vertices, side, pitch_deg, pupil_y_mm)
        margin, near = vertices[heads.margins[side]], heads.lid_skin[side][0]
        upper, lower = margin[UPPER_LID], margin[LOWER_LID]
        droop = max(0.0, (pilot.lids.upper_mm - margin[TOP, 1] + centre[1]) / 10)
        strands += [pilot.lashes[0].on(upper, centre, droop), pilot.lashes[1].on(lower, centre, 0.0)]
        contours.append(_contour(upper, lower, side))

        above, from_margin_mm = heads.on_upper_lid[near], cdist(vertices[near], margin).min(axis=1)
        lash_line = shade.lash_line * np.where(above, 1, shade.lower_lash_line)
        shading[near] *= 1 - lash_line * np.exp(-((from_margin_mm / shade.lash_line_mm) ** 2))
        shading[heads.walls[side][UPPER_LID]] *= 1 - 0.8 * shade.lash_line
        fold = np.interp(heads.from_lids_mm[near], [0, 1.5, 7, 12], [0, 1, 1, 0])
        unfolded[near] += above * min(1.3 * droop, 0.9) * fold
        eyes.append(
            Eye(
                pilot.eyeball,
                rig_from_head @ centre + pose.eye_position_mm,
                rig_from_head @ head_from_eye,
                pose.pupil_radius_mm,
                opening_mm,
                tuple(pilot.pupil_offsets_mm[side] + pilot.pupil_drifts[side] * (pose.pupil_radius_mm - 2)),
                lens and lens.moved(rig_from_head, pose.eye_position_mm),
                float(margin[TOP, 1] - centre[1] - pupil_y_mm),
            )
        )

    normals, (x, y, z) = heads.normals(vertices), heads.average_mm.T
    shading *= np.exp(-shade.per_hollow_mm * np.clip(heads.concavity_mm(vertices, normals), 0, 4))
    shading[(np.abs(x) < 45) & (y < -25) & (y > -115) & (normals[:, 2] > 0.3) & (z < 40)] *= 0.3  # inside the mouth

    landmarks = np.concatenate([*contours, vertices[heads.features]]) @ rig_from_head.T + pose.eye_position_mm
    rig_from_body, follows = Angles(0.3 * pose.head.yaw_deg, 0.0).rotation(), heads.follows_head[:, None]
    with_body = (vertices - NECK_MM) @ rig_from_body.T + rig_from_head @ NECK_MM
    vertices = with_body + follows * (vertices @ rig_from_head.T - with_body) + pose.eye_position_mm
    normals = unit(follows * (normals @ rig_from_head.T) + (1 - follows) * (normals @ rig_from_body.T))
    segments = np.concatenate(strands)
    segments[..., :3] = segments[..., :3] @ rig_from_head.T + pose.eye_position_mm
    return PosedPilot(pilot, pose, vertices, normals, shading, unfolded, segments, tuple(eyes), landmarks)


def _eye_rotation(pilot: Pilot, target_mm: Array, side: int, head_roll_deg: float) -> Array:
    """Turns the eye so that its visual axis, which leaves the cornea's centre, meets the target through any lens.

    It takes the shortest way from straight ahead (Listing's law), and undoes a little of the head's roll.
    """
    torsion = Angles(0, 0, -COUNTER_ROLL * head_roll_deg).rotation()
    eye_from_visual = Angles(pilot.kappa.yaw_deg * (1, -1)[side], pilot.kappa.pitch_deg).rotation()
    cornea_mm = centre_mm = pilot.eye_centres_mm[side]
    for _ in range(2):
        lenses = pilot.eyewear and pilot.eyewear.lenses
        x, y, z = lenses[side].aimed(cornea_mm, target_mm)[0] if lenses else unit(target_mm - cornea_mm)
        turn = rotation_of_vector(np.array([y, -x, 0]) / np.sinc(np.arccos(-z) / np.pi))
        head_from_eye: Array = turn @ torsion @ eye_from_visual.T
        cornea_mm = centre_mm - head_from_eye[:, 2] * pilot.eyeball.cornea_depth_mm
    return head_from_eye


def _fit_lids(
    heads: Heads, pilot: Pilot, pose: PilotPose, vertices: Array, side: int, pitch_deg: float, pupil_y_mm: float
) -> float:
    """Opens one eye's lids in place and lays them on the eyeball. Returns the gap between them.

    Unless they blink, they follow the gaze at least so far that the pupil can see.
    """
    lids, centre, margin = pilot.lids, pilot.eye_centres_mm[side], heads.margins[side]
    lower_mm = min(lids.lower_mm + lids.lower_mm_per_deg * pitch_deg + pose.squint_mm / 2, pupil_y_mm - CLEARANCE_MM)
    upper_mm = max(lids.upper_mm + lids.upper_mm_per_deg * pitch_deg - pose.squint_mm / 2, pupil_y_mm + CLEARANCE_MM)
    opening_mm = (min(upper_mm, 8.5) - lower_mm) * (1 - pose.blink)
    lower_mm += 1.2 * pose.blink
    upper_mm = lower_mm + opening_mm

    blink = heads.actions_mm[("eyeBlinkRight", "eyeBlinkLeft")[side]]
    vertices += blink * np.clip((upper_mm + centre[1] - vertices[margin[TOP], 1]) / blink[margin[TOP], 1], -0.1, 1.1)

    edge = vertices[margin] - centre
    edge[:, 0] *= lids.widening
    inner, outer = edge[INNER].copy(), edge[OUTER].copy()
    along = np.clip((edge[:, 0] - inner[0]) / (outer[0] - inner[0]), 0, 1)
    rest = pilot.vertices_mm[margin, 1] - centre[1] + lids.slant_mm * (2 * along - 1)
    rest += lids.corners_mm_per_deg * pitch_deg * (0.5 + along)
    for lid, middle, height_mm, skew in ((LOWER_LID, BOTTOM, lower_mm, -0.1), (UPPER_LID, TOP, upper_mm, lids.skew)):
        arch = np.sin(np.pi * along[lid] ** np.exp(-skew)).clip(0) ** 0.75
        edge[lid, 1] = rest[lid] + arch * (height_mm - rest[middle])
    shut_y = np.interp(along[UPPER_LID], along[LOWER_LID], edge[LOWER_LID, 1])
    gap = (edge[UPPER_LID, 1] - shut_y).clip(0)
    edge[UPPER_LID, 1] = shut_y + gap * min(opening_mm / 3, 1.0)

    lid_radius_mm = pilot.eyeball.radius_mm + lids.thickness_mm
    on_ball = -np.sqrt(np.maximum(lid_radius_mm**2 - edge[:, 0] ** 2 - edge[:, 1] ** 2, 25))
    edge[:, 2] += (on_ball - edge[:, 2]) * np.interp(along, [0, 0.25], [0.4, 1])  # the inner corner stands clear
    near, weights = heads.lid_skin[side]
    skin = vertices[near] - centre + weights @ (edge + centre - vertices[margin])
    fold = heads.on_upper_lid[near] * np.interp(heads.from_lids_mm[near], [1.5, 5, 8, 15], [0, 1, 1, 0])
    skin -= np.outer(fold * lids.hood_mm, (0, 0.7, 1))
    skin *= np.maximum((pilot.eyeball.radius_mm + 1.9) / np.linalg.norm(skin, axis=1, keepdims=True), 1)
    vertices[near] = skin + centre
    vertices[margin] = edge + centre
    vertices[heads.walls[side]] = unit(edge) * (pilot.eyeball.radius_mm - 0.6) + centre
    return opening_mm


def _contour(upper_mm: Array, lower_mm: Array, side: int) -> Array:
    """Six points around an eye, clockwise from its leftmost corner in a picture of the face."""

    def at(lid_mm: Array, shares: list[float]) -> Array:
        along = np.abs(lid_mm[:, 0] - lid_mm[0, 0]) / abs(lid_mm[-1, 0] - lid_mm[0, 0])
        return interpolated(np.array(shares) if side else 1 - np.array(shares), along, lid_mm)

    return np.concatenate([at(upper_mm, [0, 0.33, 0.67, 1]), at(lower_mm, [0.67, 0.33])])
