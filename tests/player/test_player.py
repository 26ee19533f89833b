"""The player and the console's areas, with the mouse and the keys of a real browser."""

import urllib.error
import urllib.request
from contextlib import closing
from dataclasses import replace
from urllib.parse import urljoin

import pytest
from playwright.sync_api import expect

from cockpit_gaze import read_session
from cockpit_gaze.analysis import Study
from cockpit_gaze.clients import GazeClient, now_ns
from cockpit_gaze.player import Playback, Player
from cockpit_gaze.recorder.recorder import Recorder
from cockpit_gaze.rig import Rig
from cockpit_gaze.rig.saving import rig_toml
from cockpit_gaze.tracking import TrackingPipeline
from tests.pages import drag, draw_area, on_display
from tests.player.recordings import frames_of, playing
from tests.recordings import rows
from tests.service import PERIOD_NS, running, until

expect.set_options(timeout=60_000)


@pytest.fixture
def page(browser):
    faults = []
    with closing(browser.new_page(viewport={"width": 1366, "height": 768})) as page:
        page.on("pageerror", lambda error: faults.append(error))
        yield page
    assert not faults


def seek(page, share):
    box = page.locator("#timeline").bounding_box()
    page.mouse.click(box["x"] + 150 + share * (box["width"] - 150), box["y"] + 8)


def fetched(url):
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(url) as answer:
        return answer.read()


def test_record_draw_an_area_seek_analyse_and_export(rig, profile, stills, page, tmp_path):
    def look(still, count):
        feed(*(replace(stills[still], time_ns=next(times_ns)) for _ in range(count)))

    (rig_file := tmp_path / "rig.toml").write_text(f"# The lab's own.\n{rig_toml(rig)}")
    with (
        closing(Recorder(tmp_path / "study", rig)) as recorder,
        running(TrackingPipeline(rig, profile), recorder=recorder) as (server, feed),
        GazeClient(server.address) as client,
    ):
        page.goto(server.open_console(0, rig_file))
        for label, text in {"Participant": "P07", "Condition": "night", "Notes": "<b>tired</b>"}.items():
            page.get_by_label(label).fill(text)
        page.select_option("#pictures", "images")
        page.click("#record")
        expect(page.get_by_label("Participant")).to_be_disabled()
        page.fill("#marker", "cruise")
        page.click("#phase")
        expect(page.locator("#recording-notice")).to_have_text("Recorded: phase:cruise")
        times_ns = iter(range(now_ns(), 2**63, PERIOD_NS))
        look(4, 4)
        draw_area(page, "Circle", "screen 2", [(960, 540), (1160, 540)], "horizon")
        until(lambda: page.wait_for_timeout(10) or [area.name for area in client.rig().areas] == ["horizon"])
        look(13, 4)
        look(22, 4)
        page.click("#stop")
        expect(page.locator("#recording-notice")).to_contain_text("Saved 12 samples")
    assert rig_file.read_text().startswith("# The lab's own.")
    assert Rig.load(rig_file).areas[0].radius_px == pytest.approx(200, abs=8)
    assert [path.name for path in tmp_path.glob("rig.old*")] == ["rig.old1.toml"]
    assert read_session(tmp_path / "study").samples["areas"].to_list() == [None] * 4 + ["horizon"] * 4 + [None] * 4

    with playing(Player(Playback.open(tmp_path / "study"), out := tmp_path / "results")) as url:
        page.goto(url)
        expect(page.locator("#about dd")).to_contain_text(["P07", "night", "<b>tired</b>"])
        expect(page.locator(".chosen b")).to_have_text("1 left")
        expect(page.locator("#faces canvas")).to_have_attribute("width", "640")
        page.wait_for_selector("#lanes[style*=height]")
        draw_area(page, "Rectangle", "screen 3", [(700, 300), (1200, 800)], "engines")
        for share, area in ((0.5, "horizon"), (0.9, "engines")):
            seek(page, share)
            expect(page.locator("#now .gaze")).to_have_text(area)
        page.keyboard.press("i")
        for button, link in (("#analyse", "Report"), ("#export", "Video")):
            page.click(button)
            expect(page.get_by_role("link", name=link)).to_be_visible()
            assert page.inner_text("#failure") == ""
        report, video = (page.get_by_role("link", name=name).get_attribute("href") for name in ("Report", "Video"))
        assert b"engines" in fetched(urljoin(url, report))
        (clip,) = out.glob("*.mp4")
        assert fetched(urljoin(url, video)) == clip.read_bytes()
        with pytest.raises(urllib.error.HTTPError, match="404") as refusal:
            fetched(urljoin(url, "file/guess/report.html"))
        refusal.value.close()
    assert len(list(frames_of(clip))) == 2
    found = {row["area"]: row for row in rows(out / "areas.csv") if row["phase"] == "cruise"}
    assert [(row["participant"], row["condition"]) for row in found.values()] == [("P07", "night")] * 2
    assert [float(found[name]["dwell_share"]) for name in ("horizon", "engines")] == pytest.approx(
        [1 / 3] * 2, abs=0.01
    )


