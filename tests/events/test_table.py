import csv

import numpy as np
import pytest

from cockpit_gaze.cli.analyse import events
from cockpit_gaze.errors import GazeError
from cockpit_gaze.rig import Angles
from cockpit_gaze.rig.saving import rig_of, rig_toml
from tests.events.signals import Script

HEADER = "time_s,status,gaze_yaw_deg,gaze_pitch_deg\n"
SIGNAL = Script().hold(500).saccade(10).hold(400).hold(150, "closed").hold(400).hold(200, "lost").hold(300).sampled()


def table(first_ns=0, decimals=9):
    lines = []
    for time_ns, direction, closed in SIGNAL.samples():
        time_s = "{}.{:09}".format(*divmod(first_ns + time_ns, 10**9))
        if direction is None:
            lines.append(f"{time_s},{'eyes_closed' if closed else 'no_face'},,\n")
        else:
            gaze = Angles.of_direction(direction)
            lines.append(f"{time_s},ok,{gaze.yaw_deg:.{decimals}f},{gaze.pitch_deg:.{decimals}f}\n")
    return HEADER + "".join(lines)


def run(folder, text, rig=None):
    (folder / "gaze.csv").write_text(text)
    events(folder / "gaze.csv", folder / "events.csv", rig, overwrite=True)
    return list(csv.DictReader((folder / "events.csv").read_text().splitlines()))


@pytest.mark.parametrize("first_ns", [0, 1_800_000_000_000_000_001])
def test_a_file_gives_the_events_of_the_live_stream(tmp_path, capsys, first_ns):
    rows = run(tmp_path, table(first_ns))
    assert "4 fixation, 1 saccade, 1 blink" in capsys.readouterr().out
    assert [(row["movement"], int(row["start_s"].replace(".", "")) - first_ns) for row in rows] == [
        (event.movement, event.start_ns) for event in SIGNAL.events()
    ]
    assert float(rows[1]["amplitude_deg"]) == pytest.approx(10, abs=0.4)
    assert [name for name, cell in rows[3].items() if cell] == [
        "movement",
        "start_s",
        "end_s",
        "duration_s",
        "format_version",
    ]


def test_eyes_that_hold_a_target_while_the_head_travels_are_fixating(tmp_path):
    lines = [HEADER.strip() + ",eye_x_mm,eye_y_mm,eye_z_mm"]
    for n in range(60):
        lines.append(f"{n / 60:.6f},ok,{Angles.of_direction(np.array([-2.0 * n, 0, -700])).yaw_deg},0,{2 * n},0,0")
    (row,) = run(tmp_path, "\n".join(lines))
    assert (row["movement"], float(row["duration_s"])) == ("fixation", pytest.approx(1, abs=0.05))


def test_a_rig_gives_the_distance_of_a_far_target(tmp_path, rig):
    far = rig_of(
        dict(rig) | {"screens": [each.model_dump(exclude_none=True) | {"collimated": True} for each in rig.screens]}
    )
    (tmp_path / "rig.toml").write_text(rig_toml(far))
    text = (
        HEADER.strip() + ",eye_x_mm,eye_y_mm,eye_z_mm\n" + "".join(f"{n / 60},ok,0,0,{2 * n},0,0\n" for n in range(60))
    )
    assert run(tmp_path, text) == []  # at 700 mm, parallel rays are pursuit
    (row,) = run(tmp_path, text, tmp_path / "rig.toml")
    assert (row["movement"], float(row["duration_s"])) == ("fixation", pytest.approx(1, abs=0.05))


def test_an_events_gaze_is_that_of_its_samples_wherever_the_eyes_are(tmp_path):
    rows = (f"{n / 60:.6f},ok,{-10 if n < 30 else 15},-5,60,-40,20" for n in range(60))
    found = run(tmp_path, "\n".join([HEADER.strip() + ",eye_x_mm,eye_y_mm,eye_z_mm", *rows]))
    assert [(row["movement"], float(row["gaze_yaw_deg"]), float(row["gaze_pitch_deg"])) for row in found] == [
        ("fixation", -10, -5),
        ("saccade", 15, -5),
        ("fixation", 15, -5),
    ]


def test_semicolons_and_decimal_commas_change_nothing(tmp_path):
    text = table(decimals=3)
    assert run(tmp_path, text.replace(",", ";").replace(".", ",")) == run(tmp_path, text)


def test_a_decimal_comma_in_a_time_of_whole_milliseconds_is_not_taken_for_thousands(tmp_path):
    rows = "".join(f"{1 + n / 50:.3f};ok;\N{MINUS SIGN}1.5;2\n" for n in range(50)).replace(".", ",")
    (row,) = run(tmp_path, HEADER.replace(",", ";") + rows)
    assert (row["start_s"], row["end_s"], row["gaze_yaw_deg"]) == ("1.000000000", "1.980000000", "-1.500")


def test_the_size_of_the_pieces_changes_nothing(tmp_path, monkeypatch):
    header, *lines = table().splitlines()
    text = f"{header},eye_x_mm,seat\n" + "".join(f"{line},{530 + n / 2},right\n" for n, line in enumerate(lines))
    whole = run(tmp_path, text)
    monkeypatch.setattr("cockpit_gaze.tables.parsing.PIECE_BYTES", 200)
    assert run(tmp_path, text) == whole


def test_time_that_steps_back_is_reported(tmp_path, caplog):
    assert run(tmp_path, table() + table()) == 2 * run(tmp_path, table())
    assert "time_s does not rise (1 such in all)" in caplog.text


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (HEADER + ",ok,1,2\n", "line 2: time_s is empty, but events need times; stills have none"),
        (HEADER, "no row follows another within 0.1 s"),
        (HEADER + "0,ok,1,2\n17,ok,1,2\n", "with time_s in seconds"),
        (HEADER + "-1,ok,1,2\n", "time_s is '-1', but must be seconds"),
        (HEADER + "0,fine,1,2\n", "status is 'fine', but must be one of ok, "),
        (HEADER + "0,ok,1,200\n", "gaze_pitch_deg is '200', but must be degrees"),
        (table() + "9,ok,,\n", "gaze_yaw_deg is '', but must be a number"),
        (HEADER + "0,no_face,,\n0.02,ok,nan,2\n", "line 3: gaze_yaw_deg is 'nan', but must be a number"),
        (HEADER + "0,ok,1,2\n0.02\n", "line 3: status is '', but must be one of"),
        ("time_s,status\n", "has no column gaze_yaw_deg"),
    ],
    ids=lambda value: value[-20:],
)
def test_a_bad_file_is_explained_and_leaves_the_old_output(tmp_path, text, message):
    (tmp_path / "events.csv").write_text("old")
    with pytest.raises(GazeError, match=message):
        run(tmp_path, text)
    assert (tmp_path / "events.csv").read_text() == "old"
    assert len(list(tmp_path.iterdir())) == 2


def test_the_input_is_never_overwritten(tmp_path):
    (gaze := tmp_path / "gaze.csv").write_text(table())
    (tmp_path / "folder").mkdir()
    with pytest.raises(GazeError, match="is one of the inputs"):
        events(gaze, tmp_path / "folder/../gaze.csv")
    assert gaze.read_text() == table()


def test_a_seat_beside_the_rigs_origin_has_the_same_events(tmp_path):
    header, *lines = table().splitlines()
    seated = [f"{header},eye_x_mm,eye_y_mm,eye_z_mm,seat", *(f"{line},530,0,0,first officer" for line in lines)]
    assert run(tmp_path, "\n".join(seated) + "\n") == run(tmp_path, table())
