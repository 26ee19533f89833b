"""Calibration, validation and `Present` over gRPC. The demo's stills look at the nine-point grid."""

import asyncio
import subprocess
import sys
from contextlib import contextmanager
from dataclasses import replace
from functools import partial

import grpc
import numpy as np
import pytest

from cockpit_gaze.api import gaze_pb2 as pb
from cockpit_gaze.api import scene
from cockpit_gaze.api.gaze_pb2_grpc import GazeServiceStub
from cockpit_gaze.api.quality import Quality
from cockpit_gaze.calibration.targets import graded
from cockpit_gaze.clients import AsyncGazeClient, ScreenPoint, ServiceError, now_ns
from cockpit_gaze.errors import GazeError
from cockpit_gaze.rig import Rig
from cockpit_gaze.tracking import Profile, TrackingPipeline, methods
from tests.calibration.test_targets import behind_a_panel
from tests.recordings import DEMO, EXAMPLES
from tests.service import running, until


def test_a_calibration_changes_nothing_until_it_is_accepted_and_replaces_no_profile_unasked(lab, in_process, tmp_path):
    client, sit, _, _ = lab
    result = sit(partial(client.calibrate, [2], 9, at_once=True))
    assert (result.targets, result.repeats, len(result.validation.targets)) == (9, 0, 3)
    assert result.validation.quality.accuracy_deg < 0.5
    assert not client.status().calibrated
    with pytest.raises(GazeError, match="calibration is not accepted yet"):
        in_process("experiment", "run", "--participant", "A", "--out", tmp_path / "A", "--address", client.address)

    for name in ("../up", "", "a/b", "NUL", ".hidden", "x" * 65, "end."):
        with pytest.raises(ServiceError, match="cannot name a profile"):
            client.accept(result, name)
    (tmp_path / "people").mkdir()
    (tmp_path / "people/Ann.json").write_text("hers")
    with pytest.raises(ServiceError, match="the profile 'Ann' exists"):
        client.accept(result, "ann")
    assert (tmp_path / "people/Ann.json").read_text() == "hers"
    client.accept(result, "ann", replace=True)
    assert (client.status().profile, client.profiles()) == ("Ann", ["Ann"])
    with pytest.raises(ServiceError, match="has been accepted"):
        client.accept(result, "again")

    assert sit(partial(client.validate, [2], at_once=True)).quality.accuracy_deg < 0.5
    assert sit(partial(client.check_drift, at_once=True)).passed


def test_other_clients_keep_the_gaze_of_the_profile_in_use_during_a_calibration(lab, rig, profile, tmp_path):
    client, sit, _, looking_at = lab
    profile.save(tmp_path / "people/old.json")
    client.set_profile("old")
    steps = []
    with sit.pipeline.watched(steps.append):
        sit(partial(client.calibrate, [2], at_once=True))
    assert {(step.message.profile, step.profile == profile) for step in steps} == {("old", True)}
    middle = looking_at[ScreenPoint(2, 960, 540)]
    expected = TrackingPipeline(rig, profile).track(middle).gaze.point
    served = [step.message.point for step in steps if step.frames.images is middle.images]
    assert len(served) > 3
    assert {(each.x_px, each.y_px) for each in served} == {(served[0].x_px, served[0].y_px)}
    assert (served[0].x_px, served[0].y_px) == pytest.approx((expected.x_px, expected.y_px), abs=0.01)


def watching(pages, looking_at, scenes, change=lambda still: still):
    def eyes(target):
        if (scene := pages.scene) and scene not in scenes[-1:]:
            scenes.append(scene)
        return change(looking_at[target])

    return eyes


def test_with_lamps_the_default_is_short_with_a_head_movement_and_a_bright_background(lab, tmp_path):
    client, sit, pages, looking_at = lab
    result = sit(partial(client.calibrate, at_once=True), watching(pages, looking_at, scenes := []))
    targets = [each for each in scenes if each.get("circles")]
    assert [each["circles"][0]["centre"]["screen"] for each in targets] == [2] * 8 + [1, 2, 3]
    assert [number for number, each in enumerate(targets) if "Turn your head" in str(each)] == [5]
    assert [each["text"] for each in targets[5]["captions"]] == ["Turn your head"]  # no more than a glance can read
    assert [number for number, each in enumerate(targets) if each.get("background")] == [6, 7]
    assert (result.targets, result.validation.warnings) == (7, ())
    assert result.validation.quality.accuracy_deg < 0.8
    client.accept(result, "ann")
    assert len({each.target for each in Profile.load(tmp_path / "people/ann.json").snapshots}) == 7


