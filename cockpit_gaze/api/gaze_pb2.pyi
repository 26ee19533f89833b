from google.protobuf.internal import containers as _containers
from google.protobuf.internal import enum_type_wrapper as _enum_type_wrapper
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Iterable as _Iterable, Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class SampleStatus(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    SAMPLE_STATUS_UNSPECIFIED: _ClassVar[SampleStatus]
    SAMPLE_STATUS_OK: _ClassVar[SampleStatus]
    SAMPLE_STATUS_NO_FRAMES: _ClassVar[SampleStatus]
    SAMPLE_STATUS_NO_FACE: _ClassVar[SampleStatus]
    SAMPLE_STATUS_HEAD_TURNED: _ClassVar[SampleStatus]
    SAMPLE_STATUS_EYES_HIDDEN: _ClassVar[SampleStatus]
    SAMPLE_STATUS_EYES_CLOSED: _ClassVar[SampleStatus]
    SAMPLE_STATUS_CAMERAS_DISAGREE: _ClassVar[SampleStatus]

class GazeMethod(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    GAZE_METHOD_UNSPECIFIED: _ClassVar[GazeMethod]
    GAZE_METHOD_HYBRID: _ClassVar[GazeMethod]
    GAZE_METHOD_GLINTS: _ClassVar[GazeMethod]
    GAZE_METHOD_LAB_MODEL: _ClassVar[GazeMethod]

class Movement(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    MOVEMENT_UNSPECIFIED: _ClassVar[Movement]
    MOVEMENT_FIXATION: _ClassVar[Movement]
    MOVEMENT_SACCADE: _ClassVar[Movement]
    MOVEMENT_BLINK: _ClassVar[Movement]
SAMPLE_STATUS_UNSPECIFIED: SampleStatus
SAMPLE_STATUS_OK: SampleStatus
SAMPLE_STATUS_NO_FRAMES: SampleStatus
SAMPLE_STATUS_NO_FACE: SampleStatus
SAMPLE_STATUS_HEAD_TURNED: SampleStatus
SAMPLE_STATUS_EYES_HIDDEN: SampleStatus
SAMPLE_STATUS_EYES_CLOSED: SampleStatus
SAMPLE_STATUS_CAMERAS_DISAGREE: SampleStatus
GAZE_METHOD_UNSPECIFIED: GazeMethod
GAZE_METHOD_HYBRID: GazeMethod
GAZE_METHOD_GLINTS: GazeMethod
GAZE_METHOD_LAB_MODEL: GazeMethod
MOVEMENT_UNSPECIFIED: Movement
MOVEMENT_FIXATION: Movement
MOVEMENT_SACCADE: Movement
MOVEMENT_BLINK: Movement

class Direction(_message.Message):
    __slots__ = ("yaw_deg", "pitch_deg")
    YAW_DEG_FIELD_NUMBER: _ClassVar[int]
    PITCH_DEG_FIELD_NUMBER: _ClassVar[int]
    yaw_deg: float
    pitch_deg: float
    def __init__(self, yaw_deg: _Optional[float] = ..., pitch_deg: _Optional[float] = ...) -> None: ...

class Orientation(_message.Message):
    __slots__ = ("yaw_deg", "pitch_deg", "roll_deg")
    YAW_DEG_FIELD_NUMBER: _ClassVar[int]
    PITCH_DEG_FIELD_NUMBER: _ClassVar[int]
    ROLL_DEG_FIELD_NUMBER: _ClassVar[int]
    yaw_deg: float
    pitch_deg: float
    roll_deg: float
    def __init__(self, yaw_deg: _Optional[float] = ..., pitch_deg: _Optional[float] = ..., roll_deg: _Optional[float] = ...) -> None: ...

class Position(_message.Message):
    __slots__ = ("x_mm", "y_mm", "z_mm")
    X_MM_FIELD_NUMBER: _ClassVar[int]
    Y_MM_FIELD_NUMBER: _ClassVar[int]
    Z_MM_FIELD_NUMBER: _ClassVar[int]
    x_mm: float
    y_mm: float
    z_mm: float
    def __init__(self, x_mm: _Optional[float] = ..., y_mm: _Optional[float] = ..., z_mm: _Optional[float] = ...) -> None: ...

class ScreenPoint(_message.Message):
    __slots__ = ("screen", "x_px", "y_px")
    SCREEN_FIELD_NUMBER: _ClassVar[int]
    X_PX_FIELD_NUMBER: _ClassVar[int]
    Y_PX_FIELD_NUMBER: _ClassVar[int]
    screen: int
    x_px: float
    y_px: float
    def __init__(self, screen: _Optional[int] = ..., x_px: _Optional[float] = ..., y_px: _Optional[float] = ...) -> None: ...

class EyeEvent(_message.Message):
    __slots__ = ("movement", "start_ns", "end_ns", "gaze", "amplitude_deg", "peak_speed_deg_s")
    MOVEMENT_FIELD_NUMBER: _ClassVar[int]
    START_NS_FIELD_NUMBER: _ClassVar[int]
    END_NS_FIELD_NUMBER: _ClassVar[int]
    GAZE_FIELD_NUMBER: _ClassVar[int]
    AMPLITUDE_DEG_FIELD_NUMBER: _ClassVar[int]
    PEAK_SPEED_DEG_S_FIELD_NUMBER: _ClassVar[int]
    movement: Movement
    start_ns: int
    end_ns: int
    gaze: Direction
    amplitude_deg: float
    peak_speed_deg_s: float
    def __init__(self, movement: _Optional[_Union[Movement, str]] = ..., start_ns: _Optional[int] = ..., end_ns: _Optional[int] = ..., gaze: _Optional[_Union[Direction, _Mapping]] = ..., amplitude_deg: _Optional[float] = ..., peak_speed_deg_s: _Optional[float] = ...) -> None: ...

class StreamGazeRequest(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class StreamGazeResponse(_message.Message):
    __slots__ = ("frame", "time_ns", "status", "camera", "gaze", "uncertainty_deg", "method", "filtered_gaze", "events", "point", "filtered_point", "eye_position")
    FRAME_FIELD_NUMBER: _ClassVar[int]
    TIME_NS_FIELD_NUMBER: _ClassVar[int]
    STATUS_FIELD_NUMBER: _ClassVar[int]
    CAMERA_FIELD_NUMBER: _ClassVar[int]
    GAZE_FIELD_NUMBER: _ClassVar[int]
    UNCERTAINTY_DEG_FIELD_NUMBER: _ClassVar[int]
    METHOD_FIELD_NUMBER: _ClassVar[int]
    FILTERED_GAZE_FIELD_NUMBER: _ClassVar[int]
    EVENTS_FIELD_NUMBER: _ClassVar[int]
    POINT_FIELD_NUMBER: _ClassVar[int]
    FILTERED_POINT_FIELD_NUMBER: _ClassVar[int]
    EYE_POSITION_FIELD_NUMBER: _ClassVar[int]
    frame: int
    time_ns: int
    status: SampleStatus
    camera: str
    gaze: Direction
    uncertainty_deg: float
    method: GazeMethod
    filtered_gaze: Direction
    events: _containers.RepeatedCompositeFieldContainer[EyeEvent]
    point: ScreenPoint
    filtered_point: ScreenPoint
    eye_position: Position
    def __init__(self, frame: _Optional[int] = ..., time_ns: _Optional[int] = ..., status: _Optional[_Union[SampleStatus, str]] = ..., camera: _Optional[str] = ..., gaze: _Optional[_Union[Direction, _Mapping]] = ..., uncertainty_deg: _Optional[float] = ..., method: _Optional[_Union[GazeMethod, str]] = ..., filtered_gaze: _Optional[_Union[Direction, _Mapping]] = ..., events: _Optional[_Iterable[_Union[EyeEvent, _Mapping]]] = ..., point: _Optional[_Union[ScreenPoint, _Mapping]] = ..., filtered_point: _Optional[_Union[ScreenPoint, _Mapping]] = ..., eye_position: _Optional[_Union[Position, _Mapping]] = ...) -> None: ...

class StreamAnglesRequest(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class StreamAnglesResponse(_message.Message):
    __slots__ = ("frame", "time_ns", "status", "camera", "gaze", "uncertainty_deg", "method", "filtered_gaze", "events", "head", "eye_in_head", "eye_opening_mm", "pupil_diameter_mm")
    FRAME_FIELD_NUMBER: _ClassVar[int]
    TIME_NS_FIELD_NUMBER: _ClassVar[int]
    STATUS_FIELD_NUMBER: _ClassVar[int]
    CAMERA_FIELD_NUMBER: _ClassVar[int]
    GAZE_FIELD_NUMBER: _ClassVar[int]
    UNCERTAINTY_DEG_FIELD_NUMBER: _ClassVar[int]
    METHOD_FIELD_NUMBER: _ClassVar[int]
    FILTERED_GAZE_FIELD_NUMBER: _ClassVar[int]
    EVENTS_FIELD_NUMBER: _ClassVar[int]
    HEAD_FIELD_NUMBER: _ClassVar[int]
    EYE_IN_HEAD_FIELD_NUMBER: _ClassVar[int]
    EYE_OPENING_MM_FIELD_NUMBER: _ClassVar[int]
    PUPIL_DIAMETER_MM_FIELD_NUMBER: _ClassVar[int]
    frame: int
    time_ns: int
    status: SampleStatus
    camera: str
    gaze: Direction
    uncertainty_deg: float
    method: GazeMethod
    filtered_gaze: Direction
    events: _containers.RepeatedCompositeFieldContainer[EyeEvent]
    head: Orientation
    eye_in_head: Direction
    eye_opening_mm: float
    pupil_diameter_mm: float
    def __init__(self, frame: _Optional[int] = ..., time_ns: _Optional[int] = ..., status: _Optional[_Union[SampleStatus, str]] = ..., camera: _Optional[str] = ..., gaze: _Optional[_Union[Direction, _Mapping]] = ..., uncertainty_deg: _Optional[float] = ..., method: _Optional[_Union[GazeMethod, str]] = ..., filtered_gaze: _Optional[_Union[Direction, _Mapping]] = ..., events: _Optional[_Iterable[_Union[EyeEvent, _Mapping]]] = ..., head: _Optional[_Union[Orientation, _Mapping]] = ..., eye_in_head: _Optional[_Union[Direction, _Mapping]] = ..., eye_opening_mm: _Optional[float] = ..., pupil_diameter_mm: _Optional[float] = ...) -> None: ...

class GetStatusRequest(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class CameraStatus(_message.Message):
    __slots__ = ("name", "delivering", "missed_frames")
    NAME_FIELD_NUMBER: _ClassVar[int]
    DELIVERING_FIELD_NUMBER: _ClassVar[int]
    MISSED_FRAMES_FIELD_NUMBER: _ClassVar[int]
    name: str
    delivering: bool
    missed_frames: int
    def __init__(self, name: _Optional[str] = ..., delivering: _Optional[bool] = ..., missed_frames: _Optional[int] = ...) -> None: ...

class GetStatusResponse(_message.Message):
    __slots__ = ("version", "calibrated", "samples", "dropped_frame_sets", "rate_hz", "latency_ms", "cameras", "clients")
    VERSION_FIELD_NUMBER: _ClassVar[int]
    CALIBRATED_FIELD_NUMBER: _ClassVar[int]
    SAMPLES_FIELD_NUMBER: _ClassVar[int]
    DROPPED_FRAME_SETS_FIELD_NUMBER: _ClassVar[int]
    RATE_HZ_FIELD_NUMBER: _ClassVar[int]
    LATENCY_MS_FIELD_NUMBER: _ClassVar[int]
    CAMERAS_FIELD_NUMBER: _ClassVar[int]
    CLIENTS_FIELD_NUMBER: _ClassVar[int]
    version: str
    calibrated: bool
    samples: int
    dropped_frame_sets: int
    rate_hz: float
    latency_ms: float
    cameras: _containers.RepeatedCompositeFieldContainer[CameraStatus]
    clients: int
    def __init__(self, version: _Optional[str] = ..., calibrated: _Optional[bool] = ..., samples: _Optional[int] = ..., dropped_frame_sets: _Optional[int] = ..., rate_hz: _Optional[float] = ..., latency_ms: _Optional[float] = ..., cameras: _Optional[_Iterable[_Union[CameraStatus, _Mapping]]] = ..., clients: _Optional[int] = ...) -> None: ...
