"""Recordings for tests, made from the demo's rendered pilot."""

import csv
import shutil
from pathlib import Path

import cv2
import numpy as np

import cockpit_gaze
from cockpit_gaze.api.sample import COLUMNS, row_of
from cockpit_gaze.rig import Angles
from cockpit_gaze.tables.cells import cell, table_writer

DEMO = Path(cockpit_gaze.__file__).parent / "demo"
EXAMPLES = Path(__file__).parents[1] / "examples"
CAMERAS = ("left", "centre", "right")


def copy_stills(folder, frames=(4, 13, 22)):
    folder.mkdir(parents=True)
    shutil.copy(DEMO / "calibration/rig.toml", folder)
    for camera in CAMERAS:
        (folder / camera).mkdir()
        for number, frame in enumerate(frames):
            shutil.copy(DEMO / f"calibration/{camera}/{frame:05}.jpg", folder / camera / f"{number}.jpg")
    return folder


def write_image(path, image):
    cv2.imencode(path.suffix.lower(), image)[1].tofile(path)


def rows(path):
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def write_csv(messages, path):
    """As `track` writes samples."""
    with table_writer(path, COLUMNS) as table:
        table.writerows(map(cell, row_of(message).values()) for message in messages)


def true_eye_mm(row):
    return np.array([float(row[f"eye_{axis}_mm"]) for axis in "xyz"])


def true_head(row):
    return Angles(*(float(row[f"head_{axis}_deg"]) for axis in ("yaw", "pitch", "roll")))


def true_gaze(rig, row):
    return rig.screen(int(row["screen"])).point_mm(float(row["x_px"]), float(row["y_px"])) - true_eye_mm(row)
