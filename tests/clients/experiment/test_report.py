import re
import shutil
from contextlib import closing
from dataclasses import astuple

import numpy as np
import pytest

from cockpit_gaze.api import Status
from cockpit_gaze.api.sample import Sample
from cockpit_gaze.clients.experiment.dataset import ReportData, of_frames
from cockpit_gaze.clients.experiment.metrics import ScoredTrial, compute_metrics, share
from cockpit_gaze.clients.experiment.protocol import Block, ExperimentProtocol, plan
from cockpit_gaze.clients.experiment.report import write_report
from cockpit_gaze.clients.experiment.storage import ExperimentMetadata, TrialStore
from cockpit_gaze.clients.experiment.trial import ExperimentTrial, TrialSample
from cockpit_gaze.rig import Angles, ScreenPoint
from tests.recordings import DEMO, copy_stills, rows
from tests.service import sample

AHEAD = ScreenPoint(2, 960, 1080 * 100 / 296)  # on the z axis
S, AT_ORIGIN = 10**9, {"eye_position_mm": (0, 0, 0)}


def trial_sample(time_s, yaw_deg, point):
    gaze = None if yaw_deg is None else Angles(yaw_deg, 0)
    status = Status.OK if gaze else Status.NO_FACE
    return TrialSample.of(
        Sample(frame=0, time_ns=round(time_s * S), status=status, gaze=gaze, point=point, **AT_ORIGIN)
    )


def button(seconds, moment, samples=()):
    return ExperimentTrial(
        task="capture", target=AHEAD, radius_px=40, shown_ns=0, ended_ns=seconds * S, moment=moment, samples=samples
    )


def test_figures_by_hand(rig):
    steady = [
        trial_sample(0.1, 30, None),
        trial_sample(0.8, 0.4, None),
        trial_sample(0.9, 0.6, None),
        trial_sample(1, 0.4, None)._replace(lost_before=2),
    ]
    trials = [
        button(1, trial_sample(1, 0.5, ScreenPoint(2, 999, AHEAD.y_px)), steady),
        button(2, trial_sample(2, 1.5, ScreenPoint(2, 1001, AHEAD.y_px)), [trial_sample(2, None, None)]),
        button(3, trial_sample(3, 40, ScreenPoint(3, 960, AHEAD.y_px))),
        button(4, trial_sample(4, None, None)),
        button(10, None),
    ]
    metrics = compute_metrics(rig, [ScoredTrial.of(rig, trial) for trial in trials])
    found = {(each.measure, each.group): each.value for each in metrics}
    expected = {
        ("confirmed", "all"): 4 / 5,
        ("with_gaze", "all"): 3 / 4,
        ("screen_accuracy", "all"): 2 / 3,
        ("mean_error_deg", "all"): 14,
        ("median_error_deg", "screen 2"): 1.5,
        ("precision_rms_deg", "all"): 0.2,
        ("data_loss", "all"): 3 / 7,
        ("seen_as_screen_3", "screen 2"): 1,
        ("seen_as_no_gaze", "screen 2"): 1,
        ("capture_rate", "buttons by key, 40 px"): 1 / 5,
        ("median_time_to_capture_s", "buttons by key, 40 px"): 1,
    }
    assert {key: found[key] for key in expected} == pytest.approx(expected)


@pytest.mark.parametrize(("hits", "count", "ends"), [(0, 5, (0, 0.4345)), (8, 10, (0.4902, 0.9433))])
def test_the_interval_is_wilsons(hits, count, ends):
    metric = share("", "", hits, count)
    assert (metric.low, metric.high) == pytest.approx(ends, abs=1e-4)


def test_what_was_not_measured_is_empty(rig, tmp_path):
    write_report(tmp_path / "r.html", rig, ReportData("P01", {0: button(10, None)}))
    values = {row["measure"]: row["value"] for row in rows(tmp_path / "r_figures.csv")}
    assert (values["mean_error_deg"], values["data_loss"], values["capture_rate"]) == ("", "", "0.0000")
    assert rows(tmp_path / "r_trials.csv")[0]["status"] == "timed_out"


def test_the_report_tells_of_a_camera_that_was_dead(rig, tmp_path):
    trial = button(1, trial_sample(1, None, None)).model_copy(update={"pictures_ns": {"left": S, "centre": S}})
    write_report(tmp_path / "r.html", rig, ReportData("P01", {0: trial, 1: button(10, None)}))
    assert re.search("In 1 of the trials camera .*right.* gave no picture", (tmp_path / "r.html").read_text("utf-8"))
    assert [row["warnings"] for row in rows(tmp_path / "r_trials.csv")] == ["no_picture:right", ""]


def test_an_experiment_in_which_every_trial_timed_out_has_a_report(rig, experiment, tmp_path):
    (
        store := TrialStore(tmp_path / "P01", ExperimentMetadata(participant="P01", protocol=ExperimentProtocol()), rig)
    ).begin()
    store.add(button(10, None), {})
    experiment("report", tmp_path / "P01", "--out", tmp_path / "r.html")
    assert "Every scored trial timed out" in (tmp_path / "r.html").read_text(encoding="utf-8")


