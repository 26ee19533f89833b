"""The report of an analysis: one HTML file, with the study's answers first and each session folded beneath them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import polars as pl

from cockpit_gaze.analysis import charts
from cockpit_gaze.analysis.charts import HeatMap, label
from cockpit_gaze.analysis.layout import Layout
from cockpit_gaze.analysis.phases import NO_PHASE
from cockpit_gaze.analysis.preparation import PreparedSession
from cockpit_gaze.analysis.session_report import (
    MAX_PHASES,
    MAX_ROWS,
    Formats,
    SessionReport,
    most_looked_at,
    omission_note,
    show_table,
)
from cockpit_gaze.analysis.study import Study
from cockpit_gaze.analysis.tables import ANALYSED, Tables, in_order
from cockpit_gaze.events.glances import BLINK_S, MIN_GLANCE_S
from cockpit_gaze.reports import ABSENT, Link, Report
from cockpit_gaze.rig import Array

MAX_CONDITIONS, MAX_LAYOUTS, MAX_EVENTS, PANELS_ACROSS = 6, 4, 3, 3
PHASE_MEASURES = {
    "transition_entropy_bits": "Transition entropy, bit",
    "stationary_entropy_bits": "Stationary entropy, bit",
    "mean_fixation_s": "Mean fixation, s",
    "blinks_per_min": "Blinks a minute",
    "pupil_mean_mm": "Pupil diameter, mm",
    "data_loss": "Data loss",
}
CREW_COLUMNS: Formats = {
    "recording": ("Recording", ""),
    "phase": ("Phase", ""),
    "area": ("Area", ""),
    "both_share": ("Both", ".1%"),
    "one_share": ("One", ".1%"),
    "neither_share": ("Neither", ".1%"),
    "measured_s": ("Both measured, s", ".1f"),
    "unknown_s": ("Unknown, s", ".1f"),
}
EVENT_COLUMNS: Formats = {
    "event": ("Event", ""),
    "area": ("Area", ""),
    "at_s": ("At, s", ".1f"),
    "first_look_s": ("First look, s", ".2f"),
    "first_look_unseen_s": ("Unseen before it, s", ".1f"),
}
INTERVALS = (
    "Small dots are participants, large ones are means, and bars are 95% confidence intervals over participants."
)


@dataclass
class _PooledMaps:
    """Of the sessions in one cockpit, by `_map_key`."""

    layout: Layout
    seat: str
    heat_maps: dict[tuple[str, str], HeatMap] = field(default_factory=dict)
    backdrops: dict[tuple[str, str], Array] = field(default_factory=dict)


def _map_key(condition: str | None, phase: str) -> tuple[str, str]:
    return (condition or "").casefold(), phase.casefold()


class StudyReport:
    """It draws each session as it comes, since the samples are not kept."""

    def __init__(self, study: Study) -> None:
        self._study = study
        self._parts: dict[str, Report] = {}
        self._pools: list[_PooledMaps] = []
        self._layout = Layout(None)  # the last session's, which usually serves the next

    def add(self, session: PreparedSession, tables: Mapping[str, pl.DataFrame]) -> list[str]:
        """Returns what is wrong with its screens' pictures."""
        if session.rig != self._layout.rig:
            self._layout = Layout(session.rig)
        layout, seat = self._layout, session.session.seat
        part = SessionReport(session, tables, layout, self._study.variables)
        self._parts[session.name] = part.report
        pool = next((each for each in self._pools if each.seat == seat and each.layout.is_like(layout)), None)
        if pool is None:
            self._pools.append(pool := _PooledMaps(layout, seat))
        for phase, heat_map in part.heat_maps.items():
            key = _map_key(session.condition, phase)
            pool.heat_maps[key] = pool.heat_maps[key] + heat_map if key in pool.heat_maps else heat_map
            if phase in part.backdrops:
                pool.backdrops.setdefault(key, part.backdrops[phase])
        return part.warnings

    def write(self, tables: Tables, problems: Sequence[str], path: Path) -> None:
        _StudyPage(self._study, tables, problems, self._pools, self._parts).write(path)


