"""What a person was asked to look at in each frame of a recording."""

from cockpit_gaze.capture.recording import Recording
from cockpit_gaze.errors import GazeError
from cockpit_gaze.rig import ScreenPoint
from cockpit_gaze.tables import read_table
from cockpit_gaze.tables.exclusions import read_exclusions


def read_targets(recording: Recording) -> dict[int, ScreenPoint]:
    """By frame, from `targets.csv` less `excluded.csv`. Further columns are truth for scoring, and are not read."""
    frames, targets = set(recording.frames), dict[int, ScreenPoint]()
    path = recording.folder / "targets.csv"
    for row in read_table(path, ("frame", "screen", "x_px", "y_px")):
        frame = row.count("frame")
        if all(map(row.lacks, ("screen", "x_px", "y_px"))):
            continue  # a frame without a target
        target = ScreenPoint(row.count("screen"), row.number("x_px"), row.number("y_px"))
        if frame not in frames:
            raise row.error(f"the recording has no frame {frame}; its frames run from {min(frames)} to {max(frames)}")
        if fault := recording.rig.fault_of(target):
            raise row.error(fault)
        if targets.setdefault(frame, target) != target:
            raise row.error(f"frame {frame} already has another target")
    if len(targets) > 1 and 0 < max(max(each.x_px, each.y_px) for each in targets.values()) <= 1:
        raise GazeError(f"{path}: x_px and y_px are all between 0 and 1, but must be pixels")
    excluded = read_exclusions(recording.folder)
    return {frame: target for frame, target in targets.items() if frame not in excluded}
