"""Reads drives for the `load` commands, with their guards and progress."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from cockpit_gaze.cli.terminal import busy, warn
from cockpit_gaze.clients.driver_load.assessor import Assessor
from cockpit_gaze.clients.driver_load.attention import MOST, Limits
from cockpit_gaze.clients.driver_load.drive import Drive, driver_key
from cockpit_gaze.clients.driver_load.drive_file import NAME, DriveFile
from cockpit_gaze.clients.driver_load.examples import Examples
from cockpit_gaze.clients.driver_load.intervals import read_intervals
from cockpit_gaze.clients.driver_load.measures import Measurer
from cockpit_gaze.clients.driver_load.model import LoadModel
from cockpit_gaze.errors import GazeError


def files_of(drives: Iterable[Path]) -> list[Path]:
    """The drives' own files, and all that they name."""
    return [each for path in drives for each in (path / NAME if path.is_dir() else path, *DriveFile.load(path).paths)]


def read_drive(file: DriveFile) -> Drive:
    with busy("Reading the logs"):
        drive = file.read()
    warn(drive.notes)
    return drive


def limits_of(texts: Sequence[str] | None) -> Limits:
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


def assessor_for(file: DriveFile, model: LoadModel | None, limits: Limits) -> Assessor:
    return Assessor(model, file.read_baseline(), file.road, limits)


def examples_in(
    paths: Sequence[Path], every_s: float, labels: Sequence[str] = (), for_a_model: bool = True
) -> tuple[Examples, bool]:
    """With whether any of the drives is simulated."""
    files, parts = {str(path): DriveFile.load(path) for path in paths}, []
    if "cognition" in labels and not any(file.cognition for file in files.values()):
        raise GazeError("no drive names an interval file as `cognition`; add one, or pass --label entropy")
    for key in ("driver", "baseline"):
        if 0 < len(without := [name for name, file in files.items() if not getattr(file, key)]) < len(files):
            raise GazeError(f"{without[0]}: names no {key}, but other drives do; name one in all of them, or in none")
    baselines, names = {name: file.read_baseline() for name, file in files.items()}, dict[str, str]()
    for name in map(str, paths):
        drive = read_drive(file := files[name])
        if (digest := drive.digest) in names:
            raise GazeError(
                f"{name}: has the same logs as {names[digest]}, and a drive given twice would be tested on itself"
            )
        if for_a_model and digest in (each.drive for each in baselines.values() if each):
            raise GazeError(
                f"{name}: gave a baseline, which would flatter a model; leave it out, or use another baseline"
            )
        names[digest] = name
        if "speed_m_s" not in drive.signals:
            raise GazeError(f"{name}: has no speed, so its stops cannot be left out")
        cognition = read_intervals(file.cognition, drive.span_s) if file.cognition else None
        with busy(f"Measuring {name}"):
            features = Measurer(baselines[name], file.road).whole(drive, every_s)
        parts.append(Examples.of(features, cognition, driver_key(file.driver or "driver"), name))
    return Examples.joined(parts), any(file.simulated for file in files.values())
