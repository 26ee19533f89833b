"""Plays a recording as if its cameras were live."""

import logging
import time
from collections.abc import Generator
from contextlib import closing
from dataclasses import replace

from cockpit_gaze.capture.feed import FrameSet, now_ns
from cockpit_gaze.capture.prefetch import FramePrefetcher
from cockpit_gaze.capture.recording import Recording

STILL_PERIOD_NS = 1_000_000_000 // 30
NOTABLE_LAG_NS = 1_000_000_000

log = logging.getLogger(__name__)


def played(recording: Recording, loop: bool) -> Generator[FrameSet]:
    """Frame sets at the recording's pace. Each pass starts at the host's time, and keeps the recorded intervals.

    A slow reader gets them late, but none is skipped and their times stay true, as eye events need. `late_ns` then
    ties them to the host's clock, on which clients judge a sample's age and name a moment.
    """
    due_ns, warned = now_ns(), False
    while True:
        before_ns = None
        with closing(FramePrefetcher(recording.frame_sets())) as decoded:
            for frames in decoded:
                timed = frames.time_ns is not None and before_ns is not None
                if timed:
                    due_ns += (frames.time_ns or 0) - (before_ns or 0)
                else:
                    due_ns = max(due_ns + STILL_PERIOD_NS, now_ns())
                before_ns, ahead_ns = frames.time_ns, due_ns - now_ns()
                if (late_ns := max(-ahead_ns, 0)) > NOTABLE_LAG_NS and not warned:
                    log.info("the recording plays slower than it was recorded, so samples come after their times")
                    warned = True
                time.sleep(max(ahead_ns, 0) / 1e9)
                shift_ns = due_ns - (frames.time_ns or 0)
                times_ns = {name: time_ns + shift_ns for name, time_ns in frames.times_ns.items()}
                last = not loop and frames.number == recording.frames[-1]
                yield replace(frames, time_ns=due_ns, still=not timed, last=last, times_ns=times_ns, late_ns=late_ns)
        if not loop:
            return
