"""Sessions as data frames, from recordings and from tables."""

import shutil
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from polars.testing import assert_frame_equal

from cockpit_gaze import GazeError, read_session
from cockpit_gaze.api import gaze_pb2 as pb
from cockpit_gaze.api.sample import COLUMNS, row_of
from cockpit_gaze.recorder.log import LogWriter
from cockpit_gaze.sessions import reading
from tests.service import sample

RELEASED = Path(__file__).parents[1] / "released/session"

numbers = st.just(0.0) | st.floats(allow_nan=False)
names = st.text(min_size=1, max_size=200)
directions = st.builds(pb.Direction, yaw_deg=numbers, pitch_deg=numbers)
messages = st.builds(
    pb.Sample,
    frame=st.integers(0, 2**62),
    time_ns=st.none() | st.integers(-(2**53), 2**53),
    status=st.sampled_from(pb.SampleStatus.values()),
    method=st.sampled_from(pb.GazeMethod.values()),
    camera=st.none() | names,
    gaze=st.none() | directions,
    point=st.none() | st.builds(pb.ScreenPoint, screen=st.integers(0, 300), x_px=numbers),
    uncertainty_deg=st.none() | numbers,
    areas=st.lists(names, max_size=3),
    events=st.lists(st.builds(pb.EyeEvent, gaze=directions), max_size=2),
    late_ns=st.integers(-5, 5),
    warnings=st.lists(st.builds(pb.TrackerWarning, cause=names, text=names, camera=st.none() | names), max_size=2),
)


@settings(max_examples=30)
@given(st.lists(messages, max_size=5))
def test_the_columns_hold_what_the_protobuf_library_reads(given_messages):
    expected = [
        row_of(each) | {"time_s": each.time_ns / 1e9 if each.HasField("time_ns") else None} for each in given_messages
    ]
    frame = reading.samples_frame(given_messages)
    assert (tuple(frame.columns), frame.to_dicts()) == (COLUMNS, expected)


def test_a_released_recording_and_its_export_give_the_same_session():
    recorded, exported = read_session(str(RELEASED / "recording")), read_session(RELEASED / "session.csv")
    assert_frame_equal(recorded.samples, exported.samples, rel_tol=0, abs_tol=5e-4)
    assert recorded.samples["x_px"].to_list()[:2] == [pytest.approx(913.102, abs=1e-3), None]
    assert recorded.markers.rows() == exported.markers.rows() == [("gear down", 1567.816191064)]
    assert (len(recorded.rig.screens), exported.rig, recorded.warnings, exported.warnings) == (3, None, (), ())


def test_a_recording_that_is_cut_short_is_read_as_far_as_it_is_whole(tmp_path, monkeypatch, caplog, in_process):
    monkeypatch.setattr(reading, "BATCH_SAMPLES", 4)
    shutil.copy(RELEASED / "rig.toml", tmp_path)
    with closing(LogWriter(tmp_path, {})) as writer:
        writer.commit([pb.Marker(text="late", time_ns=2), *map(sample, range(10)), pb.Marker(text="early", time_ns=1)])
        whole = (tmp_path / "samples.mcap").stat().st_size
        writer.commit([sample(number) for number in range(10, 20)])
    (tmp_path / "samples.mcap").write_bytes((tmp_path / "samples.mcap").read_bytes()[: whole + 20])
    session = read_session(tmp_path)
    assert (session.samples["frame"].to_list(), list(session.markers["text"])) == (list(range(10)), ["early", "late"])
    assert "is cut short near byte" in session.warnings[0]
    in_process("export", tmp_path, "--out", tmp_path / "out/gaze.csv")
    assert caplog.messages == [*session.warnings] * 2  # once for each reader
    assert read_session(tmp_path / "out/gaze.csv").samples["frame"].to_list() == list(range(10))


@pytest.mark.parametrize(
    "respell",
    [
        lambda text: text.replace(",", ";").replace(".", ","),
        lambda text: "\ufeffPilot 7\n\n" + text.replace(",", "\t").replace("\n", "\r\n\r\n"),
        lambda text: text.upper().replace("CENTRE", "centre"),
    ],
)
def test_a_table_as_a_spreadsheet_saves_it_gives_the_same_samples(tmp_path, respell):
    (tmp_path / "gaze.csv").write_text(respell((RELEASED / "session.csv").read_text()), encoding="utf-8", newline="")
    assert_frame_equal(read_session(tmp_path / "gaze.csv").samples, read_session(RELEASED / "session.csv").samples)


def test_a_table_that_is_cut_short_loses_only_its_last_row(tmp_path):
    (tmp_path / "gaze.csv").write_text((RELEASED / "session.csv").read_text()[:-40])
    session = read_session(tmp_path / "gaze.csv")
    assert session.samples["frame"].to_list() == [0, 1]
    assert "is cut short" in session.warnings[0]


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("no_frames", "asleep", "line 3: status is 'asleep', but must be one of ok,"),
        ("ok,2,", "ok,2.5,", "line 2: screen must be a whole number"),
        (",1\n", ",2\n", "has format version 2"),
        ("gaze_yaw_deg", "yaw", "has no column gaze_yaw_deg"),
    ],
)
def test_a_wrong_table_is_refused_with_the_cause(tmp_path, old, new, cause):
    (tmp_path / "gaze.csv").write_text((RELEASED / "session.csv").read_text().replace(old, new))
    with pytest.raises(GazeError, match=cause):
        read_session(tmp_path / "gaze.csv")


def test_what_is_no_session_is_refused(tmp_path):
    for path, cause in ((tmp_path, "holds no samples.mcap"), (tmp_path / "lost", "no such file"), (None, "a path")):
        with pytest.raises(GazeError, match=cause):
            read_session(path)


def test_reading_loads_neither_opencv_nor_the_networks():
    code = "import sys, cockpit_gaze; cockpit_gaze.read_session(sys.argv[1]); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code, RELEASED / "recording"], text=True).split()
    assert "polars" in loaded
    assert not {"cv2", "onnxruntime"} & set(loaded)
