"""A rig, a recording and its export, as version 0.1.0 wrote them."""

import shutil
from pathlib import Path

import pytest

from cockpit_gaze.capture import Recording
from cockpit_gaze.capture.recording import read_targets
from cockpit_gaze.cli.analyse import Format, export
from cockpit_gaze.cli.track import track
from cockpit_gaze.errors import GazeError
from cockpit_gaze.rig import Rig, ScreenPoint
from tests.recordings import rows

RELEASED = Path(__file__).parents[1] / "released/session"
RECORDING = RELEASED / "recording"


def test_the_rig_opens_whole():
    rig = Rig.load(RELEASED / "rig.toml")
    assert [(screen.number, screen.name) for screen in rig.screens] == [(1, "left"), (2, "centre"), (3, "right")]
    assert rig.screen(2).point_mm(960, 0) == pytest.approx([0, 100, -720], abs=0.5)
    assert [camera.source.serial for camera in rig.cameras] == ["1001", "1002", "1003"]
    assert (rig.cameras[0].position_mm, rig.cameras[0].focal_px) == ((-505.7, -221.44, -566.99), (2083.33, 2083.33))


def test_the_recording_exports_every_cell_that_it_did(tmp_path):
    export(RECORDING, tmp_path / "session.csv")
    for name in ("session.csv", "session.markers.csv"):
        for then, now in zip(rows(RELEASED / name), rows(tmp_path / name), strict=True):
            assert {column: now[column] for column in then} == then
            assert (now["recording_name"], now["participant"]) == ("approach", "")
    assert {row["profile"] for row in rows(tmp_path / "session.csv")} == {"pilot"}
    export(RECORDING, tmp_path / "study", Format.bids)
    assert (tmp_path / "study/sub-01/beh/sub-01_task-cockpit_events.tsv").read_text().endswith("gear down\n")


def test_its_pictures_are_tracked_and_its_missing_profile_is_named(tmp_path, caplog):
    assert read_targets(Recording(RECORDING)) == {2: ScreenPoint(2, 960, 540)}
    track([RECORDING], tmp_path / "gaze.csv")
    for then, now in zip(rows(RELEASED / "session.csv"), rows(tmp_path / "gaze.csv"), strict=True):
        assert [now[key] for key in ("time_s", "status", "screen")] == [
            then[key] for key in ("time_s", "status", "screen")
        ]
    assert "was made with the profile 'pilot', but does not hold it" in caplog.text


def test_its_export_is_not_taken_for_a_table_that_can_be_made_again(tmp_path):
    folder = shutil.copytree(RELEASED, tmp_path / "copy")
    with pytest.raises(GazeError, match="pass --overwrite"):
        track([RECORDING], folder / "session.csv")
    with pytest.raises(GazeError, match="is a table of markers"):
        track([RECORDING], folder / "session.markers.csv", overwrite=True)
