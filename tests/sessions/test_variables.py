import pytest

from cockpit_gaze import GazeError, read_session


def session_with(folder, text):
    (folder / "a.csv").write_text("time_s,status,gaze_yaw_deg,gaze_pitch_deg\n1,ok,0,0\n9,ok,0,0\n")
    (folder / "a.variables.csv").write_text(text)
    return read_session(folder / "a.csv")


def test_a_log_beside_the_samples_is_read_as_people_save_it(tmp_path):
    session = session_with(tmp_path, "Flight 4\nRemarks;Height ft;Time s;Gap\n;;4;Paused\n\nchecked;900,5;2,5;\n")
    assert session.variables.to_dicts() == [{"time_s": 2.5, "height_ft": 900.5}, {"time_s": 4, "height_ft": None}]
    assert session.variable_gaps.rows() == [(4, 9, "paused")]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("time_s,a\n1,2\n2,high\n", "line 3: a is 'high', but must be a number"),
        ("time_s,a\n1,2\n,3\n", "line 3: the row has no time_s"),
        ("time_s,a,A\n1,2,3\n", "the column a appears twice"),
    ],
)
def test_a_doubtful_log_names_the_cause(tmp_path, text, cause):
    with pytest.raises(GazeError, match=cause):
        session_with(tmp_path, text)
