"""Judges whether live cameras deliver every frame, and at the same moments."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from statistics import median

from cockpit_gaze.capture import FrameSet
from cockpit_gaze.capture.device import Facts
from cockpit_gaze.doctor.finding import Finding
from cockpit_gaze.rig import BaslerSource, Rig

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


def sync_findings(rig: Rig, facts: Mapping[str, Facts], frame_sets: Sequence[FrameSet]) -> Iterator[Finding]:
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


def _ptp_findings(facts: Mapping[str, Facts]) -> Iterator[Finding]:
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
