"""Watches whether the cameras still agree with each other and with the profile, and decides what to go on without."""

import math
from collections import deque
from collections.abc import Mapping

import numpy as np

from cockpit_gaze.landmarks import Head
from cockpit_gaze.landmarks.search import STILL_NS
from cockpit_gaze.rig import Array, Rig
from cockpit_gaze.rig.geometry import cross, unit
from cockpit_gaze.tracking.baseline import Survey
from cockpit_gaze.tracking.hypotheses import NO_FAULT, FaultKind, Hypotheses, RigFault
from cockpit_gaze.tracking.profile import Profile

# Between surveys: as a rule, while a fault holds, and until a newcomer's corneas have been seen.
SURVEY_PERIOD_NS, FAULTY_PERIOD_NS, HURRIED_PERIOD_NS = 2_000_000_000, 330_000_000, 95_000_000
HURRIED_SURVEYS = 12
SUSPECT_CHI2 = 9.0
# Costs, in -2 log likelihood.
CHANGE_COST = 4.0  # in each survey, since one pose repeats its errors
JUMP_COST, FORGETTING = 8.0, 2.0
FIRST_LEAD, DECISIVE, SETTLED_LEAD, MAX_LEAD, MAX_STEP = 8.0, 12.0, 24.0, 30.0, 20.0
MIN_EXTRA_DEG, EXTRA_PER_GAP = 4.0, 1.3  # another person's profile errs by about the first
JUMP_MM, JUMP_RATIO, JUMP_NS = 10.0, 4.0, 100_000_000  # of the face in the picture, from one frame set to the next
SHAPES, MAX_SHAPE_MM = 7, 2.4  # simulated people differ from themselves by up to 2.1 mm, and from others by 3.3
AWAY_NS = 1_000_000_000  # someone else may have sat down


