"""`cockpit-gaze export`"""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from cockpit_gaze.cli.options import OverwriteOption
from cockpit_gaze.errors import GazeError

Format = StrEnum("Format", ["csv", "parquet", "bids"])


def export(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A recording from `serve --record`.")],
    out: Annotated[Path, typer.Option(metavar="PATH", help="The file to write, or the BIDS data set's folder.")],
    kind: Annotated[Format, typer.Option("--format", help="What to write.")] = Format.csv,
    overwrite: OverwriteOption = False,
    subject: Annotated[str, typer.Option(metavar="LABEL", help="For BIDS.")] = "01",
    task: Annotated[str, typer.Option(metavar="LABEL", help="For BIDS.")] = "cockpit",
    screen: Annotated[
        int | None, typer.Option(metavar="N", help="For BIDS: pixels on this screen, not angles.")
    ] = None,
) -> None:
    """Write a recording's samples and markers as CSV, Parquet or BIDS."""
    from cockpit_gaze.export.to_bids import Run, export_bids
    from cockpit_gaze.export.to_csv import export_csv
    from cockpit_gaze.recorder import RecordedLog

    recorded = RecordedLog(folder)
    if kind is Format.bids:
        written = export_bids(recorded, out, Run(subject, task, screen), overwrite)
    elif screen is not None:
        raise GazeError(f"--screen is for BIDS alone; a {kind} file has every screen")
    elif kind is Format.csv:
        written = export_csv(recorded, out, overwrite)
    else:
        try:
            from cockpit_gaze.export.to_parquet import export_parquet
        except ImportError as error:
            raise GazeError(f'Parquet needs cockpit-gaze\'s "parquet" extra: {error}') from error
        written = export_parquet(recorded, out, overwrite)
    typer.echo("\n".join(map(str, written)))
