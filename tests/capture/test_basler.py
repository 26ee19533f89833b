"""What the emulator cannot do, against the fake."""

import threading
from contextlib import closing
from statistics import median

import pytest

from cockpit_gaze.capture import bandwidth, live_frame_sets, watchdog
from cockpit_gaze.capture.live import opener, triggers_for
from cockpit_gaze.errors import GazeError
from tests.capture.waiting import is_whole, says, until, whole_sets

fake_pylon = pytest.importorskip("tests.capture.fake_pylon", reason="needs the basler extra")
GIGE = ("classic", "ace 2", "classic")


def true_skew_ns(frames):
    times_ns = [fake_pylon.exposed_ns(image) for image in frames.images.values()]
    return max(times_ns) - min(times_ns)


def time_error_ns(frame_sets):
    """That of the worst camera."""
    return max(
        median(abs(each.times_ns[name] - fake_pylon.exposed_ns(each.images[name])) for each in frame_sets)
        for name in frame_sets[0].images
    )


@pytest.mark.parametrize(("trigger", "max_skew_ns"), [("hardware", 0), ("software", 26e6), ("free", 51e6)])
def test_every_generation_is_timed_by_its_own_clock(faked, trigger, max_skew_ns):
    bus, rig = faked("classic", "ace 2", "usb", trigger=trigger)
    bus.cameras[1].delay_s = 0.02  # a picture's arrival says little of its exposure
    with closing(live_frame_sets(rig)) as source:
        frame_sets = whole_sets(source, 7)
    assert max(map(true_skew_ns, frame_sets)) <= max_skew_ns
    assert time_error_ns(frame_sets) < 2e6
    assert not any(camera.is_open for camera in bus.cameras)


def test_the_trigger_line_and_edge_are_the_rig_files(faked):
    bus, rig = faked(*GIGE, trigger="hardware", trigger_line=3, trigger_edge="falling")
    bus.wired_line = "Line3"
    with closing(live_frame_sets(rig)) as source:
        until(source, is_whole)
    assert bus.cameras[0].values["TriggerActivation"] == "FallingEdge"


def test_action_commands_are_scheduled_only_while_every_clock_is_locked(faked, caplog):
    bus, rig = faked(*GIGE, trigger="action", ptp=True)
    bus.cameras[0].ptp_state, bus.cameras[2].ptp_state = "Master", "Listening"
    with closing(live_frame_sets(rig)) as source:
        before = whole_sets(source, 5)
        assert set(bus.commands) == {("192.0.2.255", 0)}
        bus.cameras[2].ptp_state = "Slave"  # its clock jumps by decades
        until(source, lambda _: bus.commands[-1][1] > fake_pylon.PTP_EPOCH_NS)
        after = whole_sets(source, 5)
    assert {true_skew_ns(frames) for frames in before + after} == {0}
    assert max(time_error_ns(before), time_error_ns(after)) < 2e6
    assert 0 < caplog.text.count("PTP is not locked (Listening)") < len(before)


def test_each_subnet_gets_its_own_action_command(faked):
    bus, rig = faked(*GIGE, trigger="action", action_key=7)
    bus.cameras[1].subnet = "198.51.100"
    with closing(live_frame_sets(rig)) as source:
        until(source, is_whole)
    assert set(bus.commands) == {("192.0.2.255", 0), ("198.51.100.255", 0)}
    assert bus.cameras[0].values["ActionDeviceKey"] == 7


@pytest.mark.parametrize(
    ("model", "settings", "expected"),
    [
        ("classic", {"gain_raw": 300}, {"ExposureTimeAbs": 3000, "GainRaw": 300}),
        ("usb", {"gain_db": 6}, {"ExposureTime": 3000, "Gain": 6}),
    ],
)
def test_settings_reach_either_generation(faked, model, settings, expected):
    bus, rig = faked(model, exposure_us=3000, region_px=(16, 8, 32, 24), **settings)
    bus.cameras[0].values |= {"OffsetX": 48, "Width": 16}  # left by an earlier run
    with closing(live_frame_sets(rig)) as source:
        image = until(source, lambda frames: frames.images)[-1].images["left"]
    region = {"OffsetX": 16, "OffsetY": 8, "Width": 32, "Height": 24}
    manual = {"ExposureAuto": "Off", "GainAuto": "Off", "PixelFormat": "Mono8"}
    assert (expected | region | manual).items() <= bus.cameras[0].values.items()
    assert (image[9:32, 16:48] == 120).all()


@pytest.mark.parametrize("model", ["classic", "usb"])
def test_a_camera_that_starts_with_less_than_its_sensor_gets_that_picture_back(faked, model):
    def region_after(region_px):
        source = rig.cameras[0].source.model_copy(update={"region_px": region_px})
        camera = rig.cameras[0].model_copy(update={"size_px": (56, 44), "source": source})
        opener(camera, triggers_for(rig))().close()
        return [device.values[name] for name in start_up]

    bus, rig = faked(model)
    device, start_up = bus.cameras[0], {"OffsetX": 4, "OffsetY": 2, "Width": 56, "Height": 44}
    device.values |= start_up
    device.user_sets["Default"] |= start_up
    assert region_after((16, 8, 32, 24)) == region_after((16, 8, 32, 24)) == [20, 10, 32, 24]
    assert region_after(None) == [4, 2, 56, 44]


