import math

import numpy as np
import pytest

from cockpit_gaze.clients import Status
from cockpit_gaze.clients.wheelchair.chair import RELEASED, STILL, Chair, Joystick, Pose
from cockpit_gaze.clients.wheelchair.intention.evaluation import SplitBy, folds, importances, macro_f1
from cockpit_gaze.clients.wheelchair.intention.features import COLUMNS, AttentionHistogram, IntentionFeatures
from cockpit_gaze.clients.wheelchair.intention.model import Intention, IntentionModel, label_of, window_samples
from cockpit_gaze.clients.wheelchair.intention.rides import LabelledWindows, Ride, RideStep, read_rides
from cockpit_gaze.clients.wheelchair.intention.steering import GazeSteering
from cockpit_gaze.clients.wheelchair.state import EyeHeadSample, WheelState
from cockpit_gaze.errors import GazeError
from cockpit_gaze.networks import Network, shipped
from cockpit_gaze.rig import Angles

NOTHING = np.empty(0, complex)


@pytest.mark.parametrize(("rate_hz", "detected_s"), [(5, 0.8), (30, 0.667), (120, 0.667)])
def test_each_fixation_takes_its_own_dwell_at_any_rate(rate_hz, detected_s):
    attention = AttentionHistogram()
    for angles in (Angles(0, 0), Angles(20, -4)):
        found = [attention.add(angles, 1 / rate_hz) or attention.fixated == angles for _ in range(2 * rate_hz)]
        assert (found.index(True) + 1) / rate_hz == pytest.approx(detected_s, abs=0.001)
        assert attention.dwell_s == pytest.approx(2 - detected_s, abs=0.001)


@pytest.mark.parametrize(
    ("front", "right", "label"),
    [(0, 0, "STOP"), (0.05, -0.05, "STOP"), (1, 0.17, "FORWARD"), (1, 0.18, "RIGHT"), (0, -1, "LEFT"), (-1, 0, None)],
)
def test_the_joystick_labels(front, right, label):
    assert label_of(Joystick(front, right)) is (label and Intention[label])


def test_features_give_speed_and_the_depth_from_the_eyes():
    features, wall_m = IntentionFeatures(Chair()), np.linspace(0, 5, 999) - 1j  # a metre to the right
    for tick in range(1, 46):
        features.update(EyeHeadSample(tick / 30, Status.OK, Angles(tick - 13, 2), Angles(-30, 0)))
        if tick % 3 == 0:
            row = dict(zip(COLUMNS, features.row(wall_m, tick / 30).tolist(), strict=True))
    expected = [30, 2, math.radians(30), 0, 0, 1 / math.sin(math.radians(33)), -30, 0, 0, 0, 0.8, math.nan]
    assert list(row.values()) == pytest.approx(expected, abs=0.01, nan_ok=True)
    assert features.row(wall_m, 2.3) is None


class Told:
    """A network that says what it is told to."""

    def __init__(self):
        self.settings, self.says = {"window_samples": 15, "simulated": True, "riders": []}, Intention.FORWARD

    def __call__(self, window):
        return [np.array([self.says]) if isinstance(self.says, list) else np.eye(4)[[self.says]]]


def steered(script, told=None):
    """The stick after each part of a script of seconds, yaw and what the model says."""
    steering, tick, sticks = GazeSteering(Chair(), told and IntentionModel(told, "")), 0, []
    for seconds, yaw_deg, *says in script:
        if told:
            (told.says,) = says
        for _ in range(round(30 * seconds)):
            steering.on_gaze(EyeHeadSample((tick := tick + 1) / 30, Status.OK, Angles(yaw_deg, 0), Angles(0, 0)))
            if tick % 3 == 0:
                stick = steering.stick(WheelState(0, Pose(), STILL, RELEASED), NOTHING, tick / 30)
        sticks.append(None if stick == RELEASED else round(stick.right, 2))
    return sticks


def test_dwell_waits_lets_a_glance_pass_and_holds_no_command_for_ever():
    wandering = [(0.3, 40), (0.3, -40)] * 6
    sticks = steered([(0.5, 0), (0.5, 0), (0.5, -30), (0.5, 0), (0.8, 20), *wandering])
    assert (*sticks[:6], sticks[-1]) == (None, 0, 0, 0, 0.49, 0.49, None)


