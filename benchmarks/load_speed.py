"""Times the `load` commands on long logs: python -m benchmarks.load_speed FOLDER [--hours 1 10]

FOLDER holds toyota-rav4.log.gz and toyota.dbc. That real minute of a bus is repeated, beside simulated 60 Hz gaze
in all the columns of `track`. Ten hours take 2 GB of temporary files.
"""

import argparse
import gzip
import tempfile
import time
from pathlib import Path

import numpy as np

from benchmarks.commands import run, show
from cockpit_gaze.api.sample import COLUMNS
from cockpit_gaze.clients.driver_load.assessment import LoadEstimator
from cockpit_gaze.clients.driver_load.demo import SimulatedDriver
from cockpit_gaze.clients.driver_load.drive_file import DriveFile
from cockpit_gaze.clients.driver_load.extraction import DriverBaseline
from cockpit_gaze.clients.driver_load.model import LoadModel
from cockpit_gaze.clients.driver_load.monitor import LoadMonitor


def repeat(path, header, rows, period_s, hours):
    """Each row is (before the time, seconds from the start, after the time). Only whole seconds are spelt anew."""
    by_second = [[] for _ in range(period_s)]
    for before, time_s, after in rows:
        if time_s < period_s:
            by_second[int(time_s)].append(f"{before}@.{int(time_s % 1 * 1e6):06}{after}")
    seconds = ["".join(lines) for lines in by_second]
    with path.open("w") as file:
        file.write(header)
        file.writelines(seconds[n % period_s].replace("@", str(n + 1000)) for n in range(round(hours * 3600)))


def can_rows(folder):
    lines = [
        line[1:].partition(")")
        for line in gzip.decompress((folder / "toyota-rav4.log.gz").read_bytes()).decode().splitlines()
    ]
    return [("(", float(stamp) - float(lines[0][0]), f"){rest}\n") for stamp, _, rest in lines]


def gaze_rows():
    drive = SimulatedDriver(9).drive()
    own = {name: drive.signals[name].values for name in ("gaze_yaw_deg", "gaze_pitch_deg", "pupil_diameter_mm")}
    for n, (time_s, target) in enumerate(zip(*vars(drive.signals["target"]).values(), strict=True)):
        cells = {"status": "eyes_closed", "format_version": 1}
        if not np.isnan(target):
            cells = dict.fromkeys(COLUMNS, "12.345") | cells | {name: values[n] for name, values in own.items()}
            cells |= {"status": "ok", "areas": drive.targets[int(target)]}
        yield f"{n},", time_s, "".join(f",{cells.get(column, '')}" for column in COLUMNS[2:]) + "\n"


def monitor_share(demo):
    """Of one core, for the monitor's own work once its context is full."""
    drive = DriveFile.load(demo / "driver-4").read()
    monitor = LoadMonitor(
        LoadEstimator(LoadModel.load(demo / "model.json"), DriverBaseline.load(demo / "driver-4/baseline.json"))
    )
    parts = [
        {name: each.where((each.time_s > start_s) & (each.time_s <= end_s)) for name, each in drive.signals.items()}
        for start_s, end_s in [(-1, 100), *((100 + n / 10, 100.1 + n / 10) for n in range(200))]
    ]
    start_s = time.process_time()
    for n, part in enumerate(parts):
        monitor.step(100 + n / 10 + 0.01, [part], drive.targets)
    return (time.process_time() - start_s) / 20


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--hours", type=float, nargs="+", default=[1, 10])
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        demo, can, gaze = (Path(name, each) for each in ("demo", "can.log", "gaze.csv"))
        show("demo", run("load", "demo", "--no-browser", "--out", demo))
        print(f"monitor: {monitor_share(demo):.1%} of a core")
        vehicle = "--can", can, "--dbc", arguments.folder / "toyota.dbc", "--vehicle", "toyota"
        model = "--model", demo / "model.json", "--baseline", demo / "driver-4/baseline.json"
        for hours in arguments.hours:
            repeat(can, "", can_rows(arguments.folder), 60, hours)
            repeat(gaze, ",".join(COLUMNS) + "\n", gaze_rows(), 400, hours)
            if hours <= 1:
                show(f"signals, {hours:g} h", run("load", "signals", *vehicle, "--out", demo / "signals.csv"))
            outputs = "--out", demo / "long.html", "--readings", demo / "long.csv"
            show(f"report with a model, {hours:g} h", run("load", "report", *vehicle, "--gaze", gaze, *model, *outputs))


if __name__ == "__main__":
    main()
