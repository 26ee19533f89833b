"""`cockpit-gaze analyse` and `cockpit-gaze demo-study`"""

import logging
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Annotated

import typer

from cockpit_gaze.cli.options import OverwriteOption
from cockpit_gaze.cli.terminal import counted, warn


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
    overwrite: OverwriteOption = False,
) -> None:
    """Measure dwell, glances, fixations and transitions in a session or a study, and write tables and a report."""
    from cockpit_gaze.analysis import results
    from cockpit_gaze.analysis.tables import ANALYSED

    logging.getLogger("cockpit_gaze.sessions").setLevel(logging.ERROR)  # its warnings are among the problems
    analysis = results.analyse(inputs, out, rig=rig, study=study, overwrite=overwrite, progress=_progress)
    warn(analysis.problems)
    count = f"{len(analysis.sessions.filter(status=ANALYSED))} of {len(analysis.sessions)} sessions"
    typer.echo(f"Analysed {count}" + (f" with {analysis.study.path}" if analysis.study.path else ""))
    typer.echo(out / results.REPORT)


def _progress(names: Sequence[str]) -> Iterable[str]:
    """A bar on a terminal, and a line for each session in a log."""
    if not sys.stderr.isatty() and len(names) > 1:
        return _announced(names)
    return counted(names, "Analysing")


def _announced(names: Sequence[str]) -> Iterable[str]:
    for number, name in enumerate(names, 1):
        typer.echo(f"Analysing {number} of {len(names)}: {name}", err=True)
        yield name
