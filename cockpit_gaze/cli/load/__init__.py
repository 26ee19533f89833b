"""`cockpit-gaze load`"""

import typer

from cockpit_gaze.cli.load import demo, logs, monitor, training

app = typer.Typer(help="A driver's cognitive load and attention, from gaze and vehicle signals.", no_args_is_help=True)
for command in (
    demo.demo,
    logs.signals,
    logs.report,
    monitor.monitor,
    logs.baseline,
    logs.features,
    training.train,
    training.validate,
):
    app.command()(command)
