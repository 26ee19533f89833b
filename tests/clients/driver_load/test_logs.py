import csv
import gzip
from contextlib import suppress

import can
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cockpit_gaze.cli.load.logs import signals
from cockpit_gaze.clients.driver_load.can_sources import read_can_log
from cockpit_gaze.clients.driver_load.csv_logs import read_gaze_csv, read_vehicle_csv
from cockpit_gaze.clients.driver_load.drive import EyeState, SignalMap, TimeSeries
from cockpit_gaze.clients.driver_load.drive_file import DriveFile, align_clocks
from cockpit_gaze.clients.driver_load.times import read_intervals, within
from cockpit_gaze.errors import GazeError
from tests.clients.driver_load.drives import DBC, frame, frames, sampled
from tests.recordings import EXAMPLES, write_csv
from tests.service import sample

TOYOTA = SignalMap.load("toyota")
EXPECTED = {"steering_deg": -2.7, "speed_m_s": 20, "accelerator_percent": 20}


def logged(path, messages):
    with can.Logger(path) as logger:
        for message in messages:
            logger(message)
    return path


def saved(path, text):
    path.write_text(text, encoding="utf-8", newline="")
    return path


def values(drive):
    return {name: np.where(np.isnan(s.values), None, s.values.round(6)).tolist() for name, s in drive.signals.items()}


@pytest.mark.parametrize("ending", ["log", "log.gz", "asc", "blf", "csv", "trc"])
def test_every_format_gives_the_signals_and_counts_unknown_ids(tmp_path, dbc, ending):
    drive = read_can_log(logged(tmp_path / f"é 1.{ending}", frames()), dbc, TOYOTA)
    assert values(drive) == {name: [value] * 50 for name, value in EXPECTED.items()}
    assert "50 of 200 frames have 1 unknown ids (0x7FF)" in drive.notes[0]


@pytest.mark.parametrize(
    ("ending", "cut"),
    [*(("log", cut) for cut in (3, 4, 5, 12, 25)), ("csv", 9), ("asc", 19), ("trc", 3), ("log.gz", 12)],
)
def test_a_log_that_is_cut_off_is_reported_and_used(tmp_path, dbc, ending, cut):
    path = logged(tmp_path / f"a.{ending}", frames()[:-2])
    path.write_bytes(path.read_bytes()[:-cut])
    drive = read_can_log(path, dbc, TOYOTA)
    assert "cut off" in drive.notes[0]
    assert set(values(drive)["speed_m_s"]) == {20}
    assert len(values(drive)["speed_m_s"]) >= 45


def test_damage_within_a_log_costs_only_its_lines(tmp_path, dbc):
    lines = [
        "(1.0) c 0B4#1C20",
        "(1.1) c 0B(1.2) c 0B4#1C20",
        "",
        "(1.3) c 0B4#1C",
        "(1.4) c 0b4#R",
        "(1.5) c 0b4#1c20",
    ]
    drive = read_can_log(saved(tmp_path / "a.log", "\r\n".join([*lines, ""])), dbc, TOYOTA)
    assert drive.signals["speed_m_s"].time_s.tolist() == [1, 1.5]
    assert "1 line is cut off or damaged" in drive.notes[0]
    assert "1 frames are cut off" in drive.notes[1]


@given(st.text("()01.# \nBR4c", max_size=40))
def test_any_log_gives_signals_or_a_clear_error(tmp_path_factory, text):
    folder = tmp_path_factory.getbasetemp()
    (folder / "a.log.gz").write_bytes(gzip.compress(f"(1.0) c 0B4#1C20\n(1.1) c 0B4#{text}".encode()))
    with suppress(GazeError):
        assert values(read_can_log(folder / "a.log.gz", saved(folder / "a.dbc", DBC), TOYOTA))["speed_m_s"][0] == 20


def test_units_come_from_the_dbc_and_a_hybrid_has_its_own_pedal(tmp_path):
    dbc = saved(tmp_path / "a.dbc", DBC.replace("km/h", "mph"))
    found = values(read_can_log(logged(tmp_path / "a.log", [*frames(1), frame(100, 581, "64")]), dbc, TOYOTA))
    assert (found["speed_m_s"], found["accelerator_percent"]) == ([32.18688], [50])


