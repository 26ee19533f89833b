import re
import socket
from contextlib import closing
from dataclasses import replace
from functools import partial
from urllib.parse import urljoin

import numpy as np
import pytest
from playwright.sync_api import expect

from cockpit_gaze.capture import FrameSet
from cockpit_gaze.clients import ScreenPoint, ServiceError, now_ns
from cockpit_gaze.recorder.recorder import Recorder
from cockpit_gaze.server.flight_data import FlightDataFeed
from cockpit_gaze.server.pipeline import Pipeline
from cockpit_gaze.server.profiles import Profiles
from cockpit_gaze.telemetry.flight_map import FlightMap
from cockpit_gaze.tracking import TrackingPipeline
from tests.service import running, until
from tests.test_two_seats import cockpit

expect.set_options(timeout=60_000)
SMALLEST_LABEL_PX = """Math.min(...[...document.querySelectorAll("svg text")].map(
    (text) => text.getAttribute("font-size") * text.getScreenCTM().a))"""

CHANGE_AREA = """import("./socket.js").then(({ connect }) => new Promise((done) => {
    const area = { name: "dial", groups: [], display: "screen 1", shape: "rectangle", points: [[0, 0], [9, 9]] };
    const send = connect("console", ({ rig, area_failure }) => {
        if (!rig) return done(area_failure);
        send({ do: "change_area", request: { was: null, area } });
        send({ do: "update" });
    });
}))"""


@pytest.fixture
def console(lab, browser):
    with closing(browser.new_page(viewport={"width": 1366, "height": 650})) as page:
        page.goto(lab[2].url)
        yield page


def test_a_calibration_carries_its_person_and_is_neither_discarded_unasked_nor_saved_twice(lab, console, browser):
    client, sit, pages, _ = lab
    sit(partial(client.calibrate, [2], 9, at_once=True, person="Ann"))
    expect(console.locator("#verdict")).to_have_text("Not yet accepted. Calibration is good")
    expect(console.locator("#accept")).to_be_in_viewport(ratio=1)
    asked = []
    console.on("dialog", lambda dialog: (asked.append(dialog.message), dialog.dismiss()))
    console.click("#validate")
    assert "discards the calibration" in asked[0]
    with closing(browser.new_page()) as target_page:
        target_page.goto(urljoin(pages.url, "screen?number=2"))
        for page in (console, target_page):
            expect(page.locator("#byline")).to_have_text(re.compile(r"Ann, \d{4}-\d\d-\d\d at \d\d:\d\d:\d\d"))
        console.evaluate("[1, 2].forEach(() => document.getElementById('decision').requestSubmit())")
        expect(console.locator("#verdict")).to_have_text("Accepted. Calibration is good")
        expect(console.locator("#health")).to_contain_text("Ann")
        assert console.inner_text("#failure") == ""
        client.set_profile(None)
        expect(console.locator("#result")).to_be_hidden()
        expect(target_page.locator("#verdict")).to_be_empty()
        for page in (console, target_page):
            expect(page.locator("body")).to_contain_text("Not calibrated")


def test_no_earlier_result_returns_after_a_cancelled_run_and_a_bad_one_is_called_failed(lab, console):
    client, sit, pages, looking_at = lab
    ann = sit(partial(client.calibrate, [2], 9, at_once=True, person="Ann"))
    expect(console.locator("#unavailable")).to_contain_text("A camera's source is a file or an emulator")
    console.on("dialog", lambda dialog: dialog.accept())
    console.fill("#person", "Bob")
    console.click("#calibrate")
    console.click("#cancel")
    expect(console.locator("#verdict")).to_have_text("Calibration was cancelled")
    expect(console.locator("#byline")).to_contain_text("Bob")
    expect(console.locator("#accept")).to_be_hidden()
    with pytest.raises(ServiceError, match="another procedure has begun"):
        client.accept(ann, "Bob")

    assert sit(partial(client.validate, [2], at_once=True), lambda _: None).grade == "failed"
    expect(console.locator("#verdict.bad")).to_have_text("Validation failed: 3 of 3 targets had no gaze")
    sit(partial(client.validate, [2], at_once=True), lambda _: looking_at[ScreenPoint(2, 960, 540)])
    expect(console.locator("#verdict.bad")).to_have_text("Validation failed: the error is over 5°")

    console.uncheck("[aria-label='Use screen 3']")
    console.click("#check_drift")
    console.dblclick("#begin", delay=150)
    assert until(lambda: pages.target).screen == 2


