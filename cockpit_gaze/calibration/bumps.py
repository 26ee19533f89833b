"""Notices from a validation's looks that a camera is no longer where the rig says."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

import numpy as np

from cockpit_gaze.api.quality import miss_deg
from cockpit_gaze.calibration.looks import Look
from cockpit_gaze.landmarks import Head
from cockpit_gaze.landmarks.face_model import turn_deg
from cockpit_gaze.rig import Rig
from cockpit_gaze.rig.geometry import cross, unit
from cockpit_gaze.tracking import Profile

# At 700 mm, a camera that tilts by a degree parts two lines of sight by 12 mm; one that pans changes a size by 2.4%.
MAX_GAP_MM, MAX_SIZE_CHANGE = 6.0, 0.03
IN_VIEW_DEG, MIN_JOINED_SHARE = 55.0, 0.2
MAX_SHIFT_DEG, SHIFT_SCATTERS = 1.0, 2.0
MIN_LOOKS, MIN_TARGETS = 5, 4
REMEDY = "run `calibrate cameras` and `calibrate screens`, then calibrate the person again"


def bump_warnings(rig: Rig, looks: Sequence[Look], profile: Profile | None) -> list[str]:
    return list(_at_odds(rig, [look.head for look in looks], profile)) or list(_shifted(looks) if profile else ())


def _seldom_joined(rig: Rig, heads: Sequence[Head]) -> set[frozenset[str]]:
    """The tracker does not join two views that are some degrees apart, so then there is no gap to measure."""
    due, joined = Counter[frozenset[str]](), Counter[frozenset[str]]()
    for head in heads:
        turns = sorted(
            (turn_deg(head.rig_from_head, head.eye_position_mm, camera.view.position_mm), camera.name)
            for camera in rig.cameras
            if camera.view.sees(head.centre_mm)
        )
        if len(turns) > 1 and turns[1][0] < IN_VIEW_DEG:
            due[pair := frozenset(name for _, name in turns[:2])] += 1
            joined[pair] += pair == {each.camera.name for each in head.sightings}
    return {pair for pair, count in due.items() if count >= MIN_LOOKS and joined[pair] < MIN_JOINED_SHARE * count}


def _at_odds(rig: Rig, heads: Sequence[Head], profile: Profile | None) -> Iterator[str]:
    """Two lines of sight must meet, and at the distance that the size of the face suggests."""
    measured = defaultdict(list)
    for head in heads:
        if len(head.sightings) == 2:
            first, second = (each.face for each in head.sightings)
            across = cross(first.eye_position_mm - first.camera_mm, second.eye_position_mm - second.camera_mm)
            gap_mm = abs(unit(across) @ (first.camera_mm - second.camera_mm))
            measured[frozenset(each.camera.name for each in head.sightings)].append((gap_mm, head.size))
    pairs = {pair: np.median(rows, axis=0) for pair, rows in measured.items() if len(rows) >= MIN_LOOKS}
    sizes = [size for _, size in pairs.values()]
    odd = _seldom_joined(rig, heads) | {pair for pair, (gap_mm, _) in pairs.items() if gap_mm > MAX_GAP_MM}
    usual = profile.head_size if profile else None
    if not odd and len(sizes) > 1 and max(sizes) / min(sizes) > 1 + MAX_SIZE_CHANGE:
        odd = {pair for pair, (_, size) in pairs.items() if not usual or abs(size / usual - 1) > MAX_SIZE_CHANGE / 2}
    if odd:
        suspects = frozenset.intersection(*odd).difference(*(pairs.keys() - odd)) or frozenset.union(*odd)
        names = " or ".join(f'"{name}"' for name in sorted(suspects))
        yield f"The views disagree: camera {names} has probably moved. If its view is clear, {REMEDY}."
    elif usual and sizes and abs(change := np.mean(sizes) / usual - 1) > MAX_SIZE_CHANGE:
        yield (
            f"The head measures {abs(change):.0%} {'larger' if change > 0 else 'smaller'} than in the profile."
            f" If this is the same person, a camera has moved; {REMEDY}."
        )


def _shifted(looks: Sequence[Look]) -> Iterator[str]:
    """All that shows of a moved screen, or of a lone camera that has slid: the same miss at every target."""
    if len({look.target for look in looks}) >= MIN_TARGETS:
        misses = np.array([miss_deg(look.gaze.direction, look.direction) for look in looks])
        common = np.median(misses, axis=0)
        scatter_deg = float(np.median(np.linalg.norm(misses - common, axis=1)))
        if (shift_deg := float(np.linalg.norm(common))) > max(MAX_SHIFT_DEG, SHIFT_SCATTERS * scatter_deg):
            yield (
                f"The gaze is off by {shift_deg:.1f}° in the same direction at every target. A camera or screen has"
                " moved, or the profile is someone else's; calibrate again."
            )
