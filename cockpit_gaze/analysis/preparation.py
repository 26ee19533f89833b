"""A session as its study sees it: corrected, with its areas found again, its phases, glances and fixations."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from itertools import compress

import numpy as np
import polars as pl

from cockpit_gaze.analysis.corrections import GazeOffset, corrected, measure_offset
from cockpit_gaze.analysis.fixations import find_blinks, find_fixations
from cockpit_gaze.analysis.phases import PHASE_MARKER, Phases, phase_table
from cockpit_gaze.analysis.spans import Spans
from cockpit_gaze.analysis.study import SessionKey, Study, is_same, tidy
from cockpit_gaze.api import Status
from cockpit_gaze.api.sample import LIST_SEPARATOR
from cockpit_gaze.errors import GazeError, reported_as
from cockpit_gaze.events.glances import BLINK_S, ROUNDING_S, Flags, Indices, bridged, is_glance, sample_ends_s
from cockpit_gaze.rig import Array, Hits, Rig
from cockpit_gaze.rig.saving import rig_of
from cockpit_gaze.screen_pictures import ScreenPicture
from cockpit_gaze.sessions.rays import EYE_COLUMNS, angles_deg, hit_columns, hits_of, rays_of
from cockpit_gaze.sessions.reading import MARKER_SCHEMA, Session

MAX_MAGNITUDES = {"gaze_yaw_deg": 360, "gaze_pitch_deg": 90, **dict.fromkeys(EYE_COLUMNS, 10_000)}
MAX_INTERVAL_S = 1.0
LATE_MARKER_S = 5.0  # one further outside the samples is probably on another clock
EXCLUSIONS = pl.Schema({"start_s": pl.Float64, "end_s": pl.Float64, "reason": pl.String})


@dataclass(frozen=True, eq=False)
class Attention:
    """When one area or group was looked at."""

    dwell: Spans
    """The time in which the gaze was measured to be on it."""
    glances: Spans


@dataclass(frozen=True, eq=False)
class PreparedSession:
    """All of its times are on the samples' clock."""

    name: str
    participant: str | None
    condition: str | None
    session: Session
    """As it was read."""
    rig: Rig | None
    """With the areas that are analysed. None for a table that was given no rig, whose own `areas` column serves."""
    samples: pl.DataFrame
    """With the gaze corrected, and its screen, pixel, panel and areas found again."""
    distances_mm: Array | None
    """Along each sample's ray to what it hits, or NaN. None without a rig."""
    markers: pl.DataFrame
    """With those that the study adds."""
    phases: pl.DataFrame
    """`phase`, `start_s` and `end_s`, for each time that a phase ran."""
    exclusions: pl.DataFrame
    """`start_s`, `end_s` and `reason`."""
    offsets: tuple[GazeOffset, ...]
    pictures: tuple[ScreenPicture, ...]
    """Those that the study puts behind its screens."""
    sample_spans: Spans
    """The time that each sample stands for."""
    notes: tuple[str, ...]

    @property
    def start_s(self) -> float:
        return float(self.sample_spans.starts_s[0])

    @property
    def end_s(self) -> float:
        return float(self.sample_spans.ends_s[-1])

    @property
    def whole(self) -> Spans:
        return Spans.covering([(self.start_s, self.end_s)])

    @cached_property
    def excluded(self) -> Spans:
        return Spans.covering(self.exclusions.select("start_s", "end_s").iter_rows())

    @cached_property
    def events(self) -> pl.DataFrame:
        """The markers that start no phase."""
        return self.markers.filter(~pl.col("text").str.contains(PHASE_MARKER))

    @cached_property
    def rays(self) -> tuple[Array, Array]:
        return rays_of(self.samples)

    @cached_property
    def has_gaze(self) -> Flags:
        return ~np.isnan(self.rays[1][:, 0])

    @cached_property
    def analysed(self) -> Phases:
        """Without the phases that are excluded whole."""
        whole = Phases.of(self.phases, self.whole)
        is_gone = (whole.time_s(whole.pieces) > 0) & (whole.time_s(~self.excluded) == 0)
        kept = self.phases.filter(~pl.col("phase").is_in(list(compress(whole.names, is_gone))))
        return Phases.of(kept, self.whole - self.excluded)

    @cached_property
    def measured(self) -> Spans:
        return _where(self.sample_spans, self.has_gaze)

    @cached_property
    def seen(self) -> Spans:
        """The analysed time, less the losses of gaze that are longer than a blink and so may hide any look."""
        lost = ~self.measured
        return self.analysed.pieces - lost[lost.lengths_s > BLINK_S + ROUNDING_S]

    @cached_property
    def closed(self) -> Spans:
        return _where(self.sample_spans, self._is_closed)

    @cached_property
    def blinks(self) -> Spans:
        """Dropped frame sets are passed over, or they would cut the open eyes around a blink into pieces."""
        unbroken = Spans(self.sample_spans.starts_s, sample_ends_s(self.sample_spans.starts_s))
        return find_blinks(_where(unbroken, self.has_gaze), _where(unbroken, self._is_closed))

    @cached_property
    def areas(self) -> tuple[str, ...]:
        """In the order of the rig file."""
        if self.rig and self.rig.areas:
            return tuple(area.name for area in self.rig.areas)
        screens = [_screen_name(screen.number) for screen in self.rig.screens] if self.rig else []
        return tuple(screens or sorted({name for names in self._steps.area_sets for name in names}))

    @property
    def groups(self) -> dict[str, tuple[str, ...]]:
        return dict(self.rig.surfaces.groups) if self.rig else {}

    @property
    def members(self) -> dict[str, tuple[str, ...]]:
        """The areas that each area, and then each group, stands for."""
        return {area: (area,) for area in self.areas} | self.groups

    @cached_property
    def attention(self) -> dict[str, Attention]:
        """For each area, and then each group. Where areas overlap, the gaze is on all of them."""
        return {name: self._steps.attention(areas) for name, areas in self.members.items()}

    @cached_property
    def on_any_area(self) -> Spans:
        return self._steps.attention(self.areas).dwell

    @cached_property
    def glances(self) -> pl.DataFrame:
        """`area`, `start_s` and `end_s` of the glances at every area and group, whatever the phases and exclusions."""
        return _glance_table({name: each.glances for name, each in self.attention.items()})

    @cached_property
    def scan(self) -> pl.DataFrame:
        """As `glances`, but with each sample on its smallest area alone, so that one glance follows another."""
        return _glance_table({area: self._steps.attention([area], smallest=True).glances for area in self.areas})

    @cached_property
    def fixations(self) -> pl.DataFrame:
        """Each one's times, its mean ray, and what that ray hits. `area` is the smallest of `areas`."""
        found = find_fixations(self.sample_spans, *self.rays, self.closed, self.distances_mm)
        angles = pl.DataFrame(angles_deg(found.directions), ["gaze_yaw_deg", "gaze_pitch_deg"], orient="row")
        rays = self.samples[found.middles].with_columns(
            *angles, *pl.DataFrame(found.origins_mm, EYE_COLUMNS, orient="row")
        )
        rays = _with_hits(rays, self.rig)[0] if self.rig else rays
        return rays.select(
            pl.Series("start_s", found.spans.starts_s),
            pl.Series("end_s", found.spans.ends_s),
            pl.col("areas").str.split(LIST_SEPARATOR).list.first().alias("area"),
            *("areas", "screen", "x_px", "y_px", "panel", "panel_x_mm", "panel_y_mm"),
            *("gaze_yaw_deg", "gaze_pitch_deg", *EYE_COLUMNS),
        )

    @cached_property
    def fixation_middles_s(self) -> Array:
        return ((self.fixations["start_s"] + self.fixations["end_s"]) / 2).to_numpy()

    @cached_property
    def fixation_phases(self) -> Indices:
        """The phase that each fixation counts in, or -1."""
        return self.analysed.at(self.fixation_middles_s)

    @cached_property
    def _steps(self) -> "_Steps":
        return _Steps(self.sample_spans, self.samples["areas"], self.has_gaze)

    @cached_property
    def _is_closed(self) -> Flags:
        return (self.samples["status"] == Status.EYES_CLOSED.value).to_numpy()


