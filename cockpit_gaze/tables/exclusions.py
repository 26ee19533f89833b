"""The frames of a recording whose targets are not to be used, each with the reason."""

from collections.abc import Mapping
from pathlib import Path

from cockpit_gaze.tables import as_text, read_table, table_writer
from cockpit_gaze.tables.recordings import FORMAT_VERSION

EXCLUDED = "excluded.csv"


def read_exclusions(folder: Path) -> dict[int, str]:
    if not (path := folder / EXCLUDED).exists():
        return {}
    rows = read_table(path, ("frame", "reason"))
    return {row.count("frame"): row.cells["reason"].removeprefix("'") or "no reason given" for row in rows}


def write_exclusions(folder: Path, reasons: Mapping[int, str]) -> None:
    if not reasons:
        (folder / EXCLUDED).unlink(missing_ok=True)
        return
    with table_writer(folder / EXCLUDED, ("reason", "frame", "format_version"), quoted=True) as writer:
        writer.writerows((as_text(reason), frame, FORMAT_VERSION) for frame, reason in sorted(reasons.items()))
