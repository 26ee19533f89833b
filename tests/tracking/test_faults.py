"""Each fault gives the right gaze, no gaze, or an uncertainty that covers the error, and its cause is named."""

import io
from dataclasses import replace

import av
import cv2
import numpy as np
import pytest

from cockpit_gaze.api import Cause, Status
from cockpit_gaze.api.sample import row_of
from cockpit_gaze.capture import FrameSet
from cockpit_gaze.capture.watchdog import REPEATED
from cockpit_gaze.clients import GazeClient
from cockpit_gaze.rig import Camera
from cockpit_gaze.rig.geometry import angle_between_deg
from cockpit_gaze.tracking import TrackingPipeline
from cockpit_gaze.tracking.baseline import CalibrationBaseline
from cockpit_gaze.tracking.frozen import FreezeCheck
from cockpit_gaze.tracking.sample import message_of
from tests.faults import bumped, changed, mirrored, only, turned
from tests.recordings import DEMO, rows, true_gaze
from tests.service import PERIOD_NS, retimed, running

FLIGHT = rows(DEMO / "flight/targets.csv")
NOISE = np.random.default_rng(0).normal(0, 1.5, (1124, 1280)).round().astype(np.int8)


def causes(sample):
    return [(each.cause, each.camera) for each in sample.warnings]


def assert_honest(rig, samples):
    for sample in samples:
        truth = FLIGHT[sample.frame]
        if float(truth["blink"]) == 1:
            assert sample.gaze is None
        elif sample.gaze and not float(truth["blink"]):
            error_deg = angle_between_deg(sample.gaze.direction, true_gaze(rig, truth))
            assert error_deg < max(2, 3 * sample.gaze.uncertainty_deg), sample.frame


def video(pictures, period_ns=PERIOD_NS, camera="centre"):
    return [FrameSet(number, number * period_ns, {camera: each}) for number, each in enumerate(pictures)]


def noisy(picture, count):
    return [cv2.add(picture, NOISE[row : row + 1024], dtype=cv2.CV_8U) for row in range(count)]


def compressed(pictures):
    with av.open(data := io.BytesIO(), "w", "matroska") as file:
        stream = file.add_stream("libx264", rate=30, options={"crf": "20", "preset": "ultrafast", "g": "12"})
        stream.codec_context.height, stream.codec_context.width = pictures[0].shape
        for picture in pictures:
            file.mux(stream.encode(av.VideoFrame.from_ndarray(picture, format="gray")))
        file.mux(stream.encode())
    with av.open(io.BytesIO(data.getvalue())) as file:
        return [frame.to_ndarray(format="gray") for frame in file.decode(video=0)]


def test_a_healthy_flight_has_no_warning_and_few_surveys(rig, flight, profile):
    samples = list(map(TrackingPipeline(rig, profile).track, flight))
    assert not any(sample.warnings for sample in samples)
    assert max(sample.gaze.uncertainty_deg for sample in samples if sample.gaze) < 4
    assert 2 < sum(sample.survey is not None for sample in samples) < 12


