import pytest

from tests.analysis.sessions import RIG


@pytest.fixture(scope="session")
def rig(tmp_path_factory):
    (path := tmp_path_factory.mktemp("rig") / "rig.toml").write_text(RIG)
    return path
