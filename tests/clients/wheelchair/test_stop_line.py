import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cockpit_gaze.clients import Status
from cockpit_gaze.clients.wheelchair.chair import RELEASED, STILL, Chair, Pose
from cockpit_gaze.clients.wheelchair.control import ControlPipeline
from cockpit_gaze.clients.wheelchair.intention.steering import GazeSteering
from cockpit_gaze.clients.wheelchair.state import EyeHeadSample, StopReason, WheelState
from cockpit_gaze.rig import Angles
from tests.clients.wheelchair.test_safety import scan


class Seat:
    """A rider in a chair that is otherwise ready, in scripted time."""

    def __init__(self, chair=None, jitter_deg=0.0):
        self.time_s, self._rng, self._jitter_deg, chair = 0.0, np.random.default_rng(0), jitter_deg, chair or Chair()
        self.pipeline = ControlPipeline(chair, GazeSteering(chair), lambda: self.time_s)

    def look(self, pitch_deg, seconds=1.5, yaw_deg=0, head_deg=0, status=Status.OK):
        """Gives what then stands in the way of arming."""
        for _ in range(round(20 * seconds)):
            self.time_s += 0.05
            gaze = Angles(*self._rng.normal((yaw_deg, pitch_deg), self._jitter_deg)) if status is Status.OK else None
            head = None if status is Status.NO_FACE else Angles(0, head_deg)
            self.pipeline.on_gaze(EyeHeadSample(self.time_s, status, gaze, head))
            self.pipeline.command()
        self.pipeline.on_wheels(WheelState(self.time_s, Pose(), STILL, RELEASED))
        self.pipeline.on_scan(scan(self.time_s))
        return self.pipeline.arm()


def test_a_look_down_that_reads_as_shallow_stops_the_rider_who_showed_it():
    seat = Seat()
    assert [seat.look(0, 0.5), seat.look(0), seat.look(0, 5)] == [
        StopReason.NO_LOOK_AHEAD,
        *[StopReason.NO_STOP_LOOK] * 2,
    ]
    assert [seat.look(-16), seat.look(0)] == [StopReason.LOOK_DOWN, None]
    assert (seat.pipeline.stop_line.gaze_deg, seat.look(-15, 0.05)) == (-8, StopReason.LOOK_DOWN)


@given(st.floats(-12, 15), st.floats(10, 60), st.floats(0, 1))
def test_the_line_parts_the_two_looks_and_is_never_lower_than_the_chair_files(ahead_deg, drop_deg, jitter_deg):
    seat = Seat(jitter_deg=jitter_deg)
    seat.look(ahead_deg)
    assert (seat.look(ahead_deg - drop_deg), seat.look(ahead_deg)) == (StopReason.LOOK_DOWN, None)
    assert seat.pipeline.stop_line.gaze_deg >= max(-20, ahead_deg - 16)


def test_no_shallow_brief_wandering_or_unmeasured_look_counts():
    seat = Seat()
    assert {seat.look(-30), seat.look(0, yaw_deg=40), seat.look(35)} == {StopReason.NO_LOOK_AHEAD}
    seat.look(0)
    for pitch_deg, seconds in [(-6, 3), (0, 1), (-30, 0.6), (0, 1), *[(-15, 0.3), (-40, 0.3)] * 5]:
        assert seat.look(pitch_deg, seconds) is StopReason.NO_STOP_LOOK
    seat.look(-30, 2, head_deg=-30, status=Status.EYES_CLOSED)
    assert (seat.look(0), seat.pipeline.armed) == (StopReason.NO_STOP_LOOK, False)


def test_a_head_that_is_carried_low_does_not_stop_the_chair_at_each_blink():
    seat = Seat()
    for pitch_deg in (0, -16, 0):
        seat.look(pitch_deg, head_deg=-10)
    blinks = [seat.look(0, 0.05, head_deg=each, status=Status.EYES_CLOSED) for each in (-10, -19)]
    assert blinks == [None, StopReason.LOOK_DOWN]


@pytest.mark.parametrize(("away_s", "stop"), [(3, None), (6, StopReason.NO_LOOK_AHEAD)])
def test_whoever_takes_an_empty_seat_shows_their_own_looks(away_s, stop):
    seat = Seat()
    for pitch_deg in (0, -16, 0):
        seat.look(pitch_deg)
    seat.look(0, away_s, status=Status.NO_FACE)
    assert seat.look(0, 0.5) is stop
