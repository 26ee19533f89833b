"""What several of the `load` commands take, and the reading of a drive for them."""

import logging
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from cockpit_gaze.errors import GazeError

if TYPE_CHECKING:
    from cockpit_gaze.clients.driver_load.assessor import Assessor
    from cockpit_gaze.clients.driver_load.attention import Limits
    from cockpit_gaze.clients.driver_load.drive import Drive
    from cockpit_gaze.clients.driver_load.drive_file import DriveFile
    from cockpit_gaze.clients.driver_load.model import LoadModel


def log(text: str, metavar: str = "FILE") -> Any:
    return typer.Option(metavar=metavar, help=text, rich_help_panel="The drive", show_default=False)


Out = Annotated[Path, typer.Option(metavar="FILE", help="The file to write.")]
DriveArgument = Annotated[Path, typer.Argument(help="A drive's file, or its folder.")]
Every = Annotated[float, typer.Option(metavar="S", min=0.1, max=60, help="Between rows. The paper has 0.1.")]
Model = Annotated[Path | None, typer.Option(metavar="FILE", help="From `load train`.", show_default=False)]
Limit = Annotated[list[str] | None, typer.Option(metavar="NAME=VALUE", help="Of an alert, as glance_s=2.")]
Can = Annotated[Path | None, log("A CAN log: candump, ASC, BLF, TRC, CSV or SQLite.", "LOG")]
Dbc = Annotated[Path | None, log("Describes the CAN frames.")]
Channel = Annotated[str | None, log("For a CAN log of several buses.", "NAME")]
Csv = Annotated[Path | None, log("A simulator's log.")]
Vehicle = Annotated[str | None, log("toyota, or a map's file.", "MAP")]
Baseline = Annotated[Path | None, log("The driver's, from `load baseline`.")]
Road = Annotated[list[str] | None, log("An area that counts as the road. May be repeated.", "AREA")]


def refuse_to_overwrite(inputs: Iterable[Path | None], *outputs: Path | None) -> None:
    taken = {(path / "drive.toml" if path.is_dir() else path).resolve() for path in inputs if path}
    for out in outputs:
        if out and out.resolve() in taken:
            raise GazeError(f"{out}: is named twice, and would be lost; choose another file to write")


def warn(notes: Iterable[str]) -> None:
    for note in notes:
        logging.getLogger(__name__).warning("%s", note)


def busy(text: str) -> Any:
    from rich.console import Console
    from rich.markup import escape

    return Console(stderr=True).status(escape(text))


def read(file: "DriveFile", *outputs: Path | None) -> "Drive":
    refuse_to_overwrite(file.paths, *outputs)
    with busy("Reading the logs"):
        drive = file.read()
    warn(drive.notes)
    return drive


def limits_of(texts: Sequence[str] | None) -> "Limits":
    from cockpit_gaze.clients.driver_load.attention import MOST, Limits

    given = {}
    for text in texts or ():
        name, _, value = text.partition("=")
        try:
            given[name] = float(value)
            if not 0 < given[name] <= vars(MOST)[name]:
                raise ValueError
        except (ValueError, KeyError):
            allowed = ", ".join(f"{key} (up to {most:g})" for key, most in vars(MOST).items())
            raise GazeError(f"--limit is {text!r}, but must be NAME=VALUE, above 0, of {allowed}") from None
    return Limits(**given)


def assessor_for(file: "DriveFile", model: "LoadModel | None", limits: "Limits") -> "Assessor":
    from cockpit_gaze.clients.driver_load.assessor import Assessor

    return Assessor(model, file.read_baseline(), file.road, limits)
