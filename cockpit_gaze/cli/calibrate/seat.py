"""`cockpit-gaze calibrate seat`"""

from contextlib import ExitStack
from itertools import islice
from typing import Annotated

import typer

from cockpit_gaze.cli.calibrate.steps import (
    RIG,
    RecordingOption,
    RigOption,
    chosen_screens,
    save_rig,
)

SEAT_FRAMES, MAX_SEAT_S = 20, 60.0


def seat(
    rig: RigOption = RIG,
    recording: RecordingOption = None,
    screen: Annotated[int | None, typer.Option(metavar="N", help="The centre one. Default: straight ahead.")] = None,
    tilt_deg: Annotated[
        float | None, typer.Option(min=-60, max=60, help="How far it leans back. Default: as in the rig, or upright.")
    ] = None,
) -> None:
    """Put the rig's origin at the seated operator's eyes, and square its axes to the centre screen."""
    from cockpit_gaze.calibration.cockpit.seat import calibrate_seat
    from cockpit_gaze.cli.calibrate.guide import Guide
    from cockpit_gaze.cli.calibrate.recorded import recorded_frame_sets
    from cockpit_gaze.rig.saving import RigFile

    file = RigFile(rig)
    centre = file.rig.centre_screen if screen is None else chosen_screens(file.rig, [screen])[0]
    with ExitStack() as stack:
        if recording:
            frame_sets = recorded_frame_sets(recording, file.rig)
        else:
            instruction = f"Sit as the operator will, and look at screen {centre.number}."
            frame_sets = islice(stack.enter_context(Guide(file.rig)).step(instruction, MAX_SEAT_S), SEAT_FRAMES)
        fit = calibrate_seat(file.rig, frame_sets, centre, tilt_deg)
    right, up, back = fit.shift_mm
    typer.echo(
        f"The origin moved {right:.0f} mm right, {up:.0f} mm up and {back:.0f} mm back. The eyes stayed about"
        f" {fit.sway_mm:.0f} mm from it in {fit.frames} frame sets."
        f" Screen {centre.number} leans back {fit.tilt_deg:.0f}°."
    )
    if not fit.triangulated:
        typer.echo("One camera saw the face, so its distance is that of an average head.")
    save_rig(file, fit.changes, None)
    typer.echo(f'Next: cockpit-gaze serve --rig "{rig}", and calibrate each person in the console')
