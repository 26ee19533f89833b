from functools import cache

import numpy as np
import pytest
from scipy.optimize import minimize

from cockpit_gaze.gazenet.glints import EyeGuess, matched
from cockpit_gaze.gazenet.iris import EyeFeatures
from cockpit_gaze.rig import Angles, View
from cockpit_gaze.rig.geometry import unit

RADIUS_MM, PUPIL_LEAD_MM, AXIS = 7.8, 5.0, Angles(3, -8).direction()
CORNEAS_MM = np.array([[31.0, 0, -5], [-31.0, 0, -5]])


def guessed(axis):
    return EyeGuess(np.array([axis, axis]), RADIUS_MM, PUPIL_LEAD_MM)


@cache
def reflection_mm(cornea_mm, camera_mm, lamp_mm):
    """The point of the cornea by which light takes the shortest path (Fermat), with no use of the law of reflection."""

    def point_mm(across):
        return cornea_mm + RADIUS_MM * unit(np.array([*across, -1.0]))

    def path_mm(across):
        return np.linalg.norm(point_mm(across) - [camera_mm, lamp_mm], axis=1).sum()

    return point_mm(minimize(path_mm, [0, 0]).x)


def scene(rig, rng, lit, false_glints, size=1.0, axis=AXIS):
    """The centre camera's crops, with the glints in a random order, and the true ray of each lamp's glint."""
    camera_mm, pupils_mm = np.array([rig.cameras[1].position_mm]), CORNEAS_MM + PUPIL_LEAD_MM * axis
    axes = np.array([[View.aimed(camera_mm[0], each, (40, 40), 14).view_from_rig[:2] for each in pupils_mm]])
    ends_mm = [(rig.cameras[1].position_mm, lamp_mm) for lamp_mm in rig.lamps_mm]
    mirrors_mm = np.array([[[reflection_mm(tuple(cornea_mm), *ends) for ends in ends_mm] for cornea_mm in CORNEAS_MM]])
    mirrors_mm = CORNEAS_MM[:, None] + size * (mirrors_mm - CORNEAS_MM[:, None])
    places_mm = ((mirrors_mm - pupils_mm[:, None]) @ axes.swapaxes(-1, -2))[:, :, lit]
    places_mm = np.concatenate([places_mm, rng.normal(0, 2, (1, 2, false_glints, 2))], axis=2)
    glints_mm = np.concatenate(
        [places_mm + rng.normal(0, 0.02, places_mm.shape), 0.03 + 0 * places_mm[..., :1]], axis=-1
    )
    circles_mm = np.broadcast_to([[0, 0, 2, 0.02], [0, 0, 6, 0.04]], (1, 2, 2, 4))
    features = EyeFeatures(camera_mm, pupils_mm[None], axes, circles_mm, rng.permutation(glints_mm, axis=2))
    return features, unit(mirrors_mm - camera_mm)


@pytest.mark.parametrize(
    ("dead", "false_glints", "size", "guess_deg"),
    [
        (0, 0, 1, 2.5),
        (3, 0, 1, 2.5),
        (0, 4, 1, 2.5),
        (3, 3, 1, 2.5),
        (0, 2, 0.86, 2.5),
        (1, 2, 1.13, 2.5),
        (1, 1, 1, 9),
    ],
)
def test_glints_find_their_lamps_despite_dead_or_false_ones_a_lens_or_a_bad_guess(
    rig, dead, false_glints, size, guess_deg
):
    rng, right = np.random.default_rng(0), []
    for _ in range(50):
        lit = np.sort(rng.permutation(8)[dead:])
        features, true_rays = scene(rig, rng, lit, false_glints, size)
        guess = unit(AXIS + np.radians(rng.normal(0, guess_deg, 3)))
        rays = matched(features, rig.lamps, guessed(guess), np.eye(3))
        residuals_mm = 720 * np.linalg.norm(rays.glints - true_rays, axis=-1)
        right.append(
            (rays.glint_weights[:, :, lit] > 0).all() and np.average(residuals_mm, weights=rays.glint_weights) < 0.07
        )
    assert np.mean(right) >= 0.96


def test_two_glints_will_do_where_an_eye_that_looks_far_up_can_mirror_no_more(rig):
    rng, up = np.random.default_rng(0), Angles(0, 30).direction()
    rays = matched(scene(rig, rng, [6, 7], 1, axis=up)[0], rig.lamps, guessed(up), np.eye(3))
    assert (rays.glint_weights[..., 6:] > 0).all()
    assert matched(scene(rig, rng, [6, 7], 1)[0], rig.lamps, guessed(AXIS), np.eye(3)) is None


def test_reflections_that_are_not_the_lamps_are_seldom_matched(rig):
    rng = np.random.default_rng(0)
    found = [matched(scene(rig, rng, [], 5)[0], rig.lamps, guessed(AXIS), np.eye(3)) for _ in range(300)]
    assert found.count(None) >= 294
