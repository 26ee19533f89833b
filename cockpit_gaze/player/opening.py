"""Finds the samples of whatever is to be played: one seat's or a crew's, stored or still to be tracked."""

import logging
from dataclasses import replace
from pathlib import Path

import polars as pl

from cockpit_gaze.api.stored_profiles import StoredProfiles
from cockpit_gaze.capture import Recording
from cockpit_gaze.errors import GazeError
from cockpit_gaze.rig import Rig
from cockpit_gaze.sessions.log import FILE_NAME
from cockpit_gaze.sessions.reading import MARKER_SCHEMA, Session, read_session, samples_frame
from cockpit_gaze.tasks import Progress

STILL_S = 0.5

log = logging.getLogger(__name__)


def open_sessions(path: Path, profile: Path | None, progress: Progress) -> list[Session]:
    """One for each seat. With a `profile`, the pictures are tracked again."""
    return [_opened(each, profile, progress) for each in _seat_paths(path)]


def is_timed(session: Session) -> bool:
    """False for unrelated stills."""
    return session.samples["time_s"].is_not_null().any()


def as_slide_show(session: Session) -> Session:
    """Stills, with times at which to show them."""
    return replace(session, samples=session.samples.with_columns(time_s=pl.int_range(pl.len()) * STILL_S))


def has_pictures(session: Session) -> bool:
    return session.path.is_dir() and _holds_footage(session.path)


def _holds_footage(folder: Path) -> bool:
    cameras = {camera.name.casefold() for camera in Rig.load(folder / "rig.toml").cameras}
    return any(cameras & {path.name.casefold(), path.stem.casefold()} for path in folder.iterdir())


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
        raise GazeError(
            f"{path}: holds no rig.toml; give a recording, or a folder of pictures or videos with their rig"
        )
    return _seat_paths(inner[0])


def _opened(path: Path, profile: Path | None, progress: Progress) -> Session:
    if not path.is_dir():
        if profile:
            raise GazeError(f"{path}: holds no pictures to track with --profile; give a recording's folder")
        return read_session(path)
    stored = Session(path, samples_frame([]), MARKER_SCHEMA.to_frame())
    if (path / FILE_NAME).exists():
        try:
            stored = read_session(path)
        except GazeError as error:
            if not _holds_footage(path):
                raise
            log.warning("%s", error)
            stored = replace(stored, warnings=(str(error),))
        if not profile and (len(stored.samples) or not _holds_footage(path)):
            return stored
    return _tracked(stored, profile, progress)


def _tracked(stored: Session, profile: Path | None, progress: Progress) -> Session:
    """With the samples of its pictures. Only this needs the networks, which are slow to import."""
    from cockpit_gaze.library.recordings import recording_tracker, tracked
    from cockpit_gaze.tracking.table import message_of

    recording = Recording(stored.path)
    results = tracked(recording, recording_tracker(recording, profile, False, None), recording.frames, progress)
    samples = samples_frame(map(message_of, results))
    calibrated = profile or StoredProfiles.of(stored.path).uses
    note = "The gaze was tracked from the pictures just now"
    note += "" if calibrated else ", with no profile, so it may be several degrees off; --profile takes one"
    return replace(stored, samples=samples, rig=recording.rig, warnings=(*stored.warnings, note))
