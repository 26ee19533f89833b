from contextlib import closing
from dataclasses import replace

from cockpit_gaze import read_session
from cockpit_gaze.clients import GazeClient, now_ns
from cockpit_gaze.recorder.recorder import Recorder
from cockpit_gaze.server.flight_data import FlightDataFeed
from cockpit_gaze.server.pipeline import Pipeline
from cockpit_gaze.server.playback_clock import PlaybackClock
from cockpit_gaze.server.profiles import Profiles
from cockpit_gaze.telemetry.flight_map import FlightMap
from cockpit_gaze.tracking import TrackingPipeline
from tests.server.test_flight_data import RULES, send
from tests.service import PERIOD_NS, blank, running, until

MS = 10**6


def test_times_follow_late_samples_in_their_order_until_the_next_pass():
    clock, zero_ns, given_ms = PlaybackClock(), now_ns() - 5000 * MS, []

    def at_ms(server_ms):
        return (clock.sample_time_ns(zero_ns + server_ms * MS) - zero_ns) / MS

    # The first frame set is on time but slow, the next three are late, and then the recording starts again.
    for time_ms, played_ms in (0, 0), (30, 100), (60, 400), (90, 900), (2000, 2000):
        clock.play(zero_ns + time_ms * MS, (played_ms - time_ms) * MS)
        given_ms += [at_ms(played_ms + 10), at_ms(played_ms + 50)]
    assert given_ms == sorted(set(given_ms))
    assert list(map(round, given_ms)) == [10, 50, 50, 50, 60, 60, 90, 90, 2010, 2050]
    assert round(at_ms(500)) == 60  # a time in the past
    assert at_ms(90) == 90


def test_markers_and_variables_stay_with_the_samples_of_a_recording_that_has_fallen_behind(rig, tmp_path):
    flight_map = FlightMap(simulator="json", address="0", timeout_s=600, phases=RULES)
    start_ns = now_ns() - 60 * 10**9

    def late(number):
        time_ns = start_ns + number * PERIOD_NS
        return replace(blank(number), time_ns=time_ns, late_ns=now_ns() - time_ns)

    with closing(Recorder(tmp_path, rig)) as recorder:
        pipeline = Pipeline(Profiles(TrackingPipeline(rig), None), recorder, ())
        with running([pipeline]) as (server, feed), GazeClient(server.address) as client:
            feed(late(0))
            with FlightDataFeed(flight_map, [pipeline]) as flight:
                recorder.start()
                feed(late(1))
                send(flight.address, {"height_ft": 5})
                until(lambda: pipeline.status().flight_data.phase == "low")
                feed(late(2))
                client.mark("gear")
                feed(late(3))
    session = read_session(next(tmp_path.iterdir()))
    assert session.samples.join_asof(session.variables, on="time_s")["height_ft"].to_list() == [None, 5, 5]
    marked = session.samples.join_asof(session.markers, on="time_s")
    assert marked["text"].to_list() == ["phase:no flight data", "phase:low", "gear"]
