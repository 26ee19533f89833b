"""Puts drives on a page, for `load report` and `load demo`."""

from collections.abc import Mapping
from pathlib import Path

from cockpit_gaze.cli.load.drives import assessor_for, read_drive
from cockpit_gaze.cli.terminal import busy
from cockpit_gaze.clients.driver_load.assessed import Assessed
from cockpit_gaze.clients.driver_load.attention import Limits
from cockpit_gaze.clients.driver_load.drive_file import DriveFile
from cockpit_gaze.clients.driver_load.intervals import read_intervals
from cockpit_gaze.clients.driver_load.model import LoadModel
from cockpit_gaze.clients.driver_load.report import LoadReport
from cockpit_gaze.clients.driver_load.writing import write_readings
from cockpit_gaze.reports import Report


def report_on(files: Mapping[str, DriveFile], model_path: Path | None, limits: Limits, readings: Path | None) -> Report:
    model = LoadModel.load(model_path) if model_path else None
    page = LoadReport(any(each.simulated for each in (model, *files.values()) if each))
    for name, file in files.items():
        assessor, drive = assessor_for(file, model, limits), read_drive(file)
        tasks, cognition = (read_intervals(path, drive.span_s) if path else [] for path in (file.tasks, file.cognition))
        with busy(f"Assessing {name}"):
            assessed = Assessed.of(drive, assessor)
            page.add(name, file, assessed, tasks, cognition)
            if readings:
                write_readings(assessed.readings, readings)
    return page.whole()
