"""`cockpit-gaze calibrate board`, `patterns`, `cameras`, `screens` and `seat`"""

from contextlib import ExitStack
from dataclasses import replace
from enum import StrEnum
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from cockpit_gaze.cli.questions import length_option, pair
from cockpit_gaze.errors import GazeError

if TYPE_CHECKING:
    from cockpit_gaze.rig import Rig, Screen
    from cockpit_gaze.rig.saving import Changes, RigFile

Paper = StrEnum("Paper", ["a4", "letter"])
RigOption = Annotated[Path, typer.Option(metavar="FILE", help="The rig to change. The old file is kept beside it.")]
SecondsOption = Annotated[float, typer.Option(min=1, max=3600, help="The longest that live cameras are watched.")]
SquareOption = Annotated[
    float | None, length_option(3, 2000, "The side of a printed square, as measured. Default: as last given, or 25.")
]
RIG = Path("rig.toml")
SEAT_FRAMES, MAX_SEAT_S = 20, 60.0


def _other_board(text: str, *names: str, **more: Any) -> Any:
    return typer.Option(*names, help=text, rich_help_panel="Another maker's ChArUco board", **more)


def board(
    out: Annotated[Path, typer.Option(metavar="FILE", help="The PDF to write.")] = Path("board.pdf"),
    paper: Annotated[Paper, typer.Option(case_sensitive=False)] = Paper.a4,
) -> None:
    """Write the board that the next steps use, to be printed at actual size."""
    from cockpit_gaze.calibration.cockpit.printing import write_sheet

    if out.suffix.lower() != ".pdf":
        raise GazeError(f"{out}: the board is a PDF; give a name that ends in .pdf")
    write_sheet(out, paper)
    typer.echo(f"{out}: print it at actual size, glue it to something flat, and run `cockpit-gaze calibrate cameras`")


def patterns(
    rig: Annotated[Path, typer.Option(metavar="FILE", help="The rig whose screens will show them.")] = RIG,
    out: Annotated[Path, typer.Option(metavar="FOLDER", help="For one picture a screen.")] = Path("patterns"),
) -> None:
    """Write a board for each screen to show, for cameras that see visible light."""
    from cockpit_gaze.calibration.cockpit.printing import write_pattern
    from cockpit_gaze.rig import Rig

    layout = Rig.load(rig)
    for screen in _screens(layout, None):
        write_pattern(out / f"screen-{screen.number}.png", layout, screen)
    typer.echo(f"{out}: show each picture full screen, and run `cockpit-gaze calibrate screens --pattern`")


def cameras(
    rig: RigOption = RIG,
    recording: Annotated[Path | None, typer.Option(metavar="FOLDER", help="Use this, not live cameras.")] = None,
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
    from cockpit_gaze.cli.cockpit_live import Guide
    from cockpit_gaze.cli.cockpit_recorded import add_lens_views, recorded_frame_sets
    from cockpit_gaze.cli.cockpit_tables import show_cameras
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
    held = replace(held, square_mm=_square_mm(square_mm, file.rig))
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
    _save(file, replace(camera_changes(fits), sheet_square_mm=square_mm if is_sheet else None), "screens")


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
    from cockpit_gaze.cli.cockpit_live import Guide
    from cockpit_gaze.cli.cockpit_recorded import recorded_pictures, screen_folder
    from cockpit_gaze.cli.cockpit_tables import show_lamps, show_screens
    from cockpit_gaze.rig.saving import RigFile

    if pattern and (thickness_mm or square_mm is not None):
        raise GazeError("--thickness-mm and --square-mm describe the sheet; leave them out with --pattern")
    file = RigFile(rig)
    sheet = Target.sheet(Board(square_mm=_square_mm(square_mm, file.rig)), thickness_mm)
    if unmeasured := [camera.name for camera in file.rig.cameras if not camera.distortion]:
        raise GazeError(
            f'{rig}: camera "{unmeasured[0]}" has no distortion, so is not measured; run `calibrate cameras`'
        )
    chosen = _screens(file.rig, screen)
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
        _save(file, screen_changes(file.rig, fits, lamps_mm), None if faults else "seat")
    if faults:
        raise GazeError("; and ".join(faults))


def seat(
    rig: RigOption = RIG,
    recording: Annotated[Path | None, typer.Option(metavar="FOLDER", help="Use this, not live cameras.")] = None,
    screen: Annotated[int | None, typer.Option(metavar="N", help="The centre one. Default: straight ahead.")] = None,
    tilt_deg: Annotated[
        float | None, typer.Option(min=-60, max=60, help="How far it leans back. Default: as in the rig, or upright.")
    ] = None,
) -> None:
    """Put the rig's origin at the seated operator's eyes, and square its axes to the centre screen."""
    from cockpit_gaze.calibration.cockpit.seat import calibrate_seat
    from cockpit_gaze.cli.cockpit_live import Guide
    from cockpit_gaze.cli.cockpit_recorded import recorded_frame_sets
    from cockpit_gaze.rig.saving import RigFile

    file = RigFile(rig)
    centre = file.rig.centre_screen if screen is None else _screens(file.rig, [screen])[0]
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
    _save(file, fit.changes, None)
    typer.echo(f'Next: cockpit-gaze serve --rig "{rig}", and calibrate each person in the console')


def _screens(rig: "Rig", numbers: list[int] | None) -> list["Screen"]:
    """Those named, or else all."""
    known = {screen.number: screen for screen in rig.screens}
    if not known:
        raise GazeError("the rig has no screens")
    if unknown := [number for number in numbers or [] if number not in known]:
        raise GazeError(f"the rig has no screen {unknown[0]}; it has {', '.join(map(str, known))}")
    return [known[number] for number in dict.fromkeys(numbers or known)]


def _square_mm(given_mm: float | None, rig: "Rig") -> float:
    from cockpit_gaze.calibration.cockpit.board import Board

    return (rig.sheet_square_mm or Board.square_mm) if given_mm is None else given_mm


def _save(file: "RigFile", changes: "Changes", next_step: str | None) -> None:
    kept = file.save(changes)
    typer.echo(f"{file.path}: saved" + (f"; the old file is {kept.name}" if kept else "") + ". Make profiles afresh.")
    if next_step:
        typer.echo(f"Next: cockpit-gaze calibrate {next_step}" + f' --rig "{file.path}"' * (file.path != RIG))
