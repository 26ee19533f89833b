"""`cockpit-gaze load monitor` and `demo`"""

import math
import secrets
import tempfile
from collections.abc import Iterable
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from cockpit_gaze.api import DEFAULT_ADDRESS, LOAD_PORT
from cockpit_gaze.cli.load.logs import Baseline, Dbc, Limit, Model, Road, Vehicle, drive_option, read_drive
from cockpit_gaze.cli.options import BrowserOption, HostOption, PortOption, ServerCredentialsOption, panel
from cockpit_gaze.cli.terminal import busy, open_page, warn
from cockpit_gaze.errors import GazeError
from cockpit_gaze.files import filling, make_private_folder, naming_write_errors

if TYPE_CHECKING:
    from cockpit_gaze.clients.driver_load import LoadReading

REPEAT_S = 10
_input = panel("Inputs")


def monitor(
    address: Annotated[str, _input("The address of the gaze service.", metavar="HOST:PORT")] = DEFAULT_ADDRESS,
    gaze_credentials: Annotated[
        Path | None, _input("The client's credentials, if the gaze service uses TLS.", metavar="DIR")
    ] = None,
    gaze: Annotated[bool, _input("Whether to use a gaze service.")] = True,
    bus: Annotated[str | None, _input("A CAN bus, as socketcan:can0.", metavar="INTERFACE:CHANNEL")] = None,
    bitrate: Annotated[int | None, _input("The CAN bit rate, for interfaces that need one.", ge=1)] = None,
    listen_only: Annotated[bool, _input("Whether the CAN adapter stays silent, or acknowledges frames.")] = True,
    udp: Annotated[str | None, _input("Where a simulator's datagrams arrive.", metavar="IP:PORT")] = None,
    allow_unencrypted: Annotated[bool, _input("Accept datagrams from other machines.", "--allow-unencrypted")] = False,
    replay: Annotated[
        Path | None, _input("Play a recorded drive in place of the live inputs.", metavar="DRIVE")
    ] = None,
    delay: Annotated[
        float, _input("How long each reading waits for its inputs, in seconds.", metavar="S", ge=0, le=5)
    ] = 0.2,
    dbc: Dbc = None,
    vehicle: Vehicle = None,
    baseline: Baseline = None,
    road: Road = None,
    driver: Annotated[str | None, drive_option("The driver's name, for the recording.", metavar="NAME")] = None,
    model: Model = None,
    limit: Limit = None,
    record: Annotated[
        Path | None, typer.Option(metavar="DIR", description="Record the drive into this new folder.")
    ] = None,
    seconds: Annotated[float | None, typer.Option(metavar="S", ge=0, description="Stop after this long.")] = None,
    port: PortOption = LOAD_PORT,
    host: HostOption = "127.0.0.1",
    credentials: ServerCredentialsOption = None,
) -> None:
    """Judge load and attention live, print each change, and serve the readings over gRPC until Ctrl-C."""
    from cockpit_gaze.clients import GazeClient
    from cockpit_gaze.clients.driver_load.assessment import AlertLimits, LoadEstimator
    from cockpit_gaze.clients.driver_load.drive import SignalMap
    from cockpit_gaze.clients.driver_load.drive_file import DriveFile
    from cockpit_gaze.clients.driver_load.feeds import GazeFeed, ReplayFeed, SignalFeed, UdpFeed
    from cockpit_gaze.clients.driver_load.model import LoadModel
    from cockpit_gaze.clients.driver_load.monitor import LoadMonitor, LoadServer
    from cockpit_gaze.clients.driver_load.writing import DriveRecorder

    if sum(map(bool, (bus, udp, replay))) > 1 or not (gaze or bus or udp or replay):
        raise GazeError(
            "give either --replay or live inputs; those are the gaze service, one of --bus and --udp, or both"
        )
    given = {key: value for key, value in {"baseline": baseline, "road": road, "driver": driver}.items() if value}
    file = (DriveFile.load(replay) if replay else DriveFile()).model_copy(update=given)
    estimator = LoadEstimator.for_drive(file, LoadModel.load(model) if model else None, AlertLimits.parse(limit or ()))
    signal_map = SignalMap.load(vehicle) if vehicle else None
    if file.simulated or (estimator.model and estimator.model.simulated):
        warn(["the drive, or what the model was trained on, is SIMULATED"])
    with suppress(KeyboardInterrupt), ExitStack() as stack:
        server = stack.enter_context(LoadServer(port, host, credentials))
        feeds: list[SignalFeed] = []
        if replay:
            drive = read_drive(file)
            feeds.append(stack.enter_context(ReplayFeed(drive)))
            seconds = min(seconds or math.inf, drive.span_s[1] - drive.span_s[0])
        elif udp:
            feeds.append(stack.enter_context(datagrams := UdpFeed(udp, signal_map, allow_unencrypted)))
            typer.echo(f"Taking datagrams on {datagrams.address}")
        elif bus:
            from cockpit_gaze.clients.driver_load.can_sources import CanFeed  # python-can is slow to import

            if not (dbc and signal_map):
                raise GazeError("--bus needs --dbc and --vehicle (toyota, or a map)")
            feeds.append(stack.enter_context(CanFeed(bus, dbc, signal_map, bitrate, listen_only)))
        if gaze and not replay:
            client = stack.enter_context(GazeClient(address, credentials=gaze_credentials, reconnect_s=math.inf))
            feeds.append(stack.enter_context(GazeFeed(client)))
        kept = file.model_dump(include={"driver", "road", "simulated"})
        kept["baseline"] = file.baseline and str(file.baseline.resolve())
        running = LoadMonitor(
            estimator, delay, stack.enter_context(DriveRecorder(record, **kept)).write if record else None
        )
        stack.callback(lambda: warn([note for feed in feeds for note in feed.notes()] + running.notes()))
        typer.echo(f"Serving on {server.address}")

        def published() -> "Iterable[LoadReading]":
            for readings in running.run(feeds):
                server.publish(readings[-1])
                yield from readings

        with suppress(KeyboardInterrupt):
            _print_changes(published(), REPEAT_S, seconds)
        if running.recording_fault:
            raise GazeError(running.recording_fault)


