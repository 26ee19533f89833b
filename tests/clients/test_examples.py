"""The shipped example clients, against `serve`."""

import shutil
import subprocess
import sys

import pytest

from cockpit_gaze.server.new_credentials import make_credentials
from cockpit_gaze.sessions.log import RecordedLog
from tests.recordings import EXAMPLES, copy_stills
from tests.service import serving


def test_the_python_session(tmp_path):
    options = "--loop", "--record", tmp_path / "out", "--standby"
    with serving("--recording", copy_stills(tmp_path / "r"), *options) as (_, address):
        printed = subprocess.check_output([sys.executable, EXAMPLES / "session.py", address], text=True, timeout=300)
    assert "2 markers" in printed
    assert [marker.text for marker in RecordedLog(tmp_path / "out").markers()] == ["trial starts", "trial ends"]


@pytest.mark.skipif(
    not all(map(shutil.which, ("cmake", "c++", "grpc_cpp_plugin"))), reason="needs CMake, a compiler and gRPC for C++"
)
def test_the_cpp_client_in_the_clear_and_over_tls(tmp_path):
    subprocess.run(["cmake", "-S", EXAMPLES / "cpp", "-B", tmp_path / "build"], check=True)
    subprocess.run(["cmake", "--build", tmp_path / "build", "--parallel", "2"], check=True)
    make_credentials(tmp_path / "keys")
    stills = copy_stills(tmp_path / "r")
    for name, serve_with, read_with in (
        ("plain", (), ()),
        ("tls", ("--credentials", tmp_path / "keys"), (tmp_path / "keys/client",)),
    ):
        with serving("--recording", stills, "--record", tmp_path / name, *serve_with) as (process, address):
            printed = subprocess.check_output([tmp_path / "build/gaze_client", address, *read_with], text=True)
            assert process.wait(60) == 0
        assert [line.split()[:3] for line in printed.splitlines()] == [[f"{n}", "screen", f"{n}"] for n in (1, 2, 3)]
        assert [marker.text for marker in RecordedLog(tmp_path / name).markers()] == ["simulator connected"]
