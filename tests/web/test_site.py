"""The console's access rules, as a browser meets them."""

import socket
import threading
import urllib.error
import urllib.request
from contextlib import closing, contextmanager
from dataclasses import replace
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

import grpc
import pytest
from playwright.sync_api import expect

from cockpit_gaze.api import gaze_pb2 as pb
from cockpit_gaze.api import scene
from cockpit_gaze.api.gaze_pb2_grpc import GazeServiceStub
from cockpit_gaze.clients import now_ns
from cockpit_gaze.errors import GazeError
from cockpit_gaze.server import server as server_module
from cockpit_gaze.server.new_credentials import make_credentials
from cockpit_gaze.server.targets.procedures import Procedures
from cockpit_gaze.tracking import TrackingPipeline
from tests.service import running, until

expect.set_options(timeout=60_000)
TRIES = """async (url) => ({
    socket: await new Promise((done) => {
        const socket = new WebSocket(url.replace("http", "ws") + "socket/console");
        socket.onopen = () => done("open");
        socket.onerror = () => done("refused");
    }),
    fetch: await fetch(url).then((answer) => answer.text(), () => "refused"),
})"""


KIOSK = {"viewport": {"width": 640, "height": 360}, "screen": {"width": 640, "height": 360}}


def as_still(frames):
    """Which may be fed again and again, where a video's frame would count as a frozen camera."""
    return replace(frames, still=True, time_ns=now_ns())


def plain(url):
    return url.partition("?")[0]


@contextmanager
def another_site(folder):
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=folder)) as site:
        threading.Thread(target=site.serve_forever).start()
        try:
            yield f"http://127.0.0.1:{site.server_port}/"
        finally:
            site.shutdown()


@pytest.fixture(scope="module")
def idle(rig):
    """For servers that track nothing, so that its networks are loaded once."""
    return TrackingPipeline(rig)


def test_the_console_shows_the_gaze_and_drops_it_when_samples_cease(rig, profile, flight, browser):
    with running(TrackingPipeline(rig, profile), playback=True) as (server, feed), closing(browser.new_page()) as page:
        page.goto(server.open_console(0))
        expect(page.locator("#cameras figure")).to_have_count(3)
        chosen = "document.querySelector('#screens .chosen')?.innerText.startsWith('1 left')"
        until(lambda: feed(as_still(flight[0])) or page.evaluate(chosen))
        expect(page.locator("#screens .chosen")).to_have_count(0)
        expect(page.locator("#advice")).to_have_text("No head is seen.")
        expect(page.locator("#calibrate")).to_be_disabled()
        expect(page.locator("#unavailable")).to_contain_text("A clip is playing")


def test_pictures_go_only_to_a_page_with_the_token_of_this_run(rig, flight, browser):
    def pictures_come():
        received.clear()
        until(lambda: feed(as_still(flight[0])) or "chosen view" in page.inner_text("#cameras"))
        assert any('"used"' in each for each in received)
        return any("jpeg" in each or "landmarks" in each for each in received if '"views"' in each)

    received = []
    with running(TrackingPipeline(rig)) as (server, feed), closing(browser.new_page()) as page:
        page.on("websocket", lambda socket: socket.on("framereceived", lambda text: received.append(text)))
        url = server.open_console(0)
        for address in (plain(url), f"{plain(url)}?token=wrong"):
            page.goto(address)
            assert not pictures_come()
            expect(page.locator("#locked")).to_be_visible()
            assert ("token is wrong" in page.inner_text("#locked")) == ("wrong" in address)
        page.goto(url)
        assert pictures_come()
        assert page.url == plain(url)


def test_the_pages_tell_of_a_restart(idle, rig, profile, browser):
    with browser.new_context() as context:
        console, target = context.new_page(), context.new_page()
        with running(TrackingPipeline(rig, profile)) as (server, _):
            console.goto(url := server.open_console(0))
            target.goto(f"{plain(url)}screen?number=2")
            expect(console.locator("#health")).to_contain_text("not saved")
            expect(target.locator("#person")).to_have_text("Profile: not saved")
        with running(idle) as (server, _):
            server.open_console(urlsplit(url).port)
            for page in (console, target):
                expect(page.locator("body")).to_contain_text("The server was restarted")
                expect(page.locator("body")).to_contain_text("Not calibrated")


def test_the_pages_are_covered_while_the_server_hangs_and_then_recover(idle, browser, monkeypatch):
    with running(idle) as (server, _), browser.new_context(**KIOSK) as context:
        console, target = context.new_page(), context.new_page()
        console.goto(url := server.open_console(0))
        target.goto(f"{plain(url)}screen?number=2")
        expect(console.locator("#advice")).to_have_text("No head is seen.")
        expect(target.locator("#state")).to_contain_text("stalled")
        with (hang := threading.Lock()):
            monkeypatch.setattr(Procedures, "outcome", property(lambda _: hang.acquire() and hang.release()))
            for page in (console, target):
                expect(page.locator(".cover")).to_have_text("The server does not answer.")
        for page in (console, target):
            expect(page.locator(".cover")).to_have_count(0)
        expect(target.locator("#state")).to_contain_text("stalled")


