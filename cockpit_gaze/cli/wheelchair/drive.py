"""`cockpit-gaze wheelchair drive` and `collect`: the commands for a real chair."""

import signal
from collections.abc import Callable
from contextlib import ExitStack, closing, suppress
from pathlib import Path
from typing import Annotated

import typer

from cockpit_gaze.api import DEFAULT_ADDRESS
from cockpit_gaze.cli.options import AddressOption, CredentialsOption, OverwriteOption
from cockpit_gaze.cli.wheelchair import options
from cockpit_gaze.cli.wheelchair.options import Device
from cockpit_gaze.errors import GazeError
from cockpit_gaze.outputs import Kind, check_outputs

ChairPort = Annotated[str, typer.Option(metavar="PORT", help="The WHILL's serial port.")]
LaserPort = Annotated[str, typer.Option(metavar="PORT", help="The Hokuyo's serial port.")]


def drive(
    chair_port: ChairPort,
    laser_port: LaserPort,
    input: Annotated[Device, typer.Option(help="What the rider steers with.")] = Device.gaze,
    address: AddressOption = DEFAULT_ADDRESS,
    credentials: CredentialsOption = None,
    chair_file: options.ChairFile = None,
    model: options.ModelFile = None,
    map_file: options.MapFile = None,
    start: options.Start = None,
    goal: options.Goal = None,
    rider: Annotated[str | None, typer.Option(metavar="NAME", help="Whose policy it is.")] = None,
    policy_file: options.PolicyFile = None,
    pose_port: Annotated[int | None, typer.Option(min=1, max=65535, help="Take the pose from this UDP port.")] = None,
    bench_test: Annotated[bool, typer.Option("--bench-test", help="Nobody rides: let a recording steer.")] = False,
) -> None:
    """Drive a real chair. With a map, the drive is one trial of shared control."""
    import numpy as np

    from cockpit_gaze.cli.wheelchair.attendant import attended
    from cockpit_gaze.clients import GazeClient
    from cockpit_gaze.clients.wheelchair import driving
    from cockpit_gaze.clients.wheelchair.chain import Chain
    from cockpit_gaze.clients.wheelchair.chair import Chair
    from cockpit_gaze.clients.wheelchair.devices.hokuyo import open_hokuyo
    from cockpit_gaze.clients.wheelchair.devices.outside_pose import OutsidePose
    from cockpit_gaze.clients.wheelchair.devices.whill import open_whill
    from cockpit_gaze.clients.wheelchair.feeds import checked_status
    from cockpit_gaze.clients.wheelchair.intention.steering import GazeSteering, JoystickSteering
    from cockpit_gaze.clients.wheelchair.senses import now_s
    from cockpit_gaze.clients.wheelchair.sharing.coach import Coach, Outcome, new_policy
    from cockpit_gaze.clients.wheelchair.sharing.localiser import Localiser

    if model and input is not Device.gaze:
        raise GazeError("--model steers by gaze; leave out --input joystick")
    if not bool(map_file) == bool(rider) == bool(policy_file) >= bool(pose_port):
        raise GazeError("shared control needs --map, --rider and --policy together; give all three")
    chair, loaded = Chair.load(chair_file), options.intention_model(model) if model else None
    driving.check_fit_for_a_real_chair(loaded)
    chain = Chain(chair, GazeSteering(chair, loaded) if input is Device.gaze else JoystickSteering(), now_s)
    with suppress(KeyboardInterrupt), ExitStack() as stack:
        if (route := options.route(chair, map_file, start, goal)) and rider and policy_file:
            planner, pose = route
            policy = new_policy(planner, f"{rider.strip().casefold()}, by {input}", simulated=False)
            policy.resume(policy_file)
            policy.save(policy_file)  # if it cannot be written, better to know before the drive
            coach = Coach(planner, policy, np.random.default_rng())
            outside = stack.enter_context(closing(OutsidePose(pose_port))) if pose_port else None
            chain.help = coach, outside or Localiser(planner.floor, pose)

            @stack.callback
            def keep_policy() -> None:
                coach.finish(Outcome.GOAL if chain.arrived else Outcome.UNFINISHED)
                policy.save(policy_file)
                typer.echo(f"{policy_file}: {policy.trials} trials, {'' if policy.converged else 'not yet '}converged")

        client = None
        if input is Device.gaze:
            client = stack.enter_context(GazeClient(address, credentials=credentials, reconnect_s=0))
            checked_status(client, live_only=not bench_test)  # before the chair is switched on
        signalled = _note_signals()
        laser, whill = stack.enter_context(open_hokuyo(laser_port)), stack.enter_context(open_whill(chair_port, chair))
        left = stack.enter_context(attended(chain))
        driving.drive(chain, whill, laser, client, lambda: signalled() or left.is_set(), bench_test=bench_test)
    typer.echo("The goal is reached." if chain.arrived else "The drive has ended.")


def collect(
    chair_port: ChairPort,
    laser_port: LaserPort,
    rider: Annotated[str, typer.Option(metavar="NAME", help="The same in all of one person's rides.")],
    out: Annotated[Path, typer.Option(metavar="FILE", help="The CSV file to write.")],
    address: AddressOption = DEFAULT_ADDRESS,
    credentials: CredentialsOption = None,
    chair_file: options.ChairFile = None,
    overwrite: OverwriteOption = False,
) -> None:
    """Record a ride with the chair's own joystick, to train on. Ctrl-C ends it."""
    from cockpit_gaze.clients import GazeClient
    from cockpit_gaze.clients.wheelchair import collecting
    from cockpit_gaze.clients.wheelchair.chair import Chair
    from cockpit_gaze.clients.wheelchair.devices.hokuyo import open_hokuyo
    from cockpit_gaze.clients.wheelchair.devices.whill import open_whill
    from cockpit_gaze.clients.wheelchair.feeds import checked_status
    from cockpit_gaze.clients.wheelchair.intention.rides import RideWriter

    if not rider.strip():
        raise GazeError("--rider needs a name")
    check_outputs([(out, Kind.RIDE)], [chair_file], overwrite)
    chair, ride = Chair.load(chair_file), RideWriter(out, rider.strip())
    with suppress(KeyboardInterrupt), closing(ride), ExitStack() as stack:
        client = stack.enter_context(GazeClient(address, credentials=credentials, reconnect_s=0))
        checked_status(client, live_only=True)  # before the chair is switched on
        signalled, laser = _note_signals(), stack.enter_context(open_hokuyo(laser_port))
        whill = stack.enter_context(open_whill(chair_port, chair, driving=False))
        for number, step in enumerate(stack.enter_context(closing(collecting.collect(chair, whill, laser, client))), 1):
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
