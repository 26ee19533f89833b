"""How long a control step takes, and how soon after each fault's deadline a stop reaches the emulated chair.

python -m benchmarks.wheelchair_timing [REPEATS]

Run it from the checkout, on an idle machine with ptys. Exits with 1 if a limit is missed.
"""

import random
import sys
import time

import numpy as np

from cockpit_gaze.clients.wheelchair.chair import STILL, Chair
from cockpit_gaze.clients.wheelchair.control import ControlPipeline
from cockpit_gaze.clients.wheelchair.intention.model import IntentionModel
from cockpit_gaze.clients.wheelchair.intention.steering import GazeSteering
from cockpit_gaze.clients.wheelchair.planning import Planner
from cockpit_gaze.clients.wheelchair.shared_control import Policy, SharedController
from cockpit_gaze.clients.wheelchair.simulation.scenario import InputDevice, Scenario, Simulation
from cockpit_gaze.clients.wheelchair.simulation.world import poster_course
from cockpit_gaze.clients.wheelchair.state import now_s
from cockpit_gaze.networks import Network, shipped
from tests.clients.wheelchair.bench import FAULTS, moving

STEP_LIMIT_MS, STOP_LIMIT_MS = 10, 50


class Deferred:
    """Keeps the simulator's calls, so that the pipeline's part can be timed alone."""

    def __init__(self) -> None:
        self.calls = []

    def __getattr__(self, name: str):
        return lambda sensed: self.calls.append((name, sensed))


def steps_ms(seed: int, model: IntentionModel) -> list[float]:
    """With everything on: features, model, localiser, planner, learning and the safety layer."""
    chair, course, times_ms, sent = Chair(), poster_course(seed), [], STILL
    simulation = Simulation(Scenario(chair, course, seed, input=InputDevice.GAZE, model=model), 0, with_eyes=True)
    planner = Planner(chair, course.floor, course.goal_m)
    controller = SharedController(planner, Policy.new(planner, "", simulated=True), course.start, simulation.rng)
    pipeline = ControlPipeline(chair, GazeSteering(chair, model), lambda: simulation.time_s, controller)
    simulation.show_looks(pipeline)
    while not (simulation.finished or simulation.late):
        simulation.step(sent, deferred := Deferred())
        start_s = now_s()
        for name, sensed in deferred.calls:
            getattr(pipeline, name)(sensed)
        pipeline.arm()
        pipeline.plan()
        sent = pipeline.command().velocity
        times_ms.append(1000 * (now_s() - start_s))
    return times_ms


def lateness_ms(name: str) -> float:
    with moving() as bench:
        time.sleep(random.uniform(0, 0.1))  # at any phase of the devices' cycles
        bench.get_moving()
        injected_s, deadline_s = now_s(), FAULTS[name][0](bench)
        return 1000 * (bench.stopped_s(injected_s) - deadline_s())


def main() -> bool:
    model, repeats = IntentionModel(Network(shipped("intention")), "shipped"), int([*sys.argv, 20][1])
    times_ms = [each for seed in range(1000, 1020) for each in steps_ms(seed, model)]
    median_ms, tail_ms = np.percentile(times_ms, (50, 99))
    print(f"{len(times_ms)} control steps: median {median_ms:.2f} ms, 99th percentile {tail_ms:.2f} ms")
    print(f"From the deadline to the stop's bytes, in {repeats} runs each: least, median and most")
    latest_ms = 0.0
    for name in FAULTS:
        late_ms = [lateness_ms(name) for _ in range(repeats)]
        print("  {:22} {:z6.1f} {:z6.1f} {:z6.1f} ms".format(name, *np.percentile(late_ms, (0, 50, 100))), flush=True)
        latest_ms = max(latest_ms, *late_ms)
    return tail_ms < STEP_LIMIT_MS and latest_ms < STOP_LIMIT_MS


if __name__ == "__main__":
    sys.exit(not main())
