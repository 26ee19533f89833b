"""`cockpit-gaze load monitor`"""

import math
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from cockpit_gaze.api import DEFAULT_ADDRESS, LOAD_PORT
from cockpit_gaze.cli.load import options
from cockpit_gaze.cli.options import HostOption, PortOption, ServerCredentialsOption, panel
from cockpit_gaze.cli.terminal import warn
from cockpit_gaze.errors import GazeError
from cockpit_gaze.files import naming_write_errors

if TYPE_CHECKING:
    from collections.abc import Iterable

    from cockpit_gaze.clients.driver_load import Reading
    from cockpit_gaze.clients.driver_load.feeds import Feed

REPEAT_S = 10
_input = panel("Inputs")


def monitor(
    address: Annotated[str, _input("Of the gaze service.", metavar="HOST:PORT")] = DEFAULT_ADDRESS,
    gaze_credentials: Annotated[Path | None, _input("For a gaze service with TLS.", metavar="DIR")] = None,
    gaze: Annotated[bool, _input("Whether to use a gaze service.")] = True,
    bus: Annotated[str | None, _input("A CAN bus, as socketcan:can0.", metavar="INTERFACE:CHANNEL")] = None,
    bitrate: Annotated[int | None, _input("For interfaces that need one.", min=1)] = None,
    listen_only: Annotated[bool, _input("Whether the CAN adapter stays silent, or acknowledges frames.")] = True,
    udp: Annotated[str | None, _input("Where a simulator's datagrams arrive.", metavar="IP:PORT")] = None,
    allow_unencrypted: Annotated[bool, _input("Take them from other machines.", "--allow-unencrypted")] = False,
    replay: Annotated[Path | None, _input("Play a drive in place of all those.", metavar="DRIVE")] = None,
    delay: Annotated[float, _input("How long to wait for a moment's samples.", metavar="S", min=0, max=5)] = 0.2,
    dbc: options.Dbc = None,
    vehicle: options.Vehicle = None,
    baseline: options.Baseline = None,
    road: options.Road = None,
    driver: Annotated[str | None, options.log("A name, for the recording.", metavar="NAME")] = None,
    model: options.Model = None,
    limit: options.Limit = None,
    record: Annotated[Path | None, typer.Option(metavar="DIR", help="Record the drive into this new folder.")] = None,
    seconds: Annotated[float | None, typer.Option(metavar="S", min=0, help="Stop after this long.")] = None,
    port: PortOption = LOAD_PORT,
    host: HostOption = "127.0.0.1",
    credentials: ServerCredentialsOption = None,
) -> None:
    """Judge load and attention live, print each change, and serve the readings over gRPC until Ctrl-C."""
    from cockpit_gaze.cli.load.drives import assessor_for, limits_of, read_drive
    from cockpit_gaze.clients import GazeClient
    from cockpit_gaze.clients.driver_load.drive_file import DriveFile
    from cockpit_gaze.clients.driver_load.feeds import ReplayFeed
    from cockpit_gaze.clients.driver_load.gaze_feed import GazeFeed
    from cockpit_gaze.clients.driver_load.model import LoadModel
    from cockpit_gaze.clients.driver_load.monitor import Monitor
    from cockpit_gaze.clients.driver_load.recording import DriveRecorder
    from cockpit_gaze.clients.driver_load.service import LoadServer

    if sum(map(bool, (bus, udp, replay))) > 1 or not (gaze or bus or udp or replay):
        raise GazeError("the monitor takes the gaze service with --bus or --udp, any one of the three, or --replay")
    given = {key: value for key, value in {"baseline": baseline, "road": road, "driver": driver}.items() if value}
    file = (DriveFile.load(replay) if replay else DriveFile()).model_copy(update=given)
    assessor = assessor_for(file, LoadModel.load(model) if model else None, limits_of(limit))
    if file.simulated or (assessor.model and assessor.model.simulated):
        warn(["the drive, or what the model was taught on, is SIMULATED"])
    with suppress(KeyboardInterrupt), ExitStack() as stack:
        server = stack.enter_context(LoadServer(port, host, credentials))
        feeds: list[Feed] = []
        if replay:
            drive = read_drive(file)
            feeds.append(stack.enter_context(ReplayFeed(drive)))
            seconds = min(seconds or math.inf, drive.span_s[1] - drive.span_s[0])
        elif bus or udp:
            feeds.append(stack.enter_context(_vehicle(bus, bitrate, listen_only, udp, allow_unencrypted, dbc, vehicle)))
        if gaze and not replay:
            client = stack.enter_context(GazeClient(address, credentials=gaze_credentials, reconnect_s=math.inf))
            feeds.append(stack.enter_context(GazeFeed(client)))
        kept = file.model_dump(include={"driver", "road", "simulated"}) | {
            "baseline": file.baseline and str(file.baseline.resolve())
        }
        running = Monitor(assessor, delay, stack.enter_context(DriveRecorder(record, **kept)).write if record else None)
        stack.callback(lambda: warn([note for feed in feeds for note in feed.notes()] + running.notes()))
        typer.echo(f"Serving on {server.address}")

        def published() -> "Iterable[Reading]":
            for readings in running.run(feeds):
                server.publish(readings[-1])
                yield from readings

        with suppress(KeyboardInterrupt):
            print_changes(published(), REPEAT_S, seconds)
        if running.recording_fault:
            raise GazeError(running.recording_fault)


def print_changes(readings: "Iterable[Reading]", repeat_s: float = math.inf, seconds: float | None = None) -> None:
    start_s, printed_s, last = None, -math.inf, None
    for each in readings:
        start_s = each.time_s if start_s is None else start_s
        if seconds is not None and each.time_s - start_s > seconds:
            return
        if (
            state := (each.load, each.reason, each.signals, each.attention, each.alerts)
        ) != last or each.time_s - printed_s >= repeat_s:
            # The output may be a file on a full disk, which must not end the alerts.
            with suppress(GazeError), naming_write_errors(Path("output")):
                typer.echo(f"{each.time_s - start_s:7.1f} s  {each}")
            printed_s, last = each.time_s, state


def _vehicle(
    bus: str | None,
    bitrate: int | None,
    listen_only: bool,
    udp: str | None,
    allow_unencrypted: bool,
    dbc: Path | None,
    vehicle: str | None,
) -> "Feed":
    from cockpit_gaze.clients.driver_load.maps import SignalMap
    from cockpit_gaze.clients.driver_load.udp_feed import UdpFeed

    signal_map = SignalMap.load(vehicle) if vehicle else None
    if udp:
        feed = UdpFeed(udp, signal_map, allow_unencrypted)
        typer.echo(f"Taking datagrams on {feed.address}")
        return feed
    if not (bus and dbc and signal_map):
        raise GazeError("--bus needs --dbc and --vehicle (toyota, or a map)")
    from cockpit_gaze.clients.driver_load.can_decoder import CanDecoder
    from cockpit_gaze.clients.driver_load.can_feed import CanFeed

    return CanFeed(bus, CanDecoder(dbc, signal_map), bitrate, listen_only)
