"""The report's metrics. The page and the CSV file show this one list."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.stats import binomtest

from cockpit_gaze.api.quality import LOST, Quality
from cockpit_gaze.clients.experiment.protocol import RADII_PX
from cockpit_gaze.clients.experiment.trial import ExperimentTrial
from cockpit_gaze.rig import Array, Rig

ALL, OFF, NO_GAZE = "all", "off screen", "no gaze"
STEADY_NS = 300_000_000  # before a confirmation, when the eyes are at rest


@dataclass(frozen=True)
class Metric:
    measure: str
    group: str
    value: float | None
    count: int  # of the trials or samples behind it
    low: float | None = None  # the 95% interval
    high: float | None = None
    hits: int | None = None  # of a share: how many of `count` it is


@dataclass(frozen=True)
class ScoredTrial:
    """A trial with the measurements that the metrics, the charts and its row in the CSV file share."""

    trial: ExperimentTrial
    error_deg: float | None
    precision: Quality | None
    samples: int
    """Those that were expected while the target was shown."""
    lost_samples: int
    """Those of them that had no gaze or were dropped."""

    @classmethod
    def of(cls, rig: Rig, trial: ExperimentTrial) -> Self:
        moment, target_mm = trial.moment, rig.target_mm(trial.target)
        error_deg = math.hypot(*moment.offset_deg(target_mm)) if moment and moment.gaze_deg else None
        expected = sum(1 + sample.lost_before for sample in trial.samples)
        lost = expected - sum(sample.gaze_deg is not None for sample in trial.samples)
        return cls(trial, error_deg, _precision(trial, target_mm), expected, lost)


def _precision(trial: ExperimentTrial, target_mm: Array) -> Quality | None:
    if trial.moment is None or (end_ns := trial.moment.time_ns) is None or len(trial.samples) < 2:
        return None
    last = (each for each in trial.samples if (each.time_ns or 0) >= end_ns - STEADY_NS)
    return Quality.of([one for each in last for one in [LOST] * bool(each.lost_before) + [each.offset_deg(target_mm)]])


def compute_metrics(rig: Rig, scored: Sequence[ScoredTrial]) -> list[Metric]:
    """Over all trials, by screen and by block; then the screens' confusion matrix, and the capture rates."""
    trials, groups = [each.trial for each in scored], {ALL: list(scored)}
    for screen in rig.screens:
        groups[f"screen {screen.number}"] = [each for each in scored if each.trial.target.screen == screen.number]
    if len({trial.block for trial in trials}) > 1:
        for each in scored:
            groups.setdefault(f"block {each.trial.block}", []).append(each)
    qualities = (metric for group, own in groups.items() if own for metric in _quality(group, own))
    return [*qualities, *_confusion(rig, trials), *_captures(trials)]


def share(measure: str, group: str, hits: int, count: int) -> Metric:
    """A proportion, with Wilson's 95% interval."""
    if not count:
        return Metric(measure, group, None, 0)
    low, high = map(float, binomtest(hits, count).proportion_ci(method="wilson"))
    return Metric(measure, group, hits / count, count, low, high, hits)


def _quality(group: str, scored: Sequence[ScoredTrial]) -> Iterator[Metric]:
    trials = [each.trial for each in scored]
    errors_deg = [each.error_deg for each in scored if each.error_deg is not None]
    confirmed = sum(bool(each.moment) for each in trials)
    right = sum(math.isfinite(each.moment.error_px(each.target)) for each in trials if each.moment)
    yield share("confirmed", group, confirmed, len(trials))
    yield share("with_gaze", group, len(errors_deg), confirmed)
    yield share("screen_accuracy", group, right, len(errors_deg))
    yield _summary("mean_error_deg", group, errors_deg)
    yield _summary("median_error_deg", group, errors_deg, 0.5)
    yield _summary("p95_error_deg", group, errors_deg, 0.95)
    for measure in ("precision_rms_deg", "precision_sd_deg"):
        values = (getattr(each.precision, measure) for each in scored if each.precision)
        yield _summary(measure, group, [value for value in values if value is not None], 0.5)
    expected, lost = sum(each.samples for each in scored), sum(each.lost_samples for each in scored)
    yield Metric("data_loss", group, lost / expected if expected else None, expected, hits=lost if expected else None)


def _summary(measure: str, group: str, values: Sequence[float], quantile: float | None = None) -> Metric:
    value = (np.mean(values) if quantile is None else np.quantile(values, quantile)) if values else None
    return Metric(measure, group, None if value is None else float(value), len(values))


def confusion_labels(rig: Rig) -> list[str]:
    return [*(f"screen {screen.number}" for screen in rig.screens), OFF, NO_GAZE]


def _confusion(rig: Rig, trials: Sequence[ExperimentTrial]) -> Iterator[Metric]:
    counts: dict[int, Counter[str]] = defaultdict(Counter)
    for trial in trials:
        if moment := trial.moment:
            seen = f"screen {moment.point[0]}" if moment.point else OFF if moment.gaze_deg else NO_GAZE
            counts[trial.target.screen][seen] += 1
    for screen, own in sorted(counts.items()):
        for seen in confusion_labels(rig):
            yield Metric(f"seen_as_{seen.replace(' ', '_')}", f"screen {screen}", own[seen], own.total())


def _captures(trials: Sequence[ExperimentTrial]) -> Iterator[Metric]:
    """A lone target has no button's size, so it is scored against each of the paper's three."""
    groups: dict[tuple[str, float], list[ExperimentTrial]] = defaultdict(list)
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
