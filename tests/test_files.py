import pytest

from cockpit_gaze.errors import GazeError
from cockpit_gaze.files import replacing


def test_an_interrupted_write_leaves_nothing(tmp_path):
    def interrupted():
        with replacing(tmp_path / "gaze.csv") as scratch:
            scratch.write_text("half")
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        interrupted()
    assert list(tmp_path.iterdir()) == []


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
