"""An experiment's report: a page, its figures as CSV, and a row for each trial."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import astuple
from pathlib import Path

from cockpit_gaze.clients.experiment import charts
from cockpit_gaze.clients.experiment.dataset import ReportData
from cockpit_gaze.clients.experiment.metrics import ALL, Metric, ScoredTrial, compute_metrics, confusion_labels
from cockpit_gaze.clients.experiment.protocol import RADII_PX
from cockpit_gaze.clients.experiment.trial import TrialFault
from cockpit_gaze.reports import ABSENT, Report
from cockpit_gaze.rig import Rig
from cockpit_gaze.tables.cells import as_text, table_writer

FORMAT_VERSION = 1
LABELS = {
    "confirmed": "Confirmed",
    "with_gaze": "With a gaze",
    "screen_accuracy": "Right screen",
    "data_loss": "Data loss",
    "mean_error_deg": "Mean error",
    "median_error_deg": "Median error",
    "p95_error_deg": "95th percentile",
    "precision_rms_deg": "Precision (RMS)",
    "precision_sd_deg": "Precision (SD)",
    "capture_rate": "Captured",
    "median_time_to_capture_s": "Median time",
    "p90_time_to_capture_s": "90th percentile",
}
HEADLINES = "screen_accuracy", "mean_error_deg", "median_error_deg", "precision_rms_deg", "data_loss"
FIGURE_COLUMNS = "measure", "group", "value", "count", "low_95", "high_95", "hits"
# fmt: off
TRIAL_COLUMNS = (
    "trial", "block", "task", "confirm", "utc", "profile", "screen", "x_px", "y_px", "radius_px", "duration_s",
    "status", "captured", "error_deg", "gaze_screen", "gaze_x_px", "gaze_y_px", "head_yaw_deg", "head_pitch_deg",
    "head_roll_deg", "eye_x_mm", "eye_y_mm", "eye_z_mm", "error_px", *(f"captured_{each:g}_px" for each in RADII_PX),
    "precision_rms_deg", "precision_sd_deg", "samples", "lost_samples", "repeats", "warnings", "exclusion_reason",
)
# fmt: on


def report_files(out: Path) -> tuple[Path, Path, Path]:
    return out, out.with_name(f"{out.stem}_figures.csv"), out.with_name(f"{out.stem}_trials.csv")


def write_report(out: Path, rig: Rig, data: ReportData) -> str:
    """Writes the page and its two CSV files, and returns the headline figures."""
    page_file, figures_file, trials_file = report_files(out)
    scored = {n: ScoredTrial.of(rig, trial) for n, trial in data.trials.items() if n not in data.excluded}
    found = compute_metrics(rig, list(scored.values()))
    page = _ExperimentPage(rig, data, list(scored.values()), found)
    page.report.write(page_file)
    _write_csv(figures_file, data.name, FIGURE_COLUMNS, map(astuple, found))
    rows = (_row(rig, data, number, scored.get(number)) for number in data.trials)
    _write_csv(trials_file, data.name, TRIAL_COLUMNS, ([row.get(column) for column in TRIAL_COLUMNS] for row in rows))
    figures_told = ", ".join(f"{label[0].lower()}{label[1:]} {value}" for label, value in page.headlines.items())
    return "; ".join(filter(None, (f"{len(scored)} {data.unit}{'s' * (len(scored) != 1)}", figures_told)))


class _ExperimentPage:
    """The report's page. It leaves out each column, and each term's explanation, that these data cannot show."""

    def __init__(self, rig: Rig, data: ReportData, scored: Sequence[ScoredTrial], found: Sequence[Metric]) -> None:
        self._rig, self._data, self._scored, self._unit = rig, data, scored, data.unit
        self._trials = [each.trial for each in scored]
        self._metrics = {(each.measure, each.group): each for each in found}
        self._measured = {each.measure for each in found if each.value is not None}
        self._confirms = {trial.confirm for trial in self._trials} if data.unit == "trial" else set()
        self.headlines = {
            LABELS[measure]: _shown(self._metrics[measure, ALL]) for measure in HEADLINES if measure in self._measured
        }
        self.report = Report(f"Target capture: {data.name}", data.origin)
        for caveat in data.caveats:
            self.report.banner(caveat)
        for cause, count in Counter(cause for trial in self._trials for cause in trial.warnings).items():
            self.report.banner(f'In {count} of the {data.unit}s the tracker warned of "{cause.replace("_", " ")}".')
        for name, count in Counter(name for trial in self._trials for name in trial.dead_cameras(rig)).items():
            self.report.banner(f'In {count} of the trials camera "{name}" gave no picture.')
        if not any(trial.moment for trial in self._trials):
            self.report.banner("Every scored trial timed out." if self._trials else "No trial is left to score.")
        self.report.tiles({f"{data.unit.capitalize()}s scored": str(len(self._trials)), **self.headlines})
        self._left_out()
        self._capture()
        self._screens()
        self._errors()

    def _table(
        self, first: str, measures: Sequence[str], labels: Mapping[str, str] = LABELS, counted: str = ""
    ) -> None:
        """With `counted`, a column of that name has the count behind the first measure."""
        if shown := [each for each in measures if each in self._measured]:
            leads = [each for (measure, _), each in self._metrics.items() if measure == shown[0]]
            self.report.table(
                (first, *[counted] * bool(counted), *(labels[each] for each in shown)),
                (
                    (
                        lead.group.capitalize(),
                        *[lead.count] * bool(counted),
                        *(_shown(self._metrics[each, lead.group], interval=True) for each in shown),
                    )
                    for lead in leads
                ),
            )

    def _left_out(self) -> None:
        numbers, repeats = defaultdict(list), Counter[TrialFault]()
        for number, reason in sorted(self._data.excluded.items()):
            numbers[reason].append(str(number))
        for trial in self._data.trials.values():
            repeats.update(trial.repeats)
        if numbers:
            self.report.section(
                "Excluded", f"These are in none of the figures. {self._unit.capitalize()}s count from 0."
            )
            rows = ((reason, len(own), ", ".join(own)) for reason, own in numbers.items())
            self.report.table(("Reason", "Count", f"{self._unit.capitalize()}s"), rows)
        if repeats:
            self.report.section(
                "Repeated", "A showing that a fault spoilt is in none of the figures. Its target came again."
            )
            self.report.table(
                ("Fault", "Showings"), ((each.description.capitalize(), n) for each, n in repeats.most_common())
            )

    def _capture(self) -> None:
        if not (rates := [each for (measure, _), each in self._metrics.items() if measure == "capture_rate"]):
            return
        tasks, timed = {trial.task for trial in self._trials}, "median_time_to_capture_s" in self._measured
        terms = {
            "A target is captured if the gaze is within the radius of its middle.": not self._confirms,
            "A target is captured by key if the gaze is within the radius when space is pressed.": "key"
            in self._confirms,
            "A button is captured by dwell if the gaze stays inside it for the dwell time.": "dwell" in self._confirms,
            "A lone target is no button, so it is scored at each of three radii.": "look" in tasks,
            "One whose time ran out is left out here.": any(
                each.task == "look" and not each.moment for each in self._trials
            ),
            "No gaze is a miss.": True,
            "So is a button whose time ran out.": "capture" in tasks,
            "The time runs from the appearance of a target that was captured to its capture.": timed,
        }
        self.report.section("Capture", _applying(terms))
        self._table("Targets and radius", ("capture_rate", "median_time_to_capture_s", "p90_time_to_capture_s"))
        caption = f"Capture rates with Wilson's 95% intervals, which take the {self._unit}s as independent."
        with self.report.figure(caption, 0.8 + 0.27 * len(rates)) as figure:
            charts.capture_rates(figure, rates)

    def _screens(self) -> None:
        if not self._trials:
            return
        terms = {
            "A trial is confirmed if it was answered in time. The gaze is that of this moment.": self._confirms,
            f"The share with the right screen is of the {self._unit}s that have a gaze.": "screen_accuracy"
            in self._measured,
            "Data loss is the share of samples, while a target was shown, that had no gaze or were dropped.": True,
        }
        self.report.section("Screens and data loss", _applying(terms))
        self._table("", ("confirmed",) * bool(self._confirms) + ("with_gaze", "screen_accuracy", "data_loss"))
        seen_as = {f"seen_as_{each.replace(' ', '_')}": each.capitalize() for each in confusion_labels(self._rig)}
        if self._measured & seen_as.keys():
            self.report.paragraph("Each row counts where the gaze was for the targets on one screen.")
            self._table("Target on", list(seen_as), seen_as, counted=f"{self._unit.capitalize()}s")

    def _errors(self) -> None:
        rig, trials = self._rig, self._trials
        if not (errors_deg := [each.error_deg for each in self._scored if each.error_deg is not None]):
            return
        terms = {
            f"The error is the angle from the target to one unfiltered sample of the gaze in each {self._unit}.": True,
            "A dwell confirms only trials that went well, which flatters the error.": "dwell" in self._confirms,
            "Precision is how much the gaze scatters in the last 0.3 s at a target, as the median over the targets: the"
            " root mean square (RMS) of the steps between samples, and their standard deviation (SD).": (
                "precision_sd_deg" in self._measured
            ),
        }
        self.report.section("Error", _applying(terms))
        self._table("", [each for each in LABELS if each.endswith("_deg")], counted="With a gaze")
        with self.report.figure("The errors. Any that are beyond the axis are in a bar at its end.", 2.2) as figure:
            charts.error_histogram(figure, errors_deg, self._unit)
        caption = "Each target by its error, with a line to the gaze."
        if crowded := charts.is_crowded(trials):
            caption = "The median error, in degrees, of the targets in each part of a screen. A blank part had none."
        with self.report.figure(caption, charts.maps_height_in(rig)) as figure:
            charts.error_maps(figure, rig, self._scored, crowded)
        with self.report.figure("Where the gaze was while targets were shown.", charts.maps_height_in(rig)) as figure:
            charts.heat_maps(figure, rig, trials)


def _applying(sentences: Mapping[str, object]) -> str:
    return " ".join(sentence for sentence, applies in sentences.items() if applies)


def _shown(metric: Metric, interval: bool = False) -> str:
    if metric.value is None:
        return ABSENT
    if metric.measure.startswith("seen_as"):
        return str(metric.value)
    if unit := {"deg": "°", "s": " s"}.get(metric.measure.rpartition("_")[2]):
        return f"{metric.value:.2f}{unit}"
    ends = (
        f"; 95% interval {metric.low:.0%} to {metric.high:.0%}" if interval and metric.measure == "capture_rate" else ""
    )
    return f"{metric.value:.1%} ({metric.hits} of {metric.count}{ends})"


def _row(rig: Rig, data: ReportData, number: int, scored: ScoredTrial | None) -> dict[str, object]:
    """An excluded trial has no measurements, so that each column gives the page's figure as it stands."""
    trial = data.trials[number]
    row: dict[str, object] = {"trial": number, **vars(trial.target), "repeats": sum(trial.repeats.values())}
    row |= trial.model_dump(include={"block", "task", "utc", "profile", "radius_px"})
    row["warnings"] = " ".join([*trial.warnings, *(f"no_picture:{name}" for name in trial.dead_cameras(rig))])
    row["confirm"] = trial.confirm if data.unit == "trial" else None
    if scored is None:
        return row | {"status": "excluded", "exclusion_reason": data.excluded[number]}
    return row | _measurements(scored)


