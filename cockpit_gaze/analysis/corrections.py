"""Measures the offsets that a study's corrections ask for, and adds them to the gaze."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from cockpit_gaze.analysis.layout import area_points_mm
from cockpit_gaze.analysis.study import MAX_OFFSET_DEG, DriftCorrection, LookedAt, is_same
from cockpit_gaze.errors import GazeError
from cockpit_gaze.rig import Array, Rig, ScreenPoint
from cockpit_gaze.rig.geometry import unit
from cockpit_gaze.sessions.rays import angles_deg, rays_of

DRIFT_CHECK = re.compile(r"Drift check(?: at (.+?))?(?: passed| failed)?:")  # the marker written as one ends
PIXEL = re.compile(r"screen (\d+) \((\d+), (\d+)\)")  # no named point has a comma
DRIFT_CHECK_S = 0.7  # before that marker, the person looked at the place that it names, or at a screen's middle
MIN_SAMPLES = 3


@dataclass(frozen=True)
class GazeOffset:
    """A correction as it was applied. Its times are on the samples' clock."""

    start_s: float
    end_s: float
    yaw_deg: float
    pitch_deg: float
    source: str
    whole_from_s: float
    """Until this time it grows from nothing."""


def measure_offset(
    correction: DriftCorrection, samples: pl.DataFrame, markers: pl.DataFrame, rig: Rig | None
) -> GazeOffset:
    """From the uncorrected samples."""
    first_s, last_s = samples["time_s"][0], samples["time_s"][-1]
    if (correction.start_s or 0) > last_s - first_s:
        raise GazeError(f"start_s is beyond the session's {last_s - first_s:.1f} s; count from its first sample")
    start_s, end_s = correction.on_clock(first_s, np.nextafter(last_s, np.inf))
    if rig is None:
        raise GazeError("a CSV file does not say where its screens and areas are; give a rig")
    if correction.offset_deg:
        return GazeOffset(start_s, end_s, *correction.offset_deg, "as given", end_s if correction.gradual else start_s)
    if look := correction.looked_at:
        (from_s, to_s), targets_mm = look.on_clock(first_s, last_s), [_target_mm(look, rig)]
        source = f"a look at {look.area or look.point or f'screen {look.screen}'}"
    else:
        checks = [(time_s, found[1]) for text, time_s in markers.iter_rows() if (found := DRIFT_CHECK.match(text))]
        if (number := correction.drift_check or 0) > len(checks):
            raise GazeError(f"drift_check is {number}, but the session has {len(checks)}")
        (to_s, point), source = checks[number - 1], f"drift check {number}"
        middles_mm = [screen.point_mm(*np.divide(screen.size_px, 2)) for screen in rig.screens]
        target = ScreenPoint(*map(int, pixel.groups())) if (pixel := PIXEL.fullmatch(point or "")) else point
        from_s, targets_mm = to_s - DRIFT_CHECK_S, [rig.target_mm(target)] if target else middles_mm
    yaw_deg, pitch_deg = _offset_deg(samples.filter(pl.col("time_s").is_between(from_s, to_s, "left")), targets_mm)
    return GazeOffset(start_s, end_s, yaw_deg, pitch_deg, source, from_s if correction.gradual else start_s)


def corrected(samples: pl.DataFrame, offsets: Sequence[GazeOffset]) -> pl.DataFrame:
    """Where two offsets overlap, the later in the list holds, since each was measured on the uncorrected gaze."""
    time_s, added_deg = samples["time_s"].to_numpy(), np.zeros((len(samples), 2))
    for each in offsets:
        own = slice(*np.searchsorted(time_s, (each.start_s, each.end_s)))
        growing_s = each.whole_from_s - each.start_s
        shares = np.minimum((time_s[own, None] - each.start_s) / growing_s, 1) if growing_s > 0 else 1
        added_deg[own] = shares * np.array([each.yaw_deg, each.pitch_deg])
    return samples.with_columns(
        pl.col(f"{gaze}_{angle}_deg") + pl.Series(added)
        for gaze in ("gaze", "filtered")
        for angle, added in zip(("yaw", "pitch"), added_deg.T, strict=True)
    )


def _target_mm(look: LookedAt, rig: Rig) -> Array:
    if look.area:
        if not (area := next((each for each in rig.areas if is_same(each.name, look.area)), None)):
            raise GazeError(f'there is no area "{look.area}"')
        return area_points_mm(rig, area, area.region.bounds.mean(axis=0))
    if look.screen is None or look.pixel is None:
        return rig.target_mm(look.point or "")
    if fault := rig.fault_of(point := ScreenPoint(look.screen, *look.pixel)):
        raise GazeError(fault)
    return rig.target_mm(point)


def _offset_deg(samples: pl.DataFrame, targets_mm: Sequence[Array]) -> tuple[float, float]:
    """The median yaw and pitch from the gaze to the nearest of the targets."""
    origins_mm, directions = rays_of(samples)
    measured = ~np.isnan(directions[:, 0])
    if measured.sum() < MIN_SAMPLES:
        raise GazeError("there is too little gaze at that time to measure an offset")
    if not targets_mm:
        raise GazeError("the rig has no screen on which a drift check could have been shown")
    wanted_deg = angles_deg(unit(np.array(targets_mm)[:, None] - origins_mm[measured]))  # (targets, samples, 2)
    offsets_deg = np.median((wanted_deg - angles_deg(directions[measured]) + 180) % 360 - 180, axis=1)
    yaw_deg, pitch_deg = min(offsets_deg.tolist(), key=lambda offset: np.hypot(*offset))
    if (size_deg := np.hypot(yaw_deg, pitch_deg)) > MAX_OFFSET_DEG:
        raise GazeError(f"the gaze was {size_deg:.0f}° from that place, and the limit is {MAX_OFFSET_DEG:g}°")
    return yaw_deg, pitch_deg