@pytest.mark.parametrize(
    ("unit", "more", "speed_m_s"),
    [
        ("Km/Hr", "", 20),
        ("kmph", "", 20),
        ("m/sec", "", 72),
        ("km/h", ", scale = -1", -20),
        ("km/h", ", scale = 0.25", 18),
        ("knots", ", scale = 0.5", 36),
        ("knots", "", 37.04),
        ("mach", "", None),
    ],
)
def test_a_dbcs_unit_is_converted_or_refused(tmp_path, unit, more, speed_m_s):
    signal_map = SignalMap.load(saved(tmp_path / "a.toml", f'[signals]\nspeed_m_s = {{from = "SPEED.SPEED"{more}}}'))
    files = logged(tmp_path / "a.log", frames(1)), saved(tmp_path / "a.dbc", DBC.replace("km/h", unit)), signal_map
    if speed_m_s:
        assert values(read_can_log(*files)) == {"speed_m_s": [speed_m_s]}
    else:
        with pytest.raises(GazeError, match="is in 'mach', which is not a known unit of speed_m_s"):
            read_can_log(*files)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("BO_ 705", 'BO_ 305419896 OTHER: 8 X\n SG_ A : 7|8@0+ (1,0) [0|0] "" X\nBO_ 705'),
        ("BO_ 705", 'BO_ 9 9_OTHER: 8 X\n SG_ A : 7|8@ (1) ""\nBO_ 705'),
        ("BO_ 180", 'CM_ "no semicolon"\nBO_ 180'),
        ("BO_ 180", ' SG_ 0_COUNTER : 31|8@0+ (1,0) [0|0] "" X,Y\n\nBO_ 180'),
        ("BO_ 180", 'VAL_ 37 GONE 0 "off" ;\nSIG_VALTYPE_ 37 GONE : 1;\nBA_ "Unknown" BO_ 37 1;\nBO_ 180'),
        ("BO_ 180 SPEED", 'BA_ "SystemMessageLongSymbol" BO_ 180 "SPEED";\nBO_ 180 SP_0000'),
    ],
    ids=range(6),
)
def test_an_oddity_that_the_map_does_not_use_changes_nothing(tmp_path, old, new):
    dbc = saved(tmp_path / "a.dbc", DBC.replace(old, new))
    found = values(read_can_log(logged(tmp_path / "a.log", frames(1)), dbc, TOYOTA))
    assert found == {name: [value] for name, value in EXPECTED.items()}


def test_a_float_in_a_multiplexed_message_with_a_long_id(tmp_path):
    lines = "BO_ 305419896 SPEED: 5 X", ' SG_ PAGE M : 0|8@1+ (1,0) [0|0] "" X', "SIG_VALTYPE_ 305419896 SPEED : 1;"
    dbc = saved(tmp_path / "a.dbc", "\n".join([*lines[:2], ' SG_ SPEED m1 : 8|32@1- (1,0) [0|0] "m/s" X', lines[2]]))
    log = saved(tmp_path / "a.log", "(1.0) c 12345678#0100004841\n(1.1) c 12345678#0200000000\n")
    assert values(read_can_log(log, dbc, TOYOTA)) == {"speed_m_s": [12.5]}
    with pytest.raises(GazeError, match="the map uses the message SPEED, which cannot be read"):
        read_can_log(log, saved(dbc, dbc.read_text().replace("8|32", "8|")), TOYOTA)


@pytest.mark.parametrize(
    ("kind", "stamps_s"),
    [("absolute", np.arange(1, 41) / 100), ("relative", [0.01] * 40), ("relative", np.arange(1, 41) / 100)],
    ids=["absolute", "steps", "relative to the start"],
)
def test_an_asc_logs_times_count_from_its_start(tmp_path, dbc, kind, stamps_s):
    events = ["1  Statistic: D 0 R 0 XD 0 XR 0 E 0 O 0 B 0.00%", "1  B4  Rx  d 2 1C 20"] * 20
    head = f"date Die Mär 3 10:00:00 2026\nbase hex  timestamps {kind}\ninternal events logged\n"
    lines = (f"{stamp_s:11.6f} {event}\n" for stamp_s, event in zip(stamps_s, events, strict=True))
    (tmp_path / "a.asc").write_text(head + "".join(lines), "windows-1252")
    assert read_can_log(tmp_path / "a.asc", dbc, TOYOTA).signals["speed_m_s"].time_s == pytest.approx(
        np.arange(1, 21) / 50
    )


