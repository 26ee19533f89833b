"""Arguments that several commands take."""

from pathlib import Path
from typing import Annotated

import typer

ProfileOption = Annotated[
    Path | None, typer.Option(metavar="FILE", help="A person's profile, from `calibrate person`.", show_default=False)
]
ModelOption = Annotated[
    Path | None, typer.Option(metavar="FILE", help="Your own model, from `train`.", show_default=False)
]
PeopleArgument = Annotated[
    list[Path], typer.Argument(help="For each person: a recording with a targets.csv, or a folder of such recordings.")
]
AddressOption = Annotated[str, typer.Option(metavar="HOST:PORT", help="Where the gaze service listens.")]
CredentialsOption = Annotated[Path | None, typer.Option(metavar="DIR", help="For a service with TLS.")]
