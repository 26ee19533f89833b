"""Reads the fields of `gaze.proto`'s messages as plain values."""

from collections.abc import Callable
from functools import cache, partial
from typing import Any, TypeVar, get_args, get_type_hints

from google.protobuf.descriptor import Descriptor, EnumDescriptor, FieldDescriptor

from cockpit_gaze.api import gaze_pb2 as pb

SERVICE = pb.DESCRIPTOR.services_by_name["GazeService"]

Value = TypeVar("Value")


def present(message: Any, field: str) -> Any:
    """None where protobuf would give a zero."""
    return getattr(message, field) if message.HasField(field) else None


def from_message(kind: type[Value], message: Any, **given: Any) -> Value:
    """A dataclass or named tuple, with each field that the message also has. The field's annotation gives its type."""
    fields = {
        name: None if optional and not message.HasField(source) else convert(getattr(message, source))
        for name, source, optional, convert in _conversions(kind, message.DESCRIPTOR)  # type: ignore[arg-type]
        if name not in given
    }
    return kind(**fields, **given)


def source_of(name: str, descriptor: Descriptor) -> FieldDescriptor | None:
    """The message's field for ours. Where ours ends in a unit, the message may have it on the field's parts."""
    return descriptor.fields_by_name.get(name) or descriptor.fields_by_name.get(name.removesuffix("_mm"))


@cache
def words_of(enum: EnumDescriptor) -> dict[int, str]:
    """By number: `no_face` for `SAMPLE_STATUS_NO_FACE`. The value that means unspecified is left out."""
    prefix = enum.values_by_number[0].name.removesuffix("UNSPECIFIED")
    return {value.number: value.name.removeprefix(prefix).lower() for value in enum.values if value.number}


@cache
def _conversions(kind: type, descriptor: Descriptor) -> list[tuple[str, str, bool, Callable[[Any], Any]]]:
    return [
        (name, source.name, source.has_presence, _converter(annotation, source))
        for name, annotation in get_type_hints(kind).items()
        if (source := source_of(name, descriptor))
    ]


def _converter(annotation: Any, source: FieldDescriptor) -> Callable[[Any], Any]:
    if source.message_type and source.message_type.GetOptions().map_entry:
        return dict
    kind = (*get_args(annotation), annotation)[0]  # of `X | None`, `tuple[X, ...]` or `X`
    convert: Callable[[Any], Any] = kind
    if source.enum_type:
        convert = {number: kind(word) for number, word in words_of(source.enum_type).items()}.get
    elif source.message_type:
        convert = partial(from_message, kind)
    return (lambda values: tuple(map(convert, values))) if source.is_repeated else convert
