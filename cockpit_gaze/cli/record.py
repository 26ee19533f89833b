"""`cockpit-gaze record`: controls the recordings of a running service."""

from collections.abc import Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, Annotated

import typer

from cockpit_gaze.api import DEFAULT_ADDRESS
from cockpit_gaze.cli.options import AddressOption, CredentialsOption, panel
from cockpit_gaze.errors import GazeError

if TYPE_CHECKING:
    from cockpit_gaze.clients import GazeClient, RecordingStatus

app = typer.Typer(
    description="Start and stop a running service's recordings, mark them, and add displays.", no_args_is_help=True
)

_recording = panel("Recording")
ParticipantOption = Annotated[
    list[str] | None, _recording("Who is recorded. With two seats, SEAT=NAME for each.", metavar="NAME")
]
ConditionOption = Annotated[str, _recording("The study's condition.", metavar="NAME", show_default=False)]
NotesOption = Annotated[str, _recording("Notes to store in the recording.", metavar="TEXT", show_default=False)]


def by_seat(option: str, values: Sequence[str] | None, seats: Sequence[str]) -> dict[str, str]:
    """An option's value for each seat that was given one. Where there are several seats, values are `SEAT=VALUE`."""
    names, found = {seat.lower(): seat for seat in seats}, dict[str, str]()
    for typed in values or ():
        name, separator, value = typed.partition("=")
        if separator and name.strip().lower() in names:
            seat = names[name.strip().lower()]
        elif len(seats) > 1:
            raise GazeError(f"{option} {typed} names no seat; write SEAT={typed}, where SEAT is {' or '.join(seats)}")
        else:
            seat, value = "".join(seats), typed
        if found.setdefault(seat, value) != value:
            raise GazeError(f"{option} is given twice for one seat")
    return found


@app.command()
def start(
    name: Annotated[str, typer.Argument(description="A label, kept inside the recording.", show_default=False)] = "",
    participant: ParticipantOption = None,
    condition: ConditionOption = "",
    notes: NotesOption = "",
    frames: Annotated[bool, _recording("Store the cameras' pictures too, as images.", "--frames")] = False,
    video: Annotated[
        bool, _recording("Store the cameras' pictures as video, which is much smaller.", "--video")
    ] = False,
    address: AddressOption = DEFAULT_ADDRESS,
    credentials: CredentialsOption = None,
) -> None:
    """Start a recording. The service must run with --record DIR."""
    with _client(address, credentials) as client:
        participants = by_seat("--participant", participant, client.status().seats)
        status = client.start_recording(
            name, frames=frames, video=video, participants=participants, condition=condition, notes=notes
        )
    typer.echo(f"Recording to {_folder(status)}")


@app.command()
def stop(address: AddressOption = DEFAULT_ADDRESS, credentials: CredentialsOption = None) -> None:
    """Stop the recording, and wait until it is written."""
    with _client(address, credentials) as client:
        typer.echo(_describe(client.stop_recording()))


@app.command()
def status(address: AddressOption = DEFAULT_ADDRESS, credentials: CredentialsOption = None) -> None:
    """Show the state of the current or the last recording."""
    with _client(address, credentials) as client:
        recording = client.status().recording
    typer.echo(_describe(recording) if recording else "No recording has been started.")


@app.command()
def mark(
    text: Annotated[str, typer.Argument(description="`phase:NAME` starts a phase; any other text is an event.")],
    address: AddressOption = DEFAULT_ADDRESS,
    credentials: CredentialsOption = None,
) -> None:
    """Put a marker into the recording. It is late by this command's start-up time; for exact times, use the SDK."""
    with _client(address, credentials) as client:
        if not client.mark(text):
            raise GazeError("no recording is running, so the marker was not stored; start one with `record start`")


@app.command()
def screen(
    number: Annotated[int, typer.Argument(metavar="SCREEN", ge=1, description="The display's number in the rig file.")],
    monitor: Annotated[
        int | None, typer.Option(metavar="N", description="Which monitor of this computer to capture.")
    ] = None,
    region: Annotated[
        tuple[int, int, int, int] | None,
        typer.Option(metavar="X Y WIDTH HEIGHT", description="Capture only this part of the monitor."),
    ] = None,
    rate: Annotated[float, typer.Option(ge=2, le=120, metavar="HZ", description="Pictures a second.")] = 30.0,
    max_width: Annotated[
        int, typer.Option(ge=64, le=8192, metavar="PX", description="Wider pictures are scaled down to this width.")
    ] = 1920,
    address: AddressOption = DEFAULT_ADDRESS,
    credentials: CredentialsOption = None,
) -> None:
    """Add the picture of one of this computer's displays to every recording, until Ctrl-C."""
    import asyncio

    from cockpit_gaze.clients.screen_capture import DisplayGrabber, ScreenRecorder

    async def run() -> None:
        with DisplayGrabber(monitor, region) as display:
            async with ScreenRecorder(address, credentials=credentials) as recorder:
                await recorder.record(number, display, rate, max_width, typer.echo)

    with suppress(KeyboardInterrupt):
        asyncio.run(run())


def _client(address: str, credentials: CredentialsOption) -> "GazeClient":
    from cockpit_gaze.clients import GazeClient

    return GazeClient(address, credentials=credentials)


def _folder(recording: "RecordingStatus") -> str:
    """That of all seats."""
    return recording.folder.partition("/")[0]


def _describe(recording: "RecordingStatus") -> str:
    counts = {"samples": recording.samples, "markers": recording.markers}
    pictures = {"frame sets stored": recording.frame_sets, "frame sets skipped": recording.skipped_frame_sets}
    pictures |= {f"frames of screen {number}": count for number, count in sorted(recording.screen_frames.items())}
    parts = [f"{count} {what}" for what, count in (counts | pictures).items() if count or what in counts]
    state = "is running" if recording.active else "has ended"
    return recording.error or f"{_folder(recording)} {state}: {', '.join(parts)}"