def test_three_usb_cameras_fit_linuxs_memory_and_larger_ones_get_the_remedy(faked, tmp_path, monkeypatch):
    def opened(payload_bytes, limit_mb):
        (tmp_path / "limit").write_text(f"{limit_mb}\n")
        for camera in bus.cameras:
            camera.values["PayloadSize"] = payload_bytes
        with closing(live_frame_sets(rig)) as source:
            return next(source)

    monkeypatch.setattr(bandwidth, "USBFS_MEMORY", tmp_path / "limit")
    bus, rig = faked("usb", "usb", "usb")
    assert opened(1456 * 1088, 16)
    assert sum(camera.values["MaxNumBuffer"] for camera in bus.cameras) * 1456 * 1088 < 16e6
    assert opened(1920 * 1200, 0)
    with pytest.raises(GazeError, match=r"need 20\.7 MB, and Linux allows 16\.8 MB; run .*usbfs_memory_mb=1000"):
        opened(1920 * 1200, 16)


def test_a_gain_in_the_wrong_unit_is_explained(faked):
    with pytest.raises(GazeError, match="has no Gain; use gain_raw for this model"):
        next(live_frame_sets(faked("classic", gain_db=3)[1]))


@pytest.mark.parametrize(("model", "node"), [("classic", "ResultingFrameRateAbs"), ("usb", "ResultingFrameRate")])
def test_a_camera_that_cannot_reach_the_rate_is_refused(faked, model, node):
    bus, rig = faked(model)
    bus.cameras[0].values[node] = 12.5
    with pytest.raises(GazeError, match=r"reaches only 12\.5 Hz, but frame_rate_hz is 20"):
        next(live_frame_sets(rig))


def test_bandwidth_is_checked_before_any_picture_is_sent(faked):
    def crowded(*models, **settings):
        bus, rig = faked(*models, **settings)
        for camera in bus.cameras:
            camera.values["PayloadSize"] = 2_000_000
        return bus, live_frame_sets(rig)

    bus, source = crowded(*GIGE)
    with pytest.raises(GazeError, match=r"port 192.0.2.1 \(left, centre, right\): needs 126.1 MB/s.* carries 125.0"):
        next(source)
    assert not any(camera.is_open or "sent_ns" in vars(camera) for camera in bus.cameras)
    with closing(crowded(*GIGE, host_port_mbit_s=10_000)[1]) as source:
        until(source, is_whole)
    bus, source = crowded("usb")
    bus.cameras[0].values["DeviceLinkThroughputLimit"] = 30_000_000
    with pytest.raises(GazeError, match=r'camera "left": needs 40.0 MB/s, and its link carries 30.0'):
        next(source)


def test_a_camera_in_use_is_retried_and_then_explained(faked, monkeypatch):
    monkeypatch.setattr(watchdog, "RETRY_S", 0.01)
    bus, rig = faked(*GIGE)
    bus.cameras[1].refusals = 3
    with closing(live_frame_sets(rig)) as source:
        until(source, is_whole)
    monkeypatch.setattr(watchdog, "BUSY_S", 0.05)
    bus.cameras[1].refusals = 10**6
    with pytest.raises(GazeError, match=r'"centre".*in use by another program; close pylon Viewer'):
        next(live_frame_sets(rig))


@pytest.mark.parametrize("trigger", ["software", "hardware"])
def test_a_late_picture_never_passes_for_a_new_one(faked, trigger):
    bus, rig = faked(*GIGE, trigger=trigger)
    bus.cameras[1].delay_s = 0.3
    with closing(live_frame_sets(rig)) as source:
        seen = [frames for _ in range(15) for frames in until(source, lambda frames: len(frames.images) > 1)]
        bus.cameras[1].delay_s = 0
        seen += until(source, is_whole)
    assert max(true_skew_ns(frames) for frames in seen if frames.images) < 26e6
    assert any(says(frames, "centre", "late") for frames in seen)


def test_a_pause_in_the_pulses_is_survived_without_creating_devices(faked, monkeypatch):
    monkeypatch.setattr(watchdog, "TIMEOUT_S", 0.1)
    monkeypatch.setattr(watchdog, "RETRY_S", 0.01)
    bus, rig = faked(*GIGE, trigger="hardware")
    bus.wired_line = None
    with closing(live_frame_sets(rig)) as source:
        for _ in range(10):
            until(source, lambda frames: says(frames, "left", "frozen"))
        bus.wired_line = "Line1"
        until(source, is_whole)
    assert bus.created == len(GIGE)


def test_a_camera_that_was_replugged_without_notice_rejoins(faked, monkeypatch):
    monkeypatch.setattr(watchdog, "TIMEOUT_S", 0.1)
    monkeypatch.setattr(watchdog, "RETRY_S", 0.01)
    bus, rig = faked("usb", "usb", "usb", exposure_us=3000)

    def gone():
        raise fake_pylon.genicam.RuntimeException("The device has been removed")

    with closing(live_frame_sets(rig)) as source:
        until(source, is_whole)
        old, bus.cameras[0] = bus.cameras[0], fake_pylon.Camera("1", "usb", bus)  # as it is at power-on
        old.Open, old.ExecuteSoftwareTrigger = gone, lambda: None
        until(source, lambda frames: bus.cameras[0].is_open and is_whole(frames))
    assert bus.cameras[0].values["ExposureTime"] == 3000


def test_a_driver_that_hangs_holds_up_no_other_camera(faked):
    bus, rig = faked(*GIGE)
    released = threading.Event()
    with closing(live_frame_sets(rig)) as source:
        until(source, is_whole)
        bus.cameras[0].ExecuteSoftwareTrigger = released.wait
        try:
            until(source, lambda frames: says(frames, "left", "frozen") and len(frames.images) == 2)
        finally:
            del bus.cameras[0].ExecuteSoftwareTrigger
            released.set()
        until(source, is_whole)
