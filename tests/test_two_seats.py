"""Captain and first officer, through real tracking of the demo's rendered pilot."""

import re
import shutil
import tomllib
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import partial

import cv2
import numpy as np
import pytest
from typer.testing import CliRunner

from cockpit_gaze import GazeError, Rig, Tracker, read_session
from cockpit_gaze.capture import FrameSet, Recording
from cockpit_gaze.cli import app
from cockpit_gaze.clients import GazeClient, ScreenPoint, now_ns
from cockpit_gaze.library.tracker import load_pipeline
from cockpit_gaze.recorder.recorder import Recorder
from cockpit_gaze.rig.saving import rig_of, rig_toml
from cockpit_gaze.rig.screen import CORNERS
from cockpit_gaze.server import ProfileStore
from cockpit_gaze.server.pipeline import Pipeline
from cockpit_gaze.server.profiles import Profiles
from tests.recordings import DEMO, rows, true_eye_mm, write_image
from tests.service import PERIOD_NS, running, serving, until

SEATS_MM = {"captain": -300, "First Officer": 300}
CAPTAIN, OFFICER = SEATS_MM
PX_PER_MM = 2.85  # in the demo's centre camera, at the pilot
NOISE = np.random.default_rng(0).integers(0, 5, (1100, 3500), np.uint8)


def moved(point_mm, x_mm):
    return [point_mm[0] + x_mm, *point_mm[1:]]


def cockpit(rig, cameras, lamps_mm=()):
    """Each seat has a copy of these cameras and lamps before it. The screens are before the first officer."""
    seats, copies = [], []
    for seat, x_mm in SEATS_MM.items():
        own = [
            each.model_dump() | {"name": f"{seat} {each.name}", "position_mm": moved(each.position_mm, x_mm)}
            for each in cameras
        ]
        names, lamps = [each["name"] for each in own], [moved(each, x_mm) for each in lamps_mm]
        seats.append({"name": seat, "eye_point_mm": (x_mm, 0, 0), "cameras": names, "lamps_mm": lamps})
        copies += own
    screens = [each.model_dump() | {key: moved(getattr(each, key), 300) for key in CORNERS} for each in rig.screens]
    return rig_of({"screens": screens, "cameras": copies, "seats": seats})


@pytest.fixture(scope="module")
def two(rig):
    return cockpit(rig, rig.cameras, rig.lamps_mm)


@pytest.fixture(scope="module")
def anna(rig, two, still_targets, tmp_path_factory):
    """The first officer's profile, from a folder that lacks the captain's pictures but lists targets for both."""
    folder = tmp_path_factory.mktemp("calibration")
    (folder / "rig.toml").write_text(rig_toml(two))
    for camera in rig.cameras:
        shutil.copytree(DEMO / "calibration" / camera.name, folder / f"{OFFICER} {camera.name}")
    own = [f"{OFFICER},{frame},2,{still_targets[frame].x_px},{still_targets[frame].y_px}" for frame in range(9, 18)]
    (folder / "targets.csv").write_text("\n".join(["seat,frame,screen,x_px,y_px", "captain,9,1,0,0", *own, ""]))
    path = tmp_path_factory.mktemp("people") / "anna.json"
    options = ["--recording", str(folder), "--seat", OFFICER, "--out", str(path)]
    told = CliRunner().invoke(app, ["calibrate", "person", *options], catch_exceptions=False).stdout
    assert float(re.search(r"9 targets.* and ([\d.]+)° after", told)[1]) < 1
    return path


def both(captain, officer):
    return {
        f"{seat} {name}": image
        for seat, own in {CAPTAIN: captain, OFFICER: officer}.items()
        for name, image in own.images.items()
    }


def test_a_seats_rig_survives_its_file_and_the_whole_needs_a_seat(two):
    own = two.for_seat("first officer")
    assert (own.eye_point_mm.tolist(), len(own.cameras), own.lamps_mm[2]) == ([300, 0, 0], 3, (150, -215, -700))
    assert Rig.model_validate(tomllib.loads(rig_toml(two))) == two
    assert Rig.model_validate(tomllib.loads(rig_toml(own))) == own.model_copy(update={"other_cameras": []})
    with pytest.raises(GazeError, match='several seats; choose one of "captain", "First Officer"'):
        Tracker(two)
    with pytest.raises(GazeError, match='no seat "pilot"'):
        Tracker(two, seat="pilot")


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"name": "Captain"}, '2 seats are named "captain"'),
        ({"name": "../up"}, "cannot name a seat"),
        ({"eye_point_mm": (0.3, 0, 0)}, "300 mm apart"),
        ({"eye_point_mm": (300, 0, -2000)}, "away from the seat"),
        ({"cameras": ["First Officer left"]}, '"First Officer centre" belongs to no seat'),
        ({"cameras": ["nose"]}, 'has camera "nose", which the rig does not have'),
    ],
)
def test_impossible_seats_are_refused(two, change, cause):
    with pytest.raises(GazeError, match=cause):
        rig_of(dict(two) | {"seats": [two.seats[0], two.seats[1].model_dump() | change]})


