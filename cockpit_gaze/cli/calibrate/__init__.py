"""`cockpit-gaze calibrate`"""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from cockpit_gaze.cli.calibrate.measuring import RIG, cameras, panel, screens, seat
from cockpit_gaze.cli.options import ModelOption, OverwriteOption, SeatOption
from cockpit_gaze.cli.terminal import counted
from cockpit_gaze.errors import GazeError
from cockpit_gaze.outputs import Kind, check_outputs, reproducing

Paper = StrEnum("Paper", ["a4", "letter"])


def board(
    out: Annotated[Path, typer.Option(metavar="FILE", description="The PDF to write.")] = Path("board.pdf"),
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
    rig: Annotated[Path, typer.Option(metavar="FILE", description="The rig whose screens will show them.")] = RIG,
    out: Annotated[Path, typer.Option(metavar="FOLDER", description="The folder for the patterns.")] = Path("patterns"),
    overwrite: OverwriteOption = False,
) -> None:
    """Write each screen's calibration pattern, for cameras that see visible light, and the marks of curved screens."""
    from cockpit_gaze.calibration.cockpit.board import screen_pictures
    from cockpit_gaze.files import replacing
    from cockpit_gaze.rig import Rig

    pictures = screen_pictures(Rig.load(rig))
    check_outputs([(out / name, Kind.PATTERN) for name in pictures], [rig], overwrite)
    for name, picture in pictures.items():
        with replacing(out / name) as scratch:
            picture.save(scratch, "PNG")
    typer.echo(f"{out}: show each picture full screen, and run `cockpit-gaze calibrate screens --pattern`")
    if any("marks" in name for name in pictures):
        typer.echo("With infrared cameras, show a curved screen its marks instead, and leave out --pattern")


def person(
    recording: Annotated[Path, typer.Option(metavar="FOLDER", description="A recording with a targets.csv.")],
    out: Annotated[Path, typer.Option(metavar="FILE", description="The profile to write.")],
    model: ModelOption = None,
    seat: SeatOption = None,
    overwrite: OverwriteOption = False,
) -> None:
    """Make a person's profile from a recording in which they look at known targets."""
    from cockpit_gaze.capture import Recording
    from cockpit_gaze.library.recordings import calibrate

    opened = Recording(recording, seat)
    with reproducing(out, Kind.PROFILE, [*opened.paths, model], overwrite) as scratch:
        result = calibrate(opened, model=model, progress=counted)
        result.profile.save(scratch)
    typer.echo(
        f"{out}: {result.frames} frames at {result.targets} targets; mean error {result.uncorrected_deg:.1f}° before,"
        f" and {result.held_out_deg:.2f}° after, on targets left out of the fit"
    )
    for remark in result.remarks(opened.rig):
        typer.echo(remark)


app = typer.Typer(description="Measure a rig, and fit the tracker to a person.", no_args_is_help=True)
for command in (board, patterns, cameras, screens, seat, person, panel):
    app.command()(command)