def demo(
    out: Annotated[
        Path | None,
        typer.Option(metavar="DIR", description="The folder for the demo's files. Default: a temporary folder."),
    ] = None,
    browser: BrowserOption = True,
) -> None:
    """Try it without a car: simulate four drivers, train on three, and monitor and report on the fourth."""
    from cockpit_gaze.clients.driver_load.demo import make_demo

    out = out or Path(tempfile.gettempdir(), f"load-demo-{secrets.token_hex(4)}")
    typer.echo("These drives are SIMULATED. They show how the commands work, and nothing about real people.")
    with filling(out), busy("Simulating and training"):
        make_private_folder(out, exist_ok=True)
        unseen, readings = make_demo(out)
    typer.echo(f"\nThe monitor on {unseen}, whom the model has not seen:")
    _print_changes(readings)
    replay = f'cockpit-gaze load monitor --replay "{unseen}" --model "{out / "model.json"}"'
    typer.echo(f"\nWrote {out / 'report.html'}. To serve this drive to your own program:\n  {replay}")
    if browser:
        open_page((out / "report.html").resolve().as_uri(), wait=True)


def _print_changes(readings: "Iterable[LoadReading]", repeat_s: float = math.inf, seconds: float | None = None) -> None:
    start_s, printed_s, last = None, -math.inf, None
    for each in readings:
        start_s = each.time_s if start_s is None else start_s
        if seconds is not None and each.time_s - start_s > seconds:
            return
        state = each.load, each.reason, each.signals, each.attention, each.alerts
        if state != last or each.time_s - printed_s >= repeat_s:
            # The output may be a file on a full disk, which must not end the alerts.
            with suppress(GazeError), naming_write_errors(Path("output")):
                typer.echo(f"{each.time_s - start_s:7.1f} s  {each}")
            printed_s, last = each.time_s, state