class _Steps:
    """The session as steps of time, in each of which the gaze is on one set of areas or is lost."""

    def __init__(self, samples: Spans, areas: pl.Series, has_gaze: Flags) -> None:
        texts = (areas := areas.fill_null("")).unique().sort()
        self.area_sets = [[name.strip() for name in text.split(LIST_SEPARATOR) if name.strip()] for text in texts]
        codes = areas.cast(pl.Enum(texts)).to_physical().to_numpy().astype(int)
        self._codes, self._edges_s = _compressed(samples, np.where(has_gaze, codes, -1), -1)

    def attention(self, areas: Iterable[str], smallest: bool = False) -> Attention:
        wanted = set(areas)
        on_it = [not wanted.isdisjoint(names[:1] if smallest else names) for names in self.area_sets]
        looking = np.array([*on_it, np.nan])[self._codes]
        looks = Spans.of_steps(bridged(looking, self._edges_s) == 1, self._edges_s)
        return Attention(Spans.of_steps(looking == 1, self._edges_s), looks[is_glance(looks.lengths_s)])


def _where(samples: Spans, flags: Flags) -> Spans:
    return Spans.of_steps(*_compressed(samples, flags, False))


def _compressed(samples: Spans, values: Array, missing: int) -> tuple[Array, Array]:
    """The values and edges of steps that each hold equal samples. Time between samples is a step of `missing`."""
    edges_s = np.column_stack([samples.starts_s, samples.ends_s]).ravel()
    values = np.column_stack([values, np.full(len(values), missing)]).ravel()[:-1]
    lasting = np.flatnonzero(np.diff(edges_s) > 0)
    firsts = lasting[np.append(True, values[lasting][1:] != values[lasting][:-1])]
    return values[firsts], np.append(edges_s[firsts], edges_s[-1])


