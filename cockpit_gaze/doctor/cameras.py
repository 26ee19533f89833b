"""Opens a rig's cameras as `serve` would, and judges their frame rate, synchronisation and exposure."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from statistics import median

import numpy as np

from cockpit_gaze.capture import FrameSet, live_frame_sets
from cockpit_gaze.capture.bandwidth import loads
from cockpit_gaze.capture.crop import crop
from cockpit_gaze.capture.device import CameraError, CameraInfo
from cockpit_gaze.capture.feed import now_ns
from cockpit_gaze.capture.live import opener, triggers_for
from cockpit_gaze.capture.webcam import ask_for_permission
from cockpit_gaze.doctor.finding import Finding
from cockpit_gaze.errors import GazeError
from cockpit_gaze.rig import Array, BaslerSource, Camera, Rig, View
from cockpit_gaze.rig.camera import Transport

# MERGED Judges a camera's brightness where the operator's face should be.

FACE_WIDTH_MM, SIDE_PX = 120.0, 96
DARK_LEVEL, CLIPPED_LEVEL, MAX_CLIPPED_SHARE = 40, 250, 0.05
MAX_EXPOSURE_US = 10_000  # a saccade of 300°/s smears the eye by 3° in this time


def exposure_findings(camera: Camera, image: Array, exposure_us: float | None) -> Iterator[Finding]:
    seat = View.aimed(camera.view.position_mm, np.zeros(3), (SIDE_PX, SIDE_PX), FACE_WIDTH_MM)
    x, y, width, height = camera.region_px
    region = np.zeros_like(image)
    region[y : y + height, x : x + width] = 255
    levels = crop(image, camera.view, seat)[crop(region, camera.view, seat) == 255]
    subject = f'camera "{camera.name}"'
    if levels.size < SIDE_PX**2 / 2:
        remedy = "check position_mm, rotation and region_px"
        yield Finding("warning", "exposure", f"{subject}: the design eye point is at or beyond its edge", remedy)
        return
    level, clipped_share = math.floor(np.median(levels)), float(np.mean(levels >= CLIPPED_LEVEL))
    text = f"{subject}: grey level {level} of 255 at the seat, {clipped_share:.0%} clipped"
    if clipped_share > MAX_CLIPPED_SHARE:
        yield Finding("warning", "exposure", f"{text}: too bright", "lower the gain, then exposure_us")
    elif level < DARK_LEVEL:
        remedy = "with someone seated, add light, open the iris, or raise exposure_us or the gain"
        yield Finding("warning", "exposure", f"{text}: too dark", remedy)
    else:
        yield Finding("ok", "exposure", text)
    if exposure_us and exposure_us > MAX_EXPOSURE_US:
        text = f"{subject}: an exposure of {exposure_us / 1000:g} ms blurs moving eyes"
        yield Finding("warning", "exposure", text, f"set exposure_us to {MAX_EXPOSURE_US} or less, and add light")


# MERGED Judges whether live cameras deliver every frame, and at the same moments.

RATE_TOLERANCE = 0.1
MAX_SKEW_MS = 2.0  # a head that turns at 250°/s turns half a degree in this time
REMEDIES = {
    "unplugged": "check its cable and power, and its serial or device in the rig file",
    "busy": "close the other program, or wait a few seconds after a crash",
    "frozen": "check its trigger and its light, then unplug it and plug it in again",
    "incomplete": "give it a port of its own or a shorter cable; on GigE, raise GevSCPD in its settings file",
    "late": "close other programs, shorten exposure_us or lower frame_rate_hz",
    "failing": "correct its source in the rig file; for a Basler camera, try the same settings in pylon Viewer",
}


def delivery_findings(rig: Rig, frame_sets: Sequence[FrameSet]) -> Iterator[Finding]:
    for name in (camera.name for camera in rig.cameras):
        if faults := [frames.faults[name] for frames in frame_sets if name in frames.faults]:
            text = f'camera "{name}" missed {len(faults)} of {len(frame_sets)} frame sets: {faults[-1]}'
            remedy = REMEDIES[faults[-1].partition(":")[0]]
            yield Finding("problem" if 2 * len(faults) > len(frame_sets) else "warning", "cameras", text, remedy)
    seen = [frames for frames in frame_sets if frames.times_ns]
    if len(seen) > 1:
        rate_hz = (seen[-1].number - seen[0].number) * 1e9 / ((seen[-1].time_ns or 0) - (seen[0].time_ns or 0))
        text = f"frame sets come at {rate_hz:.1f} Hz, and frame_rate_hz is {rig.frame_rate_hz:g}"
        if abs(rate_hz / rig.frame_rate_hz - 1) <= RATE_TOLERANCE:
            yield Finding("ok", "speed", text)
        else:
            remedy = "set frame_rate_hz to what the cameras or the trigger give; a webcam needs more light to be fast"
            yield Finding("warning", "speed", text, remedy)


def sync_findings(rig: Rig, facts: Mapping[str, CameraInfo], frame_sets: Sequence[FrameSet]) -> Iterator[Finding]:
    yield from _ptp_findings(facts)
    if len(rig.cameras) == 1:
        yield Finding("ok", "sync", "one camera needs no sync")
    elif skews_ms := [frames.skew_ns / 1e6 for frames in frame_sets if frames.skew_ns is not None]:
        clock = "the cameras' clocks" if all(each.has_clock for each in facts.values()) else "the host's clock"
        text = f"skew is {median(skews_ms):.2f} ms at the median and {max(skews_ms):.2f} ms at most, by {clock}"
        if median(skews_ms) <= MAX_SKEW_MS:
            yield Finding("ok", "sync", text)
        elif all(isinstance(camera.source, BaslerSource) for camera in rig.cameras):
            remedy = 'give every camera trigger = "hardware", or on GigE trigger = "action" with ptp = true'
            yield Finding("warning", "sync", text, remedy)
        else:
            yield Finding("warning", "sync", text, "webcams cannot be triggered; a higher frame_rate_hz narrows it")
    else:
        remedy = "give all cameras the same trigger, and check its wiring"
        yield Finding("problem", "sync", "no two cameras gave pictures of the same moment", remedy)


def _ptp_findings(facts: Mapping[str, CameraInfo]) -> Iterator[Finding]:
    remedy = "run again in a minute; if it stays so, put the cameras on one switch that passes PTP"
    for name, each in facts.items():
        if each.ptp_locked:
            yield Finding("ok", "sync", f'camera "{name}": PTP is locked ({each.ptp_state})')
        elif each.ptp_state:
            yield Finding("warning", "sync", f'camera "{name}": PTP is not locked ({each.ptp_state})', remedy)
    # A camera that hears no other makes itself master, and so looks locked.
    masters = Counter(each.link.host_port for each in facts.values() if each.link and each.ptp_state == "Master")
    for port, count in masters.items():
        if count > 1:
            yield Finding("warning", "sync", f"network port {port}: {count} cameras are each PTP's master", remedy)


# MERGED Lists cameras, opens a rig's as `serve` would, and watches what they deliver.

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
    facts: dict[str, CameraInfo] = {}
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


def _bandwidth_findings(facts: dict[str, CameraInfo]) -> Iterator[Finding]:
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
