from collections import Counter
from itertools import pairwise
from types import SimpleNamespace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cockpit_gaze.clients import ScreenPoint, Status
from cockpit_gaze.clients.experiment.protocol import Block, ExperimentProtocol, plan
from cockpit_gaze.clients.experiment.trial import Attempt
from cockpit_gaze.errors import GazeError
from cockpit_gaze.rig.saving import panel_fields, rig_of
from tests.recordings import EXAMPLES

MS = 1_000_000


def test_the_default_is_the_papers_ten_half_hours_on_three_screens(rig):
    trials = plan(ExperimentProtocol(), "P01", rig)
    assert Counter(each.block_number for each in trials) == dict.fromkeys(range(1, 11), 180)
    assert {(each.block.period_s, each.block.confirm) for each in trials} == {(10, "key")}
    assert min(Counter(each.target.screen for each in trials)[screen] for screen in (1, 2, 3)) > 500
    assert plan(ExperimentProtocol(), "P01", rig) == trials
    assert trials[0].target not in (
        plan(ExperimentProtocol(), "P02", rig)[0].target,
        plan(ExperimentProtocol(seed=1), "P01", rig)[0].target,
    )


@settings(max_examples=15)
@given(st.integers(), st.text(max_size=5))
def test_the_panel_gives_each_radius_the_same_turns_and_no_button_twice_running(rig, seed, name):
    trials = plan(ExperimentProtocol(seed=seed, blocks=[Block(task="capture", trials=36)]), name, rig)
    assert Counter((each.target.screen, each.button.radius_px) for each in trials) == {(2, r): 12 for r in (20, 40, 60)}
    assert all(first.target != second.target for first, second in pairwise(trials))


def test_no_target_is_behind_a_physical_panel(rig):
    def covered_below(y_px, **block):
        corners = rig.screen(2).point_mm([0, 1920, 0], [y_px, y_px, 1080]) / 2
        cockpit = rig_of(dict(rig) | {"areas": [{"name": "glareshield"} | panel_fields(corners)]})
        return plan(ExperimentProtocol(blocks=[Block(screens=[2], trials=30, **block)]), "P01", cockpit)

    assert [each.target.y_px <= 540 for each in covered_below(540)] == [True] * 30
    with pytest.raises(GazeError, match=r"the button at \(384, 810\) on screen 2 is hidden behind a panel"):
        covered_below(600, task="capture")
    with pytest.raises(GazeError, match="the screens of the protocol are hidden"):
        covered_below(0)


def test_the_example_protocol_fits_the_example_rig(rig):
    assert len(plan(ExperimentProtocol.load(EXAMPLES / "protocol.toml"), "P01", rig)) == 102


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("screens = [4]", "uses screen 4, which the rig does not have"),
        ("radii_px = [600]", "reaches beyond screen"),
        ('confirm = "dwell"', 'is for task = "capture"'),
        ("trails = 3", "trails is not a known key"),
        ("trials = 100000\nrepeat = 2", "the limit is 100000"),
        ("period_s = 2,5", "decimal comma"),
    ],
)
def test_a_wrong_protocol_names_its_cause(rig, tmp_path, text, cause):
    (tmp_path / "p.toml").write_text(f"[[blocks]]\n{text}")
    with pytest.raises(GazeError, match=cause):
        plan(ExperimentProtocol.load(tmp_path / "p.toml"), "P01", rig)


def test_an_empty_file_is_not_taken_for_the_papers_five_hours(tmp_path):
    (tmp_path / "p.toml").write_text("# to do")
    with pytest.raises(GazeError, match="is empty"):
        ExperimentProtocol.load(tmp_path / "p.toml")


@pytest.mark.parametrize(
    ("timeline", "confirmed_ms"),
    [("iiiiii", 600), ("iiiioiiiiii", 1100), ("ii--ii", 600), ("ii---iiiiii", 1100), ("iiiii", None), ("s" * 9, None)],
)
def test_a_dwell_survives_a_blink_but_not_a_look_away(rig, timeline, confirmed_ms):
    """A letter for each 100 ms: inside, outside, the same pixel on another screen, or no gaze."""
    (planned,) = plan(ExperimentProtocol(blocks=[Block(task="capture", confirm="dwell", trials=1)]), "P01", rig)
    attempt, (_, x_px, y_px) = Attempt(planned, 0), vars(planned.target).values()
    points = {
        "i": ScreenPoint(2, x_px + 19, y_px),
        "o": ScreenPoint(2, x_px + 61, y_px),
        "s": ScreenPoint(1, x_px, y_px),
    }
    for step, letter in enumerate(timeline, 1):
        point = points.get(letter)
        attempt.see(
            SimpleNamespace(time_ns=100 * MS * step, status=Status.OK, gaze=point, point=point, filtered_point=None)
        )
        attempt.press("space", 100 * MS * step)
    assert attempt.confirmed_ns == (confirmed_ms and confirmed_ms * MS)


def test_only_space_confirms_and_only_in_time(rig):
    attempt = Attempt(plan(ExperimentProtocol(), "P01", rig)[0], 0)
    for key, time_ms in (("space", 50), ("a", 500), ("space", 10_001), ("space", 900), ("space", 950)):
        attempt.press(key, time_ms * MS)
    assert attempt.confirmed_ns == 900 * MS
