"""Shared control with simulated weak and oversteering riders, beside the rider alone, a fixed blend and the planner.

python -m benchmarks.wheelchair_sharing [FIRST_SEED] [--plain]

Seeds below 1000 were used in tuning, on corridors with one turn. Every other seed here has a corridor of two turns.
`--plain` learns as the paper does, one state and action at a time. Exits with 1 if a limit is missed.
"""

import sys
from collections import defaultdict

import numpy as np

from cockpit_gaze.clients.wheelchair.chair import Chair
from cockpit_gaze.clients.wheelchair.sharing.coach import Outcome, new_policy
from cockpit_gaze.clients.wheelchair.sharing.planner import Planner
from cockpit_gaze.clients.wheelchair.sharing.policy import Policy
from cockpit_gaze.clients.wheelchair.simulation.courses import corridor
from cockpit_gaze.clients.wheelchair.simulation.impairment import Ability
from cockpit_gaze.clients.wheelchair.simulation.session import COMPARED, Session
from cockpit_gaze.clients.wheelchair.simulation.stage import Scenario
from cockpit_gaze.clients.wheelchair.simulation.trial import Trial, run_training, run_trial

SEEDS = 20
TURNS = ((1j,), (1j, -1j), (1j,), (-1j, 1j))


def trained(seed: int, ability: Ability, plain: bool) -> Session:
    scenario = Scenario(Chair(), corridor(seed, TURNS[seed % len(TURNS)]), seed, ability)
    planner = Planner(scenario.chair, scenario.course.floor, scenario.course.goal_m)
    policy = new_policy(planner, str(seed), simulated=True, plain=plain)
    return Session(scenario, planner, policy, list(run_training(scenario, planner, policy)))


class Unlearned(Policy):
    """It keeps its starting values, by which every weight is as likely as any other."""

    def learn(self, *_: object) -> None:
        pass


def controls(session: Session, normal: Session | None) -> dict[str, Trial]:
    """What is left without learning, and with what was learned of the same rider unimpaired."""
    policies = {"Nothing learned": Unlearned(session.policy.steps.shape[:2], "")}
    if normal:
        policies["The normal rider's policy"] = normal.policy
    return {name: run_trial(session.scenario, COMPARED, (session.planner, each)) for name, each in policies.items()}


def clean(trial: Trial) -> bool:
    return trial.outcome is Outcome.GOAL and not trial.safety_stops


def describe(name: str, trials: list[Trial]) -> None:
    goals, collisions = (
        sum(each.outcome is outcome for each in trials) for outcome in (Outcome.GOAL, Outcome.COLLISION)
    )
    speed, turn = np.mean([each.weights for each in trials], axis=0)
    print(
        f"  {name:33} goal {goals:2}, without a safety stop {sum(map(clean, trials)):2}, collisions {collisions:2}"
        f" of {len(trials)}; rider's weight on speed {speed:.2f}, on turning {turn:.2f}"
    )


def measure(ability: Ability, seeds: range, plain: bool, normals: dict[int, Session]) -> bool:
    sessions, ways = [trained(seed, ability, plain) for seed in seeds], defaultdict(list)
    for seed, session in zip(seeds, sessions, strict=True):
        others = controls(session, normals.get(seed))
        if ability is Ability.NORMAL:
            normals[seed] = session
        for name, trial in (session.comparisons() | others | {"Learned, first trial": session.trials[0]}).items():
            ways[name].append(trial)
    print(f"Simulated {ability} riders, seeds {seeds[0]} to {seeds[-1]}")
    every, last = [trial for session in sessions for trial in session.trials], [each.trials[-1] for each in sessions]
    for name, trials in (ways | {"Learned, every trial": every}).items():
        describe(name, trials)
    counts, converged = [len(each.trials) for each in sessions], sum(each.policy.converged for each in sessions)
    authorities = [trial.authority for trial in last]
    print(
        f"  {converged} converged, in {np.mean(counts):.1f} trials and at most {max(counts)};"
        f" authority {np.mean(authorities):.2f}, at least {min(authorities):.2f}",
        flush=True,
    )
    arrived = all(trial.outcome is Outcome.GOAL for trial in every) and all(map(clean, last))
    return arrived and converged == len(seeds) and max(counts) <= 5 and min(authorities) >= 0.6


if __name__ == "__main__":
    first = next((int(word) for word in sys.argv[1:] if word.isdigit()), 1000)
    abilities = [Ability.WEAK] if (plain := "--plain" in sys.argv) else Ability
    normals = dict[int, Session]()
    passed = [measure(ability, range(first, first + SEEDS), plain, normals) for ability in abilities]
    sys.exit(not all(passed))