def test_keys_move_through_time_and_nothing_is_shown_without_the_token(recording, page):
    with playing(Player(Playback.open(recording))) as url:
        page.goto(url.partition("?")[0])
        expect(page.locator(".cover")).to_contain_text("Paste the token")
        assert "night" not in page.content()
        page.goto(url)
        expect(page.locator("#markers span")).to_have_text(["phase:cruise", "<b>fire</b>", "phase:<i>landing</i>"])
        expect(page.locator("#about")).to_contain_text("<u>P1</u>")
        times = {
            "ArrowRight": "0:00.020",
            "PageDown": "0:01.500",
            "ArrowLeft": "0:01.480",
            "Shift+ArrowRight": "0:06.480",
        }
        for key, time in (times | {"PageUp": "0:04.000"}).items():
            page.keyboard.press(key)
            expect(page.locator("#time")).to_have_text(time)
        expect(page.locator(".look")).to_have_count(1)
        page.keyboard.press("ArrowLeft")
        expect(page.locator("#now .bad")).to_have_text("no face")
        assert page.locator(".look, #plan line").count() == 0
        for key in "++++ ":
            page.keyboard.press(key)
        expect(page.locator("#time")).to_have_text("0:07.000")
        expect(page.locator("#speed")).to_have_value("16")
        expect(page.locator("#play")).to_have_attribute("aria-label", "Play")


def test_an_area_is_drawn_grouped_moved_reshaped_deleted_and_brought_back(recording, page):
    def becomes(check):
        until(lambda: page.wait_for_timeout(10) or (study.exists() and check(Study.load(study).areas)))

    def has_corners(*corners_px):
        wanted = [pytest.approx(corner, abs=10) for corner in corners_px]
        becomes(lambda areas: areas and list(areas[0].polygon_px) == wanted)

    def at(x_px, y_px):
        return on_display(page, "screen 2", x_px, y_px)

    study = recording.with_name("study.toml")
    with playing(Player(Playback.open(recording))) as url:
        page.goto(url)
        page.wait_for_selector("#lanes[style*=height]")
        page.get_by_label("Enlarge 2 centre").click()
        draw_area(page, "Polygon", "screen 2", [(200, 200), (800, 200), (500, 700)], "a <b>flap")
        page.get_by_label("Area's groups").fill("wings, controls")
        page.keyboard.press("Enter")
        becomes(lambda areas: [(each.name, each.groups) for each in areas] == [("a <b>flap", ("wings", "controls"))])
        expect(page.locator(".area text")).to_have_text("a <b>flap")
        drag(page, at(500, 400), at(100, 500))  # the left edge stops it
        has_corners((0, 300), (600, 300), (300, 800))
        drag(page, at(300, 800), at(400, 1000))
        has_corners((0, 300), (600, 300), (400, 1000))
        page.get_by_label("Area's name").fill("=1+1")
        page.keyboard.press("Enter")
        expect(page.locator("#areas .bad")).to_contain_text("must start with a letter or digit")
        expect(page.get_by_label("Area's name")).to_have_value("a <b>flap")
        page.keyboard.press("Delete")
        becomes(lambda areas: areas == [])
        page.keyboard.press("Control+z")
        has_corners((0, 300), (600, 300), (400, 1000))
