"""The report's figures. The page and the CSV file show this one list."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from cockpit_gaze.api.quality import LOST, Quality
from cockpit_gaze.clients.experiment.protocol import RADII_PX
from cockpit_gaze.clients.experiment.trial import Trial
from cockpit_gaze.rig import Array, Rig

ALL, OFF, NO_GAZE = "all", "off screen", "no gaze"
STEADY_NS = 300_000_000  # before a confirmation, when the eyes are at rest
Z = NormalDist().inv_cdf(0.975)


@dataclass(frozen=True)
class Figure:
    measure: str
    group: str
    value: float | None
    count: int  # of the trials or samples behind it
    low: float | None = None  # the 95% interval
    high: float | None = None
    hits: int | None = None  # of a share: how many of `count` it is


def figures(rig: Rig, trials: Sequence[Trial]) -> list[Figure]:
    groups = {ALL: list(trials)}
    groups |= {f"screen {each.number}": [t for t in trials if t.target.screen == each.number] for each in rig.screens}
    if len({trial.block for trial in trials}) > 1:
        for trial in trials:
            groups.setdefault(f"block {trial.block}", []).append(trial)
    measured = {id(trial): (error_deg(rig, trial), steadiness(rig, trial)) for trial in trials}
    found: list[Figure] = []
    for group, own in groups.items():
        found += _quality(group, own, *zip(*(measured[id(each)] for each in own), strict=True)) if own else ()
    return [*found, *_confusion(rig, trials), *_captures(trials)]


def target_mm(rig: Rig, trial: Trial) -> Array:
    screen = next(each for each in rig.screens if each.number == trial.target.screen)
    return screen.point_mm(trial.target.x_px, trial.target.y_px)


def error_deg(rig: Rig, trial: Trial) -> float | None:
    return math.hypot(*trial.moment.miss_deg(target_mm(rig, trial))) if trial.moment and trial.moment.gaze_deg else None


def share(measure: str, group: str, hits: int, count: int) -> Figure:
    """With Wilson's interval."""
    if not count:
        return Figure(measure, group, None, 0)
    middle, half = hits + Z**2 / 2, Z * math.sqrt(hits * (count - hits) / count + Z**2 / 4)
    low, high = (min(max(end / (count + Z**2), 0), 1) for end in (middle - half, middle + half))
    return Figure(measure, group, hits / count, count, low, high, hits)


def _quality(
    group: str, trials: Sequence[Trial], errors: Sequence[float | None], qualities: Sequence[Quality | None]
) -> Iterator[Figure]:
    errors_deg, confirmed = [each for each in errors if each is not None], sum(bool(each.moment) for each in trials)
    right = sum(math.isfinite(each.moment.miss_px(each.target)) for each in trials if each.moment)
    yield share("confirmed", group, confirmed, len(trials))
    yield share("with_gaze", group, len(errors_deg), confirmed)
    yield share("screen_accuracy", group, right, len(errors_deg))
    yield _summary("mean_error_deg", group, errors_deg)
    yield _summary("median_error_deg", group, errors_deg, 0.5)
    yield _summary("p95_error_deg", group, errors_deg, 0.95)
    for measure in ("precision_rms_deg", "precision_sd_deg"):
        values = (getattr(each, measure) for each in qualities if each)
        yield _summary(measure, group, [value for value in values if value is not None], 0.5)
    expected, lost = map(sum, zip(*map(sample_counts, trials), strict=True))
    yield Figure("data_loss", group, lost / expected if expected else None, expected, hits=lost if expected else None)


def sample_counts(trial: Trial) -> tuple[int, int]:
    """Those that were expected, and those of them that had no gaze or were dropped."""
    expected = sum(1 + sample.lost_before for sample in trial.samples)
    return expected, expected - sum(sample.gaze_deg is not None for sample in trial.samples)


def _summary(measure: str, group: str, values: Sequence[float], quantile: float | None = None) -> Figure:
    value = (np.mean(values) if quantile is None else np.quantile(values, quantile)) if values else None
    return Figure(measure, group, None if value is None else float(value), len(values))


def steadiness(rig: Rig, trial: Trial) -> Quality | None:
    if trial.moment is None or (end_ns := trial.moment.time_ns) is None or len(trial.samples) < 2:
        return None
    place_mm = target_mm(rig, trial)
    last = (each for each in trial.samples if (each.time_ns or 0) >= end_ns - STEADY_NS)
    return Quality.of([miss for each in last for miss in [LOST] * bool(each.lost_before) + [each.miss_deg(place_mm)]])


def outcomes(rig: Rig) -> list[str]:
    return [*(f"screen {screen.number}" for screen in rig.screens), OFF, NO_GAZE]


def _confusion(rig: Rig, trials: Sequence[Trial]) -> Iterator[Figure]:
    counts: dict[int, Counter[str]] = defaultdict(Counter)
    for trial in trials:
        if moment := trial.moment:
            seen = f"screen {moment.point[0]}" if moment.point else OFF if moment.gaze_deg else NO_GAZE
            counts[trial.target.screen][seen] += 1
    for screen, own in sorted(counts.items()):
        for seen in outcomes(rig):
            yield Figure(f"seen_as_{seen.replace(' ', '_')}", f"screen {screen}", own[seen], own.total())


def _captures(trials: Sequence[Trial]) -> Iterator[Figure]:
    """A lone target has no button's size, so it is scored against each of the paper's three."""
    groups: dict[tuple[str, float], list[Trial]] = defaultdict(list)
    for trial in trials:
        if trial.task == "capture" and trial.radius_px:
            groups[f"buttons by {trial.confirm}", trial.radius_px].append(trial)
        elif trial.moment:
            for radius_px in RADII_PX:
                groups["lone targets", radius_px].append(trial)
    for (kind, radius_px), own in sorted(groups.items()):
        group, captured = f"{kind}, {radius_px:g} px", [each for each in own if each.captured(radius_px)]
        times_s = [each.duration_s for each in captured if each.duration_s is not None]
        yield share("capture_rate", group, len(captured), len(own))
        yield _summary("median_time_to_capture_s", group, times_s, 0.5)
        yield _summary("p90_time_to_capture_s", group, times_s, 0.9)
