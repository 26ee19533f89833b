"""Guides someone who holds a board or a mirror before live cameras."""

import os
import sys
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing
from typing import Self

from rich.console import Console
from rich.live import Live
from rich.text import Text

from cockpit_gaze.calibration.cockpit.coverage import BoardViews
from cockpit_gaze.calibration.cockpit.screens import GOOD_SPREAD_MM, MirrorViews, ScreenFit, lamps_in
from cockpit_gaze.capture import FrameSet, live_frame_sets
from cockpit_gaze.cli.calibrate.tables import coverage_table
from cockpit_gaze.errors import GazeError
from cockpit_gaze.rig import Rig

PERIOD_S = 0.2  # pictures closer than this show nearly the same
MAX_MOMENTS, MAX_MIRROR_VIEWS = 1000, 400
GOOD_MIRROR_VIEWS, SOLVE_EVERY = 20, 5


class Guide(ExitStack):
    """While it is entered the cameras are open. At a terminal, Enter starts each step, and can end it early."""

    def __init__(self, rig: Rig) -> None:
        super().__init__()
        self._rig, self._console, self._pressed = (
            rig,
            Console(stderr=True, markup=False, highlight=False),
            threading.Event(),
        )
        self._attended = sys.stdin.isatty()

    def __enter__(self) -> Self:
        self._frame_sets = self.enter_context(closing(live_frame_sets(self._rig)))
        next(self._frame_sets)  # cameras that cannot be used are an error before anyone picks up a board
        self._status = self.enter_context(Live(console=self._console, transient=True, auto_refresh=False))
        if self._attended:
            threading.Thread(target=self._listen, daemon=True).start()
        return self

    def step(self, instruction: str, seconds: float) -> Iterator[FrameSet]:
        self._status.update("", refresh=True)
        self._pressed.clear()
        self._console.print(instruction + (" Press Enter to start." if self._attended else ""))
        while self._attended and not self._pressed.wait(0.2):
            pass  # a wait without a time-out cannot be interrupted on Windows
        self._pressed.clear()
        end_s = time.monotonic() + seconds
        while (now_s := time.monotonic()) < end_s and not self._pressed.is_set():
            yield next(self._frame_sets)
            time.sleep(max(now_s + PERIOD_S - time.monotonic(), 0))

    def board(self, views: BoardViews, seconds: float) -> None:
        instruction = "Sit in the seat, and move the board slowly through each camera's picture, tilting it each way."
        for frames in self.step(instruction, seconds):
            views.look(frames)
            lacks = views.lacks(views.plenty)
            self._status.update(coverage_table(views, lacks | dict(frames.faults)), refresh=True)
            if not lacks or len(views.moments) >= MAX_MOMENTS:
                break

    def mirror(self, views: MirrorViews, pattern: bool, seconds: float, done: Sequence[ScreenFit], lamps: int) -> None:
        cameras, solved_at = {camera.name: camera for camera in self._rig.cameras}, 0
        what = "Show its pattern full screen." if pattern else "Fix the sheet in the top-left corner of its picture."
        instruction = f"Screen {views.screen.number}. {what} Then hold the mirror by the seat, and move it slowly."
        advice = "face the mirror halfway between a camera and the board"
        for frames in self.step(instruction, seconds):
            seeing = [name for name, image in frames.images.items() if views.add(cameras[name], image)]
            if len(views.views) >= solved_at + SOLVE_EVERY:
                solved_at, advice = len(views.views), _mirror_advice(views, done, lamps)
            if not advice or len(views.views) >= MAX_MIRROR_VIEWS:
                break
            seen = f"The board is seen by: {', '.join(seeing) or 'no camera'}"
            faults = "".join(f"\n{name}: {fault}" for name, fault in frames.faults.items())
            self._status.update(Text(f"{seen}\n{len(views.views)} views; {advice}{faults}"), refresh=True)

    def _listen(self) -> None:
        while os.read(sys.stdin.fileno(), 1024):  # a buffered read would hold a lock when the program ends
            self._pressed.set()
        self._attended = False


def _mirror_advice(views: MirrorViews, done: Sequence[ScreenFit], lamps: int) -> str:
    """Empty once there is nothing more to gain."""
    try:
        fit = views.solved()
    except GazeError as error:
        return str(error)
    if fit.spread_mm > GOOD_SPREAD_MM or len(fit.views) < GOOD_MIRROR_VIEWS:
        return f"the corners are uncertain by {fit.spread_mm:.1f} mm; go on, at other angles and with other cameras"
    if lamps and (found := len(lamps_in([*done, fit]))) < lamps:
        return (
            f"the screen is measured, and {found} of {lamps} lamps; show those near it with the board, then press Enter"
        )
    return ""
