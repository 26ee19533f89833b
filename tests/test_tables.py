import csv
import subprocess
import sys
import tracemalloc
from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cockpit_gaze.errors import GazeError
from cockpit_gaze.tables import parsing
from cockpit_gaze.tables.reading import read_columns, read_table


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
        'frame,x_px,note\n0, "1.5" ,a 12" screen\n1,20, "so, ""far""\nso good"\n',
        "frame,x_px,note\n0,1.5\n   \n1,20,,,\n",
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
        ("frame,x_px\n0,1e999\n", "line 2: x_px is '1e999', but must be a number"),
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


def test_importing_the_package_loads_neither_numpy_nor_polars():
    subprocess.run(
        [sys.executable, "-c", "import sys, cockpit_gaze.tables; assert not {'numpy', 'polars'} & {*sys.modules}"],
        check=True,
    )


@pytest.mark.parametrize(
    "rows",
    [
        '1,2,"radio\n3,4,map\n',
        '1,2,"radio\n3,4,map',
        '"1,2,radio\n3,4,map\n',
        '1,2,"radio\n',
        '1,2,"radio\n3,4,"map"\n',
        '1,2,"radio\n3,4,12"\n5,6,map\n',
        '1,2,"\n\n3,4\n5,6,"\n',
        '1,"2,"radio"\n3,4,map\n',
        '1,2,"radio\n' + "3,4,map\n" * 20_000,
    ],
    ids=range(9),
)
def test_an_unclosed_quote_is_refused_with_its_line(tmp_path, rows):
    for reader in (read, columns):
        with pytest.raises(GazeError, match="line 3: a quote is not closed"):
            reader(tmp_path, "frame,x_px,name\n0,1,phone\n" + rows)


@pytest.mark.parametrize(
    ("typed", "name"),
    [
        ('"Big" screen', "Big screen"),
        ('"Big, old" screen', "Big, old screen"),
        ('"Big" or "small"', 'Big or "small"'),
        ('"map"\t', "map"),
        ('"say ""a"" , then b"', 'say "a" , then b'),
    ],
)
def test_quotes_that_close_within_their_line_lose_nothing(tmp_path, typed, name):
    (tmp_path / "t.csv").write_text(f'name,frame\n{typed},0\n"a\nb",1\nradio,2\n')
    rows = [(row.line, *row.cells.values()) for row in read_table(tmp_path / "t.csv", ("name", "frame"))]
    assert rows == [(2, name, "0"), (3, "a\nb", "1"), (5, "radio", "2")]


def test_a_note_of_two_lines_with_commas_and_a_number_is_no_swallowed_row(tmp_path):
    assert read(tmp_path, 'frame,x_px,note\n0,1,"left, 2, slowly\nthen right"\n1,2,map\n') == [(0, 1), (1, 2)]


def test_a_quoted_log_that_is_cut_off_loses_only_its_last_row(tmp_path):
    table = columns(tmp_path, '"frame","x_px"\n"0","25"\n"1')
    assert (table.numbers["x_px"].tolist(), table.cut_off) == ([25], True)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "windows-1252"])
def test_names_survive_each_of_excels_encodings(tmp_path, monkeypatch, encoding):
    monkeypatch.setattr(parsing, "PIECE_BYTES", 50)
    names = ["plain"] * 20 + ["Menü", "5 € \N{EN DASH} Straße"]
    (tmp_path / "t.csv").write_text("Höhe;name\r\n" + "".join(f"1;{name}\r\n" for name in names), encoding, newline="")
    assert [row.cells["name"] for row in read_table(tmp_path / "t.csv", ("höhe", "name"))] == names


@pytest.mark.parametrize(
    "text", ["NaN", ".", "-", "<NA>", "#N/A", "-nan(ind)", "-1.#IND", "1.#QNAN", ".nan", "inf", "-.inf"]
)
def test_the_spellings_of_a_missing_value(tmp_path, text):
    np.testing.assert_array_equal(columns(tmp_path, f"frame;x_px\n0;{text}\n1;1,5\n").numbers["x_px"], [np.nan, 1.5])
    assert [row.lacks("x_px") for row in read_table(tmp_path / "t.csv", ("x_px",))] == [True, False]


@given(st.lists(st.text('a ,;"\né#', max_size=6), max_size=6), st.sampled_from(",;\t"), st.integers(1, 40))
def test_what_pythons_writer_writes_comes_back_whatever_the_pieces(tmp_path_factory, names, separator, size):
    path = tmp_path_factory.getbasetemp() / "t.csv"
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file, delimiter=separator).writerows([("frame", "name"), *enumerate(names)])
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(parsing, "PIECE_BYTES", size)
        rows = list(read_table(path, ("frame", "name")))
    assert ["".join(row.cells["name"].split(" ")) for row in rows] == [name.strip().replace(" ", "") for name in names]
    assert [row.line for row in rows] == [2 + n + "".join(names[:n]).count("\n") for n in range(len(names))]


def test_reading_rows_takes_no_more_memory_for_a_longer_file(tmp_path, monkeypatch):
    monkeypatch.setattr(parsing, "PIECE_BYTES", 100_000)
    read(tmp_path, "frame,x_px\n0,1\n")  # loads the libraries
    (path := tmp_path / "long.csv").write_text("frame,note\n" + f"1,{'x' * 1000}\n" * 5000)
    tracemalloc.start()
    try:
        assert sum(1 for _ in read_table(path, ("frame",))) == 5000
        assert tracemalloc.get_traced_memory()[1] < path.stat().st_size / 4
    finally:
        tracemalloc.stop()
