import polars as pl
import pytest
from pytest import approx  # noqa: PT013

from cockpit_gaze import GazeError, analyse, read_session
from cockpit_gaze.analysis import Study, prepare
from tests.analysis.sessions import START_S, values, write_session

SLIP_DEG = -7, 2  # enough to take a look at the map off it
SCRIPT = [
    "phase:cruise",
    ("map", 2),
    ("middle", 1),
    "Drift check failed: 7.3°",
    ("map", 3),
    "phase:landing",
    ("pfd", 2),
]


@pytest.fixture
def analysed(tmp_path, rig):
    def run(study, offset_deg=(0, 0)):
        write_session(tmp_path / "p1.csv", SCRIPT, offset_deg)
        (tmp_path / "study.toml").write_text(f"rig = '{rig}'\n{study}")
        return analyse(tmp_path)

    return run


def map_s(analysis):
    return analysis.areas.filter(area="map")["dwell_s"].sum()


@pytest.mark.parametrize(
    ("keys", "expected_s"),
    [
        ("offset_deg = [0, 0]", 0),
        ("offset_deg = [7, -2]", 5),
        ("drift_check = 1", 5),
        ("drift_check = 1\nstart_s = 3", 3),
        ("looked_at = { area = 'Map', start_s = 0.5, end_s = 1 }\nend_s = 4", 3),
        ("looked_at = { screen = 1, pixel = [500, 250], start_s = 2, end_s = 3 }", 5),
    ],
)
def test_a_correction_brings_the_gaze_back_for_its_stretch(analysed, keys, expected_s):
    assert map_s(analysed(f"[[corrections]]\nsession = 'P1'\n{keys}", SLIP_DEG)) == approx(expected_s)


@pytest.mark.parametrize(("look", "place"), [("gear", "gear lever"), ("map", "screen 1 (700, 250)")])
def test_a_drift_check_at_a_named_point_or_a_pixel(tmp_path, rig, look, place):
    path = write_session(tmp_path / "a.csv", [(look, 1), f"Drift check at {place} failed: 7°", ("pfd", 2)], SLIP_DEG)
    corrected = prepare(read_session(path), Study(rig=rig, corrections=[{"session": "a", "drift_check": 1}]))
    assert corrected.samples["gaze_yaw_deg"][-1] - read_session(path).samples["gaze_yaw_deg"][-1] == approx(7, abs=0.01)


def test_a_gradual_correction_grows_until_it_was_measured(tmp_path, rig):
    session = read_session(write_session(tmp_path / "p1.csv", SCRIPT, SLIP_DEG))
    look = {"screen": 1, "pixel": [500, 250], "start_s": 2, "end_s": 3}
    study = Study(rig=rig, corrections=[{"session": "p1", "looked_at": look, "gradual": True}])
    added_deg = prepare(session, study).samples["gaze_yaw_deg"] - session.samples["gaze_yaw_deg"]
    assert added_deg.gather([0, 50, 100, 399]).to_list() == approx([0, 3.5, 7, 7], abs=0.001)


@pytest.mark.parametrize(
    ("study", "cause"),
    [
        ("[[corrections]]\nsession = 'p1'\ndrift_check = 2", "drift_check is 2, but the session has 1"),
        (
            "[[corrections]]\nsession = 'p1'\nlooked_at = { area = 'gear', start_s = 0, end_s = 1 }",
            "34° from that place",
        ),
        ("[[corrections]]\nsession = 'p1'\nlooked_at = { area = 'map', start_s = 20, end_s = 21 }", "too little gaze"),
        (f"[[corrections]]\nsession = 'p1'\ndrift_check = 1\nstart_s = {START_S}", "count from its first sample"),
        ("[[corrections]]\nsession = 'p1'", "give one of: drift_check, looked_at or offset_deg"),
        ("[[exclusions]]\nsession = 'p1'\nstart_s = 2\nend_s = 1", "end_s must come after start_s"),
        ("[[exclusions]]\nreason = 'all'", "give a session, a participant or a phase"),
        ("[[exclusions]]\nsession = 'p1'", "all are excluded"),
        ("[[areas]]\nname = 'a'\nscreen = 2\ncentre_px = [9, 9]\nradius_px = 5", "on screen 2, which the rig does not"),
        ("version = 2", "upgrade cockpit-gaze"),
    ],
)
def test_a_study_that_cannot_be_followed_gives_the_cause(analysed, study, cause):
    with pytest.raises(GazeError, match=cause):
        analysed(study)


def test_excluded_time_is_neither_dwell_nor_data_loss(analysed):
    stretches = "".join(
        f"[[exclusions]]\nsession = 'p1'\nstart_s = {a}\nend_s = {b}\n" for a, b in ((3.5, 4.5), (4, 5))
    )
    found = analysed(f"phases = ['cruise', 'landing']\n{stretches}[[exclusions]]\nphase = 'Landing'")
    assert found.phases["phase", "duration_s", "data_loss"].rows() == [("cruise", approx(4.5), approx(0))]
    assert values(found.areas, "dwell_s glances", area="map") == approx([3.5, 3])
    assert found.problems == ()


def test_the_study_sets_who_and_what_and_adds_markers_and_areas(analysed):
    found = analysed(
        "[[sessions]]\nsession = 'p1.csv'\nparticipant = 7\ncondition = 'night'\n"
        "markers = [{ text = 'phase:flare', at_s = 7.5 }]\n"
        "[[areas]]\nname = 'left half'\nscreen = 1\npolygon_px = [[0, 0], [450, 0], [450, 500], [0, 500]]"
    )
    assert found.areas["participant", "condition", "phase", "area", "dwell_s"].rows()[1:] == [
        ("7", "night", "landing", "left half", approx(1.5)),
        ("7", "night", "flare", "left half", approx(0.5)),
    ]


