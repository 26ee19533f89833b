import json
import math
import struct
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cockpit_gaze.errors import GazeError
from cockpit_gaze.telemetry.flight_data import FlightData, VariableRow
from cockpit_gaze.telemetry.flight_map import FlightMap
from cockpit_gaze.telemetry.maps import factor_of

RULE = {"name": "low", "when": "height_ft < 1000", "hold_s": 0}
ANY_JSON = FlightMap(simulator="json", phases=[RULE], events=[RULE])
HIGH, LOW = {"height_ft": 2000}, {"height_ft": 500}


def played(*script):
    """Each part is (seconds, a datagram's values or None or "rubbish"), at 10 Hz. Gives what is not a plain row."""
    data, found, unreadable = FlightData(ANY_JSON), [], 0
    for n, values in enumerate((each for seconds, each in script for _ in range(round(seconds * 10))), 1):
        unreadable += values == "rubbish"
        values = values(n / 10) if callable(values) else values
        for entry in data.step(n * 10**8, None if values == "rubbish" else values, unreadable):
            if what := entry.gap if isinstance(entry, VariableRow) else entry.text:
                found.append((round(entry.time_ns / 1e9, 1), what))
    return found, data.gaps, round(data.gaps_s(n * 10**8), 1)


@pytest.mark.parametrize(
    ("middle", "cause", "events"),
    [(None, "silent", []), ("rubbish", "unreadable", []), (HIGH | {"paused": 1}, "paused", [(5.1, "low")])],
)
def test_a_gap_is_dated_counted_and_left_out_of_the_phases(middle, cause, events):
    """After a pause the same flight goes on. After the others it may be another, so its height is no event."""
    found = played((1, None), (1, HIGH), (3, middle), (1, LOW | {"paused": 0}))
    gap = [(2.1, cause), (2.1, "phase:no flight data")]
    assert found == ([(1.1, "phase:"), *gap, *events, (5.1, "phase:low")], 1, 3.0)


def test_a_short_dropout_and_a_slow_sender_leave_no_gap():
    assert played((1, HIGH), (0.8, "rubbish"), (1, HIGH))[1] == 0
    assert played(*[(0.1, HIGH), (1.9, None)] * 5)[1] == 0


@pytest.mark.parametrize("period_s", [1.01, 2])
def test_a_slow_sender_that_spreads_its_variables_over_a_burst_leaves_no_gap(period_s):
    data = FlightData(ANY_JSON)
    for burst in range(10):
        for part in range(4):
            data.step(round(burst * period_s * 1e9) + part * 1000, {"sim_time_s": burst, f"part_{part}": 1})
    assert (data.gaps, len(data.row.values)) == (0, 5)


def test_a_huge_number_is_not_measured():
    for flight_map in ANY_JSON, FlightMap(simulator="json", variables={"a": "a", "b": "b", "c": "c"}):
        values = flight_map.values_in(b'{"a": -1e308, "b": 3.4028235e38, "c": 1.8e18}')
        assert list(values.values()) == pytest.approx([math.nan, math.nan, 1.8e18], nan_ok=True)


