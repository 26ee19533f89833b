import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cockpit_gaze.clients.driver_load.drive import Drive, EyeState, driver_key
from cockpit_gaze.clients.driver_load.glances import GlanceTimeline, Road
from cockpit_gaze.clients.driver_load.nhtsa import TaskGroup, group_passes, judge_tasks
from cockpit_gaze.clients.driver_load.times import LabelledInterval
from tests.clients.driver_load.drives import looking, sampled

ROAD = Road(("road",))
PASS, UNJUDGED = (True, True, True), (None, None, None)


def trial(drive, span_s=None, road=ROAD):
    return judge_tasks(GlanceTimeline.of(drive, road), [LabelledInterval(*(span_s or drive.span_s))])[0]


def without_lost_rows(drive):
    kept = drive.signals["eyes"].values == EyeState.OPEN
    return Drive({name: each.where(kept) for name, each in drive.signals.items()}, drive.targets)


@pytest.mark.parametrize(
    ("script", "passes"),
    [
        ([("radio", 2), ("road", 1)] * 6, PASS),
        ([("radio", 1.9), ("road", 1)] * 7, (True, True, False)),
        ([("radio", 2.1)], (True, False, True)),
        ([("radio", 1), ("road", 1)] * 4 + [("radio", 2.5)], PASS),
        ([("radio", 1), ("road", 1)] * 4 + [("radio", 2.5), ("road", 1)] * 2, (False, True, True)),
        ([("radio", 1), ("road", 1)] * 5 + [("radio", 2.5), ("road", 1)] * 2, PASS),
        ([("radio", 1.5), (EyeState.CLOSED, 0.2), ("radio", 1.5)], (True, False, True)),
        ([("radio", 1.5), ("road", 0.04), ("radio", 1.5)], (True, False, True)),
        ([("radio", 1), (EyeState.LOST, 5)], UNJUDGED),
        ([("radio", 13), (EyeState.LOST, 5)], (None, None, False)),
        ([("road", 20), ("radio", 1.2), (EyeState.LOST, 1), ("radio", 1.2)], (True, None, True)),
        ([("radio", 1.9), ("road", 1)] * 6 + [(EyeState.LOST, 1.5)], (True, True, None)),
        ([(EyeState.LOST, 0.6), ("road", 9)] * 3 + [("radio", 1.7), (EyeState.LOST, 0.7)], (True, None, True)),
    ],
)
def test_the_criteria(script, passes):
    assert trial(looking(("road", 1), *script, ("road", 1))).passes == passes


@pytest.mark.parametrize("logged", [lambda drive: drive, without_lost_rows], ids=["empty cells", "missing rows"])
@pytest.mark.parametrize("lost", [EyeState.LOST, EyeState.HIDDEN, EyeState.CLOSED])
def test_time_without_gaze_is_neither_seen_nor_added_to_a_glance(logged, lost):
    found = trial(logged(looking(*[("road", 0.1), (lost, 0.4)] * 41)), (0, 20))
    assert (found.seen, found.passes) == (pytest.approx(0.2), UNJUDGED)
    for lost_s in (0.4, 0.7):
        found = trial(logged(looking(("road", 10), ("radio", 1.7), (lost, lost_s), ("road", 10))))
        assert (found.glances.longest_s, found.passes) == (1.7, (True, None, True))


def test_a_log_too_slow_to_time_a_glance_is_not_judged():
    assert trial(sampled(1, gaze_yaw_deg=[0] * 30, gaze_pitch_deg=[0] * 30), road=Road()).passes == UNJUDGED


def test_glances_across_a_tasks_edges_count_whole_and_those_beside_it_not_at_all():
    drive = looking(("road", 4), ("radio", 2.8), ("road", 10), ("radio", 3), ("road", 4))
    found = trial(drive, (5, 18.6))
    assert (found.glances.total_s, found.glances.longest_s, found.passes) == (5.8, 3, (False, False, True))
    assert trial(drive, (6.8, 16.8)).glances.count == 0


@pytest.mark.parametrize(
    ("span_s", "passes"),
    [((0, 40), PASS), ((-3, 40), (True, None, True)), ((0, 43), (True, None, True)), ((0, 1e9), UNJUDGED)],
)
def test_a_task_beyond_the_log_is_unseen_there(span_s, passes):
    assert trial(looking(("road", 39), ("radio", 1)), span_s).passes == passes


@given(st.lists(st.tuples(st.integers(5, 150), st.integers(40, 300)), min_size=1, max_size=8), st.data())
def test_a_dropout_never_turns_a_fail_into_a_pass(glances, data):
    script = [("road", 30), *(part for off, on in glances for part in (("radio", off / 50), ("road", on / 50)))]
    whole, drive = trial(looking(*script)).passes, looking(*script)
    start = 1500 + data.draw(st.integers(-60, 0))
    drive.signals["target"].values[start : start + data.draw(st.integers(30, 60 + glances[0][0]))] = np.nan
    assert not any(after is True and before is False for before, after in zip(whole, trial(drive).passes, strict=True))


@pytest.mark.parametrize(
    ("passing", "failing", "unjudged", "verdict"),
    [
        (21, 3, 0, True),
        (20, 4, 0, False),
        (13, 10, 1, False),
        (23, 0, 1, True),
        (20, 3, 1, None),
        (23, 0, 0, None),
        (8, 4, 0, False),
        (42, 6, 2, True),
        (41, 7, 0, False),
    ],
)
def test_21_of_24_people_must_pass(passing, failing, unjudged, verdict):
    assert group_passes([True] * passing + [False] * failing + [None] * unjudged) is verdict


def test_one_name_as_it_is_typed_on_different_days():
    assert len(set(map(driver_key, ["P01", "p01", " P 1", "p-001", "P_01"]))) == 1
    assert len(set(map(driver_key, ["P1", "P10", "P1b", "1-11", "11-1", "Zoë", "Zoe", "Zoe\u0308"]))) == 7


@pytest.mark.parametrize(
    ("driver", "gaze", "people", "verdict"),
    [
        (lambda n: f"P{n}", lambda n: n, 24, True),
        (lambda n: None, lambda n: n, 0, None),
        (lambda n: f"{'Pp'[n % 2]}{n // 2:02}", lambda n: n, 12, None),
        (lambda n: f"P{n}", lambda n: min(n, 22), 23, None),
    ],
    ids=["24 people", "no names", "two spellings", "a copy"],
)
def test_each_person_counts_once(driver, gaze, people, verdict):
    group = TaskGroup("radio")
    for n in range(24):
        timeline = GlanceTimeline.of(looking(("road", 1 + gaze(n) / 10), ("radio", 1), ("road", 4)), ROAD)
        group.add(f"drive {n}", driver(n), timeline, *judge_tasks(timeline, [LabelledInterval(0, 5)]))
    assert (len(group.people), group.verdict) == (people, verdict)


def test_people_whose_gaze_was_never_seen_are_not_copies_of_each_other():
    group, timeline = TaskGroup("radio"), GlanceTimeline.of(looking((EyeState.LOST, 6)), ROAD)
    for name in "P1", "P2":
        group.add(f"drive of {name}", name, timeline, *judge_tasks(timeline, [LabelledInterval(0, 5)]))
    assert ([person.passes for person in group.people], group.copies) == ([UNJUDGED] * 2, {})
