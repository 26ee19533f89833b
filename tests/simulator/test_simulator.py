from dataclasses import replace

import numpy as np
import pytest

pytest.importorskip("moderngl", reason="needs the train extra")

from cockpit_gaze.capture import Recording
from cockpit_gaze.errors import GazeError
from cockpit_gaze.landmarks.face_model import AVERAGE_FACE_MM
from cockpit_gaze.rig import Angles, View
from cockpit_gaze.rig.geometry import angle_between_deg
from cockpit_gaze.rig.saving import rig_of, rig_toml
from cockpit_gaze.simulator.lighting import Lighting
from cockpit_gaze.simulator.pilot import EyeColours, Pilot
from cockpit_gaze.simulator.posing import PilotPose, posed
from cockpit_gaze.simulator.renderer import Renderer
from cockpit_gaze.simulator.wear import Wear
from cockpit_gaze.tracking import TrackingPipeline
from tests.recordings import EXAMPLES, rows, true_gaze

CAMERA_MM, LAMP_MM = np.array([150.0, -100, -650]), np.array([[-80.0, -60, -650]])
POSE = PilotPose(
    np.array([10.0, 5, -20]), Angles(8, -4, 3), np.array([-60.0, 0, -700]), squint_mm=-3, pupil_radius_mm=0.8
)


@pytest.fixture(scope="module", params=[None, -6.0, 3.0], ids=["bare", "short-sighted", "long-sighted"])
def pilot(heads, request):
    wearing = [Wear.SPECTACLES] if request.param else []
    pilot = Pilot.random(heads, np.random.default_rng(3), True, wearing, request.param)
    return replace(pilot, worn=np.empty((0, 2, 5)), eyewear=pilot.eyewear and replace(pilot.eyewear, reflectance=0))


def close_up(heads, pilot, lighting, pose=POSE):
    """The right eye, 20 pixels to the millimetre."""
    figure = posed(heads, pilot, pose)
    figure = replace(figure, strands=figure.strands[:1])
    view = View.aimed(CAMERA_MM, figure.eyes[0].pupil_seen_mm(CAMERA_MM), (160, 160), 8)
    return figure.eyes[0], view, Renderer(heads).render(figure, lighting, view)


def centroid(mask):
    return np.argwhere(mask).mean(axis=0)[::-1]


def test_the_face_model_is_the_simulators_average(heads):
    rng, ahead = np.random.default_rng(0), PilotPose(np.zeros(3), Angles(0, 0), np.array([0, 0, -700.0]))
    faces = [posed(heads, Pilot.random(heads, rng, True), ahead).landmarks_mm for _ in range(30)]
    assert np.mean(faces, axis=0) == pytest.approx(AVERAGE_FACE_MM, abs=5)


def test_both_visual_axes_meet_the_target(heads, pilot):
    for eye, side in zip(posed(heads, pilot, POSE).eyes, (1, -1), strict=True):
        visual = eye.rig_from_eye @ Angles(side * pilot.kappa.yaw_deg, pilot.kappa.pitch_deg).direction()
        wanted = eye.lens.aimed(eye.cornea_mm, POSE.target_mm)[0] if eye.lens else POSE.target_mm - eye.cornea_mm
        assert angle_between_deg(visual, wanted) < 0.02


@pytest.mark.parametrize("dioptres", [-6.0, -2.0, 3.0])
def test_a_lens_bends_light_by_prentices_rule(heads, dioptres):
    lens = Pilot.random(heads, np.random.default_rng(0), True, [Wear.SPECTACLES], dioptres).eyewear.lenses[0]
    right, _, back = lens.rig_from_lens.T
    first, last = lens.aimed(lens.vertex_mm + 5 * right + 6 * back, lens.vertex_mm + 5 * right - 1e5 * back)
    assert (last - first) @ right == pytest.approx(-5e-3 * dioptres, rel=0.12)


def test_the_lids_follow_a_look_down_and_leave_the_pupil_clear(heads):
    rng = np.random.default_rng(0)
    for _ in range(8):
        pilot = Pilot.random(heads, rng, True)
        ahead, down = (
            posed(heads, pilot, PilotPose(np.zeros(3), Angles(0, 0), 600 * Angles(0, pitch).direction()))
            for pitch in (0, -40)
        )
        upper_mm, lower_mm = (ahead.landmarks_mm - down.landmarks_mm)[[[1, 2], [4, 5]], 1].mean(axis=1)
        assert upper_mm > 2.5
        assert lower_mm > 0.3
        assert down.eyes[0].lid_clearance_mm > 0.5


