"""`cockpit-gaze doctor`"""

from collections import Counter
from collections.abc import Iterator
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from cockpit_gaze.cli.options import ModelOption, ProfileOption
from cockpit_gaze.errors import GazeError

if TYPE_CHECKING:
    from cockpit_gaze.doctor import Finding
    from cockpit_gaze.rig import Rig

MAX_SECONDS = 600


class Transport(StrEnum):
    USB = "usb"
    GIGE = "gige"
    EMULATOR = "emulator"


def doctor(
    rig: Annotated[Path | None, typer.Option(metavar="FILE", help="Open and watch this rig's cameras.")] = None,
    transport: Annotated[list[Transport] | None, typer.Option(help="List the Basler cameras here too.")] = None,
    seconds: Annotated[float, typer.Option(help="How long to watch the cameras.")] = 3.0,
    profile: ProfileOption = None,
    model: ModelOption = None,
) -> None:
    """List cameras, and check bandwidth, sync, exposure, models and speed."""
    from cockpit_gaze.doctor import camera_findings, listed_cameras, tracker_findings
    from cockpit_gaze.rig import Rig

    if (profile or model) and not rig:
        raise GazeError("a profile or a model is checked against a rig; pass --rig FILE too")
    if not 0 <= seconds <= MAX_SECONDS:
        raise GazeError(f"--seconds is {seconds:g}; give a number from 0 to {MAX_SECONDS}")
    layout = Rig.load(rig) if rig else None
    checks = [listed_cameras([each.value for each in transport or []], layout)]
    if layout:
        checks += [camera_findings(layout, seconds), _own_files(layout, profile, model)]
    checks.append(tracker_findings(layout.frame_rate_hz if layout else Rig.model_fields["frame_rate_hz"].default))
    levels = Counter[str]()
    for check in checks:
        for finding in check:
            typer.echo(finding)
            levels[finding.level] += 1
    typer.echo(f"Problems: {levels['problem']}. Warnings: {levels['warning']}.")
    if levels["problem"]:
        raise typer.Exit(1)


def _own_files(rig: "Rig", profile: Path | None, model: Path | None) -> Iterator["Finding"]:
    from cockpit_gaze.cli.loading import tracker_for
    from cockpit_gaze.doctor import Finding

    try:
        tracker_for(rig, profile, model)
    except GazeError as error:
        yield Finding("problem", "models", str(error), "restore the file, or calibrate or train again in this rig")
    else:
        for path in filter(None, (profile, model)):
            yield Finding("ok", "models", f"{path}: loads, and suits this rig")
