"""Frame sets from the devices that a rig names."""

from collections import Counter
from collections.abc import Callable, Generator
from contextlib import closing
from dataclasses import replace
from functools import partial

from cockpit_gaze.capture.bandwidth import loads
from cockpit_gaze.capture.device import Device
from cockpit_gaze.capture.fault_log import FaultLog
from cockpit_gaze.capture.feed import FrameSet, now_ns
from cockpit_gaze.capture.handover import Handover
from cockpit_gaze.capture.inbox import Inbox
from cockpit_gaze.capture.triggers import Triggers
from cockpit_gaze.capture.watchdog import Watchdog
from cockpit_gaze.capture.webcam import Webcam, ask_for_permission
from cockpit_gaze.errors import GazeError
from cockpit_gaze.rig import BaslerSource, Camera, Rig, WebcamSource


def live_frame_sets(rig: Rig) -> Generator[FrameSet]:
    """The newest frame set at each step. The cameras open at the first, and close with the generator.

    Only the first step raises for a camera. Later, one that fails is named in `faults` until it has rejoined.
    """
    ask_for_permission(rig)
    with closing(Handover(_captured(rig), newest_only=True)) as newest:
        yield from newest


def is_live(camera: Camera) -> bool:
    """Whether its source is a device. OpenCV also opens videos, pipes and numbered pictures as if they were webcams."""
    if isinstance(camera.source, WebcamSource):
        return isinstance(camera.source.device, int) or camera.source.device.is_char_device()
    return isinstance(camera.source, BaslerSource) and camera.source.transport != "emulator"


def triggers_for(rig: Rig) -> Triggers:
    return Triggers(round(1e9 / rig.frame_rate_hz))


def opener(camera: Camera, triggers: Triggers) -> Callable[[], Device]:
    if isinstance(camera.source, WebcamSource):
        return partial(Webcam, camera, camera.source, triggers.period_ns)
    if isinstance(camera.source, BaslerSource):
        from cockpit_gaze.capture.basler import Basler
        from cockpit_gaze.capture.basler_handle import BaslerHandle

        return partial(Basler, camera, camera.source, triggers, BaslerHandle(camera.source))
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
        inbox = Inbox(watchdogs, triggers.period_ns)
        for watchdog in watchdogs.values():
            watchdog.start(inbox)
        for watchdog in watchdogs.values():
            watchdog.started.result()
        yield from _paced(rig, inbox, triggers)
    finally:
        for watchdog in watchdogs.values():
            watchdog.stop()
        triggers.close()
        for watchdog in watchdogs.values():
            watchdog.join()


def _paced(rig: Rig, inbox: Inbox, triggers: Triggers) -> Generator[FrameSet]:
    # Cameras that were triggered again before all had answered could settle on alternate triggers.
    in_turn = any(isinstance(each.source, BaslerSource) and each.source.trigger == "software" for each in rig.cameras)
    fault_log, due_ns, held = FaultLog(), now_ns(), False
    live = all(map(is_live, rig.cameras))
    while True:
        if frames := inbox.take(None if held else due_ns):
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
