"""`cockpit-gaze serve`"""

from contextlib import closing, suppress
from itertools import chain
from pathlib import Path
from typing import Annotated

import typer

from cockpit_gaze.api import DEFAULT_PORT
from cockpit_gaze.cli.options import ModelOption, ProfileOption
from cockpit_gaze.errors import GazeError


def serve(
    rig: Annotated[Path | None, typer.Option(metavar="FILE", help="Track this rig's live cameras.")] = None,
    recording: Annotated[Path | None, typer.Option(metavar="FOLDER", help="Play this recording instead.")] = None,
    loop: Annotated[bool, typer.Option("--loop", help="Play it for ever, not once to the first client.")] = False,
    profile: ProfileOption = None,
    model: ModelOption = None,
    port: Annotated[int, typer.Option(min=0, max=65535, help="On 127.0.0.1; 0 takes a free one.")] = DEFAULT_PORT,
) -> None:
    """Serve gaze over gRPC until Ctrl-C."""
    from cockpit_gaze.capture import Recording, live_frame_sets, played
    from cockpit_gaze.cli.loading import tracker_for
    from cockpit_gaze.rig import Rig
    from cockpit_gaze.server import Server

    if recording and not rig:
        opened = Recording(recording)
        layout, source = opened.rig, played(opened, loop)
    elif rig and not recording and not loop:
        layout = Rig.load(rig)
        source = live_frame_sets(layout)
    else:
        raise GazeError("serve takes either --rig FILE, or --recording FOLDER with or without --loop")

    tracker = tracker_for(layout, profile, model)
    with suppress(KeyboardInterrupt), closing(source), Server(tracker, port) as server:
        first = [next(source)] if rig else []  # a camera that does not open is an error, not a service
        typer.echo(f"Serving on {server.address}")
        while recording and not loop and not server.wait_for_client(0.2):
            pass  # a wait without a time-out cannot be interrupted on Windows
        server.run(chain(first, source))