def _glance_table(glances: dict[str, Spans]) -> pl.DataFrame:
    schema = pl.Schema({"area": pl.String, "start_s": pl.Float64, "end_s": pl.Float64})
    tables = (pl.DataFrame([[name] * len(each), each.starts_s, each.ends_s], schema) for name, each in glances.items())
    return pl.concat([schema.to_frame(), *tables]).sort("start_s", maintain_order=True)


def key_of(session: Session) -> SessionKey:
    return SessionKey(session.path, session.recording, session.seat)


def identify(key: SessionKey, study: Study, session: Session | None) -> tuple[str | None, str | None]:
    """Its participant and condition. The study file overrides the recording."""
    participant, condition = (tidy(session.participant), tidy(session.condition)) if session else (None, None)
    for entry in study.entries(key):
        participant, condition = entry.participant or participant, entry.condition or condition
    return participant or None, condition or None


def prepare(
    session: Session, study: Study | None = None, name: str | None = None, rig: Rig | None = None
) -> PreparedSession:
    """A `rig` that is given overrides the study's rig and areas, which override the recording's."""
    study, key, notes = study or Study(), key_of(session), list(session.warnings)
    participant, condition = identify(key, study, session)
    rig, samples = rig or _rig_in_study(session, study), _checked_samples(session, notes)
    if rig and any(is_same(session.seat, each) for each in rig.seat_names):
        rig = rig.for_seat(session.seat)
    lacks_eye = pl.col("gaze_yaw_deg").is_not_null() & pl.any_horizontal(pl.col(EYE_COLUMNS).is_null())
    if rig and (count := samples.select(lacks_eye.sum()).item()):
        notes.append(f"{count} samples lack the eyes' position, so their rays start at the design eye point")
    spans = _sample_spans(samples)
    first_s, last_s = float(spans.starts_s[0]), float(spans.ends_s[-1])

    added = [(each.text, first_s + each.at_s) for entry in study.entries(key) for each in entry.markers]
    rows = [(tidy(text), time_s) for text, time_s in session.markers.select("text", "time_s").iter_rows() if text]
    markers = pl.DataFrame(rows + added, MARKER_SCHEMA, orient="row").sort("time_s", maintain_order=True)
    if outside := (~markers["time_s"].is_between(first_s - LATE_MARKER_S, last_s + LATE_MARKER_S)).sum():
        notes.append(
            f"{outside} of its {len(markers)} markers lie outside its samples, whose time_s runs from {first_s:.1f} to"
            f" {last_s:.1f}"
        )
    phases = phase_table(markers, first_s, last_s)

    offsets = []
    for number, correction in enumerate(study.corrections, 1):
        if key.is_named(correction.session):
            with reported_as(f"{session.path}: corrections #{number} of the study", GazeError):
                offsets.append(measure_offset(correction, samples, markers, rig))
    samples, hits = _with_hits(corrected(samples, offsets) if offsets else samples, rig)

    excluded = []
    for exclusion in (each for each in study.exclusions if each.applies_to(key, participant)):
        if exclusion.phase:
            runs = [run for run in phases.iter_rows() if is_same(run[0], exclusion.phase)]
            excluded += [(start_s, end_s, exclusion.reason) for _, start_s, end_s in runs]
        elif (exclusion.start_s or 0) < last_s - first_s:
            excluded.append((*exclusion.on_clock(first_s, last_s), exclusion.reason))
        else:
            notes.append(f"an exclusion starts beyond its {last_s - first_s:.1f} s; count from its first sample")
    return PreparedSession(
        name=name or session.path.name,
        participant=participant,
        condition=condition,
        session=session,
        rig=rig,
        samples=samples,
        distances_mm=hits.distance_mm if hits else None,
        markers=markers,
        phases=phases,
        exclusions=pl.DataFrame(excluded, EXCLUSIONS, orient="row"),
        offsets=tuple(offsets),
        pictures=tuple(study.pictures_of(key)),
        sample_spans=spans,
        notes=tuple(notes),
    )


