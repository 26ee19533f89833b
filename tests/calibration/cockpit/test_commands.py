import os
import select
import shutil
import signal
import subprocess
import sys

import numpy as np
import pytest

from cockpit_gaze.calibration.cockpit.seat import reframed
from cockpit_gaze.rig import Angles, Rig
from cockpit_gaze.rig.saving import RigChanges, camera_fields, panel_fields, rig_of, rig_toml
from tests.calibration.cockpit.scenes import Scene, errors, rough_rig, true_rig, write_footage
from tests.recordings import DEMO, EXAMPLES, copy_stills, rows, true_eye_mm
from tests.rig.commands import run

ZOOM = 0.625  # 800×640, for speed
ROUGH = rough_rig(ZOOM)
TRUTH = true_rig(ROUGH, 2)
# Its cameras are only ever read from recordings.
TEXT = RigChanges(
    {n: panel_fields(each.corners_mm) for n, each in enumerate(ROUGH.screens)},
    {n: camera_fields(each.view) for n, each in enumerate(ROUGH.cameras)},
).text(
    (EXAMPLES / "cockpit.toml")
    .read_text()
    .replace('"usb"', '"emulator", Settings = "a.pfs"')
    .replace("top_left_mm", "Top_Left_mm")
)


@pytest.fixture(scope="module")
def scene():
    return Scene(TRUTH, 2)


@pytest.fixture(scope="module")
def mirror_views(scene, tmp_path_factory):
    folder = tmp_path_factory.mktemp("mirror é")
    for screen in TRUTH.screens:
        write_footage(folder / f"Screen-{screen.number}", scene.mirroring(screen, 40, thickness_mm=6))
    return folder


def test_a_rough_rig_is_brought_to_the_truth_and_keeps_all_else(scene, mirror_views, tmp_path):
    (rig := tmp_path / "my rig.toml").write_text(TEXT)
    inverted = [{name: ~image for name, image in images.items()} for images in scene.waving(42)]
    shutil.copy(rig, write_footage(tmp_path / "board", inverted[:6]) / "rig.toml")
    lenses = write_footage(tmp_path / "lenses", inverted[6:])
    refused = run("calibrate", "cameras", "--rig", rig, "--recording", tmp_path / "board")
    assert "of 8 different views" in refused.stderr
    assert "run `calibrate cameras`" in run("calibrate", "screens", "--rig", rig, "--recording", mirror_views).stderr
    assert sorted(path.name for path in tmp_path.glob("*.toml")) == [rig.name]
    write_footage(tmp_path / "board", inverted[:18])

    options = "--intrinsics", lenses, "--square-mm", "2,5 cm"
    done = run("calibrate", "cameras", "--rig", rig, "--recording", tmp_path / "board", *options)
    assert "RMS error" in done.stdout, done.stderr
    done = run("calibrate", "screens", "--rig", rig, "--recording", mirror_views, "--thickness-mm", 6)
    assert "Next: cockpit-gaze calibrate seat" in done.stdout, done.stderr
    before, after = Rig.load(tmp_path / "my rig.old1.toml"), Rig.load(rig)
    limits = {"camera_mm": 2, "camera_deg": 0.1, "screen_mm": 5, "lamp_mm": 3}
    assert all(errors(before, TRUTH)[name] > limit for name, limit in limits.items())
    assert {name: value for name, value in errors(after, TRUTH).items() if value > limits[name]} == {}
    assert (tmp_path / "my rig.old1.toml").read_text() == TEXT
    assert (tmp_path / "my rig.old2.toml").exists()
    assert [each.source for each in after.cameras] == [each.source for each in before.cameras]
    assert (after.areas, after.sheet_square_mm) == (before.areas, 25)
    assert "# The serial numbers are placeholders." in rig.read_text()
    assert 'Settings = "a.pfs"' in rig.read_text()


