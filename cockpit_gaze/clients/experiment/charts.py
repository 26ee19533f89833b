"""The report's charts."""

from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter
from scipy.ndimage import gaussian_filter
from scipy.stats import binned_statistic_2d

from cockpit_gaze.clients.experiment.metrics import Metric, ScoredTrial
from cockpit_gaze.clients.experiment.trial import ExperimentTrial
from cockpit_gaze.rig import Rig, Screen

COLUMNS, HEAT_CELLS, BLUE = 3, 96, "#2a6fad"
MANY, ERROR_CELLS = 40, (4, 6)  # targets on a screen; more are gathered into these rows and columns


def maps_height_in(rig: Rig) -> float:
    return 3.6 if len(rig.screens) < COLUMNS else 2.2 * -(-len(rig.screens) // COLUMNS)


def error_histogram(figure: Figure, errors_deg: Sequence[float], unit: str) -> None:
    axes, top_deg = figure.subplots(), 1.5 * float(np.quantile(errors_deg, 0.95)) or 1
    axes.hist(np.minimum(errors_deg, top_deg), np.linspace(0, top_deg, 31).tolist(), color=BLUE, rwidth=0.92)
    axes.set(xlabel="Angular error (°)", ylabel=f"{unit.capitalize()}s")
    axes.yaxis.get_major_locator().set_params(integer=True)  # type: ignore[call-arg]


def capture_rates(figure: Figure, rates: Sequence[Metric]) -> None:
    axes = figure.subplots()
    for row, rate in enumerate(rates):
        axes.plot([rate.low or 0, rate.high or 0], [row, row], color=BLUE, linewidth=3, alpha=0.4)
        axes.plot(rate.value or 0, row, "o", color=BLUE, clip_on=False)
    axes.set_yticks(range(len(rates)), [rate.group for rate in rates])
    axes.set(xlim=(0, 1), ylim=(len(rates) - 0.5, -0.5), xlabel="Captured")
    axes.xaxis.set_major_formatter(PercentFormatter(1))
    axes.grid(axis="x", alpha=0.3)


def is_crowded(trials: Sequence[ExperimentTrial]) -> bool:
    """Whether a mark for each target would hide the others."""
    return max(Counter(trial.target.screen for trial in trials).values(), default=0) > MANY


def error_maps(figure: Figure, rig: Rig, trials: Sequence[ScoredTrial], crowded: bool) -> None:
    scored = [(each.trial, each.error_deg) for each in trials if each.error_deg is not None]
    colours = ScalarMappable(Normalize(0, float(np.quantile([error for _, error in scored], 0.95)) or 1), "viridis")
    draw = _error_cells if crowded else _error_marks
    for screen, axes in _screens(figure, rig):
        if own := [(trial, error) for trial, error in scored if trial.target.screen == screen.number]:
            draw(axes, screen, own, colours)
    figure.colorbar(colours, ax=figure.axes, label="Error (°)", extend="max", shrink=0.8, pad=0.015)


def _error_marks(
    axes: Axes, screen: Screen, scored: Sequence[tuple[ExperimentTrial, float]], colours: ScalarMappable
) -> None:
    for trial, error in scored:
        x_px, y_px = trial.target.x_px, trial.target.y_px
        axes.plot(x_px, y_px, "o", color=colours.to_rgba(np.array(error)))
        if trial.moment and (point := trial.moment.point) and point[0] == screen.number:
            axes.plot((x_px, point[1]), (y_px, point[2]), color="black", linewidth=0.7, zorder=3)


def _error_cells(
    axes: Axes, screen: Screen, scored: Sequence[tuple[ExperimentTrial, float]], colours: ScalarMappable
) -> None:
    (width, height), (rows, columns) = screen.size_px, ERROR_CELLS
    x_px, y_px, errors = np.transpose([(trial.target.x_px, trial.target.y_px, error) for trial, error in scored])
    medians, y_edges, x_edges, _ = binned_statistic_2d(
        y_px, x_px, errors, "median", ERROR_CELLS, [(0, height), (0, width)]
    )
    axes.pcolormesh(x_edges, y_edges, fills := colours.to_rgba(medians))
    for row, column in np.argwhere(np.isfinite(medians)):
        median, middle = medians[row, column], ((column + 0.5) * width / columns, (row + 0.5) * height / rows)
        colour = "white" if fills[row, column, 1] < 0.6 else "black"
        axes.text(*middle, f"{median:.{int(median < 9.95)}f}", color=colour, ha="center", va="center")


def heat_maps(figure: Figure, rig: Rig, trials: Sequence[ExperimentTrial]) -> None:
    points = np.reshape([each.point for trial in trials for each in trial.samples if each.point], (-1, 3))
    shares = []
    for screen in rig.screens:
        (width, height), (_, x_px, y_px) = screen.size_px, points[points[:, 0] == screen.number].T
        cells = max(round(HEAT_CELLS * height / width), 1), HEAT_CELLS
        counts = np.histogram2d(y_px, x_px, cells, [(0, height), (0, width)])[0]
        shares.append(gaussian_filter(counts, HEAT_CELLS / 60))
    peak = max(each.max() for each in shares) or 1
    for (screen, axes), heat in zip(_screens(figure, rig), shares, strict=True):
        extent = (0, screen.size_px[0], screen.size_px[1], 0)
        picture = axes.imshow(heat / peak, "gist_heat_r", vmin=0, vmax=1, extent=extent, interpolation="bilinear")
    figure.colorbar(picture, ax=figure.axes, label="Share of the peak", shrink=0.8, pad=0.015)


def _screens(figure: Figure, rig: Rig) -> Iterator[tuple[Screen, Axes]]:
    columns = min(len(rig.screens), COLUMNS)
    for place, screen in enumerate(rig.screens, 1):
        axes = figure.add_subplot(-(-len(rig.screens) // columns), columns, place)
        axes.set(xlim=(0, screen.size_px[0]), ylim=(screen.size_px[1], 0), aspect="equal", xticks=[], yticks=[])
        axes.set_title(f"Screen {screen.number} {screen.name}")
        axes.spines[:].set_visible(True)
        yield screen, axes
