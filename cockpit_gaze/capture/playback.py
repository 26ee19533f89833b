"""Plays a recording as if its cameras were live."""

import time
from collections.abc import Generator
from contextlib import closing
from dataclasses import replace

from cockpit_gaze.capture.feed import FrameSet, now_ns
from cockpit_gaze.capture.handover import Handover
from cockpit_gaze.capture.recording import Recording

STILL_PERIOD_NS = 1_000_000_000 // 30


def played(recording: Recording, loop: bool) -> Generator[FrameSet]:
    """Frame sets at the recording's pace, timed by the host's clock. A slow reader delays them; none is skipped."""
    due_ns = now_ns()
    while True:
        before_ns = None
        with closing(Handover(recording.frame_sets())) as decoded:
            for frames in decoded:
                timed = frames.time_ns is not None and before_ns is not None
                step_ns = (frames.time_ns or 0) - (before_ns or 0) if timed else STILL_PERIOD_NS
                due_ns, before_ns = max(due_ns + step_ns, now_ns()), frames.time_ns
                time.sleep(max(due_ns - now_ns(), 0) / 1e9)
                shift_ns = due_ns - (frames.time_ns or 0)
                times_ns = {name: time_ns + shift_ns for name, time_ns in frames.times_ns.items()}
                last = not loop and frames.number == recording.frames[-1]
                yield replace(frames, time_ns=due_ns, still=not timed, last=last, times_ns=times_ns)
        if not loop:
            return
