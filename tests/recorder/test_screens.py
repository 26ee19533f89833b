"""Displays' pictures, from a real X server through a real service into a session."""

import asyncio
from contextlib import closing

import av
import grpc
import mss
import numpy as np
import pytest

from cockpit_gaze import GazeError, read_session
from cockpit_gaze.api import gaze_pb2 as pb
from cockpit_gaze.api.gaze_pb2_grpc import GazeServiceStub
from cockpit_gaze.clients import GazeClient, now_ns
from cockpit_gaze.clients.screen_capture import PART_BYTES, DisplayGrabber, ScreenRecorder
from cockpit_gaze.recorder.recorder import Recorder
from cockpit_gaze.screen_pictures import ScreenPictures
from cockpit_gaze.server.new_credentials import make_credentials
from cockpit_gaze.tracking import TrackingPipeline
from cockpit_gaze.video import VideoEncoder
from tests.displays import recording_screen, virtual_display
from tests.service import blank, running, until

DISPLAY = {"display": {"screen": 2, "width_px": 64, "height_px": 36}}


@pytest.fixture(scope="module")
def service(rig, tmp_path_factory):
    folder = tmp_path_factory.mktemp("recordings")
    with (
        closing(Recorder(folder, rig)) as recorder,
        running(TrackingPipeline(rig), recorder=recorder) as (server, feed),
        GazeClient(server.address) as client,
    ):
        yield client, feed, folder


@pytest.fixture(scope="module")
def display():
    with virtual_display() as made:
        yield made


def stored(client, more_than=0):
    return until(lambda: (count := client.status().recording.screen_frames.get(2, 0)) > more_than and count)


def test_a_flash_is_in_the_session_at_its_time_and_only_while_recording(service, display, in_process):
    (client, feed, folder), (name, paint) = service, display
    paint(0x0000FF)
    with recording_screen(name, 2, client.address) as process:
        client.start_recording()
        feed(blank())
        stored(client)
        before_ns, after_ns = paint(0xFF0000)
        stored(client, stored(client) + 1)
        seen_ns = now_ns()
        assert "frames of screen 2" in in_process("record", "stop", "--address", client.address)
        first = client.status().recording.folder
        paint(0x00FF00)
        client.start_recording()
        feed(blank())
        stored(client)
        second_ns = now_ns()
        process.terminate()
        assert process.wait(60) == 0
    with ScreenPictures(session := read_session(folder / first)) as pictures:
        times_s = np.arange(session.samples["time_s"][0] - 1, seen_ns / 1e9 + 3, 0.001)
        shown = {
            time_s: picture[180, 320].tolist() for time_s in times_s if (picture := pictures.at(2, time_s)) is not None
        }
        assert (pictures.screens, pictures.at(1, seen_ns / 1e9)) == ([2], None)
    with av.open(folder / first / "screen-2-001.mkv") as video:
        frames_s = [int(video.metadata["START_NS"]) / 1e9 + frame.time for frame in video.decode()]
    flash_s = min(time_s for time_s, colour in shown.items() if colour[0] > 128)
    # The flash came between the last blue frame and the first red one. A grab's time is uncertain by its length.
    last_blue_s = max(time_s for time_s in frames_s if time_s < flash_s - 0.002)
    assert last_blue_s - 0.25 < after_ns / 1e9
    assert before_ns / 1e9 - 0.25 < flash_s < seen_ns / 1e9
    assert shown[min(shown)] == pytest.approx([0, 0, 255], abs=6)
    assert shown[max(shown)] == pytest.approx([255, 0, 0], abs=6)
    assert max(shown) == pytest.approx(frames_s[-1] + 1, abs=0.003)
    with ScreenPictures(read_session(folder / client.stop_recording().folder)) as pictures:
        assert pictures.at(2, second_ns / 1e9)[0, 0].tolist() == pytest.approx([0, 255, 0], abs=6)


def test_a_frame_larger_than_a_request_arrives_whole_over_tls(rig, tmp_path):
    noise = np.random.default_rng(0).integers(0, 256, (360, 640, 1), np.uint8).repeat(4, axis=2)

    class Noisy:
        size_px = 640, 360

        def grab(self):
            return mss.ScreenShot.from_size(bytearray(noise), *self.size_px), now_ns()

    async def send(address, credentials):
        async with ScreenRecorder(address, credentials=credentials) as sender:
            task = asyncio.create_task(sender.record(2, Noisy(), 30, 1920, print))
            await asyncio.to_thread(until, lambda: recorder.status().screen_frames or task.done())
            task.cancel()
            await asyncio.wait([task])
            return task.cancelled() or task.result()

    make_credentials(keys := tmp_path / "keys")
    make_credentials(tmp_path / "others")
    (tmp_path / "others/certificate.pem").write_bytes((keys / "certificate.pem").read_bytes())
    with (
        closing(Recorder(tmp_path / "out", rig)) as recorder,
        running(TrackingPipeline(rig), recorder=recorder, credentials=keys) as (server, _),
    ):
        folder = tmp_path / "out" / recorder.start().folder
        with pytest.raises(GazeError, match="the token is missing or wrong"):
            asyncio.run(send(server.address, tmp_path / "others"))
        asyncio.run(send(server.address, keys / "client"))
    assert (folder / "screen-2-001.mkv").stat().st_size > 2 * PART_BYTES
    with av.open(folder / "screen-2-001.mkv") as video:
        assert np.abs(next(video.decode()).to_ndarray(format="gray") - noise[..., 0].astype(int)).mean() < 8


def frame(**fields):
    encoded = VideoEncoder((64, 36), "yuv420p", 26).encode(av.VideoFrame(64, 36))
    return {"frame": {"time_ns": now_ns(), **encoded._asdict()} | fields}


@pytest.mark.parametrize(
    ("requests", "cause"),
    [
        (list, "has no screen 0"),
        (lambda: [{"display": {"screen": 2, "width_px": 9000, "height_px": 2}}], "the limit is 8192"),
        (lambda: [DISPLAY, frame(h264=b"\xff\xd8 a JPEG")], "must be H.264"),
        (lambda: [DISPLAY, frame(key_frame=False)], "must be a key frame"),
        (lambda: [DISPLAY, frame(time_ns=2**62)], "on the clock that GetClock reads"),
    ],
)
def test_a_wrong_request_is_refused_and_the_recording_goes_on(service, requests, cause):
    client, *_ = service
    client.start_recording()
    with grpc.insecure_channel(client.address) as channel, pytest.raises(grpc.RpcError, match=cause):
        list(GazeServiceStub(channel).RecordScreen(pb.RecordScreenRequest(**each) for each in requests()))
    assert client.stop_recording().screen_frames == {}


def test_two_displays_cannot_record_one_screen(rig, tmp_path):
    with closing(Recorder(tmp_path, rig)) as recorder:
        recorder.start()
        recorder.running.screens.reserve(2)
        with pytest.raises(GazeError, match="screen 2 is being recorded already"):
            recorder.running.screens.reserve(2)


def test_the_wrong_part_of_a_desktop_is_refused_with_the_choices(display, monkeypatch):
    monkeypatch.setenv("DISPLAY", display[0])
    monkeypatch.setenv("XDG_SESSION_TYPE", "x11")
    with pytest.raises(GazeError, match="1: 640×360 at 0,0"):
        DisplayGrabber(monitor=2)
    with pytest.raises(GazeError, match="must lie within the monitor, which is 640×360"):
        DisplayGrabber(region_px=(600, 0, 41, 10))
    with DisplayGrabber(region_px=(600, 0, 40, 10)) as grabber:
        assert grabber.grab()[0].size == (40, 10)
