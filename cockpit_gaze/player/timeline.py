"""The lanes of the time line, summed up for each column of its pixels."""

import base64
from collections.abc import Iterator
from typing import Any

import numpy as np
import polars as pl

from cockpit_gaze.analysis import PreparedSession
from cockpit_gaze.analysis.spans import Spans
from cockpit_gaze.player.playback import Playback
from cockpit_gaze.rig import Array
from cockpit_gaze.web.cockpit import area_colours

MAX_AREA_LANES = 40  # for each seat: those with the most dwell
MAX_VARIABLE_LANES = 40
LOST_COLOUR, EXCLUDED_COLOUR, GROUP_COLOUR = "#f0716a", "#8b98a7", "#c9d3de"


def lanes(playback: Playback, start_s: float, end_s: float, columns: int) -> list[dict[str, Any]]:
    """As `timeline.js` draws them."""
    edges_s, found = playback.start_s + np.linspace(start_s, end_s, columns + 1), []
    for seat in playback.seats:
        who = f"{seat.session.seat}: " if len(playback.seats) > 1 else ""
        for label, colour, spans in _seat_lanes(seat):
            found.append({"kind": "shares", "label": who + label, "colour": colour, "shares": _shares(spans, edges_s)})
    for values in playback.variables.drop("time_s").get_columns()[:MAX_VARIABLE_LANES]:
        found.append({"kind": "variable", "label": values.name} | _band(playback.variables["time_s"], values, edges_s))
    return found


def _seat_lanes(seat: PreparedSession) -> Iterator[tuple[str, str, Spans]]:
    yield "Data loss", LOST_COLOUR, Spans.covering([(seat.start_s, seat.end_s)]) - seat.measured
    if len(seat.exclusions):
        yield "Excluded", EXCLUDED_COLOUR, Spans.covering(seat.exclusions.select("start_s", "end_s").iter_rows())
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
