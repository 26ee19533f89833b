import base64
import csv
import io
import re
import shutil
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import polars as pl
import pytest
from PIL import Image
from polars.testing import assert_frame_equal
from pytest import approx  # noqa: PT013
from typer.testing import CliRunner

from cockpit_gaze import GazeError, Rig, analyse, read_session
from cockpit_gaze.analysis.demo import pilots
from cockpit_gaze.analysis.demo.pilots import Flight
from cockpit_gaze.analysis.layout import Layout
from cockpit_gaze.cli import app
from tests.analysis.sessions import row, values, write_session

RELEASED = Path(__file__).parents[1] / "released" / "session"
HOSTILE = '=cmd();@x <script>alert("$1$")</script>\x07'


def run(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)


def figures(report):
    return [base64.b64decode(each) for each in re.findall(r'svg\+xml;base64,([^"]+)', report.read_text("utf-8"))]


@pytest.fixture(scope="module")
def recording(tmp_path_factory):
    Flight(1, "manual", seconds=12).record(folder := tmp_path_factory.mktemp("recordings") / "0001")
    return folder


@pytest.fixture(scope="module")
def troubled(tmp_path_factory, rig):
    """A study with all that can go wrong, analysed by the command."""
    folder = tmp_path_factory.mktemp("study")
    whole = [f"phase:{HOSTILE}", ("map", 1), HOSTILE, ("pfd", 1), "phase:landing", ("gear", 2)]
    write_session(folder / "a.csv", whole, participant=HOSTILE, condition=HOSTILE, notes=HOSTILE)
    cut = write_session(folder / "cut.csv", whole[:4], participant="P2", condition=HOSTILE)
    cut.write_bytes(cut.read_bytes()[:-150])
    write_session(folder / "unseen.csv", [("lost", 2)], participant="P3", condition="other")
    (folder / "empty.csv").touch()
    (folder / "0007").mkdir()
    (folder / "0007" / "samples.mcap").write_bytes(b"rubbish")
    return folder / "results", run("analyse", folder, "--rig", rig, "--out", folder / "results")


def test_what_is_damaged_or_missing_is_named_and_the_rest_is_analysed(troubled):
    out, result = troubled
    assert "Analysed 3 of 5 sessions" in result.stdout
    assert "Analysing 5 of 5" in result.stderr
    report = (out / "report.html").read_text("utf-8")
    for problem in (
        "cut: is cut short",
        "empty: not analysed: has no column",
        "samples.mcap: is empty or damaged",
        "cut: has no phase &#34;landing&#34;",
        "unseen: has no gaze at all",
        "participant P3: has no data",
    ):
        assert problem in report
    assert values(pl.read_csv(out / "areas.csv"), "dwell_s dwell_share", session="a", phase="landing", area="gear") == [
        2,
        1,
    ]


def test_the_first_columns_are_fixed(troubled):
    areas, transitions = ((troubled[0] / name).read_text("utf-8") for name in ("areas.csv", "transitions.csv"))
    assert areas.startswith("session,participant,condition,phase,area,dwell_s,dwell_share,glances,first_look_s,")
    assert transitions.startswith("session,phase,from_area,to_area,count,")


def test_names_and_markers_stay_text(troubled):
    out, _ = troubled
    assert "<script" not in (out / "report.html").read_text("utf-8")
    assert any("<script>" in "".join(ElementTree.fromstring(each).itertext()) for each in figures(out / "report.html"))
    for table in out.glob("*.csv"):
        for separator in ",;":
            cells = [
                cell for line in csv.reader(io.StringIO(table.read_text("utf-8")), delimiter=separator) for cell in line
            ]
            assert not [cell for cell in cells if cell.startswith(("=", "@"))]
    assert "'=cmd();'@x" in (out / "events.csv").read_text("utf-8")


