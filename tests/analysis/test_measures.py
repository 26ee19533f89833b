"""Every figure here was worked by hand."""

from math import log2, sqrt

import pytest
from pytest import approx  # noqa: PT013

from cockpit_gaze import analyse
from tests.analysis.sessions import START_S, row, values, write_session

# fmt: off
FLIGHT = [
    "phase:cruise",
    ("pfd", 1), ("blink", 0.2), ("pfd", 0.8),    # 0 to 2 s: one glance
    ("speed", 1),                                # 2 to 3: within the pfd
    ("map", 0.06),                               # too short for a glance
    ("ceiling", 0.94),
    "alarm",                                     # at 4 s
    ("map", 1), ("lost", 2), ("map", 0.5),       # 4 to 7.5: two glances
    ("pfd", 1.5),                                # 7.5 to 9
    ("map", 1), "phase:approach", ("map", 2),    # 9 to 12: across the edge at 10
    ("gear", 1),                                 # 12 to 13
    ("no rows", 1),
    ("pfd", 1), ("map", 0.04), ("pfd", 0.96),    # 14 to 16: one glance
    "phase:taxi",
    ("lost", 3), ("gear", 1),
    "phase:parked",
    ("lost", 2),
]
# fmt: on


@pytest.fixture(scope="module")
def flight(tmp_path_factory, rig):
    return analyse(write_session(tmp_path_factory.mktemp("flight") / "flight.csv", FLIGHT), rig=rig)


@pytest.mark.parametrize(
    ("phase", "area", "expected"),
    [
        ("cruise", "pfd", [4.3, 4.3 / 7.8, 2, 0, 2.25, 3, 2, 4.5]),
        ("cruise", "speed", [1, 1 / 7.8, 1, 2, 1, 1, 3, 7]),
        ("cruise", "map", [2.56, 2.56 / 7.8, 3, 4, 2.5 / 3, 1, 4, 4]),
        ("cruise", "gear", [0, 0, 0, None, None, None, 5, 10]),
        ("cruise", "displays", [6.86, 6.86 / 7.8, 3, 0, 7.06 / 3, 3.06, 0.94, 2]),
        ("approach", "map", [2.04, 2.04 / 5, 1, 0, 2, 2, 2, 4]),
        ("approach", "pfd", [1.96, 1.96 / 5, 1, 4, 2, 2, 3, 4]),
        ("approach", "gear", [1, 1 / 5, 1, 2, 1, 1, 2, 3]),
        ("parked", "pfd", [None] * 8),
    ],
)
def test_measures_of_an_area(flight, phase, area, expected):
    columns = "dwell_s dwell_share glances first_look_s mean_glance_s longest_glance_s longest_unattended_s"
    assert values(flight.areas, f"{columns} longest_unattended_at_most_s", phase=phase, area=area) == approx(expected)


def test_a_first_look_says_how_much_went_unseen_before_it(flight):
    unseen_s = flight.areas.filter(phase="approach")["area", "first_look_unseen_s"]
    assert dict(unseen_s.iter_rows()) == approx({"pfd": 1, "speed": 1, "map": 0, "gear": 0, "displays": 0})


def test_a_phase_with_too_little_data_says_so(flight):
    assert flight.phases["quality"].to_list() == ["ok", "ok", "too little data", "no data"]
    assert values(flight.areas, "dwell_share quality", phase="taxi", area="gear") == [approx(1), "too little data"]
    assert flight.problems == ('flight: has too little data in the phase "taxi", "parked"',)
    assert set(flight.conditions.filter(phase="taxi")["measure"]) == {"data_loss"}


def test_measures_of_a_phase(flight):
    mean_mm = (5 * 128 + 3 * 262) / 390
    sd_mm = sqrt((128 * (5 - mean_mm) ** 2 + 262 * (3 - mean_mm) ** 2) / 389)
    columns = "start_s duration_s measured_s data_loss off_areas_share blinks blinks_per_min pupil_mean_mm pupil_sd_mm"
    assert values(flight.phases, columns, phase="cruise") == approx(
        [0, 10, 7.8, 0.22, 0.94 / 7.8, 1, 7.5, mean_mm, sd_mm]
    )
    assert values(flight.phases, "start_s data_loss blinks", phase="approach") == approx([10, 1 / 6, 0])


def test_transitions_cross_neither_a_long_loss_nor_a_phase_edge(flight):
    assert flight.transitions["phase", "from_area", "to_area", "count"].rows() == [
        ("cruise", "pfd", "speed", 1),
        ("cruise", "pfd", "map", 1),
        ("cruise", "speed", "map", 1),
        ("cruise", "map", "pfd", 1),
        ("approach", "map", "gear", 1),
    ]


def test_entropies(flight):
    stationary = -sum(share * log2(share) for share in (2 / 6, 1 / 6, 3 / 6))
    columns = "stationary_entropy_bits transition_entropy_bits entropy_quality"
    # Half of the transitions leave the pfd, for one of two areas. The others have no choice.
    assert values(flight.phases, columns, phase="cruise") == [approx(stationary), approx(0.5), "too little data"]


def test_a_glance_lists_its_measured_time_and_its_whole_length(flight):
    columns = "start_s", "duration_s", "measured_s", "whole_s"
    assert flight.glances.filter(area="pfd")[columns].row(0) == approx((0, 3, 2.8, 3))
    assert flight.glances.filter(area="map", phase="approach")[columns].row(0) == approx((10, 2, 2, 3))


def test_first_looks_after_an_event(flight):
    waits = {area: values(flight.events, "first_look_s first_look_unseen_s", area=area) for area in ("map", "gear")}
    assert waits == {"map": approx([0, 0]), "gear": approx([8, 2])}
    assert values(flight.events, "event phase at_s first_look_s", area="speed") == ["alarm", "cruise", approx(4), None]


