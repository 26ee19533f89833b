"""The commands that show what the tracker measures: `demo`, `track`, `bench` and `watch`."""

import json
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from cockpit_gaze.api import DEFAULT_ADDRESS
from cockpit_gaze.cli.options import (
    AddressOption,
    BrowserOption,
    CredentialsOption,
    ModelOption,
    NoProfileOption,
    OverwriteOption,
    ProfileOption,
    SeatOption,
)
from cockpit_gaze.cli.terminal import busy, counted
from cockpit_gaze.errors import GazeError

if TYPE_CHECKING:
    from cockpit_gaze.clients import Sample

DEMO = Path(__file__).parents[1] / "demo"


def demo(
    browser: BrowserOption = True,
    seconds: Annotated[
        float | None, typer.Option(ge=0, metavar="S", description="How long to run. Default: until Ctrl-C.")
    ] = None,
) -> None:
    """Track a bundled clip of a rendered pilot, and show the gaze beside the true target."""
    from cockpit_gaze.cli.demo import play

    play(seconds, browser)


def track(
    sources: Annotated[
        list[Path],
        typer.Argument(metavar="SOURCE", description="A recording with a rig.toml, or a video or photos with no rig."),
    ],
    out: Annotated[
        Path, typer.Option(metavar="PATH", description="The CSV file to write; for several sources, a folder.")
    ],
    overlay: Annotated[
        Path | None,
        typer.Option(metavar="PATH", description="Also draw landmarks and gaze into this MP4 file, or folder."),
    ] = None,
    fov: Annotated[
        float | None, typer.Option(metavar="DEG", description="With no rig: the diagonal field of view. Default: 75.")
    ] = None,
    profile: ProfileOption = None,
    no_profile: NoProfileOption = False,
    model: ModelOption = None,
    seat: SeatOption = None,
    overwrite: OverwriteOption = False,
) -> None:
    """Write one CSV row for each frame. Without --profile, a recording is tracked with the profiles that it holds."""
    from cockpit_gaze.library.tracking import TrackOptions, plan_jobs, run_jobs

    jobs, failures = plan_jobs(sources, out, overlay, seat), []
    for outcome in run_jobs(jobs, TrackOptions(profile, no_profile, model, fov, seat), overwrite, counted):
        if isinstance(outcome, GazeError):
            failures.append(str(outcome))
            continue
        counts = ", ".join(f"{count} {status}" for status, count in outcome.statuses.most_common())
        typer.echo(f"{outcome.job.out}: {counts}")
        if outcome.fov_deg:
            lens = "was assumed; --fov sets it" if fov is None else "was given"
            typer.echo(f"  Angles are relative to the camera. A diagonal field of view of {outcome.fov_deg:g}° {lens}.")
    if failures:
        raise GazeError(f"{len(failures)} of {len(jobs)} were not tracked: " + "; ".join(failures))


def bench(
    recording: Annotated[
        Path | None, typer.Argument(description="The recording to track. Default: the demo's three 1280×1024 videos.")
    ] = None,
    profile: ProfileOption = None,
    model: ModelOption = None,
    seat: SeatOption = None,
    seconds: Annotated[
        float, typer.Option(ge=0.1, le=600, metavar="S", description="The duration of each measurement.")
    ] = 4.0,
    rate: Annotated[
        float,
        typer.Option(ge=1, le=1000, metavar="HZ", description="The rate at which the recording is served, in Hz."),
    ] = 60.0,
    as_json: Annotated[
        bool, typer.Option("--json", description="Print one JSON object in place of the table.")
    ] = False,
) -> None:
    """Time each stage of the tracker on this machine, and the whole way to a client."""
    from rich.console import Console
    from rich.table import Table

    from cockpit_gaze.capture import Recording
    from cockpit_gaze.device import chosen_device
    from cockpit_gaze.library.timing import summary, time_recording
    from cockpit_gaze.library.tracker import load_pipeline

    opened = Recording(recording or DEMO / "flight", seat)
    with busy("Timing"):
        timings = time_recording(opened, load_pipeline(opened.rig, profile, model), seconds, rate)
    if as_json:
        typer.echo(json.dumps(timings.figures()))
        return
    table = Table("For one frame set, in ms", "Median", "Mean", "99th percentile", box=None, pad_edge=False)
    for column in table.columns[1:]:
        column.justify = "right"
    for name, times_ms in {
        "Tracking": timings.tracking_ms,
        **{f"  {stage}": each for stage, each in timings.stages_ms.items()},
        "Tracking, if the face must be found": timings.searching_ms,
        "From arrival to a client": timings.to_client_ms,
        "Decoding the files": timings.decoding_ms,
    }.items():
        table.add_row(name, *(f"{value:.2f}" for value in summary(times_ms)))
    console, source = Console(highlight=False, markup=False), recording or "A rendered pilot"
    console.print(f"{source} on the {chosen_device()}; {timings.with_gaze:.0%} of samples had a gaze")
    console.print(table)
    console.print(f"It could track {1000 / summary(timings.tracking_ms)[1]:.0f} frame sets a second.")
    console.print(
        f"Offered {rate:g} Hz, a client got {timings.received_hz:.1f} Hz; {timings.dropped} frame sets were dropped."
    )


def watch(
    address: AddressOption = DEFAULT_ADDRESS,
    credentials: CredentialsOption = None,
    rate: Annotated[
        float | None, typer.Option(metavar="HZ", description="Samples a second. Default: every sample.")
    ] = None,
) -> None:
    """Print a running service's samples, one to a line."""
    from cockpit_gaze.clients import GazeClient

    with suppress(KeyboardInterrupt), GazeClient(address, credentials=credentials) as client:
        for sample in client.gaze(rate):
            if sample.gap:
                typer.echo(f"gap of {sample.gap.duration_s:.2f} s" + ", reconnected" * sample.gap.reconnected)
            typer.echo(describe(sample) + f"  stale by {sample.age_s:.1f} s" * sample.stale)


def describe(sample: "Sample") -> str:
    from cockpit_gaze.api.scene import describe_point

    line = f"frame {sample.frame:5}  {sample.status:11}"
    if sample.gaze is None:
        return line.rstrip()
    angles = f"yaw {sample.gaze.yaw_deg:+z5.1f}°  pitch {sample.gaze.pitch_deg:+z5.1f}°  ±{sample.uncertainty_deg:.1f}°"
    line = f"{line}  {describe_point(sample.point):23}  {angles}  {sample.method} {sample.camera}"
    return f"{line}  in {', '.join(sample.areas)}" if sample.areas else line
