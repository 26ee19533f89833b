"""The report's figures: heat maps and scan paths on the cockpit's layout, timelines and comparisons."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from cockpit_gaze.analysis.layout import Layout
from cockpit_gaze.analysis.preparation import PreparedSession
from cockpit_gaze.reports import PAGE_WIDTH_IN
from cockpit_gaze.rig import Array

COLOURS = ("#1f6fb2", "#e07b1a", "#2a9d6f", "#c2455d", "#7b61b8", "#8c6d4f", "#d264b0", "#17a2b8", "#8a9a1b")
INK, QUIET, PAPER, LOSS = "#1c2530", "#566270", "#f1f4f8", "#8a94a0"
SCREEN, PANEL, OUTLINE = "#18222e", "#465261", "#9fb0c3"
BIN_DEG, BLUR_DEG = 0.25, 1.0
MAX_HEAT_BINS = 560  # across a map
MAX_LABEL, MAX_MAP_LABELS = 28, 40
TIMELINE_BINS = 1200


def label(name: str, length: int = MAX_LABEL) -> str:
    """On one line, and of characters that SVG allows."""
    text = "".join(filter(str.isprintable, " ".join(name.split())))
    return text if len(text) <= length else text[: length - 1] + "\N{HORIZONTAL ELLIPSIS}"


def colour(number: int) -> str:
    return COLOURS[number % len(COLOURS)]


@dataclass(frozen=True, eq=False)
class HeatMap:
    """The time that the gaze spent in each small bin of yaw and pitch. Empty bins are left out."""

    places_deg: Array  # (bins, 2)
    times_s: Array

    @classmethod
    def of(cls, places_deg: Array, times_s: Array) -> Self:
        bins = pl.DataFrame(np.floor(places_deg / BIN_DEG).astype(np.int32), ["yaw", "pitch"], orient="row")
        bins = bins.with_columns(time_s=times_s).group_by("yaw", "pitch", maintain_order=True).sum()
        return cls((bins.select("yaw", "pitch").to_numpy() + 0.5) * BIN_DEG, bins["time_s"].to_numpy())

    def __add__(self, other: "HeatMap") -> "HeatMap":
        return HeatMap.of(np.vstack([self.places_deg, other.places_deg]), np.append(self.times_s, other.times_s))

    def picture(self, bounds_deg: Array) -> Array:
        """RGBA, blurred, with the warmest colour at its own peak."""
        sizes_deg = bounds_deg[1] - bounds_deg[0]
        step_deg = max(BIN_DEG, sizes_deg[0] / MAX_HEAT_BINS)
        counts = np.ceil(sizes_deg / step_deg).astype(int)
        heat = np.histogramdd(self.places_deg, counts, bounds_deg.T.tolist(), weights=self.times_s)[0]
        across, up = (_gaussian_blur(count, BLUR_DEG / step_deg) for count in counts)
        heat = (across @ heat.astype(np.float32) @ up).T[::-1]
        level = np.sqrt(heat / (heat.max() or 1))  # the root shows the brief looks too
        picture: Array = colormaps["turbo"](0.12 + 0.82 * level, bytes=True)
        picture[..., 3] = 215 * np.clip((level - 0.06) / 0.25, 0, 1)
        picture[picture[..., 3] == 0] = 0
        return picture


def _gaussian_blur(bins: int, sd_bins: float) -> Array:
    """The (bins, bins) matrix that blurs along one axis. Its tails are raised, since denormal floats are slow."""
    distances = np.subtract.outer(np.arange(bins), np.arange(bins)) / sd_bins
    weights: Array = np.exp(-0.5 * np.minimum(distances**2, 40), dtype=np.float32)
    return weights


def map_bounds_deg(layout: Layout, heat_maps: Sequence[HeatMap]) -> Array:
    """Those of the layout or, without one, of nearly all of the gaze."""
    if layout.bounds_deg is not None:
        return layout.bounds_deg
    places_deg = np.vstack([[[-20, -12], [20, 12]], *(each.places_deg for each in heat_maps)])
    bounds_deg: Array = np.quantile(places_deg, (0.002, 0.998), axis=0) + np.array([[-4], [4]])
    return bounds_deg


def map_grid(figure: Figure, rows: int, columns: int, bounds_deg: Array) -> Array:
    """(rows, columns) of axes, in a figure that is made as high as they need."""
    width_deg, height_deg = bounds_deg[1] - bounds_deg[0]
    map_in, title_in = min(PAGE_WIDTH_IN / columns * 0.985 * height_deg / width_deg, 5.0), 0.34
    figure.set_layout_engine(None)  # it would draw everything twice
    figure.set_figheight(height_in := rows * (map_in + title_in))
    top, gap = 1 - title_in / height_in, {"wspace": 0.03, "hspace": title_in / map_in}
    grid: Array = figure.subplots(
        rows, columns, squeeze=False, gridspec_kw={"left": 0, "right": 1, "bottom": 0, "top": top} | gap
    )
    for axes in grid.flat:
        axes.set_axis_off()
    return grid


def draw_layout(axes: Axes, title: str, layout: Layout, bounds_deg: Array, backdrop: Array | None) -> None:
    (left, bottom), (right, top) = bounds_deg
    axes.set_title(title, loc="left", fontsize=10, color=INK, y=1, pad=4)
    axes.fill([left, right, right, left], [bottom, bottom, top, top], color=PAPER if layout.rig else SCREEN, zorder=0)
    fills = [SCREEN if is_screen else PANEL for is_screen, _ in layout.surfaces]
    axes.add_collection(PolyCollection([outline for _, outline in layout.surfaces], facecolors=fills, zorder=1))
    if backdrop is not None:
        axes.imshow(backdrop, extent=(left, right, bottom, top), interpolation="none", zorder=2)
    outlines = list(layout.areas.values())
    axes.add_collection(PolyCollection(outlines, facecolors="none", edgecolors=OUTLINE, linewidths=0.6, zorder=4))
    points_per_deg = 72 * PAGE_WIDTH_IN * axes.get_position(original=True).width / (right - left)
    for name, outline in list(layout.areas.items())[:MAX_MAP_LABELS]:
        middle_deg, width_deg = (outline[:, 0].min() + outline[:, 0].max()) / 2, np.ptp(outline[:, 0])
        size = min(8.0, width_deg * points_per_deg / (0.52 * len(label(name))))
        if size >= 4.5:
            edge_deg = outline[np.abs(outline[:, 0] - middle_deg) <= width_deg / 4, 1].max(initial=bottom)
            box = {"boxstyle": "round,pad=0.1", "color": SCREEN, "alpha": 0.45, "linewidth": 0}
            axes.text(
                middle_deg, edge_deg - 0.4, label(name), size=size, color="w", ha="center", va="top", bbox=box, zorder=7
            )
    if layout.rig is None:
        axes.text(
            0.01,
            0.02,
            f"yaw {left:.0f}° to {right:.0f}°, pitch {bottom:.0f}° to {top:.0f}°",
            size=8,
            color=OUTLINE,
            transform=axes.transAxes,
        )
    axes.set(xlim=(left, right), ylim=(bottom, top), aspect="equal", autoscale_on=False)


def draw_heat_map(axes: Axes, heat_map: HeatMap, bounds_deg: Array) -> None:
    (left, bottom), (right, top) = bounds_deg
    axes.imshow(heat_map.picture(bounds_deg), extent=(left, right, bottom, top), interpolation="none", zorder=3)


def draw_scan_path(axes: Axes, places_deg: Array, lengths_s: Array, joined: Array) -> None:
    """`joined` says of each fixation whether a line leads to it from the one before."""
    line_deg = np.insert(places_deg, np.flatnonzero(~joined), np.nan, axis=0)
    axes.plot(*line_deg.T, color="#e9a800", linewidth=0.7, alpha=0.9, zorder=5)
    sizes, fills = 12 + 70 * np.minimum(lengths_s, 3), colormaps["autumn_r"](np.linspace(0, 1, len(lengths_s)))
    yaws_deg, pitches_deg = places_deg.T
    axes.scatter(yaws_deg, pitches_deg, s=sizes, c=fills, edgecolors=SCREEN, linewidths=0.5, alpha=0.9, zorder=6)


def draw_timeline(figure: Figure, session: PreparedSession, areas: Sequence[str], traces: Mapping[str, Array]) -> None:
    """`traces` has each variable's values at `timeline_edges_s`."""
    edges_s = timeline_edges_s(session)
    unit_s, unit = (60, "min") if edges_s[-1] - edges_s[0] > 600 else (1, "s")
    edges = (edges_s - session.start_s) / unit_s
    rows = [(label(name), session.attention[name].dwell, colour(number)) for number, name in enumerate(areas)]
    rows.append(("no gaze", session.whole - session.measured, LOSS))
    heights_in = [0.23 * len(rows), *[0.6] * len(traces)]
    figure.set_layout_engine(None)
    figure.set_figheight(height_in := sum(heights_in) + 0.12 * len(traces) + 1.05)
    letters = max(len(label(name)) for name in [*areas, *traces, "no gaze"])
    left = (0.25 + 0.075 * letters + 0.5 * bool(traces)) / PAGE_WIDTH_IN
    margins = {"left": left, "right": 0.99, "bottom": 0.5 / height_in, "top": 1 - 0.55 / height_in, "hspace": 0.15}
    grid = figure.subplots(len(heights_in), squeeze=False, sharex=True, height_ratios=heights_in, gridspec_kw=margins)
    grid = grid.ravel()

    picture = np.zeros((len(rows), 8, TIMELINE_BINS, 4), np.uint8)
    for stripe, (_, spans, shade) in zip(picture[:, 1:-1], rows, strict=True):
        stripe[..., :3] = np.multiply(to_rgb(shade), 255)
        stripe[..., 3] = 255 * (spans.covered_s(edges_s[:-1], edges_s[1:]) / np.diff(edges_s)).clip(0, 1)
    axes, extent = grid[0], (0, edges[-1], len(rows) - 0.5, -0.5)
    axes.imshow(picture.reshape(-1, TIMELINE_BINS, 4), extent=extent, aspect="auto", interpolation="none", zorder=2)
    for number, (name, *_) in enumerate(rows):  # as text, since ticks are slow to make
        axes.text(-0.008, number, name, size=9.5, ha="right", va="center", transform=axes.get_yaxis_transform())
    axes.set(yticks=[], autoscale_on=False)
    _draw_markers(axes, session, unit_s)
    for axes, (name, values) in zip(grid[1:], traces.items(), strict=True):
        axes.plot(edges, values, color=INK, linewidth=1)
        axes.fill_between(
            edges, 0, 1, np.isnan(values), color=LOSS, alpha=0.4, linewidth=0, transform=axes.get_xaxis_transform()
        )
        axes.set_ylabel(label(name), rotation=0, ha="right", va="center", size=9.5)
        axes.tick_params("y", labelsize=8)
        axes.locator_params("y", nbins=2)
    grid[-1].set_xlabel(f"Time from the first sample, {unit}")


