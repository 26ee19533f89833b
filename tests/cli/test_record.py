"""Who and what: from the command line and the SDK, through a real service, to sessions and exports."""

import asyncio
import json
from contextlib import closing

import polars as pl
import pytest

from cockpit_gaze import GazeError, read_session
from cockpit_gaze.clients import AsyncGazeClient, GazeClient
from cockpit_gaze.recorder.recorder import Recorder
from cockpit_gaze.tracking import TrackingPipeline
from tests.recordings import rows
from tests.service import blank, running

LABELS = {"participant": "Zoë; =P07", "condition": "-20 °C, night", "notes": '=1+1\nsaid "tired"'}


@pytest.fixture(scope="module")
def service(rig, tmp_path_factory):
    folder = tmp_path_factory.mktemp("recordings")
    with (
        closing(Recorder(folder, rig)) as recorder,
        running(TrackingPipeline(rig), recorder=recorder) as (server, feed),
    ):
        yield server.address, feed, folder


def labels_of(labelled):
    return {name: getattr(labelled, name) for name in LABELS}


def test_the_commands_label_and_mark_a_recording_and_every_export_says_so(service, in_process, tmp_path):
    address, feed, folder = service
    options = (f"--{name}={text}" for name, text in LABELS.items())
    name = in_process("record", "start", *options, "--address", address).split()[-1]
    feed(blank(0), blank(1))
    in_process("record", "mark", "phase:approach", "--address", address)
    assert f"{name} is running" in in_process("record", "status", "--address", address)
    assert in_process("record", "stop", "--address", address) == f"{name} has ended: 2 samples, 1 markers\n"
    with pytest.raises(GazeError, match="no recording is running, so the marker was not stored"):
        in_process("record", "mark", "late", "--address", address)

    session = read_session(folder / name)
    assert (labels_of(session), session.recording, session.seat) == (LABELS, name, "")
    assert session.markers["text"].to_list() == ["phase:approach"]
    for kind, out in {"csv": "a.csv", "parquet": "a.parquet", "bids": "bids"}.items():
        in_process("export", folder / name, "--format", kind, "--subject", "1", "--out", tmp_path / out)
    exported = read_session(tmp_path / "a.csv")
    assert (labels_of(exported), exported.recording) == (LABELS | {"notes": '=1+1 said "tired"'}, name)
    assert exported.samples.columns == session.samples.columns
    assert [row["notes"][:2] + row["condition"][:2] for row in rows(tmp_path / "a.csv")] == ["'='-", "'-"]
    assert pl.read_parquet(tmp_path / "a.parquet").select(*LABELS).unique().to_dicts() == [LABELS]
    sidecar = json.loads(next((tmp_path / "bids").rglob("*physio.json")).read_text("utf-8"))
    assert {label: sidecar[f"CockpitGaze{label.title()}"] for label in LABELS} == LABELS


def test_both_clients_label_a_recording(service):
    address, _, folder = service

    async def record():
        async with AsyncGazeClient(address) as client:
            return await client.start_recording(**LABELS), await client.stop_recording()

    with GazeClient(address) as client:
        statuses = [client.start_recording(**LABELS), client.stop_recording(), *asyncio.run(record())]
    for status in statuses:
        assert labels_of(status) == labels_of(read_session(folder / status.folder)) == LABELS


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"condition": "two\nlines"}, "the condition has a line break"),
        ({"notes": "x" * 4097}, "the notes has 4097 bytes"),
        ({"participants": {"captain": "P1"}}, 'the rig has no seat "captain"'),
    ],
)
def test_a_wrong_label_is_refused_and_starts_nothing(service, fields, cause):
    address, _, folder = service
    before = list(folder.iterdir())
    with GazeClient(address) as client, pytest.raises(GazeError, match=cause):
        client.start_recording(**fields)
    assert list(folder.iterdir()) == before


def test_a_table_that_mixes_people_is_not_taken_for_one_session(tmp_path):
    lines = ["time_s,status,gaze_yaw_deg,gaze_pitch_deg,participant,seat", "0,ok,1,2,P1,left", "0,ok,3,4,P2,right", ""]
    (path := tmp_path / "both.csv").write_text("\n".join(lines))
    with pytest.raises(GazeError, match="mixes seat 'left' with 'right'"):
        read_session(path)
    right = read_session(path, seat="Right")
    assert (right.participant, right.seat, right.samples["gaze_yaw_deg"].to_list()) == ("P2", "right", [3])
