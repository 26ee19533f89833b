"""`cockpit-gaze credentials`"""

from pathlib import Path
from typing import Annotated

import typer


def credentials(out: Annotated[Path, typer.Option(metavar="DIR", help="The folder to make.")]) -> None:
    """Make the TLS key, the certificate and the token that serving to other machines needs."""
    from cockpit_gaze.server.new_credentials import make_credentials

    make_credentials(out)
    typer.echo(f"Serve with --credentials {out}, and copy {out / 'client'} to each client's machine.")
