"""`serve --record`, killed and out of room."""

import subprocess
import sys
from itertools import islice

import pytest
from mcap.reader import make_reader

from cockpit_gaze.capture import Recording
from cockpit_gaze.clients import GazeClient, ServiceError
from cockpit_gaze.sessions.log import RecordedLog
from tests.recordings import copy_stills
from tests.service import serving, until


def sequences(folder):
    """As our reader finds them, once the MCAP library's strict one has agreed on their number."""
    found = [sample.sequence for sample in RecordedLog(folder).samples()]
    with (folder / "samples.mcap").open("rb") as file:
        assert len(list(make_reader(file, validate_crcs=True).iter_messages("/samples"))) == len(found)
    assert found == list(range(1, len(found) + 1))
    return found


@pytest.mark.parametrize(("option", "unwritten"), [("--record-frames", 0), ("--record-video", 1)])
def test_all_that_was_reported_as_written_opens_after_a_kill(tmp_path, option, unwritten):
    """A video's last frame waits for the next."""
    options = "--loop", "--no-console", "--record", tmp_path / "out", option, "--condition", "night"
    with serving("--recording", copy_stills(tmp_path / "r"), *options) as (process, address):
        with GazeClient(address) as client:
            written = until(lambda: (status := client.status().recording).samples > 5 < status.frame_sets and status)
        process.kill()
        process.wait()
    folder = tmp_path / "out" / written.folder
    assert len(sequences(folder)) >= written.samples
    assert sum(not each.faults for each in Recording(folder).frame_sets()) >= written.frame_sets - unwritten
    assert RecordedLog(folder).metadata["condition"] == "night"


@pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's limit on another process's files")
@pytest.mark.parametrize("frames", [False, True])
def test_without_room_the_recording_ends_whole_and_the_streams_go_on(tmp_path, frames, monkeypatch):
    import resource

    options = "--loop", "--record", tmp_path / "out", *["--record-frames"] * frames
    monkeypatch.setenv("PYTHONDONTWRITEBYTECODE", "1")  # Python would cache a module cut short
    with (
        # The limit would also hit a standard error that is a file.
        serving("--recording", copy_stills(tmp_path / "r"), *options, stderr=subprocess.PIPE) as (process, address),
        GazeClient(address) as client,
    ):
        until(lambda: (status := client.status().recording).samples and status.frame_sets >= frames)
        folder = tmp_path / "out" / client.status().recording.folder
        # As on a full disk, a write gets partway and then fails.
        room = (folder / "samples.mcap").stat().st_size + (20_000 if frames else 3000)
        resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (room, room))
        until(lambda: not client.status().recording.active)
        with pytest.raises(ServiceError, match="ended early: File too large"):
            client.stop_recording()
        written = client.status().recording
        assert not client.mark("lost")
        assert len(list(islice(client.gaze(), 3))) == 3
        resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (100, 100))
        with pytest.raises(ServiceError, match="a recording cannot be started: File too large"):
            client.start_recording()
        assert list(folder.parent.iterdir()) == [folder]
        process.terminate()
        assert process.wait(60) == 1
    assert len(sequences(folder)) == written.samples
    if frames:
        assert len(list(Recording(folder).frame_sets())) == written.frame_sets
