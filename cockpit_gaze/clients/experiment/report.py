"""An experiment's report: a page, its figures as CSV, and a row for each trial."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import astuple
from pathlib import Path

from cockpit_gaze.clients.experiment import charts
from cockpit_gaze.clients.experiment.figures import ALL, Figure, error_deg, figures, outcomes
from cockpit_gaze.clients.experiment.trial import Trial
from cockpit_gaze.reports import ABSENT, Report
from cockpit_gaze.rig import Rig
from cockpit_gaze.tables import as_text, table_writer

FORMAT_VERSION = 1
QUALITY = {
    "confirmed": "Confirmed",
    "with_gaze": "With a gaze",
    "screen_accuracy": "Right screen",
    "mean_error_deg": "Mean error",
    "median_error_deg": "Median error",
    "p95_error_deg": "95% under",
    "precision_rms_deg": "Precision (RMS)",
    "precision_sd_deg": "Precision (SD)",
    "data_loss": "Data loss",
}
HEADLINES = "screen_accuracy", "mean_error_deg", "median_error_deg", "precision_rms_deg", "data_loss"
# fmt: off
TRIAL_COLUMNS = (
    "trial", "block", "task", "confirm", "utc", "profile", "screen", "x_px", "y_px", "radius_px", "duration_s",
    "status", "captured", "error_deg", "gaze_screen", "gaze_x_px", "gaze_y_px", "head_yaw_deg", "head_pitch_deg",
    "head_roll_deg", "eye_x_mm", "eye_y_mm", "eye_z_mm",
)
# fmt: on


def report_files(out: Path) -> tuple[Path, Path, Path]:
    return out, out.with_name(f"{out.stem}_figures.csv"), out.with_name(f"{out.stem}_trials.csv")


def write_report(out: Path, rig: Rig, trials: Mapping[int, Trial], name: str, origin: str) -> str:
    """`origin` says where the gaze comes from. Returns the headline figures."""
    page_file, figures_file, trials_file = report_files(out)
    found = figures(rig, list(trials.values()))
    _page(rig, list(trials.values()), found, name, origin).write(page_file)
    _write_csv(figures_file, name, ("measure", "group", "value", "count", "low_95", "high_95"), map(astuple, found))
    _write_csv(trials_file, name, TRIAL_COLUMNS, (_row(rig, *each) for each in trials.items()))
    return ", ".join(
        f"{label[0].lower()}{label[1:]} {value}" for label, value in _headlines(found).items() if value != ABSENT
    )


def _page(rig: Rig, trials: Sequence[Trial], found: Sequence[Figure], name: str, origin: str) -> Report:
    page, by_name = Report(f"Target capture: {name}", origin), {(each.measure, each.group): each for each in found}
    page.tiles({"Trials": str(len(trials)), **_headlines(found)})

    def table(first: str, measures: Mapping[str, str]) -> None:
        rows = [each for each in found if each.measure == next(iter(measures))]
        cells = (
            [row.group.capitalize(), row.count, *(_shown(by_name[m, row.group]) for m in measures)] for row in rows
        )
        page.table((first, "Trials", *measures.values()), cells)

    page.section(
        "Capture",
        "A target is captured if the gaze is inside its circle at the key, or stays inside for the dwell. No gaze is a"
        " miss, and so is a button whose time ran out. The time runs from a target's appearance to its capture.",
    )
    if rates := [each for each in found if each.measure == "capture_rate"]:
        times = {"median_time_to_capture_s": "Median time", "p90_time_to_capture_s": "90% within"}
        table("Targets and radius", {"capture_rate": "Captured (95% interval)", **times})
        caption = "Capture rates with Wilson's 95% intervals, which take the trials as independent."
        with page.figure(caption, 0.7 + 0.25 * len(rates)) as canvas:
            charts.capture_rates(canvas, rates)

    page.section("Screens", "Where the gaze was when each target was confirmed.")
    table("Target on", {f"seen_as_{each.replace(' ', '_')}": each.capitalize() for each in outcomes(rig)})

    page.section(
        "Error, precision and data loss",
        "Error is that of the one unfiltered sample at which a trial was confirmed; a dwell confirms only trials that"
        " went well. Precision is the median over trials, of the last 0.3 s. Data loss is the share of samples, while a"
        " target was shown, that had no gaze or were dropped. A dash is what this recording cannot show.",
    )
    table("", QUALITY)
    if errors_deg := [error for trial in trials if (error := error_deg(rig, trial)) is not None]:
        with page.figure("The errors. The last bar holds all larger ones.", 2.2) as canvas:
            charts.error_histogram(canvas, errors_deg)
        page.section("Maps")
        with page.figure("Each target by its error, with a line to the gaze.", charts.maps_height_in(rig)) as canvas:
            charts.error_maps(canvas, rig, trials)
        with page.figure("Where the gaze was while targets were shown.", charts.maps_height_in(rig)) as canvas:
            charts.heat_maps(canvas, rig, trials)
    return page


def _headlines(found: Sequence[Figure]) -> dict[str, str]:
    return {QUALITY[each.measure]: _shown(each) for each in found if each.group == ALL and each.measure in HEADLINES}


def _shown(figure: Figure) -> str:
    if figure.value is None:
        return ABSENT
    if figure.measure.startswith("seen_as"):
        return str(figure.value)
    if unit := {"deg": "°", "s": " s"}.get(figure.measure.rpartition("_")[2]):
        return f"{figure.value:.2f}{unit}"
    interval = f" ({figure.low:.0%} to {figure.high:.0%})" if figure.measure == "capture_rate" else ""
    return f"{figure.value:.1%}{interval}"


def _row(rig: Rig, number: int, trial: Trial) -> Sequence[object]:
    moment, nothing = trial.moment, (None,) * 3
    return (
        *(number, trial.block, trial.task, trial.confirm, trial.utc, trial.profile),
        *(*astuple(trial.target), trial.radius_px, trial.duration_s, moment.status if moment else "timed_out"),
        *(trial.radius_px and int(trial.captured(trial.radius_px)), error_deg(rig, trial)),
        *((moment and moment.point) or nothing),
        *(astuple(trial.head) if trial.head else nothing),
        *((moment and moment.eye_position_mm) or nothing),
    )


def _write_csv(path: Path, name: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    def spelt(value: object) -> object:
        return f"{value:.4f}" if isinstance(value, float) else as_text(value) if isinstance(value, str) else value

    with table_writer(path, ("participant", *header, "format_version"), quoted=True) as writer:
        writer.writerows(map(spelt, (name, *row, FORMAT_VERSION)) for row in rows)
