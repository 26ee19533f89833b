"""Lists cameras, opens a rig's as `serve` would, and watches what they deliver."""

from collections.abc import Iterable, Iterator
from contextlib import closing
from dataclasses import replace
from pathlib import Path

from cockpit_gaze.capture import FrameSet, live_frame_sets
from cockpit_gaze.capture.bandwidth import loads
from cockpit_gaze.capture.device import CameraError, Facts
from cockpit_gaze.capture.feed import now_ns
from cockpit_gaze.capture.live import opener, triggers_for
from cockpit_gaze.capture.webcam import ask_for_permission
from cockpit_gaze.doctor.delivery import REMEDIES, delivery_findings, sync_findings
from cockpit_gaze.doctor.exposure import exposure_findings
from cockpit_gaze.doctor.finding import Finding
from cockpit_gaze.errors import GazeError
from cockpit_gaze.rig import Array, BaslerSource, Rig
from cockpit_gaze.rig.source import Transport

WEBCAMS = Path("/dev/v4l/by-id")  # Linux's names, which outlast replugging
NONE_FOUND: dict[Transport, str] = {
    "usb": "use a USB 3 port and cable; on Linux, install pylon's udev rules",
    "gige": "put the camera and the network port in one subnet, and let pylon through the firewall",
    "emulator": "set PYLON_CAMEMU to the number of emulated cameras",
}


def listed_cameras(transports: Iterable[Transport], rig: Rig | None) -> Iterator[Finding]:
    """Webcams, without opening them, and Basler cameras on these transports and the rig's alone."""
    for path in sorted(WEBCAMS.glob("*-index0")):  # a webcam's further nodes carry metadata
        yield Finding("ok", "cameras", f"webcam: {path}")
    sources = [camera.source for camera in rig.cameras] if rig else []
    searched = dict.fromkeys([*transports, *(each.transport for each in sources if isinstance(each, BaslerSource))])
    if not searched and not rig:
        remedy = "pass --rig FILE, or --transport usb or gige"
        yield Finding("warning", "cameras", "no Basler camera was looked for", remedy)
    for transport in searched:
        try:
            from cockpit_gaze.capture.basler_bus import connected, explained, transport_layer

            with explained(transport):
                found = connected(transport_layer(transport))
        except GazeError as error:
            yield Finding("problem", "cameras", str(error), 'install or upgrade pypylon, the "basler" extra')
            continue
        for serial, info in found.items():
            yield Finding("ok", "cameras", f"{transport}: {info.GetModelName()}, serial {serial}")
        if not found:
            yield Finding("problem", "cameras", f"{transport}: no Basler camera found", NONE_FOUND[transport])


def camera_findings(rig: Rig, seconds: float) -> Iterator[Finding]:
    """A camera that does not open is left out, so that the others are still checked."""
    facts: dict[str, Facts] = {}
    ask_for_permission(rig)
    for camera in rig.cameras:
        try:
            with closing(opener(camera, triggers_for(rig))()) as device:
                facts[camera.name] = device.facts
            yield Finding("ok", "cameras", f'camera "{camera.name}" opens: {device.facts.model}')
        except GazeError as error:
            word = error.word if isinstance(error, CameraError) else "failing"
            yield Finding("problem", "cameras", str(error), REMEDIES[word])
    bandwidth = list(_bandwidth_findings(facts))
    yield from bandwidth
    if not facts or any(finding.level == "problem" for finding in bandwidth):
        yield Finding("warning", "sync", "sync and exposure were not checked", "put the above right, and run again")
        return
    rig = rig.model_copy(update={"cameras": [camera for camera in rig.cameras if camera.name in facts]})
    try:
        frame_sets, images = _watched(rig, seconds)
    except GazeError as error:
        yield Finding("problem", "cameras", str(error), REMEDIES["failing"])
        return
    yield from delivery_findings(rig, frame_sets)
    yield from sync_findings(rig, facts, frame_sets)
    for camera in rig.cameras:
        if camera.name in images:
            yield from exposure_findings(camera, images[camera.name], facts[camera.name].exposure_us)


def _bandwidth_findings(facts: dict[str, Facts]) -> Iterator[Finding]:
    for load in loads({name: each.link for name, each in facts.items() if each.link}):
        if load.share <= load.ample_share:
            yield Finding("ok", "bandwidth", str(load))
        else:
            yield Finding("problem" if load.share > 1 else "warning", "bandwidth", str(load), load.remedy)
    for name in (name for name, each in facts.items() if each.link is None):
        yield Finding("ok", "bandwidth", f'camera "{name}": states no link speed, so only its frame rate is checked')


def _watched(rig: Rig, seconds: float) -> tuple[list[FrameSet], dict[str, Array]]:
    """The frame sets without their pictures, and each camera's last picture."""
    frame_sets, images, until_ns = list[FrameSet](), dict[str, Array](), None
    with closing(live_frame_sets(rig)) as source:
        for frames in source:
            frame_sets.append(replace(frames, images={}))
            images.update(frames.images)
            until_ns = until_ns or now_ns() + seconds * 1e9
            if now_ns() > until_ns and len(frame_sets) > 2:
                break
    return frame_sets, images