def test_names_that_look_alike_are_one(tmp_path, rig):
    write_session(tmp_path / "a.csv", ["phase:über Köln", ("map", 1)], participant="Zoë")
    write_session(tmp_path / "b.csv", ["phase: U\u0308ber\u00a0Köln", ("map", 1)], participant="ZOE\u0308")
    assert analyse(tmp_path, rig=rig).phases["participant", "phase"].rows() == [("Zoë", "über Köln")] * 2


def test_the_moment_before_the_first_phase_marker_is_no_problem(tmp_path, rig):
    write_session(tmp_path / "p1.csv", [("map", 0.5), "phase:cruise", ("map", 2)])
    found = analyse(tmp_path, rig=rig)
    assert found.phases["phase", "quality"].rows() == [("(no phase)", "too little data"), ("cruise", "ok")]
    assert found.problems == ()


def test_entries_that_fit_nothing_are_named(analysed):
    found = analysed(
        "participants = ['P9']\nphases = ['climb', 'cruise']\n[[exclusions]]\nsession = 'p11'\n"
        "[[exclusions]]\nparticipant = 'P8'\n[[exclusions]]\nphase = 'crusie'"
    )
    assert found.problems == (
        'p1: has no phase "climb"',
        "participant P9: has no data",
        'the study excludes the participant "P8", but no session is theirs',
        'the study excludes the phase "crusie", but no session has it',
        'the study names the session "p11", but there is none of that name',
    )


def test_a_name_that_fits_two_peoples_sessions_corrects_neither(tmp_path, rig):
    for person in "ab":
        write_session(tmp_path / person / "gaze.csv", SCRIPT)
    with pytest.raises(GazeError, match='"gaze" fits both a/gaze and b/gaze'):
        analyse(tmp_path, rig=rig, study=Study(corrections=[{"session": "gaze", "offset_deg": [1, 0]}]))


def dwelling(folder, rig, shares):
    """Sessions of 2 s, by participant and condition, with this share of the time on the map."""
    for number, (participant, condition, share) in enumerate(shares):
        script = [("map", 2 * share), ("pfd", 2 - 2 * share)]
        write_session(folder / f"{number}.csv", script, participant=participant, condition=condition)
    found, cell = analyse(folder, rig=rig), (pl.col("area") == "map", pl.col("measure") == "dwell_share")
    return found.conditions.filter(*cell), found.differences.filter(*cell)


def test_intervals_are_over_participants_and_paired(tmp_path, rig):
    day = [("a", "day", 0.1), ("A", "Day", 0.3), ("b", "day", 0.3), ("c", "day", 0.4)]  # a's two sessions give 0.2
    means, differences = dwelling(tmp_path, rig, [*day, ("a", "night", 0.3), ("b", "night", 0.5), ("c", "night", 0.7)])
    margin = 4.3027 * 0.1 / 3**0.5  # Student's t for 2 degrees of freedom
    expected = [3, 0.3, 0.3 - margin, 0.3 + margin]
    assert values(means, "participants mean ci_low ci_high", condition="day") == approx(expected, abs=1e-4)
    assert values(differences, "paired difference ci_high", baseline="day") == approx(
        [True, 0.2, 0.2 + margin], abs=1e-4
    )


def test_separate_groups_get_welchs_interval_and_one_person_gets_none(tmp_path, rig):
    shares = {"day": (0.1, 0.2, 0.3), "night": (0.4, 0.5, 0.6), "dusk": (0.5,)}
    sessions = [(f"{condition}{share}", condition, share) for condition, own in shares.items() for share in own]
    means, differences = dwelling(tmp_path, rig, sessions)
    margin = 2.7764 * (0.02 / 3) ** 0.5  # equal variances give 4 degrees of freedom
    expected = [False, 6, 0.3, 0.3 - margin]
    assert values(differences, "paired participants difference ci_low", condition="night") == approx(expected, abs=1e-4)
    assert values(means, "mean ci_low", condition="dusk") == [approx(0.5), None]
    assert values(differences, "difference ci_low", condition="dusk") == [approx(0.3), None]


def test_a_correction_that_could_move_no_area_is_refused(tmp_path):
    path = write_session(tmp_path / "p1.csv", SCRIPT, areas="map")
    with pytest.raises(GazeError, match="give a rig"):
        analyse(path, study=Study(corrections=[{"session": "p1", "offset_deg": (5, 0)}]))


def test_without_a_rig_one_who_ignored_an_area_counts_in_its_mean(tmp_path):
    for name, area in ("p1", "map"), ("p2", "pfd"):
        write_session(tmp_path / f"{name}.csv", ["phase:a", (area, 2), "phase:b", ("lost", 1)], areas=area)
    write_session(tmp_path / "p3.csv", ["phase:a", ("map", 2)], screen=1)  # it was tracked without areas
    found = analyse(tmp_path)
    assert found.areas.filter(session="p2")["phase", "area", "glances"].rows() == [
        *[("a", "pfd", 1), ("a", "map", 0)],
        *[("b", "pfd", None), ("b", "map", None)],
    ]
    assert values(found.conditions, "participants mean", phase="a", area="map", measure="dwell_share") == [2, 0.5]