class TestFrozen:
    @pytest.mark.parametrize("kind", ["exact", "compressed", "circling", "with a clock"])
    def test_the_others_take_over_until_it_moves_again(self, rig, flight, profile, kind):
        pictures = [flight[17 + (number % 3 if kind == "circling" else 0)].images["left"] for number in range(26)]
        pictures = compressed(pictures) if kind == "compressed" else pictures
        if kind == "with a clock":
            pictures = [
                cv2.putText(each.copy(), f"12:00:{n}", (20, 60), 0, 1.5, 255, 4) for n, each in enumerate(pictures)
            ]
        frozen = [
            replace(each, images=each.images | {"left": own}) for each, own in zip(flight[17:], pictures, strict=False)
        ]
        *samples, after = map(TrackingPipeline(rig, profile).track, [*frozen, flight[43]])
        assert_honest(rig, samples)
        assert all(causes(sample) == [(Cause.CAMERA_FROZEN, "left")] for sample in samples[12:])
        assert (samples[-1].status, after.warnings) == (Status.OK, ())

    def test_a_lone_camera_leaves_no_gaze(self, rig, flight):
        samples = list(
            map(TrackingPipeline(only(rig, "left")).track, video([flight[0].images["left"]] * 14, camera="left"))
        )
        assert [sample.status for sample in samples[10:]] == [Status.NO_FRAMES] * 4
        assert row_of(message_of(samples[-1]))["warnings"] == "camera_frozen:left"

    @pytest.mark.parametrize(
        ("brightness", "fault", "expected"),
        [(1, REPEATED, [(Cause.CAMERA_FROZEN, "left")]), (0, REPEATED, []), (1, "unplugged: it is gone", [])],
        ids=["frozen", "covered", "unplugged"],
    )
    def test_a_live_camera_whose_repeats_capture_drops(self, rig, flight, brightness, fault, expected):
        first, back = (FrameSet(n, n * PERIOD_NS, {"left": brightness * flight[n].images["left"]}) for n in (0, 13))
        dropped = [FrameSet(n, n * PERIOD_NS, {}, faults={"left": fault}) for n in range(1, 13)]
        found = [causes(each) for each in map(TrackingPipeline(only(rig, "left")).track, [first, *dropped, back])]
        assert (found[:9], found[10:13], found[13]) == ([[]] * 9, [expected] * 3, [])

    def test_eyes_that_move_in_the_margin_where_a_clock_would_be_are_not(self, rig, flight):
        head, left = TrackingPipeline(rig).track(flight[17]).head, rig.cameras[0]
        shifted = Camera(**left.model_dump() | {"centre_px": (640, 100)})
        for camera, expected in (left, {"left"}), (shifted, set()):
            check = FreezeCheck(rig.model_copy(update={"cameras": [camera, *rig.cameras[1:]]}))
            frame_sets = changed(flight[17:26], lambda _: flight[17].images["left"], "left")
            assert [check.frozen(each, head) for each in frame_sets][-1] == expected

    def test_among_stills(self, rig, stills):
        check = FreezeCheck(rig)
        frame_sets = changed(stills[12:15], lambda _: stills[12].images["centre"], "centre")
        assert [check.frozen(each, None) for each in frame_sets] == [set(), {"centre"}, {"centre"}]

    def test_sitting_still_a_doubled_rate_and_a_reused_array_are_not(self, rig, flight):
        still, reused = noisy(flight[0].images["centre"], 30), np.zeros((1024, 1280), np.uint8)
        doubled = [each.images["centre"] for each in flight[:30] for _ in range(2)]
        for pictures in still, compressed(still), doubled:
            check = FreezeCheck(rig)
            for frames, picture in zip(video([reused] * 60), pictures, strict=False):
                reused[:] = picture
                assert not check.frozen(frames, None)


class TestMoved:
    @pytest.mark.parametrize(("name", "turn_deg"), [("centre", (2, 0, 0)), ("left", (0, 2, 0)), ("centre", (0, 8, 0))])
    def test_it_is_left_out_until_it_is_put_back(self, rig, flight, profile, name, turn_deg):
        tracker = TrackingPipeline(rig, profile)
        samples = list(map(tracker.track, [*flight[42:48], *bumped(flight[48:62], rig, name, turn_deg)]))
        assert_honest(rig, samples)
        assert causes(samples[-1]) == [(Cause.CAMERA_MOVED, name)]
        assert name not in [each.camera.name for each in samples[-1].head.observations]
        assert samples[-1].gaze.uncertainty_deg < 2
        *_, back = (tracker.track(replace(each, time_ns=each.time_ns * 5)) for each in flight[62:])
        assert back.warnings == ()

    def test_of_two_cameras_neither_is_blamed_unless_it_was_seen_to_jump(self, rig, flight, profile):
        pair, moved = only(rig, "left", "centre"), bumped(flight[:14], rig, "left", (2, 0, 0))
        *_, blind = map(TrackingPipeline(pair, profile).track, moved)
        assert causes(blind) == [(Cause.CAMERAS_DISAGREE, None)]
        assert blind.gaze.uncertainty_deg > 4
        *_, witness = map(TrackingPipeline(pair, profile).track, [*flight[:3], *moved[3:]])
        assert causes(witness) == [(Cause.CAMERA_MOVED, "left")]

    def test_the_errors_of_a_taped_rig_are_no_fault(self, rig, stills):
        frame_sets = bumped(bumped(stills[::3], rig, "left", (1, 0.5, 0)), rig, "centre", (0, -0.7, 0))
        samples = list(map(TrackingPipeline(rig, every_view=True).track, frame_sets))
        assert not any(sample.warnings for sample in samples)
        offsets_mm = CalibrationBaseline.of([sample.survey for sample in samples], 1.07).offsets_mm
        assert abs(offsets_mm["left"][1] - offsets_mm["centre"][1]) == pytest.approx(12, abs=3)

    def test_a_covered_camera_has_not_moved(self, rig, flight, profile):
        covered = [
            replace(each, images=each.images | {"centre": own})
            for each, own in zip(flight[3:], noisy(0 * flight[0].images["centre"], 10), strict=False)
        ]
        assert not any(sample.warnings for sample in map(TrackingPipeline(rig, profile).track, [*flight[:3], *covered]))

    def test_status_names_the_cause(self, rig, flight, profile):
        with running(TrackingPipeline(rig, profile)) as (server, feed), GazeClient(server.address) as client:
            feed(*retimed(bumped(flight[:10], rig, "centre", (3, 0, 0))))
            warning = client.status().warnings[-1]
        assert (warning.cause, warning.camera) == ("camera_moved", "centre")
        assert warning.text.startswith('camera "centre" has moved, and is not used')


