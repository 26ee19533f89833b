import re
import shutil

import numpy as np
import pytest

from cockpit_gaze import GazeError
from tests.recordings import CAMERAS, DEMO, copy_stills, rows, write_image

FIXED_COLUMNS = (
    "frame time_s status screen x_px y_px gaze_yaw_deg gaze_pitch_deg uncertainty_deg camera"
    " head_yaw_deg head_pitch_deg head_roll_deg eye_x_mm eye_y_mm eye_z_mm"
)


def test_calibrate_then_track_puts_the_gaze_on_the_targets(in_process, tmp_path):
    profile, out = tmp_path / "zoë.json", tmp_path / "new folder/gaze.csv"
    assert "27 targets" in in_process("calibrate", "person", "--recording", DEMO / "calibration", "--out", profile)
    in_process("track", DEMO / "flight", "--profile", profile, "--out", out)
    tracked, truth = rows(out), rows(DEMO / "flight/targets.csv")
    assert list(tracked[0])[:16] == FIXED_COLUMNS.split()
    assert tracked[45]["time_s"] == "1.500000000"
    pairs = [(ours, true) for ours, true in zip(tracked, truth, strict=True) if not float(true["blink"])]
    assert all(ours["screen"] == true["screen"] for ours, true in pairs)
    assert np.mean([[abs(float(a[axis]) - float(b[axis])) for axis in ("x_px", "y_px")] for a, b in pairs]) < 60


def test_calibration_reads_no_truth_column_and_the_same_result_needs_no_overwrite(in_process, tmp_path, profile):
    folder = shutil.copytree(DEMO / "calibration", tmp_path / "r")
    lines = (folder / "targets.csv").read_text().splitlines()
    (folder / "targets.csv").write_text("\n".join(",".join(line.split(",")[:4]) for line in lines))
    profile.save(tmp_path / "p.json")
    assert "27 targets" in in_process("calibrate", "person", "--recording", folder, "--out", tmp_path / "p.json")
    assert type(profile).model_validate_json((tmp_path / "p.json").read_text()) == profile


def test_a_black_frame_has_a_reason_and_empty_cells(in_process, tmp_path):
    folder = copy_stills(tmp_path / "r")
    for camera in CAMERAS:
        write_image(folder / camera / "1.jpg", np.zeros((1024, 1280), np.uint8))
    assert "2 ok, 1 no_face" in in_process("track", folder, "--out", tmp_path / "gaze.csv")
    assert {name: cell for name, cell in rows(tmp_path / "gaze.csv")[1].items() if cell} == {
        "frame": "1",
        "status": "no_face",
        "format_version": "1",
    }


def cut_short(path):
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])


def cut_video(folder):
    shutil.rmtree(folder / "left")
    cut_short(shutil.copyfile(DEMO / "flight/left.mp4", folder / "left.mp4"))


def cut_png(folder):
    (folder / "right/2.jpg").unlink()
    write_image(folder / "right/2.png", np.random.default_rng(0).integers(0, 255, (1024, 1280), np.uint8))
    cut_short(folder / "right/2.png")


FAULTS = {
    "rig.toml: cannot be parsed": lambda folder: (folder / "rig.toml").write_text("[[screens"),
    "has neither a rig.toml nor photos": lambda folder: (folder / "rig.toml").unlink(),
    "2.jpg: is 640×480": lambda folder: write_image(folder / "left/2.jpg", np.zeros((480, 640), np.uint8)),
    "2.jpg: is not a readable image": lambda folder: cut_short(folder / "right/2.jpg"),
    "1.jpg: is not a readable image": lambda folder: (folder / "right/1.jpg").write_bytes(b""),
    "2.png: is not a readable image": cut_png,
    "left.mp4: is not a readable video": cut_video,
    "frame counts differ (left has 3, centre has 2": lambda folder: (folder / "centre/2.jpg").unlink(),
}


@pytest.mark.parametrize("cause", FAULTS)
def test_bad_input_is_named_and_leaves_the_old_output(in_process, tmp_path, cause, capfd):
    FAULTS[cause](folder := copy_stills(tmp_path / "r"))
    (out := tmp_path / "gaze.csv").write_text("yesterday")
    with pytest.raises(GazeError, match=re.escape(cause)):
        in_process("track", folder, "--out", out, "--overwrite")
    assert capfd.readouterr().err == ""  # no library has printed its own account
    assert (out.read_text(), sorted(tmp_path.iterdir())) == ("yesterday", [out, folder])


@pytest.mark.parametrize("name", ["rig.toml", "left/0.jpg"])
def test_an_input_is_never_overwritten(in_process, tmp_path, name):
    before = (out := copy_stills(tmp_path / "r") / name).read_bytes()
    with pytest.raises(GazeError, match="is one of the inputs"):
        in_process("track", tmp_path / "r", "--out", out)
    assert out.read_bytes() == before


def test_several_recordings_get_a_table_each_and_a_bad_one_stops_no_other(command, in_process, tmp_path):
    first, second = (copy_stills(tmp_path / name / "test", [frame]) for name, frame in (("ann", 4), ("bob", 22)))
    cut_png(broken := copy_stills(tmp_path / "cy/test"))
    result = command("track", first, broken, second, "--out", tmp_path / "out")
    assert (result.returncode, len(result.stderr.splitlines())) == (1, 1)
    assert "1 of 3 were not tracked" in result.stderr
    assert "2.png: is not a readable image" in result.stderr
    assert sorted(path.name for path in (tmp_path / "out").iterdir()) == ["ann-test.csv", "bob-test.csv"]
    in_process("track", second, "--out", tmp_path / "alone.csv")
    assert rows(tmp_path / "out/bob-test.csv") == rows(tmp_path / "alone.csv")
    assert [rows(path)[0]["screen"] for path in sorted((tmp_path / "out").iterdir())] == ["1", "3"]
    for sources, cause in (((first, second), "must be a folder, since 2 sources"), ((first, first), "given twice")):
        with pytest.raises(GazeError, match=cause):
            in_process("track", *sources, "--out", tmp_path / ("gaze.csv" if "folder" in cause else "out"))
