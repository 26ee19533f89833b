"""Shared control with simulated weak and oversteering riders, beside the rider alone, a fixed blend and the planner.

python -m benchmarks.wheelchair_sharing [FIRST_SEED] [--plain]

Seeds below 1000 were used in tuning, on corridors with one turn. Every other seed here has a corridor of two turns.
`--plain` learns as the paper does, one state and action at a time. Exits with 1 if a limit is missed.
"""

import sys
from collections import defaultdict

import numpy as np

from cockpit_gaze.clients.wheelchair.chair import Chair
from cockpit_gaze.clients.wheelchair.planning import Planner
from cockpit_gaze.clients.wheelchair.shared_control import RATE, Policy, TrialResult
from cockpit_gaze.clients.wheelchair.simulation.rider import Ability
from cockpit_gaze.clients.wheelchair.simulation.scenario import Scenario
from cockpit_gaze.clients.wheelchair.simulation.trial import COMPARED, SimulatedTrial, TrainingRun, run_trial
from cockpit_gaze.clients.wheelchair.simulation.world import corridor

SEEDS = 20
TURNS = ((1j,), (1j, -1j), (1j,), (-1j, 1j))


class PlainSarsa(Policy):
    """The paper's update: a step teaches only its own state and action, at a fixed rate."""

    def _update(self, state, actions, targets) -> None:
        taken = (0, 1), actions
        self.values[state][taken] += RATE * (targets[taken] - self.values[state][taken])
        self.steps[state] += 1


def trained(seed: int, ability: Ability, plain: bool) -> TrainingRun:
    scenario = Scenario(Chair(), corridor(seed, TURNS[seed % len(TURNS)]), seed, ability)
    planner = Planner(scenario.chair, scenario.course.floor, scenario.course.goal_m)
    run = TrainingRun(scenario, planner, (PlainSarsa if plain else Policy).new(planner, str(seed), simulated=True))
    list(run.train())
    return run


class Unlearned(Policy):
    """It keeps its starting values, by which every weight is as likely as any other."""

    def learn(self, *_: object) -> None:
        pass


def controls(run: TrainingRun, normal: TrainingRun | None) -> dict[str, SimulatedTrial]:
    """What is left without learning, and with what was learned of the same rider unimpaired."""
    policies = {"Nothing learned": Unlearned(run.policy.steps.shape[:2], "")}
    if normal:
        policies["The normal rider's policy"] = normal.policy
    return {name: run_trial(run.scenario, COMPARED, (run.planner, each)) for name, each in policies.items()}


def clean(trial: SimulatedTrial) -> bool:
    return trial.result is TrialResult.GOAL and not trial.safety_stops


def describe(name: str, trials: list[SimulatedTrial]) -> None:
    goals, collisions = (
        sum(each.result is result for each in trials) for result in (TrialResult.GOAL, TrialResult.COLLISION)
    )
    speed, turn = np.mean([each.weights for each in trials], axis=0)
    print(
        f"  {name:33} goal {goals:2}, without a safety stop {sum(map(clean, trials)):2}, collisions {collisions:2}"
        f" of {len(trials)}; rider's weight on speed {speed:.2f}, on turning {turn:.2f}"
    )


def measure(ability: Ability, seeds: range, plain: bool, normals: dict[int, TrainingRun]) -> bool:
    runs, ways = [trained(seed, ability, plain) for seed in seeds], defaultdict(list)
    for seed, run in zip(seeds, runs, strict=True):
        others = controls(run, normals.get(seed))
        if ability is Ability.NORMAL:
            normals[seed] = run
        for name, trial in (run.comparisons() | others | {"Learned, first trial": run.trials[0]}).items():
            ways[name].append(trial)
    print(f"Simulated {ability} riders, seeds {seeds[0]} to {seeds[-1]}")
    every, last = [trial for run in runs for trial in run.trials], [each.trials[-1] for each in runs]
    for name, trials in (ways | {"Learned, every trial": every}).items():
        describe(name, trials)
    counts, converged = [len(each.trials) for each in runs], sum(each.policy.converged for each in runs)
    authorities = [trial.authority for trial in last]
    print(
        f"  {converged} converged, in {np.mean(counts):.1f} trials and at most {max(counts)};"
        f" authority {np.mean(authorities):.2f}, at least {min(authorities):.2f}",
        flush=True,
    )
    arrived = all(trial.result is TrialResult.GOAL for trial in every) and all(map(clean, last))
    return arrived and converged == len(seeds) and max(counts) <= 5 and min(authorities) >= 0.6


if __name__ == "__main__":
    first = next((int(word) for word in sys.argv[1:] if word.isdigit()), 1000)
    abilities = [Ability.WEAK] if (plain := "--plain" in sys.argv) else Ability
    normals = dict[int, TrainingRun]()
    passed = [measure(ability, range(first, first + SEEDS), plain, normals) for ability in abilities]
    sys.exit(not all(passed))