def test_the_simulators_clock_shows_a_pause_and_a_restart():
    def running(values, start_s):
        return lambda time_s: values | {"sim_time_s": (time_s - start_s) // 1}  # it counts whole seconds

    found, gaps, _ = played(
        (5, running(HIGH, 0)), (4, HIGH | {"sim_time_s": 5}), (2, running(HIGH, 3)), (1, running(LOW, 11))
    )
    assert [what for _, what in found if "phase" not in what] == ["paused", "restarted"]
    assert (found[1], found[-1], gaps) == ((7.1, "paused"), (11.1, "phase:low"), 2)


def test_variables_from_several_datagrams_are_joined_until_they_are_stale():
    data = FlightData(ANY_JSON)
    data.step(0, {"a": 1, "b": 2})
    rows = [data.step(n * 10**8, {"b": math.nan if n == 2 else 3})[0].values for n in range(1, 13)]
    assert (rows[0], rows[1], rows[9], rows[10]) == ({"a": 1, "b": 3}, {"a": 1}, {"a": 1, "b": 3}, {"b": 3})


def test_without_variables_every_number_is_one():
    datagram = {
        "PLANE ALTITUDE": 5,
        "time_s": "1.5",
        "Gear": [True, {"x": 2}],
        "title": "A320",
        "aoa": None,
        "frame": 7,
    }
    values = ANY_JSON.values_in(json.dumps(datagram).encode())
    assert math.isnan(values.pop("aoa"))
    assert values == {"plane_altitude": 5, "sim_time_s": 1.5, "gear_0": 1, "gear_1_x": 2, "sim_frame": 7}


def test_a_map_names_converts_and_unpacks():
    variables = {"Height ft": {"from": "self.AGL", "unit": "metres"}, "mode": {"from": "ap", "words": {"ALT": 2}}}
    nested = FlightMap(simulator="json", variables=variables)
    assert nested.values_in(b'{"Self": {"agl": 304.8}, "ap": "alt"}') == pytest.approx({"height_ft": 1000, "mode": 2})
    packed = FlightMap(simulator="json", variables={"a": "y"}, fields=["x", "y"], layout="<fd")
    assert packed.values_in(struct.pack("<fd", 1, 2)) == {"a": 2}


@pytest.mark.parametrize(
    ("name", "unit", "factor"),
    [
        ("a_kt", "m/s", 1.943844),
        ("a_fpm", "m/s", 196.8504),
        ("a_km_h", "knots", 1.852),
        ("a_m", "NM", 1852),
        ("ft", "m", None),
    ],
)
def test_units(name, unit, factor):
    assert factor_of(name, unit) == pytest.approx(factor)


@settings(max_examples=100, derandomize=True)
@given(st.binary(max_size=20) | st.text('{}[]":,ae19.-NaI', max_size=20).map(lambda text: f'{{"a":{text}}}'.encode()))
def test_any_datagram_gives_numbers_or_is_unreadable(datagram):
    with suppress(ValueError):
        assert not any(map(math.isinf, ANY_JSON.values_in(datagram).values()))


def test_both_simulators_have_the_same_built_in_variables():
    assert list(FlightMap.load("FlightGear").sources) == list(FlightMap.load("xplane").sources)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('[[phases]]\nname = "a"\nwhen = "hieght_ft < 5"', "'a' uses hieght_ft, but the variables are .*height_ft"),
        ('[[events]]\nname = "a"\nwhen = "height_ft <"', "events #1: 'height_ft <' is not a condition"),
        ('[[events]]\nname = "Phase: a"\nwhen = "gear_down"', r"put it under \[\[phases\]\]"),
        ('[variables]\nstatus = "a"', "call it sim_status"),
        ('[variables]\n"=a" = "a"', "must be letters, digits and underscores"),
        ('[variables]\na = "%n"', "is not the path of a property"),
        ('[variables]\na_ft = { from = "a", unit = "kt" }', "a_ft cannot be in 'kt'"),
        ("[variables]\n" + "".join(f'a{n} = "a[{n}]"\n' for n in range(130)), "141 values, and the limit .* is 140"),
    ],
    ids=range(8),
)
def test_a_wrong_map_names_the_cause(tmp_path, text, cause):
    (tmp_path / "a.toml").write_text(f'simulator = "X-Plane"\n{text}')
    with pytest.raises(GazeError, match=cause):
        FlightMap.load(tmp_path / "a.toml")


def test_what_flightgear_sends_while_it_loads_is_not_recorded():
    flight_map = FlightMap.load("flightgear")
    loading = b'{"/sim/time/elapsed-sec":"0","/sim/freeze/clock":"false","/position/altitude-agl-ft":"0"}'
    assert FlightData(flight_map).step(1, flight_map.values_in(loading)) == []


def test_a_sender_of_ever_new_names_cannot_widen_the_table_for_ever():
    data = FlightData(ANY_JSON)
    rows = [data.step(n * 10**8, {"a": 1, f"b{n}": 2})[0] for n in range(600)]
    assert (len({name for row in rows for name in row.values}), rows[-1].values) == (500, {"a": 1})
