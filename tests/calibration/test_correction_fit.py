"""The Gaussian process, on errors that are made up."""

import numpy as np
import pytest

from cockpit_gaze.calibration.correction_fit import Prior, PriorGroup, fit_correction
from cockpit_gaze.rig import Angles
from cockpit_gaze.tracking.correction import MAX_ROWS, CorrectionRow

PRIOR = Prior((PriorGroup(1, 3, 0.5), PriorGroup(2, 2, 0)), 0.3)
GAZES = [(yaw, pitch) for yaw in (-1, 0, 1) for pitch in (-1, 0, 1)]


def row(gaze, residual_deg, head_pitch_deg=0.0):
    target, posture = Angles(*np.multiply(gaze, 15)).direction(), (0, head_pitch_deg, 0, 0, 0, 0)
    return CorrectionRow(terms=[1, *gaze], posture=posture, target=target.tolist(), residual_deg=residual_deg, sd_deg=3)


def rows(rng, head_pitch_deg=0.0, offset_deg=4.0):
    return [row(gaze, rng.normal((offset_deg + 2 * gaze[0], 0), 0.15).tolist(), head_pitch_deg) for gaze in GAZES]


def at(correction, head_pitch_deg):
    (yaw_deg, _), variance = correction.predict(np.array([1.0, 1, 0]), np.array([0, head_pitch_deg, 0, 0, 0, 0]))
    return yaw_deg, variance


def test_a_correction_fades_to_its_lasting_part_and_grows_uncertain_away_from_its_posture():
    shifts_deg, variances = np.transpose(
        [at(fit_correction(rows(np.random.default_rng(0)), PRIOR), each) for each in (0, 10, 25, 80)]
    )
    assert shifts_deg[[0, -1]] == pytest.approx([6, 2], abs=0.6)
    assert (np.diff(shifts_deg) < 0).all()
    assert (np.diff(variances) > 0).all()


def test_each_posture_that_was_seen_gets_its_own_correction():
    rng = np.random.default_rng(0)
    correction = fit_correction(rows(rng) + rows(rng, 25, offset_deg=-1), PRIOR)
    assert [at(correction, each)[0] for each in (0, 25)] == pytest.approx([6, 1], abs=0.6)


def test_many_twins_are_thinned_and_give_little_more_certainty_than_one():
    rng = np.random.default_rng(0)
    once = rows(rng)
    twins = [row(each.terms[1:], rng.normal(each.residual_deg, 0.5).tolist()) for each in once for _ in range(40)]
    correction = fit_correction(twins, PRIOR)
    assert len(correction.rows) == MAX_ROWS
    assert len({each.target for each in correction.rows}) == len(GAZES)
    assert at(correction, 0)[1] > 0.2 * at(fit_correction(once, PRIOR), 0)[1]


def test_a_look_elsewhere_counts_for_little():
    rng = np.random.default_rng(0)
    assert at(fit_correction([*rows(rng), *rows(rng), row((1, 0), (25, 0))], PRIOR), 0)[0] == pytest.approx(6, abs=0.6)
