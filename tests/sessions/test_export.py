"""Each format, read back with pymovements."""

import csv
import json
import os

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from typer.testing import CliRunner

from cockpit_gaze.api import gaze_pb2 as pb
from cockpit_gaze.cli import app
from cockpit_gaze.errors import GazeError
from cockpit_gaze.recorder.recorder import Recorder
from cockpit_gaze.tables.cells import as_text
from cockpit_gaze.tracking import TrackingPipeline
from cockpit_gaze.tracking.sample import message_of
from tests.recordings import rows, write_csv
from tests.service import blank

MARKERS = ["=1+1", 'gear "down", é; =2']
DROPPED = 10


@pytest.fixture(scope="module")
def samples(rig, flight):
    tracker = TrackingPipeline(rig)
    return [tracker.track(frames) for frames in flight if frames.number != DROPPED]


@pytest.fixture(scope="module")
def folder(rig, samples, tmp_path_factory):
    recorder = Recorder(folder := tmp_path_factory.mktemp("recordings"), rig)
    recorder.start()
    for sample in samples:
        recorder.add_sample(message_of(sample), blank(dropped_before=int(sample.frame == DROPPED + 1)))
    for number, text in enumerate(MARKERS):
        recorder.add_marker(pb.Marker(text=text, time_ns=number * 10**9 - 500_000_000))
    return folder / recorder.stop().folder


def export(*arguments):
    CliRunner().invoke(app, ["export", *map(str, arguments)], catch_exceptions=False)


def pixels(samples, screen=None):
    points = (sample.gaze and sample.gaze.point for sample in samples)
    return np.array([(p.x_px, p.y_px) if p and screen in (None, p.screen) else (np.nan, np.nan) for p in points])


def read_back(gaze, column="pixel"):
    return np.array([pair or [None, None] for pair in gaze.samples[column].to_list()], dtype=float)


def test_csv_is_what_track_writes(folder, samples, tmp_path):
    import pymovements

    export(folder.parent, "--format", "csv", "--out", tmp_path / "gaze.csv")
    write_csv(map(message_of, samples), tmp_path / "tracked.csv")
    whose = {"recording": folder.name, "recording_name": "", "profile": ""}
    whose |= dict.fromkeys(("participant", "condition", "notes"), "")
    assert rows(tmp_path / "gaze.csv") == [row | whose for row in rows(tmp_path / "tracked.csv")]
    gaze = pymovements.gaze.from_csv(
        tmp_path / "gaze.csv", time_column="time_s", time_unit="s", pixel_columns=["x_px", "y_px"]
    )
    np.testing.assert_allclose(read_back(gaze), pixels(samples), atol=1e-3)
    markers = [(row["text"], row["time_s"]) for row in rows(tmp_path / "gaze.markers.csv")]
    assert markers == [("'=1+1", "-0.500000000"), (MARKERS[1], "0.500000000")]


def test_parquet_is_exact(folder, samples, tmp_path):
    import polars
    import pymovements

    export(folder, "--format", "parquet", "--out", tmp_path / "gaze.parquet")
    table = polars.read_parquet(tmp_path / "gaze.parquet")
    gaze = pymovements.Gaze(table, time_column="time_s", time_unit="s", pixel_columns=["x_px", "y_px"])
    np.testing.assert_array_equal(read_back(gaze), pixels(samples))
    assert table["time_ns"].to_list() == [sample.time_ns for sample in samples]
    assert table["status"].to_list() == [sample.status for sample in samples]
    assert polars.read_parquet(tmp_path / "gaze.markers.parquet")["text"].to_list() == MARKERS


def bids_gaze(stem, **columns):
    import pymovements

    sidecar = json.loads(stem.with_name(f"{stem.name}_recording-eye1_physio.json").read_text())
    layout = {"separator": "\t", "has_header": False, "new_columns": sidecar["Columns"], "null_values": "n/a"}
    return sidecar, pymovements.gaze.from_csv(
        stem.with_name(f"{stem.name}_recording-eye1_physio.tsv.gz"),
        time_column="timestamp",
        time_unit=sidecar["timestamp"]["Units"],
        read_csv_kwargs=layout,
        **columns,
    )


