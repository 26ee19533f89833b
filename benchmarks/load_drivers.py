"""Cognitive load against normal driving, on unseen drivers: python -m benchmarks.load_drivers FOLDER

FOLDER holds T001.csv and so on, from github.com/ybryan/stat685_distracted_driving: 68 people in a simulator, at 1 Hz.
Drive 3 gives each driver's baseline, or drive 2 where 3 has no vehicle signals; neither is scored.
Drive 4 is normal driving. Drive 5 counts under a stimulus.
Each scored drive is played through the live monitor, with a model that was not trained on its driver.
"""

import argparse
import time
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path

import numpy as np

from cockpit_gaze.clients.driver_load.assessment import LoadEstimator
from cockpit_gaze.clients.driver_load.dataset import LoadDataset
from cockpit_gaze.clients.driver_load.drive import Drive, SignalMap, TimeSeries, within_range
from cockpit_gaze.clients.driver_load.extraction import DriverBaseline, LoadFeatureExtractor, measure_baseline
from cockpit_gaze.clients.driver_load.learners import LoadTrainingOptions
from cockpit_gaze.clients.driver_load.monitor import MAX_CATCH_UP_S, LoadMonitor
from cockpit_gaze.clients.driver_load.times import LabelledInterval
from cockpit_gaze.clients.driver_load.validation import HEADER, validate
from cockpit_gaze.events.glances import runs
from cockpit_gaze.tables.reading import read_columns

EVERY_S, FOLDS = 10, 5
DEG_PER_PX = 0.04  # a guess, as the files do not give the scene camera's lens
SOURCES = SignalMap.model_validate(
    {
        "signals": {
            "steering_deg": {"from": "steering", "unit": "rad"},
            "speed_m_s": {"from": "speed", "unit": "km/h"},
            "accelerator_percent": {"from": "acceleration", "scale": 100 / 90},
            "brake": "brake",
            "lane_offset_m": "laneoffset",
            "gaze_yaw_deg": {"from": "gaze.x.pos", "scale": DEG_PER_PX, "offset": -700 * DEG_PER_PX, "missing": 0},
            "gaze_pitch_deg": {"from": "gaze.y.pos", "scale": -DEG_PER_PX, "offset": 700 * DEG_PER_PX, "missing": 0},
            "pupil_diameter_mm": {
                "from": ["lft.pupil.diameter", "rt.pupil.diameter"],
                "scale": 0.5,
                "unit": "m",
                "missing": 0,
            },
        }
    }
).signals
OPTIONS = [
    LoadTrainingOptions(),
    LoadTrainingOptions(learner="svm", features="paper"),
    LoadTrainingOptions(learner="forest", features="paper"),
]


@dataclass(frozen=True)
class Scored:
    drive: Drive
    baseline: DriverBaseline
    dataset: LoadDataset
    same_road: np.ndarray
    """For each row, whether it is on a part of the road where this driver met the stimulus."""


def drive_of(columns):
    signals = {}
    for name, (source,) in SOURCES.items():
        parts = [columns[part] for part in source.parts]
        signals[name] = within_range(name, TimeSeries(columns["time"], source.value(name, parts))).where(
            ~np.isnan(parts[0])
        )
    return Drive(signals)


def drives_of(path):
    """The normal drive and the loaded one."""
    names = ["time", "drive", "stimulus", "distance", *(part for (each,) in SOURCES.values() for part in each.parts)]
    table = read_columns(path, names).numbers
    practice, relaxed, normal, loaded = ({n: table[n][table["drive"] == drive] for n in names} for drive in range(2, 6))
    if np.count_nonzero(relaxed["speed"] > 0) < 120:
        relaxed = practice
    baseline, stimuli = measure_baseline(drive_of(relaxed)), list(zip(*runs(loaded["stimulus"] > 0), strict=True))
    intervals = [LabelledInterval(loaded["time"][start], loaded["time"][end - 1] + 1) for start, end in stimuli]
    low, high = (
        LoadDataset.of(
            LoadFeatureExtractor(baseline).all_features(drive_of(columns), EVERY_S), labels, path.stem, path.stem
        )
        for columns, labels in ((normal, []), (loaded, intervals))
    )
    high = high.where(high.cognition == 1)
    place_m, same_road = np.interp(low.time_s, normal["time"], normal["distance"]), np.zeros(len(low.time_s), bool)
    for stretch_m in (loaded["distance"][start:end] for start, end in stimuli):
        same_road |= (np.fmin.reduce(stretch_m) <= place_m) & (place_m <= np.fmax.reduce(stretch_m))
    everywhere = np.ones(len(high.time_s), bool)
    return Scored(drive_of(normal), baseline, low, same_road), Scored(drive_of(loaded), baseline, high, everywhere)


def monitored(scored, model):
    """The monitor's readings at the moments of the decisions. It gets the samples as they would have come."""
    monitor, readings = LoadMonitor(LoadEstimator(model, scored.baseline), delay_s=0), {}
    signals, times_s = scored.drive.signals, scored.dataset.time_s.tolist()
    steps_s = np.arange(scored.drive.span_s[0], times_s[-1] + MAX_CATCH_UP_S, MAX_CATCH_UP_S)
    for before_s, now_s in pairwise([-np.inf, *steps_s]):
        came = {name: each.where((before_s < each.time_s) & (each.time_s <= now_s)) for name, each in signals.items()}
        readings |= {each.time_s: each for each in monitor.step(now_s, [came], ())}
    return [readings[time_s] for time_s in times_s]


def interval_95(result):
    """Of balanced accuracy, by drawing drivers again."""
    rows = [np.flatnonzero(result.groups == driver) for driver in np.unique(result.groups)]
    draws = np.random.default_rng(0).integers(len(rows), size=(1000, len(rows)))
    found = [result.scores(np.concatenate([rows[n] for n in draw])).balanced_accuracy for draw in draws]
    return "{:.3f} to {:.3f}".format(*np.percentile(found, [2.5, 97.5]))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--default-only", action="store_true", help="score only the product's default recipe")
    arguments = parser.parse_args()
    drives = [each for path in sorted(arguments.folder.glob("T*.csv")) for each in drives_of(path)]
    drives = [each for each in drives if len(each.same_road)]
    dataset = LoadDataset.joined([each.dataset for each in drives])
    same_road = np.concatenate([each.same_road for each in drives])
    print(f"{len(set(dataset.driver))} drivers, {len(same_road)} decisions, {dataset.cognition.mean():.0%} under load")
    print(f"{'':52}", *(f"{name:>9}" for name in HEADER))
    for options in OPTIONS[:1] if arguments.default_only else OPTIONS:
        result = validate(dataset, options, "driver", FOLDS)
        readings = [reading for each in drives for reading in monitored(each, result.models[each.dataset.driver[0]])]
        probability = np.array([each.probability for each in readings], float)
        same = np.isclose(probability, result.probability, atol=1e-6, equal_nan=True)
        result = replace(
            result, probability=probability, signals=np.array([", ".join(each.signals) for each in readings])
        )
        print(
            f"{options.features} features, {options.learner}: {result.answered.mean():.1%} answered,"
            f" at a balanced accuracy within {interval_95(result)}; {same.mean():.1%} as in `load validate`"
        )
        parts = {f"from {names}": result.signals == names for names in np.unique(result.signals) if names}
        for name, kept in ({"all": slice(None), "same road": same_road} | parts).items():
            print(f"  {name:50}", *(f"{cell:>9}" for cell in result.scores(kept).cells()), flush=True)
    print(f"{time.process_time():.0f} s of CPU")


if __name__ == "__main__":
    main()
