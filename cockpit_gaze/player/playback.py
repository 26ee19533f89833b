"""A recording as its study sees it, one moment at a time. Times here count from its first sample."""

import base64
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
import polars as pl

from cockpit_gaze.analysis import PreparedSession, Study, prepare
from cockpit_gaze.analysis.phases import PHASE_MARKER
from cockpit_gaze.analysis.spans import Spans
from cockpit_gaze.analysis.study import FILE_NAME, SessionKey, find_study, is_same
from cockpit_gaze.documents import MAX_BYTES, parsed_toml
from cockpit_gaze.errors import GazeError
from cockpit_gaze.events.glances import ROUNDING_S
from cockpit_gaze.files import PathName, as_path, read_text, replacing
from cockpit_gaze.player.opening import as_slide_show, is_timed, open_sessions
from cockpit_gaze.rig import Array, Rig
from cockpit_gaze.rig.saving import with_areas
from cockpit_gaze.sessions.reading import Session
from cockpit_gaze.tasks import Progress, unshown
from cockpit_gaze.web.cockpit import AreaChange, Look, Point, area_colours, crew_rig, place_of

NUDGE_S = 1e-6  # a time that has been to the page and back still finds its own sample
MARKER_SHOWN_S = 3.0
STUDY_OPENING = "# For `cockpit-gaze analyse` and `replay`. These areas hold for every recording in this folder.\n"
MAX_AREA_LANES = 40  # for each seat: those with the most dwell
MAX_VARIABLE_LANES = 40
LOST_COLOUR, EXCLUDED_COLOUR, GROUP_COLOUR = "#f0716a", "#8b98a7", "#c9d3de"


@dataclass(frozen=True)
class PathFixation:
    """One stop of a scan path."""

    display: str | None
    point: Point | None
    duration_s: float  # so far
    age: float  # 0 while it lasts, and 1 as it leaves the path
    joined: bool  # to the one before: they are on one display, and the gaze was measured all the way


@dataclass(frozen=True)
class SeatMoment:
    look: Look
    summary: str
    """What is looked at, or why there is no gaze."""
    measured: bool = False
    uncertainty_deg: float | None = None
    frame: int | None = None
    scan_path: Sequence[PathFixation] = ()


@dataclass(frozen=True)
class Moment:
    time_s: float
    seats: list[SeatMoment]
    phase: str | None
    marker: str | None
    """The latest event, for a few seconds."""
    variables: dict[str, float | None]


