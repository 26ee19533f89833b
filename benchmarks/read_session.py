"""Times the CSV export of a made-up hour at 60 Hz, and `read_session` on the recording and on that export.

python -m benchmarks.read_session
"""

import random
import shutil
import tempfile
import time
from contextlib import closing
from pathlib import Path

from cockpit_gaze import read_session
from cockpit_gaze.api import gaze_pb2 as pb
from cockpit_gaze.recorder.log import LogWriter
from cockpit_gaze.sessions.export import Identity, export_csv
from cockpit_gaze.sessions.log import RecordedLog

RELEASED = Path(__file__).parents[1] / "tests/released/session/recording"
RATE_HZ, SAMPLES, PER_COMMIT = 60, 216_000, 24


def write_hour(folder):
    template = next(RecordedLog(RELEASED).samples()).SerializeToString()
    shutil.copy(RELEASED / "rig.toml", folder)
    with closing(LogWriter(folder, {})) as writer:
        for start in range(0, SAMPLES, PER_COMMIT):
            samples = [pb.Sample.FromString(template) for _ in range(PER_COMMIT)]
            for frame, sample in enumerate(samples, start):
                sample.frame, sample.time_ns = frame, frame * 10**9 // RATE_HZ
                sample.gaze.yaw_deg, sample.point.x_px = random.uniform(-30, 30), random.uniform(0, 1920)
                sample.areas.extend(["airspeed", "panel"][: start % 5])
            writer.commit(samples)
        writer.finish()


def timed(title, work, *arguments):
    wall_s, cpu_s = time.perf_counter(), time.process_time()
    work(*arguments)
    print(f"{title}: {time.perf_counter() - wall_s:.2f} s ({time.process_time() - cpu_s:.2f} s of CPU)")


def main():
    with tempfile.TemporaryDirectory() as name:
        write_hour(folder := Path(name))
        recorded, table = RecordedLog(folder), folder / "hour.csv"
        timed(f"Exporting {SAMPLES} samples", export_csv, recorded, Identity.of(recorded), table, False)
        timed("Reading the recording", read_session, folder)
        timed("Reading the CSV file", read_session, table)


if __name__ == "__main__":
    main()
