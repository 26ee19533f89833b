"""Removes, breaks and returns emulated cameras under a running service, and times each recovery.

python benchmarks/soak.py [--minutes 30] [--hz 10] [--seed 0] [--faults FAULT...]

Needs the basler extra, and glibc 2.33 or later for the memory. Exits with 1 if a limit is missed.
"""

import argparse
import ctypes
import itertools
import logging
import os
import random
import sys
import tempfile
import threading
import time
from array import array
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

os.environ["PYLON_CAMEMU"] = "3"
sys.path.insert(0, str(Path(__file__).parents[1]))

from cockpit_gaze.capture import Recording, live_frame_sets
from cockpit_gaze.capture.feed import now_ns
from cockpit_gaze.clients import GazeClient
from cockpit_gaze.rig import Rig
from cockpit_gaze.server import Server
from cockpit_gaze.tracking import TrackingPipeline
from tests.capture.emulator import FAULTS, Mischief, emulated_rig
from tests.recordings import CAMERAS, DEMO

# One fixation on the centre screen: every camera has a usable view, and one that restarts its folder still agrees.
FRAMES = range(64, 72)
FAULT_S, REST_S, GIVE_UP_S = (2.0, 4.0), 1.0, 15.0
TRACKING_LIMIT_S, CAMERA_LIMIT_S, GROWTH_LIMIT_MB = 1.0, 5.0, 10.0
EMULATOR_LEAK_MB = 0.047  # for each camera that is removed


@dataclass
class Episode:
    fault: str
    cameras: list[str]
    began_ns: int
    ended_ns: int | None = None
    reported: set[str] = field(default_factory=set)
    back_ns: dict[str, int] = field(default_factory=dict)
    first_view_ns: int | None = None
    faulty_pictures: int = 0
    memory_mb: dict[str, float] = field(default_factory=dict)


class Mallinfo(ctypes.Structure):
    _fields_ = [("counts", ctypes.c_size_t * 10)]


def memory_mb() -> dict[str, float]:
    """Resident memory includes what glibc keeps for reuse, where a slow leak could hide. The heap in use does not."""
    mallinfo2 = ctypes.CDLL(None).mallinfo2
    mallinfo2.restype = Mallinfo
    _, _, _, _, mapped, _, _, allocated, _, _ = mallinfo2().counts
    resident = int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE")
    return {"Resident memory": resident / 1e6, "Heap in use": (mapped + allocated) / 1e6}


def break_cameras(mischief, episodes, faults, minutes, seed):
    """Every fault on one, two and all cameras, in shuffled rounds."""
    chance, until_s = random.Random(seed), time.monotonic() + 60 * minutes
    plans = list(itertools.product(faults, (1, 2, 3)))
    for fault, count in (plan for _ in itertools.count() for plan in chance.sample(plans, len(plans))):
        time.sleep(REST_S)
        episode = Episode(fault, chance.sample(CAMERAS, count), now_ns())
        mischief.faults.update(dict.fromkeys(episode.cameras, fault))
        episodes.append(episode)
        time.sleep(chance.uniform(*FAULT_S))
        episode.ended_ns = now_ns()
        mischief.faults.clear()
        while len(episode.back_ns) < count and now_ns() - episode.ended_ns < GIVE_UP_S * 1e9:
            time.sleep(0.05)
        episode.memory_mb = memory_mb()
        if time.monotonic() > until_s:
            return time.sleep(TRACKING_LIMIT_S)
    return None


def observed(frame_sets, episodes, period_ns, stopping):
    for frames in itertools.takewhile(lambda _: not stopping.is_set(), frame_sets):
        for episode, name in ((each, name) for each in episodes[-1:] for name in each.cameras):
            if frames.faults.get(name, "").startswith(FAULTS[episode.fault]):
                episode.reported.add(name)
            if name in frames.images and frames.times_ns[name] > episode.began_ns + period_ns:
                if episode.ended_ns is None:
                    episode.faulty_pictures += 1
                else:
                    episode.back_ns.setdefault(name, now_ns())
                    episode.first_view_ns = episode.first_view_ns or frames.time_ns
        yield frames


