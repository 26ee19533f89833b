import base64
import shutil
from pathlib import Path

import numpy as np
import pytest

from cockpit_gaze.api import gaze_pb2 as pb
from cockpit_gaze.errors import GazeError
from cockpit_gaze.player import Playback
from cockpit_gaze.player.pictures import PictureReader
from cockpit_gaze.player.playback import lanes
from cockpit_gaze.rig import Rig, ScreenPoint
from cockpit_gaze.rig.saving import rig_of
from cockpit_gaze.web.cockpit import AreaChange
from tests.player.recordings import LOW, MIDDLE, on_clock, record
from tests.recordings import DEMO, copy_stills

RELEASED = Path(__file__).parents[1] / "released/session"


def seen(playback, time_s, trail_s=0, seat=0):
    return playback.moment(time_s, trail_s).seats[seat]


def box(name, was=None, corners=((900, 500), (1000, 600))):
    area = {"name": name, "groups": [], "display": "screen 2", "shape": "rectangle", "points": corners}
    return AreaChange(was=was, area=area)


def shares(playback, label, columns=7):
    lane = next(each for each in lanes(playback, 0, playback.duration_s, columns) if each["label"] == label)
    return list(base64.b64decode(lane["shares"]))


def test_a_gaze_is_shown_only_while_it_was_measured(recording):
    playback = Playback.open(recording)
    for time_s, target in {1: MIDDLE, 1.999: MIDDLE, 2: LOW, 4.99: MIDDLE, 7: LOW}.items():
        look = seen(playback, time_s).look
        assert look.display == "screen 2"
        assert look.point == pytest.approx((target.x_px, target.y_px), abs=0.01)
    for time_s, reason in {3: "no face", 3.99: "no face", 5.01: "no sample", 5.99: "no sample"}.items():
        seat = seen(playback, time_s)
        assert (seat.summary, seat.measured, seat.look.point, seat.look.ray_end) == (reason, False, None, None)
    assert shares(playback, "Data loss") == [0, 0, 0, 255, 0, 255, 0]


def test_a_scan_path_is_not_joined_across_lost_time_and_does_not_look_ahead(recording):
    playback = Playback.open(recording)
    path = seen(playback, 6.5, trail_s=60).scan_path
    assert [each.joined for each in path] == [False, False, True, False, False]
    assert path[-1].duration_s == pytest.approx(0.5, abs=0.001)
    assert len(seen(playback, 2.5, trail_s=1).scan_path) == 2


def test_steps_go_from_sample_to_sample_and_over_a_gap(recording):
    playback = Playback.open(recording)
    found = [playback.stepped(*each) for each in ((0, -1), (0.03, 1), (4.98, 1), (6, -1), (7, 5))]
    assert found == pytest.approx([0, 0.04, 6, 4.98, 6.98])


def test_the_study_corrects_the_gaze_and_names_what_it_excludes(recording):
    recording.with_name("study.toml").write_text("""
        [[corrections]]
        session = "0001"
        looked_at = { screen = 2, pixel = [1060, 540], start_s = 1.1, end_s = 1.9 }
        [[exclusions]]
        session = "0001"
        start_s = 6
        reason = "a phone rang"
    """)
    playback = Playback.open(recording)
    assert seen(playback, 4.5).look.point == pytest.approx((1060, 540), abs=0.5)
    assert seen(playback, 6.5).summary == "screen 2 (excluded: a phone rang)"
    assert shares(playback, "Excluded") == [0] * 6 + [255]
    assert "corrected" in playback.notices[0]


def test_areas_go_into_the_study_with_the_rigs_own_and_the_last_one_stays_deleted(rig, tmp_path):
    own = {"name": "own", "screen": 1, "top_left_px": (0, 0), "size_px": (10, 10)}
    folder = record(tmp_path / "0001", rig_of(dict(rig) | {"areas": [own]}))
    before = {path: path.read_bytes() for path in folder.iterdir()}
    playback = Playback.open(folder).with_change(box("dial"))
    assert shares(playback, "dial") == [0, 255, 0, 0, 255, 0, 0]

    study = tmp_path / "study.toml"
    study.write_text(f'title = "typed since" # and a comment\n{study.read_text()}')
    playback = playback.with_change(box("gauge", was="dial"))
    assert [area.name for area in Playback.open(folder).rig.areas] == ["own", "gauge"]
    text = study.read_text()
    assert '"typed since" # and a comment' in text
    for change, cause in ((box("OWN"), '2 areas are named "own"'), (box("x", was="dial"), 'no area "dial"')):
        with pytest.raises(GazeError, match=cause):
            playback.with_change(change)
    assert study.read_text() == text

    for name in ("own", "gauge"):
        playback = playback.with_change(AreaChange(was=name, area=None))
    assert Playback.open(folder).rig.areas == []
    assert [area.name for area in playback.with_change(box("again")).rig.areas] == ["again"]
    assert {path: path.read_bytes() for path in folder.iterdir()} == before


def test_an_area_that_a_correction_is_measured_on_is_kept(recording):
    playback = Playback.open(recording).with_change(box("dial"))
    with playback.study_file.open("a") as file:
        file.write('[[corrections]]\nsession = "0001"\nlooked_at = { area = "Dial", start_s = 1, end_s = 2 }\n')
    for change in (box("gauge", was="dial"), AreaChange(was="dial", area=None)):
        with pytest.raises(GazeError, match='is measured on "dial"'):
            playback.with_change(change)
    assert seen(playback.refreshed(), 1.5).look.point == pytest.approx((950, 550), abs=0.5)


