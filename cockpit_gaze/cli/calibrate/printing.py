"""`cockpit-gaze calibrate board` and `patterns`"""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from cockpit_gaze.cli.calibrate.steps import RIG, chosen_screens
from cockpit_gaze.cli.options import OverwriteOption
from cockpit_gaze.errors import GazeError
from cockpit_gaze.outputs import Kind, check_outputs

Paper = StrEnum("Paper", ["a4", "letter"])


def board(
    out: Annotated[Path, typer.Option(metavar="FILE", help="The PDF to write.")] = Path("board.pdf"),
    paper: Annotated[Paper, typer.Option(case_sensitive=False)] = Paper.a4,
    overwrite: OverwriteOption = False,
) -> None:
    """Write the board that the next steps use, to be printed at actual size."""
    from cockpit_gaze.calibration.cockpit.board import write_sheet

    if out.suffix.lower() != ".pdf":
        raise GazeError(f"{out}: the board is a PDF; give a name that ends in .pdf")
    check_outputs([(out, Kind.BOARD)], overwrite=overwrite)
    write_sheet(out, paper)
    typer.echo(f"{out}: print it at actual size, glue it to something flat, and run `cockpit-gaze calibrate cameras`")


def patterns(
    rig: Annotated[Path, typer.Option(metavar="FILE", help="The rig whose screens will show them.")] = RIG,
    out: Annotated[Path, typer.Option(metavar="FOLDER", help="For one picture a screen.")] = Path("patterns"),
    overwrite: OverwriteOption = False,
) -> None:
    """Write a board for each screen to show, for cameras that see visible light."""
    from cockpit_gaze.calibration.cockpit.board import write_pattern
    from cockpit_gaze.rig import Rig

    layout = Rig.load(rig)
    screens = {out / f"screen-{screen.number}.png": screen for screen in chosen_screens(layout, None)}
    check_outputs([(path, Kind.PATTERN) for path in screens], [rig], overwrite)
    for path, screen in screens.items():
        write_pattern(path, layout, screen)
    typer.echo(f"{out}: show each picture full screen, and run `cockpit-gaze calibrate screens --pattern`")