def timeline_edges_s(session: PreparedSession) -> Array:
    return np.linspace(session.start_s, session.end_s, TIMELINE_BINS + 1)


def _draw_markers(axes: Axes, session: PreparedSession, unit_s: float) -> None:
    """Phases as alternating bands, exclusions hatched, and events as lines."""
    along, length = axes.get_xaxis_transform(), (session.end_s - session.start_s) / unit_s

    def shown(times_s: pl.DataFrame) -> Array:
        times: Array = (times_s.to_numpy() - session.start_s) / unit_s
        return times.clip(0, length)

    def bands(stretches: Array) -> list[list[tuple[float, float]]]:
        return [[(start, 0), (end, 0), (end, 1), (start, 1)] for start, end in stretches]

    phases, excluded = (shown(each.select("start_s", "end_s")) for each in (session.phases, session.exclusions))
    axes.add_collection(PolyCollection(bands(phases[::2]), facecolors=PAPER, transform=along, zorder=1))
    hatching = PolyCollection(
        bands(excluded), facecolors="#ffffffb0", edgecolors=QUIET, hatch="///", transform=along, zorder=3
    )
    axes.add_collection(hatching)
    for name, (start, end) in zip(session.phases["phase"], phases, strict=True):
        if (end - start) / length > 0.008 * (len(label(name)) + 1):
            axes.annotate(
                label(name), ((start + end) / 2, 1), (0, 21), along, "offset points", ha="center", weight="bold"
            )
    times, free_from = shown(session.events.select("time_s"))[:, 0], 0.0
    axes.vlines(
        np.unique(times.round(2))[:TIMELINE_BINS],
        0,
        1.02,
        INK,
        "dotted",
        transform=along,
        linewidth=0.9,
        zorder=4,
        clip_on=False,
    )
    for text, time in zip(session.events["text"][:TIMELINE_BINS], times, strict=False):
        width = 0.0075 * length * (len(label(text)) + 1)
        if (start := np.clip(time - width / 2, 0, length - width)) >= free_from:
            axes.annotate(
                label(text), (start + width / 2, 1), (0, 6), along, "offset points", ha="center", size=8.5, color=QUIET
            )
            free_from = start + width


