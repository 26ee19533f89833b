"""Draws a drive against time."""

from collections.abc import Sequence

import numpy as np
from matplotlib.figure import Figure

from cockpit_gaze.clients.driver_load.attention import Limits
from cockpit_gaze.clients.driver_load.drive import Drive
from cockpit_gaze.clients.driver_load.intervals import Interval
from cockpit_gaze.clients.driver_load.reading import Alert, Reading

LINE, ALARM, TASK, COGNITION = "#1f5f9e", "#c0392b", "#d99a00", "#7d5ba6"


def draw_timeline(
    figure: Figure,
    drive: Drive,
    readings: Sequence[Reading],
    limits: Limits,
    alerts: Sequence[tuple[float, float, Alert]],
    tasks: Sequence[Interval],
    cognition: Sequence[Interval],
) -> None:
    time_s = np.array([each.time_s for each in readings])
    lines = {"Speed, km/h": 3.6 * drive.at("speed_m_s", time_s), "Steering, °": drive.at("steering_deg", time_s)}
    marks = {}
    for title, field, mark in (
        ("Steering\nentropy", "steering_entropy", None),
        ("Probability of\nhigh load", "probability", 0.5),
        ("Off the road in\nthe last 30 s, s", "off_road_s", limits.off_road_s),
        ("PERCLOS", "perclos", limits.perclos),
    ):
        marks[title] = mark
        lines[title] = np.array([getattr(each, field) for each in readings], float)
    *panels, bars = figure.subplots(len(lines) + 1, sharex=True, height_ratios=[1] * len(lines) + [1.5])
    for axes, (title, values) in zip(panels, lines.items(), strict=True):
        axes.plot(time_s - time_s[0], values, color=LINE, linewidth=0.9, rasterized=True)
        axes.set_ylabel(title, rotation=0, ha="right", va="center")
        if np.isnan(values).all():
            axes.set_yticks([])
            axes.text(0.5, 0.5, "not measured", transform=axes.transAxes, ha="center", va="center", color="grey")
        elif mark := marks.get(title):
            axes.set_ylim(-0.1 * mark, 1.05 * max(2 * mark, np.nanmax(values)))
            axes.axhline(mark, color="grey", linewidth=0.8, linestyle=":")
    rows = [
        (name, colour, [(each.start_s, each.end_s - each.start_s) for each in intervals])
        for name, colour, intervals in (("labelled load", COGNITION, cognition), ("task", TASK, tasks))
        if intervals
    ]
    rows += [(kind.replace("_", " "), ALARM, [each[:2] for each in alerts if each[2] is kind]) for kind in Alert]
    for place, (_, colour, spans) in enumerate(rows):
        spans_s = [(start_s - time_s[0], length_s) for start_s, length_s in spans]
        bars.broken_barh(spans_s, (place - 0.35, 0.7), color=colour, linewidth=0.8)
    bars.set_yticks(range(len(rows)), [row[0] for row in rows])
    bars.set(ylim=(len(rows) - 0.5, -0.5), xlim=(0, max(time_s[-1] - time_s[0], 1)), xlabel="From the start, s")
