"""How well each possible fault explains a survey: a camera that has moved or mirrors, and a stranger in the seat.

Every view measures the same eyes' position and head's rotation, with Gaussian errors. A fault adds unknowns with wide
priors. The cost of a hypothesis is -2 log of its marginal likelihood, so a fault wins only where it is needed.
"""

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from enum import Enum, auto

import cv2
import numpy as np

from cockpit_gaze.landmarks import Face, FaceObservation
from cockpit_gaze.rig import Array, Rig
from cockpit_gaze.tracking.baseline import OBLIQUE_DEG, HeadPlacement, Survey, joint_covariance
from cockpit_gaze.tracking.profile import Profile

# Standard deviations. Shares are of the distance from a camera.
BUMP_SHARE, BUMP_DEG = 0.04, 15.0
ROTATION_DEG = 5.0, 4.0  # of one view's head rotation: from the front, and more at `OBLIQUE_DEG`
STRANGER_HEAD_SHARE, STRANGER_EYES_SHARE, STRANGER_RADIUS_MM = 0.07, 0.05, 0.35
TAPE_MM, LENS_SHARE = 7.0, 0.05  # of a camera that no baseline knows
CARRIED_MM, CARRIED_SHARE = 2.5, 0.025  # of a profile that was measured with other networks
UNEXPLAINED_COST = 70.0


class FaultKind(Enum):
    NONE = auto()
    MOVED = auto()
    MIRRORED = auto()
    UNEXPLAINED = auto()


@dataclass(frozen=True)
class RigFault:
    kind: FaultKind
    camera: str | None = None  # None is all of them

    def concerns(self, kind: FaultKind, observation: FaceObservation) -> bool:
        return self.kind is kind and self.camera in (None, observation.camera.name)


NO_FAULT = RigFault(FaultKind.NONE)


