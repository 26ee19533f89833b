"""From signals to readings of load and attention. The monitor asks for one tick, and a report for all."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from cockpit_gaze.clients.driver_load.client import Alert, AttentionState, Load, LoadReading
from cockpit_gaze.clients.driver_load.drive import Drive, EyeState, Flags, Indices
from cockpit_gaze.clients.driver_load.drive_file import DriveFile
from cockpit_gaze.clients.driver_load.extraction import RELATIVE, DriverBaseline, LoadFeatureExtractor
from cockpit_gaze.clients.driver_load.glances import RATE_HZ, GlanceTimeline, RoadGaze
from cockpit_gaze.clients.driver_load.model import LoadModel
from cockpit_gaze.clients.driver_load.windows import CONTEXT_S, TICK_HZ, TimeGrid, blocks, run_lengths
from cockpit_gaze.errors import GazeError
from cockpit_gaze.events.glances import runs
from cockpit_gaze.rig import Array

ACCUMULATING_S = 30
PERCLOS_S = CONTEXT_S
MAX_LIMITS = {"glance_s": CONTEXT_S, "off_road_s": ACCUMULATING_S, "closure_s": CONTEXT_S, "perclos": 1}
RECENT_S = 2  # the gaze must have been measured for half of this
LoadResult = tuple[Load, str, float | None, tuple[str, ...]]


@dataclass(frozen=True)
class AlertLimits:
    """The thresholds of the alerts. The two for glances are those that Euro NCAP is reported to use."""

    glance_s: float = 3.0
    off_road_s: float = 10.0
    closure_s: float = 1.0
    perclos: float = 0.15

    @classmethod
    def parse(cls, texts: Iterable[str]) -> Self:
        """Reads limits from texts such as glance_s=2. The other limits keep their defaults."""
        given = {}
        for text in texts:
            name, _, value = text.partition("=")
            try:
                given[name] = float(value)
                if not 0 < given[name] <= MAX_LIMITS[name]:
                    raise ValueError
            except (ValueError, KeyError):
                allowed = ", ".join(f"{key} (up to {most:g})" for key, most in MAX_LIMITS.items())
                raise GazeError(f"--limit is {text!r}, but must be NAME=VALUE, above 0, of {allowed}") from None
        return cls(**given)


@dataclass(frozen=True)
class AttentionMeasures:
    """The measures of attention, and their alerts, at each tick. Durations stop growing at a minute."""

    measures: dict[str, Array]
    alerts: dict[Alert, Flags]
    known: Flags
    """Whether the lack of an alert means anything."""


def measure_attention(glances: RoadGaze, limits: AlertLimits) -> AttentionMeasures:
    grid, rows = glances.grid, glances.grid.rows

    def lasted_s(flags: Flags) -> Array:
        return np.minimum(run_lengths(flags)[rows] / RATE_HZ, CONTEXT_S)

    off_road, seen = (glances.off_road == 1) & ~grid.stopped, ~np.isnan(glances.off_road)
    glance_s = np.where(seen[rows], lasted_s(off_road), np.nan)
    accumulated_s = np.where(grid.total_s(seen, ACCUMULATING_S) > 0, grid.total_s(off_road, ACCUMULATING_S), np.nan)

    # Shut eyes are reported as closed or hidden by turns. A closure counts up to the last time that they were closed.
    shut = run_lengths(glances.closed | glances.hidden)
    closure = np.maximum(shut - run_lengths(~glances.closed), 0)
    lids_seen = glances.closed | (glances.eyes == EyeState.OPEN)
    closure_s = np.where((lids_seen | (closure > 0))[rows], np.minimum(closure[rows] / RATE_HZ, CONTEXT_S), np.nan)
    closed_s, hidden_s, lids_s = (grid.total_s(each, PERCLOS_S) for each in (glances.closed, glances.hidden, lids_seen))
    perclos = closed_s / np.where(lids_s >= PERCLOS_S / 2, lids_s, np.nan)
    # Hidden eyes may be shut. Where that could decide the matter, there is no answer.
    uncertain = (closed_s + hidden_s >= limits.perclos * np.maximum(lids_s + hidden_s, PERCLOS_S / 2)) & ~(
        perclos >= limits.perclos
    )
    perclos[uncertain] = np.nan

    alerts = {
        Alert.LONG_GLANCE: glance_s >= limits.glance_s,
        Alert.ACCUMULATED_GLANCES: (accumulated_s >= limits.off_road_s) & ~grid.stopped[rows],
        Alert.EYES_CLOSED: closure_s >= limits.closure_s,
        Alert.PERCLOS: perclos >= limits.perclos,
    }
    measures = {"glance_s": glance_s, "off_road_s": accumulated_s, "closure_s": closure_s, "perclos": perclos}
    # A glance may have gone on while it was not seen.
    uncertain |= off_road[rows] & (lasted_s(off_road | ~seen) >= limits.glance_s)
    return AttentionMeasures(
        measures, alerts, seen[rows] & ~uncertain & (grid.total_s(glances.measured, RECENT_S) >= RECENT_S / 2)
    )


class LoadEstimator:
    """Gives the readings of load and attention for a drive's ticks, which must come in order."""

    def __init__(
        self,
        model: LoadModel | None = None,
        baseline: DriverBaseline | None = None,
        road: Sequence[str] = (),
        limits: AlertLimits | None = None,
    ) -> None:
        if model and not baseline and any(name.endswith(RELATIVE) for name in model.submodels[0].scaling.names):
            raise GazeError("the model was trained with baselines; give this driver's, from `load baseline`")
        self.model, self.baseline, self.limits = model, baseline, limits or AlertLimits()
        self.extractor = LoadFeatureExtractor(baseline, road)
        self._results: dict[int, LoadResult] = {}

    @classmethod
    def for_drive(cls, file: DriveFile, model: LoadModel | None, limits: AlertLimits | None = None) -> Self:
        return cls(model, DriverBaseline.load(file.baseline) if file.baseline else None, file.road, limits)

    def all_readings(self, drive: Drive) -> Iterator[LoadReading]:
        for ticks in blocks(drive):
            yield from self.readings(drive, ticks)

    def readings(self, drive: Drive, ticks: Indices) -> list[LoadReading]:
        seconds = (ticks - ticks % TICK_HZ).tolist()
        if due := sorted(set(seconds) - self._results.keys()):
            self._results |= zip(due, self._predict_load(drive, np.array(due)), strict=True)
        results, self._results = self._results, {seconds[-1]: self._results[seconds[-1]]}
        entropy, counts = self.extractor.entropy(TimeGrid(drive, ticks))
        seen = measure_attention(self.extractor.glances(drive, ticks), self.limits)
        measures = {name: values.tolist() for name, values in (seen.measures | {"steering_entropy": entropy}).items()}
        raised = {alert: flags.tolist() for alert, flags in seen.alerts.items()}
        readings = []
        for row, (tick, known, count) in enumerate(zip(ticks.tolist(), seen.known, counts.tolist(), strict=True)):
            load, reason, probability, signals = results[seconds[row]]
            alerts = tuple(alert for alert, flags in raised.items() if flags[row])
            attention = (
                AttentionState.INATTENTIVE if alerts else AttentionState.ATTENTIVE if known else AttentionState.UNKNOWN
            )
            found = {name: values[row] for name, values in measures.items() if not math.isnan(values[row])}
            fields = tick / TICK_HZ, load, reason, attention, alerts, probability
            readings.append(LoadReading(*fields, **found, entropy_samples=count, signals=signals))
        return readings

    def _predict_load(self, drive: Drive, ticks: Indices) -> list[LoadResult]:
        if not self.model:
            return [(Load.UNKNOWN, "no model", None, ())] * len(ticks)
        features = self.extractor.features(drive, ticks)
        predictions = self.model.predict(features.values, features.inputs)
        probability = predictions.probability.round(9).tolist()  # beyond that, BLAS is not repeatable
        results: list[LoadResult] = []
        for row, missing in enumerate(predictions.missing):
            if features.stopped[row]:
                results.append((Load.UNKNOWN, "stopped", None, ()))
            elif not features.warmed_up[row] and missing not in features.inputs:
                results.append((Load.UNKNOWN, "warming up", None, ()))
            elif missing:
                reason = f"no {missing}" if missing in features.inputs else f"too little data for {missing}"
                results.append((Load.UNKNOWN, reason, None, ()))
            else:
                load = Load.HIGH if probability[row] >= 0.5 else Load.LOW
                results.append((load, "", probability[row], predictions.signals[row]))
        return results


@dataclass(frozen=True)
class DriveAssessment:
    """A whole drive's readings and glances."""

    drive: Drive
    estimator: LoadEstimator
    readings: list[LoadReading]
    timeline: GlanceTimeline

    @classmethod
    def of(cls, drive: Drive, estimator: LoadEstimator) -> Self:
        if not (readings := list(estimator.all_readings(drive))):
            raise GazeError("the drive is shorter than a tenth of a second; are its times in seconds?")
        return cls(drive, estimator, readings, GlanceTimeline.of(drive, estimator.extractor.road(drive)))

    def alerts(self) -> list[tuple[float, float, Alert]]:
        """The start, the length and the kind of each alert."""
        found = []
        for alert in Alert:
            starts, ends = runs(np.array([alert in each.alerts for each in self.readings]))
            found += [(self.readings[a].time_s, (b - a) / TICK_HZ, alert) for a, b in zip(starts, ends, strict=True)]
        return sorted(found)
