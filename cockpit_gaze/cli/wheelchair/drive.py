"""`cockpit-gaze wheelchair drive` and `collect`: the commands for a real chair."""

import os
import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from cockpit_gaze.api import DEFAULT_ADDRESS
from cockpit_gaze.cli.options import AddressOption, CredentialsOption, OverwriteOption
from cockpit_gaze.cli.wheelchair import options
from cockpit_gaze.cli.wheelchair.options import InputChoice
from cockpit_gaze.errors import GazeError
from cockpit_gaze.outputs import Kind, check_outputs

if TYPE_CHECKING:
    from cockpit_gaze.clients.wheelchair.control import ControlPipeline

ChairPort = Annotated[str, typer.Option(metavar="PORT", description="The WHILL's serial port.")]
LaserPort = Annotated[str, typer.Option(metavar="PORT", description="The Hokuyo's serial port.")]

STDIN, STDOUT = 0, 1  # Python's own streams have locks, which a thread that is still reading would hold at exit


def drive(
    chair_port: ChairPort,
    laser_port: LaserPort,
    input: Annotated[InputChoice, typer.Option(description="What the rider steers with.")] = InputChoice.gaze,
    address: AddressOption = DEFAULT_ADDRESS,
    credentials: CredentialsOption = None,
    chair_file: options.ChairFile = None,
    model: options.ModelFile = None,
    map_file: options.MapFile = None,
    start: options.Start = None,
    goal: options.Goal = None,
    rider: Annotated[
        str | None, typer.Option(metavar="NAME", description="The rider to whom the policy belongs.")
    ] = None,
    policy_file: options.PolicyFile = None,
    pose_port: Annotated[
        int | None, typer.Option(ge=1, le=65535, description="Take the pose from this UDP port.")
    ] = None,
    bench_test: Annotated[
        bool, typer.Option("--bench-test", description="Let a recording steer. Use it only with an empty chair.")
    ] = False,
) -> None:
    """Drive a real chair. With a map, the drive is one trial of shared control."""
    from cockpit_gaze.clients import GazeClient
    from cockpit_gaze.clients.wheelchair import driving
    from cockpit_gaze.clients.wheelchair.chair import Chair
    from cockpit_gaze.clients.wheelchair.control import ControlPipeline
    from cockpit_gaze.clients.wheelchair.devices.hokuyo import open_hokuyo
    from cockpit_gaze.clients.wheelchair.devices.whill import open_whill
    from cockpit_gaze.clients.wheelchair.intention.steering import GazeSteering, Steering
    from cockpit_gaze.clients.wheelchair.localisation import UdpPoseSource
    from cockpit_gaze.clients.wheelchair.state import now_s

    if model and input is not InputChoice.gaze:
        raise GazeError("--model steers by gaze; leave out --input joystick")
    if not bool(map_file) == bool(rider) == bool(policy_file) >= bool(pose_port):
        raise GazeError("shared control needs --map, --rider and --policy together; give all three")
    chair, loaded = Chair.load(chair_file), options.intention_model(model) if model else None
    driving.check_fit_for_a_real_chair(loaded)
    pipeline = ControlPipeline(chair, GazeSteering(chair, loaded) if input is InputChoice.gaze else Steering(), now_s)
    with suppress(KeyboardInterrupt), ExitStack() as stack:
        if (route := options.route(chair, map_file, start, goal)) and rider and policy_file:
            poses = stack.enter_context(closing(UdpPoseSource(pose_port))) if pose_port else route[1]
            name = f"{rider.strip().casefold()}, by {input}"
            trial = driving.shared_control_trial(route[0], poses, name, policy_file, typer.echo)
            pipeline.controller = stack.enter_context(trial)
        client = None
        if input is InputChoice.gaze:
            client = stack.enter_context(GazeClient(address, credentials=credentials, reconnect_s=0))
            driving.checked_status(client, live_only=not bench_test)  # before the chair is switched on
        signalled = _note_signals()
        laser, whill = stack.enter_context(open_hokuyo(laser_port)), stack.enter_context(open_whill(chair_port, chair))
        left = stack.enter_context(_attended(pipeline))
        driving.drive(pipeline, whill, laser, client, lambda: signalled() or left.is_set(), bench_test=bench_test)
    typer.echo("The goal is reached." if pipeline.arrived else "The drive has ended.")