class Hypotheses:
    def __init__(self, rig: Rig, profile: Profile | None) -> None:
        names = [camera.name for camera in rig.cameras]
        self.faults = [NO_FAULT, RigFault(FaultKind.UNEXPLAINED), RigFault(FaultKind.MIRRORED)]
        self.faults += [RigFault(kind, name) for kind in (FaultKind.MOVED, FaultKind.MIRRORED) for name in names]
        self._head_size, self._baseline = (profile.head_size, profile.baseline) if profile else (1.0, None)
        self._carried = bool(profile and (profile.carried_over or not profile.baseline))
        self._known_share = CARRIED_SHARE * self._carried if profile else STRANGER_HEAD_SHARE

    def costs(self, survey: Survey) -> Array:
        """Shape (faults, 2): for the profile's owner, then for a stranger."""
        observations = survey.observations
        views = [[_View(self._placement(each, face), face) for face in _both_ways(each)] for each in observations]
        positions, rotations, by_corneas, costs = [], [], None, np.zeros((len(self.faults), 2))
        if survey.corneas and (usual := self._usual_corneas(survey)):
            (distance_mm, radius_mm), (distance_error_mm, radius_error_mm) = usual
            by_corneas = distance_mm / survey.corneas.span, distance_error_mm / distance_mm
            costs += self._radius_costs(survey, survey.corneas.radius_mm - radius_mm, radius_error_mm)
        for fault in self.faults:
            own = [
                pair[fault.concerns(FaultKind.MIRRORED, each)] for pair, each in zip(views, observations, strict=True)
            ]
            moved = [fault.concerns(FaultKind.MOVED, each) for each in observations]
            positions.append(self._positions(own, moved, by_corneas))
            rotations.append(_rotations(own, moved))
        (position_costs, volumes), (rotation_costs, rotation_volumes) = _gaussian(positions), _gaussian(rotations)
        costs += position_costs + volumes + rotation_costs + rotation_volumes
        costs[1] = volumes[0] + rotation_volumes[0] + UNEXPLAINED_COST
        return costs

    def chi2(self, pair: Sequence[FaceObservation], stranger: bool) -> float:
        """The χ² of two views' positions, with three degrees of freedom. It is quick, and says when a survey is due."""
        first, second = (self._placement(each, each.face) for each in pair)
        gap_mm, by_size = first.position_mm - second.position_mm, first.sight_mm - second.sight_mm
        by_size *= STRANGER_HEAD_SHARE if stranger else self._known_share
        covariance = first.covariance_mm2 + second.covariance_mm2 + np.outer(by_size, by_size)
        return float(gap_mm @ np.linalg.solve(covariance, gap_mm))

    def widest_gap_deg(self, survey: Survey, unused: Collection[str]) -> float:
        """The widest gap between two views' positions, as seen from a camera."""
        placements = [
            self._placement(each, each.face) for each in survey.observations if each.camera.name not in unused
        ]
        gap_mm = max(math.dist(one.position_mm, other.position_mm) for one in placements for other in placements)
        return math.degrees(gap_mm / math.hypot(*placements[0].sight_mm))

    def _placement(self, observation: FaceObservation, face: Face) -> HeadPlacement:
        name, baseline = observation.camera.name, self._baseline
        placement = HeadPlacement.of(face, self._head_size, observation.eye_point_mm)
        if baseline and name in baseline.offsets_mm:
            placement = baseline.corrected(name, placement)
            slack_mm, slack_share = (CARRIED_MM, CARRIED_SHARE / 2) if self._carried else (0, 0)
        else:
            slack_mm, slack_share = TAPE_MM, LENS_SHARE
        if not slack_mm:
            return placement
        slack_mm2 = slack_mm**2 * np.eye(3) + slack_share**2 * np.outer(placement.sight_mm, placement.sight_mm)
        return replace(placement, covariance_mm2=placement.covariance_mm2 + slack_mm2)

    def _usual_corneas(self, survey: Survey) -> tuple[Array, Array] | None:
        """The distance between the owner's corneas and their radius, and the standard deviations of both."""
        if not (self._baseline and (known_mm := self._baseline.corneas_mm)):
            return None
        own_mm = known_mm.get(survey.observations[0].camera.name)
        usual_mm = np.array(own_mm) if own_mm else np.mean(list(known_mm.values()), axis=0)
        return usual_mm, np.multiply(self._baseline.corneas_error_mm, 1 + 2 * self._carried + (own_mm is None))

    def _radius_costs(self, survey: Survey, excess_mm: float, error_mm: float) -> Array:
        """A faulty camera among the two that measured the radius falsifies it as much as a stranger does."""
        falsified = [any(fault.concerns(fault.kind, each) for each in survey.observations[:2]) for fault in self.faults]
        falsified[0] = False
        variances_mm2 = error_mm**2 + STRANGER_RADIUS_MM**2 * np.add.outer(falsified, [0, 1])
        return excess_mm**2 / variances_mm2 + np.log(variances_mm2 / error_mm**2)

    def _positions(
        self, views: Sequence["_View"], moved: Sequence[bool], by_corneas: tuple[float, float] | None
    ) -> tuple[Array, Array]:
        """The measurements, and their covariance for the owner and for a stranger.

        `by_corneas` is the eyes' range if they are the owner's, and its relative standard deviation.
        """
        placements = [each.placement for each in views]
        positions_mm, sights_mm = [each.position_mm for each in placements], [each.sight_mm for each in placements]
        blocks = [
            each.covariance_mm2 + bumped * BUMP_SHARE**2 * (each.sight_mm @ each.sight_mm) * (np.eye(3) - each.along)
            for each, bumped in zip(placements, moved, strict=True)
        ]
        eyes_mm2 = np.zeros((3, 3))
        if by_corneas:  # one more measurement, along the frontal line of sight alone
            frontal, (range_mm, share) = placements[0], by_corneas
            sight_mm = frontal.sight_mm * range_mm / math.hypot(*frontal.sight_mm)
            positions_mm, sights_mm = [*positions_mm, views[0].face.camera_mm + sight_mm], [*sights_mm, sight_mm]
            blocks.append(range_mm**2 * (share**2 * frontal.along + np.eye(3) - frontal.along))
            eyes_mm2 = (STRANGER_EYES_SHARE * range_mm) ** 2 * frontal.along
        covariance, by_size = joint_covariance(blocks), np.outer(*[np.concatenate(sights_mm)] * 2)
        covariances = covariance + np.multiply.outer([self._known_share**2, STRANGER_HEAD_SHARE**2], by_size)
        covariances[1, -3:, -3:] += eyes_mm2
        return np.concatenate(positions_mm), covariances


@dataclass(frozen=True, eq=False)
class _View:
    placement: HeadPlacement
    face: Face


def _both_ways(observation: FaceObservation) -> tuple[Face, Face]:
    return observation.face, observation.face.mirrored(observation.camera.view)


def _rotations(views: Sequence[_View], moved: Sequence[bool]) -> tuple[Array, Array]:
    """Each view's rotation vector from the first's, in degrees, and their covariance."""
    turns = [cv2.Rodrigues(each.face.rig_from_head @ views[0].face.rig_from_head.T)[0] for each in views]
    sds_deg = [
        ROTATION_DEG[0] + ROTATION_DEG[1] * (each.face.turn_deg / OBLIQUE_DEG) ** 2 + BUMP_DEG * bumped
        for each, bumped in zip(views, moved, strict=True)
    ]
    return np.degrees(turns).ravel(), joint_covariance([each**2 * np.eye(3) for each in sds_deg])[None]


def _gaussian(cases: Sequence[tuple[Array, Array]]) -> tuple[Array, Array]:
    """Each case's χ² and log determinant, for each of its covariances."""
    values, covariances = np.array([each[0] for each in cases])[:, None], np.array([each[1] for each in cases])
    solved = np.linalg.solve(covariances, values[..., None])[..., 0]
    return np.vecdot(values, solved), np.linalg.slogdet(covariances)[1]
