"""Arguments that several commands take."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import typer


def panel(title: str) -> Callable[..., Any]:
    """Makes options that the help shows under this title."""
    return lambda text, *names, **more: typer.Option(*names, description=text, rich_help_panel=title, **more)


network = panel("Network")

ProfileOption = Annotated[
    Path | None,
    typer.Option(metavar="FILE", description="A person's profile, from `calibrate person`.", show_default=False),
]
SeatOption = Annotated[str | None, typer.Option(metavar="NAME", description="The seat to use, if the rig has several.")]
NoProfileOption = Annotated[
    bool, typer.Option("--no-profile", description="Ignore the profiles that a recording holds.")
]
ModelOption = Annotated[
    Path | None, typer.Option(metavar="FILE", description="Your own model, from `train`.", show_default=False)
]
OverwriteOption = Annotated[
    bool, typer.Option("--overwrite", description="Replace an existing file, even if it cannot be made again.")
]
PeopleArgument = Annotated[
    list[Path],
    typer.Argument(description="For each person: a recording with a targets.csv, or a folder of such recordings."),
]
AddressOption = Annotated[str, typer.Option(metavar="HOST:PORT", description="Where the gaze service listens.")]
CredentialsOption = Annotated[
    Path | None, typer.Option(metavar="DIR", description="The client's credentials folder, if the service uses TLS.")
]
BrowserOption = Annotated[bool, typer.Option(description="Open its page in a browser.")]
PortOption = Annotated[int, network("The port to listen on. 0 chooses a free port.", ge=0, le=65535)]
HostOption = Annotated[
    str, network("The address to listen on. Any address but loopback needs --credentials.", metavar="IP")
]
ServerCredentialsOption = Annotated[
    Path | None, network("The folder that `credentials` made, for TLS and a token.", metavar="DIR")
]