def test_the_long_calibration_follows_if_the_lamps_are_not_seen(lab, monkeypatch):
    client, sit, _, _ = lab
    monkeypatch.setattr(methods, "matched", lambda *_: None)
    result = sit(partial(client.calibrate, [1, 2], at_once=True))
    assert result.targets == 18
    assert "Screen 3 had no target, so the gaze will be less certain there." in result.validation.warnings


def test_looks_at_buttons_refine_the_profile_and_its_file_only_if_asked(lab, profile, tmp_path):
    client, sit, _, looking_at = lab
    still, button = looking_at[ScreenPoint(2, 960, 540)], ScreenPoint(2, 960, 590)

    def press(target=button, **options):
        sit.feed(replace(still, time_ns=(time_ns := now_ns())))
        return client.refine_profile(target, time_ns + 100_000_000, **options)

    with pytest.raises(ServiceError, match="no profile is in use"):
        press()
    profile.save(path := tmp_path / "people/ann.json")
    client.set_profile("ann")
    with pytest.raises(ServiceError, match="no gaze just before that time"):
        client.refine_profile(button, now_ns() - 10 * 10**9)
    with pytest.raises(ServiceError, match="° from that point"):
        press(ScreenPoint(2, 100, 540))
    errors_deg = [press() for _ in range(4)]
    assert errors_deg[-1] < 0.7 * errors_deg[0]
    assert (Profile.load(path), client.status().profile) == (profile, "ann")
    press(save=True)
    assert Profile.load(path).snapshots == profile.snapshots
    client.set_profile("ann")
    assert press() < 0.7 * errors_deg[0]


def test_a_drift_check_fails_on_a_gaze_elsewhere_and_on_none(lab):
    client, sit, _, looking_at = lab
    elsewhere = sit(partial(client.check_drift, at_once=True), lambda _: looking_at[ScreenPoint(2, 192, 540)])
    assert not elsewhere.passed
    assert elsewhere.validation.targets[0].gaze.x_px == pytest.approx(192, abs=150)
    unseen = sit(partial(client.check_drift, at_once=True), lambda _: None)
    assert not unseen.passed
    assert (unseen.validation.quality.accuracy_deg, unseen.validation.quality.data_loss) == (None, 1)
    assert unseen.validation.warnings[-1] == "1 of 1 targets had no gaze (no_frames)."


@pytest.mark.parametrize("rig", [behind_a_panel(Rig.load(DEMO / "flight/rig.toml"), 0)])
def test_a_drift_checks_target_avoids_a_panel_and_its_marker_says_where_it_went(lab, rig, stills, monkeypatch):
    (client, sit, _, _), markers = lab, []
    monkeypatch.setattr(sit.pipeline, "mark", lambda marker, *_: markers.append(marker))
    target = sit(partial(client.check_drift, at_once=True), lambda _: stills[13]).validation.targets[0].target
    assert rig.surfaces.intersect(np.zeros(3), rig.screen(2).direction(target.x_px, target.y_px)).point.screen == 2
    assert f"Drift check at screen 2 ({target.x_px:.0f}, {target.y_px:.0f})" in str(markers[-1])


def test_a_recording_that_plays_late_holds_up_no_target(lab):
    client, sit, _, _ = lab
    start_ns, late_ns = now_ns(), 100 * 10**9
    assert sit(partial(client.check_drift, at_once=True), late_ns=late_ns).passed
    assert now_ns() - start_ns < late_ns


def test_a_dead_camera_is_not_called_moved_and_a_target_that_was_never_seen_is_told_of(lab):
    client, sit, _, looking_at = lab

    def eyes(target):
        still, cameras = looking_at[target], ("centre", "right")
        images = {name: still.images[name] * (target != ScreenPoint(2, 192, 108)) for name in cameras}
        return replace(still, images=images)

    warnings = sit(partial(client.calibrate, [2], 9, at_once=True), eyes).validation.warnings
    assert warnings[:2] == (
        'Camera "left" gave no pictures at some or all of the targets.',
        "Left out, since they had no gaze: 1 of 9 targets.",
    )


def test_a_covered_camera_is_not_called_moved(lab):
    client, sit, _, looking_at = lab

    def eyes(target):
        images = looking_at[target].images
        return replace(looking_at[target], images=images | {"centre": images["centre"] * 0 + 9})

    assert sit(partial(client.validate, [2], at_once=True), eyes).warnings == (
        'Camera "centre" was covered or dark at some or all of the targets.',
    )


