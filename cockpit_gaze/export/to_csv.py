"""Samples in the columns that `track` writes, and markers in a second file."""

import csv
from pathlib import Path

from cockpit_gaze.export.destination import writing
from cockpit_gaze.outputs import Kind, markers_beside
from cockpit_gaze.recorder import RecordedLog
from cockpit_gaze.tables import as_text, seconds
from cockpit_gaze.tracking.table import FORMAT_VERSION, write_csv


def export_csv(recorded: RecordedLog, out: Path, overwrite: bool) -> list[Path]:
    outputs = {out: Kind.EXPORT, markers_beside(out): Kind.MARKERS}
    with writing(recorded, outputs, overwrite) as (samples, markers):
        write_csv(recorded.samples(), samples)
        with markers.open("w", newline="", encoding="utf-8") as file:
            # Quoted and first, the text stays in one cell even where a spreadsheet splits at semicolons.
            writer = csv.writer(file, quoting=csv.QUOTE_ALL)
            writer.writerow(("text", "time_s", "format_version"))
            writer.writerows((as_text(each.text), seconds(each.time_ns), FORMAT_VERSION) for each in recorded.markers())
    return list(outputs)