def test_a_pedal_from_0_to_1_becomes_percent(tmp_path):
    dbc = saved(tmp_path / "a.dbc", DBC.replace('(0.5,0) [0|0] "%"', '(0.005,0) [0|1] ""'))
    assert values(read_can_log(logged(tmp_path / "a.log", frames(1)), dbc, TOYOTA))["accelerator_percent"] == [20]


def test_two_buses_with_one_id_are_not_mixed(tmp_path, dbc):
    path = logged(tmp_path / "a.log", [*frames(), frame(101, 180, "0000", "can1")])
    with pytest.raises(GazeError, match="same id on can0 and can1; choose one with --channel"):
        read_can_log(path, dbc, TOYOTA)
    assert values(read_can_log(path, dbc, TOYOTA, "can1")) == {"speed_m_s": [0]}


@pytest.mark.parametrize(
    ("log", "database", "cause"),
    [
        ("a.log", "a.log", "is not a DBC file"),
        ("b.log", "car.dbc", "cannot be read"),
        ("car.dbc", "car.dbc", "cannot be read as a CAN log"),
        ("a.log", "car.dbc", "has no CAN frames"),
    ],
)
def test_a_wrong_file_names_the_cause(tmp_path, dbc, log, database, cause):
    saved(tmp_path / "a.log", "hello\n")
    with pytest.raises(GazeError, match=cause):
        read_can_log(tmp_path / log, tmp_path / database, TOYOTA)


def test_the_signals_command(tmp_path, dbc, caplog):
    log = logged(tmp_path / "a.log", frames())
    signals(tmp_path / "s.csv", log, dbc, vehicle="toyota")
    assert "1 unknown ids" in caplog.text
    first, *rest = csv.DictReader((tmp_path / "s.csv").read_text().splitlines())
    assert {name: float(cell) for name, cell in first.items()} == EXPECTED | {"time_s": 100, "format_version": 1}
    assert values(read_vehicle_csv(tmp_path / "s.csv"))["speed_m_s"] == [20] * (len(rest) + 1)
    with pytest.raises(GazeError, match="is one of the inputs"):
        signals(log, log, dbc, vehicle="toyota")


@pytest.mark.parametrize(
    "text",
    [
        "Time,Wheel,Speed,Throttle,Brake,Gear\n0,0.1,36,0.25,0,N\n50,0.2,,0.5,1,2\n",
        "\ufeffRun 4\r\n\r\nTIME;wheel;speed;throttle;brake;gear\r\n0;0,1;36;0,25;0;n\r\n;;\r\n50;0,2;NA;0,5;1;2",
        "Time,Wheel,Speed,Throttle,Brake,Gear\n50,0.2,,0.5,1,2\n0,0.1,36,0.25,0,N\n100,0.",
    ],
)
def test_a_simulators_log_as_people_save_it(tmp_path, text):
    drive = read_vehicle_csv(saved(tmp_path / "a.csv", text), SignalMap.load(EXAMPLES / "load/simulator.toml"))
    expected = {"steering_deg": [-45, -90], "speed_m_s": [10], "accelerator_percent": [25, 50], "brake": [0, 1]}
    assert values(drive) == expected | {"gear": [0, 2]}
    assert drive.span_s == (0, 0.05)
    assert len(drive.notes) == {"\n": 0, "2": 0, ".": 2}[text[-1]]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("time_s,wheel\n0,1\n", "name its columns in a map"),
        ("time_s,speed_m_s\n", "has no value of any signal"),
        ("time_s,speed_m_s\n0,1\n,2\n", "line 3: has no time"),
        ("time_s,speed_m_s\n9,1\n0,1\n", "time steps back from 9.000 to 0.000"),
        ("time_s,speed_m_s\n0,1\n20,1\n", "samples are 20 s apart"),
        ("time_s,speed_m_s\n" + "7,1\n" * 20 + "8,1\n" * 20, "save the times with all their digits"),
        ("time_s,speed_m_s\n01/02/2026 10:00:00,1\n", "line 2: time_s is .* a date with the year first"),
        ("time_s,speed_m_s\n05:09.2,1\n", "a time as 14:05:09.25"),
        ("time_s,speed_m_s\n46082.5,1\n46082.500012,1\n", "if times are in days"),
        ("time_s,speed_m_s\n1e15,1\n", "must be seconds"),
        ("time_s,speed_m_s\n0,500\n", "speed_m_s are outside -50 to 120; give its unit"),
        ("time_s,speed_m_s,format_version\n0,5,2\n", "upgrade"),
    ],
)
def test_a_doubtful_log_names_the_cause(tmp_path, text, cause):
    with pytest.raises(GazeError, match=cause):
        read_vehicle_csv(saved(tmp_path / "a.csv", text))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('[signals]\nspeed = "v"', "speed is not a signal"),
        ('[signals]\nspeed_m_s = {from = "v", unit = "rad"}', "cannot be in 'rad'; use m/s, km/h"),
        ('layout = "<2f"\nfields = ["v"]\n[signals]\nspeed_m_s = "v"', "one value for each of the fields"),
    ],
)
def test_a_wrong_map_names_the_cause(tmp_path, text, cause):
    with pytest.raises(GazeError, match=cause):
        SignalMap.load(saved(tmp_path / "a.toml", text))