class Playback:
    """It never changes, so a video can be written from it while areas are edited."""

    def __init__(self, sessions: Sequence[Session], study_file: Path, study: Study | None = None) -> None:
        """`sessions` are the seats of one recording. The study is by default that in the file, if it exists yet."""
        self.sessions, self.study_file, self.timed = sessions, study_file.absolute(), all(map(is_timed, sessions))
        self.study = study or self._stored_study()
        self.study.check_corrections({each.seat: SessionKey(each.path) for each in sessions})
        self.seats = [prepare(each if self.timed else as_slide_show(each), self.study) for each in sessions]
        first = self.seats[0]
        if first.rig is None:
            raise GazeError(f"{first.session.path}: holds no rig to draw; set rig in {study_file}")
        self.name = first.session.recording or first.session.path.resolve().name
        self.rig = crew_rig([seat.rig for seat in self.seats if seat.rig])
        self.start_s, self.duration_s = first.start_s, max(each.end_s for each in self.seats) - first.start_s
        self.markers = first.markers.select(
            "text", pl.col("time_s") - self.start_s, phase=pl.col("text").str.contains(PHASE_MARKER)
        )
        self.phases = first.phases.filter(pl.lit(self.markers["phase"].any())).select(
            pl.col("phase").alias("name"), (pl.col("start_s", "end_s") - self.start_s).clip(0, self.duration_s)
        )
        self.variables = first.session.variables

    @classmethod
    def open(
        cls,
        path: PathName,
        study: PathName | None = None,
        profile: PathName | None = None,
        progress: Progress = unshown,
    ) -> Self:
        """Without `study`, it takes the one that `analyse` would find, or else a new one beside the recording."""
        given = as_path(path, "the recording")
        sessions = open_sessions(given, None if profile is None else as_path(profile, "the profile"), progress)
        if study is not None:
            return cls(sessions, file := as_path(study, "the study"), Study.load(file))
        return cls(sessions, find_study(sessions[0].path) or recording_folder(sessions[0]).with_name(FILE_NAME))

    @property
    def notices(self) -> list[str]:
        """What the viewer should know of the samples."""
        notices = [] if self.timed else ["These are unrelated stills, so their times and order mean nothing"]
        if len(gaps := self.sessions[0].variable_gaps):
            length_s, causes = (gaps["end_s"] - gaps["start_s"]).sum(), ", ".join(gaps["cause"].unique().sort())
            notices.append(f"Gaps in the flight data: {len(gaps)}, of {length_s:.1f} s in all ({causes})")
        notices += ["This recording is simulated"] * self.study.simulated
        for seat in self.seats:
            notes = list(seat.notes)
            notes += [f"The gaze is corrected by {self.study_file}"] * bool(seat.offsets)
            notices += [f"{seat.session.seat}: {each}" if len(self.seats) > 1 else each for each in notes]
        return list(dict.fromkeys(notices))

    def refreshed(self) -> "Playback":
        """With the study file as it is now."""
        study = self._stored_study()
        return self if study == self.study else Playback(self.sessions, self.study_file, study)

    def with_change(self, change: AreaChange) -> "Playback":
        """Saves it in the study file. A study's areas replace the rig's, so the file gets them all."""
        present, path = self.refreshed(), self.study_file
        needed = (each.looked_at.area for each in present.study.corrections if each.looked_at and each.looked_at.area)
        keeps_its_name = change.area is not None and is_same(change.area.name, change.was)
        if not keeps_its_name and any(is_same(name, change.was) for name in needed):
            raise GazeError(f'a correction in {path} is measured on "{change.was}"; change that first')
        text = read_text(path, MAX_BYTES) if path.exists() else f"{STUDY_OPENING}version = 1\n"
        text = with_areas(text, present.study.areas or [], change.applied(present.rig))
        if "areas" not in parsed_toml(text, Study):  # the rig's would return
            text = f"areas = []\n{text}"
        with replacing(path) as scratch:
            scratch.write_text(text, encoding="utf-8")
            return Playback(self.sessions, path, Study.load(scratch))  # if this fails, the file stays as it was

    def _stored_study(self) -> Study:
        return Study.load(self.study_file) if self.study_file.exists() else Study()

    def stretch(self, start_s: float | None, end_s: float | None, phase: str | None = None) -> tuple[float, float]:
        """A checked start and end. With a phase, they count from where it first runs."""
        first_s, last_s = 0.0, self.duration_s
        if phase is not None:
            runs = [run for run in self.phases.iter_rows() if is_same(run[0], phase.strip())]
            if not runs:
                known = ", ".join(self.phases["name"].unique(maintain_order=True).head(10)) or "none"
                raise GazeError(f'{self.name}: has no phase "{phase}"; it has {known}')
            _, first_s, last_s = runs[0]
        start_s, end_s = first_s + (start_s or 0), last_s if end_s is None else min(first_s + end_s, last_s)
        if not first_s <= start_s < end_s:
            what = "the recording" if phase is None else "that phase"
            raise GazeError(f"the stretch must start before it ends, and within the {last_s - first_s:.1f} s of {what}")
        return start_s, end_s

    def stepped(self, time_s: float, steps: int) -> float:
        """The time of the sample that is so many before or after the one at this time."""
        starts_s = self.seats[0].sample_spans.starts_s
        index = int(np.searchsorted(starts_s, self.on_clock(time_s), "right")) - 1 + steps
        return float(starts_s[min(max(index, 0), len(starts_s) - 1)] - self.start_s)

    def on_clock(self, time_s: float) -> float:
        """As the samples' own `time_s`. The recording's end still shows its last sample."""
        return self.start_s + min(time_s + NUDGE_S, self.duration_s - NUDGE_S)

    def moment(self, time_s: float, trail_s: float) -> Moment:
        """With a scan path of the last `trail_s`."""
        clock_s, at_s = self.on_clock(time_s), self.on_clock(time_s) - self.start_s
        seats = [_seat_moment(*each, self.rig, clock_s, trail_s * self.timed) for each in enumerate(self.seats)]
        phases = self.phases.filter(pl.col("start_s") <= at_s)["name"]
        events = self.markers.filter(~pl.col("phase"), pl.col("time_s").is_between(at_s - MARKER_SHOWN_S, at_s))["text"]
        row = self.variables["time_s"].search_sorted(clock_s, "right") - 1
        values = self.variables.drop("time_s")
        variables = values.row(row, named=True) if row >= 0 and values.width else dict.fromkeys(values.columns)
        return Moment(
            time_s, seats, phases[-1] if len(phases) else None, events[-1] if len(events) else None, variables
        )


def recording_folder(session: Session) -> Path:
    """For one of two seats, the folder that holds both."""
    path = session.path.resolve()
    return path.parent if session.seat and path.name == session.seat else path


