"""The demo, with simulated drivers. Load roughens their steering, narrows their gaze and widens their pupils."""

from dataclasses import astuple, dataclass
from pathlib import Path

import numpy as np
from scipy.ndimage import gaussian_filter1d

from cockpit_gaze.clients.driver_load.assessment import LoadEstimator
from cockpit_gaze.clients.driver_load.client import LoadReading
from cockpit_gaze.clients.driver_load.dataset import read_dataset
from cockpit_gaze.clients.driver_load.drive import Drive, EyeState, TimeSeries
from cockpit_gaze.clients.driver_load.drive_file import DriveFile
from cockpit_gaze.clients.driver_load.extraction import measure_baseline
from cockpit_gaze.clients.driver_load.learners import LoadTrainingOptions, fit
from cockpit_gaze.clients.driver_load.report import report_on_drives
from cockpit_gaze.clients.driver_load.times import LabelledInterval, within
from cockpit_gaze.clients.driver_load.validation import HEADER, ClassificationScores
from cockpit_gaze.clients.driver_load.writing import DriveRecorder
from cockpit_gaze.rig import Array
from cockpit_gaze.tables.cells import table_writer

DRIVERS, CAR_HZ, GAZE_HZ = 4, 20, 60
AREAS = {
    "road": (0, 0),
    "speedometer": (0, -22),
    "rearview mirror": (28, 14),
    "left mirror": (-48, -6),
    "car navigation": (32, -24),
}
COGNITION = [LabelledInterval(80, 140, "arithmetic"), LabelledInterval(290, 350, "arithmetic")]
TASKS = [LabelledInterval(165, 180, "change the radio"), LabelledInterval(235, 265, "enter an address")]
TASK_GLANCES = [(166 + 3 * n, 1.1) for n in range(4)]
TASK_GLANCES += [(236, 2.4), (240, 3.6), (245, 2.6), (249, 1.8), (253, 3.3), (259, 1.5)]
STOP_S, MICROSLEEP = 205, LabelledInterval(385, 386.8)


@dataclass(frozen=True)
class SimulatedDriver:
    number: int

    def drive(self, seconds: float = 400, eventful: bool = True) -> Drive:
        """Simulates a drive. An eventful one has `COGNITION`, `TASKS`, a stop and a microsleep."""
        habits = np.random.default_rng(self.number).uniform(0.8, 1.25, 3)
        random = np.random.default_rng([self.number, eventful])
        signals = _car(np.arange(0, seconds, 1 / CAR_HZ), eventful, habits[0], random)
        signals |= _gaze(np.arange(0.004, seconds, 1 / GAZE_HZ), eventful, habits[1], 3.8 * habits[2], random)
        return Drive(signals, ("", *AREAS))

    def save(self, folder: Path) -> Path:
        """Writes an eventful drive, with its intervals and a baseline from a calm one. Returns the folder."""
        files = {"baseline": "baseline.json", "cognition": "cognition.csv", "tasks": "tasks.csv"}
        with DriveRecorder(folder, driver=str(self.number), simulated=True, **files) as recorder:
            recorder.write(self.drive())
        measure_baseline(self.drive(180, eventful=False)).save(folder / files["baseline"])
        for key, intervals in (("cognition", COGNITION), ("tasks", TASKS)):
            with table_writer(folder / files[key], ("start_s", "end_s", "name")) as writer:
                writer.writerows(map(astuple, intervals))
        return folder