@pytest.mark.parametrize(
    ("errors_deg", "loss", "grade"),
    [
        ([0.5, 2.0], 0.05, pb.GRADE_GOOD),
        ([0.1, 0.1, 3.5], 0, pb.GRADE_FAIR),
        ([0.5], 0.2, pb.GRADE_FAIR),
        ([5.9], 0, pb.GRADE_FAILED),
        ([0.5], 0.4, pb.GRADE_FAILED),
        ([0.5, None], 0, pb.GRADE_FAILED),
    ],
)
def test_grades(errors_deg, loss, grade):
    assert graded([Quality(error_deg, 0, 0, loss) for error_deg in errors_deg])[0] == grade


def test_pages_on_the_wrong_screens_fail_the_calibration_and_the_old_profile_returns(lab, profile, tmp_path):
    client, sit, _, looking_at = lab
    profile.save(tmp_path / "people/old.json")
    client.set_profile("old")
    with pytest.raises(ServiceError, match="check that each page is on its own screen"):
        sit(partial(client.calibrate, [2], 9, at_once=True), lambda target: looking_at[replace(target, screen=1)])
    assert (client.status().profile, client.status().activity) == ("old", None)


@contextmanager
def calling(address, method):
    with grpc.insecure_channel(address) as channel:
        call = getattr(GazeServiceStub(channel), method).future(getattr(pb, f"{method}Request")())
        yield
        call.cancel()


@pytest.mark.parametrize("method", ["Calibrate", "Validate"])
def test_a_procedure_waits_for_pages_and_the_key_has_the_screens_alone_and_ends_with_its_call(lab, method):
    client, _, pages, _ = lab
    with calling(client.address, method):
        until(lambda: client.status().activity == "waiting for the space key")
        with pytest.raises(ServiceError, match="the screens are in use"):
            client.validate()
        pages.resize(3, 1280, 1024)
        until(lambda: "3's page is on a display of 1280×1024, not the shape of 1920×1080" in client.status().activity)
        pages.resize(3)
        pages.press("escape")
        until(lambda: "paused" in client.status().activity and pages.scene is None)
        pages.press()
        until(lambda: client.status().activity == "waiting for the space key")
        assert ("keep your eyes on the dot" in str(until(lambda: pages.scene))) == (method == "Calibrate")
        pages.press()
        until(lambda: pages.target)
        with pytest.raises(ServiceError, match="a calibration or validation is running"):
            client.set_profile(None)
    until(lambda: client.status().activity is None and pages.scene is None)
    client.set_profile(None)


@pytest.mark.parametrize(
    ("circle", "cause"),
    [
        (pb.Circle(centre={"screen": 9}, radius_px=5, colour="#ffffff"), "no screen 9"),
        (pb.Circle(centre={"screen": 1}, radius_px=float("nan"), colour="#ffffff"), "a radius or size is nan"),
        (pb.Circle(centre={"screen": 1}, radius_px=5, colour="url(x)"), "must be written as #rrggbb"),
    ],
)
def test_a_scene_is_shown_keys_come_back_and_a_wrong_scene_is_refused(lab, rig, circle, cause):
    client, _, pages, _ = lab

    async def present():
        async with AsyncGazeClient(client.address) as own:
            with own.present() as presentation:
                await presentation.show(scene.message(rig.screens, "<b>hello</b>"))
                while not (await presentation.event()).shown:
                    pass
                pages.press("a")
                assert (await presentation.event()).key == "a"
                await presentation.show(pb.Scene(circles=[circle]))
                await presentation.event()

    with pytest.raises(ServiceError, match=cause):
        asyncio.run(present())
    until(lambda: pages.scene is None)


def test_the_example_times_a_key(lab):
    client, _, pages, _ = lab
    with subprocess.Popen([sys.executable, EXAMPLES / "scene.py", client.address], stdout=subprocess.PIPE) as example:
        until(lambda: pages.target)
        until(lambda: pages.press("k") or example.poll() is not None)
        assert b"k after " in example.stdout.read()


def test_without_the_console_no_picture_leaves_the_server(rig):
    with running(TrackingPipeline(rig)) as (server, _), grpc.insecure_channel(server.address) as channel:
        call = GazeServiceStub(channel).Present(iter([pb.PresentRequest(capture_ns=now_ns())]))
        with pytest.raises(grpc.RpcError, match="has no target pages"):
            next(call)
