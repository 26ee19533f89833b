"""`cockpit-gaze calibrate cameras`, `screens`, `seat` and `panel`, which measure a rig and change its file."""

from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import replace
from itertools import cycle, islice
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from cockpit_gaze.cli.options import ModelOption, SeatOption
from cockpit_gaze.cli.options import panel as help_panel
from cockpit_gaze.cli.questions import length_option, pair, panel_size, parsed
from cockpit_gaze.cli.terminal import counted
from cockpit_gaze.errors import GazeError

if TYPE_CHECKING:
    from cockpit_gaze.capture import FrameSet
    from cockpit_gaze.rig import Rig
    from cockpit_gaze.rig.saving import RigChanges, RigFile

RecordingOption = Annotated[
    Path | None, typer.Option(metavar="FOLDER", description="Read this recording in place of live cameras.")
]
RigOption = Annotated[
    Path, typer.Option(metavar="FILE", description="The rig to change. The old file is kept beside it.")
]
SecondsOption = Annotated[float, typer.Option(ge=1, le=3600, description="The longest that live cameras are watched.")]
SquareOption = Annotated[
    float | None, length_option(3, 2000, "The side of a printed square, as measured. Default: as last given, or 25.")
]
RIG = Path("rig.toml")
MAX_SEAT_S = 60.0
_other_board = help_panel("Another maker's ChArUco board")
POSTURES = [f"Sit {how}, lean about 120 mm to the {side}" for how in ("tall", "low") for side in ("left", "right")]
CORNER_S = 3.0  # for each corner; the eyes have its first half to arrive


def cameras(
    rig: RigOption = RIG,
    recording: RecordingOption = None,
    intrinsics: Annotated[
        list[Path] | None,
        typer.Option(metavar="FOLDER", description="More pictures for the lenses. They need not be synchronised."),
    ] = None,
    keep_lenses: Annotated[
        bool, typer.Option("--keep-lenses", description="Keep the rig's lenses, and fit only the poses.")
    ] = False,
    no_delays: Annotated[
        bool, typer.Option("--no-delays", description="The time stamps are right; fit no delays.")
    ] = False,
    seconds: SecondsOption = 180,
    square_mm: SquareOption = None,
    squares: Annotated[str, _other_board("The board's squares, across and down.", metavar="NxN")] = "9x7",
    marker_share: Annotated[float, _other_board("A marker's side, as a share of a square's.")] = 0.72,
    dictionary: Annotated[str, _other_board("OpenCV's name for its markers.", metavar="NAME")] = "4X4_1000",
    legacy: Annotated[bool, _other_board("The board was made by OpenCV before 4.6.", "--legacy")] = False,
    two_sided: Annotated[
        bool, _other_board("The back of the board is the mirror image of its front.", "--two-sided")
    ] = False,
) -> None:
    """Measure the cameras' lenses and poses from a board that you move in front of them."""
    from cockpit_gaze.calibration.cockpit.board import Board
    from cockpit_gaze.calibration.cockpit.cameras import calibrate_cameras, camera_changes
    from cockpit_gaze.calibration.cockpit.coverage import BoardViews
    from cockpit_gaze.calibration.cockpit.footage import recorded_frame_sets, recorded_pictures
    from cockpit_gaze.cli.calibrate.guide import LiveGuide, show_cameras
    from cockpit_gaze.rig.saving import RigFile

    columns, rows = parsed("squares", pair, squares)
    if keep_lenses and intrinsics:
        raise GazeError("--intrinsics measures the lenses, and --keep-lenses keeps them; give one")
    file = RigFile(rig)
    held = Board(columns, rows, Board.square_mm, marker_share, dictionary, legacy=legacy, two_sided=two_sided)
    if not (is_sheet := held == Board()) and square_mm is None:
        raise GazeError("another maker's board needs --square-mm")
    held = replace(held, square_mm=Board.sheet(file.rig, square_mm).square_mm)
    views = BoardViews(file.rig, held, keep_lenses, not no_delays)
    for folder in intrinsics or []:
        for camera, image in recorded_pictures(folder, file.rig, counted):
            views.add(views.detect({camera.name: image}))
    if recording:
        for frames in recorded_frame_sets(recording, file.rig, counted):
            views.add_frame_set(frames)
    else:
        with LiveGuide(file.rig) as guide:
            guide.board(views, seconds)
    typer.echo(f"Fitting {len(views.observations)} places of the board")
    fits = calibrate_cameras(views)
    show_cameras(views, fits)
    _save(file, replace(camera_changes(fits), sheet_square_mm=square_mm if is_sheet else None), "screens")


