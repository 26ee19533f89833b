"""Decodes many protobuf messages at once, straight into columns.

The protobuf library makes a Python object of every field, which takes seconds for an hour of samples. Here NumPy
steps through all the messages together, one field at a time. The wire format is that of protobuf.dev's "Encoding".
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np
import polars as pl
from google.protobuf.descriptor import FieldDescriptor
from google.protobuf.message_factory import GetMessageClass

from cockpit_gaze.api.sample import LIST_SEPARATOR, list_item
from cockpit_gaze.api.wire import words_of
from cockpit_gaze.rig import Array

Sources = Mapping[str, tuple[FieldDescriptor, FieldDescriptor | None]]

_VARINT, _FIXED_64, _DELIMITED, _FIXED_32 = 0, 1, 2, 5  # the wire types
_MAX_VARINT_BYTES = 10


class _Spans(NamedTuple):
    """Where each occurrence of a message, or of one field's value, lies in the data, and the row that it is for."""

    rows: Array
    starts: Array
    ends: Array


_NOWHERE = _Spans(*np.empty((3, 0), np.int64))


def decode_columns(messages: Sequence[bytes], sources: Sources) -> pl.DataFrame:
    """A row for each message, with the values that `row_of` gives, but for times, which stay whole nanoseconds."""
    data, lengths = b"".join(messages), np.fromiter(map(len, messages), np.int64, len(messages))
    whole = _Spans(np.arange(len(messages)), lengths.cumsum() - lengths, lengths.cumsum())
    octets = np.frombuffer(data + bytes(_MAX_VARINT_BYTES), np.uint8)
    fields = _fields(octets, whole)
    parts = cache(lambda number: _fields(octets, fields[number]))
    columns = {}
    for name, (source, part) in sources.items():
        leaf, parents = (part, fields[source.number]) if part else (source, whole)
        spans = (parts(source.number) if part else fields)[leaf.number]
        if leaf.type in (leaf.TYPE_STRING, leaf.TYPE_MESSAGE):
            columns[name] = _texts(data, spans, leaf, len(messages))
        else:
            columns[name] = _numbers(octets, spans, leaf, parents.rows, len(messages))
    return pl.DataFrame(columns)


def _fields(octets: Array, messages: _Spans) -> dict[int, _Spans]:
    """The spans of the messages' values, by field number."""
    found = defaultdict[int, list[Array]](list)
    rows, at, ends = messages
    while (unfinished := at < ends).any():
        rows, ends = rows[unfinished], ends[unfinished]
        tags, starts = _varints(octets, at[unfinished])
        at = np.empty_like(starts)
        for tag in np.unique(tags).tolist():
            own = np.flatnonzero(tags == tag)
            start, wire_type = starts[own], tag & 7
            if wire_type in (_VARINT, _DELIMITED):
                value, end = _varints(octets, start)
                start, end = (start, end) if wire_type == _VARINT else (end, end + value.clip(0))
            else:
                end = start + {_FIXED_64: 8, _FIXED_32: 4}[wire_type]
            at[own] = end
            found[tag >> 3].append(np.array([rows[own], start, end]))
    return defaultdict(lambda: _NOWHERE, {number: _Spans(*np.hstack(each)) for number, each in found.items()})


def _varints(octets: Array, starts: Array) -> tuple[Array, Array]:
    """Their values and ends. Each byte holds seven bits, the lowest first, and its top bit says that more follow."""
    first = octets[starts]
    values, ends, longer = (first & 127).astype(np.int64), starts + 1, np.flatnonzero(first > 127)
    for shift in range(7, 7 * _MAX_VARINT_BYTES, 7):
        if not len(longer):
            break
        octet = octets[ends[longer]]
        values[longer] |= (octet & 127).astype(np.int64) << shift
        ends[longer] += 1
        longer = longer[octet > 127]
    return values, ends


def _numbers(octets: Array, spans: _Spans, field: FieldDescriptor, parent_rows: Array, count: int) -> pl.Series:
    """Protobuf leaves a zero out unless the field is optional, so such a field is there wherever its message is."""
    present = spans.rows if field.has_presence else parent_rows
    if field.type == field.TYPE_DOUBLE:
        values, doubles = np.full(count, np.nan), np.ndarray(len(octets) - 7, "<f8", octets, strides=(1,))
        values[present] = 0
        values[spans.rows] = doubles[spans.starts]
        return pl.Series(values, nan_to_null=True)
    values = np.zeros(count, np.int64)
    values[spans.rows] = _varints(octets, spans.starts)[0]
    if field.enum_type:
        return pl.Series(list(map(words_of(field.enum_type).get, values.tolist())), dtype=pl.String)
    return pl.Series(values).scatter(np.flatnonzero(np.bincount(present, minlength=count) == 0), None)


def _texts(data: bytes, spans: _Spans, field: FieldDescriptor, count: int) -> pl.Series:
    parse = GetMessageClass(field.message_type).FromString if field.message_type else bytes.decode
    text_of, cells = cache(lambda value: list_item(parse(value))), list[str | None]([None]) * count
    for row, start, end in zip(*(each.tolist() for each in spans), strict=True):
        text = text_of(data[start:end])
        cells[row] = text if cells[row] is None else f"{cells[row]}{LIST_SEPARATOR}{text}"
    return pl.Series(cells, dtype=pl.String)
