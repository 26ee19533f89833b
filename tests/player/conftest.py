import pytest

from tests.player.recordings import record


@pytest.fixture
def recording(rig, tmp_path):
    return record(tmp_path / "study/0001", rig, participant="<u>P1</u>", condition="night")