def test_a_covered_camera_is_told_from_a_spare_one_and_the_labels_can_be_read(rig, stills, browser):
    def captions_with(caption, covers):
        feed(replace(still, images=still.images | covers, time_ns=now_ns()))
        return captions if caption in (captions := page.inner_text("#cameras")) else None

    still = stills[13]
    cloth = np.random.default_rng(0).integers(40, 160, (8, 10), np.uint8).repeat(128, 0).repeat(128, 1)
    with (
        running(TrackingPipeline(rig)) as (server, feed),
        browser.new_page(viewport={"width": 1366, "height": 650}) as page,
    ):
        page.goto(server.open_console(0))
        for covers, caption in (({}, "spare"), ({"left": 0 * cloth}, "or dark"), ({"centre": cloth}, "or aimed away")):
            assert until(partial(captions_with, caption, covers)).count("covered") == len(covers)
        assert page.evaluate(SMALLEST_LABEL_PX) >= 12


def test_two_seats_share_the_recording_and_the_flight_data_and_areas_need_the_token(rig, stills, browser, tmp_path):
    def shows(selector, text, datagram):
        simulator.sendto(datagram, ("127.0.0.1", int(flight.address.rpartition(":")[2])))
        return text in page.inner_text(selector)

    crew = cockpit(rig, rig.cameras[1:2])
    recorder = Recorder(tmp_path, crew)
    seats = [Pipeline(Profiles(TrackingPipeline(own), None), recorder, ()) for own in crew.by_seat().values()]
    with (
        closing(recorder),
        FlightDataFeed(FlightMap(simulator="json", address="127.0.0.1:0", timeout_s=60), seats) as flight,
        socket.socket(type=socket.SOCK_DGRAM) as simulator,
        running(seats) as (server, feed),
        browser.new_page() as page,
    ):
        page.goto(server.open_console(0).partition("?")[0])
        expect(page.locator("#flight-state")).to_contain_text("no data (waiting)")
        until(partial(shows, "#flight", "1250", b'{"height_ft": 1250}'))
        page.get_by_role("link", name="First Officer").click()
        expect(page.locator("#cameras b")).to_have_text("First Officer centre")
        images = {"First Officer centre": stills[13].images["centre"]}
        placed = "The head is well placed."
        until(lambda: feed(FrameSet(0, now_ns(), images, still=True)) or page.inner_text("#advice") == placed)
        until(lambda: feed(FrameSet(0, now_ns(), images, still=True)) or page.locator(".look.seat-1").count())

        page.fill("#marker", "early")
        page.keyboard.press("Enter")
        expect(page.locator("#recording-notice")).to_have_text("Not recorded, since no recording is running: early")
        for seat in ("captain", "First Officer"):
            page.get_by_label(f"Participant, {seat}").fill("Ann")
        page.click("#record")
        expect(page.locator("#recording-notice")).to_contain_text("one participant is named for two seats")
        page.get_by_label("Participant, captain").fill("Bob")
        page.click("#record")
        page.get_by_role("button", name="early").click()
        expect(page.locator("#recording-notice")).to_have_text("Recorded: early")
        assert [recorder.status(seat).participant for seat in crew.seat_names] == ["Bob", "Ann"]

        expect(page.get_by_role("button", name="Rectangle")).to_be_disabled()
        assert "open the address that serve printed" in page.evaluate(CHANGE_AREA)
        assert seats[0].rig.areas == []
