from contextlib import ExitStack

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cockpit_gaze.api import gaze_pb2 as pb
from cockpit_gaze.server import broadcast as module
from cockpit_gaze.server.broadcast import Broadcast, EncodedSample
from cockpit_gaze.server.limits import MAX_STREAMS, OverloadError, RateLimiter
from tests.service import PERIOD_NS, sample

GAZE = pb.StreamGazeResponse


def taken(subscription):
    return [GAZE.FromString(message) for message in iter(subscription.take, None)]


@given(st.lists(st.tuples(st.integers(0, 2), st.booleans()), max_size=80), st.sampled_from([0, 0.5, 7, 20, 100]))
def test_no_rate_or_stall_loses_an_event_or_miscounts_a_drop(steps, rate_hz):
    broadcast, read, keenly_read, sent = Broadcast(), [], [], 0
    with (
        pytest.MonkeyPatch.context() as patch,
        broadcast.subscription(GAZE, rate_hz) as slow,
        broadcast.subscription(GAZE, rate_hz) as keen,
    ):
        patch.setattr(module, "MAX_BACKLOG", 3)
        for number, (events, reads) in enumerate(steps):
            broadcast.publish(EncodedSample(sample(number, events=[{"start_ns": sent + n} for n in range(events)])))
            sent += events
            keenly_read += taken(keen)
            if reads and (message := slow.take()):
                read.append(GAZE.FromString(message))
        broadcast.close(None)
        left = taken(slow)
        read, keenly_read = read + left, keenly_read + taken(keen)
    assert len(left) <= 3
    for messages in (read, keenly_read):
        assert [event.start_ns for message in messages for event in message.events] == list(range(sent))
    assert len(read) + (read[-1].dropped_samples if read else 0) == len(keenly_read)
    assert broadcast.dropped == len(keenly_read) - len(read)
    assert rate_hz or len(keenly_read) == len(steps)


@pytest.mark.parametrize("rate_hz", [1, 7, 10, 20, 29, 30, 1000])
def test_a_rate_is_met_on_average_despite_jitter(rate_hz):
    limiter = RateLimiter(rate_hz, lead=0.5)
    admitted = sum(limiter.admits(n * PERIOD_NS + n * 7919 % 5 * 1_000_000) for n in range(3000))
    assert admitted / 100 == pytest.approx(min(rate_hz, 30), rel=0.02)


def test_a_subscriber_too_many_is_refused_until_one_leaves():
    broadcast = Broadcast()
    with ExitStack() as stack:
        for _ in range(MAX_STREAMS):
            stack.enter_context(broadcast.subscription(GAZE))
        with pytest.raises(OverloadError, match="limit of 256 streams"):
            stack.enter_context(broadcast.subscription(GAZE))
    with broadcast.subscription(GAZE):
        assert len(broadcast) == 1


@pytest.mark.parametrize("kind", [pb.StreamGazeResponse, pb.StreamAnglesResponse])
def test_a_streams_fields_are_those_of_the_sample(kind):
    def described(message):
        return {(each.name, each.number, each.type, each.message_type) for each in message.DESCRIPTOR.fields}

    assert [field[0] for field in described(kind) - described(pb.Sample)] == ["dropped_samples"]
