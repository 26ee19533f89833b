"""`cockpit-gaze serve`, and the commands that prepare for it: `doctor`, `credentials` and `flightgear`."""

import logging
from collections import Counter
from contextlib import ExitStack, closing
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer

from cockpit_gaze.api import CONSOLE_PORT, DEFAULT_PORT
from cockpit_gaze.cli.options import (
    HostOption,
    ModelOption,
    NoProfileOption,
    OverwriteOption,
    PortOption,
    ProfileOption,
    SeatOption,
    ServerCredentialsOption,
    network,
    panel,
)
from cockpit_gaze.cli.record import ConditionOption, NotesOption, ParticipantOption, by_seat
from cockpit_gaze.errors import GazeError
from cockpit_gaze.files import write_whole
from cockpit_gaze.outputs import Kind, check_outputs

LogFormat = StrEnum("LogFormat", ["text", "json"])

_recording, _outputs = panel("Recording"), panel("Outputs")
Transport = StrEnum("Transport", ["usb", "gige", "emulator"])


def serve(
    rig: Annotated[Path | None, typer.Option(metavar="FILE", description="Track this rig's live cameras.")] = None,
    recording: Annotated[
        Path | None, typer.Option(metavar="FOLDER", description="Play this recording in place of live cameras.")
    ] = None,
    loop: Annotated[
        bool, typer.Option("--loop", description="Repeat the recording. Otherwise it plays once, to the first client.")
    ] = False,
    seat: SeatOption = None,
    profile: Annotated[
        list[str] | None,
        typer.Option(metavar="FILE", description="A person's profile. With two seats, SEAT=FILE for each."),
    ] = None,
    no_profile: NoProfileOption = False,
    profiles: Annotated[
        Path | None, typer.Option(metavar="DIR", description="Where profiles are kept. Default: ./profiles")
    ] = None,
    model: ModelOption = None,
    port: PortOption = DEFAULT_PORT,
    console_port: Annotated[int | None, network(f"Default: {CONSOLE_PORT}, if free.", ge=0, le=65535)] = None,
    no_console: Annotated[bool, network("Serve no web pages.", "--no-console")] = False,
    host: HostOption = "127.0.0.1",
    credentials: ServerCredentialsOption = None,
    record: Annotated[Path | None, _recording("Record samples and markers into this folder.", metavar="DIR")] = None,
    record_frames: Annotated[
        bool, _recording("Store the cameras' pictures too, as images.", "--record-frames")
    ] = False,
    record_video: Annotated[
        bool, _recording("Store the cameras' pictures as video, which is much smaller.", "--record-video")
    ] = False,
    participant: ParticipantOption = None,
    condition: ConditionOption = "",
    notes: NotesOption = "",
    standby: Annotated[bool, _recording("Do not record until a client asks.", "--standby")] = False,
    flight_data: Annotated[
        str | None,
        _recording("Take variables from flightgear, xplane, json, or a map.", metavar="MAP"),
    ] = None,
    udp: Annotated[str | None, _outputs("Send each sample as a JSON object.", metavar="IP:PORT")] = None,
    flightgear: Annotated[str | None, _outputs("Send gaze to FlightGear's properties.", metavar="IP:PORT")] = None,
    lsl: Annotated[bool, _outputs("Send gaze and markers over LSL.", "--lsl")] = False,
    opentrack: Annotated[str | None, _outputs("Send the head's pose to opentrack.", metavar="IP:PORT")] = None,
    allow_unencrypted: Annotated[
        bool, _outputs("Allow LSL and UDP to and from other machines.", "--allow-unencrypted")
    ] = False,
    metrics_port: Annotated[int | None, _outputs("Serve Prometheus metrics on loopback.", ge=0, le=65535)] = None,
    log_format: Annotated[LogFormat, _outputs("The format of the log on standard error.")] = LogFormat.text,
) -> None:
    """Serve gaze over gRPC, and the web console, until Ctrl-C."""
    from cockpit_gaze.api.gaze_pb2 import StartRecordingRequest
    from cockpit_gaze.capture import Recording
    from cockpit_gaze.library import serving
    from cockpit_gaze.rig import Rig
    from cockpit_gaze.server.limits import checked_recording
    from cockpit_gaze.server.monitoring import JsonFormatter
    from cockpit_gaze.server.outputs import FlightGearOutput, JsonOutput, LslOutput, OpentrackOutput
    from cockpit_gaze.server.pipeline import Output
    from cockpit_gaze.telemetry.flight_map import FlightMap

    for handler in logging.getLogger().handlers if log_format is LogFormat.json else ():
        handler.setFormatter(JsonFormatter())
    describes_recording = record_frames or record_video or participant or condition or notes
    options = "--record-frames, --record-video, --participant, --condition and --notes"
    if (describes_recording or standby) and not record:
        raise GazeError(f"--standby, {options} need --record DIR")
    if describes_recording and standby:
        raise GazeError(f"with --standby a client starts each recording; leave out {options}")
    if profiles and not profiles.is_dir():
        raise GazeError(f"{profiles}: is not a folder; --profiles takes a folder of .json profiles")
    if recording and not rig:
        source: Rig | Recording = Recording(recording, seat)
    elif rig and not recording and not loop:
        source = Rig.load(rig).for_seat(seat) if seat else Rig.load(rig)
    else:
        raise GazeError("serve takes either --rig FILE, or --recording FOLDER with or without --loop")
    seats = (source if isinstance(source, Rig) else source.rig).seat_names
    request: dict[str, Any] = {"frames": record_frames, "video": record_video, "condition": condition, "notes": notes}
    request["participants"] = by_seat("--participant", participant, seats)
    checked_recording(StartRecordingRequest(**request))
    with ExitStack() as stack:
        log = logging.getLogger("cockpit_gaze")
        stack.callback(log.setLevel, log.level)
        log.setLevel(logging.INFO)

        def outputs(own: Rig) -> list[Output]:
            made: list[Any] = [JsonOutput(udp, allow_unencrypted)] if udp else []
            if own.only_seat in (None, *seats[:1]):  # the others' datagrams cannot name a seat
                made += [FlightGearOutput(flightgear, allow_unencrypted)] if flightgear else []
                made += [OpentrackOutput(opentrack, allow_unencrypted, own.eye_point_mm)] if opentrack else []
            opened = [stack.enter_context(closing(each)) for each in made]
            return [*opened, LslOutput(own, allow_unencrypted)] if lsl else opened

        serving.serve(
            source,
            loop=loop,
            needs_client=not (udp or flightgear or opentrack),
            profile_by_seat={name: Path(file) for name, file in by_seat("--profile", profile, seats).items()},
            recorded_profiles=not no_profile,
            profiles=profiles or Path("profiles"),
            model=model,
            port=port,
            host=host,
            credentials=credentials,
            console=not no_console,
            console_port=console_port,
            rig_file=rig,
            record=record,
            first_recording=None if standby else request,
            outputs=outputs,
            flight_map=FlightMap.load(flight_data) if flight_data else None,
            allow_unencrypted=allow_unencrypted,
            metrics_port=metrics_port,
            on_listening=lambda address: typer.echo(f"Serving on {address}"),
        )