def soak(rig, faults, minutes, seed):
    """The episodes, and when the client received each sample and each sample with gaze."""
    episodes, received_ns, tracked_ns, stopping = [], array("q"), array("q"), threading.Event()
    with (
        Mischief() as mischief,
        closing(live_frame_sets(rig)) as frame_sets,
        Server(TrackingPipeline(rig), port=0) as server,
        ThreadPoolExecutor(2) as pool,
        GazeClient(server.address) as client,
    ):
        serving = pool.submit(server.run, observed(frame_sets, episodes, 1e9 / rig.frame_rate_hz, stopping))
        breaking = None
        try:
            for sample in client.gaze():
                received_ns.append(now_ns())
                if sample.gaze is not None:
                    tracked_ns.append(received_ns[-1])
                breaking = breaking or pool.submit(break_cameras, mischief, episodes, faults, minutes, seed)
                if breaking.done():
                    break
        except KeyboardInterrupt:
            os._exit(130)  # the thread that breaks cameras would run to its end
        finally:
            stopping.set()
        serving.result()
        breaking.result()
    return episodes, np.array(received_ns), np.array(tracked_ns)


def tracking_gap_s(episode, tracked_ns):
    """The client's longest wait for gaze while some camera had a view."""
    if len(episode.back_ns) < len(episode.cameras):
        return np.inf
    from_ns = episode.first_view_ns if len(episode.cameras) == len(CAMERAS) else episode.began_ns
    later_ns = np.append(tracked_ns[tracked_ns > from_ns], np.inf)
    last = np.searchsorted(later_ns, max(episode.back_ns.values()))
    return np.diff([from_ns, *later_ns[: last + 1]]).max() / 1e9


def return_s(episode):
    return (max(episode.back_ns.get(name, np.inf) for name in episode.cameras) - episode.ended_ns) / 1e9


def report_memory(kind, readings_mb) -> float:
    """Returns the growth. The first fifth is left out of it, while allocators and caches fill."""
    fifths_mb = [np.median(part) for part in np.array_split(readings_mb, 5) if part.size]
    growth_mb = fifths_mb[-1] - fifths_mb[min(1, len(fifths_mb) - 1)]
    print(f"{kind} by fifth of the run: {', '.join(f'{mb:.1f}' for mb in fifths_mb)} MB; growth {growth_mb:+.1f} MB")
    return growth_mb


def report(episodes, received_ns, tracked_ns) -> bool:
    print("| Fault | Episodes | Longest wait for gaze, given a view | Camera back: median | at worst |")
    print("|---|---|---|---|---|")
    for fault in FAULTS:
        if some := [episode for episode in episodes if episode.fault == fault]:
            gap_s, backs_s = max(tracking_gap_s(each, tracked_ns) for each in some), list(map(return_s, some))
            print(f"| {fault} | {len(some)} | {gap_s:.2f} s | {np.median(backs_s):.2f} s | {max(backs_s):.2f} s |")
    print()
    growth_mb = max(report_memory(kind, [each.memory_mb[kind] for each in episodes]) for kind in episodes[0].memory_mb)
    removed = np.cumsum([len(each.cameras) * (each.fault == "removed") for each in episodes])
    heap_mb = np.array([each.memory_mb["Heap in use"] for each in episodes])
    report_memory(f"Heap without the emulator's leak ({removed[-1]} removals)", heap_mb - EMULATOR_LEAK_MB * removed)
    unreported = sum(len(each.cameras) - len(each.reported) for each in episodes)
    passed_on = sum(each.faulty_pictures for each in episodes)
    apart_s = np.diff(received_ns).max() / 1e9
    print(f"Samples: {len(received_ns)}, {len(tracked_ns)} with gaze, at most {apart_s:.2f} s apart")
    print(f"Faults not reported: {unreported}. Pictures passed on from a faulty camera: {passed_on}")
    return (
        max(tracking_gap_s(each, tracked_ns) for each in episodes) <= TRACKING_LIMIT_S
        and max(map(return_s, episodes)) <= CAMERA_LIMIT_S
        and growth_mb <= GROWTH_LIMIT_MB
        and not (unreported or passed_on)
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--minutes", type=float, default=30)
    parser.add_argument("--hz", type=float, default=10)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--faults", nargs="+", choices=FAULTS, default=FAULTS)
    parser.add_argument("--log", action="store_true", help="print each fault and return")
    arguments = parser.parse_args()
    logging.basicConfig(level=logging.WARNING if arguments.log else logging.ERROR, format="%(asctime)s %(message)s")
    with tempfile.TemporaryDirectory() as folder:
        rig_file = emulated_rig(Path(folder), list(Recording(DEMO / "flight").frame_sets(FRAMES)), arguments.hz)
        passed = report(*soak(Rig.load(rig_file), arguments.faults, arguments.minutes, arguments.seed))
    print("Passed" if passed else "FAILED")
    sys.exit(not passed)


if __name__ == "__main__":
    main()