def _measurements(scored: ScoredTrial) -> dict[str, object]:
    trial, moment = scored.trial, scored.trial.moment
    row: dict[str, object] = {
        "duration_s": trial.duration_s,
        "status": moment.status if moment else "timed_out",
        "captured": trial.captured(trial.radius_px) if trial.radius_px else None,
        "error_deg": scored.error_deg,
        "samples": scored.samples,
        "lost_samples": scored.lost_samples,
    }
    if trial.task == "look":
        row |= {f"captured_{radius_px:g}_px": trial.captured(radius_px) for radius_px in RADII_PX}
    if quality := scored.precision:
        row |= {"precision_rms_deg": quality.precision_rms_deg, "precision_sd_deg": quality.precision_sd_deg}
    if trial.head:
        row |= {f"head_{name}": angle for name, angle in vars(trial.head).items()}
    if moment:
        row |= zip(("gaze_screen", "gaze_x_px", "gaze_y_px"), moment.point or (), strict=False)
        row |= zip(("eye_x_mm", "eye_y_mm", "eye_z_mm"), moment.eye_position_mm or (), strict=False)
        row["error_px"] = error_px if math.isfinite(error_px := moment.error_px(trial.target)) else None
    return row


def _write_csv(path: Path, name: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    def spelt(value: object) -> object:
        if isinstance(value, bool):
            return int(value)
        return f"{value:.4f}" if isinstance(value, float) else as_text(value) if isinstance(value, str) else value

    with table_writer(path, ("participant", *header, "format_version"), quoted=True) as writer:
        writer.writerows(map(spelt, (name, *row, FORMAT_VERSION)) for row in rows)