def test_results_are_not_taken_for_sessions_and_replace_only_their_own_kind(troubled, rig, tmp_path):
    out, _ = troubled
    assert len(analyse(out.parent, rig=rig).sessions) == 5
    shutil.copytree(out, tmp_path / "out")
    (tmp_path / "out" / "participants.csv").write_text("participant,age\nP1,41\n")
    with pytest.raises(GazeError, match=r"participants\.csv: exists already, and would be lost"):
        analyse(out.parent / "a.csv", tmp_path / "out")


def test_a_recording_and_its_export_give_the_same_and_count_once(recording, tmp_path):
    run("export", recording, "--out", tmp_path / "0001.csv")
    original = analyse(recording).areas
    assert_frame_equal(original, analyse(str(tmp_path / "0001.csv"), rig=recording / "rig.toml").areas, abs_tol=1e-6)
    without_rig = analyse([tmp_path / "0001.csv", tmp_path / "0001.markers.csv"]).areas
    shared = without_rig.join(original, ["phase", "area"])
    assert len(shared) == len(without_rig) > 6
    assert shared["dwell_s"].to_list() == approx(shared["dwell_s_right"].to_list())
    assert "holds the same recording" in analyse([recording, tmp_path]).problems[0]


def test_an_area_that_is_edited_in_a_recordings_rig_takes_effect(tmp_path):
    folder = shutil.copytree(RELEASED / "recording", tmp_path / "recording")
    before = (folder / "samples.mcap").read_bytes()
    assert analyse(folder).areas["area"].to_list() == ["screen 1", "screen 2", "screen 3"]
    with (folder / "rig.toml").open("a") as file:
        file.write('\n[[areas]]\nname = "compass"\nscreen = 2\ncentre_px = [900, 800]\nradius_px = 50\n')
    run("export", folder, "--out", tmp_path / "again.csv")
    for session in folder, tmp_path / "again.csv":
        assert read_session(session).samples["areas"].to_list()[:3] == ["compass", None, "compass"]
    assert analyse(folder).areas.filter(area="compass")["dwell_s"].item() > 0.06
    assert (folder / "samples.mcap").read_bytes() == before


def test_a_table_that_a_spreadsheet_has_sorted_and_saved_gives_the_same(tmp_path, rig):
    clean = write_session(tmp_path / "a" / "p.csv", ["phase:cruise", ("map", 1), ("blink", 0.2), ("pfd", 1), "alarm"])
    (tmp_path / "b").mkdir()
    for path in clean.parent.iterdir():
        header, *rows = path.read_text().replace('"', "").replace(",", ";").replace(".", ",").splitlines()
        (tmp_path / "b" / path.name).write_text(
            "\r\n".join(["Flight 1;;", header.upper(), *sorted(rows), ";;"]), "utf-8-sig"
        )
    assert_frame_equal(analyse(clean, rig=rig).areas, analyse(tmp_path / "b", rig=rig).areas)


def test_the_simulated_study_says_so_and_shows_what_was_put_into_it(tmp_path, monkeypatch):
    monkeypatch.setattr(pilots, "PILOTS", 2)
    said = run("demo-study", "--out", tmp_path, "--no-browser", "--seconds", 0).stdout
    assert "The player is at http://127.0.0.1:" in said
    report = (tmp_path / "results" / "report.html").read_text("utf-8")
    assert "This study is simulated" in report
    assert "Damaged or missing" not in report
    assert re.search(r"by -2\.[45]\d° of yaw and \+1\.[45]\d° of pitch", report)
    differences = pl.read_csv(tmp_path / "results" / "differences.csv")
    assert row(differences, phase="cruise", area="attitude", measure="dwell_share")["difference"] < -0.15


