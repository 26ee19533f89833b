import os
import subprocess
import sys
from pathlib import Path

import pytest

from cockpit_gaze.errors import GazeError
from cockpit_gaze.files import filling, for_opencv, is_among, listed, replacing


def test_an_interrupted_write_leaves_nothing(tmp_path):
    def interrupted():
        with replacing(tmp_path / "gaze.csv") as scratch:
            scratch.write_text("half")
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        interrupted()
    assert list(tmp_path.iterdir()) == []


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux has files without a name")
def test_a_kill_leaves_no_part_of_a_private_file(tmp_path):
    program = """
import os, pathlib
from cockpit_gaze.files import replacing
with replacing(pathlib.Path("gaze.csv"), private=True) as scratch:
    scratch.write_text("half")
    os.kill(os.getpid(), 9)
"""
    assert subprocess.run([sys.executable, "-c", program], cwd=tmp_path).returncode == -9
    assert list(tmp_path.iterdir()) == []


def test_without_unnamed_files_the_scratch_is_in_sight_and_passes_for_no_table(tmp_path, monkeypatch):
    monkeypatch.setattr("cockpit_gaze.files.OPEN_FILES", tmp_path / "no such system")
    (tmp_path / "._ride.csv").touch()
    with replacing(tmp_path / "gaze.csv", private=True) as scratch:
        scratch.write_text("whole")
        assert (scratch.name[:8], listed(tmp_path, {".csv"})) == ("partial-", [])
    assert [path.read_text() for path in listed(tmp_path, {".csv"})] == ["whole"]


def test_a_result_that_cannot_take_its_place_is_kept(tmp_path):
    def blocked():
        with replacing(tmp_path / "gaze.csv") as scratch:
            scratch.write_text("whole")
            (tmp_path / "gaze.csv").mkdir()

    with pytest.raises(GazeError, match="cannot be replaced") as caught:
        blocked()
    assert (tmp_path / str(caught.value).split()[-1]).read_text() == "whole"


def test_only_a_plain_file_is_replaced(tmp_path):
    with pytest.raises(GazeError, match="is a folder or a device"), replacing(tmp_path):
        pass


def test_an_input_is_known_under_another_name_and_by_its_folder(tmp_path):
    (gaze := tmp_path / "gaze.csv").touch()
    (tmp_path / "twin.csv").hardlink_to(gaze)
    assert is_among(tmp_path / "twin.csv", [None, gaze])
    assert is_among(tmp_path / "new.png", [tmp_path])
    assert not is_among(tmp_path / "other.csv", [gaze])
    assert not is_among(tmp_path / "toyota" / "signals.csv", [tmp_path / "toyota"])  # a built-in map's name


@pytest.mark.parametrize("name", ["", "new"])
def test_an_interrupted_folder_is_as_it_was(tmp_path, name):
    def interrupted():
        with filling(folder := tmp_path / name):
            (folder / "driver-1").mkdir(parents=True)
            (folder / "model.json").touch()
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        interrupted()
    assert list(tmp_path.iterdir()) == []


@pytest.mark.skipif(os.name != "posix", reason="only there are names bytes")
def test_opencv_gets_the_letters_that_an_ascii_locale_could_not_read():
    assert for_opencv(Path("zoë.mp4".encode().decode("ascii", "surrogateescape"))) == "zoë.mp4"