def test_a_report_on_stills_says_what_they_are_and_agrees_with_its_tables(experiment, tmp_path):
    experiment("report", DEMO / "calibration", "--out", tmp_path / "r.html")
    text = re.sub(r"(?s)<style>.*</style>|<[^>]*>", " ", (tmp_path / "r.html").read_text(encoding="utf-8"))
    assert "27 stills of a rendered pilot" in text
    assert "uncalibrated" in text
    assert not re.search(r"(?i)\bkey|dwell|confirm|space|trial|precision", text)
    for radius in (20, 40, 60):
        hits = sum(int(row[f"captured_{radius}_px"]) for row in rows(tmp_path / "r_trials.csv"))
        assert f"{hits / 27:.1%} ({hits} of 27;" in text


def long_experiment(rig):
    """The paper's 1,800 lone targets and 100 buttons, of which some timed out, had no gaze or are excluded."""
    random, trials = np.random.default_rng(0), {}
    blocks = [Block(repeat=10), Block(task="capture", trials=100)]
    for number, planned in enumerate(plan(ExperimentProtocol(blocks=blocks), "P01", rig)):
        screen, target = rig.screen(planned.target.screen), planned.target
        samples = []
        for step in range(3):
            x_px, y_px = random.normal((target.x_px, target.y_px), 10 + target.y_px / 40)
            gaze, point = Angles.of_direction(screen.point_mm(x_px, y_px)), ScreenPoint(target.screen, x_px, y_px)
            seen = TrialSample(S + step, Status.OK, (gaze.yaw_deg, gaze.pitch_deg), (0, 0, 0), astuple(point))
            samples.append(seen if random.random() < 0.95 else trial_sample(1, None, None))
        more = {"block": planned.block_number, "task": planned.block.task, "target": target}
        trial = button(1, samples[-1] if number % 50 else None, samples)
        trials[number] = trial.model_copy(update=more | {"radius_px": planned.button.radius_px})
    return ReportData("P01", trials, excluded={7: "sneezed"})


def test_a_long_experiments_report_fits_a4_and_follows_from_its_table_of_trials(rig, browser, tmp_path):
    write_report(tmp_path / "r.html", rig, long_experiment(rig))
    found = {(row["measure"], row["group"]): float(row["value"] or 0) for row in rows(tmp_path / "r_figures.csv")}
    trials = rows(tmp_path / "r_trials.csv")

    def column(name, task=""):
        return [float(row[name]) for row in trials if row[name] and task in row["task"]]

    derived = {
        ("mean_error_deg", "all"): np.mean(column("error_deg")),
        ("precision_sd_deg", "all"): np.median(column("precision_sd_deg")),
        ("data_loss", "all"): sum(column("lost_samples")) / sum(column("samples")),
        ("capture_rate", "lone targets, 20 px"): np.mean(column("captured", "look")),
        ("capture_rate", "lone targets, 60 px"): np.mean(column("captured_60_px")),
    }
    assert {key: found[key] for key in derived} == pytest.approx(derived, abs=1e-4)
    with closing(browser.new_page(viewport={"width": 680, "height": 1000})) as page:  # A4 within its margins
        page.emulate_media(media="print")
        page.goto((tmp_path / "r.html").as_uri())
        assert page.evaluate("[...document.querySelectorAll('table')].every((each) => each.offsetWidth <= innerWidth)")
        assert "The median error, in degrees, of the targets in each part" in page.inner_text("body")


def test_a_table_as_a_spreadsheet_saves_it_gives_the_same_report(experiment, tmp_path):
    folder, reports = copy_stills(tmp_path / "stills"), set()
    clean = "frame,screen,x_px,y_px\n0,1,960.5,540\n1,2,960,540\n2,3,960,540\n"
    saved = "\ufeffSession 1;;;\r\n;;;\r\nFrame;Screen;X_px;Y_px\r\n0;1;960,5;540\r\n;;;\r\n1;2;960;540\r\n2;3;960;540"
    for text in (clean, saved):
        (folder / "targets.csv").write_text(text, encoding="utf-8", newline="")
        assert "3 frames; right screen 100.0%" in experiment("report", folder, "--out", tmp_path / "r.html")
        reports.add(tuple(path.read_bytes() for path in sorted(tmp_path.glob("r*.*"))))
    assert len(reports) == 1


def test_a_video_has_precision_and_loses_its_blink(experiment, tmp_path):
    folder = shutil.copytree(DEMO / "flight", tmp_path / "flight")
    lines = (folder / "targets.csv").read_text().splitlines()
    (folder / "targets.csv").write_text("\n".join(lines[:49]))
    experiment("report", folder, "--out", tmp_path / "r.html")
    figures = {row["measure"]: row for row in rows(tmp_path / "r_figures.csv") if row["group"] == "all"}
    assert figures["precision_rms_deg"]["count"] == "2"
    assert float(figures["precision_rms_deg"]["value"]) < 1
    assert 3 / 48 <= float(figures["data_loss"]["value"]) <= 5.1 / 48


@pytest.mark.parametrize(("frames", "loss"), [(range(7), 0), ([0, 1, 3, 6], 3 / 6)])
def test_a_frame_without_a_target_is_no_loss_but_one_that_was_dropped_is(rig, frames, loss):
    targets = dict.fromkeys((0, 3, 6), AHEAD)
    tracked = [Sample.of(sample(frame, status="SAMPLE_STATUS_OK", gaze={}, eye_position={})) for frame in targets]
    found = compute_metrics(rig, [ScoredTrial.of(rig, each) for each in of_frames(frames, targets, tracked).values()])
    assert next(each.value for each in found if each.measure == "data_loss") == loss