def test_a_recording_of_pictures_alone_is_tracked(tmp_path):
    flight = Path(pilots.__file__).parents[2] / "demo" / "calibration"
    for name in "left", "centre", "right":
        (tmp_path / name).mkdir()
        for frame in range(4):
            shutil.copy(flight / name / "00013.jpg", tmp_path / name / f"{frame}.jpg")
    shutil.copy(flight / "rig.toml", tmp_path)
    rows = [f"{n},{name},{n * 50_000_000},{n}" for n in range(4) for name in ("left", "centre", "right")]
    (tmp_path / "frames.csv").write_text("\n".join(["frame,camera,time_ns,index", *rows, ""]))
    found = analyse(tmp_path)
    assert values(found.areas, "dwell_s", area="screen 2") == approx([0.2])
    assert "with no profile" in found.problems[0]


def test_a_table_without_areas_or_screens_asks_for_a_rig(tmp_path):
    assert "give a rig" in analyse(write_session(tmp_path / "a.csv", [("map", 1)])).problems[0]


def test_stills_are_refused_with_the_cause():
    with pytest.raises(GazeError, match="stills have none"):
        analyse(RELEASED.parents[1] / "pinned" / "stills.csv")


def test_a_screens_picture_lies_where_its_pixels_are_seen(recording):
    layout = Layout(rig := Rig.load(recording / "rig.toml"))
    picture = np.zeros((20, 96, 3), np.uint8)
    picture[:10, :24] = 255  # the top of the curved screen's left quarter: from -60° to -30°
    backdrop, ((left, bottom), (right, top)) = layout.backdrop({4: picture}), layout.bounds_deg
    rows, columns = np.nonzero(backdrop[..., 0])
    assert left + np.array([columns.min(), columns.max()]) * (right - left) / backdrop.shape[1] == approx(
        [-60, -30], abs=0.5
    )
    assert top - rows.max() * (top - bottom) / len(backdrop) == approx(rig.screen(4).bearing.pitch_deg, abs=0.5)


def test_a_sessions_report_has_its_screens_picture_under_the_heat_map(recording, tmp_path):
    folder = shutil.copytree(recording, tmp_path / "0001")
    Image.new("RGB", (64, 48), (200, 0, 200)).save(folder / "screen-2.png")
    (folder / "screen-3.png").write_text("no picture")
    assert "screen-3.png: is not a readable image" in analyse(folder, tmp_path / "out").problems[0]
    _, maps = figures(tmp_path / "out" / "report.html")
    first = Image.open(io.BytesIO(base64.b64decode(re.search(rb'png;base64,([^"]+)', maps)[1])))
    assert (np.asarray(first) == (140, 0, 140, 255)).all(axis=-1).mean() > 0.05


@pytest.mark.parametrize(
    ("name", "content", "expected"),
    [
        ("a.Markers.CSV", "text,time_s\ngear,1568\n", ["gear"]),
        ("a.markers.csv", '"text","time_s"\n"# 3 engine","1568"\n', ["# 3 engine"]),
        ("a.markers.csv", "text;time_s\n# by Ann; 2 Jan\n# 3 engine;1568,5\n", ["# 3 engine"]),
        ("a.markers.csv", "time_s,text\n1568,leg 10\n1569,leg 1", ["leg 10", "leg 1"]),
        ("a.markers.csv", "\ufeff\r\n", []),
    ],
)
def test_no_marker_is_lost_from_a_file_as_people_save_it(tmp_path, name, content, expected):
    (tmp_path / name).write_bytes(content.encode())
    assert read_session(write_session(tmp_path / "a.csv", [("pfd", 0.1)])).markers["text"].to_list() == expected


def test_an_export_of_the_release_counts_once_with_its_recording():
    folder = Path(__file__).parents[1] / "released/session"
    found = analyse([folder / "recording", folder / "session.csv"])
    assert found.sessions["remarks"][1] == "it holds the same recording as recording"


def test_a_table_without_the_eyes_position_says_so(tmp_path, rig):
    path = write_session(tmp_path / "a.csv", [("pfd", 2)])
    pl.read_csv(path).drop("^eye_.*$").write_csv(path)
    assert "100 samples lack the eyes' position" in analyse(path, rig=rig).problems[0]
