"""`cockpit-gaze track`"""

from pathlib import Path
from typing import Annotated

import typer

from cockpit_gaze.cli.options import ProfileOption


def track(
    recording: Annotated[Path, typer.Argument(help="A folder with rig.toml and each camera's images or video.")],
    out: Annotated[Path, typer.Option(metavar="FILE", help="The CSV file to write.")],
    profile: ProfileOption = None,
) -> None:
    """Track a recording, and write one CSV row for each frame."""
    from cockpit_gaze.capture import Recording
    from cockpit_gaze.cli.offline import refuse_to_overwrite, tracked
    from cockpit_gaze.tracking import Profile
    from cockpit_gaze.tracking.table import write_samples

    opened = Recording(recording)
    refuse_to_overwrite(out, opened, profile)
    person = Profile.load(profile, opened.rig) if profile else None
    statuses = write_samples(tracked(opened, person, opened.frames), out)
    typer.echo(f"{out}: " + ", ".join(f"{count} {status}" for status, count in statuses.most_common()))
