"""`cockpit-gaze track`"""

from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from cockpit_gaze.cli.options import ModelOption, NoProfileOption, OverwriteOption, ProfileOption
from cockpit_gaze.outputs import Kind, check_outputs


def track(
    recording: Annotated[Path, typer.Argument(help="A folder with rig.toml and each camera's images or video.")],
    out: Annotated[Path, typer.Option(metavar="FILE", help="The CSV file to write.")],
    profile: ProfileOption = None,
    no_profile: NoProfileOption = False,
    model: ModelOption = None,
    overwrite: OverwriteOption = False,
) -> None:
    """Track a recording, and write one CSV row for each frame. Without --profile, it uses those that it holds."""
    from cockpit_gaze.capture import Recording
    from cockpit_gaze.cli.loading import tracker_for
    from cockpit_gaze.cli.offline import tracked
    from cockpit_gaze.recorder import ReplayTracker
    from cockpit_gaze.tracking.table import write_samples

    opened = Recording(recording)
    check_outputs([(out, Kind.GAZE)], [*opened.paths, profile, model], overwrite)
    load = partial(tracker_for, opened.rig, model=model)
    tracker = load(profile) if profile or no_profile else ReplayTracker(recording, load)
    statuses = write_samples(tracked(opened, tracker, opened.frames), out)
    typer.echo(f"{out}: " + ", ".join(f"{count} {status}" for status, count in statuses.most_common()))
