"""The tables of a recording: its frames, its targets, and the targets that are not to be used."""

from collections.abc import Mapping
from pathlib import Path

from cockpit_gaze.tables.cells import as_text, table_writer
from cockpit_gaze.tables.reading import read_table

FRAMES, TARGETS, EXCLUDED = "frames.csv", "targets.csv", "excluded.csv"
FORMAT_VERSION = 1
HEADERS = {FRAMES: "frame,camera,time_ns,index,format_version\n", TARGETS: "frame,screen,x_px,y_px,format_version\n"}


def frame_line(frame: int, camera: str, time_ns: int | None, index: int | None) -> str:
    """`index` is the picture's place among the camera's, if it gave one."""
    return f"{frame},{camera},{time_ns},{'' if index is None else index},{FORMAT_VERSION}\n"


def target_line(frame: int, screen: int, x_px: float, y_px: float) -> str:
    return f"{frame},{screen},{x_px:.2f},{y_px:.2f},{FORMAT_VERSION}\n"


def read_exclusions(folder: Path) -> dict[int, str]:
    """The frames whose targets are not to be used, each with the reason."""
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
