import threading
from dataclasses import replace

import pytest

from cockpit_gaze.capture import FramePrefetcher, FrameSet
from cockpit_gaze.errors import GazeError


def counting(count, ended=None, step=1):
    try:
        yield from (FrameSet(number, None, {}, dropped_before=step - 1) for number in range(step - 1, count, step))
    finally:
        if ended:
            ended.set()


def test_a_file_is_never_skipped():
    assert [frames.number for frames in FramePrefetcher(counting(500))] == list(range(500))


@pytest.mark.parametrize("step", [1, 5])
def test_a_late_reader_of_live_frames_gets_the_newest_and_a_count(step):
    ended = threading.Event()
    prefetcher = FramePrefetcher(counting(50, ended, step), newest_only=True)
    ended.wait()
    assert [(frames.number, frames.dropped_before) for frames in prefetcher] == [(49, 49)]


@pytest.mark.parametrize(("rate_hz", "kept"), [(30, [(49, 49)]), (125, [(46, 46), (47, 0), (48, 0), (49, 0)])])
def test_frames_of_fast_cameras_may_wait_for_25_ms(rate_hz, kept):
    ended = threading.Event()
    timed = (replace(frames, time_ns=frames.number * 10**9 // rate_hz) for frames in counting(50, ended))
    prefetcher = FramePrefetcher(timed, newest_only=True)
    ended.wait()
    assert [(frames.number, frames.dropped_before) for frames in prefetcher] == kept


def test_an_error_comes_after_the_frames_before_it():
    def failing():
        yield from counting(2)
        raise GazeError("broken")

    frame_sets = iter(FramePrefetcher(failing()))
    assert [next(frame_sets).number for _ in range(2)] == [0, 1]
    with pytest.raises(GazeError, match="broken"):
        next(frame_sets)


def test_closing_releases_the_source():
    ended = threading.Event()
    FramePrefetcher(counting(10**9, ended)).close()
    assert ended.is_set()