class _StudyPage(Report):
    def __init__(
        self,
        study: Study,
        tables: Tables,
        problems: Sequence[str],
        pools: Sequence[_PooledMaps],
        parts: Mapping[str, Report],
    ) -> None:
        sessions = tables.sessions.filter(status=ANALYSED)
        title = study.title or ("Gaze study" if len(parts) > 1 else f"Gaze in {sessions['session'][0]}")
        super().__init__(title, f"Analysed with the study file {study.path.name}" if study.path else "")
        self._tables = tables
        conditions: list[str | None] = [*in_order(sessions["condition"], study.conditions)]
        self._conditions = (conditions + [None] * sessions["condition"].has_nulls())[:MAX_CONDITIONS]
        phases = in_order(tables.phases.filter(pl.col("measured_s") > 0)["phase"], study.phases)
        self._all_phases = [each for each in phases if each != NO_PHASE] or phases
        self._phases, self._areas = self._all_phases[:MAX_PHASES], most_looked_at(tables.areas)

        if study.simulated:
            self.banner(
                "This study is simulated. Its people do not exist, and its figures say nothing about real ones."
            )
        self._headlines(sessions)
        if problems:
            self.section("Damaged or missing")
            self.bullets([*problems[:MAX_ROWS], *[f"and {len(problems) - MAX_ROWS} more"] * (len(problems) > MAX_ROWS)])
        if len(parts) == 1:
            self.include(*parts.values())
            self._own_events()
        elif self._phases:
            self._heat_maps(pools)
            for seat in sessions["seat"].unique(maintain_order=True):
                self._comparison(seat, sessions["participant"].null_count())
        if len(tables.crews):
            self.section(
                "Two seats", "The share of the time, while both gazes were measured, in which each area was looked at."
            )
            show_table(self, tables.crews.filter(pl.col("area").is_in(self._areas)), CREW_COLUMNS, "crews.csv")
        if len(tables.sessions) > 1:
            self._sessions(parts)
        self._definitions(study)

    def _headlines(self, sessions: pl.DataFrame) -> None:
        analysed_s, measured_s = (float(self._tables.phases[name].sum()) for name in ("duration_s", "measured_s"))
        left_out = len(self._tables.sessions) - len(sessions)

        def named_or_counted(column: str) -> str:
            names = in_order(sessions[column])
            return label(names[0]) if len(names) == 1 else str(len(names) or ABSENT)

        self.tiles(
            {
                "Sessions": f"{len(sessions)}" + f" ({left_out} more left out)" * bool(left_out),
                "Participants": named_or_counted("participant"),
                "Conditions": named_or_counted("condition"),
                "Time analysed": f"{analysed_s / 60:.1f} min" if analysed_s >= 120 else f"{analysed_s:.1f} s",
                "Data loss": f"{max(1 - measured_s / analysed_s, 0):.1%}" if analysed_s else ABSENT,
            }
        )

    def _heat_maps(self, pools: Sequence[_PooledMaps]) -> None:
        self.section("Where the gaze went")
        for pool in pools[:MAX_LAYOUTS]:
            cells = {
                " · ".join(label(each) for each in (pool.seat, phase, condition) if each): _map_key(condition, phase)
                for phase in self._phases
                for condition in self._conditions
            }
            if not any(key in pool.heat_maps for key in cells.values()):
                continue
            bounds_deg = charts.map_bounds_deg(pool.layout, list(pool.heat_maps.values()))
            caption = (
                "The cockpit as seen from the design eye point, with the gaze of all sessions pooled. Each map is"
                " scaled to its own peak."
            )
            columns = min(len(cells), 3 if len(self._conditions) % 3 == 0 else 2)
            with self.figure(caption + omission_note(self._phases, self._all_phases, "phases")) as figure:
                grid = charts.map_grid(figure, -(-len(cells) // columns), columns, bounds_deg)
                for axes, (title, key) in zip(grid.flat, cells.items(), strict=False):
                    title += " (no data)" * (key not in pool.heat_maps)
                    charts.draw_layout(axes, title, pool.layout, bounds_deg, pool.backdrops.get(key))
                    if key in pool.heat_maps:
                        charts.draw_heat_map(axes, pool.heat_maps[key], bounds_deg)
        if len(pools) > MAX_LAYOUTS:
            self.paragraph(f"These are {MAX_LAYOUTS} of {len(pools)} cockpits. Each session has its own maps below.")

    def _comparison(self, seat: str | None, unnamed: int) -> None:
        means, people, differences = (
            each.filter(pl.col("seat").eq_missing(seat))
            for each in (self._tables.conditions, self._tables.participants, self._tables.differences)
        )
        heading = "Conditions compared" if len(self._conditions) > 1 else "Over participants"
        self.section(heading + f": {seat}" * bool(seat), "Cells with too little data are left out.")
        if unnamed:
            self.paragraph(f"{unnamed} of the sessions name no participant, and each counts as another person.")
        share = pl.col("measure") == "dwell_share"
        if self._areas:
            by_phase = {phase: share & (pl.col("phase") == phase) for phase in self._phases}
            self._intervals(
                f"Dwell share in each phase. {INTERVALS}", by_phase, "area", self._areas, means, people, True
            )
            self._dwell_table(means.filter(share), differences.filter(share))
        of_phases = {
            title: pl.col("area").is_null() & (pl.col("measure") == name) for name, title in PHASE_MEASURES.items()
        }
        self._intervals("Measures of whole phases.", of_phases, "phase", self._phases, means, people, False)
        events = (
            people.drop_nulls("event").group_by("event", "phase", maintain_order=True).agg(n=pl.n_unique("participant"))
        )
        events = events.filter(pl.col("n") > 1).sort("n", descending=True, maintain_order=True).head(MAX_EVENTS)
        after = {
            f"{label(event)}, in {label(phase)}": (pl.col("event") == event) & (pl.col("phase") == phase)
            for event, phase, _ in events.iter_rows()
        }
        if after:
            caption = (
                "Time to the first look after the commonest events, in seconds. Those who never looked are left out."
            )
            self._intervals(caption, after, "area", self._areas, means, people, False)

    def _intervals(
        self,
        caption: str,
        panels: Mapping[str, pl.Expr],
        by: str,
        rows: Sequence[str],
        means: pl.DataFrame,
        people: pl.DataFrame,
        same_scale: bool,
    ) -> None:
        across = min(len(panels), PANELS_ACROSS)
        down = -(-len(panels) // across)
        height_in = 0.4 + down * (0.75 + len(rows) * (0.14 + 0.09 * len(self._conditions)))
        with self.figure(caption, height_in) as figure:
            grid = figure.subplots(down, across, sharex=same_scale, sharey=True, squeeze=False).ravel()
            for axes, (title, chosen) in zip(grid, panels.items(), strict=False):
                charts.draw_intervals(axes, rows, by, self._conditions, means.filter(chosen), people.filter(chosen))
                axes.set_title(label(title, 60), loc="left")
            for axes, chosen in zip(grid, panels.values(), strict=False):
                shown = people.filter(
                    pl.any_horizontal(panels.values()) if same_scale else chosen, pl.col(by).is_in(rows)
                )
                charts.limit_to_values(axes, shown["value"].to_numpy())
            for axes in grid[len(panels) :]:
                axes.set_axis_off()
            if any(self._conditions):
                names = [label(each or "no condition") for each in self._conditions]
                figure.legend(grid[0].lines[1::2], names, loc="outside upper right", ncols=len(names))

    def _dwell_table(self, means: pl.DataFrame, differences: pl.DataFrame) -> None:
        def text(row: Mapping[str, Any], centre: str, sign: str) -> str:
            low, high, count = row["ci_low"], row["ci_high"], row["participants"]
            interval = "no interval" if low is None else f"{100 * low:.1f} to {100 * high:.1f}"
            return f"{100 * row[centre]:{sign}.1f} ({interval}), n\N{NO-BREAK SPACE}=\N{NO-BREAK SPACE}{count}"

        def cells(table: pl.DataFrame, centre: str, sign: str) -> dict[tuple[str | None, ...], str]:
            return {(row["phase"], row["area"], row["condition"]): text(row, centre, sign) for row in table.to_dicts()}

        levels, changes = cells(means, "mean", ""), cells(differences, "difference", "+")
        compared = [each for each in self._conditions if each in differences["condition"]]
        header = [f"{each or 'Dwell share'}, %" for each in self._conditions]
        header += [f"{each} \N{MINUS SIGN} {differences['baseline'][0]}, points" for each in compared]
        rows = (
            [
                *(phase, area),
                *(levels.get((phase, area, each), "too little data") for each in self._conditions),
                *(changes.get((phase, area, each)) for each in compared),
            ]
            for phase in self._phases
            for area in self._areas
        )
        table = Report("Dwell shares and their differences, as a table")
        table.table(["Phase", "Area", *header], rows, left_columns=2)
        self.fold(table, f"dwell-{len(self._blocks)}")

    def _own_events(self) -> None:
        if len(events := self._tables.events.filter(pl.col("area").is_in(self._areas))):
            self.section(
                "First looks after events", "A dash means that no glance came before the event's next time, or the end."
            )
            show_table(self, events, EVENT_COLUMNS, "events.csv")

    def _sessions(self, parts: Mapping[str, Report]) -> None:
        self.section("Sessions")
        anchors = {name: f"session-{number}" for number, name in enumerate(parts, 1)} if len(parts) > 1 else {}
        rows = (
            [
                Link(row["session"], anchors[row["session"]]) if row["session"] in anchors else row["session"],
                *(row["participant"], row["condition"], ": ".join(filter(None, (row["status"], row["remarks"])))),
                None if row["analysed_s"] is None else f"{row['analysed_s'] / 60:.1f}",
                None if row["data_loss"] is None else f"{row['data_loss']:.1%}",
            ]
            for row in self._tables.sessions.iter_rows(named=True)
        )
        self.table(["Session", "Participant", "Condition", "Status", "Minutes", "Data loss"], rows, left_columns=4)
        for name, anchor in anchors.items():
            self.fold(parts[name], anchor)

    def _definitions(self, study: Study) -> None:
        self.section("Definitions")
        self.bullets(
            [
                "Dwell is the time in which the gaze was measured to be on an area, and its share is of all the time"
                " in which gaze was measured. Where areas overlap, the gaze is on each.",
                f"A glance lasts at least {MIN_GLANCE_S} s. A loss of gaze of up to {BLINK_S} s, or a look away of"
                f" under {MIN_GLANCE_S} s, does not end it. One that crosses a phase's edge is cut there, and counts"
                " in both.",
                "A transition leads from one glance to the next at another area, with each sample on its smallest"
                " area.",
                f"A phase has too little data if gaze was measured for under {study.min_measured_share:.0%} of it, or"
                " for under a second.",
                "The CSV files beside this report hold every figure, and further measures.",
            ]
        )