def test_each_fixation_has_its_area_screen_and_pixel(flight):
    speed = row(flight.fixations, area="speed")
    assert (speed["areas"], speed["screen"], speed["phase"]) == ("speed|pfd", 1, "cruise")
    assert [speed[name] for name in ("start_s", "duration_s", "x_px", "y_px")] == approx([2, 1, 50, 250], abs=0.03)
    on_panel = values(flight.fixations, "screen panel panel_x_mm panel_y_mm", area="gear", phase="approach")
    assert on_panel == [None, "gear", approx(100, abs=0.03), approx(50, abs=0.03)]
    rates = values(flight.areas, "fixations mean_fixation_s glances_per_min", phase="cruise", area="pfd")
    assert rates == approx([4, 4.3 / 4, 2 * 60 / 7.8])


def test_a_phase_that_runs_twice_is_one_row(tmp_path, rig):
    script = [("map", 1), "phase:turn", ("pfd", 2), "phase:", ("map", 5), "Phase: Turn ", ("pfd", 1), ("map", 1)]
    found = analyse(write_session(tmp_path / "a.csv", script), rig=rig)
    assert found.phases["phase", "runs", "duration_s"].rows() == [("(no phase)", 2, approx(6)), ("turn", 2, approx(4))]
    assert values(found.areas, "dwell_s glances first_look_s", phase="turn", area="map") == approx([1, 1, 3])


def test_dropped_frame_sets_are_data_loss(tmp_path, rig):
    found = analyse(write_session(tmp_path / "a.csv", [("pfd", 1), ("no rows", 0.04), ("pfd", 0.96)]), rig=rig)
    assert values(found.areas, "dwell_s glances", phase="all", area="pfd") == approx([1.96, 1])
    assert found.phases["data_loss"][0] == approx(0.02)


def test_two_seats(tmp_path, rig):
    captain = [("pfd", 4), ("map", 4), ("lost", 2)]
    officer = [("lost", 1), ("pfd", 2), ("gear", 2), ("pfd", 5)]
    for seat, script in {"captain": captain, "officer": officer}.items():
        write_session(tmp_path / f"{seat}.csv", script, recording="0001", seat=seat)
    crews = analyse(tmp_path, rig=rig).crews
    columns = "both_s only_first_s only_second_s one_s neither_s unknown_s both_share"
    assert values(crews, columns, area="pfd") == approx([2, 1, 3, 4, 1, 3, 2 / 7])
    assert values(crews, "first_seat both_s one_s neither_s", area="displays") == ["captain", *map(approx, (5, 2, 0))]


def test_flight_variables_and_their_gaps(tmp_path, rig):
    write_session(tmp_path / "a.csv", ["phase:cruise", ("pfd", 4), "phase:approach", ("pfd", 4)])
    rows = {0: ",1000,350", 1: ",2000,10", 2: "paused,,", 3: ",3000,0", 5: "silent,,"}
    lines = [f"{START_S + at_s},{cells}\n" for at_s, cells in rows.items()]
    (tmp_path / "a.variables.csv").write_text("".join(["time_s,gap,height_ft,heading_deg\n", *lines]))
    found = analyse(tmp_path, tmp_path / "out", rig=rig)
    cruise = values(found.variables, "mean min max missing_s gaps gap_causes", phase="cruise", variable="height_ft")
    assert cruise == [approx(2000), 1000, 3000, approx(1), 1, "paused"]
    assert (row(found.variables, phase="cruise", variable="heading_deg")["mean"] + 1) % 360 == approx(1)
    approach = values(found.variables, "mean missing_s quality", phase="approach", variable="height_ft")
    assert approach == [approx(3000), approx(3), "too little data"]
    assert found.problems == ('a: has gaps in its flight data in the phase "cruise", "approach"',)
    assert "<td>silent</td>" in (tmp_path / "out" / "report.html").read_text("utf-8")


@pytest.mark.parametrize(
    "kept",
    [
        lambda n: n % 2 == 0,  # a tracker at half of the camera's rate
        lambda n: n % 5 in (0, 2),
        lambda n: n < 200 or n % 10 == 0,  # it slows down to 5 Hz
    ],
)
def test_a_slower_pace_loses_neither_dwell_nor_blinks(tmp_path, rig, kept):
    path = write_session(tmp_path / "a.csv", [("pfd", 2), ("blink", 0.2), ("pfd", 1.8), ("map", 4)])
    header, *lines = path.read_text().splitlines()
    path.write_text("\n".join([header, *(line for n, line in enumerate(lines) if kept(n))]) + "\n")
    found = analyse(path, rig=rig)
    assert values(found.areas, "dwell_s glances", area="map") == approx([4, 1], abs=0.03)
    assert values(found.phases, "blinks quality", phase="all") == [1, "ok"]
    assert found.phases["data_loss"][0] == approx(0.2 / 8, abs=0.002)


def test_what_starts_before_the_first_sample_counts_the_wait_as_unseen(tmp_path, rig):
    path = write_session(tmp_path / "a.csv", [("pfd", 1), ("map", 1)])
    (tmp_path / "a.markers.csv").write_text(f"text,time_s\nphase:a,{START_S - 2}\nalarm,{START_S - 0.25}\n")
    found, columns = analyse(path, rig=rig), "first_look_s first_look_unseen_s"
    assert values(found.areas, columns, area="map") == approx([3, 2])
    assert values(found.areas, columns, area="gear") == [None, approx(2)]
    assert values(found.events, columns, area="map") == approx([1.25, 0.25])