def draw_intervals(
    axes: Axes,
    rows: Sequence[str],
    by: str,
    conditions: Sequence[str | None],
    means: pl.DataFrame,
    people: pl.DataFrame,
) -> None:
    """A row for each value of the column `by`, with each condition's participants, mean and interval."""
    for number, condition in enumerate(conditions):
        shift, places = 0.7 * ((number + 0.5) / len(conditions) - 0.5), {name: at for at, name in enumerate(rows)}
        own_means, own_people = (
            each.filter(pl.col("condition").eq_missing(condition), pl.col(by).is_in(rows)).with_columns(
                y=pl.col(by).replace_strict(places, default=None, return_dtype=pl.Float64) + shift
            )
            for each in (means, people)
        )
        shade = colour(number)
        axes.plot(
            own_people["value"],
            own_people["y"] + 0.25 / len(conditions),
            ".",
            color=shade,
            alpha=0.45,
            markersize=5,
            markeredgewidth=0,
        )
        spans = own_means.drop_nulls("ci_low")
        axes.hlines(spans["y"], spans["ci_low"], spans["ci_high"], shade, linewidth=1.8)
        axes.plot(own_means["mean"], own_means["y"], "o", color=shade, markersize=5.5)
    axes.set_yticks(range(len(rows)), list(map(label, rows)))
    axes.set_ylim(len(rows) - 0.5, -0.5)
    axes.tick_params("y", length=0)
    axes.locator_params("x", nbins=5)
    axes.grid(axis="x", color="#e6eaef")
    axes.set_axisbelow(True)
    if means.is_empty():
        axes.text(0.5, 0.5, "too little data", color=QUIET, ha="center", va="center", transform=axes.transAxes)
        axes.tick_params("x", bottom=False, labelbottom=False, gridOn=False)
    if means["measure"].str.contains("share|data_loss").any():
        axes.xaxis.set_major_formatter(PercentFormatter(1, None))


def limit_to_values(axes: Axes, values: Array) -> None:
    """An interval over two or three people can be so wide that it would hide all else. No measure is negative."""
    if len(values):
        room, (left, right) = 0.3 * np.ptp(values) or 0.01, axes.get_xlim()
        axes.set_xlim(max(left, values.min() - room, -room / 10), min(right, values.max() + room))
