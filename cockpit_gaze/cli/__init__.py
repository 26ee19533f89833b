"""The `cockpit-gaze` command. Each command imports what it needs when it runs, so that `--help` is quick."""

import io
import logging
import os
import signal
import sys
from collections.abc import Callable
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from cockpit_gaze.cli import analyse, calibrate, experiment, load, record, rig, serve, track, train, wheelchair
from cockpit_gaze.device import VARIABLE, Device
from cockpit_gaze.errors import GazeError


class RootCommand(TyperGroup):
    """Typer's help shows `<bool>` beside every flag, as if it took a value. This leaves that out."""

    def __init__(self, **settings: Any) -> None:
        super().__init__(**settings)
        commands: list[Any] = [self]
        for command in commands:
            commands += getattr(command, "commands", {}).values()
            for parameter in command.get_params(typer.Context(command)):
                if getattr(parameter, "is_flag", False):
                    parameter.metavar = ""


app = typer.Typer(
    cls=RootCommand,
    description="Says which cockpit screen a person looks at, and where.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
PANELS: dict[str, tuple[Callable[..., None], ...]] = {
    "Track": (track.demo, serve.serve, track.watch, track.track),
    "Set up": (serve.doctor, track.bench, serve.credentials, serve.flightgear),
    "Analyse": (analyse.analyse, analyse.replay, analyse.events, analyse.export, analyse.demo_study),
    "Your own model": (train.train, train.evaluate, train.simulate),
}
for panel, commands in PANELS.items():
    for command in commands:
        app.command(rich_help_panel=panel)(command)
app.add_typer(record.app, name="record", rich_help_panel="Track")
app.add_typer(rig.app, name="rig", rich_help_panel="Set up")
app.add_typer(calibrate.app, name="calibrate", rich_help_panel="Set up")
app.add_typer(experiment.app, name="experiment", rich_help_panel="Applications")
app.add_typer(load.app, name="load", rich_help_panel="Applications")
app.add_typer(wheelchair.app, name="wheelchair", rich_help_panel="Applications")


@app.callback()
def choose_device(
    device: Annotated[
        Device, typer.Option(envvar=VARIABLE, case_sensitive=False, description="Where the networks run.")
    ] = Device.CPU,
) -> None:
    os.environ[VARIABLE] = device


def main() -> None:
    # These libraries print their own account of a fault, ahead of the one line that we make of it.
    for name, level in {"OPENCV_LOG_LEVEL": "OFF", "GRPC_VERBOSITY": "NONE"}.items():
        os.environ.setdefault(name, level)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # not every console has a degree sign
    for number in (signal.SIGTERM, signal.SIGINT):  # a shell's background job would ignore the second
        signal.signal(number, signal.default_int_handler)  # tidy up as after Ctrl-C
    logging.basicConfig(format="%(levelname)s: %(message)s")
    try:
        app(prog_name="cockpit-gaze")
    except Exception as error:
        if _is_ctrl_c(error):
            sys.exit(130)
        if not isinstance(error, GazeError | OSError):
            raise
        message = " ".join(str(error).splitlines())
        if type(logging.getLogger().handlers[0].formatter) is logging.Formatter:
            sys.exit(f"error: {message}")
        logging.getLogger(__name__).error("%s", message, extra={"event": "exit"})  # in the format that `serve` set
        sys.exit(1)


def _is_ctrl_c(error: BaseException | None) -> bool:
    """A compiled library that is interrupted while it loads raises an error of its own."""
    return error is not None and (isinstance(error, KeyboardInterrupt) or _is_ctrl_c(error.__cause__))
