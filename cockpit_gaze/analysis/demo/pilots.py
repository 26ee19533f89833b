"""The demo's pilots, who scan its cockpit, and its displays. Their habits are made up, and nothing is tracked."""

from collections.abc import Iterator
from dataclasses import dataclass
from importlib.metadata import version
from itertools import islice, product
from pathlib import Path
from shutil import copyfile

import numpy as np
from PIL import Image, ImageDraw

from cockpit_gaze.analysis.layout import area_points_mm
from cockpit_gaze.api import gaze_pb2 as pb
from cockpit_gaze.files import filling, make_private_folder
from cockpit_gaze.recorder.log import LogWriter
from cockpit_gaze.rig import Array, Rig
from cockpit_gaze.sessions.rays import angles_deg
from cockpit_gaze.tasks import Progress, unshown

FOLDER = Path(__file__).parent
PILOTS, CONDITIONS, SECONDS, RATE_HZ = 5, ("manual", "autopilot"), 80.0, 30
SLIPPED_SESSION, SLIP_DEG = 3, (2.5, -1.5)  # which the study file corrects
START_NS = 1000 * 10**9
SAMPLES_PER_COMMIT = 4096
# How often each area is chosen, in the rig's order: outside, airspeed, attitude, altitude, heading, map, engines and
# mode panel.
HABITS = {
    ("manual", "cruise"): (2, 3, 10, 4, 3, 2, 0.7, 0.2),
    ("manual", "approach"): (10, 6, 8, 4, 1.5, 0.6, 0.3, 0.1),
    ("autopilot", "cruise"): (4, 1.5, 2.5, 1.5, 1, 7, 3, 3),
    ("autopilot", "approach"): (8, 3, 3, 3, 1, 4, 1, 3),
}
WARNING_AT, REACTION_S = 0.3, {"manual": 2.4, "autopilot": 1.1}  # the share of the run, and the usual wait
PUPIL_MM = {"manual": 4.1, "autopilot": 3.8}
BLINK_EVERY_S, BLINK_S, LOSS_EVERY_S, LOSS_S, JITTER_DEG = 4.0, 0.17, 40.0, 1.2, 0.12
SIZE_PX = 640, 512
BLACK, GREY, WHITE, GREEN, MAGENTA = "#080c12", "#2b323c", "#c9d2dc", "#2f9e55", "#c055c0"


@dataclass(frozen=True)
class Flight:
    """Cruise, in which an engine warning sounds, and then an approach."""

    pilot: int
    condition: str
    seconds: float = SECONDS
    rate_hz: int = RATE_HZ
    slip_deg: tuple[float, float] = (0.0, 0.0)

    def record(self, folder: Path) -> None:
        """As `serve --record` would."""
        make_private_folder(folder)
        copyfile(FOLDER / "rig.toml", folder / "rig.toml")
        who = {"participant": f"S{self.pilot:02}", "condition": self.condition, "notes": "Simulated."}
        log = LogWriter(folder, who | {"name": "simulated", "software_version": version("cockpit-gaze")})
        try:
            markers = {"phase:cruise": 0, "engine warning": WARNING_AT, "phase:approach": 0.5}
            log.commit([pb.Marker(text=text, time_ns=_ns(at * self.seconds)) for text, at in markers.items()])
            log.commit(list(self._variables()))
            samples = self._samples(Rig.load(folder / "rig.toml"))
            while batch := list(islice(samples, SAMPLES_PER_COMMIT)):
                log.commit(batch)
            log.finish()
        finally:
            log.close()

    def _variables(self) -> Iterator[pb.Variables]:
        for time_s in np.arange(0, self.seconds, 0.2).tolist():
            descent = max(2 * time_s / self.seconds - 1, 0)
            values = 1500 - 900 * descent + 12 * np.sin(time_s / 3), 160 - 25 * descent + 1.5 * np.sin(time_s / 5)
            yield pb.Variables(time_ns=_ns(time_s), names="height_ft airspeed_kt", values=values)

    def _samples(self, rig: Rig) -> Iterator[pb.Sample]:
        own, rng = (np.random.default_rng([self.pilot, each]) for each in (9, CONDITIONS.index(self.condition)))
        starts_s, targets_mm = map(np.array, zip(*self._fixations(rig, own, rng), strict=True))
        time_s = np.arange(round(self.seconds * self.rate_hz)) / self.rate_hz
        eyes_mm = np.sin(time_s[:, None] * (0.4, 0.3, 0.2) + rng.uniform(0, 6, 3)) * (20, 10, 20)
        gaze_deg = angles_deg(targets_mm[np.searchsorted(starts_s, time_s, "right") - 1] - eyes_mm) + self.slip_deg
        gaze_deg += rng.normal(0, JITTER_DEG, gaze_deg.shape)
        pupils_mm = PUPIL_MM[self.condition] + own.normal(0, 0.3) + rng.normal(0, 0.05) + 0.3 * time_s / self.seconds
        statuses = np.full(len(time_s), pb.SAMPLE_STATUS_OK)
        for status, every_s, length_s in (
            (pb.SAMPLE_STATUS_EYES_CLOSED, BLINK_EVERY_S * own.uniform(0.7, 1.4), BLINK_S),
            (pb.SAMPLE_STATUS_NO_FACE, LOSS_EVERY_S, LOSS_S),
        ):
            for start_s in rng.uniform(2, self.seconds, rng.poisson(self.seconds / every_s)):
                statuses[slice(*np.searchsorted(time_s, (start_s, start_s + length_s)))] = status
        rows = zip(*(each.tolist() for each in (time_s, statuses, gaze_deg, eyes_mm, pupils_mm)), strict=True)
        for frame, (at_s, status, (yaw_deg, pitch_deg), (x_mm, y_mm, z_mm), pupil_mm) in enumerate(rows):
            sample = pb.Sample(frame=frame, time_ns=_ns(at_s), status=status)
            if status == pb.SAMPLE_STATUS_OK:
                sample.gaze.yaw_deg, sample.gaze.pitch_deg, sample.pupil_diameter_mm = yaw_deg, pitch_deg, pupil_mm
                sample.head.yaw_deg, sample.head.pitch_deg, sample.uncertainty_deg = 0.7 * yaw_deg, 0.4 * pitch_deg, 0.3
                sample.eye_position.x_mm, sample.eye_position.y_mm, sample.eye_position.z_mm = x_mm, y_mm, z_mm
            yield sample

    def _fixations(self, rig: Rig, own: np.random.Generator, rng: np.random.Generator) -> Iterator[tuple[float, Array]]:
        """Each one's start and point. `own` gives what the pilot does alike in both conditions."""
        areas, leanings = {area.name: area for area in rig.areas}, own.lognormal(0, 0.2, len(rig.areas))
        reacts_s = WARNING_AT * self.seconds + REACTION_S[self.condition] * rng.lognormal(0, 0.25)
        yield 0.0, area_points_mm(rig, areas["attitude"], areas["attitude"].region.bounds.mean(axis=0))
        time_s = 1.0
        while time_s < self.seconds:
            weights = leanings * HABITS[self.condition, "cruise" if time_s < self.seconds / 2 else "approach"]
            area = rig.areas[rng.choice(len(weights), p=weights / weights.sum())]
            if time_s >= reacts_s:
                area, reacts_s = areas["engines"], np.inf
            top_left, bottom_right = area.region.bounds
            for shares in rng.normal(0.5, 0.11, (rng.integers(1, 4), 2)).clip(0.1, 0.9):
                yield time_s, area_points_mm(rig, area, top_left + shares * (bottom_right - top_left))
                time_s += rng.lognormal(np.log(0.33), 0.3)