def test_a_released_recording_plays_with_its_pictures():
    playback = Playback.open(RELEASED / "recording")
    assert seen(playback, 0).look.point == pytest.approx((913.1, 815.5), abs=0.1)
    reader = PictureReader(playback, faces=True)
    faces = [reader.at(playback.moment(time_s, 0)).faces[0] for time_s in (0, 0.04, 0.07)]
    reader.close()
    assert [face is not None for face in faces] == [True, False, True]


def test_what_is_damaged_is_named_and_the_rest_plays(recording, tmp_path):
    log = recording / "samples.mcap"
    data = log.read_bytes()
    log.write_bytes(data[: [at for at in range(len(data)) if data.startswith(b"\x28\xb5\x2f\xfd", at)][4]])
    playback = Playback.open(recording)
    assert playback.duration_s == pytest.approx(3)
    assert "is cut short" in playback.notices[0]

    folder = shutil.copytree(RELEASED / "recording", tmp_path / "released")
    (folder / "centre/0000000.jpg").write_bytes(b"no picture")
    reader = PictureReader(playback := Playback.open(folder), faces=True)
    first, last = (reader.at(playback.moment(time_s, 0)) for time_s in (0, 0.07))
    reader.close()
    assert "0000000.jpg: is not a readable image" in first.trouble
    assert (last.trouble, last.faces[0].ndim) == (None, 2)


def test_pictures_without_samples_are_tracked_and_stills_get_no_scan_path(tmp_path):
    playback = Playback.open(copy_stills(tmp_path / "stills"))
    assert [seen(playback, playback.stepped(0, n)).look.display for n in range(3)] == [f"screen {n}" for n in "123"]
    assert seen(playback, playback.duration_s, trail_s=60).scan_path == []
    assert "unrelated stills" in playback.notices[0]
    assert "no profile" in playback.notices[1]


def test_two_seats_play_together_each_from_its_own_place(rig, tmp_path):
    seats = [
        {"name": "left", "eye_point_mm": (-200, 0, 0), "cameras": ["left"]},
        {"name": "co-pilot", "eye_point_mm": (200, 0, 0), "cameras": ["centre", "right"]},
    ]
    crew = rig_of(dict(rig) | {"seats": seats})
    for (seat, own), target in zip(crew.by_seat().items(), (MIDDLE, LOW), strict=True):
        record(tmp_path / "study/0001" / seat, own, [target], seat=seat, recording="0001")
    playback = Playback.open(tmp_path / "study").with_change(box("dial"))
    looks = [each.look for each in playback.moment(0.5, 0).seats]
    assert [(look.eye, list(look.areas)) for look in looks] == [([-200, 0], ["dial"]), ([200, 0], [])]
    assert (playback.study_file, len(playback.rig.cameras)) == (tmp_path / "study/study.toml", 3)
    assert (shares(playback, "left: dial", 1), shares(playback, "co-pilot: dial", 1)) == ([255], [0])


def test_the_ray_ends_on_a_curved_screen_and_on_a_panel(tmp_path):
    rig = Rig.load(DEMO.parent / "analysis/demo/rig.toml")
    playback = Playback.open(record(tmp_path / "0001", rig, [ScreenPoint(4, 3000, 100), np.array([10, -20, -680])]))
    curved, panel = (seen(playback, time_s).look for time_s in (0, 1))
    assert (curved.display, np.hypot(*curved.ray_end)) == ("screen 4", pytest.approx(2000, abs=5))
    assert (panel.display, panel.ray_end) == ("panel mode panel", [10, -680])
    assert panel.point == pytest.approx((200, 20), abs=0.01)


def test_a_stretch_is_checked(recording):
    playback = Playback.open(recording)
    assert playback.stretch(None, 99) == pytest.approx((0, 7))
    assert playback.stretch(1, 2, "<I>Landing</i>") == pytest.approx((5, 6))
    for arguments, cause in {
        (8, None): "within the 7.0 s",
        (2, 1): "start before",
        (0, 1, "taxi"): "it has cruise",
    }.items():
        with pytest.raises(GazeError, match=cause):
            playback.stretch(*arguments)


def test_a_folder_of_several_recordings_or_of_none_is_explained(recording, rig, tmp_path):
    record(recording.with_name("0002"), rig, [MIDDLE])
    (tmp_path / "empty").mkdir()
    for name, cause in {
        "study": "holds 2 recordings",
        "empty": "no folder with a rig.toml",
        "gone": "no such file",
    }.items():
        with pytest.raises(GazeError, match=cause):
            Playback.open(tmp_path / name)


def test_a_variable_holds_until_the_next_but_never_through_a_gap(rig, tmp_path):
    heights_ft = {0.5: 900, 1.2: 700, 1.6: 800, 4.5: 300}
    entries = [pb.Variables(time_ns=on_clock(at), names="height_ft", values=[ft]) for at, ft in heights_ft.items()]
    entries.append(pb.Variables(time_ns=on_clock(2.5), gap="paused"))
    playback = Playback.open(record(tmp_path / "0001", rig, entries=entries))
    values = [playback.moment(time_s, 0).variables["height_ft"] for time_s in (0, 1.2, 2.4, 3, 7)]
    assert values == [None, 700, 800, None, 300]
    band = lanes(playback, 0, 7, 7)[-1]
    assert band["low"] == [None, 700, None, None, None, 300, 300]
    assert (band["high"][1], band["range"]) == (900, [300, 900])
    assert playback.notices == ["Gaps in the flight data: 1, of 2.0 s in all (paused)"]
