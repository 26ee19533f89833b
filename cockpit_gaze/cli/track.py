"""`cockpit-gaze track`"""

from pathlib import Path
from typing import Annotated

import typer

from cockpit_gaze.cli.options import ModelOption, OverwriteOption, ProfileOption
from cockpit_gaze.outputs import Kind, check_outputs


def track(
    recording: Annotated[Path, typer.Argument(help="A folder with rig.toml and each camera's images or video.")],
    out: Annotated[Path, typer.Option(metavar="FILE", help="The CSV file to write.")],
    profile: ProfileOption = None,
    model: ModelOption = None,
    overwrite: OverwriteOption = False,
) -> None:
    """Track a recording, and write one CSV row for each frame."""
    from cockpit_gaze.capture import Recording
    from cockpit_gaze.cli.loading import tracker_for
    from cockpit_gaze.cli.offline import tracked
    from cockpit_gaze.tracking.table import write_samples

    opened = Recording(recording)
    check_outputs([(out, Kind.GAZE)], [*opened.paths, profile, model], overwrite)
    statuses = write_samples(tracked(opened, tracker_for(opened.rig, profile, model), opened.frames), out)
    typer.echo(f"{out}: " + ", ".join(f"{count} {status}" for status, count in statuses.most_common()))
