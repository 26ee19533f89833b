from google.protobuf.internal import containers as _containers
from google.protobuf.internal import enum_type_wrapper as _enum_type_wrapper
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Iterable as _Iterable, Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class Load(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    LOAD_UNSPECIFIED: _ClassVar[Load]
    LOAD_UNKNOWN: _ClassVar[Load]
    LOAD_LOW: _ClassVar[Load]
    LOAD_HIGH: _ClassVar[Load]

class Attention(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    ATTENTION_UNSPECIFIED: _ClassVar[Attention]
    ATTENTION_UNKNOWN: _ClassVar[Attention]
    ATTENTION_ATTENTIVE: _ClassVar[Attention]
    ATTENTION_INATTENTIVE: _ClassVar[Attention]

class Alert(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    ALERT_UNSPECIFIED: _ClassVar[Alert]
    ALERT_LONG_GLANCE: _ClassVar[Alert]
    ALERT_ACCUMULATED_GLANCES: _ClassVar[Alert]
    ALERT_EYES_CLOSED: _ClassVar[Alert]
    ALERT_PERCLOS: _ClassVar[Alert]
LOAD_UNSPECIFIED: Load
LOAD_UNKNOWN: Load
LOAD_LOW: Load
LOAD_HIGH: Load
ATTENTION_UNSPECIFIED: Attention
ATTENTION_UNKNOWN: Attention
ATTENTION_ATTENTIVE: Attention
ATTENTION_INATTENTIVE: Attention
ALERT_UNSPECIFIED: Alert
ALERT_LONG_GLANCE: Alert
ALERT_ACCUMULATED_GLANCES: Alert
ALERT_EYES_CLOSED: Alert
ALERT_PERCLOS: Alert

class Reading(_message.Message):
    __slots__ = ("time_s", "load", "reason", "probability", "steering_entropy", "entropy_samples", "attention", "alerts", "glance_s", "off_road_s", "closure_s", "perclos", "free", "signals")
    TIME_S_FIELD_NUMBER: _ClassVar[int]
    LOAD_FIELD_NUMBER: _ClassVar[int]
    REASON_FIELD_NUMBER: _ClassVar[int]
    PROBABILITY_FIELD_NUMBER: _ClassVar[int]
    STEERING_ENTROPY_FIELD_NUMBER: _ClassVar[int]
    ENTROPY_SAMPLES_FIELD_NUMBER: _ClassVar[int]
    ATTENTION_FIELD_NUMBER: _ClassVar[int]
    ALERTS_FIELD_NUMBER: _ClassVar[int]
    GLANCE_S_FIELD_NUMBER: _ClassVar[int]
    OFF_ROAD_S_FIELD_NUMBER: _ClassVar[int]
    CLOSURE_S_FIELD_NUMBER: _ClassVar[int]
    PERCLOS_FIELD_NUMBER: _ClassVar[int]
    FREE_FIELD_NUMBER: _ClassVar[int]
    SIGNALS_FIELD_NUMBER: _ClassVar[int]
    time_s: float
    load: Load
    reason: str
    probability: float
    steering_entropy: float
    entropy_samples: int
    attention: Attention
    alerts: _containers.RepeatedScalarFieldContainer[Alert]
    glance_s: float
    off_road_s: float
    closure_s: float
    perclos: float
    free: bool
    signals: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, time_s: _Optional[float] = ..., load: _Optional[_Union[Load, str]] = ..., reason: _Optional[str] = ..., probability: _Optional[float] = ..., steering_entropy: _Optional[float] = ..., entropy_samples: _Optional[int] = ..., attention: _Optional[_Union[Attention, str]] = ..., alerts: _Optional[_Iterable[_Union[Alert, str]]] = ..., glance_s: _Optional[float] = ..., off_road_s: _Optional[float] = ..., closure_s: _Optional[float] = ..., perclos: _Optional[float] = ..., free: _Optional[bool] = ..., signals: _Optional[_Iterable[str]] = ...) -> None: ...

class StreamLoadRequest(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class StreamLoadResponse(_message.Message):
    __slots__ = ("reading",)
    READING_FIELD_NUMBER: _ClassVar[int]
    reading: Reading
    def __init__(self, reading: _Optional[_Union[Reading, _Mapping]] = ...) -> None: ...

class GetLoadRequest(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class GetLoadResponse(_message.Message):
    __slots__ = ("reading",)
    READING_FIELD_NUMBER: _ClassVar[int]
    reading: Reading
    def __init__(self, reading: _Optional[_Union[Reading, _Mapping]] = ...) -> None: ...
