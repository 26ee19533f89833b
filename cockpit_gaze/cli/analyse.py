"""`cockpit-gaze analyse` and `cockpit-gaze demo-study`"""

import logging
import sys
from collections.abc import Iterable, Iterator
from contextlib import nullcontext
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated, Any

import typer

from cockpit_gaze.cli.options import BrowserOption, OverwriteOption
from cockpit_gaze.cli.terminal import counted, open_page, warn


def analyse(
    inputs: Annotated[
        list[Path],
        typer.Argument(metavar="INPUT...", help="Recordings, folders of them, or CSV files of `track` or `export`."),
    ],
    out: Annotated[Path, typer.Option(metavar="DIR", help="The folder for the tables and the report.")],
    rig: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Find the areas in this rig. Default: each recording's own.")
    ] = None,
    study: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Corrections and exclusions. Default: a study.toml beside the sessions."),
    ] = None,
    profile: Annotated[
        Path | None, typer.Option(metavar="FILE", help="For a recording that has only pictures, which are tracked.")
    ] = None,
    overwrite: OverwriteOption = False,
) -> None:
    """Measure dwell, glances, fixations and transitions in a session or a study, and write tables and a report."""
    from cockpit_gaze.analysis import results
    from cockpit_gaze.analysis.tables import ANALYSED

    logging.getLogger("cockpit_gaze.sessions").setLevel(logging.ERROR)  # its warnings are among the problems
    analysis = results.analyse(
        inputs, out, rig=rig, study=study, profile=profile, overwrite=overwrite, progress=_progress
    )
    warn(analysis.problems)
    count = f"{len(analysis.sessions.filter(status=ANALYSED))} of {len(analysis.sessions)} sessions"
    typer.echo(f"Analysed {count}" + (f" with {analysis.study.path}" if analysis.study.path else ""))
    typer.echo(out / results.REPORT)


def demo_study(
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Keep the study in this empty folder. Default: a temporary one.")
    ] = None,
    browser: BrowserOption = True,
    seconds: Annotated[float | None, typer.Option(min=0, metavar="S", help="Default: until Ctrl-C.")] = None,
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
            for title, page in {
                "report": (folder / "results" / results.REPORT).resolve().as_uri(),
                "player": url,
            }.items():
                typer.echo(f"The {title} is at {page}")
                if browser:
                    open_page(page)

        Player(Playback.open(recordings[0]), folder / "debrief").serve(on_ready, seconds=seconds)


def _progress(items: Iterable[Any], title: str, count: int) -> Iterator[Any]:
    """A bar on a terminal. A log gets a line for each tenth of the work."""
    for done, item in enumerate(counted(items, title, count)):
        if count > 1 and done % -(-count // 10) == 0 and not sys.stderr.isatty():
            typer.echo(f"{title} {done + 1} of {count}", err=True)
        yield item
