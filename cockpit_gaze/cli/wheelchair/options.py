"""Arguments that several of the wheelchair's commands take, and what they load."""

import math
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from cockpit_gaze.errors import GazeError

if TYPE_CHECKING:
    from cockpit_gaze.clients.wheelchair.chair import Chair, Pose
    from cockpit_gaze.clients.wheelchair.intention.model import IntentionModel
    from cockpit_gaze.clients.wheelchair.planning import Planner

InputChoice = StrEnum("InputChoice", ["joystick", "gaze"])
ChairFile = Annotated[
    Path | None, typer.Option("--chair", metavar="FILE", description="A TOML file with the chair's size and limits.")
]
ModelFile = Annotated[
    Path | None, typer.Option("--model", metavar="FILE", description="An intention model from `wheelchair train`.")
]
MapFile = Annotated[Path | None, typer.Option("--map", metavar="FILE", description="A ROS map's YAML file.")]
Start = Annotated[str | None, typer.Option(metavar="X,Y,DEG", description="Where the chair stands on the map.")]
Goal = Annotated[str | None, typer.Option(metavar="X,Y", description="The chair's goal on the map.")]
PolicyFile = Annotated[
    Path | None,
    typer.Option(
        "--policy", metavar="FILE", description="The rider's policy file. If it exists, learning continues from it."
    ),
]
Seed = Annotated[
    int, typer.Option(ge=0, le=2**32, description="The random seed for the rider and the course's lengths.")
]


def intention_model(path: Path | None) -> "IntentionModel":
    """Without a path, the one that ships."""
    from cockpit_gaze.clients.wheelchair.intention.model import IntentionModel
    from cockpit_gaze.networks import Network, shipped

    path = path or shipped("intention")
    return IntentionModel(Network(path), str(path))


def route(chair: "Chair", path: Path | None, start: str | None, goal: str | None) -> "tuple[Planner, Pose] | None":
    """The planner for a map, and the start, from which it has found a way."""
    if not (path and start and goal):
        if path or start or goal:
            raise GazeError("--map, --start and --goal go together; give all three")
        return None
    from cockpit_gaze.clients.wheelchair.chair import Pose
    from cockpit_gaze.clients.wheelchair.maps import OccupancyMap
    from cockpit_gaze.clients.wheelchair.planning import Planner

    x_m, y_m, heading_deg = _numbers("--start", start, "X,Y,DEG")
    pose, goal_m = Pose(complex(x_m, y_m), math.radians(heading_deg)), complex(*_numbers("--goal", goal, "X,Y"))
    if abs(goal_m - pose.position_m) < 1:
        raise GazeError("--goal is within a metre of --start; choose one further away")
    planner = Planner(chair, OccupancyMap.load(path), goal_m)
    planner.cost_to_go.path_m(pose)  # raises if there is no way
    return planner, pose


def _numbers(option: str, text: str, form: str) -> list[float]:
    try:
        numbers = [float(part) for part in text.strip("()[] ").replace("\N{MINUS SIGN}", "-").split(",")]
    except ValueError:
        numbers = []
    if len(numbers) != form.count(",") + 1 or not all(abs(number) < 1e7 for number in numbers):
        raise GazeError(f"{option} is {text!r}, but must be {form}, in metres with decimal points")
    return numbers