@pytest.mark.usefixtures("opengl")
def test_sunglasses_darken_the_eye_and_a_lamp_casts_the_noses_shadow(heads):
    def picture(wearing, lighting):
        figure = posed(heads, Pilot.random(heads, np.random.default_rng(3), True, wearing), POSE)
        return Renderer(heads).render(figure, lighting, View.aimed(CAMERA_MM, POSE.eye_position_mm, (120, 120), 120))

    flat = Lighting.of_lamps(np.array([[600.0, 100, -300]]))
    bare = picture([], flat)
    assert np.median(picture([Wear.SUNGLASSES], flat)[55:65, 20:35]) < 0.1 * np.median(bare[55:65, 20:35])
    darker = picture([], replace(flat, shadow_softness_mm=1.0)) < 0.7 * bare
    assert darker[:, 60:].mean() > 0.03 > darker[70:, :45].mean()


@pytest.mark.usefixtures("opengl")
def test_the_refracted_pupil_is_drawn_where_the_truth_says(heads, pilot):
    plain = replace(pilot, eye_colours=EyeColours(0.8, 0.5, 0.0, 0.0, 0.1, 0.0))
    eye, view, image = close_up(heads, plain, replace(Lighting.of_lamps(LAMP_MM), glint_brightness=0, lid_shadow=0))
    drawn_px = centroid(image[50:110, 50:110] < 0.1) + 50  # clear of the lids
    assert drawn_px == pytest.approx(view.project(eye.pupil_seen_mm(CAMERA_MM)), abs=0.5)
    assert np.linalg.norm(drawn_px - view.project(eye.apparent_mm(eye.pupil_mm, CAMERA_MM))) > 2


@pytest.mark.usefixtures("opengl")
def test_a_glint_is_drawn_where_the_truth_says_and_a_blink_hides_it(heads, pilot):
    lighting = replace(Lighting.of_lamps(LAMP_MM), glint_brightness=100)
    eye, view, image = close_up(heads, pilot, lighting)
    assert centroid(image > 20) == pytest.approx(view.project(eye.glints_mm(CAMERA_MM, LAMP_MM)[0]), abs=0.3)
    assert close_up(heads, pilot, lighting, replace(POSE, blink=1))[2].max() < 2


@pytest.mark.usefixtures("opengl")
def test_a_pilot_in_another_rig_with_a_distorting_lens_is_tracked(in_process, tmp_path):
    text = (EXAMPLES / "laptop.toml").read_text().replace("rotation", "distortion = [-0.3, 0.1, 0, 0]\nrotation")
    (tmp_path / "rig.toml").write_text(text.replace("[0.0, 0.0, 3.14159]", "[0.5, 0.0, 3.1]"))
    arguments = "simulate", tmp_path / "rig.toml", "--out", tmp_path / "r", "--frames", 6, "--visible", "--pilot", 5
    in_process(*arguments)
    with pytest.raises(GazeError, match="exists already"):
        in_process(*arguments)
    recording = Recording(tmp_path / "r")
    samples = map(TrackingPipeline(recording.rig).track, recording.frame_sets())
    pairs = zip(samples, rows(tmp_path / "r/targets.csv"), strict=True)
    assert np.mean([angle_between_deg(ours.gaze.direction, true_gaze(recording.rig, true)) for ours, true in pairs]) < 7
    with np.load(tmp_path / "r/truth.npz") as truth:
        assert truth["pupils_px"].shape == (6, 1, 2, 2)


def test_only_a_coaxial_lamp_makes_a_pupil_bright_and_the_person_stays_the_same(heads):
    bright, dark = (Pilot.random(heads, np.random.default_rng(7), True, coaxial_lamp=each) for each in (True, False))
    assert bright.eye_colours.pupil > 0.4
    assert (dark.eye_colours, dark.lids) == (replace(bright.eye_colours, pupil=0.02), bright.lids)


def test_a_rig_without_screens_or_with_seats_is_refused(rig, tmp_path, in_process):
    seat = {"name": "captain", "eye_point_mm": (0, 0, 100), "cameras": [camera.name for camera in rig.cameras]}
    for change, cause in ({"screens": [], "areas": []}, "has no screen"), ({"seats": [seat]}, "has seats"):
        (tmp_path / "rig.toml").write_text(rig_toml(rig_of(dict(rig) | change)))
        with pytest.raises(GazeError, match=cause):
            in_process("simulate", tmp_path / "rig.toml", "--out", tmp_path / "r")
