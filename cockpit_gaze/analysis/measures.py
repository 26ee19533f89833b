"""One session's rows of each table. `docs/analysis-measures.md` defines the measures."""

from functools import cached_property

import numpy as np
import polars as pl

from cockpit_gaze.analysis.preparation import LATE_MARKER_S, Attention, PreparedSession
from cockpit_gaze.analysis.spans import Spans, index_ranges
from cockpit_gaze.api.sample import LIST_SEPARATOR
from cockpit_gaze.events.glances import MIN_GLANCE_S, ROUNDING_S, is_glance
from cockpit_gaze.rig import Array

OK, TOO_LITTLE, NO_DATA = "ok", "too little data", "no data"
MIN_MEASURED_S = 1.0
MIN_TRANSITIONS, MIN_TRANSITIONS_PER_AREA = 10, 2  # with fewer, an entropy comes out too low

Columns = dict[str, Array]


def quality(measured_s: Array, whole_s: Array, min_share: float, min_s: float = MIN_MEASURED_S) -> Array:
    enough = measured_s + ROUNDING_S >= np.maximum(min_share * whole_s, min_s)
    return np.where(enough, OK, np.where(measured_s > 0, TOO_LITTLE, NO_DATA))


def ratio(a: Array, b: Array) -> Array:
    """NaN where there is nothing to divide by."""
    return a / np.where(b > 0, b, np.nan)


def measure_columns(measures: Columns, measured_s: Array) -> pl.DataFrame:
    """With null for NaN, and in each row in which no gaze was measured."""
    return pl.DataFrame(measures, nan_to_null=True).select(pl.when(pl.Series(measured_s > 0)).then(pl.all()))


