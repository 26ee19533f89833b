import pytest
from typer.testing import CliRunner

from cockpit_gaze.cli.experiment import app


@pytest.fixture
def experiment():
    """Runs `cockpit-gaze experiment` in this process, which is quicker. It must succeed, and gives what it printed."""

    def run(*arguments):
        result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
        assert result.exit_code == 0
        return result.stdout

    return run
