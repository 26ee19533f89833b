"""Agreement with two human coders at 60 Hz, beside pymovements. Needs `pip install pymovements scipy`.

python benchmarks/events.py EYE_EVENTS_FOLDER   (dots/, img/ and video/, each with *_labelled_MN.mat and *_RA.mat)
python benchmarks/events.py --simulated         (the filter's effect and the events' delays; no data or peer needed)
"""

import argparse
import sys
import time
from collections import defaultdict
from dataclasses import dataclass
from itertools import product
from pathlib import Path

import numpy as np

from cockpit_gaze.api.sample import Movement
from cockpit_gaze.events.detector import EventDetector

RATE_HZ = 60
CODERS = ("MN", "RA")
KINDS = ("img", "dots", "video")
LABELS = {Movement.FIXATION: 1, Movement.SACCADE: 2, Movement.BLINK: 5}
VELOCITIES = ("fivepoint", "neighbors", "preceding")


@dataclass
class Trial:
    kind: str
    directions: np.ndarray
    positions_deg: np.ndarray
    pupil: np.ndarray
    lost: np.ndarray
    labels: dict[str, np.ndarray]


def read_trial(path: Path) -> Trial:
    """Takes the sample nearest to each tick. Averaging would remove noise that a 60 Hz tracker has."""
    from scipy.io import loadmat

    paths = {coder: path.with_name(path.name.replace("_MN.", f"_{coder}.")) for coder in CODERS}
    files = {coder: loadmat(file, simplify_cells=True)["ETdata"] for coder, file in paths.items()}
    setup, count = files["MN"], min(len(file["pos"]) for file in files.values())
    source_hz = 200 if path.name[:4] in ("UH47", "UL47") else 500  # sampFreq says 500 for these too
    chosen = np.arange(0, count - 1, source_hz / RATE_HZ).round().astype(int)
    rows = setup["pos"][chosen]
    lost = (rows[:, 3:5] == 0).all(axis=1)
    on_screen_m = (rows[:, 3:5] / setup["screenRes"] - 0.5) * setup["screenDim"] * [1, -1]
    on_screen_m[lost] = np.nan
    rays_m = np.column_stack([on_screen_m, np.full(len(rows), -setup["viewDist"])])
    return Trial(
        path.parent.name,
        rays_m / np.linalg.norm(rays_m, axis=1, keepdims=True),
        np.degrees(np.arctan(on_screen_m / setup["viewDist"])),
        np.where(lost, 0, rows[:, 1:3].mean(axis=1)),
        lost,
        {coder: file["pos"][chosen, 5] for coder, file in files.items()},
    )


def ours(trial: Trial) -> dict[Movement, np.ndarray]:
    times_ns = np.arange(len(trial.lost)) * 10**9 // RATE_HZ
    detector, events = EventDetector(), []
    for time_ns, direction, lost in zip(times_ns.tolist(), trial.directions, trial.lost.tolist(), strict=True):
        events += detector.step(time_ns, None if lost else direction, closed=lost)
    masks = {movement: np.zeros(len(times_ns), bool) for movement in Movement}
    for event in [*events, *detector.finish()]:
        masks[event.movement] |= (event.start_ns <= times_ns) & (times_ns < event.end_ns)
    return masks


def peers(trial: Trial):
    """Yields a detector's name, its settings and its masks; each detector's defaults come first.

    Durations are in samples. The defaults, in milliseconds, are 100 for fixations, 6 for saccades, and 50 to 500 for
    blinks. A detector of fixations or of saccades is credited with the other class for the rest of the seen samples.
    """
    import polars
    from pymovements import transforms
    from pymovements.events import detection

    def mask(events):
        found = np.zeros(len(trial.lost), bool)
        for onset, offset in events.frame.select("onset", "offset").iter_rows():
            found[int(onset) : int(offset) + 1] = True
        return found

    def both(movement, events):
        other = Movement.SACCADE if movement is Movement.FIXATION else Movement.FIXATION
        found = mask(events)
        return {movement: found, other: ~found & ~trial.lost}

    frame = polars.DataFrame({"position": trial.positions_deg.tolist()})
    for method in VELOCITIES:
        column = frame.select(transforms.pos2vel(sampling_rate=RATE_HZ, method=method, n_components=2))["velocity"]
        velocities = np.array(column.to_list(), float)
        for limit, least in product((20, 5, 8, 12, 30, 45, 70), (6, 3, 0)):
            events = detection.ivt(velocities, minimum_duration=least, velocity_threshold=limit)
            yield "ivt", f"{method}, {limit}°/s, {least} samples", both(Movement.FIXATION, events)
        for factor, least in product((6, 3, 4, 9, 13, 20, 30), (1, 0)):
            events = detection.microsaccades(velocities, minimum_duration=least, threshold_factor=factor)
            yield "microsaccades", f"{method}, factor {factor}, {least} samples", both(Movement.SACCADE, events)
    for limit, least in product((1, 0.3, 0.5, 0.75, 1.5, 2.5), (6, 3, 10)):
        events = detection.idt(trial.positions_deg, minimum_duration=least, dispersion_threshold=limit)
        yield "idt", f"{limit}°, {least} samples", both(Movement.FIXATION, events)
    signals = {"pupil": trial.pupil, "loss alone": np.where(trial.lost, 0.0, 1.0)}
    for name, least, most, gap, around in product(signals, (3, 1, 0), (30, None), (5, 0, 10), (2, 1)):
        events = detection.blink(
            signals[name],
            minimum_duration=least,
            maximum_duration=most,
            minimum_gap=gap,
            minimum_candidates_around_gap=around,
        )
        yield "blink", f"{name}, {least} to {most} samples, gap {gap} amid {around}", {Movement.BLINK: mask(events)}


