"""Makes every shipped network in a given time, on a machine with a GPU and many cores."""

import os
import subprocess
import sys
import time
from pathlib import Path

from cockpit_gaze.errors import GazeError

RENDERING_SHARE, TEACHER_SHARE, FINDER_SHARE = 0.25, 0.25, 0.3  # of the time
UNLIMITED = 10_000_000  # steps; the time ends each run


def make_networks(data: Path, run: Path, minutes: float, seed: int, start: Path | None) -> None:
    """Augmenting examples is the bottleneck, so the networks train side by side, each with its share of the cores."""
    end_s, cores = time.monotonic() + 60 * minutes, os.cpu_count() or 1

    def launch(core_share: float, time_share: float, *arguments: object) -> subprocess.Popen[bytes]:
        limit = max(min(time_share * minutes, (end_s - time.monotonic()) / 60), 0)
        return _command(*arguments, "--workers", max(round(core_share * cores), 1), "--minutes", limit, "--seed", seed)

    def train(name: str, core_share: float, time_share: float = 1) -> subprocess.Popen[bytes]:
        earlier = ["--start", start / f"{name}.onnx"] if start and (start / f"{name}.onnx").exists() else []
        return launch(core_share, time_share, "network", name, data, run, "--steps", UNLIMITED, *earlier)

    shares = {"renders": 0.9, "irises": 0.45}  # more than all the cores, since a renderer waits for the GPU
    _wait(*(launch(share, RENDERING_SHARE, "render", kind, data, "--shards", 9999) for kind, share in shares.items()))
    others = train("landmarks", 0.19), train("iris", 0.13), train("finder", 0.13, FINDER_SHARE)
    _wait(train("teacher", 0.38, TEACHER_SHARE))
    _wait(train("gazenet", 0.56), *others)
    _wait(*(_command("quantise", name, data, run) for name in ("gazenet", "iris")))


def _command(*arguments: object) -> subprocess.Popen[bytes]:
    one_thread = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"), "1")
    return subprocess.Popen([sys.executable, "-m", __package__, *map(str, arguments)], env=os.environ | one_thread)


def _wait(*processes: subprocess.Popen[bytes]) -> None:
    if any([process.wait() for process in processes]):  # noqa: C419, since each one must be waited for
        raise GazeError("a step failed, as printed above; the same command resumes")
