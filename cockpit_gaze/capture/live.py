"""Frame sets from the devices that a rig names."""

import logging
from collections import Counter
from collections.abc import Callable, Generator
from contextlib import closing
from dataclasses import replace
from functools import partial

from cockpit_gaze.capture.bandwidth import loads
from cockpit_gaze.capture.device import CameraDevice, Triggers
from cockpit_gaze.capture.feed import FramePrefetcher, FrameSet, now_ns
from cockpit_gaze.capture.synchronisation import FrameCollector
from cockpit_gaze.capture.watchdog import Watchdog
from cockpit_gaze.capture.webcam import Webcam, ask_for_permission
from cockpit_gaze.errors import GazeError
from cockpit_gaze.rig import BaslerSource, Camera, Rig, WebcamSource

STEADY_NS = 1_000_000_000  # a camera that loses every other picture has one outage, not fifteen a second

log = logging.getLogger(__name__)


class FaultLog:
    """Logs each change in a camera's state once."""

    def __init__(self) -> None:
        self._kinds: dict[str, set[str]] = {}
        self._failed_ns: dict[str, int] = {}
        self._missed: dict[str, int] = {}

    def note(self, frames: FrameSet) -> None:
        time_ns = frames.time_ns or 0
        for name, reason in frames.faults.items():
            self._failed_ns[name], self._missed[name] = time_ns, self._missed.get(name, 0) + 1
            kinds, kind = self._kinds.setdefault(name, set()), reason.partition(":")[0]
            if kind not in kinds:
                kinds.add(kind)
                log.warning('camera "%s": %s', name, reason, extra={"event": "camera_fault"})
        for name in frames.images:
            if name in self._kinds and time_ns - self._failed_ns[name] >= STEADY_NS:
                del self._kinds[name]
                missed = self._missed.pop(name)
                log.warning('camera "%s": is back; frame sets missed: %d', name, missed, extra={"event": "camera_back"})


def live_frame_sets(rig: Rig) -> Generator[FrameSet]:
    """The newest frame set at each step. The cameras open at the first, and close with the generator.

    Only the first step raises for a camera. Later, one that fails is named in `faults` until it has rejoined.
    """
    ask_for_permission(rig)
    with closing(FramePrefetcher(_captured(rig), newest_only=True)) as newest:
        yield from newest


def is_live(camera: Camera) -> bool:
    """Whether its source is a device. OpenCV also opens videos, pipes and numbered pictures as if they were webcams."""
    if isinstance(camera.source, WebcamSource):
        return isinstance(camera.source.device, int) or camera.source.device.is_char_device()
    return isinstance(camera.source, BaslerSource) and camera.source.transport != "emulator"


def triggers_for(rig: Rig) -> Triggers:
    return Triggers(round(1e9 / rig.frame_rate_hz))


def opener(camera: Camera, triggers: Triggers) -> Callable[[], CameraDevice]:
    if isinstance(camera.source, WebcamSource):
        return partial(Webcam, camera, camera.source, triggers.period_ns)
    if isinstance(camera.source, BaslerSource):
        from cockpit_gaze.capture.basler import BaslerCamera
        from cockpit_gaze.capture.basler_bus import BaslerHandle

        return partial(BaslerCamera, camera, camera.source, triggers, BaslerHandle(camera.source))
    raise GazeError(
        f'the rig file gives camera "{camera.name}" no source; add one, such as source = {{kind = "webcam"}}'
    )


def _captured(rig: Rig) -> Generator[FrameSet]:
    _refuse_shared_devices(rig)
    triggers = triggers_for(rig)
    openers = {camera.name: opener(camera, triggers) for camera in rig.cameras}
    watchdogs = {name: Watchdog(name, each, triggers.period_ns) for name, each in openers.items()}
    try:
        links = {name: link for name, each in watchdogs.items() if (link := each.opened.result().link)}
        for load in loads(links):
            if load.share > 1:
                raise GazeError(f"{load}; {load.remedy}")
        collector = FrameCollector(watchdogs, triggers.period_ns)
        for watchdog in watchdogs.values():
            watchdog.start(collector)
        for watchdog in watchdogs.values():
            watchdog.started.result()
        yield from _paced(rig, collector, triggers)
    finally:
        for watchdog in watchdogs.values():
            watchdog.stop()
        triggers.close()
        for watchdog in watchdogs.values():
            watchdog.join()


def _paced(rig: Rig, collector: FrameCollector, triggers: Triggers) -> Generator[FrameSet]:
    # Cameras that were triggered again before all had answered could settle on alternate triggers.
    in_turn = any(isinstance(each.source, BaslerSource) and each.source.trigger == "software" for each in rig.cameras)
    fault_log, due_ns, held = FaultLog(), now_ns(), False
    live = all(map(is_live, rig.cameras))
    while True:
        if frames := collector.take(None if held else due_ns):
            held = False
            fault_log.note(frames)
            yield replace(frames, live=live)
        else:
            triggers.fire()
            due_ns, held = max(due_ns + triggers.period_ns, now_ns() + triggers.period_ns * 3 // 4), in_turn


def _refuse_shared_devices(rig: Rig) -> None:
    devices = Counter(
        f"Basler {source.serial}" if isinstance(source, BaslerSource) else f"webcam {source.device}"
        for camera in rig.cameras
        if (source := camera.source)
    )
    for device, count in devices.items():
        if count > 1:
            raise GazeError(f"the rig file gives {device} to {count} cameras; give each its own")
