"""The live page in a browser that fills a laptop's screen, and a scripted person who looks at places on it."""

import subprocess
from contextlib import contextmanager

import numpy as np
import pytest

from cockpit_gaze.rig import Angles, Rig
from cockpit_gaze.rig.screen import Screen
from tests.clients.wheelchair.scripted import COMMAND, Gaze
from tests.recordings import EXAMPLES
from tests.service import PATIENCE_S, until

WIDTH_PX, HEIGHT_PX = 1366, 650
# It spans 30°, and lies wholly below the eyes.
CORNERS = {"top_left_mm": (-160, -40, -600), "top_right_mm": (160, -40, -600), "bottom_left_mm": (-160, -192, -600)}
SCREEN = Screen(number=1, size_px=(WIDTH_PX, HEIGHT_PX), **CORNERS)
ROUTE = "--map", EXAMPLES / "wheelchair/corridor.yaml", "--start", "0,0,0", "--goal", "1.0,0"
# Notes where the page draws the ring of the gaze and the red line.
SPY = """
const pen = CanvasRenderingContext2D.prototype, { arc, fillRect } = pen;
pen.arc = function (x, y, radius, ...rest) { if (radius === 22) window.ring = [x, y]; arc.call(this, x, y, radius, ...rest); };
pen.fillRect = function (x, y, width, height) { if (height === 2) window.line = y; fillRect.call(this, x, y, width, height); };
"""  # noqa: E501


class Visitor:
    def __init__(self, gaze, process, page):
        self.gaze, self.process, self.page = gaze, process, page

    def look_at(self, x_px, y_px):
        angles = Angles.of_direction(SCREEN.point_mm(x_px, y_px) - np.array(self.gaze.eyes_mm))
        self.gaze.yaw_deg, self.gaze.pitch_deg = angles.yaw_deg, angles.pitch_deg

    def show_looks(self):
        """Ends with a look ahead."""
        places = []
        for words in ("Look here", "Now look here"):
            until(lambda words=words: self.page.inner_text("#target").startswith(words))
            assert self.page.is_disabled("#arm")
            box = self.page.locator("#target").bounding_box()
            places.append((box["x"] + box["width"] / 2, box["y"] + box["height"] / 2))
            self.look_at(*places[-1])
        until(lambda: self.page.is_hidden("#target"))
        self.look_at(*places[0])

    def reads(self, text):
        return self.page.inner_text("#status") == text

    def arm_until(self, text):
        """With the keyboard, which leaves the focus on the button. A busy machine may disarm the chair."""
        script = "text => document.getElementById('status').textContent === text || (arm.focus(), arm.click(), false)"
        until(lambda: self.page.evaluate(script, text))


@contextmanager
def visiting(browser, rig, *arguments):
    with Gaze(Rig(cameras=rig.cameras[:1], screens=[SCREEN])) as gaze:
        line = [*COMMAND, "live", "--no-browser", "--address", gaze.address]
        pipes, size = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}, {"width": WIDTH_PX, "height": HEIGHT_PX}
        with (
            subprocess.Popen([*line, *map(str, arguments)], text=True, **pipes) as process,
            browser.new_page(viewport=size, screen=size) as page,
        ):
            try:
                faults = []
                page.on("pageerror", faults.append)
                page.add_init_script(SPY)
                visitor = Visitor(gaze, process, page)
                visitor.look_at(WIDTH_PX / 2, -900)  # elsewhere, until the page asks
                page.goto(process.stdout.readline().split()[-1])
                yield visitor
                assert not faults
            finally:
                process.kill()


def test_the_ring_is_where_one_looks_keys_only_stop_and_a_lost_service_is_told(browser, rig):
    with visiting(browser, rig) as visitor:
        page = visitor.page
        visitor.show_looks()
        visitor.gaze.eyes_mm = 60, -30, 40
        for place in ((200, 100), (1100, 300), (683, 234)):
            visitor.look_at(*place)
            until(lambda place=place: page.evaluate("window.ring") == pytest.approx(place, abs=2))

        for key in ("Space", "Enter"):
            visitor.arm_until("Driving")
            page.keyboard.down(key)
            until(lambda: page.is_enabled("#arm"))
            for _ in range(3):  # as a key that is held repeats
                page.keyboard.down(key)
            page.keyboard.up(key)
            page.keyboard.press(key)
            page.wait_for_timeout(300)
            assert page.is_enabled("#arm")

        visitor.arm_until("Driving")
        visitor.look_at(1200, page.evaluate("window.line") + 1)
        until(lambda: visitor.reads("Stopped: looking down"))
        visitor.look_at(683, 234)

        visitor.arm_until("Driving")
        visitor.gaze.server.stop(None)
        until(lambda: "The chair has stopped: gaze service lost" in page.inner_text("body"))
        assert visitor.reads("Stopped: gaze service lost")
        assert page.inner_text("#numbers")[:8] in ("0.00 m/s", "")
        assert visitor.process.wait(PATIENCE_S) == 1
        assert "the chair has stopped: gaze service lost" in visitor.process.stderr.read()


def test_the_goal_is_told_and_a_page_without_its_simulator_shows_no_motion(browser, rig):
    with visiting(browser, rig, "--shared", *ROUTE) as visitor:
        visitor.show_looks()
        visitor.arm_until("Goal reached. Arm to ride again.")
        assert visitor.process.stdout.readline() == "The goal is reached.\n"
        visitor.arm_until("Driving")  # without showing the looks again
        visitor.process.terminate()
        assert visitor.process.wait(PATIENCE_S) == 0
        until(
            lambda: visitor.page.inner_text("#status").startswith("Stopped") and not visitor.page.inner_text("#numbers")
        )