def _rig_in_study(session: Session, study: Study) -> Rig | None:
    rig = Rig.load(study.rig) if study.rig else session.rig
    if study.areas is None:
        return rig
    if rig is None:
        raise GazeError(f"{session.path}: holds no rig, but the study's areas need one; set rig in the study file")
    with reported_as(f"{session.path}: the study's areas do not fit its rig", GazeError):
        return rig_of(dict(rig) | {"areas": study.areas})


def _checked_samples(session: Session, notes: list[str]) -> pl.DataFrame:
    """In the order of time, whatever a spreadsheet has sorted them by."""
    samples = session.samples.drop_nulls("time_s")
    if len(samples) < 2:
        cause = "no times; stills have none, so track a video" if len(session.samples) > 1 else "under two samples"
        raise GazeError(f"{session.path}: has {cause}")
    if (np.diff(samples["time_s"].to_numpy()) <= 0).any():
        samples = samples.sort("time_s", maintain_order=True).filter(pl.col("time_s").is_first_distinct())
    if left_out := len(session.samples) - len(samples):
        if left_out > len(samples) / 10:
            raise GazeError(f"{session.path}: {left_out} rows lack or repeat a time_s; save it with all its decimals")
        notes.append(f"{left_out} rows that lack or repeat a time_s are left out")
    if (interval_s := float(np.median(np.diff(samples["time_s"].to_numpy())))) > MAX_INTERVAL_S:
        raise GazeError(f"{session.path}: its samples are {interval_s:g} s apart; time_s must be in seconds")
    for column, limit in MAX_MAGNITUDES.items():
        if (beyond := samples[column].abs() > limit).any():
            raise GazeError(f"{session.path}: {column} is {samples[column].filter(beyond)[0]:g}, beyond ±{limit}")
    return samples


def _sample_spans(samples: pl.DataFrame) -> Spans:
    time_s = samples["time_s"].to_numpy()
    return Spans(time_s, sample_ends_s(time_s, (samples["frame"].diff().shift(-1) > 1).fill_null(False).to_numpy()))


def _with_hits(samples: pl.DataFrame, rig: Rig | None) -> tuple[pl.DataFrame, Hits | None]:
    """Where there are no areas at all, each screen is one."""
    hits = hits_of(samples, rig) if rig else None
    if hits:
        samples = samples.with_columns(hit_columns(hits))
    if not (rig.areas if rig else samples["areas"].is_not_null().any()):
        samples = samples.with_columns(areas=_screen_name("") + pl.col("screen").cast(pl.String))
    return samples, hits


def _screen_name(number: object) -> str:
    return f"screen {number}"