def test_bids_for_one_screen_has_a_row_for_the_dropped_frame(folder, samples, tmp_path):
    export(folder, "--format", "bids", "--out", tmp_path, "--subject", "07", "--task", "ils", "--screen", 1)
    beh = tmp_path / "sub-07/beh"
    sidecar, gaze = bids_gaze(beh / "sub-07_task-ils", pixel_columns=["x_coordinate", "y_coordinate"])
    np.testing.assert_allclose(read_back(gaze), np.insert(pixels(samples, 1), DROPPED, np.nan, axis=0), atol=1e-3)
    assert sidecar["SamplingFrequency"] == pytest.approx(30)
    assert (sidecar["PhysioType"], sidecar["SampleCoordinateSystem"]) == ("eyetrack", "gaze-on-screen")
    shown = json.loads((beh / "sub-07_task-ils_events.json").read_text())["StimulusPresentation"]
    assert [shown["ScreenDistance"], *shown["ScreenSize"]] == pytest.approx([0.72, 0.527, 0.296], abs=1e-3)
    with (beh / "sub-07_task-ils_events.tsv").open(encoding="utf-8", newline="") as file:
        assert [row["marker"] for row in csv.DictReader(file, delimiter="\t")] == ["'=1+1", MARKERS[1]]
    assert (tmp_path / "dataset_description.json").exists()
    assert next(beh.glob("*.gz")).read_bytes()[3:8] == bytes(5)  # gzip's header has neither a name nor a time


def test_bids_for_several_screens_has_directions(folder, samples, tmp_path):
    export(folder, "--format", "bids", "--out", tmp_path)
    stem = tmp_path / "sub-01/beh/sub-01_task-cockpit"
    sidecar, gaze = bids_gaze(stem, position_columns=["x_coordinate", "y_coordinate"])
    assert (sidecar["SampleCoordinateSystem"], sidecar["x_coordinate"]["Units"]) == ("gaze-in-world", "deg")
    assert read_back(gaze, "position")[0, 0] == pytest.approx(message_of(samples[0]).gaze.yaw_deg, abs=1e-3)


@pytest.mark.parametrize("kind", ["csv", "parquet", "bids"])
def test_an_export_is_private_and_replaced_only_when_asked(folder, tmp_path, kind):
    arguments = folder, "--format", kind, "--out", tmp_path / "out"
    export(*arguments)
    assert os.name != "posix" or not any(path.stat().st_mode & 0o077 for path in tmp_path.iterdir())
    with pytest.raises(GazeError, match="exists already"):
        export(*arguments)
    export(*arguments, "--overwrite")


def test_bad_arguments_are_named(folder, tmp_path):
    for arguments, cause in (
        ((tmp_path, "--out", tmp_path / "x"), r"holds no samples\.mcap"),
        ((folder, "--out", folder / "samples.mcap", "--overwrite"), "is one of the inputs"),
        ((folder, "--out", tmp_path, "--format", "bids", "--subject", "../x"), "only letters and digits"),
        ((folder, "--out", __file__, "--format", "bids"), "a BIDS data set is a folder"),
        ((folder, "--out", tmp_path, "--format", "bids", "--screen", 4), "the rig has 1, 2, 3"),
    ):
        with pytest.raises(GazeError, match=cause):
            export(*arguments)
    assert not list(tmp_path.iterdir())


@given(st.text("=+-@' a1", min_size=1) | st.text(min_size=1))
def test_no_text_becomes_a_formula_and_every_text_can_be_had_back(text):
    assert not as_text(text).lstrip().startswith(tuple("=+-@"))
    assert as_text(text).removeprefix("'") == text
