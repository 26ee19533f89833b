"""The commands that read a recorded session: `analyse`, `demo-study`, `replay`, `export` and `events`."""

import sys
from collections.abc import Iterable, Iterator
from contextlib import nullcontext, suppress
from enum import StrEnum
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated, Any

import typer

from cockpit_gaze.cli.options import (
    BrowserOption,
    HostOption,
    OverwriteOption,
    PortOption,
    ServerCredentialsOption,
    panel,
)
from cockpit_gaze.cli.terminal import counted, show_page, warn
from cockpit_gaze.errors import GazeError
from cockpit_gaze.outputs import Kind, check_outputs

_stretch, _video = panel("Stretch"), panel("Video")
Format = StrEnum("Format", ["csv", "parquet", "bids"])


def analyse(
    inputs: Annotated[
        list[Path],
        typer.Argument(
            metavar="INPUT", description="Recordings, folders of them, or CSV files of `track` or `export`."
        ),
    ],
    out: Annotated[Path, typer.Option(metavar="DIR", description="The folder for the tables and the report.")],
    rig: Annotated[
        Path | None,
        typer.Option(metavar="FILE", description="Find the areas in this rig. Default: each recording's own."),
    ] = None,
    study: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE", description="Corrections and exclusions. Default: a study.toml beside the sessions."
        ),
    ] = None,
    profile: Annotated[
        Path | None,
        typer.Option(metavar="FILE", description="The profile for tracking a recording that has only pictures."),
    ] = None,
    overwrite: OverwriteOption = False,
) -> None:
    """Measure dwell, glances, fixations and transitions in a session or a study, and write tables and a report."""
    from cockpit_gaze.analysis import results
    from cockpit_gaze.analysis.tables import ANALYSED

    analysis = results.analyse(
        inputs, out, rig=rig, study=study, profile=profile, overwrite=overwrite, progress=_progress
    )
    warn(analysis.problems)
    count = f"{len(analysis.sessions.filter(status=ANALYSED))} of {len(analysis.sessions)} sessions"
    typer.echo(f"Analysed {count}" + (f" with {analysis.study.path}" if analysis.study.path else ""))
    typer.echo(out / results.REPORT)


def demo_study(
    out: Annotated[
        Path | None,
        typer.Option(metavar="DIR", description="Keep the study in this empty folder. Default: a temporary one."),
    ] = None,
    browser: BrowserOption = True,
    seconds: Annotated[
        float | None, typer.Option(ge=0, metavar="S", description="How long to run. Default: until Ctrl-C.")
    ] = None,
) -> None:
    """Make a small simulated study, analyse it, and open its report and its player."""
    from cockpit_gaze.analysis import results
    from cockpit_gaze.analysis.demo.pilots import write_study
    from cockpit_gaze.player import Playback, Player

    with nullcontext(out) if out else TemporaryDirectory(prefix="simulated-study-") as place:
        folder = Path(place)
        recordings = write_study(folder, counted)
        results.analyse(recordings, folder / "results", progress=counted)
        typer.echo(f"A simulated study of {len(recordings)} sessions is in {folder}" + ", until this ends" * (not out))

        def on_ready(url: str) -> None:
            show_page("report", (folder / "results" / results.REPORT).resolve().as_uri(), browser)
            show_page("player", url, browser)

        Player(Playback.open(recordings[0]), folder / "debrief").serve(on_ready, seconds=seconds)


