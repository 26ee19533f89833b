"""Keeps an empty seat from taking the person in the next one, who leans across, for its own."""

from cockpit_gaze.capture import FrameSet
from cockpit_gaze.landmarks.head_tracker import HeadTracker
from cockpit_gaze.rig import Rig
from cockpit_gaze.rig.geometry import unit

EMPTY_NS = 1_500_000_000  # getting out of a seat takes longer, and most losses of a face are shorter
LEAN_MM = 80.0  # towards this seat. A camera's field may end soon after
LEAN_NS = 20_000_000_000  # someone who is away for longer has left their seat, and may have taken this one


class NeighbourWatch:
    """While its own seat is empty, it follows the heads in the others, through those seats' cameras."""

    def __init__(self, rig: Rig) -> None:
        self._rigs, self._eye_point_mm = rig.neighbours(), rig.eye_point_mm
        self._heads = {seat: HeadTracker(own) for seat, own in self._rigs.items()}
        self._leaning_ns: dict[str, int] = {}  # by seat: when its person was last seen, if leaning this way
        self._occupied_ns: int | None = None

    def note_occupied(self, time_ns: int | None) -> None:
        self._occupied_ns = time_ns
        self._leaning_ns.clear()

    def leaning_across(self, frames: FrameSet) -> str | None:
        """The seat whose person left it in this direction, and is not back. A face here may be theirs."""
        if (time_ns := frames.time_ns) is None or frames.still:
            return None
        if self._occupied_ns is not None and 0 <= time_ns - self._occupied_ns < EMPTY_NS:
            return None
        away = None
        for seat, heads in self._heads.items():
            eye_point_mm = self._rigs[seat].eye_point_mm
            if (head := heads.follow(frames)) is None:
                if seat in self._leaning_ns and 0 <= time_ns - self._leaning_ns[seat] < LEAN_NS:
                    away = seat
            elif (head.eye_position_mm - eye_point_mm) @ unit(self._eye_point_mm - eye_point_mm) > LEAN_MM:
                self._leaning_ns[seat] = time_ns
            else:
                self._leaning_ns.pop(seat, None)
        return away