@pytest.mark.parametrize(
    ("minute", "zone", "start_s"),
    [
        ("9:05:", "", 32700),
        ("2026-03-01 09:05:", "", 1772355900),
        ("2026/03/01 9:05:", "Z", 1772355900),
        ("2026-03-01T10:05:", "+01:00", 1772355900),
    ],
)
def test_times_of_day_and_dates(tmp_path, minute, zone, start_s):
    first, second = f"{minute}00{zone}", f"{minute}00,5{zone}"
    drive = read_vehicle_csv(saved(tmp_path / "a.csv", f"time_s;brake\n{first};FALSE\n{second};True\n"))
    assert (drive.span_s, values(drive)) == ((start_s, start_s + 0.5), {"brake": [0, 1]})
    (task,) = read_intervals(saved(tmp_path / "b.csv", f"start_s;end_s\n{first};{second}"), drive.span_s)
    assert (task.start_s, task.end_s) == drive.span_s


@pytest.mark.parametrize("times", ["23:59:59 23:59:59.9 00:00:00.1 0:00:01", "86399 0.1 86399.9 1"])
def test_times_of_day_go_on_across_midnight(tmp_path, times):
    vehicle = read_vehicle_csv(saved(tmp_path / "a.csv", "time_s,brake\n" + ",0\n".join([*times.split(), ""])))
    assert vehicle.signals["brake"].time_s == pytest.approx([86399, 86399.9, 86400.1, 86401])
    for rows in "23:59:59.5,00:00:00.5\n00:00:00.5,00:00:01", "86399.5,0.5\n0.5,1":
        tasks = saved(tmp_path / "b.csv", "start_s,end_s\n" + rows)
        spans_s = [(each.start_s, each.end_s) for each in read_intervals(tasks, vehicle.span_s)]
        assert spans_s == [(86399.5, 86400.5), (86400.5, 86401)]
    with pytest.raises(GazeError, match="line 2"):
        read_intervals(saved(tmp_path / "c.csv", "start_s,end_s\n5,9"), (86_000, 86_390))
    late = sampled(2, gaze_yaw_deg=[0, 0])
    assert align_clocks(late, vehicle, []).signals["gaze_yaw_deg"].time_s.tolist() == [86400, 86400.5]
    assert align_clocks(vehicle, late, []).span_s == (-1, 1)


def test_an_empty_column_of_a_map_is_pointed_out(tmp_path):
    path = saved(tmp_path / "a.csv", "Time,Wheel,Speed,Throttle,Brake,Gear\n0,,36,0,0,1\n")
    assert (
        "no row gave steering_deg" in read_vehicle_csv(path, SignalMap.load(EXAMPLES / "load/simulator.toml")).notes[0]
    )


def test_a_wheel_in_radians_is_pointed_out(tmp_path):
    rows = "".join(f"{n},{n % 2 / 4}\n" for n in range(70))
    (note,) = read_vehicle_csv(saved(tmp_path / "a.csv", "time_s,steering_deg\n" + rows)).notes
    assert "steering_deg moves by only 0.25°" in note


def test_an_invalid_angle_is_no_glance_off_the_road(tmp_path):
    text = "time_s,gaze_yaw_deg,gaze_pitch_deg,areas\n0,1,1,road\n1,40,1,\n2,-999,-999,\n"
    assert values(read_gaze_csv(saved(tmp_path / "a.csv", text)))["target"] == [1, 0, None]


