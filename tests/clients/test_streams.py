"""Gaps and staleness, by scripted timelines."""

from hypothesis import given
from hypothesis import strategies as st

from cockpit_gaze.api import gaze_pb2 as pb
from cockpit_gaze.clients import ClockOffset, Gap
from cockpit_gaze.clients.sdk.streams import Probe, StreamState

S = 10**9
CLOCK = ClockOffset(offset_ns=500 * S, spread_ns=0, round_trip_ns=0, measured_ns=0, run_id="a")


def receive(stream, sequence, age_ns=0, **fields):
    """One sample a second, from a server whose clock is 500 s ahead."""
    message = pb.StreamGazeResponse(sequence=sequence, time_ns=(500 + sequence) * S, status=1, **fields)
    return stream.sample(message, CLOCK, sequence * S + age_ns)


@given(st.lists(st.integers(0, S)), st.booleans())
def test_an_old_sample_is_marked_or_counted_and_its_events_survive(ages_ns, fresh_only):
    stream, ages_ns = StreamState(None, 0.25, fresh_only), [*ages_ns, 0]
    received = [receive(stream, n, age, events=[{"movement": 1, "start_ns": n}]) for n, age in enumerate(ages_ns)]
    handed = list(filter(None, received))
    assert all(sample.stale == (ages_ns[sample.sequence] > S / 4) for sample in handed)
    assert not (fresh_only and any(sample.stale for sample in handed))
    assert len(handed) + sum(sample.gap.samples for sample in handed if sample.gap) == len(ages_ns)
    assert [event.start_ns for sample in handed for event in sample.events] == list(range(len(ages_ns)))


def test_each_kind_of_loss_is_reported_once():
    stream = StreamState(None, 0.25, False)
    assert receive(stream, 1, dropped_frame_sets=7).gap is None
    assert receive(stream, 2, dropped_frame_sets=9).gap == Gap(1, 0, 2, False)
    assert receive(stream, 6, dropped_frame_sets=9, dropped_samples=3).gap == Gap(4, 3, 0, False)
    assert receive(stream, 7, dropped_frame_sets=9, dropped_samples=3).gap is None
    stream.lost_connection(0)
    assert receive(stream, 10, dropped_frame_sets=9).gap == Gap(3, 2, 0, True)
    assert receive(stream, 11, dropped_frame_sets=9).gap is None


def test_the_offset_is_that_of_the_quickest_probe():
    early = ClockOffset.of([Probe(0, 1050, 100), Probe(200, 2000, 1000)], "a")
    assert (early.offset_ns, early.round_trip_ns, early.spread_ns) == (1000, 100, 200)
    assert ClockOffset.of([Probe(S, S + 51_050, S + 100)], "a").drift_ppm(early) == 50
