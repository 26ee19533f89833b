"""Arguments that several commands take."""

from pathlib import Path
from typing import Annotated

import typer

ProfileOption = Annotated[
    Path | None, typer.Option(metavar="FILE", help="A person's profile, from `calibrate person`.", show_default=False)
]
