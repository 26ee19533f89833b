"""Times `read_session` on a made-up hour at 60 Hz, as a recording and as its CSV export.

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


def main():
    with tempfile.TemporaryDirectory() as name:
        write_hour(folder := Path(name))
        export_csv(recorded := RecordedLog(folder), Identity.of(recorded), folder / "hour.csv", overwrite=False)
        for kind, path in (("recording", folder), ("CSV", folder / "hour.csv")):
            wall_s, cpu_s = time.perf_counter(), time.process_time()
            samples = read_session(path).samples
            wall_s, cpu_s = time.perf_counter() - wall_s, time.process_time() - cpu_s
            print(f"{kind}: {len(samples)} samples in {wall_s:.2f} s ({cpu_s:.2f} s of CPU)")


if __name__ == "__main__":
    main()