def write_study(folder: Path, progress: Progress = unshown) -> list[Path]:
    """Fills an empty or new folder with a study file and recordings, and returns the recordings."""
    recordings, flights = [], list(product(range(1, PILOTS + 1), CONDITIONS))
    with filling(folder):
        make_private_folder(folder, exist_ok=True)
        copyfile(FOLDER / "study.toml", folder / "study.toml")
        write_displays(folder / "displays")
        for number, (pilot, condition) in enumerate(progress(flights, "Simulating", len(flights)), 1):
            recordings.append(folder / f"{number:04}_simulated")
            Flight(pilot, condition, slip_deg=SLIP_DEG if number == SLIPPED_SESSION else (0, 0)).record(recordings[-1])
    return recordings


def _ns(time_s: float) -> int:
    return START_NS + round(time_s * 1e9)


def write_displays(folder: Path) -> None:
    """Still pictures to stand behind the heat maps and in the player, named as in the study file."""
    folder.mkdir()
    for draw_display in _flight, _navigation, _engines, _outside:
        picture = Image.new("RGB", SIZE_PX if draw_display is not _outside else (1440, 300), BLACK)
        draw_display(ImageDraw.Draw(picture))
        picture.save(folder / f"{draw_display.__name__.strip('_')}.png")


def _flight(draw: ImageDraw.ImageDraw) -> None:
    draw.rectangle((160, 20, 480, 195), "#2a66a8")
    draw.rectangle((160, 195, 480, 375), "#7a4c22")
    for step in range(-3, 4):
        half = 160 if step == 0 else 50 - 22 * (step % 2)
        draw.line((320 - half, 195 + 40 * step, 320 + half, 195 + 40 * step), WHITE, 3)
    for left, middle, step in (25, 140, 10), (505, 1500, 100):
        draw.rectangle((left, 20, left + 110, 375), GREY)
        for row in range(-2, 3):
            draw.text((left + 55, 195 - 70 * row), str(middle + row * step), WHITE, anchor="mm", font_size=30)
        draw.rectangle((left, 170, left + 110, 220), outline=WHITE, width=3)
    draw.pieslice((170, 405, 470, 705), 180, 360, GREY, WHITE, 3)
    draw.text((320, 455), "270", WHITE, anchor="mm", font_size=30)


def _navigation(draw: ImageDraw.ImageDraw) -> None:
    for radius in 120, 235:
        draw.circle((320, 256), radius, outline=GREY, width=4)
    draw.line((320, 256, 320, 150, 430, 80), MAGENTA, 5)
    draw.polygon((320, 240, 302, 285, 338, 285), outline=WHITE, width=3)


def _engines(draw: ImageDraw.ImageDraw) -> None:
    for left, top in (90, 70), (370, 70), (90, 290), (370, 290):
        draw.pieslice((left, top, left + 180, top + 180), 150, 320, GREY)
        draw.arc((left, top, left + 180, top + 180), 150, 390, GREEN, 6)


def _outside(draw: ImageDraw.ImageDraw) -> None:
    for y in range(190):
        draw.line((0, y, 1440, y), (60 + y // 2, 110 + y // 2, 170 + y // 4))
    draw.rectangle((0, 190, 1440, 300), "#4d6642")
    draw.polygon((0, 190, 150, 160, 300, 180, 420, 168, 560, 190), "#5b7383")
    draw.polygon((712, 192, 728, 192, 780, 262, 660, 262), "#3a3f45")
