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
SQUARELY_DEG = 25.0
MAX_SHIFT_DEG, SHIFT_SCATTERS = 1.0, 2.0
MIN_LOOKS, MIN_TARGETS = 5, 4
REMEDY = "run `calibrate cameras` and `calibrate screens`, then calibrate the person again"


def bump_warnings(rig: Rig, looks: Sequence[Look], profile: Profile | None) -> list[str]:
    heads = [look.head for look in looks]
    return [*_passed_over(rig, heads), *_at_odds(heads, profile)] or list(_shifted(looks) if profile else ())


def _passed_over(rig: Rig, heads: Sequence[Head]) -> Iterator[str]:
    """The tracker leaves out a camera that is some degrees off, so no pair shows it."""
    faced, missed = Counter[str](), Counter[str]()
    for head in heads:
        for camera in rig.cameras:
            if turn_deg(head.rig_from_head, head.eye_position_mm, camera.view.position_mm) < SQUARELY_DEG:
                faced[camera.name] += camera.view.sees(head.centre_mm)
                missed[camera.name] += all(each.camera.name != camera.name for each in head.sightings)
    for name, count in faced.items():
        if count >= MIN_LOOKS and missed[name] > 0.8 * count:
            yield f'Camera "{name}" does not see the head where the others do. If it works and is clear, {REMEDY}.'
    in_two = [sum(camera.view.sees(head.centre_mm) for camera in rig.cameras) > 1 for head in heads]
    if sum(in_two) >= MIN_LOOKS and all(len(head.sightings) < 2 for head in heads):
        yield f"No two cameras agreed on where the head is. If they all work and are clear, {REMEDY}."


def _at_odds(heads: Sequence[Head], profile: Profile | None) -> Iterator[str]:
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
    odd = {pair for pair, (gap_mm, _) in pairs.items() if gap_mm > MAX_GAP_MM}
    usual = profile.head_size if profile else None
    if not odd and len(sizes) > 1 and max(sizes) / min(sizes) > 1 + MAX_SIZE_CHANGE:
        odd = {pair for pair, (_, size) in pairs.items() if not usual or abs(size / usual - 1) > MAX_SIZE_CHANGE / 2}
    if odd:
        suspects = frozenset.intersection(*odd).difference(*(pairs.keys() - odd)) or frozenset.union(*odd)
        names = " or ".join(f'"{name}"' for name in sorted(suspects))
        yield f"The cameras disagree on where the head is: camera {names} has probably moved; {REMEDY}."
    elif usual and sizes and abs(change := np.mean(sizes) / usual - 1) > MAX_SIZE_CHANGE:
        yield (
            f"The head measures {abs(change):.0%} {'larger' if change > 0 else 'smaller'} than in the profile."
            f" If this is the same person, a camera has moved; {REMEDY}."
        )


def _shifted(looks: Sequence[Look]) -> Iterator[str]:
    """All that a single camera shows of a bump: the same miss at every target."""
    if len({look.target for look in looks}) >= MIN_TARGETS:
        misses = np.array([miss_deg(look.gaze.direction, look.direction) for look in looks])
        common = np.median(misses, axis=0)
        scatter_deg = float(np.median(np.linalg.norm(misses - common, axis=1)))
        if (shift_deg := float(np.linalg.norm(common))) > max(MAX_SHIFT_DEG, SHIFT_SCATTERS * scatter_deg):
            yield (
                f"The gaze is off by {shift_deg:.1f}° in the same direction at every target. A camera or screen has"
                " moved, or the profile is someone else's; calibrate again."
            )