def credentials(out: Annotated[Path, typer.Option(metavar="DIR", description="The folder to make.")]) -> None:
    """Make the TLS key, the certificate and the token that serving to other machines needs."""
    from cockpit_gaze.server.new_credentials import make_credentials

    make_credentials(out)
    typer.echo(f"Serve with --credentials {out}, and copy {out / 'client'} to each client's machine.")


def flightgear(
    out: Annotated[
        Path,
        typer.Option(
            metavar="FILE", description="The file to write. FlightGear needs it as Protocol/cockpit-gaze.xml."
        ),
    ],
    flight_data: Annotated[
        str, typer.Option(metavar="MAP", description="A map with properties of your own.")
    ] = "flightgear",
    overwrite: OverwriteOption = False,
) -> None:
    """Write the protocol file with which FlightGear sends its variables and takes the gaze."""
    from cockpit_gaze.telemetry.flight_map import FlightMap
    from cockpit_gaze.telemetry.simulators import flightgear_protocol

    protocol = flightgear_protocol(FlightMap.load(flight_data))
    check_outputs([(out, Kind.PROTOCOL)], [Path(flight_data)], overwrite)
    write_whole(out, protocol)
    typer.echo(f"Wrote {out}. Start FlightGear with --generic=socket,out,20,127.0.0.1,5500,udp,{out.stem}")


def doctor(
    rig: Annotated[Path | None, typer.Option(metavar="FILE", description="Open and watch this rig's cameras.")] = None,
    transport: Annotated[
        list[Transport] | None, typer.Option(description="Also list the Basler cameras on this transport.")
    ] = None,
    seconds: Annotated[float, typer.Option(description="How long to watch the cameras.")] = 3.0,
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