def _progress(items: Iterable[Any], title: str, count: int) -> Iterator[Any]:
    """A bar on a terminal. A log gets a line for each tenth of the work."""
    for done, item in enumerate(counted(items, title, count)):
        if count > 1 and done % -(-count // 10) == 0 and not sys.stderr.isatty():
            typer.echo(f"{title} {done + 1} of {count}", err=True)
        yield item


def _seconds(typed: str) -> float:
    """As the player shows a time, or in plain seconds."""
    parts = typed.strip().replace(",", ".").split(":")
    with suppress(ValueError):
        if len(parts) <= 3 and all(0 <= float(part) < 1e8 for part in parts):
            return float(sum(float(part) * 60**place for place, part in enumerate(reversed(parts))))
    raise typer.BadParameter(f"{typed!r} is not a time; write 90, 1:30 or 0:01:30")


def replay(
    recording: Annotated[
        Path, typer.Argument(description="A recording, or a folder of pictures or videos with their rig.")
    ],
    study: Annotated[
        Path | None, typer.Option(metavar="FILE", description="Areas and corrections. Default: the nearest study.toml")
    ] = None,
    profile: Annotated[
        Path | None, typer.Option(metavar="FILE", description="Track the pictures with this profile.")
    ] = None,
    out: Annotated[
        Path | None,
        typer.Option(metavar="DIR", description="For the player's reports and videos. Default: ./debrief/NAME"),
    ] = None,
    browser: BrowserOption = True,
    start: Annotated[
        float | None, _stretch("The start time, such as 90 or 1:30.", metavar="TIME", parser=_seconds)
    ] = None,
    end: Annotated[float | None, _stretch("The end time. Default: the end.", metavar="TIME", parser=_seconds)] = None,
    phase: Annotated[
        str | None, _stretch("Select this phase. Times then count from its start.", metavar="NAME")
    ] = None,
    video: Annotated[
        Path | None, _video("Write the selected time to this video file, and open no player.", metavar="FILE.mp4")
    ] = None,
    screen: Annotated[int | None, _video("Show this screen alone.", metavar="N")] = None,
    scan_path: Annotated[float, _video("The length of the scan path, in seconds.", metavar="S", ge=0, le=600)] = 5.0,
    face: Annotated[bool, _video("Show the face too, if it was stored.", "--face")] = False,
    overwrite: OverwriteOption = False,
    port: PortOption = 0,
    host: HostOption = "127.0.0.1",
    credentials: ServerCredentialsOption = None,
) -> None:
    """Play a recording in the browser until Ctrl-C, or write a stretch of it as a video."""
    from cockpit_gaze.player import Film, Playback, Player

    if not video and (face or screen is not None):
        raise GazeError("--face and --screen are for --video FILE.mp4")
    playback = Playback.open(recording, study, profile, counted)
    stretch = playback.stretch(start, end, phase)
    if video:
        film = Film(playback, *stretch, scan_path, None if screen is None else f"screen {screen}", face)
        warn(film.write(video, overwrite, counted))
        typer.echo(f"{video}: {stretch[1] - stretch[0]:.1f} s")
        return
    chosen = None if (start, end, phase) == (None, None, None) else stretch
    Player(playback, out, credentials, chosen).serve(partial(show_page, "player", browser=browser), port, host)


def export(
    folder: Annotated[Path, typer.Argument(metavar="DIR", description="A recording from `serve --record`.")],
    out: Annotated[Path, typer.Option(metavar="PATH", description="The file to write, or the BIDS data set's folder.")],
    kind: Annotated[Format, typer.Option("--format", description="What to write.")] = Format.csv,
    overwrite: OverwriteOption = False,
    participant: Annotated[
        str | None, typer.Option(metavar="NAME", description="The participant, if the recording has none.")
    ] = None,
    subject: Annotated[
        str | None, typer.Option(metavar="LABEL", description="The BIDS subject. Default: the participant.")
    ] = None,
    task: Annotated[str, typer.Option(metavar="LABEL", description="The BIDS task.")] = "cockpit",
    run: Annotated[
        int | None, typer.Option(metavar="N", ge=1, description="The BIDS run number, if a task was repeated.")
    ] = None,
    screen: Annotated[
        int | None, typer.Option(metavar="N", description="For BIDS: pixels on this screen, not angles.")
    ] = None,
) -> None:
    """Write a recording's samples and markers as CSV, Parquet or BIDS."""
    from cockpit_gaze.sessions.bids import Run, export_bids
    from cockpit_gaze.sessions.export import Identity, export_csv, export_parquet
    from cockpit_gaze.sessions.log import RecordedLog

    recorded = RecordedLog(folder)
    identity = Identity.of(recorded, participant)
    if kind is Format.bids:
        written = export_bids(recorded, identity, out, Run(subject, task, screen, run), overwrite)
    elif screen is not None:
        raise GazeError(f"--screen is for BIDS alone; a {kind} file has every screen")
    elif kind is Format.csv:
        written = export_csv(recorded, identity, out, overwrite)
    else:
        written = export_parquet(recorded, identity, out, overwrite)
    warn(filter(None, [recorded.damage]))
    typer.echo("\n".join(map(str, written)))


def events(
    gaze: Annotated[Path, typer.Argument(description="A CSV file from `track`.")],
    out: Annotated[Path, typer.Option(metavar="FILE", description="The CSV file to write.")],
    rig: Annotated[
        Path | None, typer.Option(metavar="FILE", description="The rig, which gives the distance of what is looked at.")
    ] = None,
    overwrite: OverwriteOption = False,
) -> None:
    """Find the fixations, saccades and blinks in tracked gaze, and write one CSV row for each."""
    from cockpit_gaze.api.sample import Movement
    from cockpit_gaze.events.table import events_in, write_events
    from cockpit_gaze.rig import Rig

    check_outputs([(out, Kind.EVENTS)], [gaze, rig], overwrite)
    counts = write_events(events_in(gaze, Rig.load(rig) if rig else None), out)
    typer.echo(f"{out}: " + ", ".join(f"{counts[movement]} {movement}" for movement in Movement))
