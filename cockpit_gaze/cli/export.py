"""The commands that write tables from tables and recordings: `export` and `events`."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from cockpit_gaze.cli.options import OverwriteOption
from cockpit_gaze.errors import GazeError
from cockpit_gaze.outputs import Kind, check_outputs

Format = StrEnum("Format", ["csv", "parquet", "bids"])


def export(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A recording from `serve --record`.")],
    out: Annotated[Path, typer.Option(metavar="PATH", help="The file to write, or the BIDS data set's folder.")],
    kind: Annotated[Format, typer.Option("--format", help="What to write.")] = Format.csv,
    overwrite: OverwriteOption = False,
    participant: Annotated[str | None, typer.Option(metavar="NAME", help="If the recording names nobody.")] = None,
    subject: Annotated[str | None, typer.Option(metavar="LABEL", help="For BIDS. Default: the participant.")] = None,
    task: Annotated[str, typer.Option(metavar="LABEL", help="For BIDS.")] = "cockpit",
    run: Annotated[int | None, typer.Option(metavar="N", min=1, help="For BIDS, if a task was repeated.")] = None,
    screen: Annotated[
        int | None, typer.Option(metavar="N", help="For BIDS: pixels on this screen, not angles.")
    ] = None,
) -> None:
    """Write a recording's samples and markers as CSV, Parquet or BIDS."""
    from cockpit_gaze.sessions.bids import Run, export_bids
    from cockpit_gaze.sessions.export import Identity, export_csv, export_parquet
    from cockpit_gaze.sessions.log import RecordedLog

    recorded = RecordedLog(folder)
    identity = Identity.of(recorded, participant)
    if kind is Format.bids:
        written = export_bids(recorded, identity, out, Run(subject, task, screen, run), overwrite)
    elif screen is not None:
        raise GazeError(f"--screen is for BIDS alone; a {kind} file has every screen")
    elif kind is Format.csv:
        written = export_csv(recorded, identity, out, overwrite)
    else:
        written = export_parquet(recorded, identity, out, overwrite)
    typer.echo("\n".join(map(str, written)))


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