class TestStranger:
    """The demo's pilot is a stranger to a profile that tells of other eyes, another head or another face."""

    @pytest.mark.parametrize(("head", "distance", "radius"), [(0.92, 0.92, 1), (1, 0.95, 1), (1, 1, 0.94)])
    def test_the_profile_is_set_aside(self, rig, flight, profile, head, distance, radius):
        corneas_mm = {
            name: np.multiply(each, (distance, radius)).tolist() for name, each in profile.baseline.corneas_mm.items()
        }
        eyes = profile.glints.eyes
        eyes = eyes.model_copy(update={"kappas_deg": np.add(eyes.kappas_deg, 2.5).tolist()})
        other = profile.model_copy(
            update={
                "head_size": head * profile.head_size,
                "glints": profile.glints.model_copy(update={"eyes": eyes}),
                "baseline": profile.baseline.model_copy(update={"corneas_mm": corneas_mm}),
            }
        )
        samples = list(map(TrackingPipeline(rig, other).track, flight[:14]))
        assert_honest(rig, samples)
        assert causes(samples[-1]) == [(Cause.WRONG_PROFILE, None)]
        *_, unaided = map(TrackingPipeline(rig).track, flight[9:14])
        assert angle_between_deg(samples[-1].gaze.direction, unaided.gaze.direction) < 1  # the profile's is 2.5 off

    def test_the_owner_gets_it_back(self, rig, stills, profile):
        def larger(image):
            return cv2.warpAffine(image, cv2.getRotationMatrix2D((640, 512), 0, 1.1), (1280, 1024))

        tracker = TrackingPipeline(rig, profile)
        *_, stranger = map(tracker.track, changed(stills[12:15], larger, *stills[0].images))
        *_, owner = map(tracker.track, stills[:20])
        assert (causes(stranger), causes(owner)) == ([(Cause.WRONG_PROFILE, None)], [])

    @pytest.mark.parametrize(("stretch", "expected"), [(1, []), (1.12, [(Cause.WRONG_PROFILE, None)])])
    def test_one_camera_goes_by_the_shape_of_the_face(self, rig, stills, profile, stretch, expected):
        shape_mm = np.multiply(profile.baseline.shape_mm, (1, stretch)).tolist()
        baseline = profile.baseline.model_copy(update={"corneas_mm": {}, "shape_mm": shape_mm})
        *_, sample = map(
            TrackingPipeline(only(rig, "centre"), profile.model_copy(update={"baseline": baseline})).track,
            stills[11:15],
        )
        assert causes(sample) == expected
        assert (sample.gaze.uncertainty_deg > 4) == bool(expected)


