"""Waits for a state and not for a time, so that a loaded machine only makes a test slower."""

import time

from tests.recordings import CAMERAS

GIVE_UP_S = 60


def until(source, condition):
    """The frame sets up to and including the first that meets the condition."""
    seen, deadline_s = [], time.monotonic() + GIVE_UP_S
    for frames in source:
        assert not frames.images.keys() & frames.faults.keys()
        assert frames.times_ns.keys() == frames.images.keys()
        assert not seen or frames.time_ns > seen[-1].time_ns
        seen.append(frames)
        if condition(frames):
            return seen
        assert time.monotonic() < deadline_s, frames.faults
    raise AssertionError("the frame sets ended")


def is_whole(frames):
    return frames.images.keys() == set(CAMERAS)


def whole_sets(source, count):
    return [until(source, is_whole)[-1] for _ in range(count)]


def says(frames, name, word):
    return frames.faults.get(name, "").startswith(f"{word}:")
