"""What calibrating a rig shows: coverage while it runs, and residuals after."""

import math
from collections.abc import Iterable, Mapping, Sequence
from itertools import pairwise

import numpy as np
import typer
from rich import box
from rich.table import Column, Table
from rich.text import Text

from cockpit_gaze.calibration.cockpit.cameras import CameraFit
from cockpit_gaze.calibration.cockpit.coverage import BoardViews
from cockpit_gaze.calibration.cockpit.lamps import Lamp
from cockpit_gaze.calibration.cockpit.screens import ScreenFit
from cockpit_gaze.rig import Rig

UPSIDE_DOWN_DEG = 60.0
NOTABLE_DELAY_S = 0.005


def coverage_table(views: BoardViews, lacks: Mapping[str, str]) -> Table:
    table = Table(*(Column(Text(name), ratio=1) for name in views.coverage), box=box.SIMPLE_HEAD, expand=True)
    maps = ("\n".join("".join(row) for row in np.where(each.cells, "##", ". ")) for each in views.coverage.values())
    table.add_row(*(Text(each, "green") for each in maps))
    table.add_row(*(Text(f"{len(each.views)} views, {each.cells.mean():.0%}") for each in views.coverage.values()))
    table.add_row(*(Text(lacks.get(name, "has enough"), "bold") for name in views.coverage))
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
            "kept" if views.keep_lenses else f"{fit.view.focal_px[0]:.0f} ± {fit.focal_spread_px:.1f} px",
            "kept" if views.keep_lenses else f"± {fit.lens_spread_deg:.3f}°",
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
        apart = (
            f"{math.dist(fit.view.position_mm, next_fit.view.position_mm):.1f} ± {fit.distance_spreads_mm[other]:.1f}"
        )
        notes.append(f'"{name}" is {apart} mm from "{other}". If a tape disagrees, check --square-mm.')
    _show(header, rows, notes)


def show_screens(rig: Rig, fits: Mapping[int, ScreenFit]) -> None:
    rows = [
        [
            str(screen.number),
            str(len(fit.views)),
            f"{fit.rms_px:.2f} px",
            f"{(~fit.mirror.fit.kept).sum()} of {len(fit.mirror.fit.kept)}",
            f"{fit.spread_mm:.1f} mm",
            f"{np.linalg.norm(fit.corners_mm - screen.corners_mm, axis=1).max():.0f} mm",
        ]
        for screen in rig.screens
        if (fit := fits.get(screen.number))
    ]
    _show(("Screen", "Views", "RMS error", "Corners left out", "Uncertain by", "Moved"), rows)


def show_lamps(lamps: Sequence[Lamp]) -> None:
    places = (", ".join(f"{each:.1f}" for each in lamp.position_mm) for lamp in lamps)
    rows = [[place, str(lamp.rays), f"{lamp.miss_mm:.2f} mm"] for place, lamp in zip(places, lamps, strict=True)]
    _show(("Lamp at, mm", "Views", "RMS miss"), rows)


def _show(header: Sequence[str], rows: Sequence[Sequence[str]], notes: Iterable[str] = ()) -> None:
    """As plain lines, which a narrow console wraps but never shortens."""
    widths = [max(map(len, column)) for column in zip(header, *rows, strict=True)]
    lines = ["  ".join(map(str.ljust, row, widths)).rstrip() for row in (header, *rows)]
    if rows:
        typer.echo("".join(f"{line}\n" for line in (*lines, *notes)))
