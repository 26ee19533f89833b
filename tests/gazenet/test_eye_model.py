from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

pytest.importorskip("scipy", reason="needs the train extra")

from cockpit_gaze.gazenet import EyeModel, EyeRays
from cockpit_gaze.gazenet.spectacles import Spectacles
from cockpit_gaze.rig import Angles
from cockpit_gaze.rig.geometry import angle_between_deg, unit
from cockpit_gaze.simulator.eye import Eye, Eyeball

BALL = Eyeball(12.0, 7.6, 5.9)
NO_KAPPA = EyeModel(
    cornea_radius_mm=BALL.cornea_radius_mm,
    depths_mm=(BALL.iris_depth_mm - BALL.cornea_depth_mm,) * 2,
    kappas_deg=(((0, 0),) * 2,) * 2,
)


def exact_rays(rig, eyes, rig_from_head):
    """As the simulator traces them, for two cameras; with a guess that is 4 mm off."""
    cameras_mm = np.array([camera.position_mm for camera in rig.cameras[1:]])
    circles = [[[eye.pupil_seen_mm(at) - at, eye.limbus_mm - at] for eye in eyes] for at in cameras_mm]
    points = np.array([[eye.glints_mm(at, rig.lamps) for eye in eyes] for at in cameras_mm])
    seen, points = np.isfinite(points[..., 0]), np.nan_to_num(points)
    return EyeRays(
        cameras_mm=cameras_mm,
        corneas_mm=np.array([eye.cornea_mm for eye in eyes]) + np.array([1.0, -1.0, 4.0]),
        optical_axes=np.array([unit(eye.pupil_mm - eye.cornea_mm + 0.2) for eye in eyes]),
        circles=unit(np.array(circles)),
        circle_weights=np.full((2, 2, 2), 1e4),
        pupil_radii_mm=np.full((2, 2), 2.0),
        glints=unit(points - cameras_mm[:, None, None]),
        glint_weights=1e4 * seen,
        rig_from_head=rig_from_head,
    )


def eyes_turned(angles, place_mm):
    return [Eye(BALL, np.add(place_mm, (x, 0, 0)), angles.rotation(), 2.0, 10.0) for x in (31, -31)]


@given(st.floats(0, 45), st.floats(-25, 10), st.tuples(*[st.floats(-80, 80)] * 3))
def test_exact_features_give_the_optical_axis_wherever_the_head_is(rig, yaw_deg, pitch_deg, place_mm):
    angles = Angles(yaw_deg, pitch_deg)
    eyes = eyes_turned(angles, place_mm)
    axes = NO_KAPPA.solve(exact_rays(rig, eyes, np.eye(3)), rig.lamps)
    assert max(angle_between_deg(axis, angles.direction()) for axis in axes.visual.reshape(-1, 3)) < 0.02
    assert axes.starts_mm[0, :, 0] == pytest.approx(np.array([eye.cornea_mm for eye in eyes]), abs=0.05)


@given(st.floats(0, 40), st.floats(-25, 10), st.floats(-0.4, 0), st.floats(-0.1, 0.3))
def test_an_aspheric_toric_cornea_is_solved_nearly_as_well(rig, yaw_deg, pitch_deg, asphericity, toricity_mm):
    angles, ball = Angles(yaw_deg, pitch_deg), replace(BALL, asphericity=asphericity, toricity_mm=toricity_mm)
    eyes = [replace(eye, ball=ball) for eye in eyes_turned(angles, np.zeros(3))]
    model = NO_KAPPA.model_copy(update={"asphericity": asphericity, "toricities_mm": ((toricity_mm / 2, 0),) * 2})
    axes = model.solve(exact_rays(rig, eyes, angles.rotation()), rig.lamps)
    assert angle_between_deg(axes.visual[:, :, 0].mean(axis=(0, 1)), angles.direction()) < 0.15


@pytest.mark.parametrize("power_d", [-5, 3])
def test_a_lens_bends_a_ray_by_prentices_rule_and_misses_one_beside_its_rim(power_d):
    lenses = Spectacles(power_d=power_d, tilt_deg=0, wrap_deg=0).worn(np.zeros((2, 3)), np.eye(3))
    starts_mm = np.broadcast_to([[0, 4, -500.0], [0, 40, -500.0]], (1, 2, 2, 3))
    through, beside = lenses.inwards(starts_mm, np.broadcast_to([0, 0, 1.0], starts_mm.shape))[1][0, 0]
    assert through[1] == pytest.approx(-0.004 * power_d, rel=0.05)
    assert beside == pytest.approx([0, 0, 1], abs=1e-3)


def test_a_camera_that_is_2_mm_from_where_the_rig_says_costs_little(rig):
    angles = Angles(20, -10)
    rays = exact_rays(rig, eyes_turned(angles, np.zeros(3)), np.eye(3))
    axes = NO_KAPPA.solve(replace(rays, cameras_mm=rays.cameras_mm + np.array([[0, 2, 0], [0, 0, 0]])), rig.lamps)
    assert max(angle_between_deg(axis, angles.direction()) for axis in axes.visual.reshape(-1, 3)) < 0.25


def test_kappa_follows_the_eyes_torsion_under_a_rolled_head(rig, heads):
    from cockpit_gaze.simulator.pilot import Pilot
    from cockpit_gaze.simulator.posing import PilotPose, posed

    pilot = replace(Pilot.random(heads, np.random.default_rng(0), True), eyeball=BALL, kappa=Angles(-5, 1.5))
    pilot = replace(pilot, pupil_offsets_mm=np.zeros((2, 2)))
    pose = PilotPose(np.zeros(3), Angles(0, 10, 25), rig.screen(3).point_mm(300, 900))
    eyes = posed(heads, pilot, pose).eyes
    rays, model = (
        exact_rays(rig, eyes, pose.head.rotation()),
        NO_KAPPA.model_copy(update={"kappas_deg": EyeModel().kappas_deg}),
    )

    def error_deg(model, rays):
        return angle_between_deg(model.solve(rays, rig.lamps).visual[0, 0, 0], pose.target_mm - eyes[0].cornea_mm)

    assert error_deg(model, rays) < 0.06
    assert error_deg(model.model_copy(update={"twist": 1.0}), rays) > 0.12
    assert error_deg(model, replace(rays, rig_from_head=np.eye(3))) > 1