def test_good_screens_are_saved_beside_the_reasons_for_the_rest(mirror_views, tmp_path):
    (rig := tmp_path / "rig.toml").write_text(
        rig_toml(TRUTH.model_copy(update={"screens": ROUGH.screens, "lamps_mm": []}))
    )
    for number in 1, 2:
        shutil.copytree(mirror_views / "Screen-1", tmp_path / f"screen-{number}")
    assert "has no folder screen-3" in run("calibrate", "screens", "--rig", rig, "--recording", tmp_path).stderr
    write_footage(tmp_path / "screen-3", [{"left": np.zeros((640, 800), np.uint8)}])
    done = run("calibrate", "screens", "--rig", rig, "--recording", tmp_path, "--lamps", 8, "--thickness-mm", 6)
    assert done.returncode == 1
    assert "screen 2 is unchanged: it was found where screen 1 is" in done.stderr
    assert "screen 3 is unchanged: no camera saw its board" in done.stderr
    assert "of 8 lamps were found" in done.stderr
    screens = Rig.load(rig).screens
    assert screens[0].corners_mm == pytest.approx(TRUTH.screens[0].corners_mm, abs=3)
    assert [each.fingerprint for each in screens[1:]] == [each.fingerprint for each in ROUGH.screens[1:]]


@pytest.mark.parametrize(
    ("turned", "square_mm", "cause"), [(True, 25.0, "on its side or upside down"), (False, 60.0, "check --square-mm")]
)
def test_a_sheet_that_is_turned_or_not_of_the_size_that_the_rig_remembers_is_refused(
    scene, tmp_path, turned, square_mm, cause
):
    screen = TRUTH.screens[1]
    corners_mm = 2 * screen.middle_mm - screen.corners_mm if turned else screen.corners_mm
    taped = RigChanges({1: panel_fields(corners_mm)}).applied(TRUTH).screens[1]
    write_footage(tmp_path / "screen-2", (each for each in scene.mirroring(taped, 30) if "centre" in each))
    (rig := tmp_path / "rig.toml").write_text(text := RigChanges(sheet_square_mm=square_mm).text(rig_toml(TRUTH)))
    done = run("calibrate", "screens", "--rig", rig, "--recording", tmp_path, "--screen", 2, "--lamps", 0)
    assert cause in done.stderr
    assert rig.read_text() == text


def test_the_seat_and_the_centre_screen_set_the_frame(tmp_path):
    frames = range(9, 18)
    recording, truth = copy_stills(tmp_path / "seated", frames), Rig.load(DEMO / "calibration/rig.toml")
    truth = truth.model_copy(update={"areas": ROUGH.areas})
    askew = reframed(truth, Angles(6, 3, 180).rotation(), np.array([60, -40, 50])).applied(truth)
    (rig := tmp_path / "rig.toml").write_text(rig_toml(askew))
    done = run("calibrate", "seat", "--rig", rig, "--recording", recording)
    assert "screen 2 is upright" in done.stdout, done.stderr
    assert " -" not in done.stdout.splitlines()[0]
    after, targets = Rig.load(rig), rows(DEMO / "calibration/targets.csv")
    shift_mm = truth.screens[1].corners_mm[0] - after.screens[1].corners_mm[0]
    assert shift_mm == pytest.approx(np.median([true_eye_mm(targets[frame]) for frame in frames], axis=0), abs=8)
    for own, true in zip([*after.screens, after.areas[1]], [*truth.screens, truth.areas[1]], strict=True):
        assert own.corners_mm + shift_mm == pytest.approx(true.corners_mm, abs=0.1)
    assert after.lamps + shift_mm == pytest.approx(truth.lamps, abs=0.1)
    assert errors(after, truth)["screen_mm"] < 0.1


def test_an_empty_seat_is_refused(tmp_path):
    (
        rig := write_footage(tmp_path, [{each.name: np.zeros((640, 800), np.uint8) for each in ROUGH.cameras}])
        / "rig.toml"
    ).write_text(TEXT)
    assert "a face was seen in 0 frame sets" in run("calibrate", "seat", "--rig", rig, "--recording", tmp_path).stderr


