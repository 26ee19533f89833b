import os
import shutil
import subprocess
import sys

import pytest
from hypothesis import settings
from typer.testing import CliRunner

from cockpit_gaze.capture import Recording
from cockpit_gaze.capture.recording import read_targets
from cockpit_gaze.cli import app
from cockpit_gaze.library.recordings import calibrate
from tests.recordings import DEMO

os.environ["PYLON_CAMEMU"] = "3"
settings.register_profile("seeded", derandomize=True, database=None, deadline=None, max_examples=60)
settings.load_profile("seeded")


def pytest_sessionfinish(session):
    reporter = session.config.pluginmanager.get_plugin("terminalreporter")
    if os.environ.get("CI") and reporter.stats.get("skipped"):
        reporter.write_line("\nCI must skip nothing.")
        session.exitstatus = pytest.ExitCode.TESTS_FAILED


@pytest.fixture(scope="session")
def rig():
    return Recording(DEMO / "flight").rig


@pytest.fixture(scope="session")
def flight():
    """The demo's first 72 frame sets: three fixations, a blink and a turn to the centre screen."""
    return list(Recording(DEMO / "flight").frame_sets(range(72)))


@pytest.fixture(scope="session")
def stills():
    """The demo's calibration: 27 frame sets, of which 9 to 17 look at the centre screen."""
    return list(Recording(DEMO / "calibration").frame_sets())


@pytest.fixture(scope="session")
def still_targets():
    return read_targets(Recording(DEMO / "calibration"))


@pytest.fixture(scope="session")
def profile():
    return calibrate(Recording(DEMO / "calibration")).profile


@pytest.fixture(scope="session")
def heads():
    from cockpit_gaze.simulator.heads import Heads

    return Heads()


@pytest.fixture(scope="session")
def opengl(heads):
    pytest.importorskip("moderngl", reason="needs the train extra")
    from cockpit_gaze.errors import GazeError
    from cockpit_gaze.simulator.renderer import Renderer

    try:
        Renderer(heads)
    except GazeError as error:
        pytest.skip(str(error))


@pytest.fixture(scope="module")
def browser():
    """Chromium, from PATH or from the variable CHROMIUM. It asks no server for anything by itself."""
    from playwright.sync_api import sync_playwright

    if not (program := os.environ.get("CHROMIUM") or shutil.which("chromium")):
        pytest.skip("needs chromium on PATH, or its path in CHROMIUM")
    quiet = ["--disable-gpu", "--disable-quic", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=program, args=quiet) as chromium:
        yield chromium


@pytest.fixture
def in_process():
    """Runs a command in this process, which is quicker. It must succeed, and gives what it printed."""

    def run(*arguments):
        result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
        assert result.exit_code == 0
        return result.stdout

    return run


@pytest.fixture
def command():
    def run(*arguments):
        line = [sys.executable, "-m", "cockpit_gaze", *map(str, arguments)]
        return subprocess.run(
            line, capture_output=True, encoding="utf-8", timeout=300, env=os.environ | {"PYTHONUTF8": "1"}
        )

    return run
