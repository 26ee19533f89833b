"""Arguments that several of the `load` commands take."""

from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from cockpit_gaze.cli.options import panel

log = partial(panel("The drive"), metavar="FILE", show_default=False)


Out = Annotated[Path, typer.Option(metavar="FILE", help="The file to write.")]
DriveArgument = Annotated[Path, typer.Argument(help="A drive's file, or its folder.")]
Every = Annotated[float, typer.Option(metavar="S", min=0.1, max=60, help="Between rows. The paper has 0.1.")]
Model = Annotated[Path | None, typer.Option(metavar="FILE", help="From `load train`.", show_default=False)]
Limit = Annotated[list[str] | None, typer.Option(metavar="NAME=VALUE", help="Of an alert, as glance_s=2.")]
Can = Annotated[Path | None, log("A CAN log: candump, ASC, BLF, TRC, CSV or SQLite.", metavar="LOG")]
Dbc = Annotated[Path | None, log("Describes the CAN frames.")]
Channel = Annotated[str | None, log("For a CAN log of several buses.", metavar="NAME")]
Csv = Annotated[Path | None, log("A simulator's log.")]
Vehicle = Annotated[str | None, log("toyota, or a map's file.", metavar="MAP")]
Baseline = Annotated[Path | None, log("The driver's, from `load baseline`.")]
Road = Annotated[list[str] | None, log("An area that counts as the road. May be repeated.", metavar="AREA")]
