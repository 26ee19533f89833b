"""Target pages without a browser: they answer over the real socket, and note what they were asked to draw."""

import asyncio
import threading
from contextlib import closing, contextmanager, suppress

import aiohttp

from cockpit_gaze.rig import ScreenPoint
from tests.service import PATIENCE_S, until


class Pages:
    def __init__(self, loop):
        self._loop, self._sockets, self.serial, self.scene = loop, {}, 0, None
        self.hanging = False  # they then draw nothing, and say nothing

    @property
    def target(self):
        circles = [each["centre"] for each in (self.scene or {}).get("circles", ()) if each.get("target")]
        return ScreenPoint(**circles[0]) if circles else None

    def press(self, key="space"):
        self._send(2, {"key": key})

    def resize(self, screen, width=1920, height=1080, full=True, **more):
        self._send(screen, {"drawn": self.serial, "width": width, "height": height, "fills_display": full, **more})

    def _send(self, screen, message):
        asyncio.run_coroutine_threadsafe(self._sockets[screen].send_json(message), self._loop).result(PATIENCE_S)

    async def _show(self, session, url, screen):
        url = url.partition("?")[0]  # a target page needs no token
        async with session.ws_connect(f"{url}socket/screen?number={screen}", origin=url[:-1]) as socket:
            await socket.send_str("")
            drawn = None
            async for message in socket:
                scene, serial = (message.json()[key] for key in ("scene", "serial"))
                if serial >= self.serial:  # one page may be behind another
                    self.scene, self.serial = scene, serial
                if not self.hanging and drawn != (drawn := serial if scene is not None else 0):
                    await socket.send_json({"drawn": drawn, "width": 1920, "height": 1080, "fills_display": True})
                self._sockets[screen] = socket


@contextmanager
def target_pages(url, screens=(1, 2, 3)):
    async def main():
        with suppress(asyncio.CancelledError):
            async with aiohttp.ClientSession() as session, asyncio.TaskGroup() as group:
                for screen in screens:
                    group.create_task(pages._show(session, url, screen))

    with closing(asyncio.new_event_loop()) as loop:  # never run on this thread, where Playwright may have its own
        pages, task = Pages(loop), loop.create_task(main())
        (thread := threading.Thread(target=loop.run_until_complete, args=(task,))).start()
        try:
            until(lambda: len(pages._sockets) == len(screens))
            yield pages
        finally:
            loop.call_soon_threadsafe(task.cancel)
            thread.join()


def on_display(page, display, x_px, y_px, size_px=(1920, 1080)):
    """Where a pixel of a display is on a browser's page."""
    box = page.locator(f"[data-display='{display}'] svg").bounding_box()
    return box["x"] + box["width"] * x_px / size_px[0], box["y"] + box["height"] * y_px / size_px[1]


def drag(page, start, end):
    page.mouse.move(*start)
    page.mouse.down()
    page.mouse.move(*end, steps=2)
    page.mouse.up()


def draw_area(page, shape, display, corners_px, name):
    page.get_by_role("button", name=shape).click()
    places = [on_display(page, display, *corner) for corner in corners_px]
    if shape == "Polygon":
        for place in (*places, places[0]):
            page.mouse.click(*place)
    else:
        drag(page, *places)
    page.keyboard.type(f"{name}\n")
