"""Checks of a lab's cameras and computer, each with its remedy."""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path
from statistics import median
from typing import Literal

import numpy as np

from cockpit_gaze.api import Status
from cockpit_gaze.capture import FrameSet, Recording, live_frame_sets
from cockpit_gaze.capture.bandwidth import loads
from cockpit_gaze.capture.crop import crop
from cockpit_gaze.capture.device import CameraError, CameraInfo
from cockpit_gaze.capture.feed import now_ns
from cockpit_gaze.capture.live import opener, triggers_for
from cockpit_gaze.capture.webcam import ask_for_permission
from cockpit_gaze.errors import GazeError
from cockpit_gaze.rig import Array, BaslerSource, Camera, Rig, View
from cockpit_gaze.rig.camera import Transport
from cockpit_gaze.tracking import TrackingPipeline

Topic = Literal["cameras", "bandwidth", "sync", "exposure", "models", "speed"]
MAX_SECONDS = 600
FACE_WIDTH_MM, SIDE_PX = 120.0, 96
DARK_LEVEL, CLIPPED_LEVEL, MAX_CLIPPED_SHARE = 40, 250, 0.05
MAX_EXPOSURE_US = 10_000  # a saccade of 300°/s smears the eye by 3° in this time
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
WEBCAMS = Path("/dev/v4l/by-id")  # Linux's names, which outlast replugging
NONE_FOUND: dict[Transport, str] = {
    "usb": "use a USB 3 port and cable; on Linux, install pylon's udev rules",
    "gige": "put the camera and the network port in one subnet, and let pylon through the firewall",
    "emulator": "set PYLON_CAMEMU to the number of emulated cameras",
}
CLIP = Path(__file__).parent / "demo" / "flight"
FRAME_SETS = 12
BUSY_SHARE = 0.7  # capture and the clients need the rest
REINSTALL = "reinstall cockpit-gaze; its networks and its demo clip ship inside the package"


@dataclass(frozen=True)
class Finding:
    level: Literal["ok", "warning", "problem"]
    topic: Topic
    text: str
    remedy: str = ""

    def __str__(self) -> str:
        line = f"{self.level:8}{self.topic:10}{self.text}"
        return f"{line}\n{'remedy:':>17} {self.remedy}" if self.remedy else line


def check_setup(
    rig: Rig | None,
    transports: Iterable[Transport],
    seconds: float,
    profile: Path | None,
    model: Path | None,
    load: Callable[[Rig, Path | None, Path | None], object],
) -> Iterator[Finding]:
    """Every check in turn. It watches the rig's cameras for `seconds`."""
    if (profile or model) and not rig:
        raise GazeError("a profile or a model is checked against a rig; pass --rig FILE too")
    if not 0 <= seconds <= MAX_SECONDS:
        raise GazeError(f"--seconds is {seconds:g}; give a number from 0 to {MAX_SECONDS}")
    said = set[str]()  # without pypylon, every camera fails for the reason that the listing has given
    for finding in chain(listed_cameras(transports, rig), camera_findings(rig, seconds) if rig else ()):
        if finding.text not in said:
            said.add(finding.text)
            yield finding
    if rig:
        try:
            for seat in [rig] if profile or model else rig.by_seat().values():  # those files are of one seat
                load(seat, profile, model)
        except GazeError as error:
            yield Finding("problem", "models", str(error), "restore the file, or calibrate or train again in this rig")
        else:
            yield from (
                Finding("ok", "models", f"{path}: loads, and suits this rig") for path in (profile, model) if path
            )
    yield from tracker_findings(rig.frame_rate_hz if rig else Rig.model_fields["frame_rate_hz"].default)


def exposure_findings(
    camera: Camera, image: Array, exposure_us: float | None, eye_point_mm: Array
) -> Iterator[Finding]:
    """Judges a camera's brightness where the face should be."""
    seat = View.aimed(camera.view.position_mm, eye_point_mm, (SIDE_PX, SIDE_PX), FACE_WIDTH_MM)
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


def sync_findings(rig: Rig, infos: Mapping[str, CameraInfo], frame_sets: Sequence[FrameSet]) -> Iterator[Finding]:
    yield from _ptp_findings(infos)
    if len(rig.cameras) == 1:
        yield Finding("ok", "sync", "one camera needs no sync")
    elif skews_ms := [frames.skew_ns / 1e6 for frames in frame_sets if frames.skew_ns is not None]:
        clock = "the cameras' clocks" if all(each.has_clock for each in infos.values()) else "the host's clock"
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


