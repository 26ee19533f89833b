import csv
import shutil

import pytest
from typer.testing import CliRunner

from cockpit_gaze.cli import app
from cockpit_gaze.clients.driver_load import drive_report
from cockpit_gaze.clients.driver_load.writing import DriveRecorder
from cockpit_gaze.errors import GazeError
from tests.clients.driver_load.drives import sampled


def load(*arguments):
    result = CliRunner().invoke(app, ["load", *map(str, arguments)], catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    folder = tmp_path_factory.mktemp("démo 1")
    printed = load("demo", "--no-browser", "--out", folder)
    assert all(word in printed for word in ("SIMULATED", "load high", "load low", "long_glance", "eyes_closed"))
    return folder


def test_the_demos_page(demo, browser):
    page = browser.new_page()
    page.goto((demo / "report.html").as_uri())
    assert "Simulated data" in page.inner_text(".banner")
    assert "warming up (59 s)" in page.inner_text("p:has-text('unknown load')")
    assert page.inner_text("tr:has-text('change the radio')").split()[-3:] == ["pass"] * 3
    assert page.inner_text("tr:has-text('enter an address')").split()[-3:] == ["FAIL"] * 3
    assert page.inner_text("h2") == "NHTSA criteria"
    assert page.inner_text("tr:has-text('car navigation')").split()[3] == "10"
    assert page.eval_on_selector("img", "image => image.naturalWidth") > 0


def test_a_report_from_options_with_no_model(demo, tmp_path):
    (tmp_path / "tasks.csv").write_text("Start s;End s;Name\n165;180;<b>radio")
    logs = (
        "--gaze",
        demo / "driver-1/gaze.csv",
        "--csv",
        demo / "driver-1/vehicle.csv",
        "--tasks",
        tmp_path / "tasks.csv",
    )
    load("report", *logs, "--limit", "glance_s=1", "--out", tmp_path / "r.html", "--readings", tmp_path / "r.csv")
    assert "&lt;b&gt;radio" in (tmp_path / "r.html").read_text(encoding="utf-8")
    row = list(csv.DictReader((tmp_path / "r.csv").read_text().splitlines()))[1670]
    assert (row["time_s"], row["load"], row["alerts"]) == ("167.0", "unknown", "long_glance")
    assert 0 < float(row["steering_entropy"]) < 1


def test_a_studys_page_starts_with_the_verdict_and_links_to_the_people(tmp_path, browser, monkeypatch):
    monkeypatch.setattr(drive_report, "draw_timeline", lambda *_: None)  # the demo's page has a real one
    (tmp_path / "tasks.csv").write_text("start_s,end_s,name\n1,9,Radio\n")
    drives = {"P1": 2.5, "P2": 2.6, "P3": 2.7, "<i>P4": 2.8, "P5": 1, "p05": 1.2, "P6": 1.4, "P7": 1.4}
    for number, (driver, glance_s) in enumerate(drives.items()):
        with DriveRecorder(tmp_path / str(number), driver=driver, tasks="../tasks.csv") as recorder:
            yaw_deg = [0] * 150 + [40] * round(glance_s * 50) + [0] * 300
            recorder.write(sampled(50, gaze_yaw_deg=yaw_deg, gaze_pitch_deg=[0] * len(yaw_deg)))
    load("report", *(tmp_path / str(number) for number in range(len(drives))), "--out", tmp_path / "r.html")
    page = browser.new_page(viewport={"width": 1366, "height": 650})
    page.goto((tmp_path / "r.html").as_uri())
    assert page.locator("td").all_inner_texts()[:7] == ["Radio", "6", "6 of 6", "2 of 6", "6 of 6", "2 of 6", "FAIL"]
    assert page.inner_text("p:has-text('Failed')") == "Failed (4): P1 (mean), P2 (mean), P3 (mean), <i>P4 (mean)."
    assert page.locator("p:has-text('Failed')").bounding_box()["y"] < 600
    assert str(tmp_path / "7") in page.inner_text("p:has-text('Not counted')")
    assert page.evaluate("document.body.scrollHeight") < 2000
    page.get_by_role("link", name="P2", exact=True).click()
    assert "2.60" in page.inner_text("details[open] table")


def test_from_drives_to_a_model_in_the_monitor(demo, tmp_path):
    drives = demo / "driver-1", demo / "driver-2"
    assert "alpha" in load("baseline", drives[0], "--out", tmp_path / "b.json")
    assert "rows of" in load("features", drives[0], "--out", tmp_path / "f.csv")
    table = load("validate", *drives, "--learner", "svm", "--every", 4, "--each").splitlines()
    assert "unseen drivers, of SIMULATED" in table[0]
    assert "  from speed, steering, pedals, gear, gaze, pupil" in table
    assert [line[:29].strip() for line in table[2:] if line[0] != " "] == [
        "cognition, svm",
        "entropy, svm",
        "entropy, svm, no steering",
    ]
    load("train", *drives, "--learner", "svm", "--features", "paper", "--every", 4, "--out", tmp_path / "m.json")
    options = "--model", tmp_path / "m.json", "--seconds", 0.3, "--port", 0
    assert "load unknown" in load("monitor", "--replay", drives[0], *options)


def test_a_copy_of_a_drive_or_the_drive_of_a_baseline_is_not_scored(demo, tmp_path):
    copy = shutil.copytree(demo / "driver-1", tmp_path / "copy")
    with pytest.raises(GazeError, match="has the same logs as"):
        load("validate", demo / "driver-1", copy)
    load("baseline", copy, "--out", copy / "baseline.json", "--overwrite")
    with pytest.raises(GazeError, match="copy: a baseline was taken from this drive"):
        load("validate", copy, demo / "driver-2")


def test_mistakes_name_the_cause(demo, tmp_path):
    drive, out = demo / "driver-1", ("--out", tmp_path / "x")
    for arguments, cause in (
        (("train", drive, drive / "drive.toml", *out), "given twice"),
        (("report", *out), "a drive needs a log"),
        (("report", "--gaze", drive / "gaze.csv", "--gaze=b.csv", *out), "--gaze is given more than once"),
        (("report", drive, "--out", drive / "gaze.csv"), "is one of the inputs"),
        (("train", drive, "--out", drive / "drive.toml"), "is one of the inputs"),
        (("features", drive, "--out", demo / "driver-2/gaze.csv", "--overwrite"), "is a drive's recorded gaze"),
        (("baseline", drive, "--out", demo / "driver-2/baseline.json"), "pass --overwrite"),
        (("train", drive, "--learner", "svm", "--every", 8, "--out", demo / "model.json"), "pass --overwrite"),
        (("report", drive, "--limit", "perclos=15", *out), r"perclos \(up to 1\)"),
        (("signals", "--csv", drive / "vehicle.csv", "--vehicle", "honda", *out), r"built-in map \(toyota\)"),
        (("demo", "--out", demo), "not an empty folder"),
    ):
        with pytest.raises(GazeError, match=cause):
            load(*arguments)
    assert not list(tmp_path.iterdir())