def emulated(folder, rig, rate_hz=4):
    """A rig file for one camera of pylon's emulator, which plays the camera's footage in the folder."""
    pylon = pytest.importorskip("pypylon.pylon")
    layer, (camera,) = pylon.TlFactory.GetInstance().CreateTl("BaslerCamEmu"), rig.cameras
    device = pylon.InstantCamera(layer.CreateDevice(layer.EnumerateDevices()[0]))
    device.Open()
    device.Width.Value, device.Height.Value = camera.size_px
    device.TestImageSelector.Value, device.ImageFileMode.Value = "Off", "On"
    device.ImageFilename.Value = str(folder / camera.name)
    pylon.FeaturePersistence.Save(str(folder / "camera.pfs"), device.GetNodeMap())
    device.DestroyDevice()
    source = {"kind": "basler", "transport": "emulator", "serial": "0815-0000", "settings": "camera.pfs"}
    text = RigChanges(cameras={0: {"source": source}}).text(rig_toml(rig.model_copy(update={"frame_rate_hz": rate_hz})))
    (folder / "rig.toml").write_text(text)
    return folder / "rig.toml"


def alone(rig):
    return rig.model_copy(update={"cameras": rig.cameras[1:2], "screens": rig.screens[1:2], "lamps_mm": []})


def test_a_live_camera_is_watched_until_it_has_seen_enough(tmp_path, monkeypatch):
    monkeypatch.setattr("cockpit_gaze.cli.calibrate.guide.PERIOD_S", 0)
    rig = emulated(write_footage(tmp_path, Scene(alone(TRUTH), 1).waving(53)), alone(ROUGH), rate_hz=15)
    done = run("calibrate", "cameras", "--rig", rig)
    assert "saved" in done.stdout, done.stderr
    assert Rig.load(rig).cameras[0].focal_px == pytest.approx(TRUTH.cameras[1].focal_px, rel=0.002)


@pytest.mark.skipif(sys.platform == "win32", reason="needs a pty")
def test_at_a_terminal_enter_starts_and_ends_a_step_and_ctrl_c_keeps_the_screens_that_passed(tmp_path):
    truth = alone(TRUTH)
    write_footage(tmp_path, Scene(truth, 1).mirroring(truth.screens[0], 31, pattern=True))
    rig = emulated(tmp_path, truth.model_copy(update={"screens": ROUGH.screens[1:]}))
    ours, its = os.openpty()
    line = [sys.executable, "-m", "cockpit_gaze", "calibrate", "screens", "--rig", rig, "--pattern", "--lamps", "1"]
    with subprocess.Popen(
        line, stdin=its, stdout=its, stderr=its, env=os.environ | {"TERM": "xterm", "COLUMNS": "300"}
    ) as process:
        shown = b""
        try:
            for text in b"Press Enter to start", b"is measured, and 0 of 1 lamps", b"Screen 3.", b"stopped at screen 3":
                while text not in shown:
                    assert select.select([ours], [], [], 60)[0], shown[-2000:]
                    shown += os.read(ours, 65536)
                if text == b"Screen 3.":
                    process.send_signal(signal.SIGINT)
                else:
                    os.write(ours, b"\n")
            assert process.wait(60) == 1
        finally:
            process.kill()
            os.close(ours)
            os.close(its)
    assert Rig.load(rig).screens[0].corners_mm == pytest.approx(truth.screens[0].corners_mm, abs=3)


def test_in_a_rig_with_seats_only_the_named_seats_eye_point_moves(tmp_path):
    recording, truth = copy_stills(tmp_path / "seated", range(9, 15)), Rig.load(DEMO / "calibration/rig.toml")
    seats = [
        {"name": "captain", "eye_point_mm": (-40, 30, 0), "cameras": ["left", "centre", "right"]},
        {"name": "officer", "eye_point_mm": (500, 0, 100), "cameras": ["centre"]},
    ]
    (rig := tmp_path / "rig.toml").write_text(rig_toml(before := rig_of(dict(truth) | {"seats": seats})))
    assert "choose one of" in run("calibrate", "seat", "--rig", rig, "--recording", recording).stderr
    done = run("calibrate", "seat", "--rig", rig, "--recording", recording, "--seat", "Captain")
    assert "Profiles still hold" in done.stdout, done.stderr
    after, eyes_mm = Rig.load(rig), list(map(true_eye_mm, rows(DEMO / "calibration/targets.csv")[9:15]))
    assert after.seats[0].eye_point_mm == pytest.approx(np.median(eyes_mm, axis=0), abs=10)
    assert (after.layout, after.seats[1]) == (before.layout, before.seats[1])
