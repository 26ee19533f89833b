"""Runs the demo: calibrates, serves the bundled clip over gRPC, and watches it as any client would."""

import statistics
import threading
import time
from collections import deque
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from itertools import takewhile

from rich.console import Console, Group
from rich.live import Live
from rich.panel import Panel
from rich.table import Table
from rich.text import Text

from cockpit_gaze.api.scene import describe_point
from cockpit_gaze.capture import Recording, played
from cockpit_gaze.capture.recording import read_targets
from cockpit_gaze.cli.terminal import counted, show_page
from cockpit_gaze.cli.track import DEMO, describe
from cockpit_gaze.clients import GazeClient, Sample
from cockpit_gaze.library.recordings import calibrate
from cockpit_gaze.rig import Rig, Screen, ScreenPoint
from cockpit_gaze.rig.geometry import angle_between_deg
from cockpit_gaze.server import Server
from cockpit_gaze.tracking import TrackingPipeline

PRINTED_EVERY = 15  # frames, where the output is not a terminal
COLUMNS, ROWS = 24, 8  # of the characters that stand for a screen


def play(seconds: float | None, browser: bool) -> None:
    console = Console(highlight=False, soft_wrap=True)
    console.print("The pilot is rendered by our simulator, not filmed. The tracking is real. Calibrating...")
    profile = calibrate(DEMO / "calibration", progress=counted).profile
    clip, stopping = Recording(DEMO / "flight"), threading.Event()
    with (
        closing(played(clip, loop=True)) as frame_sets,
        Server(TrackingPipeline(clip.rig, profile), port=0, playback=True) as server,
        ThreadPoolExecutor(1) as pool,
        GazeClient(server.address, reconnect_s=0) as client,
    ):
        console.print(f"Serving on {server.address}; try `cockpit-gaze watch --address {server.address}`. Ctrl-C ends.")
        show_page("console", server.open_console(0), browser)
        pool.submit(server.run, takewhile(lambda _: not stopping.is_set(), frame_sets))
        try:
            _show(console, clip, client.gaze(), time.monotonic() + (float("inf") if seconds is None else seconds))
        finally:
            stopping.set()


def _show(console: Console, clip: Recording, samples: Iterator[Sample], until_s: float) -> None:
    targets = read_targets(clip)
    errors_deg: deque[float] = deque(maxlen=len(clip.frames))
    with suppress(KeyboardInterrupt), Live(console=console, auto_refresh=False) as live:
        for sample in samples:
            target = targets[sample.frame]
            lines = [describe(sample), f"true target {describe_point(target)}"]
            if sample.gaze and sample.eye_position_mm:
                to_target_mm = clip.rig.target_mm(target) - sample.eye_position_mm
                errors_deg.append(angle_between_deg(sample.gaze.direction(), to_target_mm))
                lines[1] += f"  error {errors_deg[-1]:.1f}°"
            if console.is_terminal:
                live.update(Group(_screens_panel(clip.rig, sample.point, target), *map(Text, lines)), refresh=True)
            elif sample.frame % PRINTED_EVERY == 0:
                console.print("  |  ".join(lines))
            if time.monotonic() > until_s:
                break
    if errors_deg:
        console.print(
            f"Mean error {statistics.mean(errors_deg):.1f}° over {len(errors_deg)} samples of a rendered pilot."
        )


def _screens_panel(rig: Rig, gaze: ScreenPoint | None, target: ScreenPoint) -> Table:
    table = Table.grid()
    table.add_row(*(_screen(screen, gaze, target) for screen in rig.screens))
    table.caption = "[red]O[/] true target   [green]+[/] measured gaze   [yellow]@[/] both"
    return table


def _screen(screen: Screen, gaze: ScreenPoint | None, target: ScreenPoint) -> Panel:
    def cell(point: ScreenPoint | None) -> tuple[int, int] | None:
        if point is None or point.screen != screen.number:
            return None
        return int(ROWS * point.y_px / screen.size_px[1]), int(COLUMNS * point.x_px / screen.size_px[0])

    marks = {cell(target): "[bold red]O[/]"}
    marks[cell(gaze)] = "[bold yellow]@[/]" if cell(gaze) == cell(target) else "[bold green]+[/]"
    rows = ("".join(marks.get((row, column), " ") for column in range(COLUMNS)) for row in range(ROWS))
    return Panel(Text.from_markup("\n".join(rows)), title=f"screen {screen.number}", padding=0, width=COLUMNS + 2)
