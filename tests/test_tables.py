from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cockpit_gaze.errors import GazeError
from cockpit_gaze.tables import read_table


def read(folder, text):
    (folder / "t.csv").write_text(text, encoding="utf-8", newline="")
    return [(row.count("frame"), row.number("x_px")) for row in read_table(folder / "t.csv", ("frame", "x_px"))]


@pytest.mark.parametrize(
    "text",
    [
        "frame,x_px\n0,1.5\n1,20\n",
        "\ufeffFrame;X_PX\r\n0;1,5\r\n1;20\r\n",
        "x px\tnote\tframe\n1.5\ta\t0\n20\t\t1.0",
        "Session 3, morning\n\nframe, x_px\n0, 1.5\n,\n\n1, 20\n",
        'sep=,\r"frame","x_px",\r"0","1,5",\r"1","20",\r',
        "frame,x_px\n0,1.5\nframe,x_px\n1,20\n# end\n",
    ],
)
def test_files_as_people_save_them_read_alike(tmp_path, text):
    assert read(tmp_path, text) == [(0, 1.5), (1, 20)]


def test_a_typographic_minus_is_a_minus(tmp_path):
    assert read(tmp_path, "frame,x_px\n0,\u22121.5") == [(0, -1.5)]


def test_nanoseconds_keep_every_digit(tmp_path):
    assert read(tmp_path, "frame,x_px\n1798761600123456789,0")[0][0] == 1798761600123456789


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("frame,y_px\n0,1", "has no column x_px"),
        ("frame,x_px,X_px\n0,1,2", "x_px appears twice"),
        ("title\nframe,x_px\n0,1\n1,left", "line 4: x_px is 'left', but must be a number"),
        ("frame,x_px\n#REF!,1", "frame is '#REF!'"),
        ("frame,x_px\n0,nan", "must be a number"),
        ("frame,x_px\n0", "x_px is '', but must be a number"),
        ("frame,x_px\n0,1,5", "line 2: has 3 cells, but the header has 2"),
        ("frame;x_px\n0;1,728", "could mark decimals or thousands"),
        ("frame,x_px\n-1,0", "whole number"),
        ("frame,x_px\n1.79876E+18,0", "has lost digits"),
    ],
)
def test_a_doubtful_file_names_the_cause(tmp_path, text, cause):
    with pytest.raises(GazeError, match=cause):
        read(tmp_path, text)


@given(st.text('0123456789.,;-e"\n\0 x', max_size=40))
def test_any_text_gives_finite_numbers_or_a_clear_error(tmp_path_factory, text):
    with suppress(GazeError):
        for frame, x_px in read(tmp_path_factory.getbasetemp(), "frame,x_px\n" + text):
            assert frame >= 0
            assert abs(x_px) < float("inf")