class SessionMeasures:
    """Times in the tables count from the session's first sample."""

    def __init__(self, session: PreparedSession, min_measured_share: float) -> None:
        self._session, self._phases, self._min_share = session, session.analysed, min_measured_share
        self._duration_s = self._phases.time_s(self._phases.pieces)
        runs = session.phases.group_by("phase").agg((pl.col("end_s") - pl.col("start_s")).sum())
        self._ran_s = np.array([*map(dict(runs.iter_rows()).get, self._phases.names)], float)  # also unrecorded
        self._measured_s = self._phases.time_s(session.measured)
        self._quality = quality(self._measured_s, self._duration_s, min_measured_share)
        self._names = pl.Series("area", list(session.attention), pl.String)
        self._kinds = pl.Series("kind", ["area"] * len(session.areas) + ["group"] * len(session.groups), pl.String)

    def tables(self) -> dict[str, pl.DataFrame]:
        makers = self.areas, self.phases, self.transitions, self.glances, self.fixations, self.events
        return {make.__name__: make() for make in makers}

    def areas(self) -> pl.DataFrame:
        """A row for each phase and each area or group, also where it was never looked at."""
        fixations, members = self._session.fixations, self._session.members
        texts, codes = np.unique(fixations["areas"].fill_null("").to_numpy().astype(str), return_inverse=True)
        sets = [set(text.split(LIST_SEPARATOR)) for text in texts]
        rows = []
        for name, attention in self._session.attention.items():
            fixated = np.array([not each.isdisjoint(members[name]) for each in sets], bool)[codes]
            rows.append(self._area_columns(attention) | self._fixation_columns(fixated))
        return self._area_table(rows, self._names, self._kinds)

    def unvisited_area(self) -> pl.DataFrame:
        """The rows that an area would have in `areas` if it was never looked at, without its name."""
        return self._area_table([self._unvisited], pl.Series("area", [None], pl.String), pl.Series("kind", ["area"]))

    @cached_property
    def _unvisited(self) -> Columns:
        never = Attention(*[Spans.covering([])] * 2)
        return self._area_columns(never) | self._fixation_columns(np.zeros(len(self._session.fixations), bool))

    def _area_table(self, rows: list[Columns], names: pl.Series, kinds: pl.Series) -> pl.DataFrame:
        phases, areas = np.indices((len(self._phases.names), len(rows))).reshape(2, -1)
        columns = {name: np.array([row[name] for row in rows]).T.ravel() for name in self._unvisited}
        return pl.DataFrame([self._phases.named(phases), names.gather(areas)]).with_columns(
            *measure_columns(columns, self._measured_s[phases]).cast({"glances": pl.Int64, "fixations": pl.Int64}),
            kinds.gather(areas),
            measured_s=self._measured_s[phases],
            quality=pl.Series(self._quality[phases], dtype=pl.String),
        )

    def _area_columns(self, attention: Attention) -> Columns:
        phases = self._phases
        parts, _, pieces = attention.glances.intersect(phases.pieces)
        glances, pieces = parts[counted := is_glance(parts.lengths_s)], pieces[counted]
        own = phases.phase_of_piece[pieces]
        count, dwell_s = phases.total(own), phases.time_s(attention.dwell)
        first_s = -phases.largest(own, -glances.starts_s)
        wait_s = -phases.largest(own, phases.zero_s[pieces] - glances.starts_s) + 0.0
        seen, seen_in = phases.cut(self._session.seen)
        seen_s = phases.total(seen_in, (np.fmin(seen.ends_s, first_s[seen_in]) - seen.starts_s).clip(0))
        certainly, possibly = (phases.cut(each - attention.glances) for each in (self._session.seen, phases.pieces))
        return {
            "dwell_s": dwell_s,
            "dwell_share": ratio(dwell_s, self._measured_s),
            "glances": count,
            "first_look_s": wait_s,
            "first_look_unseen_s": (np.where(count > 0, wait_s, self._ran_s) - seen_s).round(6).clip(0) + 0.0,
            "glances_per_min": ratio(60 * count, self._measured_s),
            "mean_glance_s": ratio(phases.total(own, glances.lengths_s), count),
            "longest_glance_s": phases.largest(own, glances.lengths_s),
            "longest_unattended_s": np.nan_to_num(phases.largest(certainly[1], certainly[0].lengths_s)),
            "longest_unattended_at_most_s": np.nan_to_num(phases.largest(possibly[1], possibly[0].lengths_s)),
        }

    def _fixation_columns(self, chosen: Array) -> Columns:
        chosen = chosen & (self._session.fixation_phases >= 0)
        lengths_s = (self._session.fixations["end_s"] - self._session.fixations["start_s"]).to_numpy()[chosen]
        count = self._phases.total(own := self._session.fixation_phases[chosen])
        return {"fixations": count, "mean_fixation_s": ratio(self._phases.total(own, lengths_s), count)}

    def phases(self) -> pl.DataFrame:
        session, phases = self._session, self._phases
        eyes_seen_s = self._measured_s + phases.time_s(session.closed)
        blinks = phases.total((own := phases.at(session.blinks.starts_s))[own >= 0])
        pupil_mm = session.samples["pupil_diameter_mm"].to_numpy()
        own = np.where(session.has_gaze & (pupil_mm > 0), phases.at(session.sample_spans.starts_s), -1)
        pupil_mm, own = pupil_mm[own >= 0], own[own >= 0]
        mean_mm = ratio(phases.total(own, pupil_mm), phases.total(own))
        measures = {
            "off_areas_share": ratio(phases.time_s(session.measured - session.on_any_area), self._measured_s),
            "blinks": blinks,
            "blinks_per_min": ratio(60 * blinks, eyes_seen_s),
            "pupil_mean_mm": mean_mm,
            "pupil_sd_mm": np.sqrt(ratio(phases.total(own, (pupil_mm - mean_mm[own]) ** 2), phases.total(own) - 1)),
            **self._fixation_columns(np.ones(len(session.fixations), bool)),
            **self._entropies(),
        }
        runs = session.phases.group_by("phase").agg(runs=pl.len().cast(pl.Int64), start_s=pl.min("start_s"))
        has_too_few = pl.col("transitions") < pl.max_horizontal(
            MIN_TRANSITIONS, MIN_TRANSITIONS_PER_AREA * pl.col("areas_visited")
        )
        return (
            pl.DataFrame({"phase": pl.Series(phases.names, dtype=pl.String)})
            .join(runs, "phase", maintain_order="left")
            .with_columns(
                pl.col("start_s") - session.start_s,
                pl.Series("duration_s", self._duration_s),
                pl.Series("measured_s", self._measured_s),
                pl.Series("data_loss", np.maximum(1 - ratio(self._measured_s, self._duration_s), 0), nan_to_null=True),
                *measure_columns(measures, self._measured_s),
                quality=pl.Series(self._quality, dtype=pl.String),
            )
            .with_columns(
                entropy_quality=pl.when(has_too_few & (pl.col("quality") == OK))
                .then(pl.lit(TOO_LITTLE))
                .otherwise("quality")
            )
        )

    def _entropies(self) -> Columns:
        """Stationary and transition entropy, from the observed shares of glances and of transitions."""

        def bits(share: pl.Expr) -> pl.Expr:
            return (1 / share).log(2).mean()  # the mean over single observations weights each kind by its share

        in_phase, from_area = pl.len().over("phase"), pl.len().over("phase", "from_area")
        glances = self._scan.with_columns(share=pl.len().over("phase", "area") / in_phase)
        moves = self._moves.with_columns(share=pl.len().over("phase", "from_area", "to_area") / from_area)
        table = pl.DataFrame({"phase": pl.Series(self._phases.names, dtype=pl.String)})
        for part in (
            glances.group_by("phase").agg(
                areas_visited=pl.n_unique("area"), stationary_entropy_bits=bits(pl.col("share"))
            ),
            moves.group_by("phase").agg(transitions=pl.len(), transition_entropy_bits=bits(pl.col("share"))),
        ):
            table = table.join(part, "phase", "left", maintain_order="left")
        table = table.with_columns(pl.col("areas_visited", "transitions").fill_null(0).cast(pl.Int64))
        return {each.name: each.to_numpy() for each in table.drop("phase")}

    def _in_phases(self, glances: pl.DataFrame) -> pl.DataFrame:
        """The parts of the glances that count in each piece of a phase. Glances at different areas may overlap."""
        pieces = self._phases.pieces
        firsts = np.searchsorted(pieces.ends_s, glances["start_s"].to_numpy(), "right")
        stops = np.searchsorted(pieces.starts_s, glances["end_s"].to_numpy())
        rows, own = index_ranges(firsts, np.maximum(stops - firsts, 0))
        parts = glances[rows]
        starts_s = np.maximum(parts["start_s"].to_numpy(), pieces.starts_s[own])
        ends_s = np.minimum(parts["end_s"].to_numpy(), pieces.ends_s[own])
        return (
            parts.with_columns(
                self._phases.named(self._phases.phase_of_piece[own]),
                start_s=starts_s,
                end_s=ends_s,
                whole_s=pl.col("end_s") - pl.col("start_s"),
            )
            .filter(is_glance(ends_s - starts_s))
            .sort("start_s", maintain_order=True)
        )

    @cached_property
    def _scan(self) -> pl.DataFrame:
        return self._in_phases(self._session.scan)

    @cached_property
    def _moves(self) -> pl.DataFrame:
        """From each glance to the next at another area, unless a phase's edge or a long loss of gaze lies between."""
        unbroken = self._session.seen.index_at(self._scan["start_s"].to_numpy() + MIN_GLANCE_S / 2)
        scan = self._scan.select("phase", from_area=pl.col("area").shift(), to_area="area", stretch=unbroken)
        return scan.filter(pl.col("stretch") == pl.col("stretch").shift(), pl.col("from_area") != pl.col("to_area"))

    def transitions(self) -> pl.DataFrame:
        areas, phases = pl.Enum(self._session.areas), pl.Enum(self._phases.names)
        counts = self._moves.group_by("phase", "from_area", "to_area").agg(count=pl.len().cast(pl.Int64))
        return counts.sort(pl.col("phase").cast(phases), pl.col("from_area", "to_area").cast(areas)).with_columns(
            probability=pl.col("count") / pl.col("count").sum().over("phase", "from_area")
        )

    def glances(self) -> pl.DataFrame:
        parts = self._in_phases(self._session.glances)
        measured_s = self._session.measured.covered_s(parts["start_s"].to_numpy(), parts["end_s"].to_numpy())
        return parts.select(
            "phase",
            "area",
            kind=pl.col("area").replace_strict(self._names, self._kinds, return_dtype=pl.String),
            **self._times(),
            measured_s=measured_s,
            whole_s="whole_s",
        )

    def fixations(self) -> pl.DataFrame:
        analysed = self._session.fixation_phases >= 0
        return self._session.fixations.filter(analysed).select(
            self._phases.named(self._session.fixation_phases[analysed]),
            *(column.alias(name) for name, column in self._times().items()),
            pl.exclude("start_s", "end_s", "^eye_.*$"),
        )

    def _times(self) -> dict[str, pl.Expr]:
        start_s, end_s, zero_s = pl.col("start_s"), pl.col("end_s"), self._session.start_s
        return {"start_s": start_s - zero_s, "end_s": end_s - zero_s, "duration_s": end_s - start_s}

    def events(self) -> pl.DataFrame:
        """For each event and area, the wait for a glance, until the same event comes again or the session ends."""
        session = self._session
        events = session.events.select(
            "time_s",
            event="text",
            occurrence=pl.int_range(1, pl.len() + 1).over("text"),
            until_s=pl.col("time_s").shift(-1).over("text").fill_null(session.end_s),
        )
        # One that came just before the first sample, or the first phase, belongs to the start.
        events = events.filter(pl.col("time_s") >= session.start_s - LATE_MARKER_S)
        phases = self._phases.at(events["time_s"].to_numpy().clip(max(session.start_s, session.phases["start_s"][0])))
        events = events.filter(phases >= 0).with_columns(self._phases.named(phases[phases >= 0]))
        at_s, until_s = events["time_s"].to_numpy(), events["until_s"].to_numpy()
        looks_s = np.full((len(events), len(self._names)), np.nan)
        for column, attention in zip(looks_s.T, session.attention.values(), strict=True):
            glances = (parts := attention.glances - session.excluded)[is_glance(parts.lengths_s)]
            first = np.searchsorted(glances.ends_s, at_s + MIN_GLANCE_S - ROUNDING_S)
            starts_s = np.maximum(np.append(glances.starts_s, np.inf)[first], at_s)
            column[:] = np.where(starts_s < until_s, starts_s, np.nan)
        rows, areas = np.indices(looks_s.shape).reshape(2, -1)
        at_s, ends_s = at_s[rows], np.fmin(looks_s.ravel(), until_s[rows])
        seen_s = self._session.seen.covered_s(at_s, ends_s)
        return events[rows].select(
            "phase",
            "event",
            "occurrence",
            pl.col("time_s").alias("at_s") - session.start_s,
            self._names.gather(areas),
            self._kinds.gather(areas),
            first_look_s=pl.Series(looks_s.ravel() - at_s, nan_to_null=True),
            first_look_unseen_s=np.maximum(ends_s - at_s - seen_s, 0),
            quality=pl.Series(quality(seen_s, ends_s - at_s, self._min_share, 0), dtype=pl.String),
        )
