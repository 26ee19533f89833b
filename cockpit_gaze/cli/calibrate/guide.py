"""Guides someone who holds a board or a mirror before live cameras, and shows the results."""

import math
import os
import sys
import threading
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing
from itertools import pairwise
from typing import Self

import numpy as np
import typer
from rich import box
from rich.console import Console
from rich.live import Live
from rich.table import Column, Table
from rich.text import Text

from cockpit_gaze.calibration.cockpit.cameras import CameraFit
from cockpit_gaze.calibration.cockpit.coverage import BoardViews
from cockpit_gaze.calibration.cockpit.lamps import Lamp
from cockpit_gaze.calibration.cockpit.screens import Measurement, MirrorViews, ScreenCalibration, SurfaceFit
from cockpit_gaze.capture import FrameSet, live_frame_sets
from cockpit_gaze.rig import Rig

PERIOD_S = 0.2  # pictures closer than this show nearly the same
UPSIDE_DOWN_DEG = 60.0
NOTABLE_DELAY_S = 0.005


class LiveGuide(ExitStack):
    """While it is entered the cameras are open. At a terminal, Enter starts each step, and can end it early."""

    def __init__(self, rig: Rig) -> None:
        super().__init__()
        self._rig, self._pressed = rig, threading.Event()
        self._console = Console(stderr=True, markup=False, highlight=False)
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
            views.add_frame_set(frames)
            self._status.update(
                coverage_table(views, views.shortfalls(views.target) | dict(frames.faults)), refresh=True
            )
            if views.enough:
                break

    def mirror(
        self, calibration: ScreenCalibration, measurement: Measurement, views: MirrorViews, seconds: float
    ) -> None:
        cameras = {camera.name: camera for camera in self._rig.cameras}
        label = measurement.label[0].upper() + measurement.label[1:]
        instruction = f"{label}. {views.instruction} Then hold the mirror by the seat, and move it slowly."
        for frames in self.step(instruction, seconds):
            seeing = [name for name, image in frames.images.items() if views.add(cameras[name], image)]
            if not (advice := calibration.advice(measurement, views)):
                break
            seen = f"The board is seen by: {', '.join(seeing) or 'no camera'}"
            faults = "".join(f"\n{name}: {fault}" for name, fault in frames.faults.items())
            self._status.update(Text(f"{seen}\n{len(views.views)} views; {advice}{faults}"), refresh=True)

    def _listen(self) -> None:
        while os.read(sys.stdin.fileno(), 1024):  # a buffered read would hold a lock when the program ends
            self._pressed.set()
        self._attended = False


def coverage_table(views: BoardViews, shortfalls: Mapping[str, str]) -> Table:
    table = Table(*(Column(Text(name), ratio=1) for name in views.coverage), box=box.SIMPLE_HEAD, expand=True)
    maps = ("\n".join("".join(row) for row in np.where(each.cells, "##", ". ")) for each in views.coverage.values())
    table.add_row(*(Text(each, "green") for each in maps))
    table.add_row(*(Text(f"{len(each.views)} views, {each.cells.mean():.0%}") for each in views.coverage.values()))
    table.add_row(*(Text(shortfalls.get(name, "has enough"), "bold") for name in views.coverage))
    return table


def show_cameras(views: BoardViews, fits: Mapping[str, CameraFit]) -> None:
    header = "Camera", "Views", "Covered", "RMS error", "Corners left out", "Focal length", "Rays", "Moved"
    rows, notes = [], []
    for camera in views.rig.cameras:
        fit, own = fits[camera.name], views.coverage[camera.name]
        rows.append([
            camera.name,
            str(len(own.views)),
            f"{own.cells.mean():.0%}",
            f"{fit.rms_px:.2f} px",
            f"{fit.left_out} of {fit.corners}",
            "kept" if views.keep_lenses else f"{fit.view.focal_px[0]:.0f} ± {fit.focal_sd_px:.1f} px",
            "kept" if views.keep_lenses else f"± {fit.lens_sd_deg:.3f}°",
            f"{math.dist(fit.view.position_mm, camera.position_mm):.0f} mm",
        ])  # fmt: skip
        if fit.view.view_from_rig[1] @ camera.view.view_from_rig[1] < math.cos(math.radians(UPSIDE_DOWN_DEG)):
            notes.append(f'"{camera.name}" is now on its side or upside down. If it is not, two sources are swapped.')
        if abs(fit.delay_s) > NOTABLE_DELAY_S:
            age = f"{1000 * abs(fit.delay_s):.0f} ms {'older' if fit.delay_s > 0 else 'newer'}"
            notes.append(
                f'"{camera.name}" gives pictures {age} than those of "{views.chain()[0][0]}", at one time stamp.'
            )
    for (name, fit), (other, next_fit) in pairwise(fits.items()):
        apart = f"{math.dist(fit.view.position_mm, next_fit.view.position_mm):.1f} ± {fit.distance_sds_mm[other]:.1f}"
        notes.append(f'"{name}" is {apart} mm from "{other}". If a tape disagrees, check --square-mm.')
    _show(header, rows, notes)


def show_surfaces(fits: Mapping[Measurement, SurfaceFit]) -> None:
    rows = [
        [
            measurement.label,
            str(fit.views),
            f"{fit.rms_px:.2f} px",
            f"{(~fit.kept).sum()} of {len(fit.kept)}",
            f"{fit.sd:.2g}{fit.unit}",
            "new" if (moved_mm := measurement.moved_mm(fit)) is None else f"{moved_mm:.0f} mm",
        ]
        for measurement, fit in fits.items()
    ]
    _show(("Surface", "Views", "RMS error", "Corners left out", "Uncertain by", "Moved"), rows)


def show_lamps(lamps: Sequence[Lamp]) -> None:
    places = (", ".join(f"{each:z.1f}" for each in lamp.position_mm) for lamp in lamps)
    rows = [[place, str(lamp.rays), f"{lamp.residual_mm:.2f} mm"] for place, lamp in zip(places, lamps, strict=True)]
    _show(("Lamp at, mm", "Views", "RMS error"), rows)


def _show(header: Sequence[str], rows: Sequence[Sequence[str]], notes: Iterable[str] = ()) -> None:
    """As plain lines, which a narrow console wraps but never shortens."""
    widths = [max(map(len, column)) for column in zip(header, *rows, strict=True)]
    lines = ["  ".join(map(str.ljust, row, widths)).rstrip() for row in (header, *rows)]
    if rows:
        typer.echo("".join(f"{line}\n" for line in (*lines, *notes)))
