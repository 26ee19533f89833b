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
    SAMPLE_STATUS_OUTSIDE_SEAT: _ClassVar[SampleStatus]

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

class PipelineState(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    PIPELINE_STATE_UNSPECIFIED: _ClassVar[PipelineState]
    PIPELINE_STATE_WAITING: _ClassVar[PipelineState]
    PIPELINE_STATE_RUNNING: _ClassVar[PipelineState]
    PIPELINE_STATE_STALLED: _ClassVar[PipelineState]
    PIPELINE_STATE_STOPPED: _ClassVar[PipelineState]

class ScreenShape(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    SCREEN_SHAPE_UNSPECIFIED: _ClassVar[ScreenShape]
    SCREEN_SHAPE_FLAT: _ClassVar[ScreenShape]
    SCREEN_SHAPE_CYLINDER: _ClassVar[ScreenShape]
    SCREEN_SHAPE_DOME: _ClassVar[ScreenShape]

class Grade(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    GRADE_UNSPECIFIED: _ClassVar[Grade]
    GRADE_GOOD: _ClassVar[Grade]
    GRADE_FAIR: _ClassVar[Grade]
    GRADE_FAILED: _ClassVar[Grade]
SAMPLE_STATUS_UNSPECIFIED: SampleStatus
SAMPLE_STATUS_OK: SampleStatus
SAMPLE_STATUS_NO_FRAMES: SampleStatus
SAMPLE_STATUS_NO_FACE: SampleStatus
SAMPLE_STATUS_HEAD_TURNED: SampleStatus
SAMPLE_STATUS_EYES_HIDDEN: SampleStatus
SAMPLE_STATUS_EYES_CLOSED: SampleStatus
SAMPLE_STATUS_CAMERAS_DISAGREE: SampleStatus
SAMPLE_STATUS_OUTSIDE_SEAT: SampleStatus
GAZE_METHOD_UNSPECIFIED: GazeMethod
GAZE_METHOD_HYBRID: GazeMethod
GAZE_METHOD_GLINTS: GazeMethod
GAZE_METHOD_LAB_MODEL: GazeMethod
MOVEMENT_UNSPECIFIED: Movement
MOVEMENT_FIXATION: Movement
MOVEMENT_SACCADE: Movement
MOVEMENT_BLINK: Movement
PIPELINE_STATE_UNSPECIFIED: PipelineState
PIPELINE_STATE_WAITING: PipelineState
PIPELINE_STATE_RUNNING: PipelineState
PIPELINE_STATE_STALLED: PipelineState
PIPELINE_STATE_STOPPED: PipelineState
SCREEN_SHAPE_UNSPECIFIED: ScreenShape
SCREEN_SHAPE_FLAT: ScreenShape
SCREEN_SHAPE_CYLINDER: ScreenShape
SCREEN_SHAPE_DOME: ScreenShape
GRADE_UNSPECIFIED: Grade
GRADE_GOOD: Grade
GRADE_FAIR: Grade
GRADE_FAILED: Grade

class TrackerWarning(_message.Message):
    __slots__ = ("cause", "text", "camera")
    CAUSE_FIELD_NUMBER: _ClassVar[int]
    TEXT_FIELD_NUMBER: _ClassVar[int]
    CAMERA_FIELD_NUMBER: _ClassVar[int]
    cause: str
    text: str
    camera: str
    def __init__(self, cause: _Optional[str] = ..., text: _Optional[str] = ..., camera: _Optional[str] = ...) -> None: ...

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

class PanelPoint(_message.Message):
    __slots__ = ("panel", "x_mm", "y_mm")
    PANEL_FIELD_NUMBER: _ClassVar[int]
    X_MM_FIELD_NUMBER: _ClassVar[int]
    Y_MM_FIELD_NUMBER: _ClassVar[int]
    panel: str
    x_mm: float
    y_mm: float
    def __init__(self, panel: _Optional[str] = ..., x_mm: _Optional[float] = ..., y_mm: _Optional[float] = ...) -> None: ...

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

class Sample(_message.Message):
    __slots__ = ("frame", "time_ns", "status", "camera", "gaze", "uncertainty_deg", "method", "filtered_gaze", "events", "sequence", "published_ns", "dropped_frame_sets", "areas", "head_areas", "late_ns", "point", "filtered_point", "eye_position", "panel_point", "head", "eye_in_head", "eye_opening_mm", "pupil_diameter_mm", "skew_ns", "profile", "seat", "warnings")
    FRAME_FIELD_NUMBER: _ClassVar[int]
    TIME_NS_FIELD_NUMBER: _ClassVar[int]
    STATUS_FIELD_NUMBER: _ClassVar[int]
    CAMERA_FIELD_NUMBER: _ClassVar[int]
    GAZE_FIELD_NUMBER: _ClassVar[int]
    UNCERTAINTY_DEG_FIELD_NUMBER: _ClassVar[int]
    METHOD_FIELD_NUMBER: _ClassVar[int]
    FILTERED_GAZE_FIELD_NUMBER: _ClassVar[int]
    EVENTS_FIELD_NUMBER: _ClassVar[int]
    SEQUENCE_FIELD_NUMBER: _ClassVar[int]
    PUBLISHED_NS_FIELD_NUMBER: _ClassVar[int]
    DROPPED_FRAME_SETS_FIELD_NUMBER: _ClassVar[int]
    AREAS_FIELD_NUMBER: _ClassVar[int]
    HEAD_AREAS_FIELD_NUMBER: _ClassVar[int]
    LATE_NS_FIELD_NUMBER: _ClassVar[int]
    POINT_FIELD_NUMBER: _ClassVar[int]
    FILTERED_POINT_FIELD_NUMBER: _ClassVar[int]
    EYE_POSITION_FIELD_NUMBER: _ClassVar[int]
    PANEL_POINT_FIELD_NUMBER: _ClassVar[int]
    HEAD_FIELD_NUMBER: _ClassVar[int]
    EYE_IN_HEAD_FIELD_NUMBER: _ClassVar[int]
    EYE_OPENING_MM_FIELD_NUMBER: _ClassVar[int]
    PUPIL_DIAMETER_MM_FIELD_NUMBER: _ClassVar[int]
    SKEW_NS_FIELD_NUMBER: _ClassVar[int]
    PROFILE_FIELD_NUMBER: _ClassVar[int]
    SEAT_FIELD_NUMBER: _ClassVar[int]
    WARNINGS_FIELD_NUMBER: _ClassVar[int]
    frame: int
    time_ns: int
    status: SampleStatus
    camera: str
    gaze: Direction
    uncertainty_deg: float
    method: GazeMethod
    filtered_gaze: Direction
    events: _containers.RepeatedCompositeFieldContainer[EyeEvent]
    sequence: int
    published_ns: int
    dropped_frame_sets: int
    areas: _containers.RepeatedScalarFieldContainer[str]
    head_areas: _containers.RepeatedScalarFieldContainer[str]
    late_ns: int
    point: ScreenPoint
    filtered_point: ScreenPoint
    eye_position: Position
    panel_point: PanelPoint
    head: Orientation
    eye_in_head: Direction
    eye_opening_mm: float
    pupil_diameter_mm: float
    skew_ns: int
    profile: str
    seat: str
    warnings: _containers.RepeatedCompositeFieldContainer[TrackerWarning]
    def __init__(self, frame: _Optional[int] = ..., time_ns: _Optional[int] = ..., status: _Optional[_Union[SampleStatus, str]] = ..., camera: _Optional[str] = ..., gaze: _Optional[_Union[Direction, _Mapping]] = ..., uncertainty_deg: _Optional[float] = ..., method: _Optional[_Union[GazeMethod, str]] = ..., filtered_gaze: _Optional[_Union[Direction, _Mapping]] = ..., events: _Optional[_Iterable[_Union[EyeEvent, _Mapping]]] = ..., sequence: _Optional[int] = ..., published_ns: _Optional[int] = ..., dropped_frame_sets: _Optional[int] = ..., areas: _Optional[_Iterable[str]] = ..., head_areas: _Optional[_Iterable[str]] = ..., late_ns: _Optional[int] = ..., point: _Optional[_Union[ScreenPoint, _Mapping]] = ..., filtered_point: _Optional[_Union[ScreenPoint, _Mapping]] = ..., eye_position: _Optional[_Union[Position, _Mapping]] = ..., panel_point: _Optional[_Union[PanelPoint, _Mapping]] = ..., head: _Optional[_Union[Orientation, _Mapping]] = ..., eye_in_head: _Optional[_Union[Direction, _Mapping]] = ..., eye_opening_mm: _Optional[float] = ..., pupil_diameter_mm: _Optional[float] = ..., skew_ns: _Optional[int] = ..., profile: _Optional[str] = ..., seat: _Optional[str] = ..., warnings: _Optional[_Iterable[_Union[TrackerWarning, _Mapping]]] = ...) -> None: ...

class StreamGazeRequest(_message.Message):
    __slots__ = ("max_rate_hz",)
    MAX_RATE_HZ_FIELD_NUMBER: _ClassVar[int]
    max_rate_hz: float
    def __init__(self, max_rate_hz: _Optional[float] = ...) -> None: ...

class StreamGazeResponse(_message.Message):
    __slots__ = ("frame", "time_ns", "status", "camera", "gaze", "uncertainty_deg", "method", "filtered_gaze", "events", "sequence", "published_ns", "dropped_frame_sets", "dropped_samples", "areas", "head_areas", "late_ns", "point", "filtered_point", "eye_position", "panel_point", "pupil_diameter_mm", "seat")
    FRAME_FIELD_NUMBER: _ClassVar[int]
    TIME_NS_FIELD_NUMBER: _ClassVar[int]
    STATUS_FIELD_NUMBER: _ClassVar[int]
    CAMERA_FIELD_NUMBER: _ClassVar[int]
    GAZE_FIELD_NUMBER: _ClassVar[int]
    UNCERTAINTY_DEG_FIELD_NUMBER: _ClassVar[int]
    METHOD_FIELD_NUMBER: _ClassVar[int]
    FILTERED_GAZE_FIELD_NUMBER: _ClassVar[int]
    EVENTS_FIELD_NUMBER: _ClassVar[int]
    SEQUENCE_FIELD_NUMBER: _ClassVar[int]
    PUBLISHED_NS_FIELD_NUMBER: _ClassVar[int]
    DROPPED_FRAME_SETS_FIELD_NUMBER: _ClassVar[int]
    DROPPED_SAMPLES_FIELD_NUMBER: _ClassVar[int]
    AREAS_FIELD_NUMBER: _ClassVar[int]
    HEAD_AREAS_FIELD_NUMBER: _ClassVar[int]
    LATE_NS_FIELD_NUMBER: _ClassVar[int]
    POINT_FIELD_NUMBER: _ClassVar[int]
    FILTERED_POINT_FIELD_NUMBER: _ClassVar[int]
    EYE_POSITION_FIELD_NUMBER: _ClassVar[int]
    PANEL_POINT_FIELD_NUMBER: _ClassVar[int]
    PUPIL_DIAMETER_MM_FIELD_NUMBER: _ClassVar[int]
    SEAT_FIELD_NUMBER: _ClassVar[int]
    frame: int
    time_ns: int
    status: SampleStatus
    camera: str
    gaze: Direction
    uncertainty_deg: float
    method: GazeMethod
    filtered_gaze: Direction
    events: _containers.RepeatedCompositeFieldContainer[EyeEvent]
    sequence: int
    published_ns: int
    dropped_frame_sets: int
    dropped_samples: int
    areas: _containers.RepeatedScalarFieldContainer[str]
    head_areas: _containers.RepeatedScalarFieldContainer[str]
    late_ns: int
    point: ScreenPoint
    filtered_point: ScreenPoint
    eye_position: Position
    panel_point: PanelPoint
    pupil_diameter_mm: float
    seat: str
    def __init__(self, frame: _Optional[int] = ..., time_ns: _Optional[int] = ..., status: _Optional[_Union[SampleStatus, str]] = ..., camera: _Optional[str] = ..., gaze: _Optional[_Union[Direction, _Mapping]] = ..., uncertainty_deg: _Optional[float] = ..., method: _Optional[_Union[GazeMethod, str]] = ..., filtered_gaze: _Optional[_Union[Direction, _Mapping]] = ..., events: _Optional[_Iterable[_Union[EyeEvent, _Mapping]]] = ..., sequence: _Optional[int] = ..., published_ns: _Optional[int] = ..., dropped_frame_sets: _Optional[int] = ..., dropped_samples: _Optional[int] = ..., areas: _Optional[_Iterable[str]] = ..., head_areas: _Optional[_Iterable[str]] = ..., late_ns: _Optional[int] = ..., point: _Optional[_Union[ScreenPoint, _Mapping]] = ..., filtered_point: _Optional[_Union[ScreenPoint, _Mapping]] = ..., eye_position: _Optional[_Union[Position, _Mapping]] = ..., panel_point: _Optional[_Union[PanelPoint, _Mapping]] = ..., pupil_diameter_mm: _Optional[float] = ..., seat: _Optional[str] = ...) -> None: ...

class StreamAnglesRequest(_message.Message):
    __slots__ = ("max_rate_hz",)
    MAX_RATE_HZ_FIELD_NUMBER: _ClassVar[int]
    max_rate_hz: float
    def __init__(self, max_rate_hz: _Optional[float] = ...) -> None: ...

class StreamAnglesResponse(_message.Message):
    __slots__ = ("frame", "time_ns", "status", "camera", "gaze", "uncertainty_deg", "method", "filtered_gaze", "events", "sequence", "published_ns", "dropped_frame_sets", "dropped_samples", "areas", "head_areas", "late_ns", "head", "eye_in_head", "eye_opening_mm", "pupil_diameter_mm", "seat")
    FRAME_FIELD_NUMBER: _ClassVar[int]
    TIME_NS_FIELD_NUMBER: _ClassVar[int]
    STATUS_FIELD_NUMBER: _ClassVar[int]
    CAMERA_FIELD_NUMBER: _ClassVar[int]
    GAZE_FIELD_NUMBER: _ClassVar[int]
    UNCERTAINTY_DEG_FIELD_NUMBER: _ClassVar[int]
    METHOD_FIELD_NUMBER: _ClassVar[int]
    FILTERED_GAZE_FIELD_NUMBER: _ClassVar[int]
    EVENTS_FIELD_NUMBER: _ClassVar[int]
    SEQUENCE_FIELD_NUMBER: _ClassVar[int]
    PUBLISHED_NS_FIELD_NUMBER: _ClassVar[int]
    DROPPED_FRAME_SETS_FIELD_NUMBER: _ClassVar[int]
    DROPPED_SAMPLES_FIELD_NUMBER: _ClassVar[int]
    AREAS_FIELD_NUMBER: _ClassVar[int]
    HEAD_AREAS_FIELD_NUMBER: _ClassVar[int]
    LATE_NS_FIELD_NUMBER: _ClassVar[int]
    HEAD_FIELD_NUMBER: _ClassVar[int]
    EYE_IN_HEAD_FIELD_NUMBER: _ClassVar[int]
    EYE_OPENING_MM_FIELD_NUMBER: _ClassVar[int]
    PUPIL_DIAMETER_MM_FIELD_NUMBER: _ClassVar[int]
    SEAT_FIELD_NUMBER: _ClassVar[int]
    frame: int
    time_ns: int
    status: SampleStatus
    camera: str
    gaze: Direction
    uncertainty_deg: float
    method: GazeMethod
    filtered_gaze: Direction
    events: _containers.RepeatedCompositeFieldContainer[EyeEvent]
    sequence: int
    published_ns: int
    dropped_frame_sets: int
    dropped_samples: int
    areas: _containers.RepeatedScalarFieldContainer[str]
    head_areas: _containers.RepeatedScalarFieldContainer[str]
    late_ns: int
    head: Orientation
    eye_in_head: Direction
    eye_opening_mm: float
    pupil_diameter_mm: float
    seat: str
    def __init__(self, frame: _Optional[int] = ..., time_ns: _Optional[int] = ..., status: _Optional[_Union[SampleStatus, str]] = ..., camera: _Optional[str] = ..., gaze: _Optional[_Union[Direction, _Mapping]] = ..., uncertainty_deg: _Optional[float] = ..., method: _Optional[_Union[GazeMethod, str]] = ..., filtered_gaze: _Optional[_Union[Direction, _Mapping]] = ..., events: _Optional[_Iterable[_Union[EyeEvent, _Mapping]]] = ..., sequence: _Optional[int] = ..., published_ns: _Optional[int] = ..., dropped_frame_sets: _Optional[int] = ..., dropped_samples: _Optional[int] = ..., areas: _Optional[_Iterable[str]] = ..., head_areas: _Optional[_Iterable[str]] = ..., late_ns: _Optional[int] = ..., head: _Optional[_Union[Orientation, _Mapping]] = ..., eye_in_head: _Optional[_Union[Direction, _Mapping]] = ..., eye_opening_mm: _Optional[float] = ..., pupil_diameter_mm: _Optional[float] = ..., seat: _Optional[str] = ...) -> None: ...

class GetStatusRequest(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class CameraStatus(_message.Message):
    __slots__ = ("name", "delivering", "missed_frames", "fault")
    NAME_FIELD_NUMBER: _ClassVar[int]
    DELIVERING_FIELD_NUMBER: _ClassVar[int]
    MISSED_FRAMES_FIELD_NUMBER: _ClassVar[int]
    FAULT_FIELD_NUMBER: _ClassVar[int]
    name: str
    delivering: bool
    missed_frames: int
    fault: str
    def __init__(self, name: _Optional[str] = ..., delivering: _Optional[bool] = ..., missed_frames: _Optional[int] = ..., fault: _Optional[str] = ...) -> None: ...

class RecordingStatus(_message.Message):
    __slots__ = ("active", "folder", "name", "samples", "markers", "targets", "frame_sets", "skipped_frame_sets", "error", "participant", "condition", "notes", "screen_frames")
    class ScreenFramesEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: int
        value: int
        def __init__(self, key: _Optional[int] = ..., value: _Optional[int] = ...) -> None: ...
    ACTIVE_FIELD_NUMBER: _ClassVar[int]
    FOLDER_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    SAMPLES_FIELD_NUMBER: _ClassVar[int]
    MARKERS_FIELD_NUMBER: _ClassVar[int]
    TARGETS_FIELD_NUMBER: _ClassVar[int]
    FRAME_SETS_FIELD_NUMBER: _ClassVar[int]
    SKIPPED_FRAME_SETS_FIELD_NUMBER: _ClassVar[int]
    ERROR_FIELD_NUMBER: _ClassVar[int]
    PARTICIPANT_FIELD_NUMBER: _ClassVar[int]
    CONDITION_FIELD_NUMBER: _ClassVar[int]
    NOTES_FIELD_NUMBER: _ClassVar[int]
    SCREEN_FRAMES_FIELD_NUMBER: _ClassVar[int]
    active: bool
    folder: str
    name: str
    samples: int
    markers: int
    targets: int
    frame_sets: int
    skipped_frame_sets: int
    error: str
    participant: str
    condition: str
    notes: str
    screen_frames: _containers.ScalarMap[int, int]
    def __init__(self, active: _Optional[bool] = ..., folder: _Optional[str] = ..., name: _Optional[str] = ..., samples: _Optional[int] = ..., markers: _Optional[int] = ..., targets: _Optional[int] = ..., frame_sets: _Optional[int] = ..., skipped_frame_sets: _Optional[int] = ..., error: _Optional[str] = ..., participant: _Optional[str] = ..., condition: _Optional[str] = ..., notes: _Optional[str] = ..., screen_frames: _Optional[_Mapping[int, int]] = ...) -> None: ...

class GetStatusResponse(_message.Message):
    __slots__ = ("version", "calibrated", "samples", "dropped_frame_sets", "rate_hz", "latency_ms", "cameras", "clients", "state", "skew_ms", "dropped_samples", "profile", "recording", "activity", "playback", "unaccepted_calibration", "warnings", "profile_revision", "seat", "seats", "flight_data")
    VERSION_FIELD_NUMBER: _ClassVar[int]
    CALIBRATED_FIELD_NUMBER: _ClassVar[int]
    SAMPLES_FIELD_NUMBER: _ClassVar[int]
    DROPPED_FRAME_SETS_FIELD_NUMBER: _ClassVar[int]
    RATE_HZ_FIELD_NUMBER: _ClassVar[int]
    LATENCY_MS_FIELD_NUMBER: _ClassVar[int]
    CAMERAS_FIELD_NUMBER: _ClassVar[int]
    CLIENTS_FIELD_NUMBER: _ClassVar[int]
    STATE_FIELD_NUMBER: _ClassVar[int]
    SKEW_MS_FIELD_NUMBER: _ClassVar[int]
    DROPPED_SAMPLES_FIELD_NUMBER: _ClassVar[int]
    PROFILE_FIELD_NUMBER: _ClassVar[int]
    RECORDING_FIELD_NUMBER: _ClassVar[int]
    ACTIVITY_FIELD_NUMBER: _ClassVar[int]
    PLAYBACK_FIELD_NUMBER: _ClassVar[int]
    UNACCEPTED_CALIBRATION_FIELD_NUMBER: _ClassVar[int]
    WARNINGS_FIELD_NUMBER: _ClassVar[int]
    PROFILE_REVISION_FIELD_NUMBER: _ClassVar[int]
    SEAT_FIELD_NUMBER: _ClassVar[int]
    SEATS_FIELD_NUMBER: _ClassVar[int]
    FLIGHT_DATA_FIELD_NUMBER: _ClassVar[int]
    version: str
    calibrated: bool
    samples: int
    dropped_frame_sets: int
    rate_hz: float
    latency_ms: float
    cameras: _containers.RepeatedCompositeFieldContainer[CameraStatus]
    clients: int
    state: PipelineState
    skew_ms: float
    dropped_samples: int
    profile: str
    recording: RecordingStatus
    activity: str
    playback: bool
    unaccepted_calibration: bool
    warnings: _containers.RepeatedCompositeFieldContainer[TrackerWarning]
    profile_revision: int
    seat: str
    seats: _containers.RepeatedScalarFieldContainer[str]
    flight_data: FlightDataStatus
    def __init__(self, version: _Optional[str] = ..., calibrated: _Optional[bool] = ..., samples: _Optional[int] = ..., dropped_frame_sets: _Optional[int] = ..., rate_hz: _Optional[float] = ..., latency_ms: _Optional[float] = ..., cameras: _Optional[_Iterable[_Union[CameraStatus, _Mapping]]] = ..., clients: _Optional[int] = ..., state: _Optional[_Union[PipelineState, str]] = ..., skew_ms: _Optional[float] = ..., dropped_samples: _Optional[int] = ..., profile: _Optional[str] = ..., recording: _Optional[_Union[RecordingStatus, _Mapping]] = ..., activity: _Optional[str] = ..., playback: _Optional[bool] = ..., unaccepted_calibration: _Optional[bool] = ..., warnings: _Optional[_Iterable[_Union[TrackerWarning, _Mapping]]] = ..., profile_revision: _Optional[int] = ..., seat: _Optional[str] = ..., seats: _Optional[_Iterable[str]] = ..., flight_data: _Optional[_Union[FlightDataStatus, _Mapping]] = ...) -> None: ...

class FlightDataStatus(_message.Message):
    __slots__ = ("simulator", "address", "gap", "gaps", "total_gap_s", "unreadable_datagrams", "phase", "variables", "missing")
    SIMULATOR_FIELD_NUMBER: _ClassVar[int]
    ADDRESS_FIELD_NUMBER: _ClassVar[int]
    GAP_FIELD_NUMBER: _ClassVar[int]
    GAPS_FIELD_NUMBER: _ClassVar[int]
    TOTAL_GAP_S_FIELD_NUMBER: _ClassVar[int]
    UNREADABLE_DATAGRAMS_FIELD_NUMBER: _ClassVar[int]
    PHASE_FIELD_NUMBER: _ClassVar[int]
    VARIABLES_FIELD_NUMBER: _ClassVar[int]
    MISSING_FIELD_NUMBER: _ClassVar[int]
    simulator: str
    address: str
    gap: str
    gaps: int
    total_gap_s: float
    unreadable_datagrams: int
    phase: str
    variables: _containers.RepeatedCompositeFieldContainer[Variable]
    missing: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, simulator: _Optional[str] = ..., address: _Optional[str] = ..., gap: _Optional[str] = ..., gaps: _Optional[int] = ..., total_gap_s: _Optional[float] = ..., unreadable_datagrams: _Optional[int] = ..., phase: _Optional[str] = ..., variables: _Optional[_Iterable[_Union[Variable, _Mapping]]] = ..., missing: _Optional[_Iterable[str]] = ...) -> None: ...

class Variable(_message.Message):
    __slots__ = ("name", "value")
    NAME_FIELD_NUMBER: _ClassVar[int]
    VALUE_FIELD_NUMBER: _ClassVar[int]
    name: str
    value: float
    def __init__(self, name: _Optional[str] = ..., value: _Optional[float] = ...) -> None: ...

class Variables(_message.Message):
    __slots__ = ("time_ns", "names", "values", "gap")
    TIME_NS_FIELD_NUMBER: _ClassVar[int]
    NAMES_FIELD_NUMBER: _ClassVar[int]
    VALUES_FIELD_NUMBER: _ClassVar[int]
    GAP_FIELD_NUMBER: _ClassVar[int]
    time_ns: int
    names: str
    values: _containers.RepeatedScalarFieldContainer[float]
    gap: str
    def __init__(self, time_ns: _Optional[int] = ..., names: _Optional[str] = ..., values: _Optional[_Iterable[float]] = ..., gap: _Optional[str] = ...) -> None: ...

class GetClockRequest(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class GetClockResponse(_message.Message):
    __slots__ = ("time_ns", "run_id")
    TIME_NS_FIELD_NUMBER: _ClassVar[int]
    RUN_ID_FIELD_NUMBER: _ClassVar[int]
    time_ns: int
    run_id: str
    def __init__(self, time_ns: _Optional[int] = ..., run_id: _Optional[str] = ...) -> None: ...

class GetRigRequest(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class Panel(_message.Message):
    __slots__ = ("top_left", "top_right", "bottom_left")
    TOP_LEFT_FIELD_NUMBER: _ClassVar[int]
    TOP_RIGHT_FIELD_NUMBER: _ClassVar[int]
    BOTTOM_LEFT_FIELD_NUMBER: _ClassVar[int]
    top_left: Position
    top_right: Position
    bottom_left: Position
    def __init__(self, top_left: _Optional[_Union[Position, _Mapping]] = ..., top_right: _Optional[_Union[Position, _Mapping]] = ..., bottom_left: _Optional[_Union[Position, _Mapping]] = ...) -> None: ...

class Screen(_message.Message):
    __slots__ = ("number", "name", "width_px", "height_px", "panel", "shape", "collimated", "outline")
    NUMBER_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    WIDTH_PX_FIELD_NUMBER: _ClassVar[int]
    HEIGHT_PX_FIELD_NUMBER: _ClassVar[int]
    PANEL_FIELD_NUMBER: _ClassVar[int]
    SHAPE_FIELD_NUMBER: _ClassVar[int]
    COLLIMATED_FIELD_NUMBER: _ClassVar[int]
    OUTLINE_FIELD_NUMBER: _ClassVar[int]
    number: int
    name: str
    width_px: int
    height_px: int
    panel: Panel
    shape: ScreenShape
    collimated: bool
    outline: _containers.RepeatedCompositeFieldContainer[Position]
    def __init__(self, number: _Optional[int] = ..., name: _Optional[str] = ..., width_px: _Optional[int] = ..., height_px: _Optional[int] = ..., panel: _Optional[_Union[Panel, _Mapping]] = ..., shape: _Optional[_Union[ScreenShape, str]] = ..., collimated: _Optional[bool] = ..., outline: _Optional[_Iterable[_Union[Position, _Mapping]]] = ...) -> None: ...

class ScreenRectangle(_message.Message):
    __slots__ = ("top_left", "width_px", "height_px")
    TOP_LEFT_FIELD_NUMBER: _ClassVar[int]
    WIDTH_PX_FIELD_NUMBER: _ClassVar[int]
    HEIGHT_PX_FIELD_NUMBER: _ClassVar[int]
    top_left: ScreenPoint
    width_px: int
    height_px: int
    def __init__(self, top_left: _Optional[_Union[ScreenPoint, _Mapping]] = ..., width_px: _Optional[int] = ..., height_px: _Optional[int] = ...) -> None: ...

class AreaOutline(_message.Message):
    __slots__ = ("screen", "panel", "x", "y")
    SCREEN_FIELD_NUMBER: _ClassVar[int]
    PANEL_FIELD_NUMBER: _ClassVar[int]
    X_FIELD_NUMBER: _ClassVar[int]
    Y_FIELD_NUMBER: _ClassVar[int]
    screen: int
    panel: str
    x: _containers.RepeatedScalarFieldContainer[float]
    y: _containers.RepeatedScalarFieldContainer[float]
    def __init__(self, screen: _Optional[int] = ..., panel: _Optional[str] = ..., x: _Optional[_Iterable[float]] = ..., y: _Optional[_Iterable[float]] = ...) -> None: ...

class Area(_message.Message):
    __slots__ = ("name", "on_screen", "in_cockpit", "outline", "groups", "transparent")
    NAME_FIELD_NUMBER: _ClassVar[int]
    ON_SCREEN_FIELD_NUMBER: _ClassVar[int]
    IN_COCKPIT_FIELD_NUMBER: _ClassVar[int]
    OUTLINE_FIELD_NUMBER: _ClassVar[int]
    GROUPS_FIELD_NUMBER: _ClassVar[int]
    TRANSPARENT_FIELD_NUMBER: _ClassVar[int]
    name: str
    on_screen: ScreenRectangle
    in_cockpit: Panel
    outline: AreaOutline
    groups: _containers.RepeatedScalarFieldContainer[str]
    transparent: bool
    def __init__(self, name: _Optional[str] = ..., on_screen: _Optional[_Union[ScreenRectangle, _Mapping]] = ..., in_cockpit: _Optional[_Union[Panel, _Mapping]] = ..., outline: _Optional[_Union[AreaOutline, _Mapping]] = ..., groups: _Optional[_Iterable[str]] = ..., transparent: _Optional[bool] = ...) -> None: ...

class Camera(_message.Message):
    __slots__ = ("name", "position")
    NAME_FIELD_NUMBER: _ClassVar[int]
    POSITION_FIELD_NUMBER: _ClassVar[int]
    name: str
    position: Position
    def __init__(self, name: _Optional[str] = ..., position: _Optional[_Union[Position, _Mapping]] = ...) -> None: ...

class GetRigResponse(_message.Message):
    __slots__ = ("screens", "areas", "cameras", "toml")
    SCREENS_FIELD_NUMBER: _ClassVar[int]
    AREAS_FIELD_NUMBER: _ClassVar[int]
    CAMERAS_FIELD_NUMBER: _ClassVar[int]
    TOML_FIELD_NUMBER: _ClassVar[int]
    screens: _containers.RepeatedCompositeFieldContainer[Screen]
    areas: _containers.RepeatedCompositeFieldContainer[Area]
    cameras: _containers.RepeatedCompositeFieldContainer[Camera]
    toml: str
    def __init__(self, screens: _Optional[_Iterable[_Union[Screen, _Mapping]]] = ..., areas: _Optional[_Iterable[_Union[Area, _Mapping]]] = ..., cameras: _Optional[_Iterable[_Union[Camera, _Mapping]]] = ..., toml: _Optional[str] = ...) -> None: ...

class Marker(_message.Message):
    __slots__ = ("text", "time_ns", "received_ns")
    TEXT_FIELD_NUMBER: _ClassVar[int]
    TIME_NS_FIELD_NUMBER: _ClassVar[int]
    RECEIVED_NS_FIELD_NUMBER: _ClassVar[int]
    text: str
    time_ns: int
    received_ns: int
    def __init__(self, text: _Optional[str] = ..., time_ns: _Optional[int] = ..., received_ns: _Optional[int] = ...) -> None: ...

class AddMarkerRequest(_message.Message):
    __slots__ = ("text", "time_ns")
    TEXT_FIELD_NUMBER: _ClassVar[int]
    TIME_NS_FIELD_NUMBER: _ClassVar[int]
    text: str
    time_ns: int
    def __init__(self, text: _Optional[str] = ..., time_ns: _Optional[int] = ...) -> None: ...

class AddMarkerResponse(_message.Message):
    __slots__ = ("time_ns", "recorded")
    TIME_NS_FIELD_NUMBER: _ClassVar[int]
    RECORDED_FIELD_NUMBER: _ClassVar[int]
    time_ns: int
    recorded: bool
    def __init__(self, time_ns: _Optional[int] = ..., recorded: _Optional[bool] = ...) -> None: ...

class ListProfilesRequest(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class ListProfilesResponse(_message.Message):
    __slots__ = ("names",)
    NAMES_FIELD_NUMBER: _ClassVar[int]
    names: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, names: _Optional[_Iterable[str]] = ...) -> None: ...

class SetProfileRequest(_message.Message):
    __slots__ = ("name",)
    NAME_FIELD_NUMBER: _ClassVar[int]
    name: str
    def __init__(self, name: _Optional[str] = ...) -> None: ...

class SetProfileResponse(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class RefineProfileRequest(_message.Message):
    __slots__ = ("target", "time_ns", "save")
    TARGET_FIELD_NUMBER: _ClassVar[int]
    TIME_NS_FIELD_NUMBER: _ClassVar[int]
    SAVE_FIELD_NUMBER: _ClassVar[int]
    target: ScreenPoint
    time_ns: int
    save: bool
    def __init__(self, target: _Optional[_Union[ScreenPoint, _Mapping]] = ..., time_ns: _Optional[int] = ..., save: _Optional[bool] = ...) -> None: ...

class RefineProfileResponse(_message.Message):
    __slots__ = ("error_deg",)
    ERROR_DEG_FIELD_NUMBER: _ClassVar[int]
    error_deg: float
    def __init__(self, error_deg: _Optional[float] = ...) -> None: ...

class StartRecordingRequest(_message.Message):
    __slots__ = ("name", "frames", "participant", "condition", "notes", "video", "participants")
    class ParticipantsEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: str
        def __init__(self, key: _Optional[str] = ..., value: _Optional[str] = ...) -> None: ...
    NAME_FIELD_NUMBER: _ClassVar[int]
    FRAMES_FIELD_NUMBER: _ClassVar[int]
    PARTICIPANT_FIELD_NUMBER: _ClassVar[int]
    CONDITION_FIELD_NUMBER: _ClassVar[int]
    NOTES_FIELD_NUMBER: _ClassVar[int]
    VIDEO_FIELD_NUMBER: _ClassVar[int]
    PARTICIPANTS_FIELD_NUMBER: _ClassVar[int]
    name: str
    frames: bool
    participant: str
    condition: str
    notes: str
    video: bool
    participants: _containers.ScalarMap[str, str]
    def __init__(self, name: _Optional[str] = ..., frames: _Optional[bool] = ..., participant: _Optional[str] = ..., condition: _Optional[str] = ..., notes: _Optional[str] = ..., video: _Optional[bool] = ..., participants: _Optional[_Mapping[str, str]] = ...) -> None: ...

class StartRecordingResponse(_message.Message):
    __slots__ = ("recording",)
    RECORDING_FIELD_NUMBER: _ClassVar[int]
    recording: RecordingStatus
    def __init__(self, recording: _Optional[_Union[RecordingStatus, _Mapping]] = ...) -> None: ...

class StopRecordingRequest(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class StopRecordingResponse(_message.Message):
    __slots__ = ("recording",)
    RECORDING_FIELD_NUMBER: _ClassVar[int]
    recording: RecordingStatus
    def __init__(self, recording: _Optional[_Union[RecordingStatus, _Mapping]] = ...) -> None: ...

class StoreTargetRequest(_message.Message):
    __slots__ = ("target", "time_ns")
    TARGET_FIELD_NUMBER: _ClassVar[int]
    TIME_NS_FIELD_NUMBER: _ClassVar[int]
    target: ScreenPoint
    time_ns: int
    def __init__(self, target: _Optional[_Union[ScreenPoint, _Mapping]] = ..., time_ns: _Optional[int] = ...) -> None: ...

class StoreTargetResponse(_message.Message):
    __slots__ = ("frame", "time_ns", "status")
    FRAME_FIELD_NUMBER: _ClassVar[int]
    TIME_NS_FIELD_NUMBER: _ClassVar[int]
    STATUS_FIELD_NUMBER: _ClassVar[int]
    frame: int
    time_ns: int
    status: SampleStatus
    def __init__(self, frame: _Optional[int] = ..., time_ns: _Optional[int] = ..., status: _Optional[_Union[SampleStatus, str]] = ...) -> None: ...

class Display(_message.Message):
    __slots__ = ("screen", "width_px", "height_px")
    SCREEN_FIELD_NUMBER: _ClassVar[int]
    WIDTH_PX_FIELD_NUMBER: _ClassVar[int]
    HEIGHT_PX_FIELD_NUMBER: _ClassVar[int]
    screen: int
    width_px: int
    height_px: int
    def __init__(self, screen: _Optional[int] = ..., width_px: _Optional[int] = ..., height_px: _Optional[int] = ...) -> None: ...

class DisplayFrame(_message.Message):
    __slots__ = ("time_ns", "h264", "key_frame", "continues")
    TIME_NS_FIELD_NUMBER: _ClassVar[int]
    H264_FIELD_NUMBER: _ClassVar[int]
    KEY_FRAME_FIELD_NUMBER: _ClassVar[int]
    CONTINUES_FIELD_NUMBER: _ClassVar[int]
    time_ns: int
    h264: bytes
    key_frame: bool
    continues: bool
    def __init__(self, time_ns: _Optional[int] = ..., h264: _Optional[bytes] = ..., key_frame: _Optional[bool] = ..., continues: _Optional[bool] = ...) -> None: ...

class RecordScreenRequest(_message.Message):
    __slots__ = ("display", "frame")
    DISPLAY_FIELD_NUMBER: _ClassVar[int]
    FRAME_FIELD_NUMBER: _ClassVar[int]
    display: Display
    frame: DisplayFrame
    def __init__(self, display: _Optional[_Union[Display, _Mapping]] = ..., frame: _Optional[_Union[DisplayFrame, _Mapping]] = ...) -> None: ...

class RecordScreenResponse(_message.Message):
    __slots__ = ("folder",)
    FOLDER_FIELD_NUMBER: _ClassVar[int]
    folder: str
    def __init__(self, folder: _Optional[str] = ...) -> None: ...

class Quality(_message.Message):
    __slots__ = ("accuracy_deg", "precision_rms_deg", "precision_sd_deg", "data_loss")
    ACCURACY_DEG_FIELD_NUMBER: _ClassVar[int]
    PRECISION_RMS_DEG_FIELD_NUMBER: _ClassVar[int]
    PRECISION_SD_DEG_FIELD_NUMBER: _ClassVar[int]
    DATA_LOSS_FIELD_NUMBER: _ClassVar[int]
    accuracy_deg: float
    precision_rms_deg: float
    precision_sd_deg: float
    data_loss: float
    def __init__(self, accuracy_deg: _Optional[float] = ..., precision_rms_deg: _Optional[float] = ..., precision_sd_deg: _Optional[float] = ..., data_loss: _Optional[float] = ...) -> None: ...

class ValidatedTarget(_message.Message):
    __slots__ = ("target", "gaze", "quality", "point")
    TARGET_FIELD_NUMBER: _ClassVar[int]
    GAZE_FIELD_NUMBER: _ClassVar[int]
    QUALITY_FIELD_NUMBER: _ClassVar[int]
    POINT_FIELD_NUMBER: _ClassVar[int]
    target: ScreenPoint
    gaze: ScreenPoint
    quality: Quality
    point: str
    def __init__(self, target: _Optional[_Union[ScreenPoint, _Mapping]] = ..., gaze: _Optional[_Union[ScreenPoint, _Mapping]] = ..., quality: _Optional[_Union[Quality, _Mapping]] = ..., point: _Optional[str] = ...) -> None: ...

class Validation(_message.Message):
    __slots__ = ("quality", "targets", "warnings", "grade", "shortfall")
    QUALITY_FIELD_NUMBER: _ClassVar[int]
    TARGETS_FIELD_NUMBER: _ClassVar[int]
    WARNINGS_FIELD_NUMBER: _ClassVar[int]
    GRADE_FIELD_NUMBER: _ClassVar[int]
    SHORTFALL_FIELD_NUMBER: _ClassVar[int]
    quality: Quality
    targets: _containers.RepeatedCompositeFieldContainer[ValidatedTarget]
    warnings: _containers.RepeatedScalarFieldContainer[str]
    grade: Grade
    shortfall: str
    def __init__(self, quality: _Optional[_Union[Quality, _Mapping]] = ..., targets: _Optional[_Iterable[_Union[ValidatedTarget, _Mapping]]] = ..., warnings: _Optional[_Iterable[str]] = ..., grade: _Optional[_Union[Grade, str]] = ..., shortfall: _Optional[str] = ...) -> None: ...

class CalibrateRequest(_message.Message):
    __slots__ = ("screens", "points_per_screen", "at_once", "person", "points")
    SCREENS_FIELD_NUMBER: _ClassVar[int]
    POINTS_PER_SCREEN_FIELD_NUMBER: _ClassVar[int]
    AT_ONCE_FIELD_NUMBER: _ClassVar[int]
    PERSON_FIELD_NUMBER: _ClassVar[int]
    POINTS_FIELD_NUMBER: _ClassVar[int]
    screens: _containers.RepeatedScalarFieldContainer[int]
    points_per_screen: int
    at_once: bool
    person: str
    points: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, screens: _Optional[_Iterable[int]] = ..., points_per_screen: _Optional[int] = ..., at_once: _Optional[bool] = ..., person: _Optional[str] = ..., points: _Optional[_Iterable[str]] = ...) -> None: ...

class CalibrateResponse(_message.Message):
    __slots__ = ("calibration_id", "targets", "repeats", "validation")
    CALIBRATION_ID_FIELD_NUMBER: _ClassVar[int]
    TARGETS_FIELD_NUMBER: _ClassVar[int]
    REPEATS_FIELD_NUMBER: _ClassVar[int]
    VALIDATION_FIELD_NUMBER: _ClassVar[int]
    calibration_id: str
    targets: int
    repeats: int
    validation: Validation
    def __init__(self, calibration_id: _Optional[str] = ..., targets: _Optional[int] = ..., repeats: _Optional[int] = ..., validation: _Optional[_Union[Validation, _Mapping]] = ...) -> None: ...

class AcceptCalibrationRequest(_message.Message):
    __slots__ = ("calibration_id", "name", "replace")
    CALIBRATION_ID_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    REPLACE_FIELD_NUMBER: _ClassVar[int]
    calibration_id: str
    name: str
    replace: bool
    def __init__(self, calibration_id: _Optional[str] = ..., name: _Optional[str] = ..., replace: _Optional[bool] = ...) -> None: ...

class AcceptCalibrationResponse(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class ValidateRequest(_message.Message):
    __slots__ = ("screens", "at_once", "points")
    SCREENS_FIELD_NUMBER: _ClassVar[int]
    AT_ONCE_FIELD_NUMBER: _ClassVar[int]
    POINTS_FIELD_NUMBER: _ClassVar[int]
    screens: _containers.RepeatedScalarFieldContainer[int]
    at_once: bool
    points: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, screens: _Optional[_Iterable[int]] = ..., at_once: _Optional[bool] = ..., points: _Optional[_Iterable[str]] = ...) -> None: ...

class ValidateResponse(_message.Message):
    __slots__ = ("validation",)
    VALIDATION_FIELD_NUMBER: _ClassVar[int]
    validation: Validation
    def __init__(self, validation: _Optional[_Union[Validation, _Mapping]] = ...) -> None: ...

class CheckDriftRequest(_message.Message):
    __slots__ = ("screen", "limit_deg", "at_once", "point")
    SCREEN_FIELD_NUMBER: _ClassVar[int]
    LIMIT_DEG_FIELD_NUMBER: _ClassVar[int]
    AT_ONCE_FIELD_NUMBER: _ClassVar[int]
    POINT_FIELD_NUMBER: _ClassVar[int]
    screen: int
    limit_deg: float
    at_once: bool
    point: str
    def __init__(self, screen: _Optional[int] = ..., limit_deg: _Optional[float] = ..., at_once: _Optional[bool] = ..., point: _Optional[str] = ...) -> None: ...

class ConfirmTargetRequest(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class ConfirmTargetResponse(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class CheckDriftResponse(_message.Message):
    __slots__ = ("passed", "limit_deg", "validation")
    PASSED_FIELD_NUMBER: _ClassVar[int]
    LIMIT_DEG_FIELD_NUMBER: _ClassVar[int]
    VALIDATION_FIELD_NUMBER: _ClassVar[int]
    passed: bool
    limit_deg: float
    validation: Validation
    def __init__(self, passed: _Optional[bool] = ..., limit_deg: _Optional[float] = ..., validation: _Optional[_Union[Validation, _Mapping]] = ...) -> None: ...

class Circle(_message.Message):
    __slots__ = ("centre", "radius_px", "colour", "target")
    CENTRE_FIELD_NUMBER: _ClassVar[int]
    RADIUS_PX_FIELD_NUMBER: _ClassVar[int]
    COLOUR_FIELD_NUMBER: _ClassVar[int]
    TARGET_FIELD_NUMBER: _ClassVar[int]
    centre: ScreenPoint
    radius_px: float
    colour: str
    target: bool
    def __init__(self, centre: _Optional[_Union[ScreenPoint, _Mapping]] = ..., radius_px: _Optional[float] = ..., colour: _Optional[str] = ..., target: _Optional[bool] = ...) -> None: ...

class Caption(_message.Message):
    __slots__ = ("centre", "text", "size_px")
    CENTRE_FIELD_NUMBER: _ClassVar[int]
    TEXT_FIELD_NUMBER: _ClassVar[int]
    SIZE_PX_FIELD_NUMBER: _ClassVar[int]
    centre: ScreenPoint
    text: str
    size_px: float
    def __init__(self, centre: _Optional[_Union[ScreenPoint, _Mapping]] = ..., text: _Optional[str] = ..., size_px: _Optional[float] = ...) -> None: ...

class Scene(_message.Message):
    __slots__ = ("circles", "captions", "background", "needs_keyboard", "stays")
    CIRCLES_FIELD_NUMBER: _ClassVar[int]
    CAPTIONS_FIELD_NUMBER: _ClassVar[int]
    BACKGROUND_FIELD_NUMBER: _ClassVar[int]
    NEEDS_KEYBOARD_FIELD_NUMBER: _ClassVar[int]
    STAYS_FIELD_NUMBER: _ClassVar[int]
    circles: _containers.RepeatedCompositeFieldContainer[Circle]
    captions: _containers.RepeatedCompositeFieldContainer[Caption]
    background: str
    needs_keyboard: bool
    stays: bool
    def __init__(self, circles: _Optional[_Iterable[_Union[Circle, _Mapping]]] = ..., captions: _Optional[_Iterable[_Union[Caption, _Mapping]]] = ..., background: _Optional[str] = ..., needs_keyboard: _Optional[bool] = ..., stays: _Optional[bool] = ...) -> None: ...

class DrawTargetsRequest(_message.Message):
    __slots__ = ("screen", "drawn", "key")
    SCREEN_FIELD_NUMBER: _ClassVar[int]
    DRAWN_FIELD_NUMBER: _ClassVar[int]
    KEY_FIELD_NUMBER: _ClassVar[int]
    screen: int
    drawn: int
    key: str
    def __init__(self, screen: _Optional[int] = ..., drawn: _Optional[int] = ..., key: _Optional[str] = ...) -> None: ...

class DrawTargetsResponse(_message.Message):
    __slots__ = ("serial", "scene")
    SERIAL_FIELD_NUMBER: _ClassVar[int]
    SCENE_FIELD_NUMBER: _ClassVar[int]
    serial: int
    scene: Scene
    def __init__(self, serial: _Optional[int] = ..., scene: _Optional[_Union[Scene, _Mapping]] = ...) -> None: ...

class PresentRequest(_message.Message):
    __slots__ = ("scene", "capture_ns")
    SCENE_FIELD_NUMBER: _ClassVar[int]
    CAPTURE_NS_FIELD_NUMBER: _ClassVar[int]
    scene: Scene
    capture_ns: int
    def __init__(self, scene: _Optional[_Union[Scene, _Mapping]] = ..., capture_ns: _Optional[int] = ...) -> None: ...

class Picture(_message.Message):
    __slots__ = ("camera", "time_ns", "png")
    CAMERA_FIELD_NUMBER: _ClassVar[int]
    TIME_NS_FIELD_NUMBER: _ClassVar[int]
    PNG_FIELD_NUMBER: _ClassVar[int]
    camera: str
    time_ns: int
    png: bytes
    def __init__(self, camera: _Optional[str] = ..., time_ns: _Optional[int] = ..., png: _Optional[bytes] = ...) -> None: ...

class Capture(_message.Message):
    __slots__ = ("sample", "pictures", "profile_json")
    SAMPLE_FIELD_NUMBER: _ClassVar[int]
    PICTURES_FIELD_NUMBER: _ClassVar[int]
    PROFILE_JSON_FIELD_NUMBER: _ClassVar[int]
    sample: Sample
    pictures: _containers.RepeatedCompositeFieldContainer[Picture]
    profile_json: str
    def __init__(self, sample: _Optional[_Union[Sample, _Mapping]] = ..., pictures: _Optional[_Iterable[_Union[Picture, _Mapping]]] = ..., profile_json: _Optional[str] = ...) -> None: ...

class PresentResponse(_message.Message):
    __slots__ = ("time_ns", "scene", "shown", "hindered", "key", "capture")
    TIME_NS_FIELD_NUMBER: _ClassVar[int]
    SCENE_FIELD_NUMBER: _ClassVar[int]
    SHOWN_FIELD_NUMBER: _ClassVar[int]
    HINDERED_FIELD_NUMBER: _ClassVar[int]
    KEY_FIELD_NUMBER: _ClassVar[int]
    CAPTURE_FIELD_NUMBER: _ClassVar[int]
    time_ns: int
    scene: int
    shown: bool
    hindered: str
    key: str
    capture: Capture
    def __init__(self, time_ns: _Optional[int] = ..., scene: _Optional[int] = ..., shown: _Optional[bool] = ..., hindered: _Optional[str] = ..., key: _Optional[str] = ..., capture: _Optional[_Union[Capture, _Mapping]] = ...) -> None: ...
