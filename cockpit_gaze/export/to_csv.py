"""Samples in the columns that `track` writes, and markers in a second file. Each row says whose it is."""

import csv
from pathlib import Path

from cockpit_gaze.export.destination import writing
from cockpit_gaze.export.identity import Identity
from cockpit_gaze.outputs import Kind, markers_beside
from cockpit_gaze.recorder import RecordedLog
from cockpit_gaze.tables import as_text, cell, seconds
from cockpit_gaze.tracking.table import COLUMNS, FORMAT_VERSION, row_of


def export_csv(recorded: RecordedLog, identity: Identity, out: Path, overwrite: bool) -> list[Path]:
    outputs = {out: Kind.EXPORT, markers_beside(out): Kind.MARKERS}
    names = {column: _name(text) for column, text in vars(identity).items()}
    with writing(recorded, outputs, overwrite) as (samples, markers):
        with samples.open("w", newline="", encoding="utf-8") as file:
            writer = csv.writer(file)
            writer.writerow((*COLUMNS, *names, "profile"))
            for each in recorded.samples():
                writer.writerow((*map(cell, row_of(each).values()), *names.values(), _name(each.profile)))
        with markers.open("w", newline="", encoding="utf-8") as file:
            # Quoted and first, the text stays in one cell even where a spreadsheet splits at semicolons.
            writer = csv.writer(file, quoting=csv.QUOTE_ALL)
            writer.writerow(("text", "time_s", "format_version", *names))
            for marker in recorded.markers():
                writer.writerow((as_text(marker.text), seconds(marker.time_ns), FORMAT_VERSION, *names.values()))
    return list(outputs)


def _name(text: str | None) -> str:
    """Further along a row, quotes do not stop a spreadsheet that splits at semicolons, so each part is made safe."""
    return ";".join(map(as_text, (text or "").split(";")))
