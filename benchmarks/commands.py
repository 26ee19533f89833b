"""Measures what a command costs, from its start to its end. It needs Linux."""

import subprocess
import sys
from typing import NamedTuple

# A child's peak memory starts at that of the process that forked it, so a small process stands between.
LAUNCHER = """import resource, subprocess, sys, time
start_s = time.perf_counter()
status = subprocess.call(sys.argv[1:], stdout=subprocess.DEVNULL)
usage = resource.getrusage(resource.RUSAGE_CHILDREN)
print(time.perf_counter() - start_s, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1000)
sys.exit(status)"""


class Cost(NamedTuple):
    clock_s: float
    cpu_s: float
    peak_mb: float  # of its largest process

    def __str__(self):
        return f"{self.clock_s:6.2f} s, {self.cpu_s:6.2f} s of CPU, {self.peak_mb:4.0f} MB"


def run(*arguments, program=("-m", "cockpit_gaze")):
    """Ends the benchmark with the command's message if it fails."""
    line = [sys.executable, "-c", LAUNCHER, sys.executable, *program, *map(str, arguments)]
    if (done := subprocess.run(line, capture_output=True, text=True)).returncode:
        sys.exit(done.stderr)
    return Cost(*map(float, done.stdout.split()))


def show(title, figures):
    print(f"{title:64} {figures}", flush=True)
