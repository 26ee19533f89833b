from contextlib import closing
from functools import partial

from playwright.sync_api import expect


def test_the_console_discards_no_calibration_unasked_and_shows_no_result_under_another_profile(lab, browser):
    client, sit, pages, _ = lab
    result = sit(partial(client.calibrate, [2], 9, at_once=True))
    with closing(browser.new_page()) as page:
        asked = []
        page.on("dialog", lambda dialog: (asked.append(dialog.message), dialog.dismiss()))
        page.goto(pages.url)
        expect(page.locator("#verdict")).to_contain_text("Not yet accepted", timeout=60_000)
        page.click("#validate")
        assert "discards the calibration" in asked[0]
        client.accept(result, "Ann")
        expect(page.locator("#verdict")).to_contain_text("Accepted", timeout=60_000)
        expect(page.locator("#result")).to_be_visible()
        client.set_profile(None)
        expect(page.locator("#result")).to_be_hidden(timeout=60_000)
