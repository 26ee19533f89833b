import subprocess
import sys
from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cockpit_gaze.errors import GazeError
from cockpit_gaze.tables import read_columns, read_table


def read(folder, text):
    (folder / "t.csv").write_text(text, encoding="utf-8", newline="")
    return [(row.count("frame"), row.number("x_px")) for row in read_table(folder / "t.csv", ("frame", "x_px"))]


def columns(folder, text, **options):
    (folder / "t.csv").write_text(text, encoding="utf-8", newline="")
    return read_columns(folder / "t.csv", ("frame", "x_px"), **options)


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
    table = columns(tmp_path, text)
    assert {name: values.tolist() for name, values in table.numbers.items()} == {"frame": [0, 1], "x_px": [1.5, 20]}
    assert not table.cut_off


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


def test_columns_have_absent_cells_texts_and_lines(tmp_path):
    text = "title\nframe,x_px,Area\n0,NA, road \n\n1,,\n2,\u22123,mirror\n"
    table = columns(tmp_path, text, optional=("area", "y_px"), texts=("area",))
    np.testing.assert_array_equal(table.numbers["x_px"], [np.nan, np.nan, -3])
    assert (table.texts, table.lines.tolist()) == ({"area": ["road", "", "mirror"]}, [3, 5, 6])


def test_a_distant_cell_shows_that_commas_are_decimal(tmp_path):
    assert columns(tmp_path, "frame;x_px\n" + "0;1,728\n" * 2000 + "1;0,5\n").numbers["x_px"][0] == 1.728


@pytest.mark.parametrize("end", ["1", "1,-", "1,2", "1,2\n", "1,2,", "1,2,ro"])
def test_a_row_that_is_cut_off_is_left_out_and_reported(tmp_path, end):
    table = columns(tmp_path, "frame,x_px,note\n0,25,road\n" + end, optional=["note"], texts=["note"])
    assert (table.numbers["x_px"].tolist(), table.cut_off) == ([25], True)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("frame,x_px\n" + "0,1\n" * 700 + "1,left\n", "line 702: x_px is 'left', but must be a number"),
        ("frame,x_px\n0,inf\n", "line 2: x_px is 'inf', but must be a number"),
        ("frame;x_px\n0;1,728\n", "could mark decimals or thousands"),
        ("frame;x_px\n0;1,5\n1;1.728\n", "line 2: x_px has a decimal comma here, and a point elsewhere"),
        ("frame;x_px\n950;1,5\n1.000;2\n", "line 3: the point in frame could mark thousands"),
        ("frame,x_px\n0,1,5\n", "has 3 cells"),
    ],
    ids=range(6),
)
def test_doubtful_columns_name_the_cause(tmp_path, text, cause):
    with pytest.raises(GazeError, match=cause):
        columns(tmp_path, text)


def test_a_log_that_cannot_be_read_names_the_cause(tmp_path):
    with pytest.raises(GazeError, match="cannot be read"):
        read_columns(tmp_path / "t.csv", ("frame",))
    (tmp_path / "t.csv").write_text("frame\n1", encoding="utf-16")
    with pytest.raises(GazeError, match="is not UTF-8"):
        read_columns(tmp_path / "t.csv", ("frame",))


@given(st.lists(st.tuples(st.integers(0, 99), st.text("0123456789.,-e", min_size=1, max_size=6)), max_size=4))
def test_both_readers_agree_on_what_both_accept(tmp_path_factory, rows):
    text = "frame;x_px\n" + "".join(f"{frame};{x_px}\n" for frame, x_px in rows)
    with suppress(GazeError):
        found = columns(tmp_path_factory.getbasetemp(), text).numbers
        assert read(tmp_path_factory.getbasetemp(), text) == list(zip(found["frame"], found["x_px"], strict=True))


@pytest.mark.parametrize(
    ("end", "found"), [("-", ([25], True, False)), ("2", ([25, 2], False, True)), ("2\n", ([25, 2], False, False))]
)
def test_a_last_number_without_a_line_end(tmp_path, end, found):
    table = columns(tmp_path, "frame,x_px\n0,25\n1," + end)
    assert (table.numbers["x_px"].tolist(), table.cut_off, table.open_ended) == found


def test_importing_the_package_needs_no_numpy():
    subprocess.run(
        [sys.executable, "-c", "import sys, cockpit_gaze.tables; assert 'numpy' not in sys.modules"], check=True
    )
