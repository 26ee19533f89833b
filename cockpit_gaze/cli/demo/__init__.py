"""`cockpit-gaze demo`"""

from pathlib import Path
from typing import Annotated

import typer

from cockpit_gaze.cli.options import BrowserOption

DEMO = Path(__file__).parents[2] / "demo"


def demo(
    browser: BrowserOption = True,
    seconds: Annotated[float | None, typer.Option(min=0, metavar="S", help="Default: until Ctrl-C.")] = None,
) -> None:
    """Track a bundled clip of a rendered pilot, and show the gaze beside the true target."""
    from cockpit_gaze.cli.demo.player import play

    play(seconds, browser)
