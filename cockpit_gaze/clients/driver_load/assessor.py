"""From signals to readings. The monitor asks for one tick at a time, and a report for all of them."""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from cockpit_gaze.clients.driver_load.attention import Limits, watch
from cockpit_gaze.clients.driver_load.baseline import Baseline
from cockpit_gaze.clients.driver_load.drive import Drive, Indices
from cockpit_gaze.clients.driver_load.measures import RELATIVE, Measurer
from cockpit_gaze.clients.driver_load.model import LoadModel
from cockpit_gaze.clients.driver_load.reading import Attention, Load, Reading
from cockpit_gaze.clients.driver_load.windows import TICK_HZ, Grid, blocks
from cockpit_gaze.errors import GazeError

Verdict = tuple[Load, str, float | None, tuple[str, ...]]


class Assessor:
    def __init__(
        self,
        model: LoadModel | None = None,
        baseline: Baseline | None = None,
        road: Sequence[str] = (),
        limits: Limits | None = None,
    ) -> None:
        if model and not baseline and any(name.endswith(RELATIVE) for name in model.submodels[0].scaling.names):
            raise GazeError("the model was taught with baselines; give this driver's, from `load baseline`")
        self.model, self.baseline, self.limits = model, baseline, limits or Limits()
        self.measurer = Measurer(baseline, road)
        self._verdicts: dict[int, Verdict] = {}

    def whole(self, drive: Drive) -> Iterator[Reading]:
        for ticks in blocks(drive):
            yield from self.readings(drive, ticks)

    def readings(self, drive: Drive, ticks: Indices) -> list[Reading]:
        seconds = (ticks - ticks % TICK_HZ).tolist()
        if due := sorted(set(seconds) - self._verdicts.keys()):
            self._verdicts |= zip(due, self._judge(drive, np.array(due)), strict=True)
        verdicts, self._verdicts = self._verdicts, {seconds[-1]: self._verdicts[seconds[-1]]}
        entropy, counts = self.measurer.entropy(Grid(drive, ticks))
        seen = watch(self.measurer.glances(drive, ticks), self.limits)
        measures = {name: values.tolist() for name, values in (seen.measures | {"steering_entropy": entropy}).items()}
        raised = {alert: flags.tolist() for alert, flags in seen.alerts.items()}
        readings = []
        for row, (tick, known, count) in enumerate(zip(ticks.tolist(), seen.known, counts.tolist(), strict=True)):
            load, reason, probability, signals = verdicts[seconds[row]]
            alerts = tuple(alert for alert, flags in raised.items() if flags[row])
            attention = Attention.INATTENTIVE if alerts else Attention.ATTENTIVE if known else Attention.UNKNOWN
            found = {name: values[row] for name, values in measures.items() if not math.isnan(values[row])}
            readings.append(
                Reading(
                    tick / TICK_HZ,
                    load,
                    reason,
                    attention,
                    alerts,
                    probability,
                    **found,
                    entropy_samples=count,
                    signals=signals,
                )
            )
        return readings

    def _judge(self, drive: Drive, ticks: Indices) -> list[Verdict]:
        if not self.model:
            return [(Load.UNKNOWN, "no model", None, ())] * len(ticks)
        features = self.measurer.features(drive, ticks)
        decisions = self.model.decide(features.values, features.inputs)
        probability = decisions.probability.round(9).tolist()  # beyond that, BLAS is not repeatable
        verdicts: list[Verdict] = []
        for row, lacking in enumerate(decisions.lacking):
            if features.stopped[row]:
                verdicts.append((Load.UNKNOWN, "stopped", None, ()))
            elif not features.settled[row] and lacking not in features.inputs:
                verdicts.append((Load.UNKNOWN, "warming up", None, ()))
            elif lacking:
                reason = f"no {lacking}" if lacking in features.inputs else f"too little data for {lacking}"
                verdicts.append((Load.UNKNOWN, reason, None, ()))
            else:
                load = Load.HIGH if probability[row] >= 0.5 else Load.LOW
                verdicts.append((load, "", probability[row], decisions.signals[row]))
        return verdicts
