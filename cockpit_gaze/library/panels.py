"""Measures a physical panel from a recording, or from live frame sets, in which a person looks at its corners."""

from collections.abc import Iterable

from cockpit_gaze.calibration.panels import MAX_ERROR_MM, PanelMeasurement, fit_panel, read_corners, without_surfaces
from cockpit_gaze.capture import FrameSet, Recording
from cockpit_gaze.errors import GazeError
from cockpit_gaze.files import PathName, as_path
from cockpit_gaze.library.tracker import load_pipeline
from cockpit_gaze.rig import Rig
from cockpit_gaze.tasks import Progress, unshown
from cockpit_gaze.tracking import Profile


def measure_panel(
    recording: Recording | PathName,
    name: str,
    profile: Profile | PathName,
    *,
    size_mm: tuple[float, float] | None = None,
    max_error_mm: float = MAX_ERROR_MM,
    model: PathName | None = None,
    progress: Progress = unshown,
) -> PanelMeasurement:
    """Measures a physical panel from a recording in which a calibrated person looks at its corners.

    The column `point` of its `targets.csv` names each frame's corner. `size_mm` is the width and height, if known.
    """
    opened = recording if isinstance(recording, Recording) else Recording(as_path(recording, "the recording"))
    corners = read_corners(opened)
    with opened.prefetched(sorted(corners)) as frame_sets:
        named = ((corners[frames.number], frames) for frames in progress(frame_sets, "Tracking", len(corners)))
        return panel_from_frames(opened.rig, named, name, profile, size_mm, max_error_mm, model)


def panel_from_frames(
    rig: Rig,
    frame_sets: Iterable[tuple[str, FrameSet]],
    name: str,
    profile: Profile | PathName,
    size_mm: tuple[float, float] | None,
    max_error_mm: float,
    model: PathName | None,
) -> PanelMeasurement:
    """Each frame set comes with the name of the corner that was looked at."""
    if profile is None:
        raise GazeError("a panel can be measured only with a profile; calibrate the person first")
    tracker = load_pipeline(rig, profile, model)
    tracker.rig = without_surfaces(rig)
    return fit_panel(name, ((corner, tracker.track(frames)) for corner, frames in frame_sets), size_mm, max_error_mm)
