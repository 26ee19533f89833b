"""`cockpit-gaze calibrate`"""

import typer

from cockpit_gaze.cli.calibrate import cameras, person, printing, screens, seat

app = typer.Typer(help="Measure a rig, and fit the tracker to a person.", no_args_is_help=True)
for command in (printing.board, printing.patterns, cameras.cameras, screens.screens, seat.seat, person.person):
    app.command()(command)
