"""`cockpit-gaze wheelchair`"""

import typer

from cockpit_gaze.cli import wheelchair_drive, wheelchair_simulate, wheelchair_train

app = typer.Typer(help="Drive a wheelchair by gaze. Research software, not a medical device.", no_args_is_help=True)
for command in (
    wheelchair_simulate.simulate,
    wheelchair_simulate.live,
    wheelchair_drive.drive,
    wheelchair_drive.collect,
    wheelchair_simulate.rides,
    wheelchair_train.train,
    wheelchair_train.compare,
    wheelchair_train.evaluate,
):
    app.command()(command)
