"""`cockpit-gaze calibrate`"""

from pathlib import Path
from typing import Annotated

import typer

app = typer.Typer(help="Fit the tracker to a person.", no_args_is_help=True)


@app.command()
def person(
    recording: Annotated[Path, typer.Option(metavar="FOLDER", help="A recording with a targets.csv.")],
    out: Annotated[Path, typer.Option(metavar="FILE", help="The profile to write.")],
) -> None:
    """Make a person's profile from a recording in which they look at known targets."""
    from cockpit_gaze.capture import Recording
    from cockpit_gaze.cli.offline import calibrated, refuse_to_overwrite

    opened = Recording(recording)
    refuse_to_overwrite(out, opened)
    result = calibrated(opened)
    result.profile.save(out)
    typer.echo(
        f"{out}: {result.frames} frames at {result.targets} targets; mean error {result.uncorrected_deg:.1f}° before,"
        f" and {result.held_out_deg:.1f}° after, on targets left out of the fit"
    )
