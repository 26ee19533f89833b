"""`cockpit-gaze load`"""

from typing import Any

import typer
from typer.core import TyperCommand

from cockpit_gaze.cli.load import logs, monitor, training
from cockpit_gaze.errors import GazeError


class _Command(TyperCommand):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        """Of `--gaze a.csv --gaze b.csv`, Typer would drop the first in silence."""
        given = self.make_parser(ctx).parse_args(list(args))[2]
        for option in given:
            if given.count(option) > 1 and not option.multiple and option.metavar in ("FILE", "LOG", "DRIVE", "MAP"):
                raise GazeError(
                    f"{option.opts[0]} is given more than once, but takes one file;"
                    " for several drives, write a drive.toml for each and name those"
                )
        return super().parse_args(ctx, args)


app = typer.Typer(
    description="A driver's cognitive load and attention, from gaze and vehicle signals.", no_args_is_help=True
)
for command in (
    monitor.demo, logs.signals, logs.report, monitor.monitor,
    logs.baseline, logs.features, training.train, training.validate,
):  # fmt: skip
    app.command(cls=_Command)(command)
