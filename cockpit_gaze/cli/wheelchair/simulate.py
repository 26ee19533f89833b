"""`cockpit-gaze wheelchair simulate`, `live` and `rides`: the commands that need no chair."""

import json
from contextlib import suppress
from enum import StrEnum
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from cockpit_gaze.api import DEFAULT_ADDRESS
from cockpit_gaze.cli.options import AddressOption, BrowserOption, CredentialsOption, OverwriteOption
from cockpit_gaze.cli.terminal import busy, busy_for_each, counted, show_page
from cockpit_gaze.cli.wheelchair import options
from cockpit_gaze.cli.wheelchair.options import InputChoice
from cockpit_gaze.errors import GazeError
from cockpit_gaze.outputs import Kind, check_outputs

if TYPE_CHECKING:
    from cockpit_gaze.clients.wheelchair.chair import Chair, Pose
    from cockpit_gaze.clients.wheelchair.planning import Planner
    from cockpit_gaze.clients.wheelchair.simulation.world import Course

RiderChoice = StrEnum("RiderChoice", ["normal", "weak", "oversteer"])
CourseChoice = StrEnum("CourseChoice", ["corridor", "poster"])


def simulate(
    rider: Annotated[RiderChoice, typer.Option(description="What the rider's input is like.")] = RiderChoice.normal,
    seed: options.Seed = 0,
    input: Annotated[InputChoice, typer.Option(description="What the rider steers with.")] = InputChoice.joystick,
    course: Annotated[
        CourseChoice | None, typer.Option(description="The course. Default: corridor, or poster with gaze input.")
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", description="Print one JSON object, and nothing else.")] = False,
    report: Annotated[Path | None, typer.Option(metavar="FILE", description="An HTML report to write.")] = None,
    chair_file: options.ChairFile = None,
    model: options.ModelFile = None,
    map_file: options.MapFile = None,
    start: options.Start = None,
    goal: options.Goal = None,
    policy_file: options.PolicyFile = None,
    overwrite: OverwriteOption = False,
) -> None:
    """Train shared control with a simulated rider, until it converges."""
    from cockpit_gaze.clients.wheelchair.chair import Chair
    from cockpit_gaze.clients.wheelchair.simulation.rider import Ability
    from cockpit_gaze.clients.wheelchair.simulation.scenario import InputDevice, Scenario
    from cockpit_gaze.clients.wheelchair.simulation.trial import TrainingRun

    check_outputs([(report, Kind.REPORT)], [policy_file, chair_file, model, map_file], overwrite)
    chair, by_gaze = Chair.load(chair_file), input is InputChoice.gaze
    if model and not by_gaze:
        raise GazeError("--model steers by gaze; add --input gaze")
    layout = course or (CourseChoice.poster if by_gaze else CourseChoice.corridor)
    drawn, planner = _course(chair, layout, seed, options.route(chair, map_file, start, goal))
    loaded = options.intention_model(model) if by_gaze else None
    scenario = Scenario(chair, drawn, seed, Ability(rider), InputDevice(input), loaded)
    run = TrainingRun(scenario, planner)
    if policy_file:
        run.policy.resume(policy_file)
    for number, trial in enumerate(busy_for_each(run.train(), "Riding"), 1):
        if not as_json:
            typer.echo(f"simulated trial {number}: {trial.description}")
    if policy_file:
        run.policy.save(policy_file)
    if report:
        from cockpit_gaze.clients.wheelchair.simulation.report import write_report

        with busy("Writing the report"):
            write_report(run, report)
    typer.echo(json.dumps(run.summary()) if as_json else "converged" if run.policy.converged else "not converged")


def live(
    address: AddressOption = DEFAULT_ADDRESS,
    credentials: CredentialsOption = None,
    course: Annotated[CourseChoice, typer.Option(description="Where to drive.")] = CourseChoice.poster,
    seed: options.Seed = 0,
    intention: Annotated[bool, typer.Option("--intention", description="Use the shipped model beside dwell.")] = False,
    shared: Annotated[bool, typer.Option("--shared", description="Share control with the planner.")] = False,
    screen: Annotated[
        int | None, typer.Option(ge=1, description="The screen that shows the page. Default: the one ahead.")
    ] = None,
    port: Annotated[int, typer.Option(ge=0, le=65535, description="The page's port. 0 chooses a free port.")] = 0,
    browser: BrowserOption = True,
    chair_file: options.ChairFile = None,
    model: options.ModelFile = None,
    map_file: options.MapFile = None,
    start: options.Start = None,
    goal: options.Goal = None,
) -> None:
    """Drive the simulated chair with your own gaze, in a browser."""
    import asyncio

    from cockpit_gaze.clients import GazeClient
    from cockpit_gaze.clients.wheelchair.chair import Chair
    from cockpit_gaze.clients.wheelchair.simulation.live import LiveView
    from cockpit_gaze.clients.wheelchair.simulation.scenario import Scenario

    started = partial(show_page, "simulated chair", browser=browser)
    chair = Chair.load(chair_file)
    drawn, planner = _course(chair, course, seed, options.route(chair, map_file, start, goal))
    scenario = Scenario(chair, drawn, seed, model=options.intention_model(model) if model or intention else None)
    with suppress(KeyboardInterrupt), GazeClient(address, credentials=credentials, reconnect_s=0) as client:
        asyncio.run(LiveView(scenario, client, planner if shared else None, screen).serve(port, started, typer.echo))


def rides(
    out: Annotated[Path, typer.Option(metavar="DIR", description="The folder for the rides.")],
    riders: Annotated[
        int, typer.Option(ge=1, le=2000, description="The number of riders. Each has a different course.")
    ] = 100,
    seed: Annotated[
        int,
        typer.Option(ge=0, le=2**32, description="The first rider's seed. The other riders' seeds count up from it."),
    ] = 0,
    overwrite: OverwriteOption = False,
) -> None:
    """Write simulated rides, in the form that `collect` gives."""
    from cockpit_gaze.clients.wheelchair.chair import Chair
    from cockpit_gaze.clients.wheelchair.simulation.scenario import simulated_name, simulated_ride

    paths = {each: out / f"{simulated_name(each)}.csv" for each in range(seed, seed + riders)}
    for path in paths.values():
        check_outputs([(path, Kind.SIMULATED_RIDE)], overwrite=overwrite)
    for each, path in counted(paths.items(), "Riding"):
        simulated_ride(Chair(), each).write(path)


def _course(
    chair: "Chair", layout: CourseChoice, seed: int, route: "tuple[Planner, Pose] | None"
) -> "tuple[Course, Planner]":
    from cockpit_gaze.clients.wheelchair.planning import Planner
    from cockpit_gaze.clients.wheelchair.simulation.world import corridor, course_along, poster_course

    if route:
        return course_along(*route), route[0]
    course = corridor(seed) if layout is CourseChoice.corridor else poster_course(seed)
    return course, Planner(chair, course.floor, course.goal_m)
