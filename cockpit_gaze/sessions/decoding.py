"""Decodes many protobuf messages at once, straight into columns.

The protobuf library makes a Python object of every field, which takes seconds for an hour of samples. Here NumPy
steps through all the messages together, one field at a time. The wire format is that of protobuf.dev's "Encoding".
"""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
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


class _Ranges(NamedTuple):
    """Where each occurrence of a message, or of one field's value, lies in the data, and the row that it is for."""

    rows: Array
    starts: Array
    ends: Array


_NOWHERE = _Ranges(*np.empty((3, 0), np.int64))


def decode_columns(messages: Sequence[bytes], sources: Sources) -> pl.DataFrame:
    """A row for each message, with the values that `row_of` gives, but for times, which stay whole nanoseconds."""
    data, lengths = b"".join(messages), np.fromiter(map(len, messages), np.int64, len(messages))
    whole = _Ranges(np.arange(len(messages)), lengths.cumsum() - lengths, lengths.cumsum())
    octets = np.frombuffer(data + bytes(_MAX_VARINT_BYTES), np.uint8)
    fields = _fields(octets, whole)
    parts = cache(lambda number: _fields(octets, fields(number)))
    columns = {}
    for name, (source, part) in sources.items():
        leaf, parents = (part, fields(source.number)) if part else (source, whole)
        ranges = (parts(source.number) if part else fields)(leaf.number)
        if leaf.type in (leaf.TYPE_STRING, leaf.TYPE_MESSAGE):
            columns[name] = _texts(data, ranges, leaf, len(messages))
        else:
            columns[name] = _numbers(octets, ranges, leaf, parents.rows, len(messages))
    return pl.DataFrame(columns)


def _fields(octets: Array, messages: _Ranges) -> Callable[[int], _Ranges]:
    """A function that gives the ranges of the messages' values for a field's number."""
    found = defaultdict[int, list[_Ranges]](list)
    rows, at, ends = messages
    while (unfinished := at < ends).any():
        if not unfinished.all():
            rows, at, ends = rows[unfinished], at[unfinished], ends[unfinished]
        tags, starts = _varints(octets, at)
        at = np.empty_like(starts)
        for tag, own in _groups(tags):
            start, wire_type = starts[own], tag & 7
            if wire_type in (_VARINT, _DELIMITED):
                value, end = _varints(octets, start)
                start, end = (start, end) if wire_type == _VARINT else (end, end + value.clip(0))
            else:
                end = start + {_FIXED_64: 8, _FIXED_32: 4}[wire_type]
            at[own] = end
            found[tag >> 3].append(_Ranges(rows[own], start, end))
    return cache(lambda number: _Ranges(*map(np.concatenate, zip(_NOWHERE, *found[number], strict=True))))


def _groups(tags: Array) -> Iterator[tuple[int, Array]]:
    """Each tag, and where it stands. There are so few that this is quicker than `np.unique`."""
    left = np.ones(len(tags), bool)
    while left[first := left.argmax()]:
        own = tags == tags[first]
        left ^= own
        yield int(tags[first]), np.flatnonzero(own)


def _varints(octets: Array, starts: Array) -> tuple[Array, Array]:
    """Their values and ends. Each byte holds seven bits, the lowest first, and its top bit says that more follow."""
    first = octets.take(starts)
    values, ends, longer = (first & 127).astype(np.int64), starts + 1, first > 127
    for shift in range(7, 7 * _MAX_VARINT_BYTES, 7):
        if not longer.any():
            break
        octet = octets.take(ends) * longer
        values |= (octet & 127).astype(np.int64) << shift
        ends += longer
        longer = octet > 127
    return values, ends


def _numbers(octets: Array, ranges: _Ranges, field: FieldDescriptor, parent_rows: Array, count: int) -> pl.Series:
    """Protobuf leaves a zero out unless the field is optional, so such a field is there wherever its message is."""
    present = ranges.rows if field.has_presence else parent_rows
    if field.type == field.TYPE_DOUBLE:
        values, doubles = np.full(count, np.nan), np.ndarray(len(octets) - 7, "<f8", octets, strides=(1,))
        values[present] = 0
        values[ranges.rows] = doubles[ranges.starts]
        return pl.Series(values, nan_to_null=True)
    values = np.zeros(count, np.int64)
    values[ranges.rows] = _varints(octets, ranges.starts)[0]
    if field.enum_type:
        return pl.Series(values).replace_strict(words_of(field.enum_type), default=None, return_dtype=pl.String)
    return pl.Series(values).scatter(np.flatnonzero(np.bincount(present, minlength=count) == 0), None)


def _texts(data: bytes, ranges: _Ranges, field: FieldDescriptor, count: int) -> pl.Series:
    parse = GetMessageClass(field.message_type).FromString if field.message_type else bytes.decode
    text_of, cells = cache(lambda value: list_item(parse(value))), list[str | None]([None]) * count
    for row, start, end in zip(*(each.tolist() for each in ranges), strict=True):
        text = text_of(data[start:end])
        cells[row] = text if cells[row] is None else f"{cells[row]}{LIST_SEPARATOR}{text}"
    return pl.Series(cells, dtype=pl.String)
