"""A simulated rider: where they mean to go, what they attend to, and what their hand does, with any impairment.

The ranges are our guesses at how people differ. None was fitted to a person.
"""

import cmath
import math
from collections import deque
from dataclasses import dataclass
from enum import Enum, StrEnum, auto

import numpy as np

from cockpit_gaze.clients.wheelchair.chair import RELEASED, Joystick, Pose, clamped
from cockpit_gaze.clients.wheelchair.intention.steering import Steering
from cockpit_gaze.clients.wheelchair.simulation.world import Course
from cockpit_gaze.clients.wheelchair.state import EyeHeadSample, WheelState
from cockpit_gaze.rig import Array

TICK_S = 1 / 30
TREMOR_S = 0.5
BALKED_S, LOOK_AHEAD_S = 2.0, 1.5  # one whose chair has stopped against their will tries a look straight ahead

WEAK_LEFT = 0.2
OVERSTEER_FROM, OVERSTEER_AFTER_S, OVERSTEER_GAIN = 0.3, 0.3, 3.0


class Activity(Enum):
    TRAVEL = auto()
    GLANCE = auto()
    READ = auto()
    REST = auto()  # stopped, and looking down


@dataclass(frozen=True)
class RiderTraits:
    pace: float
    reaction_s: float
    aim_ahead_m: float
    turn_before_m: float
    stick_per_rad: float
    tremor: float
    glances_per_s: float
    glance_s: float

    @classmethod
    def drawn(cls, seed: int) -> "RiderTraits":
        lowest, highest = (0.75, 0.15, 0.75, 0.88, 0.95, 0.01, 0.1, 0.35), (1, 0.35, 0.95, 1.02, 1.2, 0.04, 0.3, 0.65)
        return cls(*np.random.default_rng([seed, 3]).uniform(lowest, highest).tolist())


class Rider:
    """Follows a course leg by leg, with glances, posters and rests. `stick` is what their hand does."""

    def __init__(self, traits: RiderTraits, course: Course, rng: np.random.Generator) -> None:
        self.traits, self._course, self._rng = traits, course, rng
        self.leg, self.activity, self.stick = 0, Activity.TRAVEL, RELEASED
        self.aim_m = self.attended_m = course.corners_m[1]
        self._left_s = self._tremor = self._balked_s = 0.0
        self._pose = course.start
        self._posters_m = {each: rng.uniform(0.7, 1.4) for each in course.posters_m}  # noticed from so far
        self._openings_m = {each: rng.uniform(0.9, 1.6) for each in course.openings_m if rng.random() < 0.7}
        self._decided = deque([RELEASED] * round(traits.reaction_s / TICK_S))
        self._turn_before_m = self._next_turn_m()

    def tick(self, pose: Pose) -> None:
        balked = self.activity is Activity.TRAVEL and pose == self._pose
        self._pose, self._balked_s = pose, (self._balked_s + TICK_S) * balked
        self._aim(pose)
        self._attend(pose)
        traits, left_rad = self.traits, pose.bearing_rad(self.aim_m)
        self._tremor += -self._tremor * TICK_S / TREMOR_S + self._rng.normal(0, math.sqrt(2 * TICK_S / TREMOR_S))
        front = traits.pace * max(0.2, 1 - 0.6 * abs(left_rad))
        stick = Joystick(front, clamped(-traits.stick_per_rad * left_rad + traits.tremor * self._tremor, 1))
        self._decided.append(RELEASED if self.activity in (Activity.READ, Activity.REST) else stick)
        self.stick = self._decided.popleft()

    def _next_turn_m(self) -> float:
        return self.traits.turn_before_m + self._rng.normal(0, 0.05)

    def _aim(self, pose: Pose) -> None:
        """Aims at a point some way along the present leg, which gives way to the next shortly before their corner."""
        start_m, end_m = self._course.corners_m[self.leg : self.leg + 2]
        leg = Pose(start_m, cmath.phase(end_m - start_m))
        along_m, last = leg.local(pose.position_m).real, self.leg + 2 == len(self._course.corners_m)
        if not last and abs(end_m - start_m) - along_m < self._turn_before_m:
            self.leg, self._turn_before_m, self._left_s = self.leg + 1, self._next_turn_m(), 0.0
            return self._aim(pose)
        self.aim_m = leg.placed(along_m + self.traits.aim_ahead_m)
        return None

    def _attend(self, pose: Pose) -> None:
        self._left_s -= TICK_S
        if self._left_s > 0:
            return
        rng, turning = self._rng, abs(pose.bearing_rad(self.aim_m)) > 0.2
        if poster_m := _take_visible(self._posters_m, pose):
            self._begin(Activity.READ, poster_m, rng.uniform(3, 6))
        elif opening_m := _take_visible(self._openings_m, pose):
            self._begin(Activity.GLANCE, opening_m, rng.uniform(0.5, 1.0))
        elif self._balked_s > BALKED_S:
            self._begin(Activity.GLANCE, pose.placed(3), LOOK_AHEAD_S)
        elif rng.random() < TICK_S * self.traits.glances_per_s / (1 + turning):
            aside_m = cmath.rect(rng.uniform(1.5, 4), math.radians(rng.uniform(15, 60)) * rng.choice([-1, 1]))
            self._begin(Activity.GLANCE, pose.placed(aside_m), self.traits.glance_s * rng.lognormal(0, 0.35))
        elif self._course.posters_m and rng.random() < TICK_S / 60:
            self._begin(Activity.REST, pose.placed(1), rng.uniform(1.5, 4))
        else:
            self.activity, self.attended_m = Activity.TRAVEL, self.aim_m

    def _begin(self, activity: Activity, point_m: complex, duration_s: float) -> None:
        self.activity, self.attended_m, self._left_s = activity, point_m, duration_s


def _take_visible(sights_m: dict[complex, float], pose: Pose) -> complex | None:
    """Takes out a sight that has come near enough."""
    for sight_m, ahead_m in sights_m.items():
        local_m = pose.local(sight_m)
        if 0 < local_m.real < ahead_m and abs(local_m.imag) < 1.6:
            del sights_m[sight_m]
            return sight_m
    return None


class Ability(StrEnum):
    NORMAL = auto()
    WEAK = auto()
    OVERSTEER = auto()


class ImpairedSteering(Steering):
    """The shared-control paper's two kinds of impaired input, laid over a joystick or over gaze."""

    def __init__(self, steering: Steering, ability: Ability) -> None:
        self._steering, self._ability, self.by_gaze, self.model = steering, ability, steering.by_gaze, steering.model
        self._steering_from_s = math.inf

    def on_gaze(self, sample: EyeHeadSample) -> None:
        self._steering.on_gaze(sample)

    def halt(self) -> None:
        self._steering.halt()

    def stick(self, wheels: WheelState, local_m: Array, now_s: float) -> Joystick:
        stick = self._steering.stick(wheels, local_m, now_s)
        self._steering_from_s = min(self._steering_from_s, now_s) if abs(stick.right) > OVERSTEER_FROM else math.inf
        if self._ability is Ability.WEAK:
            return Joystick(stick.front, max(stick.right, -WEAK_LEFT))
        if self._ability is Ability.OVERSTEER and round(now_s - self._steering_from_s, 6) >= OVERSTEER_AFTER_S:
            return Joystick(stick.front, clamped(OVERSTEER_GAIN * stick.right, 1))
        return stick
