"""Checks that the networks load and track, and that this computer keeps up."""

from collections.abc import Iterator
from pathlib import Path
from statistics import median

from cockpit_gaze.api import Status
from cockpit_gaze.capture import Recording
from cockpit_gaze.capture.feed import now_ns
from cockpit_gaze.doctor.finding import Finding
from cockpit_gaze.errors import GazeError
from cockpit_gaze.tracking import TrackingPipeline

CLIP = Path(__file__).parents[1] / "demo" / "flight"
FRAME_SETS = 12
BUSY_SHARE = 0.7  # capture and the clients need the rest
REINSTALL = "reinstall cockpit-gaze; its networks and its demo clip ship inside the package"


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