def test_a_caption_stays_text_and_stands_out_from_its_background(idle, rig, browser):
    with running(idle) as (server, _), closing(browser.new_page(**KIOSK)) as page:
        page.goto(f"{plain(server.open_console(0))}screen?number=2")
        for background, ink in (("", "rgb(228, 232, 236)"), ("#c8c8c8", "rgb(16, 20, 24)")):
            shown = scene.message(rig.screens, "<b>hello</b>")
            shown.background, shown.stays = background, True
            with grpc.insecure_channel(server.address) as channel:
                list(GazeServiceStub(channel).Present(iter([pb.PresentRequest(scene=shown)]), timeout=30))
            expect(page.get_by_text("<b>hello</b>")).to_have_css("fill", ink)


def test_a_target_page_keeps_its_display_awake_while_it_fills_it(idle, browser):
    sizes = {"viewport": {"width": 640, "height": 360}, "screen": {"width": 2000, "height": 2000}}
    with running(idle) as (server, _), closing(browser.new_page(**sizes)) as page:
        page.add_init_script("""navigator.wakeLock.request = async () => {
            document.body.dataset.awake = "yes";
            return { release: () => (document.body.dataset.awake = "no") };
        }""")
        page.goto(f"{plain(server.open_console(0))}screen?number=2")
        page.click("#idle")
        expect(page.locator("body")).to_have_attribute("data-awake", "yes")
        page.evaluate("document.exitFullscreen()")
        expect(page.locator("body")).to_have_attribute("data-awake", "no")


def test_another_page_can_neither_read_nor_frame_nor_open_it(idle, browser, tmp_path):
    with (
        running(idle) as (server, _),
        another_site(tmp_path) as other,
        browser.new_context() as context,
    ):
        url, page = plain(server.open_console(0)), context.new_page()
        (tmp_path / "index.html").write_text(f'<iframe src="{url}"></iframe><a href="{url}screen?number=1">go</a>')
        page.goto(other)
        assert page.evaluate(TRIES, url) == {"socket": "refused", "fetch": "refused"}
        assert "Cameras" not in page.frames[1].content()
        page.click("a")
        expect(page.locator("body")).to_contain_text("Another page may not open this one")
        page.goto(url)
        assert page.evaluate(TRIES, url)["socket"] == "open"


def test_a_name_that_was_pointed_at_this_machine_is_refused(idle):
    with running(idle) as (server, _):
        request = urllib.request.Request(server.open_console(0), headers={"Host": "rebound.example"})
        with pytest.raises(urllib.error.HTTPError, match="403") as refusal:
            urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request)
        refusal.value.close()


def test_with_credentials_it_needs_tls_and_the_token(idle, browser, tmp_path):
    make_credentials(folder := tmp_path / "keys")
    with (
        running(idle, credentials=folder) as (server, _),
        closing(browser.new_page(ignore_https_errors=True)) as page,
    ):
        url = server.open_console(0)
        assert url.startswith("https://")
        assert "token" not in url
        page.goto(url)
        page.get_by_label("Token").fill("wrong")
        page.get_by_text("Connect").click()
        expect(page.locator(".cover")).to_contain_text("That token is wrong")
        assert page.locator("#cameras figure").count() == 0
        page.get_by_label("Token").fill((folder / "token").read_text())
        page.get_by_text("Connect").dblclick()
        expect(page.locator("#cameras figure")).to_have_count(3)


def test_a_second_page_leaves_a_working_one_its_screen_and_an_unknown_screen_is_named(idle, rig, browser):
    with running(idle) as (server, _), browser.new_context(**KIOSK) as context:
        url, older, newer = plain(server.open_console(0)), context.new_page(), context.new_page()
        older.goto(f"{url}screen?number=2")
        expect(older.locator("#state")).to_contain_text("stalled")
        newer.goto(f"{url}screen?number=2")
        expect(newer.locator("#state")).to_contain_text("Another window shows this screen")
        expect(older.locator("#state")).to_contain_text("stalled")
        older.close()
        expect(newer.locator("#state")).to_contain_text("stalled")
        newer.goto(f"{url}screen?number=7")
        expect(newer.locator(".cover")).to_contain_text("one of the rig's screens: 1, 2, 3")


def test_a_port_in_use_is_an_error_only_if_it_was_asked_for(idle, monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as taken, running(idle) as (server, _):
        monkeypatch.setattr(server_module, "CONSOLE_PORT", port := taken.getsockname()[1])
        with pytest.raises(GazeError, match=f"port {port} is in use"):
            server.open_console(port)
        assert f":{port}/" not in server.open_console(None)
