from contextlib import ExitStack

import pytest

from cockpit_gaze.api import Status
from cockpit_gaze.server.broadcast import MAX_BACKLOG, MAX_SUBSCRIBERS, Broadcast, Inbox, OverloadError
from cockpit_gaze.tracking import Sample


def test_a_stalled_subscriber_is_cut_off_and_the_others_miss_nothing():
    broadcast, inbox = Broadcast(), Inbox()
    with broadcast.subscription(inbox) as stalled, broadcast.subscription(Inbox()) as keen:
        for frame in range(3 * MAX_BACKLOG):
            broadcast.publish(Sample(frame, 0, Status.NO_FACE))
            assert next(keen).frame == frame
        assert inbox.qsize() == MAX_BACKLOG
        with pytest.raises(OverloadError, match="fell 600 samples behind"):
            next(stalled)


def test_a_subscriber_too_many_is_refused_until_one_leaves():
    broadcast = Broadcast()
    with ExitStack() as stack:
        for _ in range(MAX_SUBSCRIBERS):
            stack.enter_context(broadcast.subscription(Inbox()))
        with pytest.raises(OverloadError, match="limit of 64 streams"):
            stack.enter_context(broadcast.subscription(Inbox()))
    with broadcast.subscription(Inbox()):
        assert len(broadcast) == 1
