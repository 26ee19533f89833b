"""`cockpit-gaze demo`"""

from typing import Annotated

import typer


def demo(
    no_browser: Annotated[bool, typer.Option("--no-browser", help="Do not open the console.")] = False,
    seconds: Annotated[float | None, typer.Option(min=0, metavar="S", help="Default: until Ctrl-C.")] = None,
) -> None:
    """Track a bundled clip of a rendered pilot, and show the gaze beside the true target."""
    from cockpit_gaze.cli.demo_player import play

    play(seconds, browser=not no_browser)