def screens(
    rig: RigOption = RIG,
    recording: Annotated[
        Path | None,
        typer.Option(metavar="FOLDER", description="Use its folders screen-1, screen-2..., not live cameras."),
    ] = None,
    screen: Annotated[
        list[int] | None, typer.Option(metavar="N", description="Only this screen; may be repeated.")
    ] = None,
    panel: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME[=WxH]", description="This physical panel; a new one needs its size. May be repeated."
        ),
    ] = None,
    pattern: Annotated[
        bool, typer.Option("--pattern", description="The screens show `patterns`; no sheet is used.")
    ] = False,
    lamps: Annotated[
        int | None, typer.Option(ge=0, le=32, description="The number of lamps to find. Default: as in the rig.")
    ] = None,
    thickness_mm: Annotated[
        float, length_option(0, 100, "The distance from the screen to the sheet's printed side.")
    ] = 0.0,
    square_mm: SquareOption = None,
    seconds: SecondsOption = 120,
) -> None:
    """Find the screens, panels and lamps, which the cameras see in a hand-held mirror."""
    from cockpit_gaze.calibration.cockpit.footage import recorded_pictures, step_folder
    from cockpit_gaze.calibration.cockpit.screens import ScreenCalibration
    from cockpit_gaze.cli.calibrate.guide import LiveGuide, show_lamps, show_surfaces
    from cockpit_gaze.rig.saving import RigFile

    if pattern and not panel and (thickness_mm or square_mm is not None):
        raise GazeError("--thickness-mm and --square-mm describe the sheet; leave them out with --pattern")
    file, faults = RigFile(rig), []
    typed = (each.partition("=") for each in panel or [])
    panels = {name: parsed("panel", panel_size, text) if text else None for name, _, text in typed}
    calibration = ScreenCalibration(
        file.rig, screen or (), panels, pattern=pattern, square_mm=square_mm, thickness_mm=thickness_mm, lamps=lamps
    )
    steps = [views for each in calibration.measurements for views in each.steps]
    folders = {views: step_folder(recording, views.folder) for views in steps if recording}
    with ExitStack() as stack:
        guide = None if recording else stack.enter_context(LiveGuide(file.rig))
        for each in calibration.measurements:
            try:
                for views in each.steps:
                    if guide:
                        guide.mirror(calibration, each, views, seconds)
                    else:
                        for camera, image in recorded_pictures(folders[views], file.rig, counted):
                            views.add(camera, image)
                calibration.finish(each)
            except GazeError as error:
                faults.append(f"{each.label} is unchanged: {error}")
            except KeyboardInterrupt:  # the screens before it took minutes to measure
                faults.append(f"stopped at {each.label}; go on with --{each.label}, and each one after it")
                break
    if calibration.fits:
        show_surfaces(calibration.fits)
        show_lamps(calibration.lamps)
        faults += filter(None, [calibration.lamp_fault()])
        _save(file, calibration.changes(), None if faults else "seat")
    if faults:
        raise GazeError("; and ".join(faults))