def test_an_intention_turns_at_once_ignores_a_long_look_aside_and_stops_on_a_contradiction():
    forward, left, right, stop = Intention
    script = [
        (1, 0, forward),
        (1.5, 40, forward),
        (0.2, -20, left),
        (0.1, -20, right),
        (0.1, -20, forward),
        (2, 5, stop),
    ]
    assert steered(script, Told()) == [0, 0, -0.49, None, 0, None]


def test_an_unsure_turn_neither_steers_nor_keeps_the_chair_stopped():
    assert steered([(1, 10, Intention.STOP), (1, 10, [0.3, 0, 0.7, 0]), (1, 30, [0, 0, 0.7, 0.3])], Told()) == [
        None,
        0.24,
        None,
    ]


def test_a_rider_who_means_to_go_forward_sets_off_while_looking_aside():
    assert steered([(1, 15, Intention.STOP), (4, 15, Intention.FORWARD)], Told()) == [None, 0]


def ride(rider, steps=200):
    sticks = [Joystick(1, 0), Joystick(0.5, -1), Joystick(0.5, 1), RELEASED]
    rows = [np.array([n, *[0.5] * 10, math.nan], np.float32) for n in range(steps)]
    return Ride(rider, False, [RideStep(n / 10 + (n >= 100), rows[n], sticks[n % 4]) for n in range(steps)])


def test_a_ride_saved_by_a_spreadsheet_gives_the_same_windows_and_none_crosses_a_break(tmp_path):
    ride("Zoë").write(path := tmp_path / "ride.CSV")
    path.write_text("Rides\n\n" + path.read_text("utf-8").replace(",", ";").replace(".500", ",5").upper(), "utf-8-sig")
    (tmp_path / "._ride.CSV").write_bytes(b"\x00\x05\x16\x07\x00\x02\x00\x00Mac OS X        \xff")
    examples = LabelledWindows.of(read_rides([tmp_path]), 3)
    assert examples.windows[[99, 100, 103], :, 0].tolist() == [[95, 97, 99], [100, 100, 100], [100, 101, 103]]
    assert examples.windows[0, 0, -2:].tolist() == pytest.approx([0.5, 5.6])
    assert (examples.labels[:4].tolist(), examples.riders[0]) == ([0, 1, 2, 3], "zoë")


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("real,1", "real,2", "line 2: its format version"),
        ("real", "", "line 2: source is '', but must be real or simulated"),
        ("0.100,", "0.000,", "line 3: time_s does not rise"),
        (",1,0,a", ",100,0,a", "line 2: a value is out of range"),
        (",a,", ",b,", "do not all name the same rider"),
    ],
)
def test_a_broken_ride_names_its_fault(tmp_path, old, new, cause):
    ride("a").write(path := tmp_path / "ride.csv")
    path.write_text(path.read_text().replace(old, new, 1))
    with pytest.raises(GazeError, match=cause):
        Ride.read(path)


def test_folds_share_no_rider_or_else_no_sample():
    examples = LabelledWindows.of([ride(name) for name in "abcdefa"], window_samples(3))
    by_rider, by_time = (folds(examples, validation) for validation in SplitBy)
    assert len(by_rider) == len(by_time) == 5
    assert all(not {*examples.riders[kept]} & {*examples.riders[held]} for kept, held in by_rider)
    assert all(held.min() - kept.max() > 30 for kept, held in by_time)
    with pytest.raises(GazeError, match="needs two riders"):
        folds(LabelledWindows.of([ride("a")], 3), SplitBy.RIDER)


def test_macro_f1_weighs_each_intention_alike():
    labels, estimates = np.array([[0, 0, 0, 0, 1, 1, 2, 3], [0, 0, 0, 1, 1, 2, 2, 0]])
    assert macro_f1(labels, estimates) == pytest.approx((3 / 4 + 1 / 2 + 2 / 3 + 0) / 4)


def test_importance_finds_the_one_feature_that_is_used():
    examples = LabelledWindows.of([ride("a")], 2)
    rises = importances(lambda windows: np.eye(4)[windows[:, -1, 0].astype(int) % 4], examples)
    assert [column for column, rise in rises.items() if rise] == ["eye_yaw_deg"]


def test_another_network_is_no_intention_model():
    with pytest.raises(GazeError, match="it: is not an intention model"):
        IntentionModel(Network(shipped("iris")), "it")
