"""`cockpit-gaze replay`"""

from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

from cockpit_gaze.cli.options import (
    BrowserOption,
    HostOption,
    OverwriteOption,
    PortOption,
    ServerCredentialsOption,
    panel,
)
from cockpit_gaze.errors import GazeError

_stretch, _video = panel("Stretch"), panel("Video")


def _seconds(typed: str) -> float:
    """As the player shows a time, or in plain seconds."""
    parts = typed.strip().replace(",", ".").split(":")
    with suppress(ValueError):
        if len(parts) <= 3 and all(0 <= float(part) < 1e8 for part in parts):
            return float(sum(float(part) * 60**place for place, part in enumerate(reversed(parts))))
    raise typer.BadParameter(f"{typed!r} is no time; write 90, 1:30 or 0:01:30")


def replay(
    recording: Annotated[Path, typer.Argument(help="A recording, or a folder of pictures or videos with their rig.")],
    study: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Areas and corrections. Default: the nearest study.toml")
    ] = None,
    profile: Annotated[Path | None, typer.Option(metavar="FILE", help="Track the pictures with this profile.")] = None,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="For the player's reports and videos. Default: ./debrief/NAME")
    ] = None,
    browser: BrowserOption = True,
    start: Annotated[float | None, _stretch("Such as 90 or 1:30.", metavar="TIME", parser=_seconds)] = None,
    end: Annotated[float | None, _stretch("Default: the end.", metavar="TIME", parser=_seconds)] = None,
    phase: Annotated[str | None, _stretch("This phase. Times then count from its start.", metavar="NAME")] = None,
    video: Annotated[
        Path | None, _video("Write the stretch into this, and open no player.", metavar="FILE.mp4")
    ] = None,
    screen: Annotated[int | None, _video("Show this screen alone.", metavar="N")] = None,
    scan_path: Annotated[float, _video("Its length in seconds.", metavar="S", min=0, max=600)] = 5.0,
    face: Annotated[bool, _video("Show the face too, if it was stored.", "--face")] = False,
    overwrite: OverwriteOption = False,
    port: PortOption = 0,
    host: HostOption = "127.0.0.1",
    credentials: ServerCredentialsOption = None,
) -> None:
    """Play a recording in the browser until Ctrl-C, or write a stretch of it as a video."""
    from cockpit_gaze.cli.terminal import counted, open_page, warn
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

    def on_ready(url: str) -> None:
        typer.echo(f"The player is at {url}")
        if browser:
            open_page(url)

    chosen = None if (start, end, phase) == (None, None, None) else stretch
    Player(playback, out, credentials, chosen).serve(on_ready, port, host)