def collect(
    chair_port: ChairPort,
    laser_port: LaserPort,
    rider: Annotated[
        str, typer.Option(metavar="NAME", description="The rider's name. Use the same name in all of their rides.")
    ],
    out: Annotated[Path, typer.Option(metavar="FILE", description="The CSV file to write.")],
    address: AddressOption = DEFAULT_ADDRESS,
    credentials: CredentialsOption = None,
    chair_file: options.ChairFile = None,
    overwrite: OverwriteOption = False,
) -> None:
    """Record a ride with the chair's own joystick, to train on. Ctrl-C ends it."""
    from cockpit_gaze.clients import GazeClient
    from cockpit_gaze.clients.wheelchair import driving
    from cockpit_gaze.clients.wheelchair.chair import Chair
    from cockpit_gaze.clients.wheelchair.devices.hokuyo import open_hokuyo
    from cockpit_gaze.clients.wheelchair.devices.whill import open_whill
    from cockpit_gaze.clients.wheelchair.intention.rides import RideWriter

    if not rider.strip():
        raise GazeError("--rider needs a name")
    check_outputs([(out, Kind.RIDE)], [chair_file], overwrite)
    chair, ride = Chair.load(chair_file), RideWriter(out, rider.strip())
    with suppress(KeyboardInterrupt), closing(ride), ExitStack() as stack:
        client = stack.enter_context(GazeClient(address, credentials=credentials, reconnect_s=0))
        driving.checked_status(client, live_only=True)  # before the chair is switched on
        signalled, laser = _note_signals(), stack.enter_context(open_hokuyo(laser_port))
        whill = stack.enter_context(open_whill(chair_port, chair, driving=False))
        for number, step in enumerate(stack.enter_context(closing(driving.collect(chair, whill, laser, client))), 1):
            if signalled():
                break
            if step:
                ride.add(step)
            if number % 20 == 5:
                typer.echo(f"{ride.steps} steps kept, {number - ride.steps} without gaze, scan or joystick")
    if not ride.steps:
        raise GazeError("no step had gaze, a scan and the joystick, so nothing was written; check `cockpit-gaze watch`")
    typer.echo(f"{ride.steps} steps are in {out}")


def _note_signals() -> Callable[[], bool]:
    """Gives whether one has asked to end. None raises from now on, so none can cut short a hand-back or a save."""
    noted = list[int]()
    for name in ("SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT", "SIGTSTP", "SIGBREAK"):
        if hasattr(signal, name):
            signal.signal(getattr(signal, name), lambda number, _: noted.append(number))
    return lambda: bool(noted)


@contextmanager
def _attended(pipeline: "ControlPipeline") -> Iterator[threading.Event]:
    """Runs the attendant's terminal on threads, so that it can hold up no stop. The event is set when input ends."""
    ended = threading.Event()

    def listen() -> None:
        with suppress(OSError):
            while typed := os.read(STDIN, 4096):
                if (word := typed.strip().lower()) == b"again":
                    pipeline.forget_stop_line()
                elif word != b"go":  # no toggle: a second press in a panic must not arm again
                    pipeline.disarm()
                elif stop := pipeline.arm():
                    _say(f"cannot arm: {stop.explained}")
        ended.set()

    def tell() -> None:
        told, line, was_missing = "", pipeline.stop_line, True
        _say("Type go and Enter to arm. Enter alone disarms. Ctrl-C ends, and hands the joystick back.")
        while not ended.wait(0.1):
            missing = line is None or line.missing is not None
            if line and was_missing and not missing:
                _say(f"A look at or below {line.gaze_deg:.0f}° now stops the chair. Type again to show the looks anew.")
            was_missing = missing
            state = f"stopped: {stop.explained}" if (stop := pipeline.stop) else "free to drive"
            if (state := state + " (armed)" * pipeline.armed) != told:
                _say(told := state)
        _say("Ending. Let go of the joystick, which is about to be handed back.")

    for target in (listen, tell):
        threading.Thread(target=target, daemon=True).start()
    try:
        yield ended
    finally:
        ended.set()


def _say(line: str) -> None:
    with suppress(OSError):
        os.write(STDOUT, f"{line}\n".encode())
