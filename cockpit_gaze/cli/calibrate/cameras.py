"""`cockpit-gaze calibrate cameras`"""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from cockpit_gaze.cli.calibrate.steps import (
    RIG,
    RecordingOption,
    RigOption,
    SecondsOption,
    SquareOption,
    save_rig,
    sheet_square_mm,
)
from cockpit_gaze.cli.options import panel
from cockpit_gaze.cli.questions import pair
from cockpit_gaze.errors import GazeError

_other_board = panel("Another maker's ChArUco board")


def cameras(
    rig: RigOption = RIG,
    recording: RecordingOption = None,
    intrinsics: Annotated[
        list[Path] | None, typer.Option(metavar="FOLDER", help="Further footage for the lenses, not in step.")
    ] = None,
    keep_lenses: Annotated[bool, typer.Option("--keep-lenses", help="They are known; find only the poses.")] = False,
    no_delays: Annotated[bool, typer.Option("--no-delays", help="The time stamps are right; fit no delays.")] = False,
    seconds: SecondsOption = 180,
    square_mm: SquareOption = None,
    squares: Annotated[str, _other_board("Across and down.", metavar="NxN")] = "9x7",
    marker_share: Annotated[float, _other_board("A marker's side, as a share of a square's.")] = 0.72,
    dictionary: Annotated[str, _other_board("OpenCV's name for its markers.", metavar="NAME")] = "4X4_1000",
    legacy: Annotated[bool, _other_board("It was made by OpenCV before 4.6.", "--legacy")] = False,
    two_sided: Annotated[bool, _other_board("Its back is its mirror image.", "--two-sided")] = False,
) -> None:
    """Measure the cameras' lenses and places from a board that is moved before them."""
    from cockpit_gaze.calibration.cockpit.board import Board
    from cockpit_gaze.calibration.cockpit.cameras import calibrate_cameras, camera_changes
    from cockpit_gaze.calibration.cockpit.coverage import BoardViews
    from cockpit_gaze.cli.calibrate.guide import Guide
    from cockpit_gaze.cli.calibrate.recorded import add_lens_views, recorded_frame_sets
    from cockpit_gaze.cli.calibrate.tables import show_cameras
    from cockpit_gaze.rig.saving import RigFile

    try:
        columns, rows = pair(squares)
    except ValueError as error:
        raise GazeError(f"--squares: {error}") from error
    if keep_lenses and intrinsics:
        raise GazeError("--intrinsics measures the lenses, and --keep-lenses keeps them; give one")
    file = RigFile(rig)
    held = Board(columns, rows, Board.square_mm, marker_share, dictionary, legacy=legacy, two_sided=two_sided)
    if not (is_sheet := held == Board()) and square_mm is None:
        raise GazeError("another maker's board needs --square-mm")
    held = replace(held, square_mm=sheet_square_mm(square_mm, file.rig))
    views = BoardViews(file.rig, held, keep_lenses, not no_delays)
    add_lens_views(views, intrinsics or [])
    if recording:
        for frames in recorded_frame_sets(recording, file.rig):
            views.look(frames)
    else:
        with Guide(file.rig) as guide:
            guide.board(views, seconds)
    typer.echo(f"Fitting {len(views.moments)} places of the board")
    fits = calibrate_cameras(views)
    show_cameras(views, fits)
    save_rig(file, replace(camera_changes(fits), sheet_square_mm=square_mm if is_sheet else None), "screens")
