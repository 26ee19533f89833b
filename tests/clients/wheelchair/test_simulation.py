"""Seeds here are among those used in tuning. The benchmarks have the held-out ones."""

import filecmp
import json
import re
import shutil
import subprocess
import sys
from pathlib import Path
from statistics import median

import pytest
from PIL import Image
from typer.testing import CliRunner

from cockpit_gaze.cli import app
from cockpit_gaze.clients.wheelchair.chair import Chair, Joystick
from cockpit_gaze.clients.wheelchair.intention.model import IntentionModel
from cockpit_gaze.clients.wheelchair.intention.rides import Ride
from cockpit_gaze.clients.wheelchair.shared_control import TrialResult
from cockpit_gaze.clients.wheelchair.simulation.rider import Ability
from cockpit_gaze.clients.wheelchair.simulation.scenario import InputDevice, Scenario
from cockpit_gaze.clients.wheelchair.simulation.trial import poster_turns_deg, run_trial, turn_delays_s
from cockpit_gaze.clients.wheelchair.simulation.world import corridor, poster_course
from cockpit_gaze.clients.wheelchair.state import StopReason
from cockpit_gaze.errors import GazeError
from cockpit_gaze.networks import Network, shipped
from tests.recordings import EXAMPLES

MAP = "--map", EXAMPLES / "wheelchair/corridor.yaml"
PINNED = {"format_version": 1, "simulated": True, "rider": "weak", "input": "joystick", "seed": 100, "trials": 4}
PINNED |= {"converged": True, "collisions": 0, "reached_goal": True, "safety_stops": 0, "held_by": None}
PINNED |= {"rider_authority": 0.8179, "speed_authority": 0.9418, "turn_authority": 0.694}
PINNED |= {"duration_s": 11.8, "least_clearance_m": 0.14}
RELEASED = Path(__file__).parents[2] / "released/wheelchair"


def wheelchair(*arguments):
    return CliRunner().invoke(app, ["wheelchair", *map(str, arguments)], catch_exceptions=False).stdout


def test_the_command_needs_no_pytorch_and_gives_the_pinned_result_for_a_seed():
    arguments = ["simulate", "--rider", "weak", "--seed", "100", "--json"]
    program = (
        "import sys, numpy; sys.modules['torch'] = None; from cockpit_gaze.cli import main, wheelchair;"
        "wheelchair.options.intention_model(None).probabilities(numpy.zeros((1, 15, 12), 'float32')); main()"
    )
    line = [sys.executable, "-c", program, "wheelchair", *arguments]
    result = json.loads(subprocess.run(line, capture_output=True, check=True).stdout)
    assert result.pop("stops") == {}
    assert result == pytest.approx(PINNED, abs=0.002)


def test_a_riders_policy_is_resumed_on_their_own_map_and_reported(tmp_path):
    arguments = "simulate", "--rider", "oversteer", "--json", *MAP, "--start", "0,0,0", "--goal", "3.5, 1.5"
    first = json.loads(wheelchair(*arguments, "--policy", tmp_path / "policy.npz"))
    again = json.loads(wheelchair(*arguments, "--policy", tmp_path / "policy.npz", "--report", tmp_path / "é.html"))
    assert (first["converged"], first["trials"] > 3, again["trials"], again["reached_goal"]) == (True, True, 1, True)
    page = (tmp_path / "é.html").read_text("utf-8")
    assert (page.count("<figure>"), "are simulated" in page, "Planner alone" in page) == (3, True, True)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (MAP, "--map, --start and --goal go together"),
        ((*MAP, "--start", "0,0", "--goal", "3,0"), "--start is '0,0', but must be X,Y,DEG"),
        ((*MAP, "--start", "0,0,0", "--goal", "3,5,0"), "--goal is '3,5,0', but must be X,Y"),
        ((*MAP, "--start", "40,0,0", "--goal", "3,0"), "no route from the start to the goal"),
    ],
)
def test_a_wrong_route_is_refused(arguments, cause):
    with pytest.raises(Exception, match=cause):
        wheelchair("simulate", *arguments)


