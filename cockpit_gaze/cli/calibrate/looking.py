"""`cockpit-gaze calibrate panel`, which adds a physical panel to a rig from a person's gaze at its corners."""

from collections.abc import Iterator
from itertools import cycle, islice
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from cockpit_gaze.cli.calibrate.measuring import RIG, RigOption
from cockpit_gaze.cli.options import ModelOption, SeatOption
from cockpit_gaze.cli.questions import length_option, pair
from cockpit_gaze.cli.terminal import counted
from cockpit_gaze.errors import GazeError

if TYPE_CHECKING:
    from cockpit_gaze.capture import FrameSet
    from cockpit_gaze.rig import Rig

POSTURES = "Lean about 100 mm to the left", "Lean about 100 mm to the right", "Sit tall", "Sit low"
CORNER_S = 3.0  # for each corner; the eyes have its first half to arrive


def panel(
    name: Annotated[str, typer.Argument(help="The panel's name. A panel of that name is measured again.")],
    profile: Annotated[Path, typer.Option(metavar="FILE", help="The profile of the person who looks.")],
    rig: RigOption = RIG,
    recording: Annotated[
        Path | None, typer.Option(metavar="FOLDER", help="Use this, whose targets.csv names corners, not live cameras.")
    ] = None,
    size: Annotated[
        str | None, typer.Option(metavar="WxH", help="In millimetres, by tape. It lessens the error.")
    ] = None,
    positions: Annotated[int, typer.Option(min=2, max=12, help="How many head positions are asked for, live.")] = 4,
    max_error_mm: Annotated[float, length_option(1, 1000, "A panel that is less certain is refused.")] = 15.0,
    seat: SeatOption = None,
    model: ModelOption = None,
) -> None:
    """Add a physical panel to the rig. A calibrated person looks at its corners from several head positions."""
    from cockpit_gaze.calibration.panels import areas_with
    from cockpit_gaze.capture import Recording
    from cockpit_gaze.library.panels import measure_panel, panel_from_frames
    from cockpit_gaze.rig.saving import RigFile

    try:
        size_mm = pair(size) if size else None
    except ValueError as error:
        raise GazeError(f"--size: {error}") from error
    file = RigFile(rig)
    own = file.rig.for_seat(seat)
    if recording:
        opened = Recording(recording, seat)
        if {each.fingerprint for each in opened.rig.cameras} - {each.fingerprint for each in own.cameras}:
            raise GazeError(f"{recording}: its cameras are not those of {rig}, so the panel would be misplaced")
        found = measure_panel(
            opened, name, profile, size_mm=size_mm, max_error_mm=max_error_mm, model=model, progress=counted
        )
    else:
        found = panel_from_frames(own, _guided(own, positions), name, profile, size_mm, max_error_mm, model)
    kept, (width_mm, height_mm) = file.save_areas(areas_with(file.rig, found.panel)), found.panel.shape.size_mm
    typer.echo(
        f'"{found.panel.name}" is {width_mm:.0f} × {height_mm:.0f} mm. Its corners are certain to about'
        f" {found.error_mm:.0f} mm, and the lines of sight pass {found.residual_deg:.2f}° from them."
    )
    typer.echo(f"{file.path}: saved" + (f"; the old file is {kept.name}" if kept else "") + ". Profiles still hold.")


def _guided(rig: "Rig", positions: int) -> "Iterator[tuple[str, FrameSet]]":
    from cockpit_gaze.calibration.panels import CORNERS
    from cockpit_gaze.cli.calibrate.guide import LiveGuide

    with LiveGuide(rig) as guide:
        for posture in islice(cycle(POSTURES), positions):
            for corner in CORNERS:
                frame_sets = list(guide.step(f"{posture}, and look at the panel's {corner} corner.", CORNER_S))
                yield from ((corner, frames) for frames in frame_sets[len(frame_sets) // 2 :])
