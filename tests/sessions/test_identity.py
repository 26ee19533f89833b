"""Exports say whose recording they hold, and never mix two people."""

import json
from itertools import count

import pytest

from cockpit_gaze.api import gaze_pb2 as pb
from cockpit_gaze.cli.analyse import Format, export
from cockpit_gaze.errors import GazeError
from cockpit_gaze.recorder.recorder import Recorder
from tests.recordings import rows
from tests.service import blank, sample


@pytest.fixture
def record(rig, tmp_path):
    recorder, numbers = Recorder(tmp_path / "recordings", rig), count()

    def make(participant="", name=""):
        recorder.start(name, participant=participant)
        for profile in (None, "anna", "anna"):
            recorder.add_sample(sample(next(numbers), profile=profile), blank())
        recorder.add_marker(pb.Marker(text="gear down"))
        return tmp_path / "recordings" / recorder.stop().folder

    return make


@pytest.fixture
def to_bids(tmp_path):
    def add(folder, **options):
        """Returns the data set's runs, with the recording that each holds."""
        export(folder, tmp_path / "study", Format.bids, **options)
        sidecars = (tmp_path / "study").glob("*/beh/*_physio.json")
        return {
            path.name.split("_recording")[0]: json.loads(path.read_text())["CockpitGazeRecording"] for path in sidecars
        }

    return add


def test_every_format_carries_the_name_the_participant_and_the_profiles(record, tmp_path):
    import polars

    folder = record("Zoë-2", "night approach")
    whose = {"recording": folder.name, "recording_name": "night approach", "participant": "Zoë-2"}
    for kind, read in ((Format.csv, polars.read_csv), (Format.parquet, polars.read_parquet)):
        export(folder, tmp_path / f"gaze.{kind}", kind)
        samples = read(tmp_path / f"gaze.{kind}")
        assert [name or None for name in samples["profile"]] == [None, "anna", "anna"]
        assert samples.select(*whose).unique().to_dicts() == [whose]
        assert read(tmp_path / f"gaze.markers.{kind}").select(*whose).to_dicts() == [whose]
    export(folder, tmp_path / "study", Format.bids)
    sidecar = json.loads(next(tmp_path.glob("study/sub-Zoe2/beh/*_physio.json")).read_text())
    assert [sidecar[f"CockpitGaze{key}"] for key in ("Recording", "RecordingName", "Participant")] == [*whose.values()]
    assert [(round(use["Onset"], 3), use["Name"]) for use in sidecar["CockpitGazeProfiles"]] == [
        (0, None),
        (0.033, "anna"),
    ]


def test_names_stay_text_in_a_spreadsheet(record, tmp_path):
    export(record("=1+1", "a;=2"), tmp_path / "gaze.csv")
    row = rows(tmp_path / "gaze.csv")[0]
    assert (row["participant"], row["recording_name"]) == ("'=1+1", "a;'=2")


def test_a_participant_can_be_named_afterwards_but_not_changed(record, tmp_path):
    export(record(), tmp_path / "gaze.csv", participant="P07")
    assert rows(tmp_path / "gaze.csv")[0]["participant"] == "P07"
    with pytest.raises(GazeError, match="is a recording of 'P01', not of 'P07'"):
        export(record("P01"), tmp_path / "other.csv", participant="P07")


@pytest.mark.parametrize("options", [{}, {"overwrite": True}, {"task": "landing"}])
def test_a_second_nameless_recording_needs_a_subject(record, to_bids, options):
    first, second = record(), record()
    to_bids(first)
    with pytest.raises(GazeError, match="pass --subject 02 for a new person") as caught:
        to_bids(second, **options)
    assert "--overwrite" not in str(caught.value)
    to_bids(second, subject="02")
    assert to_bids(first, overwrite=True) == {"sub-01_task-cockpit": first.name, "sub-02_task-cockpit": second.name}


def test_a_subject_belongs_to_one_participant_who_may_have_several_runs(record, to_bids):
    first, again = record("P1"), record("P1")
    to_bids(first)
    with pytest.raises(GazeError, match="is 'P1', but this recording is of 'P-1'"):
        to_bids(record("P-1"), overwrite=True)
    with pytest.raises(GazeError, match=r"is another recording's run.*--run"):
        to_bids(again)
    assert to_bids(again, run=2) == {"sub-P1_task-cockpit": first.name, "sub-P1_task-cockpit_run-2": again.name}
