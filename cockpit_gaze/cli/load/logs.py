"""`cockpit-gaze load signals`, `report`, `baseline` and `features`"""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from cockpit_gaze.cli.options import OverwriteOption, panel
from cockpit_gaze.cli.terminal import busy
from cockpit_gaze.errors import GazeError
from cockpit_gaze.outputs import Kind, check_outputs, reproducing

if TYPE_CHECKING:
    from cockpit_gaze.clients.driver_load.drive import Drive
    from cockpit_gaze.clients.driver_load.drive_file import DriveFile

drive_option = partial(panel("The drive"), metavar="FILE", show_default=False)
Out = Annotated[Path, typer.Option(metavar="FILE", description="The file to write.")]
DriveArgument = Annotated[Path, typer.Argument(description="A drive's file, or its folder.")]
Every = Annotated[
    float, typer.Option(metavar="S", ge=0.1, le=60, description="The seconds between rows. The paper uses 0.1.")
]
Model = Annotated[
    Path | None, typer.Option(metavar="FILE", description="A model from `load train`.", show_default=False)
]
Limit = Annotated[
    list[str] | None, typer.Option(metavar="NAME=VALUE", description="The threshold of an alert, such as glance_s=2.")
]
Can = Annotated[Path | None, drive_option("A CAN log: candump, ASC, BLF, TRC, CSV or SQLite.", metavar="LOG")]
Dbc = Annotated[Path | None, drive_option("The DBC file that describes the CAN frames.")]
Channel = Annotated[str | None, drive_option("The bus to read, if the CAN log has several.", metavar="NAME")]
Csv = Annotated[Path | None, drive_option("A simulator's log.")]
Vehicle = Annotated[str | None, drive_option("toyota, or a map's file.", metavar="MAP")]
Baseline = Annotated[Path | None, drive_option("The driver's baseline, from `load baseline`.")]
Road = Annotated[list[str] | None, drive_option("An area that counts as the road. May be repeated.", metavar="AREA")]


def signals(
    out: Out,
    can: Can = None,
    dbc: Dbc = None,
    channel: Channel = None,
    csv: Csv = None,
    vehicle: Vehicle = None,
    rate: Annotated[float, typer.Option(metavar="HZ", ge=1, le=1000, description="Rows a second.")] = 100,
    overwrite: OverwriteOption = False,
) -> None:
    """Decode a vehicle's log into a CSV file of steering, speed and pedals."""
    from cockpit_gaze.clients.driver_load.drive_file import DriveFile
    from cockpit_gaze.clients.driver_load.writing import write_signals

    if not (can or csv):
        raise GazeError("give the vehicle's log, as --can LOG or --csv FILE")
    file = DriveFile(can=can, dbc=dbc, channel=channel, csv=csv, vehicle=vehicle)
    check_outputs([(out, Kind.SIGNALS)], file.paths, overwrite)
    drive = read_drive(file)
    typer.echo(f"{out}: {write_signals(drive, out, rate):,} rows of {', '.join(sorted(drive.signals))}")


def report(
    out: Out,
    drives: Annotated[
        list[Path] | None, typer.Argument(description="Drives' files or folders.", show_default=False)
    ] = None,
    model: Model = None,
    readings: Annotated[Path | None, typer.Option(metavar="FILE", description="Write the readings as CSV too.")] = None,
    gaze: Annotated[
        Path | None, drive_option("A gaze CSV file from `track` or `export`, or another with --gaze-map.")
    ] = None,
    gaze_map: Annotated[Path | None, drive_option("The columns of another tracker's file.")] = None,
    can: Can = None,
    dbc: Dbc = None,
    channel: Channel = None,
    csv: Csv = None,
    vehicle: Vehicle = None,
    sync: Annotated[
        list[str] | None, drive_option("One moment on both clocks, or start.", metavar="GAZE_S=VEHICLE_S")
    ] = None,
    tasks: Annotated[Path | None, drive_option("Intervals to judge by the NHTSA criteria.")] = None,
    baseline: Baseline = None,
    road: Road = None,
    limit: Limit = None,
    overwrite: OverwriteOption = False,
) -> None:
    """Write one HTML page: the NHTSA verdicts, the time line and glances by area. Options override a drive's file."""
    from cockpit_gaze.clients.driver_load.assessment import AlertLimits
    from cockpit_gaze.clients.driver_load.drive_file import DriveFile, files_of
    from cockpit_gaze.clients.driver_load.model import LoadModel
    from cockpit_gaze.clients.driver_load.report import report_on_drives

    logs = {"gaze": gaze, "gaze_map": gaze_map, "can": can, "dbc": dbc, "channel": channel, "csv": csv}
    more = {"vehicle": vehicle, "sync": sync, "tasks": tasks, "baseline": baseline, "road": road}
    given = {key: value for key, value in (logs | more).items() if value}
    files = {str(path): DriveFile.load(path).model_copy(update=given) for path in drives or ()}
    if readings and len(files) > 1:
        raise GazeError("--readings takes one drive at a time")
    files = files or {(gaze or can or csv or out).name: DriveFile.model_validate(given)}
    inputs = [model, *files_of(drives or ()), *(path for file in files.values() for path in file.paths)]
    check_outputs([(out, Kind.REPORT), (readings, Kind.READINGS)], inputs, overwrite)
    limits = AlertLimits.parse(limit or ())
    report_on_drives(files, LoadModel.load(model) if model else None, limits, readings, busy).write(out)
    typer.echo(f"Wrote {out}")


def baseline(
    drive: DriveArgument,
    out: Out,
    resolution: Annotated[
        float,
        typer.Option(metavar="DEG", ge=0.001, le=10, description="The resolution of the steering sensor, in degrees."),
    ] = 0.1,
    overwrite: OverwriteOption = False,
) -> None:
    """Take a driver's baseline from a calm drive. Its intervals of load and of tasks are left out."""
    from cockpit_gaze.clients.driver_load.drive_file import DriveFile, files_of
    from cockpit_gaze.clients.driver_load.extraction import measure_baseline
    from cockpit_gaze.clients.driver_load.times import read_intervals

    file = DriveFile.load(drive)
    inputs = [path for path in files_of([drive]) if path != file.baseline]  # it may name the baseline that it gives
    with reproducing(out, Kind.BASELINE, inputs, overwrite) as scratch:
        logs = read_drive(file)
        excluded = [each for path in (file.cognition, file.tasks) for each in read_intervals(path, logs.span_s)]
        found = measure_baseline(logs, file.road, resolution, excluded)
        found.save(scratch)
    alpha = f"alpha {found.alpha_deg:.2f}°" if found.alpha_deg else "no alpha, which needs the wheel at over 5 Hz"
    typer.echo(f"{out}: {alpha}, and {len(found.usual)} usual values")


def features(drive: DriveArgument, out: Out, every: Every = 1.0, overwrite: OverwriteOption = False) -> None:
    """Write a drive's features and labels, as training sees them, to a CSV file."""
    from cockpit_gaze.clients.driver_load.dataset import read_dataset
    from cockpit_gaze.clients.driver_load.drive_file import files_of
    from cockpit_gaze.clients.driver_load.writing import write_columns

    check_outputs([(out, Kind.FEATURES)], files_of([drive]), overwrite)
    dataset, _ = read_dataset([drive], every, for_training=False, progress=busy)
    columns = {"time_s": dataset.time_s, "cognition": dataset.cognition} | dataset.features
    typer.echo(f"{out}: {write_columns(out, list(columns), [columns]):,} rows of {len(dataset.features)} features")


def read_drive(file: "DriveFile") -> "Drive":
    with busy("Reading the logs"):
        return file.read()
