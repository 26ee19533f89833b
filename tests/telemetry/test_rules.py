from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cockpit_gaze.telemetry.rules import Condition, Rule, RuleEngine

VALUES = {"height_ft": 900.0, "limit_m": 300.0, "gear_down": 1.0, "bank_deg": -35.0, "speed_kt": 100.0, "rpm": 0.0}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("height_ft < 1000 and gear_down", True),
        ("Height_FT < 1000 Feet AND NOT Gear_Down", False),
        ("height_ft < 275 m", True),  # 902 ft
        ("height_ft < 274m", False),
        ("height_ft < limit_m", True),
        ("limit_m < height_ft + 25 m", False),
        ("limit_m < height_ft + 26 m", True),
        ("500 < height_ft ≤ 900", True),
        ("0.1 km < height_ft < 9e2", False),
        ("speed_kt > 185 km/h and speed_kt < 186 km/h", True),
        ("abs(bank_deg) > 30° and bank_deg < \N{MINUS SIGN}0.5 rad", True),
        ("gear_down = true and rpm == 0 and speed_kt != 090", True),
        ("rpm or (gear_down and\nnot rpm)", True),
        ("flaps > 0", None),
        ("not flaps", None),
        ("flaps > 0 and rpm", False),
        ("flaps > 0 or gear_down", True),
    ],
)
def test_conditions(text, expected):
    assert Condition(text)(VALUES) is expected


@pytest.mark.parametrize("percent", [7, 29, 55, 57])
def test_a_converted_lever_equals_its_detent(percent):
    found = [Condition(f"flaps_percent {sign} {percent}")({"flaps_percent": percent / 100 * 100}) for sign in "<=>"]
    assert found == [False, True, False]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("height_ft < 1,000", "could mark thousands or decimals"),
        ("height_ft < 30 kt", "height_ft cannot be in 'kt'; use m, mm"),
        ("rpm < 30 kt", "end its name in a unit"),
        ("height_ft < speed_kt", "different quantities"),
        *(
            (text, "is not a condition such as")
            for text in ("", "below 1000", "1 < 2", "rpm.real", "len(rpm) > 1", "rpm < 9**9**9", "rpm < 'a'", "(" * 400)
        ),
    ],
)
def test_a_wrong_condition_names_the_cause(text, cause):
    with pytest.raises(ValueError, match=cause):
        Condition(text)


@settings(max_examples=150, derandomize=True)
@given(st.lists(st.sampled_from([*VALUES, *"()<>=-+.%\0", "and", "or", "not", "abs", "1", "ft", "e9", "9" * 400])))
def test_any_text_is_a_condition_or_a_clear_error(words):
    with suppress(ValueError):
        assert Condition(" ".join(words))(VALUES) in (True, False, None)


def markers(heights, phases=(), events=()):
    """One height a second. Gives each marker's second and text."""
    engine = RuleEngine(phases, events)
    rows = ({} if height is None else {"h": height} for height in heights)
    return [(round(at / 1e9), text) for n, row in enumerate(rows) for at, text in engine.step(n * 10**9, row)]


def test_the_first_phase_that_holds_wins_and_is_dated_from_its_beginning():
    phases = Rule(name="low", when="h < 5", hold_s=2), Rule(name="middle", when="h < 10", hold_s=1)
    found = markers([12, 12, 9, 9, 4, 6, 4, 4, 4, 12, 12, 12], phases)
    assert found == [(0, "phase:"), (2, "phase:middle"), (6, "phase:low"), (9, "phase:")]


def test_until_gives_hysteresis_and_an_event_needs_a_change():
    heights = [4, 7, 4, 5, 4, 5, 4, 7, 4]
    assert markers(heights, events=[Rule(name="e", when="h < 5", until="h > 6", hold_s=0)]) == [(2, "e"), (8, "e")]
    assert len(markers(heights, events=[Rule(name="e", when="h < 5", hold_s=0)])) == 4


def test_a_missing_variable_gives_no_phase_and_no_event():
    rule = Rule(name="low", when="h < 5", hold_s=0)
    assert markers([9, None, 4], [rule], [rule]) == [(0, "phase:"), (1, "phase:no flight data"), (2, "phase:low")]


def test_no_phase_is_dated_before_the_one_that_a_new_recording_was_given():
    engine = RuleEngine([Rule(name="low", when="h < 5", hold_s=2)], [])
    engine.step(0, {"h": 9})
    engine.step(10**9, {"h": 4})
    (first,), (second,) = engine.restate(2 * 10**9), engine.step(3 * 10**9, {"h": 4})
    assert (first.text, second.text, second.time_ns - first.time_ns) == ("phase:", "phase:low", 1)


def test_a_name_is_any_one_line():
    assert (
        Rule(name=" gear\N{NO-BREAK SPACE}de\u0301ploye\u0301 \u2708\ufe0f", when="a").name
        == "gear déployé \u2708\ufe0f"
    )
    with pytest.raises(ValueError, match="one plain line"):
        Rule(name="a\nb", when="a")
