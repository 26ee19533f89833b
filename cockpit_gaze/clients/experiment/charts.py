"""The report's pictures."""

from collections.abc import Iterator, Sequence

import matplotlib.figure
import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter
from scipy.ndimage import gaussian_filter

from cockpit_gaze.clients.experiment.figures import Figure, error_deg
from cockpit_gaze.clients.experiment.trial import Trial
from cockpit_gaze.rig import Rig, Screen

Canvas = matplotlib.figure.Figure
COLUMNS, HEAT_CELLS, BLUE = 3, 96, "#2a6fad"
MANY = 500  # marks; more are drawn as pixels


def maps_height_in(rig: Rig) -> float:
    return 3.6 if len(rig.screens) < COLUMNS else 2.2 * -(-len(rig.screens) // COLUMNS)


def error_histogram(canvas: Canvas, errors_deg: Sequence[float]) -> None:
    axes, top_deg = canvas.subplots(), 1.5 * float(np.quantile(errors_deg, 0.95)) or 1
    axes.hist(np.minimum(errors_deg, top_deg), np.linspace(0, top_deg, 31).tolist(), color=BLUE, rwidth=0.92)
    axes.set(xlabel="Angular error (°)", ylabel="Trials")
    axes.yaxis.get_major_locator().set_params(integer=True)  # type: ignore[call-arg]


def capture_rates(canvas: Canvas, rates: Sequence[Figure]) -> None:
    axes = canvas.subplots()
    for row, rate in enumerate(rates):
        axes.plot([rate.low or 0, rate.high or 0], [row, row], color=BLUE, linewidth=3, alpha=0.4)
        axes.plot(rate.value or 0, row, "o", color=BLUE, clip_on=False)
    axes.set_yticks(range(len(rates)), [rate.group for rate in rates])
    axes.set(xlim=(0, 1), ylim=(len(rates) - 0.5, -0.5), xlabel="Captured")
    axes.xaxis.set_major_formatter(PercentFormatter(1))
    axes.grid(axis="x", alpha=0.3)


def error_maps(canvas: Canvas, rig: Rig, trials: Sequence[Trial]) -> None:
    scored = [(trial, error) for trial in trials if (error := error_deg(rig, trial)) is not None]
    top_deg = float(np.quantile([error for _, error in scored], 0.95)) or 1
    for screen, axes in _screens(canvas, rig):
        own = [(trial, error) for trial, error in scored if trial.target.screen == screen.number]
        lines = [
            [(trial.target.x_px, trial.target.y_px), point[1:], (np.nan, np.nan)]
            for trial, _ in own
            if trial.moment and (point := trial.moment.point) and point[0] == screen.number
        ]
        axes.plot(*np.reshape(lines, (-1, 2)).T, color="black", linewidth=0.7, zorder=3, rasterized=len(own) > MANY)
        x_px, y_px, errors = np.reshape([(t.target.x_px, t.target.y_px, error) for t, error in own], (-1, 3)).T
        size = 8 if len(own) > MANY else 30
        dots = axes.scatter(x_px, y_px, size, errors, cmap="viridis", vmin=0, vmax=top_deg, rasterized=len(own) > MANY)
    canvas.colorbar(dots, ax=canvas.axes, label="Error (°)", extend="max", shrink=0.8, pad=0.015)


def heat_maps(canvas: Canvas, rig: Rig, trials: Sequence[Trial]) -> None:
    points = np.reshape([each.point for trial in trials for each in trial.samples if each.point], (-1, 3))
    shares = []
    for screen in rig.screens:
        (width, height), (_, x_px, y_px) = screen.size_px, points[points[:, 0] == screen.number].T
        cells = max(round(HEAT_CELLS * height / width), 1), HEAT_CELLS
        counts = np.histogram2d(y_px, x_px, cells, [(0, height), (0, width)])[0]
        shares.append(gaussian_filter(counts, HEAT_CELLS / 60))
    peak = max(each.max() for each in shares) or 1
    for (screen, axes), heat in zip(_screens(canvas, rig), shares, strict=True):
        extent = (0, screen.size_px[0], screen.size_px[1], 0)
        picture = axes.imshow(heat / peak, "gist_heat_r", vmin=0, vmax=1, extent=extent, interpolation="bilinear")
    canvas.colorbar(picture, ax=canvas.axes, label="Share of the peak", shrink=0.8, pad=0.015)


def _screens(canvas: Canvas, rig: Rig) -> Iterator[tuple[Screen, Axes]]:
    columns = min(len(rig.screens), COLUMNS)
    for place, screen in enumerate(rig.screens, 1):
        axes = canvas.add_subplot(-(-len(rig.screens) // columns), columns, place)
        axes.set(xlim=(0, screen.size_px[0]), ylim=(screen.size_px[1], 0), aspect="equal", xticks=[], yticks=[])
        axes.set_title(f"Screen {screen.number} {screen.name}")
        axes.spines[:].set_visible(True)
        yield screen, axes