def test_gaze_as_track_writes_it(tmp_path):
    ok = sample(0, status="SAMPLE_STATUS_OK", gaze={"yaw_deg": 3, "pitch_deg": -2}, areas=["HUD", "Road"])
    write_csv([ok, sample(1, status="SAMPLE_STATUS_EYES_HIDDEN"), sample(2)], tmp_path / "a.csv")
    drive = read_gaze_csv(tmp_path / "a.csv")
    assert (drive.targets, values(drive)["target"]) == (("", "hud|road"), [1, None, None])
    assert (values(drive)["gaze_yaw_deg"][0], values(drive)["eyes"]) == (
        3,
        [EyeState.OPEN, EyeState.HIDDEN, EyeState.LOST],
    )


def test_another_trackers_gaze(tmp_path):
    rows = "0,1280,540,3,4,Fixation,Road\n20000,9,9,0,0,Blink,\n40000,-1,-1,0,4,Saccade,\n"
    path = saved(tmp_path / "a.csv", "Timestamp,Gaze X,Gaze Y,Pupil left,Pupil right,Event,AOI\n" + rows)
    found = values(read_gaze_csv(path, SignalMap.load(EXAMPLES / "load/tracker.toml")))
    assert found.pop("eyes") == [EyeState.OPEN, EyeState.CLOSED, EyeState.LOST]
    first = {"gaze_yaw_deg": 10, "gaze_pitch_deg": 0, "pupil_diameter_mm": 3.5, "target": 1}
    assert found == {name: [value, None, None] for name, value in first.items()}


def test_a_value_is_held_for_its_own_pace_and_not_across_a_gap():
    slow, fast = (
        TimeSeries(np.array([0, 1, 2, 60.0]), np.arange(4.0)),
        TimeSeries(np.array([0, 0.01, 9]), np.arange(3.0)),
    )
    np.testing.assert_array_equal(slow.sample_and_hold(np.array([-1, 2.9, 5, 60, 61])), [np.nan, 2, np.nan, 3, np.nan])
    np.testing.assert_array_equal(fast.sample_and_hold(np.array([0.2, 0.9])), [1, np.nan])


@pytest.mark.parametrize(
    ("sync", "span_s"), [(["start"], (500, 600)), (["10=520"], (510, 610)), (["0=500", "50=550.1"], (500, 600.2))]
)
def test_sync_moves_the_gaze_to_the_vehicles_clock(sync, span_s):
    vehicle = sampled(1, speed_m_s=[1] * 101)
    vehicle.signals["speed_m_s"].time_s[:] += 500
    gaze = sampled(1, gaze_yaw_deg=[0] * 101)
    assert align_clocks(gaze, vehicle, sync).signals["gaze_yaw_deg"].time_s[[0, -1]] == pytest.approx(span_s)
    for wrong, cause in (
        ([], "clocks differ"),
        (["0=500", "50=560"], "one of these moments is wrong"),
        (["5"], "must be start, or"),
    ):
        with pytest.raises(GazeError, match=cause):
            align_clocks(gaze, vehicle, wrong)


def test_a_drives_files_are_beside_it(tmp_path, dbc):
    logged(tmp_path / "a.log", frames())
    saved(tmp_path / "map.toml", '[signals]\nspeed_m_s = "speed.speed"')
    saved(tmp_path / "drive.toml", 'driver = 7\ncan = "a.log"\ndbc = "car.dbc"\nvehicle = "map.toml"')
    assert values(DriveFile.load(tmp_path).read()) == {"speed_m_s": [20] * 50}


def test_intervals(tmp_path):
    intervals = read_intervals(EXAMPLES / "load/intervals.csv", (0, 400))
    assert within(intervals, np.array([164.9, 165, 180, 240])).tolist() == [False, True, False, True]
    with pytest.raises(GazeError, match="line 2: is outside the drive"):
        read_intervals(EXAMPLES / "load/intervals.csv", (1000, 1400))
    with pytest.raises(GazeError, match="must be after start_s"):
        read_intervals(saved(tmp_path / "a.csv", "start_s,end_s\n5,2"), (0, 9))


def test_a_map_and_a_drive_file_are_read_as_people_type_them(tmp_path):
    (path := tmp_path / "map.toml").write_text('[Signals]\nspeed_m_s = {From = "V", UNIT = "km/h"}')
    (source,) = SignalMap.load(path).signals["speed_m_s"]
    assert (source.parts, source.unit) == (["V"], "km/h")
    path.write_text("Driver = \u201cAda\u201d", encoding="utf-8")
    with pytest.raises(GazeError, match="line 1 has curly quotes"):
        DriveFile.load(path)
