"""What the tracker says of one frame set. What was not measured is None, and the status says why."""

from dataclasses import dataclass

from cockpit_gaze.api import Method, Status, TrackerWarning
from cockpit_gaze.events import Event
from cockpit_gaze.gazenet import EyeRays, GazePrediction
from cockpit_gaze.landmarks import Head
from cockpit_gaze.rig import Angles, Array, ScreenPoint
from cockpit_gaze.rig.area import PanelPoint
from cockpit_gaze.tracking.baseline import Survey


@dataclass(frozen=True, eq=False)
class Ray:
    """From the point between the eyes."""

    direction: Array
    point: ScreenPoint | None
    areas: tuple[str, ...]  # those that it hits, the smallest first


@dataclass(frozen=True, eq=False)
class Gaze(Ray):
    uncertainty_deg: float
    method: Method
    predictions: tuple[GazePrediction, ...]  # with `rays`, what it was fused from
    rays: EyeRays | None
    panel_point: PanelPoint | None = None


@dataclass(frozen=True, eq=False)
class TrackingResult:
    frame: int
    time_ns: int | None
    status: Status
    head: Head | None = None
    gaze: Gaze | None = None
    eye_opening_mm: float | None = None
    pupil_diameter_mm: float | None = None
    head_areas: tuple[str, ...] = ()  # those that the head points at
    filtered: Ray | None = None
    events: tuple[Event, ...] = ()  # those that this sample made final
    warnings: tuple[TrackerWarning, ...] = ()
    survey: Survey | None = None  # taken now and then

    @property
    def areas(self) -> tuple[str, ...]:
        return self.gaze.areas if self.gaze else ()

    @property
    def camera(self) -> str | None:
        """The most frontal camera that was of use."""
        if self.gaze:
            return self.gaze.predictions[0].observation.camera.name
        return self.head.observations[0].camera.name if self.head else None

    @property
    def eye_in_head(self) -> Angles | None:
        if self.head is None or self.gaze is None:
            return None
        return Angles.of_direction(self.gaze.direction @ self.head.rig_from_head)