class CrossCheck:
    """A cumulative sum test (Page 1954) among the hypotheses. Until one leads clearly, the uncertainty is widened."""

    def __init__(self, rig: Rig, profile: Profile | None) -> None:
        self.fault, self.stranger = NO_FAULT, False  # what has been decided
        self.rivals: list[tuple[RigFault, bool]] = []  # the same, if that is wrong but nothing else leads clearly
        self.odd_shape = False  # too weak a sign of a stranger to give up the profile for
        self.extra_uncertainty_deg = 0.0  # of the gaze, for what is not decided
        self._hypotheses, self._profile = Hypotheses(rig, profile), profile
        self._knows_corneas = bool(
            rig.lamps_mm and len(rig.cameras) > 1 and profile and profile.baseline and profile.baseline.corneas_mm
        )
        # By fault, and then for the profile's owner and for a stranger.
        faulty = [float(each != NO_FAULT) for each in self._hypotheses.faults]
        self._totals: Array = FIRST_LEAD * np.add.outer(faulty, [0, 1] if profile else [0])
        self._shapes: deque[Array] = deque(maxlen=SHAPES)
        self._last: tuple[int, Head] | None = None
        self._jumped: str | None = None
        self._wait_ns, self._unsettled, self._hurried = 0, True, 0

    @property
    def unused(self) -> tuple[str, ...]:
        """The camera to go on without. It is still surveyed, and so returns when it is put right."""
        return (self.fault.camera,) if self.fault.camera else ()

    @property
    def wary(self) -> bool:
        """Whether it wants surveys more often than usual, each of which needs new landmarks."""
        return self._unsettled or self._hurried > 0 or self.stranger or self.fault != NO_FAULT

    @property
    def _is_unresolved(self) -> bool:
        """Something is wrong that leaving a camera or the profile out has not put right."""
        return bool(self.rivals) or (self.fault != NO_FAULT and not self.unused)

    def is_due(self, head: Head, time_ns: int | None, measured: bool) -> bool:
        """Whether to survey this head. Give it every one; `time_ns` is None for a still."""
        last, self._last = self._last, (time_ns or 0, head)
        if last is None or (time_ns is not None and time_ns - last[0] > AWAY_NS):
            self._shapes.clear()
            self._hurried, self._jumped = HURRIED_SURVEYS * self._knows_corneas, None
            return True
        elapsed_ns = STILL_NS if time_ns is None else abs(time_ns - last[0])
        self._wait_ns -= elapsed_ns
        moves_mm = _moves_mm(last[1], head) if time_ns is not None and 0 < time_ns - last[0] < JUMP_NS else {}
        steady = len(moves_mm) == 2 and max(math.hypot(*each) for each in moves_mm.values()) < JUMP_MM
        self._jumped = None if steady else _jumped(moves_mm, head)
        if self._jumped or (measured and (self._unsettled or self._wait_ns <= 0)):
            return True
        if len(head.observations) == 1:
            return len(last[1].observations) > 1
        return not steady and self._hypotheses.chi2(head.observations, self.stranger) > SUSPECT_CHI2

    def weigh(self, survey: Survey) -> bool:
        """Says whether it has decided anything anew."""
        decided = self.fault, self.stranger
        self._hurried, self._unsettled = 0 if survey.corneas else max(self._hurried - 1, 0), False
        if len(survey.observations) > 1 or not self._is_unresolved:  # one view cannot clear the others
            self.extra_uncertainty_deg = 0.0
        self._weigh_shape(survey)
        if len(survey.observations) > 1:
            self._weigh_views(survey)
        if self.odd_shape:
            self.extra_uncertainty_deg = max(self.extra_uncertainty_deg, MIN_EXTRA_DEG)
        self._wait_ns = FAULTY_PERIOD_NS if self.stranger or self.fault != NO_FAULT else SURVEY_PERIOD_NS
        if self._hurried:
            self._wait_ns = HURRIED_PERIOD_NS
        return (self.fault, self.stranger) != decided

    def _weigh_views(self, survey: Survey) -> None:
        faults = self._hypotheses.faults
        steps = self._steps(survey)
        self._totals += np.minimum(steps - steps.min(), MAX_STEP)
        self._totals = np.minimum(self._totals - self._totals.min(), MAX_LEAD)

        likely = [(faults[row], bool(column)) for row, column in np.argwhere(self._totals < DECISIVE).tolist()]
        likely_faults, likely_persons = map(set, zip(*likely, strict=True))
        self.fault = likely[0][0] if len(likely_faults) == 1 else self.fault
        self.stranger = likely[0][1] if len(likely_persons) == 1 else self.stranger
        self.rivals = [] if (self.fault, self.stranger) in likely else likely

        held = faults.index(self.fault), int(self.stranger)
        behind, lag = self._totals[held] > 0, steps[held] - steps.min()
        self._unsettled |= bool(behind or lag > 0 or np.count_nonzero(self._totals[:, held[1]] < SETTLED_LEAD) > 1)
        best = faults[steps.min(axis=1).argmin()]
        if best.kind is FaultKind.MIRRORED and best.camera not in self.unused:
            self.extra_uncertainty_deg = math.inf
        elif behind or lag > CHANGE_COST or self._is_unresolved:
            self.extra_uncertainty_deg = max(
                MIN_EXTRA_DEG, EXTRA_PER_GAP * self._hypotheses.widest_gap_deg(survey, self.unused)
            )
        if self.fault == RigFault(FaultKind.MIRRORED):
            self.extra_uncertainty_deg = math.inf

    def _steps(self, survey: Survey) -> Array:
        """What a survey adds to each hypothesis's total. A change of mind costs extra."""
        faults = self._hypotheses.faults
        steps = self._hypotheses.costs(survey)[:, : self._totals.shape[1]]
        steps += CHANGE_COST * np.array([[each != self.fault] for each in faults])
        if self._knows_corneas and not survey.corneas:  # a head of the right size is no sign of the right person
            for_owner = steps[:, 1] - steps[:, 0]
            steps[:, 1] -= np.clip(for_owner, -CHANGE_COST, 2 * CHANGE_COST) - FORGETTING * (not self.stranger)
        elif not self.stranger:
            steps[:, 1:] += CHANGE_COST
        if self._jumped:  # it says which fault this is, but a head that moves quickly can look the same
            row, column = faults.index(RigFault(FaultKind.MOVED, self._jumped)), int(self.stranger)
            own = steps[row, column]
            steps = np.maximum(steps, steps[faults.index(self.fault), column]) + JUMP_COST
            steps[row, column] = own
        return steps

    def _weigh_shape(self, survey: Survey) -> None:
        """Only where there are no corneas to go by, since a mask or a smile changes the shape too."""
        profile = self._profile
        if profile and (baseline := profile.baseline) and not (self._knows_corneas or profile.carried_over):
            self._shapes.append(survey.observations[0].face.shape_mm - baseline.shape_mm)
            gap_mm = math.sqrt(2 * np.mean(np.median(self._shapes, axis=0) ** 2))
            self.odd_shape = (
                not self.stranger and gap_mm > MAX_SHAPE_MM * (1 + 1 / len(self._shapes) - 1 / SHAPES) ** 0.5
            )
            self._unsettled = len(self._shapes) < SHAPES


def _moves_mm(before: Head, after: Head) -> dict[str, Array]:
    """Of the eyes, as each camera that saw both heads places them."""
    olds = {each.camera.name: each.face.eye_position_mm for each in before.observations}
    return {
        name: each.face.eye_position_mm - olds[name]
        for each in after.observations
        if (name := each.camera.name) in olds
    }


def _jumped(moves_mm: Mapping[str, Array], head: Head) -> str | None:
    """The camera in whose picture the face has jumped, while it hardly moved in the other's."""
    if len(moves_mm) < 2:
        return None
    sights = {each.camera.name: unit(each.face.eye_position_mm - each.face.camera_mm) for each in head.observations}
    (calm_mm, _), (jump_mm, camera) = sorted(
        (math.hypot(*cross(moves_mm[name], sights[name])), name) for name in sights
    )
    return camera if jump_mm > max(JUMP_MM, JUMP_RATIO * calm_mm) else None
