"""The shipped intention model on simulated riders and courses that it has not seen, and driving by it against dwell.

python -m benchmarks.wheelchair_intention [FIRST_SEED] [--baselines]

Seeds below 1000 were used in training and tuning. `--baselines` also trains the 1DCNN and the LSTM on the shipped
model's rides, which needs the train extra. Exits with 1 if a limit is missed.
"""

import sys
from collections import Counter

import numpy as np

from cockpit_gaze.clients.wheelchair.chair import Chair
from cockpit_gaze.clients.wheelchair.intention.evaluation import IntentionScores, SplitBy, macro_f1
from cockpit_gaze.clients.wheelchair.intention.model import IntentionModel
from cockpit_gaze.clients.wheelchair.intention.rides import Ride
from cockpit_gaze.clients.wheelchair.shared_control import TrialResult
from cockpit_gaze.clients.wheelchair.simulation.scenario import InputDevice, Scenario, simulated_ride
from cockpit_gaze.clients.wheelchair.simulation.trial import poster_turns_deg, run_trial, turn_delays_s
from cockpit_gaze.clients.wheelchair.simulation.world import poster_course
from cockpit_gaze.networks import Network, shipped

SEEDS, TRAINING_SEEDS = 20, range(100)
MIN_F1, MIN_GOALS = 0.92, 18
POSTER_DEG = 5.0  # keeping to a passage takes a few degrees either way


def classify(model: IntentionModel, rides: list[Ride]) -> bool:
    scores = IntentionScores.of(model, rides)
    labels, riders, f1, turn_deg = scores.examples.labels, scores.examples.riders, scores.f1, scores.threshold_deg
    worst = min(macro_f1(labels[own], scores.estimates[own]) for own in (riders == ride.rider for ride in rides))
    plain = scores.threshold_f1
    print(f"Macro F1 on {len(labels)} steps\n  cnn-lstm {f1:.3f}, and {worst:.3f} on its worst rider")
    print(f"  a threshold on eye yaw, fitted to these riders ({turn_deg}°), with a look down for stop: {plain:.3f}")
    return f1 >= MIN_F1 > plain


def baselines(rides: list[Ride]) -> None:
    from cockpit_gaze.training.intention import Architecture, CrossValidation, FeatureSet, Hyperparameters

    study = CrossValidation(
        [simulated_ride(Chair(), seed) for seed in TRAINING_SEEDS], SplitBy.RIDER, 1, lambda _: None
    )
    for architecture in (Architecture.CNN, Architecture.LSTM):
        ((_, f1),) = study.validated(Hyperparameters(architecture, FeatureSet.BOTH, 3.0, 3000, 0), rides)
        print(f"  {architecture} {f1:.3f}", flush=True)


def drive(name: str, model: IntentionModel | None, seeds: range) -> tuple[float, float, float, bool]:
    delays_s, turns_deg, trials = [], [], []
    for seed in seeds:
        course = poster_course(seed)
        trials.append(trial := run_trial(Scenario(Chair(), course, seed, input=InputDevice.GAZE, model=model), 0))
        delays_s += turn_delays_s(trial.steps, course.corners_m)
        turns_deg += poster_turns_deg(trial.steps)
    steered = sum(each > POSTER_DEG for each in turns_deg)
    goals, collisions = (
        sum(each.result is result for each in trials) for result in (TrialResult.GOAL, TrialResult.COLLISION)
    )
    stops = sum((each.stops for each in trials), Counter())
    causes = "".join(f"; {stop} {count}" for stop, count in stops.items())
    print(
        f"{name}: {goals} goals, {collisions} collisions, {stops.total()} safety stops{causes}\n"
        f"  delay before {len(delays_s)} turns: mean {np.mean(delays_s):.2f} s, median {np.median(delays_s):.2f} s\n"
        f"  turned to {steered} of {len(turns_deg)} posters by over {POSTER_DEG:g}°:"
        f" mean {np.mean(turns_deg):.1f}°, at most {max(turns_deg):.1f}°"
    )
    return float(np.mean(delays_s)), float(np.median(delays_s)), max(turns_deg), goals >= MIN_GOALS and not collisions


def main() -> bool:
    first = next((int(word) for word in sys.argv[1:] if word.isdigit()), 1000)
    seeds, model = range(first, first + SEEDS), IntentionModel(Network(shipped("intention")), "shipped")
    print(f"Simulated riders and courses, seeds {seeds[0]} to {seeds[-1]}")
    classified = classify(model, rides := [simulated_ride(Chair(), seed) for seed in seeds])
    if "--baselines" in sys.argv:
        baselines(rides)
    dwell, both = drive("Dwell alone", None, seeds), drive("Intention and dwell", model, seeds)
    sooner = both[0] <= dwell[0] / 2 and both[1] <= dwell[1] / 2
    return classified and sooner and both[2] <= POSTER_DEG and dwell[3] and both[3]


if __name__ == "__main__":
    sys.exit(not main())