def kappa(a: np.ndarray, b: np.ndarray) -> float:
    chance = a.mean() * b.mean() + (1 - a.mean()) * (1 - b.mean())
    return float((np.mean(a == b) - chance) / (1 - chance)) if chance < 1 else np.nan


def compare(folder: Path) -> None:
    trials = [read_trial(path) for kind in KINDS for path in sorted((folder / kind).glob("*_MN.mat"))]
    if {trial.kind for trial in trials} != set(KINDS):
        sys.exit(f"{folder}: must hold *_MN.mat files in each of {', '.join(KINDS)}")
    masks = defaultdict(lambda: defaultdict(list))
    for trial in trials:
        for detector, settings, found in [("ours", "", ours(trial)), *peers(trial)]:
            for movement, mask in found.items():
                masks[movement, detector][settings].append(mask)
    kinds = np.concatenate([[trial.kind] * len(trial.lost) for trial in trials])
    groups = {"pooled": np.ones(len(kinds), bool)} | {kind: kinds == kind for kind in KINDS}
    labels = [np.concatenate([trial.labels[coder] for trial in trials]) for coder in CODERS]

    def scores(mask, label):
        return [[kappa(mask[group], coded[group] == label) for coded in labels] for group in groups.values()]

    def show(movement, name, table, note=""):
        print(f"| {movement} | {name} | " + " | ".join(f"{mn:.2f} / {ra:.2f}" for mn, ra in table) + f" |{note}")

    print(f"{len(trials)} recordings, {len(kinds)} samples. Kappa against {' / '.join(CODERS)}.")
    print("| Class | Detector | " + " | ".join(groups) + " |")
    for movement, label in LABELS.items():
        between = [kappa(labels[0][group] == label, labels[1][group] == label) for group in groups.values()]
        print(f"| {movement} | coder against coder | " + " | ".join(f"{value:.2f}" for value in between) + " |")
        for detector in [name for kind, name in masks if kind is movement]:
            grid = masks[movement, detector]
            tables = np.array([scores(np.concatenate(found), label) for found in grid.values()])
            show(movement, detector if len(grid) == 1 else f"{detector}, defaults", tables[0])
            if len(grid) > 1:
                best = list(grid)[tables[:, 0].mean(axis=1).argmax()]
                show(movement, f"{detector}, best in each cell", np.fmax.reduce(tables), f" pooled: {best}")


def simulate() -> None:
    sys.path.insert(0, str(Path(__file__).parents[1]))
    from tests.events.signals import Script, errors_deg

    script = Script()
    for sign in (1, -1) * 40:
        script.hold(400).saccade(10 * sign).hold(400).saccade(0, 10 * sign).pursue(1000, -10 * sign)
        script.saccade(0, -10 * sign).hold(400).hold(150, "closed")
    print(f"At {RATE_HZ} Hz; errors are root mean squares, raw → filtered; delays are medians and maxima.")
    print(
        "| Noise per axis | Fixation | Pursuit | Saccade | " + " | ".join(f"Delay, {m}" for m in Movement) + " | µs |"
    )
    for noise_deg in (0.1, 0.3, 1.0):
        signal, detector, delays_ms = script.sampled(RATE_HZ, noise_deg), EventDetector(), defaultdict(list)
        start_s = time.process_time()
        errors = [errors_deg(gaze, signal.truth) for gaze in (signal.measured, signal.filtered())]
        for sample in signal.samples():
            for event in detector.step(*sample):
                delays_ms[event.movement].append((sample[0] - event.end_ns) / 1e6)
        cost_us = (time.process_time() - start_s) / len(signal.labels) * 1e6
        cells = [
            " → ".join(f"{np.sqrt(np.mean(error[signal.labels == label] ** 2)):.2f}°" for error in errors)
            for label in ("fixation", "pursuit", "saccade")
        ]
        cells += [f"{np.median(delays_ms[movement]):.0f}, {max(delays_ms[movement]):.0f} ms" for movement in Movement]
        print(f"| {noise_deg}° | " + " | ".join(cells) + f" | {cost_us:.0f} |")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    source = parser.add_mutually_exclusive_group(required=True)
    source.add_argument("folder", type=Path, nargs="?")
    source.add_argument("--simulated", action="store_true")
    arguments = parser.parse_args()
    simulate() if arguments.simulated else compare(arguments.folder)
