"""What the tracker says of the faults that it finds."""

import logging
from collections.abc import Collection, Iterator, Sequence
from itertools import starmap

from cockpit_gaze.api import Cause, TrackerWarning
from cockpit_gaze.landmarks import Head, HeadTracker
from cockpit_gaze.landmarks.seat import FaceTrack, Seat, off_seat_mm
from cockpit_gaze.tracking.cross_check import CrossCheck
from cockpit_gaze.tracking.hypotheses import FaultKind, RigFault

RECALIBRATE = "run `calibrate cameras` and `calibrate screens`, then calibrate the person again"
UNMIRROR = "turn mirroring off in the camera, or change `mirrored` in the rig file"
SWAPPED = ", unless the left and right cameras are swapped"  # in a symmetrical rig, the two look the same
TURNS = {1: "on its side", 2: "upside down", 3: "on its side"}
QUIET_NS = 10_000_000_000  # a warning that comes back sooner is not logged again

log = logging.getLogger(__name__)


def of_checks(
    frozen: Collection[str], heads: HeadTracker, head: Head | None, check: CrossCheck
) -> tuple[TrackerWarning, ...]:
    found = [*map(_frozen, sorted(frozen)), *starmap(_turned, heads.rotations.turned.items()), *_of_cross_check(check)]
    if head and head.disputed_by and not (check.rivals or check.fault.kind is not FaultKind.NONE):
        found.append(_disputed(head.observations[0].camera.name, head.disputed_by.name))
    if head is None and heads.outsider:
        found.append(_outside(heads.outsider, heads.seat))
    return tuple(found)


def of_neighbour(seat: str) -> TrackerWarning:
    text = (
        f'the person in seat "{seat}" has left it towards this one, which takes no face until they are back;'
        " if the right person sits here, load their profile again"
    )
    return TrackerWarning(Cause.NEIGHBOUR_LEANING, text)


def _frozen(camera: str) -> TrackerWarning:
    text = f'camera "{camera}" is frozen: it gives no new picture, and is not used'
    return TrackerWarning(Cause.CAMERA_FROZEN, f"{text}; if it is live, unplug it and plug it in again", camera)


def _turned(camera: str, quarter_turns: int) -> TrackerWarning:
    text = f'camera "{camera}" sees a face that is {TURNS[quarter_turns]}, and is not used'
    return TrackerWarning(Cause.CAMERA_TURNED, f"{text}; turn it back, or correct its rotation in the rig file", camera)


def _disputed(camera: str, other: str) -> TrackerWarning:
    first, second = sorted((camera, other))
    text = f'cameras "{first}" and "{second}" disagree on where the head points; is one swapped, mirrored or moved?'
    return TrackerWarning(Cause.CAMERAS_DISAGREE, text)


def _outside(outsider: FaceTrack, seat: Seat) -> TrackerWarning:
    if off_seat_mm(outsider.last.eye_position_mm, outsider.last.camera_mm, seat.eye_point_mm) > (
        radius_mm := seat.radius_mm
    ):
        text = f"further from the design eye point than seat_radius_mm ({radius_mm:g}); sit in the seat, or raise that"
    else:
        text = "beside or behind the operator's place; sit in the middle of the seat"
    what = "a face" if outsider.moved else "a face, or a portrait,"
    return TrackerWarning(Cause.OUTSIDE_SEAT, f"{what} is seen {text}")


def _of_cross_check(check: CrossCheck) -> Iterator[TrackerWarning]:
    if check.rivals:
        suspects = dict.fromkeys(
            _described(fault)
            if fault != check.fault
            else f"the profile is {'another' if stranger else 'this'} person's"
            for fault, stranger in check.rivals
        )
        text = f"the cameras disagree, so the gaze is less certain: {', or '.join(suspects)}"
        yield TrackerWarning(Cause.CAMERAS_DISAGREE, f"{text}. If a camera has moved, {RECALIBRATE}")
    fault, used = check.fault, ", and is not used" if check.fault.camera else ""
    if fault.kind is FaultKind.MOVED:
        text = f"{_described(fault)}{used}; put it back, or {RECALIBRATE}"
        yield TrackerWarning(Cause.CAMERA_MOVED, text, fault.camera)
    elif fault.kind is FaultKind.MIRRORED:
        yield TrackerWarning(Cause.CAMERA_MIRRORED, f"{_described(fault)}{used}; {UNMIRROR}", fault.camera)
    elif fault.kind is FaultKind.UNEXPLAINED and not check.rivals:
        yield TrackerWarning(Cause.CAMERAS_DISAGREE, f"the cameras disagree: {_described(fault)}; {RECALIBRATE}")
    remedy = "choose this person's profile, or calibrate"
    if check.stranger:
        text = "the head or the eyes are not the size of the profile's, so the profile is not used"
        yield TrackerWarning(
            Cause.WRONG_PROFILE, f"{text}; {remedy}. If it is theirs, their spectacles or a camera has changed"
        )
    elif check.odd_shape:
        text = "the face is not the shape of the profile's, so the gaze is less certain"
        yield TrackerWarning(Cause.WRONG_PROFILE, f"{text}; {remedy}")


def _described(fault: RigFault) -> str:
    camera = f'camera "{fault.camera}"' if fault.camera else "every camera"
    return {
        FaultKind.NONE: "every camera is in its place again",
        FaultKind.MOVED: f"{camera} has moved",
        FaultKind.MIRRORED: f"{camera} gives a mirrored picture" + ("" if fault.camera else SWAPPED),
        FaultKind.UNEXPLAINED: "several have moved or are swapped",
    }[fault.kind]


class WarningLog:
    """Logs a warning as it begins."""

    def __init__(self) -> None:
        self._seen_ns: dict[tuple[str, str | None], int] = {}

    def note(self, warnings: Sequence[TrackerWarning], time_ns: int) -> None:
        for each in warnings:
            if (key := (each.cause, each.camera)) not in self._seen_ns or time_ns - self._seen_ns[key] > QUIET_NS:
                log.warning("%s", each.text, extra={"event": each.cause})
            self._seen_ns[key] = time_ns
