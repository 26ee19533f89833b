"""`cockpit-gaze serve`"""

import logging
from contextlib import ExitStack, closing, suppress
from enum import StrEnum
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Annotated, Any

import typer

from cockpit_gaze.api import CONSOLE_PORT, DEFAULT_PORT
from cockpit_gaze.cli.options import (
    HostOption,
    ModelOption,
    NoProfileOption,
    PortOption,
    ProfileOption,
    ServerCredentialsOption,
    network,
    panel,
)
from cockpit_gaze.errors import GazeError

LogFormat = StrEnum("LogFormat", ["text", "json"])

log = logging.getLogger(__name__)


_recording, _outputs = panel("Recording"), panel("Outputs")


def serve(
    rig: Annotated[Path | None, typer.Option(metavar="FILE", help="Track this rig's live cameras.")] = None,
    recording: Annotated[Path | None, typer.Option(metavar="FOLDER", help="Play this recording instead.")] = None,
    loop: Annotated[bool, typer.Option("--loop", help="Play it for ever, not once to the first client.")] = False,
    profile: ProfileOption = None,
    no_profile: NoProfileOption = False,
    profiles: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Where profiles are kept. Default: ./profiles")
    ] = None,
    model: ModelOption = None,
    port: PortOption = DEFAULT_PORT,
    console_port: Annotated[int | None, network(f"Default: {CONSOLE_PORT}, if free.", min=0, max=65535)] = None,
    no_console: Annotated[bool, network("Serve no web pages.", "--no-console")] = False,
    host: HostOption = "127.0.0.1",
    credentials: ServerCredentialsOption = None,
    record: Annotated[Path | None, _recording("Record samples and markers into this.", metavar="DIR")] = None,
    record_frames: Annotated[bool, _recording("Store the cameras' pictures too.", "--record-frames")] = False,
    participant: Annotated[str, _recording("Whose recording it is.", metavar="NAME", show_default=False)] = "",
    standby: Annotated[bool, _recording("Record only once a client asks.", "--standby")] = False,
    lsl: Annotated[bool, _outputs("Send gaze and markers over LSL.", "--lsl")] = False,
    opentrack: Annotated[str | None, _outputs("Send the head's pose to opentrack.", metavar="IP:PORT")] = None,
    allow_unencrypted: Annotated[bool, _outputs("Let those two leave the machine.", "--allow-unencrypted")] = False,
    metrics_port: Annotated[int | None, _outputs("Serve Prometheus metrics on loopback.", min=0, max=65535)] = None,
    log_format: Annotated[LogFormat, _outputs("Of the log on standard error.")] = LogFormat.text,
) -> None:
    """Serve gaze over gRPC, and the web console, until Ctrl-C."""
    from cockpit_gaze.capture import Recording, live_frame_sets, played
    from cockpit_gaze.cli.loading import tracker_for
    from cockpit_gaze.recorder import Recorder, ReplayTracker
    from cockpit_gaze.rig import Rig
    from cockpit_gaze.server import ProfileStore, Server
    from cockpit_gaze.server.limits import checked_text
    from cockpit_gaze.server.outputs import LslOutput, OpentrackOutput
    from cockpit_gaze.server.pipeline import Output

    _set_up_logging(log_format)
    checked_text("--participant", participant)
    if (record_frames or participant or standby) and not record:
        raise GazeError("--record-frames, --participant and --standby need --record DIR")
    if (record_frames or participant) and standby:
        raise GazeError("with --standby a client starts each recording; leave out --record-frames and --participant")
    if recording and not rig:
        opened = Recording(recording)
        layout, source = opened.rig, played(opened, loop)
    elif rig and not recording and not loop:
        layout = Rig.load(rig)
        source = live_frame_sets(layout)
    else:
        raise GazeError("serve takes either --rig FILE, or --recording FOLDER with or without --loop")

    if profiles and not profiles.is_dir():
        raise GazeError(f"{profiles}: is not a folder; --profiles takes a folder of .json profiles")
    shelf = ProfileStore(partial(tracker_for, layout, model=model), profiles or Path("profiles"), profile)
    replay = ReplayTracker(recording, shelf.load) if recording and not (profile or no_profile) else None
    tracker, recorder = replay.in_use(0)[0] if replay else shelf.load(profile), None
    with suppress(KeyboardInterrupt), ExitStack() as stack:
        stack.enter_context(closing(source))
        outputs: list[Output] = [LslOutput(layout, allow_unencrypted)] if lsl else []
        if opentrack:
            outputs.append(stack.enter_context(closing(OpentrackOutput(opentrack, allow_unencrypted))))
        recorder = stack.enter_context(closing(Recorder(record, layout))) if record else None
        parts: dict[str, Any] = {"credentials": credentials, "shelf": shelf, "recorder": recorder, "outputs": outputs}
        server = stack.enter_context(Server(tracker, port, host=host, playback=not rig, replay=replay, **parts))
        if metrics_port is not None:
            from cockpit_gaze.server.monitoring import serving_metrics

            url = stack.enter_context(serving_metrics(server.status, metrics_port))
            log.info("metrics at %s", url, extra={"event": "metrics_started", "url": url})
        first = [next(source)] if rig else []  # a rig whose cameras cannot be used is an error, not a service
        if recorder and not standby:
            recorder.start(frames=record_frames, participant=participant)
        console = None if no_console else server.open_console(console_port if console_port is not None or port else 0)
        typer.echo(f"Serving on {server.address}")
        if console:
            log.info("the console is at %s", console, extra={"event": "console_started", "url": console})
        while recording and not loop and not server.wait_for_client(0.2):
            pass  # a wait without a time-out cannot be interrupted on Windows
        server.run(chain(first, source))
    if recorder and (status := recorder.status()) and status.error:
        raise GazeError(status.error)


def _set_up_logging(log_format: LogFormat) -> None:
    from cockpit_gaze.server.monitoring import JsonFormatter

    logging.getLogger("cockpit_gaze").setLevel(logging.INFO)
    if log_format is LogFormat.json:
        for handler in logging.getLogger().handlers:
            handler.setFormatter(JsonFormatter())