class TestMirroredOrTurned:
    def test_a_mirrored_camera_is_left_out(self, rig, flight, profile):
        samples = list(map(TrackingPipeline(rig, profile).track, mirrored(flight[:10], "centre")))
        assert_honest(rig, samples)
        assert (samples[-1].status, causes(samples[-1])) == (Status.OK, [(Cause.CAMERA_MIRRORED, "centre")])

    @pytest.mark.parametrize("quarter_turns", [1, 2, 3])
    def test_a_turned_camera_gives_no_gaze_until_it_is_turned_back(self, rig, stills, quarter_turns):
        tracker = TrackingPipeline(only(rig, "centre"))
        samples = list(map(tracker.track, turned(stills[12:15], "centre", quarter_turns)))
        assert {(sample.status, *causes(sample)) for sample in samples} == {
            (Status.NO_FACE, (Cause.CAMERA_TURNED, "centre"))
        }
        *_, back = map(tracker.track, stills[12:15])
        assert (back.status, back.warnings) == (Status.OK, ())

    def test_the_others_stand_in_for_one_that_is_turned_over_meanwhile(self, rig, flight, profile):
        upside_down = turned(flight[54:64], "centre", 2)
        played = [*flight[50:54], *[*upside_down, *upside_down[-2:0:-1]] * 4]  # until all cameras are next surveyed
        timed = [replace(each, time_ns=number * 33_333_333) for number, each in enumerate(played)]
        samples = list(map(TrackingPipeline(rig, profile).track, timed))
        assert_honest(rig, samples)
        assert (samples[-1].status, causes(samples[-1])) == (Status.OK, [(Cause.CAMERA_TURNED, "centre")])


class TestSeat:
    """A wide camera. A face is put behind the seat by shrinking it."""

    @pytest.fixture
    def tracker(self, rig):
        wide = Camera(**rig.cameras[1].model_dump() | {"focal_px": (1000, 1000)})
        return TrackingPipeline(rig.model_copy(update={"cameras": [wide], "lamps_mm": []}))

    @staticmethod
    def face(frames, distance_mm, aside_px):
        move = cv2.getRotationMatrix2D((640, 512), 0, 360 / distance_mm) + np.array([[0, 0, aside_px], [0, 0, 0]])
        return cv2.warpAffine(cv2.GaussianBlur(frames.images["centre"], (0, 0), 1), move, (1280, 1024))

    def test_a_portrait_behind_the_seat_is_not_followed_and_the_operator_is_at_once(self, tracker, stills):
        wall = self.face(stills[13], 1250, 230)
        seated = np.maximum(wall, self.face(stills[13], 720, -30))
        *empty, sample = map(tracker.track, video([*noisy(wall, 4), seated]))
        assert {(each.status, *causes(each)) for each in empty} == {(Status.NO_FACE, (Cause.OUTSIDE_SEAT, None))}
        assert (sample.status, sample.warnings) == (Status.OK, ())
        assert np.linalg.norm(sample.head.eye_position_mm) < 100

    def test_a_portrait_within_the_radius_gives_way_at_once_and_is_given_up_for_good(self, tracker, stills):
        wall = self.face(stills[13], 850, 260)
        seated = np.maximum(wall, self.face(stills[13], 720, -30))
        samples = list(map(tracker.track, video([*noisy(wall, 9), seated], 400_000_000)))
        assert [each.status for each in samples] == [Status.OK] * 6 + [Status.NO_FACE] * 3 + [Status.OK]
        assert np.linalg.norm(samples[-1].head.eye_position_mm) < 100
        assert tracker.track(FrameSet(10, 60 * 10**9, {"centre": wall})).status is Status.NO_FACE

    def test_a_person_who_sits_very_still_or_far_to_one_side_is_kept(self, tracker, stills):
        aside = [self.face(stills[13], 850, 260 + 3 * step) for step in range(8)]
        pictures = [*noisy(self.face(stills[13], 720, 0), 8), *aside]
        frame_sets = video(pictures, 400_000_000)
        frame_sets[8:] = [replace(each, time_ns=each.time_ns + 10**10) for each in frame_sets[8:]]
        assert {sample.status for sample in map(tracker.track, frame_sets)} == {Status.OK}

    def test_a_person_outside_the_seat_is_said_to_be_there(self, tracker, stills):
        *_, sample = map(tracker.track, video([self.face(stills[13], 1250, 230 + 3 * step) for step in range(4)]))
        assert (sample.status, sample.head) == (Status.OUTSIDE_SEAT, None)
        assert "further from the design eye point than seat_radius_mm (300)" in sample.warnings[0].text


def test_the_console_shows_a_warning_while_it_holds(rig, flight, browser):
    with running(TrackingPipeline(only(rig, "left"))) as (server, feed), browser.new_page() as page:
        page.goto(server.open_console(0))
        while "is frozen" not in page.inner_text("#tracker-warnings"):
            feed(*retimed(video([flight[0].images["left"]] * 3, camera="left")))
        while page.inner_text("#tracker-warnings"):
            feed(*retimed([FrameSet(0, 0, {})] * 30))
