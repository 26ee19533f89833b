"""`cockpit-gaze simulate`"""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from cockpit_gaze.errors import GazeError
from cockpit_gaze.files import naming_write_errors

Script = StrEnum("Script", ["calibration", "stills", "motion", "leaning"])
Worn = StrEnum("Worn", ["spectacles", "sunglasses", "visor", "mask", "oxygen-mask"])


def simulate(
    rig: Annotated[Path, typer.Argument(help="The rig to seat the pilot in.")],
    out: Annotated[Path, typer.Option(metavar="FOLDER", help="The recording to write; it must not exist.")],
    script: Annotated[
        Script, typer.Option(help="A grid of targets, random ones, a video, or leaning.")
    ] = Script.stills,
    frames: Annotated[int | None, typer.Option(min=1, max=100_000, help="Default: one grid, or 90.")] = None,
    pilot: Annotated[int, typer.Option(min=0, help="The same number gives the same person.")] = 0,
    infrared: Annotated[bool, typer.Option("--infrared/--visible", help="The light.")] = True,
    noise: Annotated[float, typer.Option(min=0, help="The sensor's noise in grey levels.")] = 2.0,
    blur: Annotated[float, typer.Option(min=0, max=50, help="The lens's blur in pixels.")] = 0.6,
    wear: Annotated[list[Worn] | None, typer.Option(help="What the pilot wears; give it once for each.")] = None,
    dioptres: Annotated[
        float | None, typer.Option(min=-10, max=6, help="The spectacles' power. Default: random.")
    ] = None,
) -> None:
    """Render a simulated pilot as a recording, with exact truth."""
    try:
        from cockpit_gaze.simulator.recorder import record
        from cockpit_gaze.simulator.sensor import Sensor
        from cockpit_gaze.simulator.wear import Wear
    except ImportError as error:
        raise GazeError(f'simulate needs cockpit-gaze\'s "train" extra: {error}') from error

    wearing = [Wear(each) for each in wear or ()] + [Wear.SPECTACLES] * (dioptres is not None)
    with naming_write_errors(out):
        count = record(rig, out, script, frames, pilot, infrared, Sensor(blur_px=blur, noise=noise), wearing, dioptres)
    typer.echo(f"{out}: {count} rendered frames")