def test_alone_a_normal_rider_passes_and_impaired_ones_do_not():
    normal, weak, oversteer = (Scenario(Chair(), corridor(100), 100, ability) for ability in Ability)
    assert [run_trial(each, 0, safety=False).result for each in (normal, weak)] == [
        TrialResult.GOAL,
        TrialResult.COLLISION,
    ]
    trials = [run_trial(each, 0) for each in (normal, weak, oversteer)]
    assert [(trial.safety_stops > 0, trial.least_clearance_m > 0) for trial in trials] == [(0, 1), (1, 1), (1, 1)]


def test_the_shipped_model_turns_sooner_than_dwell_and_not_to_a_poster():
    course, found = poster_course(201), []
    for model in (None, IntentionModel(Network(shipped("intention")), "")):
        steps = run_trial(Scenario(Chair(), course, 201, input=InputDevice.GAZE, model=model), 0).steps
        found.append((median(turn_delays_s(steps, course.corners_m)), max(poster_turns_deg(steps))))
    (dwell_s, dwell_deg), (model_s, model_deg) = found
    assert model_s < 0.4 < dwell_s
    assert model_deg < 3 < 10 < dwell_deg


def test_by_dwell_alone_a_rider_who_turned_to_a_poster_has_room_to_turn_back():
    trial = run_trial(Scenario(Chair(), poster_course(200), 200, input=InputDevice.GAZE), 0)
    assert (trial.result, max(poster_turns_deg(trial.steps)) > 45) == (TrialResult.GOAL, True)
    assert not trial.stops.keys() & {StopReason.COMMAND_MISMATCH, StopReason.LASER_MISMATCH}


def test_a_chair_that_is_held_from_the_start_says_why(tmp_path):
    Image.new("L", (90, 70), 254).save(tmp_path / "hall.pgm")
    (tmp_path / "hall.yaml").write_text(
        "{image: hall.pgm, resolution: 0.1, origin: [0, 0, 0], negate: 0, occupied_thresh: 0.65, free_thresh: 0.2}"
    )
    arguments = "simulate", "--map", tmp_path / "hall.yaml", "--start", "1,3.5,0", "--goal", "3,3.5"
    trial, _ = wheelchair(*arguments).splitlines()
    assert re.search(r"1 safety stop .*held by: no echo ahead; .* no_echo_is_clear", trial)


def test_no_output_replaces_a_policy_or_a_real_ride(tmp_path):
    policy, ride = (Path(shutil.copy(RELEASED / name, tmp_path)) for name in ("policy.npz", "ride.csv"))
    ride = ride.rename(tmp_path / "simulated-0.csv")
    ports = "--chair-port", tmp_path / "a", "--laser-port", tmp_path / "b", "--rider", "ann"
    for arguments, cause in (
        (("simulate", "--policy", policy, "--report", policy, "--overwrite"), "is one of the inputs"),
        (("simulate", "--report", policy), "is a rider's policy"),
        (("rides", "--riders", 1, "--out", tmp_path), "pass --overwrite"),
        (("collect", *ports, "--out", ride), "pass --overwrite"),
        (("train", ride, "--out", ride, "--overwrite"), "is one of the inputs"),
    ):
        with pytest.raises(GazeError, match=cause):
            wheelchair(*arguments)
    assert filecmp.cmp(policy, RELEASED / "policy.npz", shallow=False)
    assert filecmp.cmp(ride, RELEASED / "ride.csv", shallow=False)


def test_what_release_0_1_0_stored_still_opens(tmp_path):
    """The policy is of `simulate --rider weak` on this route. The ride was collected from the emulators."""
    policy, route = shutil.copy(RELEASED / "policy.npz", tmp_path), (*MAP, "--start", "0,0,0", "--goal", "1.5,0")
    stored = "--policy", policy, "--chair", RELEASED / "chair.toml"
    result = json.loads(wheelchair("simulate", "--rider", "weak", "--json", *route, *stored))
    assert (result["trials"], result["converged"], result["reached_goal"]) == (1, True, True)
    assert Chair.load(RELEASED / "chair.toml").stop_pitch_deg == -20
    ride = Ride.read(RELEASED / "ride.csv")
    assert (ride.rider, ride.simulated, len(ride.steps), ride.steps[-1].stick) == ("zoë", False, 9, Joystick(0.8, -0.4))