def seat(
    rig: RigOption = RIG,
    recording: RecordingOption = None,
    screen: Annotated[
        int | None, typer.Option(metavar="N", description="The centre screen. Default: the one straight ahead.")
    ] = None,
    tilt_deg: Annotated[
        float | None,
        typer.Option(ge=-60, le=60, description="How far that screen leans back. Default: as in the rig, or upright."),
    ] = None,
    seat: SeatOption = None,
) -> None:
    """Put the rig's origin at the seated operator's eyes, and square its axes to the centre screen or panel."""
    from cockpit_gaze.calibration.cockpit.footage import recorded_frame_sets
    from cockpit_gaze.calibration.cockpit.seat import ENOUGH_FRAME_SETS, calibrate_seat, reference_surface
    from cockpit_gaze.cli.calibrate.guide import LiveGuide
    from cockpit_gaze.rig.saving import RigFile

    file = RigFile(rig)
    seated = file.rig.for_seat(seat)
    if seated.seats and (screen, tilt_deg) != (None, None):
        raise GazeError("--screen and --tilt-deg set the rig's axes, which a rig with seats keeps; leave them out")
    label = "what is ahead" if seated.seats else reference_surface(seated, screen)[0]
    with ExitStack() as stack:
        if recording:
            frame_sets = recorded_frame_sets(recording, file.rig, counted)
        else:
            instruction = f"Sit as the operator will, and look at {label}."
            frame_sets = islice(
                stack.enter_context(LiveGuide(file.rig)).step(instruction, MAX_SEAT_S), ENOUGH_FRAME_SETS
            )
        fit = calibrate_seat(file.rig, frame_sets, screen, tilt_deg, seat)
    sides = zip(fit.shift_mm, (("left", "right"), ("down", "up"), ("forwards", "back")), strict=True)
    moves = ", ".join(f"{abs(shift_mm):.0f} mm {words[int(shift_mm >= 0)]}" for shift_mm, words in sides)
    typer.echo(
        f"The {'eye point' if seated.seats else 'origin'} moved {moves}."
        f" The eyes stayed about {fit.sway_mm:.0f} mm from it in {fit.frames} frame sets."
    )
    if fit.tilt_deg is not None:
        posture = f"leans {'back' if fit.tilt_deg > 0 else 'forwards'} by {abs(fit.tilt_deg):.0f}°"
        typer.echo(f"The axes were set so that {label} {posture if round(fit.tilt_deg) else 'is upright'}.")
    if not fit.triangulated:
        typer.echo("One camera saw the face, so its distance is that of an average head.")
    _save(file, fit.changes, None)
    typer.echo(f'Next: cockpit-gaze serve --rig "{rig}", and calibrate each person in the console')


def _save(file: "RigFile", changes: "RigChanges", next_step: str | None) -> None:
    _show_saved(file, file.rig, file.save(changes))
    if next_step:
        typer.echo(f"Next: cockpit-gaze calibrate {next_step}" + f' --rig "{file.path}"' * (file.path != RIG))


def _show_saved(file: "RigFile", before: "Rig", kept: Path | None) -> None:
    old, new = ((rig.layout, [seat.lamps_mm for seat in rig.by_seat().values()]) for rig in (before, file.rig))
    advice = "Profiles still hold." if old == new else "Profiles from before this step must be made again."
    typer.echo(f"{file.path}: saved" + (f"; the old file is {kept.name}" if kept else "") + f". {advice}")


def panel(
    name: Annotated[str, typer.Argument(description="The panel's name. A panel of that name is measured again.")],
    profile: Annotated[Path, typer.Option(metavar="FILE", description="The profile of the person who looks.")],
    rig: RigOption = RIG,
    recording: Annotated[
        Path | None,
        typer.Option(
            metavar="FOLDER", description="Read this recording, not live cameras. Its targets.csv names the corners."
        ),
    ] = None,
    size: Annotated[
        str | None,
        typer.Option(metavar="WxH", description="The panel's size in millimetres. Giving it reduces the error."),
    ] = None,
    positions: Annotated[
        int, typer.Option(ge=2, le=12, description="How many head positions are asked for, live.")
    ] = 4,
    max_error_mm: Annotated[float, length_option(1, 1000, "A panel that is less certain is refused.")] = 15.0,
    seat: SeatOption = None,
    model: ModelOption = None,
) -> None:
    """Add a physical panel to the rig. A calibrated person looks at its corners from several head positions."""
    from cockpit_gaze.calibration.panels import areas_with
    from cockpit_gaze.capture import Recording
    from cockpit_gaze.library.panels import measure_panel, panel_from_frames
    from cockpit_gaze.rig.saving import RigFile

    size_mm = parsed("size", panel_size, size) if size else None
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
    areas, (width_mm, height_mm) = areas_with(file.rig, found.panel), found.panel.shape.size_mm
    typer.echo(
        f'"{found.panel.name}" is {width_mm:.0f} × {height_mm:.0f} mm. Its corners are probably within about'
        f" {found.error_mm:.0f} mm of the truth, and the lines of sight pass {found.residual_deg:.2f}° from them."
    )
    _show_saved(file, file.rig, file.save_areas(areas))


def _guided(rig: "Rig", positions: int) -> "Iterator[tuple[str, FrameSet]]":
    from cockpit_gaze.calibration.panels import CORNERS
    from cockpit_gaze.cli.calibrate.guide import LiveGuide

    with LiveGuide(rig) as guide:
        for posture in islice(cycle(POSTURES), positions):
            for corner in CORNERS:
                frame_sets = list(guide.step(f"{posture}, and look at the panel's {corner} corner.", CORNER_S))
                yield from ((corner, frames) for frames in frame_sets[len(frame_sets) // 2 :])
