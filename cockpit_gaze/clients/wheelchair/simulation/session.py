"""A simulated rider's training with shared control, and the other ways of driving that it is compared with."""

from dataclasses import dataclass, replace
from typing import Any

from cockpit_gaze.clients.wheelchair.sharing.coach import Outcome
from cockpit_gaze.clients.wheelchair.sharing.planner import Planner
from cockpit_gaze.clients.wheelchair.sharing.policy import MAX_TRIALS, Policy
from cockpit_gaze.clients.wheelchair.simulation.impairment import Ability
from cockpit_gaze.clients.wheelchair.simulation.stage import Input, Scenario
from cockpit_gaze.clients.wheelchair.simulation.trial import Trial, run_trial

FORMAT_VERSION = 1
COMPARED = MAX_TRIALS + 1  # the number of a trial that no training has


@dataclass(frozen=True)
class Session:
    scenario: Scenario
    planner: Planner
    policy: Policy
    trials: list[Trial]

    def summary(self) -> dict[str, Any]:
        scenario, last = self.scenario, self.trials[-1]
        return {
            "format_version": FORMAT_VERSION,
            "simulated": True,
            "rider": scenario.ability,
            "input": scenario.input,
            "seed": scenario.seed,
            "trials": len(self.trials),
            "converged": self.policy.converged,
            "collisions": sum(trial.outcome is Outcome.COLLISION for trial in self.trials),
            "reached_goal": last.outcome is Outcome.GOAL,
            "safety_stops": last.safety_stops,
            "stops": {str(stop): count for stop, count in last.stops.items()},
            "held_by": last.held_by and last.held_by.explained,
            "rider_authority": round(last.authority, 4),
            "speed_authority": round(last.weights[0], 4),
            "turn_authority": round(last.weights[1], 4),
            "duration_s": round(last.moments[-1].time_s, 1),
            "least_clearance_m": round(min(trial.least_clearance_m for trial in self.trials), 3),
        }

    def comparisons(self) -> dict[str, Trial]:
        scenario = self.scenario
        full_stick = replace(scenario, ability=Ability.NORMAL, input=Input.JOYSTICK)  # it only sets the pace
        return {
            "Rider alone, no safety layer": run_trial(scenario, COMPARED, guarded=False),
            "Rider alone": run_trial(scenario, COMPARED),
            "Fixed blend, half each": run_trial(scenario, COMPARED, (self.planner, (0.5, 0.5))),
            "Fixed blend, a quarter of turning": run_trial(scenario, COMPARED, (self.planner, (1.0, 0.25))),
            "Planner alone": run_trial(full_stick, COMPARED, (self.planner, (0.0, 0.0))),
            "Learned, last trial": self.trials[-1],
        }

    def gaze_methods(self) -> dict[str, Trial]:
        """Without the planner."""
        dwelling = replace(self.scenario, model=None)
        return {"Dwell alone": run_trial(dwelling, COMPARED), "Intention and dwell": run_trial(self.scenario, COMPARED)}
