"""`cockpit-gaze calibrate screens`"""

from contextlib import ExitStack
from pathlib import Path
from typing import Annotated

import typer

from cockpit_gaze.cli.calibrate.steps import (
    RIG,
    RigOption,
    SecondsOption,
    SquareOption,
    chosen_screens,
    save_rig,
    sheet_square_mm,
)
from cockpit_gaze.cli.questions import length_option
from cockpit_gaze.errors import GazeError


def screens(
    rig: RigOption = RIG,
    recording: Annotated[
        Path | None, typer.Option(metavar="FOLDER", help="Use its folders screen-1, screen-2..., not live cameras.")
    ] = None,
    screen: Annotated[list[int] | None, typer.Option(metavar="N", help="Only this screen; may be repeated.")] = None,
    pattern: Annotated[bool, typer.Option("--pattern", help="The screens show `patterns`; no sheet is used.")] = False,
    lamps: Annotated[int | None, typer.Option(min=0, max=32, help="How many to find. Default: as in the rig.")] = None,
    thickness_mm: Annotated[float, length_option(0, 100, "From the screen to the sheet's face.")] = 0.0,
    square_mm: SquareOption = None,
    seconds: SecondsOption = 120,
) -> None:
    """Find the screens and lamps, which the cameras see in a hand-held mirror."""
    from cockpit_gaze.calibration.cockpit.board import Board, Target
    from cockpit_gaze.calibration.cockpit.lamps import not_found_again
    from cockpit_gaze.calibration.cockpit.screens import MirrorViews, ScreenFit, as_expected, lamps_in, screen_changes
    from cockpit_gaze.cli.calibrate.guide import Guide
    from cockpit_gaze.cli.calibrate.recorded import recorded_pictures, screen_folder
    from cockpit_gaze.cli.calibrate.tables import show_lamps, show_screens
    from cockpit_gaze.rig.saving import RigFile

    if pattern and (thickness_mm or square_mm is not None):
        raise GazeError("--thickness-mm and --square-mm describe the sheet; leave them out with --pattern")
    file = RigFile(rig)
    sheet = Target.sheet(Board(square_mm=sheet_square_mm(square_mm, file.rig)), thickness_mm)
    if unmeasured := [camera.name for camera in file.rig.cameras if not camera.distortion]:
        raise GazeError(
            f'{rig}: camera "{unmeasured[0]}" has no distortion, so is not measured; run `calibrate cameras`'
        )
    chosen = chosen_screens(file.rig, screen)
    steps = [MirrorViews(each, Target.pattern(file.rig, each) if pattern else sheet) for each in chosen]
    folders = {each.number: screen_folder(recording, each.number) for each in chosen} if recording else {}
    count = len(file.rig.lamps_mm) if lamps is None else lamps
    fits: dict[int, ScreenFit] = {}
    faults = []
    with ExitStack() as stack:
        guide = None if recording else stack.enter_context(Guide(file.rig))
        for views in steps:
            number = views.screen.number
            try:
                if guide:
                    guide.mirror(views, pattern, seconds, list(fits.values()), count)
                else:
                    for camera, image in recorded_pictures(folders[number], file.rig):
                        views.add(camera, image)
                fits[number] = as_expected(views.solved(), views.screen, file.rig)
            except GazeError as error:
                faults.append(f"screen {number} is unchanged: {error}")
            except KeyboardInterrupt:  # the screens before it took minutes to measure
                faults.append(f"stopped at screen {number}; go on with --screen {number}, and each one after it")
                break
    if fits:
        found = lamps_in(fits.values()) if count else []
        standing = not_found_again(file.rig.lamps, found, count)
        show_screens(file.rig, fits)
        show_lamps(found)
        if len(found) > count:
            faults.append(
                f"the lamps are unchanged: {len(found)} were found, not {count}; cover other lights, or set --lamps"
            )
        elif len(found) < count and (not screen or len(found) + len(standing) < count):
            faults.append(
                f"only {len(found)} of {count} lamps were found; show the others, with --screen for the nearest"
            )
        lamps_mm = [lamp.position_mm for lamp in found] + standing if 0 < len(found) <= count else []
        save_rig(file, screen_changes(file.rig, fits, lamps_mm), None if faults else "seat")
    if faults:
        raise GazeError("; and ".join(faults))
