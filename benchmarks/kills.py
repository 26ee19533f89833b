"""Kills `serve --record` at random moments, and opens each recording with no repair step.

python -m benchmarks.kills [--kills 21] [--seed 0]

Run it from the checkout. The server plays the demo's rendered flight, and stores in turn no pictures, images, and
video together with a display's picture, which needs Xvfb.
"""

import argparse
import random
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

import av
from mcap.reader import make_reader

from cockpit_gaze.capture import Recording
from cockpit_gaze.clients import GazeClient, now_ns
from cockpit_gaze.sessions.export import Identity, export_csv
from cockpit_gaze.sessions.log import RecordedLog
from tests.displays import recording_screen, virtual_display
from tests.recordings import DEMO, rows
from tests.service import serving

MAX_LOSS_S = 1.0
MARKER_PERIOD_S = 0.02
VIDEO = "--record-video"


def record_and_kill(folder: Path, option: str | None, after_s: float) -> int:
    """Sends markers all the while. Returns the time of the kill, which is on the server's clock too."""
    options = "--loop", "--record", folder, *filter(None, [option])
    with ExitStack() as stack:
        process, address = stack.enter_context(serving("--recording", DEMO / "flight", *options))
        client = stack.enter_context(GazeClient(address))
        if option == VIDEO:
            stack.enter_context(recording_screen(stack.enter_context(virtual_display())[0], 2, address))
        next(client.gaze())
        due_s = time.monotonic() + after_s
        while (left_s := due_s - time.monotonic()) > 0:
            client.mark("tick")
            time.sleep(min(left_s, MARKER_PERIOD_S))
        killed_ns = now_ns()
        process.kill()
    return killed_ns


def last_times_ns(folder: Path, option: str | None) -> dict[str, int]:
    """Of each kind of entry, once all of it has been read."""
    recorded = RecordedLog(folder)
    samples, markers = list(recorded.samples()), recorded.markers()
    assert [sample.sequence for sample in samples] == list(range(1, len(samples) + 1))
    with (recorded.folder / "samples.mcap").open("rb") as file:
        assert sum(1 for _ in make_reader(file, validate_crcs=True).iter_messages()) == len(samples) + len(markers)
    assert len(rows(export_csv(recorded, Identity.of(recorded), folder / "gaze.csv", overwrite=False)[0])) == len(
        samples
    )
    last_ns = {"samples": samples[-1].time_ns + samples[-1].late_ns, "markers": markers[-1].time_ns}
    if option:
        whole_ns = [each.time_ns for each in Recording(recorded.folder).frame_sets() if not each.faults]
        last_ns["video" if option == VIDEO else "images"] = max(whole_ns) + samples[-1].late_ns
    if option == VIDEO:
        with av.open(recorded.folder / "screen-2-001.mkv") as video:
            last_ns["the display"] = int(video.metadata["START_NS"]) + max(each.time for each in video.decode()) * 1e9
    return last_ns


def main() -> bool:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=21)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    chance, opened, worst_s = random.Random(options.seed), 0, {}
    for number in range(1, options.kills + 1):
        option, after_s = (VIDEO, None, "--record-frames")[number % 3], chance.uniform(MAX_LOSS_S, 4)
        with tempfile.TemporaryDirectory() as folder:
            killed_ns = record_and_kill(Path(folder), option, after_s)
            try:
                lost_s = {kind: (killed_ns - ns) / 1e9 for kind, ns in last_times_ns(Path(folder), option).items()}
            except Exception as error:
                print(f"kill {number}, after {after_s:.2f} s: does not open: {error!r}")
                continue
        opened += 1
        worst_s |= {kind: max(each, worst_s.get(kind, 0)) for kind, each in lost_s.items()}
        print(f"kill {number}, after {after_s:.2f} s: lost {described(lost_s)}")
    print(f"{opened} of {options.kills} recordings opened; at worst they lost {described(worst_s)}")
    return opened == options.kills and max(worst_s.values(), default=0) < MAX_LOSS_S


def described(lost_s: dict[str, float]) -> str:
    return ", ".join(f"{seconds:.2f} s of {kind}" for kind, seconds in lost_s.items())


if __name__ == "__main__":
    sys.exit(not main())