def _seat_moment(number: int, seat: PreparedSession, rig: Rig, clock_s: float, trail_s: float) -> SeatMoment:
    """A sample is shown only for the time that it stands for, so never through a gap."""
    scan_path = _scan_path(seat, clock_s, trail_s) if trail_s else []
    index = int(np.searchsorted(seat.sample_spans.starts_s, clock_s, "right")) - 1
    if index < 0 or clock_s >= seat.sample_spans.ends_s[index]:
        return SeatMoment(Look(number), "no sample", scan_path=scan_path)
    row, measured = seat.samples.row(index, named=True), bool(seat.has_gaze[index])
    look = Look.of(number, rig, row if measured else row | {"gaze_yaw_deg": None})
    looked_at = ", ".join(look.areas) or look.display or "off the displays"
    summary = looked_at if measured else row["status"].replace("_", " ")
    for start_s, end_s, reason in seat.exclusions.iter_rows():
        if start_s <= clock_s < end_s:
            summary += f" (excluded: {reason})"
    return SeatMoment(look, summary, measured, row["uncertainty_deg"] if measured else None, row["frame"], scan_path)


def _scan_path(seat: PreparedSession, clock_s: float, trail_s: float) -> list[PathFixation]:
    first = seat.fixations["end_s"].search_sorted(clock_s - trail_s, "right")
    fixations = seat.fixations[first : seat.fixations["start_s"].search_sorted(clock_s, "right")]
    starts_s, ends_s = fixations["start_s"].to_numpy(), np.minimum(fixations["end_s"].to_numpy(), clock_s)
    lost_s = starts_s[1:] - ends_s[:-1] - seat.measured.covered_s(ends_s[:-1], starts_s[1:])
    path = list[PathFixation]()
    for index, row in enumerate(fixations.iter_rows(named=True)):
        display, point = place_of(row)
        joined = bool(path and path[-1].display == display and lost_s[index - 1] < ROUNDING_S)
        age = (clock_s - ends_s[index]) / trail_s
        path.append(PathFixation(display, point, float(ends_s[index] - starts_s[index]), float(age), joined))
    return path


def lanes(playback: Playback, start_s: float, end_s: float, columns: int) -> list[dict[str, Any]]:
    """The lanes of the time line, summed up for each column of its pixels, as `timeline.js` draws them."""
    edges_s, found = playback.start_s + np.linspace(start_s, end_s, columns + 1), []
    for seat in playback.seats:
        who = f"{seat.session.seat}: " if len(playback.seats) > 1 else ""
        for label, colour, spans in _seat_lanes(seat):
            found.append({"kind": "shares", "label": who + label, "colour": colour, "shares": _shares(spans, edges_s)})
    for values in playback.variables.drop("time_s").get_columns()[:MAX_VARIABLE_LANES]:
        found.append({"kind": "variable", "label": values.name} | _band(playback.variables["time_s"], values, edges_s))
    return found


def _seat_lanes(seat: PreparedSession) -> Iterator[tuple[str, str, Spans]]:
    yield "Data loss", LOST_COLOUR, seat.whole - seat.measured
    if len(seat.exclusions):
        yield "Excluded", EXCLUDED_COLOUR, seat.excluded
    colours, dwell = area_colours(seat.areas), {name: each.dwell for name, each in seat.attention.items()}
    most = set(sorted(dwell, key=lambda name: -dwell[name].lengths_s.sum())[:MAX_AREA_LANES])
    yield from ((name, colours.get(name, GROUP_COLOUR), spans) for name, spans in dwell.items() if name in most)


def _shares(spans: Spans, edges_s: Array) -> str:
    """A byte for each column, in base 64. It is rounded up, so that one lost sample shows in an hour."""
    shares = spans.covered_s(edges_s[:-1], edges_s[1:]) / np.diff(edges_s)
    return base64.b64encode(np.ceil(255 * shares - 0.05).clip(0, 255).astype(np.uint8).tobytes()).decode()


def _band(times_s: pl.Series, values: pl.Series, edges_s: Array) -> dict[str, Any]:
    """The least and the greatest value in each column. One that touches a gap has neither."""
    held = np.append(np.nan, values.cast(pl.Float64).to_numpy())  # each holds until the next
    rows = np.searchsorted(times_s.to_numpy(), edges_s, "right")
    low, high = (end(end.reduceat(held, rows)[:-1], held[rows[1:]]) for end in (np.minimum, np.maximum))
    low, high = (pl.Series(each, nan_to_null=True).to_list() for each in (low, high))
    return {"low": low, "high": high, "range": [values.min(), values.max()]}
