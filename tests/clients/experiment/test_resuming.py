import asyncio
import shutil
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import pytest

from cockpit_gaze.api import Status
from cockpit_gaze.calibration.samples import recordings_by_person
from cockpit_gaze.capture import Recording
from cockpit_gaze.capture.recording import read_targets
from cockpit_gaze.clients import AsyncGazeClient, ScreenPoint, now_ns
from cockpit_gaze.clients.experiment.dataset import of_experiment
from cockpit_gaze.clients.experiment.launch import run_experiment
from cockpit_gaze.clients.experiment.protocol import Block, ExperimentProtocol
from cockpit_gaze.clients.experiment.report import write_report
from cockpit_gaze.clients.experiment.storage import ExperimentMetadata, TrialStore, exclude, read_metadata, read_trials
from cockpit_gaze.clients.experiment.trial import ExperimentTrial, TrialSample
from cockpit_gaze.errors import GazeError
from cockpit_gaze.rig import Rig
from cockpit_gaze.tracking import TrackingPipeline
from tests.pages import target_pages
from tests.recordings import rows
from tests.service import blank, running

METADATA = ExperimentMetadata(participant="P01", protocol=ExperimentProtocol())


def add(store):
    """Trial 1 times out, and trial 2 lacks a camera."""
    number = store.done
    cameras = {1: (), 2: ("left", "right")}.get(number, ("left", "centre", "right"))
    time_ns = (number + 1) * 10**9
    moment = TrialSample(time_ns, Status.NO_FACE, None, None, None) if cameras else None
    trial = ExperimentTrial(
        target=ScreenPoint(1, 10.0 + number, 20.0), moment=moment, pictures_ns=dict.fromkeys(cameras, time_ns)
    )
    store.add(trial, {camera: f"{camera} {number}".encode() for camera in cameras})


def begun(folder, rig):
    (store := TrialStore(folder, METADATA, rig)).begin()
    return store


def contents(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("[!.]*.*")}


def test_a_crash_at_any_write_loses_no_trial_and_resumes_to_the_same_files(rig, tmp_path, monkeypatch):
    def finish(folder):
        store = begun(folder, rig)
        while store.done < 4:
            add(store)
            saved.append(store.done)

    def failing(path, mode="r", *more, **options):
        if mode[0] in "wa" and next(writes) == fatal:
            with opening(path, f"{mode[0]}b") as file:
                file.write(b"\0\0")
            raise KeyboardInterrupt
        return opening(path, mode, *more, **options)

    saved, opening = [], Path.open
    monkeypatch.setattr("os.fsync", lambda _: None)  # only the process crashes
    finish(tmp_path / "whole")
    for fatal in range(23):
        saved, writes = [0], iter(range(99))
        with monkeypatch.context() as patch:
            patch.setattr(Path, "open", failing)
            with pytest.raises(KeyboardInterrupt):
                finish(folder := tmp_path / str(fatal))
        assert TrialStore(folder, METADATA, rig).done >= saved[-1]
        finish(folder)
        assert contents(folder) == contents(tmp_path / "whole")
    assert list(read_targets(Recording(folder))) == [0, 2, 3]


def test_resuming_refuses_what_would_mix_or_lose_data(rig, tmp_path):
    add(begun(tmp_path, rig))
    with pytest.raises(GazeError, match="holds an experiment with 'P01'"):
        TrialStore(tmp_path, ExperimentMetadata(participant="P02", protocol=ExperimentProtocol()), rig)
    with pytest.raises(GazeError, match="another protocol or seed"):
        TrialStore(tmp_path, ExperimentMetadata(participant="P01", protocol=ExperimentProtocol(seed=2)), rig)
    with pytest.raises(GazeError, match="a rig that has changed"):
        TrialStore(tmp_path, METADATA, rig.model_copy(update={"screens": rig.screens[:2]}))
    with pytest.raises(GazeError, match="holds other files"):
        TrialStore(tmp_path / "left", METADATA, rig)
    (tmp_path / "targets.csv").write_text("frame;screen;x_px;y_px\n0;1;500;500\n")
    with pytest.raises(GazeError, match="has been edited"):
        begun(tmp_path, rig)


