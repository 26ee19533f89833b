"""Finds, in a validation's samples, a camera or a screen that has moved or is mirrored."""

from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np

from cockpit_gaze.api import TrackerWarning
from cockpit_gaze.api.quality import gaze_offset_deg
from cockpit_gaze.calibration.samples import CalibrationSample
from cockpit_gaze.tracking import Profile, TrackingResult
from cockpit_gaze.tracking.warnings import UNMIRROR

LASTING_SHARE = 0.25  # of the samples
MAX_SHIFT_DEG, SHIFT_SCATTERS = 1.0, 2.0
MIN_TARGETS = 4
REVERSED_CORRELATION, MIN_SD_DEG = -0.7, 2.0
MIRRORED = f"the picture seems mirrored, since the gaze goes left for targets on the right; {UNMIRROR}"


def extrinsics_warnings(
    results: Sequence[TrackingResult], samples: Sequence[CalibrationSample], profile: Profile | None
) -> list[str]:
    """The tracker's own warnings or, where it has none, what only the targets can show."""
    texts = [each.text for each in lasting_warnings(results)]
    texts = texts or ([MIRRORED] if is_reversed(samples, axis=0) else list(_shifted(samples) if profile else ()))
    return [f"{text[0].upper()}{text[1:]}{'' if text.endswith('?') else '.'}" for text in texts]


def lasting_warnings(results: Sequence[TrackingResult]) -> list[TrackerWarning]:
    """The warnings that more than `LASTING_SHARE` of the results carry, the commonest first."""
    counts = Counter(warning for result in results for warning in result.warnings)
    return [warning for warning, count in counts.most_common() if count > LASTING_SHARE * len(results)]


def is_reversed(samples: Sequence[CalibrationSample], axis: int) -> bool:
    """Whether the gaze moves against the targets along the rig's x (0) or y (1)."""
    if len({sample.target for sample in samples}) < MIN_TARGETS:
        return False
    gazes, targets = np.degrees([(sample.gaze.direction[axis], sample.direction[axis]) for sample in samples]).T
    return bool(
        min(gazes.std(), targets.std()) > MIN_SD_DEG and np.corrcoef(gazes, targets)[0, 1] < REVERSED_CORRELATION
    )


def _shifted(samples: Sequence[CalibrationSample]) -> Iterator[str]:
    """All that shows of a moved screen, or of a lone camera that has slid: the same error at every target."""
    if len({sample.target for sample in samples}) >= MIN_TARGETS:
        residuals = np.array([gaze_offset_deg(sample.gaze.direction, sample.direction) for sample in samples])
        common = np.median(residuals, axis=0)
        scatter_deg = float(np.median(np.linalg.norm(residuals - common, axis=1)))
        if (shift_deg := float(np.linalg.norm(common))) > max(MAX_SHIFT_DEG, SHIFT_SCATTERS * scatter_deg):
            yield (
                f"the gaze is off by {shift_deg:.1f}° in the same direction at every target. A camera or screen has"
                " moved, or the profile is someone else's; calibrate again"
            )
