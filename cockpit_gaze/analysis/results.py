"""Analyses one session after another, so that memory hardly grows, and names what is wrong or missing."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from itertools import combinations
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

import polars as pl

from cockpit_gaze.analysis.comparison import SeatGaze, crew_table
from cockpit_gaze.analysis.inputs import SessionReader, find_sessions
from cockpit_gaze.analysis.measures import NO_DATA, OK, SessionMeasures
from cockpit_gaze.analysis.phases import NO_PHASE, WHOLE_SESSION
from cockpit_gaze.analysis.preparation import PreparedSession, identify, key_of, prepare
from cockpit_gaze.analysis.study import SessionKey, Study, find_study, is_same
from cockpit_gaze.analysis.tables import ANALYSED, EXCLUDED, FAILED, SESSIONS, Tables, in_order
from cockpit_gaze.analysis.variables import variable_measures
from cockpit_gaze.errors import GazeError
from cockpit_gaze.files import PathName, as_path, make_private_folder
from cockpit_gaze.outputs import Kind, check_outputs
from cockpit_gaze.rig import Rig
from cockpit_gaze.sessions.reading import Session
from cockpit_gaze.tasks import Progress, unshown

if TYPE_CHECKING:
    from cockpit_gaze.analysis.report import StudyReport

REPORT = "report.html"
MAX_ROWS = 2_000_000  # of one session's phases and events, times its areas
MAX_NAMED = 5  # in one sentence


@dataclass(frozen=True, eq=False)
class Analysis(Tables):
    study: Study
    problems: tuple[str, ...]
    """Sentences that name what is damaged, missing or left out."""


def analyse(
    inputs: PathName | Session | Iterable[PathName | Session],
    out: PathName | None = None,
    *,
    rig: PathName | Rig | None = None,
    study: PathName | Study | None = None,
    profile: PathName | None = None,
    overwrite: bool = False,
    progress: Progress = unshown,
) -> Analysis:
    """Analyses recordings, folders of them, CSV files of `track` or `export`, or sessions that have been read.

    With `out`, it writes the tables and `report.html` into that folder. Without `study`, the `study.toml` beside the
    sessions is used, if there is one. A session that cannot be analysed is named in `problems`, unless none can be.
    `profile` is for a recording that has only pictures, which are then tracked.
    """
    given = list(inputs) if isinstance(inputs, Iterable) and not isinstance(inputs, str | PathLike) else [inputs]
    loaded = {each.path: each for each in given if isinstance(each, Session)}
    paths = find_sessions(
        (each.path if isinstance(each, Session) else as_path(each, "a session") for each in given), loaded
    )
    if not isinstance(study, Study):
        study = _study_beside(paths.values()) if study is None else Study.load(as_path(study, "the study"))
    if not isinstance(rig, Rig | None):
        rig = Rig.load(as_path(rig, "the rig"))
    study.check_corrections({name: SessionKey(path) for name, path in paths.items()})
    report = None
    if out is not None:
        from cockpit_gaze.analysis.report import StudyReport  # Matplotlib is slow to load

        _check_folder(out := as_path(out, "the output folder"), paths.values(), overwrite)
        report = StudyReport(study)

    collector, tracking = _Collector(study, rig, report), progress if len(paths) == 1 else unshown
    with closing(SessionReader(paths.values(), loaded, profile, tracking)) as reader:
        for name in progress(paths, "Analysing", len(paths)):
            collector.add(name, paths[name], reader)
    analysis = collector.analysis()
    if out and report:
        make_private_folder(out, exist_ok=True)
        analysis.write(out)
        report.write(analysis, analysis.problems, out / REPORT)
    return analysis


def _study_beside(sessions: Iterable[Path]) -> Study:
    found = sorted({study for path in sessions if (study := find_study(path))})
    if len(found) > 1:
        raise GazeError(f"the sessions belong to different studies, {found[0]} and {found[1]}; name the one to use")
    return Study.load(found[0]) if found else Study()


def _check_folder(out: Path, sessions: Iterable[Path], overwrite: bool) -> None:
    if out.exists() and not out.is_dir():
        raise GazeError(f"{out}: is a file, but the results need a folder; choose another")
    tables = [(path, Kind.ANALYSIS) for path in Tables.paths(out).values()]
    check_outputs([*tables, (out / REPORT, Kind.REPORT)], sessions, overwrite)


class _Collector:
    def __init__(self, study: Study, rig: Rig | None, report: "StudyReport | None") -> None:
        self._study, self._rig, self._report = study, rig, report
        self._rows = defaultdict[str, list[pl.DataFrame]](list)
        self._problems: list[str] = []
        self._keys: list[SessionKey] = []
        self._crews = defaultdict[str, list[tuple[SeatGaze, str | None]]](list)
        self._recorded: dict[tuple[object, ...], tuple[str, bool]] = {}
        # Of tables without a rig, by whether they name areas or screens: the place of their rows, and `unvisited_area`.
        self._unvisited = defaultdict[bool, dict[int, pl.DataFrame]](dict)
        self._phases_run: dict[str, set[str]] = {}  # by session, in lower case, with those that are excluded

    def add(self, name: str, path: Path, reader: SessionReader) -> None:
        key, session = SessionKey(path), None
        try:
            session = reader.read(path)
        except (GazeError, OSError) as error:
            status, remarks = FAILED, [str(error)]
        else:
            key = key_of(session)
        participant, condition = identify(key, self._study, session)
        row: dict[str, object] = {
            "session": name,
            "participant": participant,
            "condition": condition,
            "path": str(path).encode(errors="replace").decode(),
        }
        whole = [each for each in self._study.exclusions if not each.phase and not each.has_times]
        if reasons := [each.reason for each in whole if each.applies_to(key, participant)]:
            status, remarks = EXCLUDED, reasons
        elif session:
            row |= {"seat": session.seat or None, "notes": session.notes or None}
            try:
                self._check_is_new(name, session)
                prepared = prepare(session, self._study, name, self._rig)
                _check_size(prepared)
            except GazeError as error:
                status, remarks = FAILED, [str(error)]
            else:
                status, remarks, row = ANALYSED, list(prepared.notes), {**row, **self._measure(prepared)}
                if not prepared.areas:
                    remarks.append("has no areas and no screens; give a rig that has some")
        remarks = [each.removeprefix(f"{path}: ").encode(errors="replace").decode() for each in remarks]
        if status != EXCLUDED:
            opening = f"{name}: {FAILED}" if status == FAILED else name
            self._problems += [f"{opening}: {each}" for each in remarks]
        self._keys.append(key)
        row |= {"status": status, "remarks": "; ".join(remarks) or None}
        self._rows["sessions"].append(pl.DataFrame([row], SESSIONS))

    def _check_is_new(self, name: str, session: Session) -> None:
        """A recording and its export hold the same gaze, which must not count twice.

        An export of version 0.1.0 does not name its recording, so it is known by its samples.
        """
        samples, is_table = session.samples, session.path.is_file()
        if (first_s := samples.select(pl.min("time_s")).item()) is None:
            return
        keys: list[tuple[object, ...]] = []
        if session.recording:
            keys.append((session.recording, session.seat, round(first_s, 1)))
        yaw_deg = samples.select(pl.max("gaze_yaw_deg")).item()
        if yaw_deg is not None and not (is_table and session.recording):
            keys.append((round(first_s, 1), len(samples), round(yaw_deg, 3)))
        for key in keys:
            other, other_is_table = self._recorded.setdefault(key, (name, is_table))
            if other_is_table != is_table:
                raise GazeError(f"it holds the same recording as {other}")

    def _measure(self, session: PreparedSession) -> dict[str, float | None]:
        measures = SessionMeasures(session, self._study.min_measured_share)
        tables = measures.tables() | {"variables": variable_measures(session, self._study.min_measured_share)}
        who = {"session": session.name, "participant": session.participant, "condition": session.condition}
        for name, table in tables.items():
            self._rows[name].append(_with_labels(who, table))
        if not session.rig:
            alike = self._unvisited[session.session.samples["areas"].is_not_null().any()]
            alike[len(self._rows["areas"]) - 1] = _with_labels(who, measures.unvisited_area())
        self._phases_run[session.name] = {each.casefold() for each in session.phases["phase"]}
        seat = SeatGaze.of(session)
        if session.session.seat:
            self._crews[session.session.recording].append((seat, session.condition))
        if not self._rows["crews"]:  # its columns, for a study without crews
            self._rows["crews"].append(
                _with_labels({"recording": "", "condition": ""}, crew_table(seat, seat, 0)).clear()
            )
        if self._report:
            self._problems += [each for each in self._report.add(session, tables) if each not in self._problems]
        analysed_s, measured_s = (float(tables["phases"][column].sum()) for column in ("duration_s", "measured_s"))
        return {
            "duration_s": session.end_s - session.start_s,
            "analysed_s": analysed_s,
            "data_loss": max(1 - measured_s / analysed_s, 0) if analysed_s else None,
            "first_time_s": session.start_s,
        }

    def analysis(self) -> Analysis:
        if not self._rows["areas"]:
            causes = "; ".join(self._problems[:MAX_NAMED]) or ("all are excluded" if self._keys else "none was given")
            raise GazeError(f"no session could be analysed: {causes}")
        for recording, seats in self._crews.items():
            if len(seats) == 1:
                self._problems.append(f"{recording}: only the seat {seats[0][0].seat} is analysed, so it has no crew")
            for (first, condition), (second, _) in combinations(seats, 2):
                if first.seat != second.seat:
                    table = crew_table(first, second, self._study.min_measured_share)
                    self._rows["crews"].append(_with_labels({"recording": recording, "condition": condition}, table))
        self._add_unvisited_areas()
        tables = Tables.of(self._rows, self._study)
        problems = (*self._problems, *self._missing(tables), *self._unused())
        return Analysis(**vars(tables), study=self._study, problems=problems)

    def _add_unvisited_areas(self) -> None:
        """A table names only the areas that were looked at, so a mean would leave out whoever ignored one."""
        parts = self._rows["areas"]
        for alike in self._unvisited.values():
            names = dict.fromkeys(name for place in alike for name in in_order(parts[place]["area"]))
            for place, unvisited in alike.items():
                own = parts[place]
                added = [unvisited.with_columns(area=pl.lit(name)) for name in names if name not in own["area"]]
                by_phase = pl.col("phase").cast(pl.Enum(unvisited["phase"]))
                parts[place] = pl.concat([own, *added], how="vertical_relaxed").sort(by_phase, maintain_order=True)

    def _missing(self, tables: Tables) -> Iterator[str]:
        study, phases = self._study, tables.phases
        marked = phases.filter(~pl.col("phase").is_in([NO_PHASE, WHOLE_SESSION]))
        usual = {condition: in_order(rows["phase"]) for (condition,), rows in marked.group_by("condition")}
        for (session,), rows in phases.group_by("session", maintain_order=True):
            expected = study.phases or usual.get(rows["condition"][0], [])
            if missing := [each for each in expected if each.casefold() not in self._phases_run[session]]:
                yield f"{session}: has no phase {_quoted(missing)}"
            if len(rows) and (rows["quality"] == NO_DATA).all():
                yield f"{session}: has no gaze at all"
            elif lacking := rows.filter(pl.col("quality") != OK, pl.col("phase") != NO_PHASE)["phase"].to_list():
                yield f"{session}: has too little data in the phase {_quoted(lacking)}"
        with_gaze = phases.filter(pl.col("measured_s") > 0)
        excluded = [each.participant for each in study.exclusions if not (each.session or each.phase)]
        named = tables.sessions.filter(pl.col("status") != EXCLUDED)["participant"]
        for participant in dict.fromkeys([*study.participants, *in_order(named)]):
            if participant not in with_gaze["participant"] and not any(is_same(participant, each) for each in excluded):
                yield f"participant {participant}: has no data"
        for condition in study.conditions:
            if condition not in with_gaze["condition"]:
                yield f"condition {condition}: has no data"
        for (session,), rows in tables.variables.filter(pl.col("gaps") > 0).group_by("session", maintain_order=True):
            yield f"{session}: has gaps in its flight data in the phase {_quoted(in_order(rows['phase']))}"
        for each in study.exclusions:
            if each.participant and not any(
                is_same(each.participant, name) for name in [*study.participants, *tables.sessions["participant"]]
            ):
                yield f'the study excludes the participant "{each.participant}", but no session is theirs'
            if each.phase and not any(each.phase.casefold() in run for run in self._phases_run.values()):
                yield f'the study excludes the phase "{each.phase}", but no session has it'

    def _unused(self) -> Iterator[str]:
        if unknown := self._study.unknown_sessions(self._keys):
            yield f"the study names the session {_quoted(unknown)}, but there is none of that name"
        if self._rig and self._study.areas is not None:
            yield "the study's areas are not used, since a rig was given"


def _check_size(session: PreparedSession) -> None:
    if (rows := len(session.markers) * (len(session.areas) + len(session.groups))) > MAX_ROWS:
        raise GazeError(f"its markers and areas would give {rows:,} rows, and the limit is {MAX_ROWS:,}")


def _with_labels(labels: dict[str, str | None], table: pl.DataFrame) -> pl.DataFrame:
    """The table, with these columns of one value each before its own."""
    return table.with_columns(pl.lit(value, pl.String).alias(name) for name, value in labels.items()).select(
        *labels, *table.columns
    )


def _quoted(names: Sequence[str]) -> str:
    more = f" and {len(names) - MAX_NAMED} more" * (len(names) > MAX_NAMED)
    return ", ".join(f'"{name}"' for name in names[:MAX_NAMED]) + more
