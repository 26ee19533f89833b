"""`cockpit-gaze bench`"""

from pathlib import Path
from typing import Annotated

import typer

from cockpit_gaze.cli.demo import DEMO
from cockpit_gaze.cli.options import ModelOption, ProfileOption


def bench(
    recording: Annotated[Path | None, typer.Argument(help="Default: the demo's three 1280×1024 videos.")] = None,
    profile: ProfileOption = None,
    model: ModelOption = None,
    seconds: Annotated[float, typer.Option(min=0.1, max=600, metavar="S", help="For each measurement.")] = 4.0,
    rate: Annotated[float, typer.Option(min=1, max=1000, metavar="HZ", help="At which to serve it.")] = 60.0,
) -> None:
    """Time each stage of the tracker on this machine, and the whole way to a client."""
    from rich.console import Console
    from rich.table import Table

    from cockpit_gaze.capture import Recording
    from cockpit_gaze.cli import timing
    from cockpit_gaze.cli.loading import tracker_for
    from cockpit_gaze.device import chosen_device

    console, opened = Console(highlight=False, markup=False), Recording(recording or DEMO / "flight")
    table = Table("For one frame set, in ms", "Median", "Mean", "99th percentile", box=None, pad_edge=False)
    for column in table.columns[1:]:
        column.justify = "right"
    with console.status("Timing"):
        frame_sets, decoding_ms = timing.decoded(opened)
        tracker = tracker_for(opened.rig, profile, model)
        stages_ms, with_gaze = timing.stages(tracker, frame_sets, seconds)
        searching_ms = timing.stages(tracker, timing.as_stills(frame_sets), seconds / 4)[0][timing.WHOLE]
        served_ms, served_hz, dropped = timing.served(tracker, frame_sets, seconds, rate)
    rows = {f"  {name}": each for name, each in stages_ms.items() if name != timing.WHOLE}
    rows = {"Tracking": stages_ms[timing.WHOLE], **rows, "Tracking, if the face must be found": searching_ms}
    for name, times_ms in (rows | {"From arrival to a client": served_ms, "Decoding the files": decoding_ms}).items():
        table.add_row(name, *(f"{value:.2f}" for value in timing.summary(times_ms)))
    console.print(f"{recording or 'A rendered pilot'} on the {chosen_device()}; {with_gaze:.0%} of samples had a gaze")
    console.print(table)
    console.print(f"It could track {1000 / timing.summary(stages_ms[timing.WHOLE])[1]:.0f} frame sets a second.")
    console.print(f"Offered {rate:g} Hz, a client got {served_hz:.1f} Hz; {dropped} frame sets were dropped.")
