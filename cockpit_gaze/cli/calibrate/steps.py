"""What the steps that measure a rig share: their options, and the saving of the rig."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from cockpit_gaze.cli.questions import length_option
from cockpit_gaze.errors import GazeError

if TYPE_CHECKING:
    from cockpit_gaze.rig import Rig, Screen
    from cockpit_gaze.rig.saving import Changes, RigFile

RecordingOption = Annotated[Path | None, typer.Option(metavar="FOLDER", help="Use this, not live cameras.")]
RigOption = Annotated[Path, typer.Option(metavar="FILE", help="The rig to change. The old file is kept beside it.")]
SecondsOption = Annotated[float, typer.Option(min=1, max=3600, help="The longest that live cameras are watched.")]
SquareOption = Annotated[
    float | None, length_option(3, 2000, "The side of a printed square, as measured. Default: as last given, or 25.")
]
RIG = Path("rig.toml")


def chosen_screens(rig: "Rig", numbers: list[int] | None) -> list["Screen"]:
    """Those named, or else all."""
    known = {screen.number: screen for screen in rig.screens}
    if not known:
        raise GazeError("the rig has no screens")
    if unknown := [number for number in numbers or [] if number not in known]:
        raise GazeError(f"the rig has no screen {unknown[0]}; it has {', '.join(map(str, known))}")
    return [known[number] for number in dict.fromkeys(numbers or known)]


def sheet_square_mm(given_mm: float | None, rig: "Rig") -> float:
    from cockpit_gaze.calibration.cockpit.board import Board

    return (rig.sheet_square_mm or Board.square_mm) if given_mm is None else given_mm


def save_rig(file: "RigFile", changes: "Changes", next_step: str | None) -> None:
    kept = file.save(changes)
    typer.echo(f"{file.path}: saved" + (f"; the old file is {kept.name}" if kept else "") + ". Make profiles afresh.")
    if next_step:
        typer.echo(f"Next: cockpit-gaze calibrate {next_step}" + f' --rig "{file.path}"' * (file.path != RIG))