def _ptp_findings(infos: Mapping[str, CameraInfo]) -> Iterator[Finding]:
    remedy = "run again in a minute; if it stays so, put the cameras on one switch that passes PTP"
    for name, each in infos.items():
        if each.ptp_locked:
            yield Finding("ok", "sync", f'camera "{name}": PTP is locked ({each.ptp_state})')
        elif each.ptp_state:
            yield Finding("warning", "sync", f'camera "{name}": PTP is not locked ({each.ptp_state})', remedy)
    # A camera that hears no other makes itself master, and so looks locked.
    masters = Counter(each.link.host_port for each in infos.values() if each.link and each.ptp_state == "Master")
    for port, count in masters.items():
        if count > 1:
            yield Finding("warning", "sync", f"network port {port}: {count} cameras are each PTP's master", remedy)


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
    infos: dict[str, CameraInfo] = {}
    ask_for_permission(rig)
    for camera in rig.cameras:
        try:
            with closing(opener(camera, triggers_for(rig))()) as device:
                infos[camera.name] = device.info
            yield Finding("ok", "cameras", f'camera "{camera.name}" opens: {device.info.model}')
        except GazeError as error:
            kind = error.kind if isinstance(error, CameraError) else "failing"
            yield Finding("problem", "cameras", str(error), REMEDIES[kind])
    bandwidth = list(_bandwidth_findings(infos))
    yield from bandwidth
    if not infos or any(finding.level == "problem" for finding in bandwidth):
        yield Finding("warning", "sync", "sync and exposure were not checked", "put the above right, and run again")
        return
    rig = rig.model_copy(update={"cameras": [camera for camera in rig.cameras if camera.name in infos]})
    try:
        frame_sets, images = _captured(rig, seconds)
    except GazeError as error:
        yield Finding("problem", "cameras", str(error), REMEDIES["failing"])
        return
    yield from delivery_findings(rig, frame_sets)
    yield from sync_findings(rig, infos, frame_sets)
    for seat in rig.by_seat().values():
        for camera in (camera for camera in seat.cameras if camera.name in images):
            yield from exposure_findings(camera, images[camera.name], infos[camera.name].exposure_us, seat.eye_point_mm)


def _bandwidth_findings(infos: dict[str, CameraInfo]) -> Iterator[Finding]:
    for load in loads({name: each.link for name, each in infos.items() if each.link}):
        if load.share <= load.ample_share:
            yield Finding("ok", "bandwidth", str(load))
        else:
            yield Finding("problem" if load.share > 1 else "warning", "bandwidth", str(load), load.remedy)
    for name in (name for name, each in infos.items() if each.link is None):
        yield Finding("ok", "bandwidth", f'camera "{name}": states no link speed, so only its frame rate is checked')


def _captured(rig: Rig, seconds: float) -> tuple[list[FrameSet], dict[str, Array]]:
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


def tracker_findings(frame_rate_hz: float) -> Iterator[Finding]:
    """On the bundled clip, since nobody need be in the seat."""
    statuses, times_ms = [], []
    try:
        clip = Recording(CLIP)
        tracker = TrackingPipeline(clip.rig)
        for frames in clip.frame_sets(range(FRAME_SETS)):
            started_ns = now_ns()
            statuses.append(tracker.track(frames).status)
            times_ms.append((now_ns() - started_ns) / 1e6)
    except GazeError as error:
        yield Finding("problem", "models", str(error), REINSTALL)
        return
    text = f"the networks load, and track {statuses.count(Status.OK)} of {FRAME_SETS} frame sets of the demo clip"
    if 2 * statuses.count(Status.OK) < FRAME_SETS:
        yield Finding("problem", "models", text, REINSTALL)
        return
    yield Finding("ok", "models", text)
    yield speed_finding(median(times_ms), frame_rate_hz)


def speed_finding(time_ms: float, frame_rate_hz: float) -> Finding:
    period_ms = 1000 / frame_rate_hz
    text = f"tracking the demo clip takes {time_ms:.1f} ms a frame set, of {period_ms:.1f} ms at {frame_rate_hz:g} Hz"
    if time_ms <= BUSY_SHARE * period_ms:
        return Finding("ok", "speed", text)
    remedy = f"close other programs, or lower frame_rate_hz to {max(int(BUSY_SHARE * 1000 / time_ms), 1)}"
    return Finding("warning", "speed", text, remedy)
