"""What a simulated pilot does: a sequence of targets, and the poses that look at them."""

from collections.abc import Iterator
from dataclasses import astuple, replace
from itertools import cycle, product

import numpy as np

from cockpit_gaze.rig import Angles, Array, Rig, Screen, ScreenPoint
from cockpit_gaze.simulator.posing import NECK_MM, PilotPose

FRAME_RATE_HZ = 30
GRID = tuple(product((0.1, 0.5, 0.9), repeat=2))
LEAN_MM = np.array([70.0, 50.0, 100.0])
FIXATION_FRAMES = 24
HEAD_CATCH_UP = 0.16  # of the way that is left, in each frame
BLINK = {12: 0.5, 13: 1.0, 14: 1.0, 15: 1.0, 16: 0.5}  # by frame of every third fixation

Step = tuple[ScreenPoint, PilotPose]


def calibration(rig: Rig, rng: np.random.Generator) -> Iterator[Step]:
    for screen, shares in cycle(product(rig.screens, GRID)):
        yield look(screen, np.array(shares), rng)


def stills(rig: Rig, rng: np.random.Generator) -> Iterator[Step]:
    while True:
        yield look(rig.screens[rng.integers(len(rig.screens))], rng.uniform(0.04, 0.96, 2), rng)


def leaning(rig: Rig, rng: np.random.Generator) -> Iterator[Step]:
    """Stills of someone who has sat down again, and leans and tilts their head far more than in calibration."""
    for target, pose in stills(rig, rng):
        head = replace(pose.head, roll_deg=rng.uniform(-15, 15))
        yield target, replace(pose, eye_position_mm=pose.eye_position_mm + LEAN_MM * rng.uniform(-1, 1, 3), head=head)


def motion(rig: Rig, rng: np.random.Generator) -> Iterator[Step]:
    """A sweep over the screens and back, in which the eyes jump to each target and the head follows."""
    state = None
    screens = cycle([screen for screen in (*rig.screens, *rig.screens[-2:0:-1]) for _ in range(2)])
    for fixation, screen in enumerate(screens):
        target, pose = look(screen, rng.uniform(0.1, 0.9, 2), rng)
        goal = np.r_[pose.eye_position_mm, astuple(pose.head)]
        for frame in range(FIXATION_FRAMES):
            state = goal if state is None else state + HEAD_CATCH_UP * (goal - state)
            blink = BLINK.get(frame, 0.0) if fixation % 3 == 1 else 0.0
            yield target, replace(pose, eye_position_mm=state[:3], head=Angles(*state[3:]), blink=blink)


def look(screen: Screen, shares: Array, rng: np.random.Generator) -> Step:
    """The head turns part of the way to the target, about the neck."""
    target = ScreenPoint(screen.number, *(shares * screen.size_px).round().tolist())
    target_mm = screen.point_mm(target.x_px, target.y_px)
    towards = Angles.of_direction(target_mm)
    head = Angles(*rng.normal((rng.uniform(0.6, 0.9) * towards.yaw_deg, 0.4 * towards.pitch_deg, 0), (4, 4, 3)))
    eye_position_mm = NECK_MM - head.rotation() @ NECK_MM + rng.normal(0, (15, 10, 18))
    return target, PilotPose(eye_position_mm, head, target_mm, pupil_radius_mm=rng.uniform(1.7, 2.4))
