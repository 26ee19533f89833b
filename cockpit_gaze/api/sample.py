"""The one definition of a sample. Its conversion from messages, and the columns of tables, follow from its fields.

To add a field, add it to the messages of `gaze.proto` and to `Sample` under one name, and fill it in `message_of`.
"""

from dataclasses import dataclass
from enum import StrEnum, auto
from typing import Annotated, Any, NamedTuple, Self, TypeAlias

from google.protobuf.descriptor import FieldDescriptor

from cockpit_gaze.api import gaze_pb2 as pb
from cockpit_gaze.api.status import Method, Status, TrackerWarning
from cockpit_gaze.api.wire import from_message, source_of, words_of
from cockpit_gaze.rig import Angles, PanelPoint, ScreenPoint
from cockpit_gaze.tables.cells import seconds

FORMAT_VERSION = 1  # of the tables
LIST_SEPARATOR = "|"

MaybeNone: TypeAlias = Any
"""None only outside a stream. As in typeshed, this spares the readers of streams a check that cannot fail."""


class Movement(StrEnum):
    FIXATION = auto()
    SACCADE = auto()
    BLINK = auto()


@dataclass(frozen=True)
class Event:
    """Lasts from `start_ns` up to, but not including, `end_ns`. Either may fall between two samples."""

    movement: Movement
    start_ns: int
    end_ns: int
    gaze: Angles | None = None
    """A fixation's mean direction, or where a saccade landed."""
    amplitude_deg: float | None = None
    peak_speed_deg_s: float | None = None


class Position(NamedTuple):
    """In the rig's frame."""

    x_mm: float
    y_mm: float
    z_mm: float


@dataclass(frozen=True)
class Gap:
    """What was lost between a sample and the one handed over before it."""

    duration_s: float
    samples: int | None
    """Tracked, but not handed over. None where that is unknown: after a restart, or a reconnection at a set rate."""
    frame_sets: int | None
    """Exposed, but never tracked. None after a restart."""
    reconnected: bool


@dataclass(frozen=True, kw_only=True)
class Sample:
    """The result of tracking one frame set. `Sample` in `gaze.proto` says what each field means.

    A field is None if it was not measured, or if the stream that it came from does not carry it.
    The text in an annotation names the field's column in tables. There, `{}` stands for each of the field's parts.
    """

    frame: Annotated[int, "frame"]
    time_ns: Annotated[int | MaybeNone, "time_s"] = None
    status: Annotated[Status, "status"]
    point: Annotated[ScreenPoint | None, "{}"] = None
    gaze: Annotated[Angles | None, "gaze_{}"] = None
    uncertainty_deg: Annotated[float | None, "uncertainty_deg"] = None
    camera: Annotated[str | None, "camera"] = None
    head: Annotated[Angles | None, "head_{}"] = None
    eye_position_mm: Annotated[Position | None, "eye_{}"] = None
    eye_in_head: Annotated[Angles | None, "eye_in_head_{}"] = None
    eye_opening_mm: Annotated[float | None, "eye_opening_mm"] = None
    pupil_diameter_mm: Annotated[float | None, "pupil_diameter_mm"] = None
    method: Annotated[Method | None, "method"] = None
    areas: Annotated[tuple[str, ...], "areas"] = ()
    head_areas: Annotated[tuple[str, ...], "head_areas"] = ()
    filtered_gaze: Annotated[Angles | None, "filtered_{}"] = None
    filtered_point: Annotated[ScreenPoint | None, "filtered_{}"] = None
    warnings: Annotated[tuple[TrackerWarning, ...], "warnings"] = ()
    panel_point: Annotated[PanelPoint | None, "panel_{}"] = None
    seat: Annotated[str | None, "seat"] = None
    events: tuple[Event, ...] = ()

    # The rest tells how a stream delivered the sample.
    sequence: int | MaybeNone = None
    published_ns: int | MaybeNone = None
    late_ns: int = 0
    local_time_ns: int | MaybeNone = None
    """The exposure, on this machine's `now_ns`. For a recording, it is when the picture was played."""
    age_s: float | MaybeNone = None
    """The time from `local_time_ns` until the client handed the sample over."""
    stale: bool = False
    """Whether that age is over the stream's `max_age_s`, which is 0.25 s by default."""
    gap: Gap | None = None
    """What was lost since the sample before, or None."""

    @classmethod
    def of(cls, message: Any, **delivery: Any) -> Self:
        """From the message `Sample`, or from that of either stream."""
        return from_message(cls, message, **delivery)


def _column_sources() -> dict[str, tuple[FieldDescriptor, FieldDescriptor | None]]:
    sources: dict[str, tuple[FieldDescriptor, FieldDescriptor | None]] = {}
    for field, annotation in Sample.__annotations__.items():
        for name in getattr(annotation, "__metadata__", ()):
            source: Any = source_of(field, pb.Sample.DESCRIPTOR)  # type: ignore[arg-type]
            parts = source.message_type.fields if "{}" in name else [None]
            for part in parts:  # one that is named like the prefix stands alone: `panel`, not `panel_panel`
                column = name.format(part.name).removeprefix(f"{part.name}_") if part else name
                sources[column] = source, part
    return sources


COLUMN_SOURCES = _column_sources()
"""For each column: its field in the message `Sample` and, if that has parts, its part."""
COLUMNS = (*COLUMN_SOURCES, "format_version")


def row_of(message: pb.Sample) -> dict[str, Any]:
    """By column, with None for what was not measured. `time_s` is text, since a float would lose nanoseconds."""
    row: dict[str, Any] = {}
    for column, (source, part) in COLUMN_SOURCES.items():
        value = None if source.has_presence and not message.HasField(source.name) else getattr(message, source.name)
        if value is None:
            row[column] = None
        elif source.is_repeated:
            row[column] = LIST_SEPARATOR.join(map(list_item, value)) or None
        elif source.enum_type:
            row[column] = words_of(source.enum_type).get(value)
        else:
            row[column] = getattr(value, part.name) if part else value
    return row | {"time_s": None if row["time_s"] is None else seconds(row["time_s"]), "format_version": FORMAT_VERSION}


def list_item(item: Any) -> str:
    """How a cell that holds a list shows one name, or one warning, such as `camera_moved:left`."""
    return item if isinstance(item, str) else ":".join(filter(None, (item.cause, item.camera)))
