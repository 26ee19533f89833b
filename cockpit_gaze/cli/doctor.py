"""`cockpit-gaze doctor`"""

from collections import Counter
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer

from cockpit_gaze.cli.options import ModelOption, ProfileOption, SeatOption

Transport = StrEnum("Transport", ["usb", "gige", "emulator"])


def doctor(
    rig: Annotated[Path | None, typer.Option(metavar="FILE", help="Open and watch this rig's cameras.")] = None,
    transport: Annotated[list[Transport] | None, typer.Option(help="List the Basler cameras here too.")] = None,
    seconds: Annotated[float, typer.Option(help="How long to watch the cameras.")] = 3.0,
    seat: SeatOption = None,
    profile: ProfileOption = None,
    model: ModelOption = None,
) -> None:
    """List cameras, and check bandwidth, sync, exposure, models and speed."""
    from cockpit_gaze.doctor import check_setup
    from cockpit_gaze.library.tracker import load_pipeline
    from cockpit_gaze.rig import Rig

    layout = Rig.load(rig) if rig else None
    layout = layout.for_seat(seat) if layout and seat else layout
    transports: list[Any] = [each.value for each in transport or []]
    levels = Counter[str]()
    for finding in check_setup(layout, transports, seconds, profile, model, load_pipeline):
        typer.echo(finding)
        levels[finding.level] += 1
    typer.echo(f"Problems: {levels['problem']}. Warnings: {levels['warning']}.")
    if levels["problem"]:
        raise typer.Exit(1)
