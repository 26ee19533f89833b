"""`cockpit-gaze load signals`, `baseline`, `features` and `report`"""

from pathlib import Path
from typing import Annotated

import typer

from cockpit_gaze.cli.load import options
from cockpit_gaze.cli.load.options import DriveArgument, Out
from cockpit_gaze.cli.options import OverwriteOption
from cockpit_gaze.errors import GazeError
from cockpit_gaze.outputs import Kind, check_outputs, reproducing


def signals(
    out: Out,
    can: options.Can = None,
    dbc: options.Dbc = None,
    channel: options.Channel = None,
    csv: options.Csv = None,
    vehicle: options.Vehicle = None,
    rate: Annotated[float, typer.Option(metavar="HZ", min=1, max=1000, help="Rows a second.")] = 100,
    overwrite: OverwriteOption = False,
) -> None:
    """Decode a vehicle's log into a CSV file of steering, speed and pedals."""
    from cockpit_gaze.cli.load.drives import read_drive
    from cockpit_gaze.clients.driver_load.drive_file import DriveFile
    from cockpit_gaze.clients.driver_load.writing import write_signals

    if not (can or csv):
        raise GazeError("give the vehicle's log, as --can LOG or --csv FILE")
    file = DriveFile(can=can, dbc=dbc, channel=channel, csv=csv, vehicle=vehicle)
    check_outputs([(out, Kind.SIGNALS)], file.paths, overwrite)
    drive = read_drive(file)
    typer.echo(f"{out}: {write_signals(drive, out, rate):,} rows of {', '.join(sorted(drive.signals))}")


def baseline(
    drive: DriveArgument,
    out: Out,
    resolution: Annotated[float, typer.Option(metavar="DEG", min=0.001, max=10, help="Of the wheel's sensor.")] = 0.1,
    overwrite: OverwriteOption = False,
) -> None:
    """Take a driver's baseline from a calm drive. Its intervals of load and of tasks are left out."""
    from cockpit_gaze.cli.load.drives import files_of, read_drive
    from cockpit_gaze.clients.driver_load.drive_file import DriveFile
    from cockpit_gaze.clients.driver_load.intervals import read_intervals
    from cockpit_gaze.clients.driver_load.measures import baseline_of

    file = DriveFile.load(drive)
    inputs = [
        path for path in files_of([drive]) if path != file.baseline
    ]  # a drive may name the baseline that it gives
    with reproducing(out, Kind.BASELINE, inputs, overwrite) as scratch:
        logs = read_drive(file)
        busy = [each for path in (file.cognition, file.tasks) if path for each in read_intervals(path, logs.span_s)]
        found = baseline_of(logs, file.road, resolution, busy)
        found.save(scratch)
    alpha = f"alpha {found.alpha_deg:.2f}°" if found.alpha_deg else "no alpha, which needs the wheel at over 5 Hz"
    typer.echo(f"{out}: {alpha}, and {len(found.usual)} usual values")


def features(drive: DriveArgument, out: Out, every: options.Every = 1.0, overwrite: OverwriteOption = False) -> None:
    """Write a drive's features and labels, as training sees them, to a CSV file."""
    from cockpit_gaze.cli.load.drives import examples_in, files_of
    from cockpit_gaze.clients.driver_load.writing import write_columns

    check_outputs([(out, Kind.FEATURES)], files_of([drive]), overwrite)
    examples, _ = examples_in([drive], every, for_a_model=False)
    columns = {"time_s": examples.time_s, "cognition": examples.cognition} | examples.features
    typer.echo(f"{out}: {write_columns(out, list(columns), [columns]):,} rows of {len(examples.features)} features")


def report(
    out: Out,
    drives: Annotated[list[Path] | None, typer.Argument(help="Drives' files or folders.", show_default=False)] = None,
    model: options.Model = None,
    readings: Annotated[Path | None, typer.Option(metavar="FILE", help="Write the readings as CSV too.")] = None,
    gaze: Annotated[Path | None, options.log("From `track` or `export`, or with --gaze-map.")] = None,
    gaze_map: Annotated[Path | None, options.log("The columns of another tracker's file.")] = None,
    can: options.Can = None,
    dbc: options.Dbc = None,
    channel: options.Channel = None,
    csv: options.Csv = None,
    vehicle: options.Vehicle = None,
    sync: Annotated[
        list[str] | None, options.log("One moment on both clocks, or start.", metavar="GAZE_S=VEHICLE_S")
    ] = None,
    tasks: Annotated[Path | None, options.log("Intervals to judge by the NHTSA criteria.")] = None,
    baseline: options.Baseline = None,
    road: options.Road = None,
    limit: options.Limit = None,
    overwrite: OverwriteOption = False,
) -> None:
    """Write one HTML page: the NHTSA verdicts, the time line and glances by area. Options override a drive's file."""
    from cockpit_gaze.cli.load.drives import files_of, limits_of
    from cockpit_gaze.cli.load.reporting import report_on
    from cockpit_gaze.clients.driver_load.drive_file import DriveFile

    logs = {"gaze": gaze, "gaze_map": gaze_map, "can": can, "dbc": dbc, "channel": channel, "csv": csv}
    more = {"vehicle": vehicle, "sync": sync, "tasks": tasks, "baseline": baseline, "road": road}
    given = {key: value for key, value in (logs | more).items() if value}
    files = {str(path): DriveFile.load(path).model_copy(update=given) for path in drives or ()}
    if readings and len(files) > 1:
        raise GazeError("--readings takes one drive at a time")
    files = files or {(gaze or can or csv or out).name: DriveFile.model_validate(given)}
    inputs = [model, *files_of(drives or ()), *(path for file in files.values() for path in file.paths)]
    check_outputs([(out, Kind.REPORT), (readings, Kind.READINGS)], inputs, overwrite)
    report_on(files, model, limits_of(limit), readings).write(out)
    typer.echo(f"Wrote {out}")