def test_each_seat_measures_what_a_rig_of_its_own_would(rig, two, stills):
    pictures = both(stills[4], stills[22])
    for (seat, x_mm), still in zip(SEATS_MM.items(), (stills[4], stills[22]), strict=True):
        alone, sample = Tracker(rig).track(still.images), Tracker(two, seat=seat).track(pictures)
        assert (sample.seat, sample.method, sample.camera) == (seat, alone.method, f"{seat} {alone.camera}")
        assert sample.eye_position_mm == pytest.approx(moved(alone.eye_position_mm, x_mm), abs=1)
        assert sample.gaze.direction() == pytest.approx(alone.gaze.direction(), abs=0.01)


class TestNeitherIsTakenForTheOther:
    """Copies of the pilot are put at places across the cockpit, in each camera that would see them."""

    @pytest.fixture(params=["a camera each", "one camera for both"])
    def crew(self, request, rig, stills):
        two, picture = cockpit(rig, rig.cameras[1:2]), stills[13].images["centre"]
        if request.param == "one camera for both":
            wide = rig.cameras[1].model_dump() | {"size_px": (3200, 1024), "centre_px": (1599.5, 511.5)}
            seats = [each.model_dump() | {"cameras": ["centre"]} for each in two.seats]
            two = rig_of(dict(two) | {"cameras": [wide], "seats": seats})
        trackers = [Tracker(two, seat=seat) for seat in SEATS_MM]
        own_x_mm = true_eye_mm(rows(DEMO / "calibration/targets.csv")[13])[0]
        rng = np.random.default_rng(0)

        def seen(time_s, *places_mm):
            """Where each seat has its person, to the nearest of these places."""
            images = {}
            for camera in two.cameras:
                (width, height), (x, y) = camera.size_px, rng.integers(0, 70, 2)
                images[camera.name] = image = np.zeros((height, width), np.uint8)
                for x_mm in places_mm:
                    shift_px = round((width - 1280) / 2 - PX_PER_MM * (x_mm - camera.position_mm[0] - own_x_mm))
                    np.maximum(
                        image,
                        cv2.warpAffine(picture, np.float32([[1, 0, shift_px], [0, 1, 0]]), (width, height)),
                        out=image,
                    )
                cv2.add(image, NOISE[y : y + height, x : x + width], image)
            seen.samples = [tracker.track(images, round(time_s * 1e9)) for tracker in trackers]
            eyes = [each.eye_position_mm for each in seen.samples]
            return [eye and min(places_mm, key=lambda x_mm: abs(x_mm - eye.x_mm)) for eye in eyes]

        return seen

    def test_when_either_seat_is_empty(self, crew):
        assert crew(0, -300, 300) == [-300, 300]
        assert [crew(time_s, 300) for time_s in (1, 10)] == [[None, 300]] * 2
        assert (crew.samples[0].status, crew.samples[0].warnings) == ("no_face", ())
        assert [crew(time_s, -300) for time_s in (11, 20)] == [[-300, None]] * 2

    def test_when_one_leans_towards_the_other(self, crew):
        for step, x_mm in enumerate((300, 200, 100, 0, -80, 100, 300)):
            captain, officer = crew(step / 5, -300, x_mm)
            assert captain == -300
            assert officer in (x_mm, None)
        assert officer == 300

    def test_when_one_leans_right_into_the_empty_seat(self, crew):
        places_mm = 300, 240, 180, 100, 0, -100, -200, -280, -280, -100, 100, 300
        for step, x_mm in enumerate(places_mm):
            assert crew(step / 2, x_mm)[0] is None
            if x_mm == -280:
                assert [each.cause for each in crew.samples[0].warnings] == ["neighbour_leaning"]
        assert crew(6, -300, 300) == [-300, 300]

    @pytest.mark.parametrize("crew", ["a camera each"], indirect=True)
    def test_however_long_one_stays_in_the_other_seat_until_both_have_been_empty(self, crew):
        assert [crew(step / 2, x_mm)[0] for step, x_mm in enumerate((300, 180, -300))] == [None] * 3
        assert [crew(22, -300), crew(40), crew(41, -300)] == [[None, None]] * 3
        assert [crew(62), crew(63, -300)] == [[None, None], [-300, None]]


