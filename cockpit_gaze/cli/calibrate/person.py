"""`cockpit-gaze calibrate person`"""

from pathlib import Path
from typing import Annotated

import typer

from cockpit_gaze.cli.options import ModelOption, OverwriteOption
from cockpit_gaze.cli.terminal import counted
from cockpit_gaze.outputs import Kind, reproducing


def person(
    recording: Annotated[Path, typer.Option(metavar="FOLDER", help="A recording with a targets.csv.")],
    out: Annotated[Path, typer.Option(metavar="FILE", help="The profile to write.")],
    model: ModelOption = None,
    overwrite: OverwriteOption = False,
) -> None:
    """Make a person's profile from a recording in which they look at known targets."""
    from cockpit_gaze.capture import Recording
    from cockpit_gaze.library.recordings import calibrate

    opened = Recording(recording)
    with reproducing(out, Kind.PROFILE, [*opened.paths, model], overwrite) as scratch:
        result = calibrate(opened, model=model, progress=counted)
        result.profile.save(scratch)
    typer.echo(
        f"{out}: {result.frames} frames at {result.targets} targets; mean error {result.uncorrected_deg:.1f}° before,"
        f" and {result.held_out_deg:.2f}° after, on targets left out of the fit"
    )
    for remark in result.remarks(opened.rig):
        typer.echo(remark)
