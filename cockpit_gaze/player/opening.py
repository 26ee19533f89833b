"""Finds the samples of whatever is to be played: one seat's or a crew's, stored or still to be tracked."""

import logging
from dataclasses import replace
from pathlib import Path

import polars as pl

from cockpit_gaze.analysis.inputs import holds_footage
from cockpit_gaze.capture.footage import IMAGE_SUFFIXES, VIDEO_SUFFIXES
from cockpit_gaze.errors import GazeError
from cockpit_gaze.rig import Rig
from cockpit_gaze.sessions.log import FILE_NAME
from cockpit_gaze.sessions.reading import Session, read_session
from cockpit_gaze.tasks import Progress

STILL_S = 0.5
NO_RIG = "is no folder with a rig.toml; give a recording, or see the gaze in plain pictures with `track --overlay`"

log = logging.getLogger(__name__)


def open_sessions(path: Path, profile: Path | None, progress: Progress) -> list[Session]:
    """One for each seat. With a `profile`, the pictures are tracked again."""
    paths = _seat_paths(path)
    if profile and path.is_dir() and (len(paths) > 1 or len(Rig.load(paths[0] / "rig.toml").seat_names) > 1):
        raise GazeError(f"{path}: has several seats, and --profile is one person's; give one seat's own recording")
    return [session for each in paths for session in _opened(each, profile, progress)]


def is_timed(session: Session) -> bool:
    """False for unrelated stills."""
    return session.samples["time_s"].is_not_null().any()


def as_slide_show(session: Session) -> Session:
    """Stills, with times at which to show them."""
    return replace(session, samples=session.samples.with_columns(time_s=pl.int_range(pl.len()) * STILL_S))


def has_pictures(session: Session) -> bool:
    return session.path.is_dir() and holds_footage(session.path)


def _seat_paths(path: Path) -> list[Path]:
    """A folder that holds one recording stands for it. A crew's has a recording of each seat, named after the seat."""
    if not path.is_dir() or (path / "rig.toml").exists():
        return [path]
    inner = sorted(
        {rig.parent for rig in path.glob("*/rig.toml")} | {rig.parents[1] for rig in path.glob("*/*/rig.toml")}
    )
    seats = [seat.name for seat in Rig.load(rig).seats] if inner and (rig := inner[0] / "rig.toml").exists() else []
    if inner and all(each.name in seats for each in inner):
        return sorted(inner, key=lambda each: seats.index(each.name))
    if len(inner) > 1:
        raise GazeError(f"{path}: holds {len(inner)} recordings; name one, such as the latest, {inner[-1]}")
    if not inner:
        raise GazeError(f"{path}: {NO_RIG}")
    return _seat_paths(inner[0])


def _opened(path: Path, profile: Path | None, progress: Progress) -> list[Session]:
    if path.suffix.lower() in IMAGE_SUFFIXES | VIDEO_SUFFIXES and path.is_file():
        raise GazeError(f"{path}: {NO_RIG}")
    if not path.is_dir():
        if profile:
            raise GazeError(f"{path}: holds no pictures to track with --profile; give a recording's folder")
        return [read_session(path)]
    stored = Session(path, recording=path.resolve().name)
    if (path / FILE_NAME).exists():
        try:
            stored = read_session(path, derived=False)  # `prepare` finds what the rays hit
        except GazeError as error:
            if not holds_footage(path):
                raise
            log.warning("%s", error)
            stored = replace(stored, warnings=(str(error),))
        if not profile and (len(stored.samples) or not holds_footage(path)):
            return [stored]
    from cockpit_gaze.library.recordings import tracked_session  # the networks are slow to import

    return [tracked_session(stored, profile, progress, seat) for seat in Rig.load(path / "rig.toml").by_seat()]
