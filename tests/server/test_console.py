import re
from contextlib import closing
from dataclasses import replace
from functools import partial
from urllib.parse import urljoin

import numpy as np
import pytest
from playwright.sync_api import expect

from cockpit_gaze.clients import ScreenPoint, ServiceError, now_ns
from cockpit_gaze.tracking import TrackingPipeline
from tests.service import running, until

expect.set_options(timeout=60_000)
SMALLEST_LABEL_PX = """Math.min(...[...document.querySelectorAll("svg text")].map(
    (text) => text.getAttribute("font-size") * text.getScreenCTM().a))"""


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
    expect(console.locator("#unavailable")).to_contain_text("A clip is playing")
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