def make_demo(out: Path) -> tuple[Path, list[LoadReading]]:
    """Writes the drives, a model of all but the last, and a report on that one. Returns its folder and readings."""
    *training, unseen = (SimulatedDriver(number).save(out / f"driver-{number}") for number in range(1, DRIVERS + 1))
    train, test = (read_dataset(paths, 2)[0] for paths in (training, [unseen]))
    model = fit(train, LoadTrainingOptions(), simulated=True)
    model.save(out / "model.json")
    file = DriveFile.load(unseen)
    page = report_on_drives({unseen.name: file}, model, readings=out / "readings.csv")
    page.section("The model on this driver", "It was trained on three other simulated drivers, so the task is easy.")
    scores = ClassificationScores.of(test.cognition == 1, model.predict(test.features, test.inputs).probability >= 0.5)
    page.table([name.capitalize() for name in HEADER], [scores.cells()])
    page.write(out / "report.html")
    return unseen, list(LoadEstimator.for_drive(file, model).all_readings(file.read()))


def _smooth_noise(random: np.random.Generator, time_s: Array, period_s: float) -> Array:
    values: Array = gaussian_filter1d(random.normal(size=len(time_s)), period_s / (time_s[1] - time_s[0]), mode="wrap")
    return np.asarray(values / values.std())


def _car(time_s: Array, eventful: bool, roughness: float, random: np.random.Generator) -> dict[str, TimeSeries]:
    loaded = within(COGNITION, time_s) * eventful
    going = np.clip((np.abs(time_s - STOP_S) - 5) / 10, 0, 1) if eventful else 1
    speed = going * (18 + 1.5 * _smooth_noise(random, time_s, 6))
    push = np.gradient(speed, time_s)
    corrections = 0.6 * roughness * (1 + 0.5 * loaded) * _smooth_noise(random, time_s, 0.18)
    values = {
        "steering_deg": (going * (6 * _smooth_noise(random, time_s, 4) + corrections)).round(1),
        "speed_m_s": speed.round(3),
        "accelerator_percent": np.clip(speed + 25 * push, 0, 100).round(),
        "brake": 1.0 * ((push < -1) | (speed == 0)),
        "gear": np.digitize(speed, [4, 9, 14]) + 1.0,
    }
    return {name: TimeSeries(time_s, each) for name, each in values.items()}


def _gaze(
    time_s: Array, eventful: bool, dispersion: float, pupil_mm: float, random: np.random.Generator
) -> dict[str, TimeSeries]:
    loaded, end_s = within(COGNITION, time_s) * eventful, time_s[-1]
    target = np.ones(len(time_s))
    for start_s in np.cumsum(random.uniform(3, 9, int(end_s / 3))):
        if not (eventful and within(COGNITION + TASKS, start_s) and random.random() < 0.6):
            target[slice(*np.searchsorted(time_s, [start_s, start_s + random.uniform(0.4, 1)]))] = random.integers(2, 5)
    if eventful:
        target[within(TASKS, time_s)] = 1
        target[
            within([LabelledInterval(start_s, start_s + length_s) for start_s, length_s in TASK_GLANCES], time_s)
        ] = 5
    fixation = np.cumsum(random.random(len(time_s)) < 2.5 / GAZE_HZ)
    scatter = random.normal(size=(fixation[-1] + 1, 2))[fixation] * (4, 1.8) * dispersion * (1 - 0.3 * loaded)[:, None]
    angles = np.array([(0, 0), *AREAS.values()])[target.astype(int)] + scatter + random.normal(0, 0.2, scatter.shape)
    blinks = [LabelledInterval(start_s, start_s + 0.15) for start_s in random.uniform(0, end_s, int(end_s / 4))]
    closed = within(blinks + [MICROSLEEP] * eventful, time_s)
    pupil = pupil_mm + 0.2 * _smooth_noise(random, time_s, 3) + 0.2 * gaussian_filter1d(1.0 * loaded, GAZE_HZ)
    values = {
        "gaze_yaw_deg": angles[:, 0],
        "gaze_pitch_deg": angles[:, 1],
        "pupil_diameter_mm": pupil,
        "target": target,
    }
    signals = {name: TimeSeries(time_s, np.where(closed, np.nan, each.round(3))) for name, each in values.items()}
    return signals | {"eyes": TimeSeries(time_s, np.where(closed, EyeState.CLOSED, EyeState.OPEN).astype(float))}
