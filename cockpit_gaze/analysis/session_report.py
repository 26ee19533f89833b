"""One session's part of the report."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import takewhile

import numpy as np
import polars as pl

from cockpit_gaze.analysis import charts
from cockpit_gaze.analysis.charts import HeatMap
from cockpit_gaze.analysis.layout import Layout
from cockpit_gaze.analysis.measures import OK
from cockpit_gaze.analysis.preparation import PreparedSession
from cockpit_gaze.analysis.study import is_same
from cockpit_gaze.analysis.variables import trace
from cockpit_gaze.api import Status
from cockpit_gaze.reports import Report, Shaded
from cockpit_gaze.rig import Array
from cockpit_gaze.screen_pictures import ScreenPictures
from cockpit_gaze.sessions.rays import rays_of

MAX_AREAS, MAX_PHASES, MAX_VARIABLES, MAX_ROWS = 16, 6, 4, 120  # that are shown; the CSV files have all
SCAN_FIXATIONS = 30

Formats = Mapping[str, tuple[str, str]]
"""By column: its heading, and the format of its cells."""

PHASE_COLUMNS: Formats = {
    "phase": ("Phase", ""),
    "duration_s": ("Lasted, s", ".1f"),
    "data_loss": ("Data loss", ".1%"),
    "off_areas_share": ("On no area", ".1%"),
    "transitions": ("Transitions", ""),
    "stationary_entropy_bits": ("Stationary entropy, bit", ".2f"),
    "transition_entropy_bits": ("Transition entropy, bit", ".2f"),
    "blinks_per_min": ("Blinks a minute", ".1f"),
    "pupil_mean_mm": ("Pupil, mm", ".2f"),
}
AREA_COLUMNS: Formats = {
    "phase": ("Phase", ""),
    "area": ("Area", ""),
    "dwell_s": ("Dwell, s", ".1f"),
    "dwell_share": ("Dwell share", ".1%"),
    "glances": ("Glances", ""),
    "mean_glance_s": ("Mean glance, s", ".2f"),
    "longest_unattended_s": ("Longest unattended, s", ".1f"),
    "first_look_s": ("First look, s", ".2f"),
    "fixations": ("Fixations", ""),
}
VARIABLE_COLUMNS: Formats = {
    "phase": ("Phase", ""),
    "variable": ("Variable", ""),
    **{name: (name.capitalize(), ".5g") for name in ("mean", "min", "max")},
    "missing_s": ("Missing, s", ".1f"),
    "gaps": ("Gaps", ""),
    "gap_causes": ("Causes", ""),
}


def show_table(report: Report, table: pl.DataFrame, formats: Formats, file: str) -> None:
    """A row that rests on too little data says so in a last column."""
    if "kind" in table.columns:
        table = table.with_columns(area=pl.when(kind="group").then(pl.col("area") + " (group)").otherwise("area"))
    if "quality" in table.columns and (table["quality"] != OK).any():
        table, formats = table.with_columns(pl.col("quality").replace(OK, "")), {**formats, "quality": ("Caution", "")}
    rows = (
        [_cell(row[name], spec, name.endswith("share")) for name, (_, spec) in formats.items()]
        for row in table.head(MAX_ROWS).iter_rows(named=True)
    )
    texts = len(list(takewhile(lambda name: table.schema[name] == pl.String, formats)))
    report.table([heading for heading, _ in formats.values()], rows, left_columns=texts)
    if len(table) > MAX_ROWS:
        report.paragraph(f"These are the first {MAX_ROWS} of {len(table)} rows; {file} has all.")


def _cell(value: object, spec: str, is_share: bool) -> object:
    if value is None:
        return None
    return Shaded(format(value, spec), value) if is_share and isinstance(value, float) else format(value, spec)


def most_looked_at(areas: pl.DataFrame) -> list[str]:
    """The areas and groups with the most dwell, in their own order."""
    dwell = areas.group_by("area", maintain_order=True).agg(pl.sum("dwell_s"))
    return dwell.filter(pl.col("dwell_s").rank("ordinal", descending=True) <= MAX_AREAS)["area"].to_list()


def omission_note(shown: Sequence[object], whole: Sequence[object], things: str) -> str:
    """A sentence for a caption, if the figure leaves some out."""
    return f" It shows {len(shown)} of {len(whole)} {things}." * (len(shown) < len(whole))


class SessionReport:
    """Keep only its `report`, which does not hold the samples."""

    def __init__(
        self, session: PreparedSession, tables: Mapping[str, pl.DataFrame], layout: Layout, variables: Sequence[str]
    ) -> None:
        self.report = Report(", ".join(filter(None, (session.name, session.participant, session.condition))))
        self._session, self._layout = session, layout
        phases = tables["phases"].filter(pl.col("measured_s") > 0)
        longest = phases.filter(pl.col("duration_s").rank("ordinal", descending=True) <= MAX_PHASES)["phase"]
        self.heat_maps = self._heat_maps(longest)
        with ScreenPictures(replace(session.session, rig=session.rig), session.pictures) as pictures:
            self.warnings, self.backdrops = pictures.warnings, self._backdrops(longest, pictures)
        areas = most_looked_at(tables["areas"])
        self._timeline(areas, variables)
        if self.heat_maps:
            self._maps(omission_note(list(longest), list(phases["phase"]), "phases"))
        self._tables(tables, longest, areas)

    def _backdrops(self, phases: Iterable[str], pictures: ScreenPictures) -> dict[str, Array]:
        """By phase, the screens' pictures from the middle of its longest run."""
        rig, analysed, backdrops = self._session.rig, self._session.analysed, {}
        for phase in phases if rig and rig.screens else ():
            pieces = analysed.pieces[analysed.phase_of_piece == analysed.names.index(phase)]
            middle_s = (pieces.starts_s + pieces.lengths_s / 2)[pieces.lengths_s.argmax()]
            found = {screen: pictures.at(screen, middle_s) for screen in pictures.screens}
            if shown := {screen: picture for screen, picture in found.items() if picture is not None}:
                backdrops[phase] = self._layout.backdrop(shown)
        return backdrops

    def _timeline(self, areas: Sequence[str], variables: Sequence[str]) -> None:
        session = self._session
        self.report.section("Timeline")
        for sentence in filter(None, self._remarks()):
            self.report.paragraph(sentence)
        caption = "Bands are phases, dotted lines are events, hatching is excluded time, and grey is missing data."
        with self.report.figure(caption + omission_note(areas, list(session.attention), "areas")) as figure:
            recorded, edges_s = session.session.variables.drop("time_s").columns, charts.timeline_edges_s(session)
            traced = [name for name in recorded if any(is_same(name, each) for each in variables)] or recorded
            traces = {name: trace(session, name, edges_s) for name in traced[: len(variables) or MAX_VARIABLES]}
            charts.draw_timeline(figure, session, areas, traces)

    def _tables(self, tables: Mapping[str, pl.DataFrame], phases: Iterable[str], areas: Sequence[str]) -> None:
        self.report.section("Phases")
        lacks_entropy = (pl.col("quality") == OK) & (pl.col("entropy_quality") != OK)
        caution = pl.when(lacks_entropy).then(pl.lit("too few transitions for entropy")).otherwise("quality")
        show_table(self.report, tables["phases"].with_columns(quality=caution), PHASE_COLUMNS, "phases.csv")
        self.report.section("Areas")
        show_table(self.report, tables["areas"], AREA_COLUMNS, "areas.csv")
        if len(tables["transitions"]):
            self.report.section(
                "Transitions", "How often a glance at the row's area was followed by one at the column's."
            )
            for phase in phases:
                self._transition_matrix(phase, tables["transitions"].filter(phase=phase), areas)
        if len(tables["variables"]):
            self.report.section("Flight data")
            show_table(self.report, tables["variables"], VARIABLE_COLUMNS, "variables.csv")

    def _remarks(self) -> Iterable[str]:
        session, zero_s = self._session, self._session.start_s
        yield session.session.notes and f"Notes: {session.session.notes}"
        for each in session.offsets:
            yield (
                f"Corrected from {each.start_s - zero_s:.1f} to {each.end_s - zero_s:.1f} s by {each.yaw_deg:+.2f}° of"
                f" yaw and {each.pitch_deg:+.2f}° of pitch ({each.source})."
            )
        for start_s, end_s, reason in session.exclusions.head(MAX_ROWS).iter_rows():
            yield f"Excluded from {start_s - zero_s:.1f} to {end_s - zero_s:.1f} s: {reason}"

    def _heat_maps(self, shown: Iterable[str]) -> dict[str, HeatMap]:
        session = self._session
        places_deg = self._layout.places_deg(*session.rays, session.distances_mm)
        phases = np.where(session.has_gaze, session.analysed.at(session.sample_spans.starts_s), -1)
        chosen = {phase: phases == session.analysed.names.index(phase) for phase in shown}
        return {
            phase: HeatMap.of(places_deg[own], session.sample_spans.lengths_s[own]) for phase, own in chosen.items()
        }

    def _maps(self, remark: str) -> None:
        session, layout = self._session, self._layout
        self.report.section("Heat maps and scan paths")
        bounds_deg, fixations = charts.map_bounds_deg(layout, list(self.heat_maps.values())), session.fixations
        caption = (
            f"Left: all the gaze of each phase. Right: its first {SCAN_FIXATIONS} fixations, from yellow to red; a"
            f" longer one is larger.{remark}"
        ) + " The displays are as they were in the middle of the phase." * bool(self.backdrops)
        with self.report.figure(caption) as figure:
            grid = charts.map_grid(figure, len(self.heat_maps), 2, bounds_deg)
            for (left, right), (phase, heat_map) in zip(grid, self.heat_maps.items(), strict=True):
                for axes, title in (left, charts.label(phase)), (right, ""):
                    charts.draw_layout(axes, title, layout, bounds_deg, self.backdrops.get(phase))
                charts.draw_heat_map(left, heat_map, bounds_deg)
                own = np.flatnonzero(session.fixation_phases == session.analysed.names.index(phase))[:SCAN_FIXATIONS]
                rays = rays_of(fixations[own].with_columns(status=pl.lit(Status.OK.value)))
                lengths_s = (fixations[own, "end_s"] - fixations[own, "start_s"]).to_numpy()
                joined = np.diff(session.seen.index_at(session.fixation_middles_s[own]), prepend=-2) == 0
                charts.draw_scan_path(right, layout.places_deg(*rays), lengths_s, joined)

    def _transition_matrix(self, phase: str, transitions: pl.DataFrame, areas: Sequence[str]) -> None:
        cells = {
            (a, b): Shaded(str(n), p)
            for a, b, n, p in transitions.select("from_area", "to_area", "count", "probability").iter_rows()
        }
        if visited := [area for area in areas if any(area in pair for pair in cells)]:
            self.report.table([phase, *visited], ([a, *(cells.get((a, b), "") for b in visited)] for a in visited))
