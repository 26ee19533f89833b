"""Seeds here are among those used in tuning. The benchmarks have the held-out ones."""

import json
import subprocess
import sys

import pytest
from typer.testing import CliRunner

from cockpit_gaze.cli import app
from cockpit_gaze.clients.wheelchair.chair import Chair
from cockpit_gaze.clients.wheelchair.intention.model import IntentionModel
from cockpit_gaze.clients.wheelchair.sharing.coach import Outcome
from cockpit_gaze.clients.wheelchair.simulation.courses import corridor, poster_course
from cockpit_gaze.clients.wheelchair.simulation.impairment import Ability
from cockpit_gaze.clients.wheelchair.simulation.measures import poster_turns_deg, turn_delays_s
from cockpit_gaze.clients.wheelchair.simulation.stage import Input, Scenario
from cockpit_gaze.clients.wheelchair.simulation.trial import run_trial
from cockpit_gaze.networks import Network, shipped
from tests.clients.wheelchair.scripted import Gaze
from tests.recordings import EXAMPLES
from tests.service import PATIENCE_S, until

MAP = "--map", EXAMPLES / "wheelchair/corridor.yaml"


def wheelchair(*arguments):
    return CliRunner().invoke(app, ["wheelchair", *map(str, arguments)], catch_exceptions=False).stdout


def test_the_command_needs_no_pytorch_and_gives_the_same_for_a_seed():
    arguments = ["simulate", "--rider", "weak", "--seed", "100", "--json"]
    program = (
        "import sys, numpy; sys.modules['torch'] = None; from cockpit_gaze.cli import main, wheelchair;"
        "wheelchair.options.intention_model(None).probabilities(numpy.zeros((1, 15, 12), 'float32')); main()"
    )
    line = [sys.executable, "-c", program, "wheelchair", *arguments]
    with subprocess.Popen(line, stdout=subprocess.PIPE, text=True) as process:
        printed = wheelchair(*arguments)
        assert process.stdout.read() == printed
    result = json.loads(printed)
    assert (result["collisions"], result["reached_goal"], result["safety_stops"]) == (0, True, 0)
    assert result["trials"] <= 5
    assert 0.6 < result["rider_authority"] < 0.95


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
        ((*MAP, "--start", "40,0,0", "--goal", "3,0"), "no way from the start to the goal"),
    ],
)
def test_a_wrong_route_is_refused(arguments, cause):
    with pytest.raises(Exception, match=cause):
        wheelchair("simulate", *arguments)


def test_alone_a_normal_rider_passes_and_impaired_ones_do_not():
    normal, weak, oversteer = (Scenario(Chair(), corridor(100), 100, ability) for ability in Ability)
    assert [run_trial(each, 0, guarded=False).outcome for each in (normal, weak)] == [Outcome.GOAL, Outcome.COLLISION]
    trials = [run_trial(each, 0) for each in (normal, weak, oversteer)]
    assert [(trial.safety_stops > 0, trial.least_clearance_m > 0) for trial in trials] == [(0, 1), (1, 1), (1, 1)]


def test_the_shipped_model_turns_sooner_than_dwell_and_not_to_a_poster():
    course, found = poster_course(201), []
    for model in (None, IntentionModel(Network(shipped("intention")), "")):
        moments = run_trial(Scenario(Chair(), course, 201, input=Input.GAZE, model=model), 0).moments
        found.append((min(turn_delays_s(moments, course.corners_m)), max(poster_turns_deg(moments))))
    (dwell_s, dwell_deg), (model_s, model_deg) = found
    assert model_s < 0.4 < dwell_s
    assert model_deg < 3 < 10 < dwell_deg


def test_a_person_drives_the_simulated_chair_from_the_page(browser):
    with Gaze() as gaze:
        line = [sys.executable, "-m", "cockpit_gaze", "wheelchair", "live", "--no-browser", "--address", gaze.address]
        with (
            subprocess.Popen([*line, "--shared"], stdout=subprocess.PIPE, text=True) as process,
            browser.new_page() as page,
        ):
            try:
                faults = []
                page.on("pageerror", faults.append)
                page.goto(process.stdout.readline().split()[-1])

                def driving():
                    page.evaluate("arm.textContent === 'Arm' && arm.click()")
                    return page.inner_text("#status") == "Driving"

                until(driving)
                gaze.pitch_deg = -30.0
                until(lambda: page.inner_text("#status") == "Stopped: looking down")
                assert not faults
                process.terminate()
                assert process.wait(PATIENCE_S) == 0
            finally:
                process.kill()