def test_one_service_streams_and_records_each_seat_with_its_own_profile(two, stills, anna, tmp_path, in_process):
    recorder, pipelines = Recorder(tmp_path / "out", two), []
    for own in two.by_seat().values():
        store = ProfileStore(partial(load_pipeline, own), anna.parent)
        pipelines.append(Pipeline(Profiles(store.load(None), store), recorder, ()))
    with (
        closing(recorder),
        running(pipelines) as (server, feed),
        GazeClient(server.address) as captain,
        GazeClient(server.address, seat="first officer") as officer,
        GazeClient(server.address, seat="navigator") as nobody,
        ThreadPoolExecutor(2) as pool,
    ):
        with pytest.raises(GazeError, match="no seat 'navigator'; the service has captain, First Officer"):
            nobody.status()
        for option, cause in {"P1": "names no seat", "captain=P2": "one participant is named for two seats"}.items():
            with pytest.raises(GazeError, match=cause):
                in_process(
                    "record",
                    "start",
                    "--participant",
                    option,
                    "--participant",
                    "first officer=P2",
                    "--address",
                    server.address,
                )
        with pytest.raises(GazeError, match="was made in another rig"):
            captain.set_profile("anna")
        officer.set_profile("anna")
        assert [(each.status().seat, each.status().profile) for each in (captain, officer)] == [
            (CAPTAIN, None),
            (OFFICER, "anna"),
        ]
        started = officer.start_recording(
            participant="P2", participants={"Captain": "P1"}, condition="night", video=True
        )
        firsts = [pool.submit(next, client.gaze()) for client in (captain, officer)]
        until(lambda: server.status().clients == 2)
        start_ns = now_ns()
        feed(*(FrameSet(n, start_ns + n * PERIOD_NS, both(stills[4 + n], stills[21 + n])) for n in range(2)))
        assert [(each.result().seat, each.result().gaze.yaw_deg > 0) for each in firsts] == [
            (CAPTAIN, False),
            (OFFICER, True),
        ]
        assert captain.mark("phase:approach")
        officer.store_target(ScreenPoint(3, 5, 5), start_ns)
        assert (captain.stop_recording().targets, officer.stop_recording().targets) == (0, 1)

    folder = (tmp_path / "out" / started.folder).parent
    left, right = (read_session(folder, seat=seat) for seat in SEATS_MM)
    assert [(each.recording, each.seat, each.participant, each.condition) for each in (left, right)] == [
        (folder.name, CAPTAIN, "P1", "night"),
        (folder.name, OFFICER, "P2", "night"),
    ]
    assert left.samples["time_s"].to_list() == right.samples["time_s"].to_list()
    assert left.markers.rows() == right.markers.rows() != []
    with pytest.raises(GazeError, match="holds 2 recordings"):
        read_session(folder)
    with pytest.raises(GazeError, match="a profile is one person's"):
        in_process("track", folder.parent, "--profile", anna, "--out", tmp_path / "all")
    for live in (left, right):
        in_process("track", folder.parent, "--seat", live.seat, "--out", tmp_path / "again.csv")
        again = read_session(tmp_path / "again.csv")
        assert again.seat == live.seat
        assert again.samples["gaze_yaw_deg"].to_list() == pytest.approx(live.samples["gaze_yaw_deg"].to_list(), abs=1)


def test_serve_gives_each_seat_its_profile_and_participant(two, stills, anna, tmp_path):
    (folder := tmp_path / "pictures").mkdir()
    (folder / "rig.toml").write_text(rig_toml(two))
    for name, image in both(stills[4], stills[22]).items():
        (folder / name).mkdir()
        write_image(folder / name / "0.jpg", image)
    assert len(next(Recording(folder, CAPTAIN).frame_sets()).images) == 6  # to tell who leans across
    options = (
        "--profile",
        f"{OFFICER}={anna}",
        "--participant",
        "captain=P1",
        "--record",
        tmp_path / "out",
    )
    with serving("--recording", folder, *options) as (process, address), GazeClient(address, seat=OFFICER) as client:
        status = client.status()
        assert (status.seats, status.profile, len(status.cameras)) == ((CAPTAIN, OFFICER), "anna", 3)
        assert [each.eye_position_mm.x_mm > 150 for each in client.gaze()] == [True]
        assert process.wait(60) == 0
    assert read_session(tmp_path / "out", seat=CAPTAIN).participant == "P1"
