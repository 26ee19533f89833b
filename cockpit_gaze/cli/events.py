"""`cockpit-gaze events`"""

from pathlib import Path
from typing import Annotated

import typer

from cockpit_gaze.cli.options import OverwriteOption
from cockpit_gaze.outputs import Kind, check_outputs


def events(
    gaze: Annotated[Path, typer.Argument(help="A CSV file from `track`.")],
    out: Annotated[Path, typer.Option(metavar="FILE", help="The CSV file to write.")],
    overwrite: OverwriteOption = False,
) -> None:
    """Find the fixations, saccades and blinks in tracked gaze, and write one CSV row for each."""
    from cockpit_gaze.events import Movement
    from cockpit_gaze.events.table import events_in, write_events

    check_outputs([(out, Kind.EVENTS)], [gaze], overwrite)
    counts = write_events(events_in(gaze), out)
    typer.echo(f"{out}: " + ", ".join(f"{counts[movement]} {movement}" for movement in Movement))
