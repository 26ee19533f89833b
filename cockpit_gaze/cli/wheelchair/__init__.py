"""`cockpit-gaze wheelchair`"""

import typer

from cockpit_gaze.cli.wheelchair import drive, simulate, train

app = typer.Typer(
    description="Drive a wheelchair by gaze. Research software, not a medical device.", no_args_is_help=True
)
for command in (
    simulate.simulate,
    simulate.live,
    drive.drive,
    drive.collect,
    simulate.rides,
    train.train,
    train.compare,
    train.evaluate,
):
    app.command()(command)