def test_a_run_outlives_its_server_repeats_what_was_not_filmed_and_counts_a_time_out(rig, stills, tmp_path):
    blocks = [
        Block(trials=2, period_s=0, time_limit_s=60),
        Block(trials=1, time_limit_s=1, task="capture", confirm="dwell", dwell_s=0.95),
    ]
    said = []

    async def run(address):
        async with AsyncGazeClient(address, reconnect_s=0) as client:
            await run_experiment(client, ExperimentProtocol(blocks=blocks), "P01", tmp_path, say=said.append)

    def sit(pool, enough):
        with running(TrackingPipeline(rig)) as (server, feed), target_pages(server.open_console(0)) as pages:
            runner = pool.submit(asyncio.run, run(server.address))
            while not (runner.done() or enough()):
                cameras_work = any("no picture" in line for line in said)
                feed(replace(stills[0], time_ns=now_ns()) if cameras_work else blank())
                if pages.scene:
                    pages.press()
                time.sleep(0.02)
        return runner

    with ThreadPoolExecutor(1) as pool:
        with pytest.raises(GazeError, match="trials are saved, and the same command goes on"):
            sit(pool, lambda: "trial 0 is saved, 2 to go" in said).result()
        sit(pool, lambda: False).result()
    trials = list(read_trials(tmp_path))
    assert [trial.moment and trial.moment.status for trial in trials] == [Status.OK, Status.OK, None]
    assert trials[0].ended_ns < trials[1].shown_ns
    assert trials[0].head.yaw_deg < -20
    (recording,) = recordings_by_person([tmp_path])[tmp_path].values()  # as `train` opens it
    assert all((frames.images["left"] == stills[0].images["left"]).all() for frames in recording.frame_sets())


def test_an_exclusion_survives_a_resume_and_shows_in_the_report(rig, experiment, tmp_path):
    store = begun(folder := tmp_path / "P01", rig)
    for _ in range(5):
        add(store)
    assert "trial 1 (block 1" in experiment("exclude", folder, 1, 4, "--reason", "=sneezed; twice")
    with pytest.raises(GazeError, match="has no trial 5; trials count from 0"):
        exclude(folder, [0, 5], "late")
    exclude(folder, [3], "by mistake")
    exclude(folder, [3], None)
    add(begun(folder, rig))
    assert list(read_targets(Recording(folder))) == [0, 2, 3, 5]
    assert "4 trials" in experiment("report", folder, "--out", tmp_path / "r.html")
    assert "<td>=sneezed; twice</td><td>2</td><td>1, 4</td>" in (tmp_path / "r.html").read_text(encoding="utf-8")
    assert [row["trial"] for row in rows(tmp_path / "r_trials.csv") if row["status"] == "excluded"] == ["1", "4"]


def test_a_folder_of_the_first_release_resumes_and_keeps_out_the_row_that_was_taken_out(rig, tmp_path):
    folder = shutil.copytree(Path(__file__).parents[2] / "released/experiment", tmp_path / "P01")
    header, _, *kept = (folder / "targets.csv").read_text().splitlines()
    (folder / "targets.csv").write_text("\r\n".join([header, *kept]).replace(".00", "").replace(",", ";"))
    (store := TrialStore(folder, metadata := read_metadata(folder), Rig.load(folder / "rig.toml"))).begin()
    assert (store.done, metadata.protocol.trials) == (3, 4)
    data = of_experiment(folder, metadata, read_targets(Recording(folder)))
    assert data.excluded == {0: "taken out of targets.csv"}
    assert write_report(tmp_path / "r.html", rig, data).startswith("2 trials; right screen 100.0% (1 of 1)")


def test_the_report_says_how_much_of_the_protocol_it_lacks(rig, experiment, tmp_path):
    add(begun(tmp_path / "P01", rig))
    experiment("report", tmp_path / "P01", "--out", tmp_path / "r.html")
    assert "Not run: 1799 of the protocol&#39;s 1800 trials" in (tmp_path / "r.html").read_text(encoding="utf-8")
