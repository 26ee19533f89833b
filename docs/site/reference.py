"""Fills in the pages of `docs/reference/` from the source.

A line such as `<!-- generate keys cockpit_gaze.rig.Rig -->` is replaced by what that function of `GENERATORS` returns.
The paragraph under `<!-- not in the site -->` is for readers of the repository, and is left out.
A file's key or a sample's field that has no description fails the build.
"""

import ast
import dataclasses
import inspect
import json
import re
import subprocess
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from enum import EnumType
from functools import cache
from pathlib import Path
from pkgutil import resolve_name
from tempfile import TemporaryDirectory
from typing import Any, get_args

import typer.main
from google.protobuf.descriptor_pb2 import FieldDescriptorProto, FileDescriptorSet
from pydantic import BaseModel

from cockpit_gaze.api import gaze_pb2 as pb
from cockpit_gaze.api.sample import COLUMN_SOURCES, Sample
from cockpit_gaze.api.status import Cause
from cockpit_gaze.api.wire import source_of, words_of
from cockpit_gaze.cli import app

ROOT = Path(__file__).parents[2]
GAZE_PROTO = "cockpit_gaze/api/gaze.proto"
DIRECTIVE = re.compile(r"^<!-- generate (\w+) ?(.*) -->$", re.MULTILINE)
REPOSITORY_ONLY = re.compile(r"^<!-- not in the site -->\n(.+\n)+", re.MULTILINE)
STREAMS = {"gaze": pb.StreamGazeResponse, "angles": pb.StreamAnglesResponse}
TYPE_WORDS = {"string": "text", "integer": "integer", "number": "number", "boolean": "`true` or `false`"}
BOUNDS = {"minimum": "≥", "exclusiveMinimum": ">", "maximum": "≤", "exclusiveMaximum": "<"}


def filled_in(markdown: str) -> str:
    markdown = REPOSITORY_ONLY.sub("", markdown)
    return DIRECTIVE.sub(lambda line: "\n\n".join(GENERATORS[line[1]](*line[2].split())), markdown)


def _table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """Nothing if there are no rows."""
    cells = [[" ".join(cell.split()).replace("|", r"\|") for cell in row] for row in rows]
    return "\n".join(f"| {' | '.join(row)} |" for row in (header, ["---"] * len(header), *cells)) if cells else ""


def _code(names: Iterable[object]) -> str:
    return ", ".join(f"`{name}`" for name in names)


def _types_in(annotation: Any) -> list[Any]:
    """Unions, lists and the like are opened."""
    return [each for inner in get_args(annotation) for each in _types_in(inner)] or [annotation]


def _field_docstring(kind: type, field: str) -> str:
    """The docstring under a field, in this class or the nearest base that has one."""
    for base in kind.__mro__:
        if base.__module__.startswith("cockpit_gaze") and field in (docstrings := _field_docstrings(base)):
            return docstrings[field]
    sys.exit(f"error: {kind.__name__}.{field} has no description; write a docstring under it")


@cache
def _field_docstrings(kind: type) -> dict[str, str]:
    docstrings, field = {}, None
    for statement in ast.parse(inspect.getsource(kind)).body[0].body:
        match statement:
            case ast.Expr(ast.Constant(str(text))) if field:
                docstrings[field], field = text, None
            case ast.AnnAssign(ast.Name(name)) | ast.Assign([ast.Name(name)]):
                field = name
    return docstrings


# The commands, from Typer.


def commands() -> Iterator[str]:
    root = typer.main.get_command(app)
    yield "These options come before the command's name:"
    yield _parameters(root)
    yield from _subcommands(root, [])


def _subcommands(group: Any, path: list[str]) -> Iterator[str]:
    for name, command in sorted(group.commands.items()):
        words = " ".join([*path, name])
        yield f"##{'#' * len(path)} {words}"
        yield inspect.cleandoc(command.help)
        if hasattr(command, "commands"):
            yield from _subcommands(command, [*path, name])
        else:
            arguments = [_spelling(each) for each in command.params if each.param_type_name == "argument"]
            yield f"```text\n{' '.join(['cockpit-gaze', words, '[OPTIONS]', *arguments])}\n```"
            yield _parameters(command)


def _parameters(command: Any) -> str:
    rows = []
    for each in command.params:
        choices = [
            choice
            for kind in _types_in(each.type_descriptor.annotation)
            if isinstance(kind, EnumType)
            for choice in kind
        ]
        meaning = (each.help or "") + (f" One of {_code(choices)}." if choices else "")
        rows.append((f"`{_spelling(each)}`", "required" if each.required else _option_default(each), meaning))
    return _table(("Option or argument", "Default", "Meaning"), rows)


def _spelling(parameter: Any) -> str:
    if parameter.param_type_name == "argument":
        name = (parameter.metavar or parameter.name.upper()) + "..." * (parameter.nargs < 0)
        return name if parameter.required else f"[{name}]"
    names = " / ".join(parameter.opts + parameter.secondary_opts)
    return names if parameter.is_flag else f"{names} {parameter.metavar or parameter.name.upper()}"


def _option_default(parameter: Any) -> str:
    if getattr(parameter, "is_flag", False) and parameter.default is not None:
        return _code(parameter.opts if parameter.default else parameter.secondary_opts)
    return "" if parameter.default in (None, "") else f"`{parameter.default}`"


# The files that users type, from their Pydantic models.


def keys(model_name: str, *described_elsewhere: str) -> Iterator[str]:
    """A table for the model, and one for each model in it. Those that are `described_elsewhere` are only linked."""
    model = resolve_name(model_name)
    schema = model.model_json_schema()
    yield _keys_table(model, schema)
    for part in dict.fromkeys(_parts(model, described_elsewhere)):
        yield f"### {part.__name__}"
        yield inspect.cleandoc(part.__doc__ or "")
        yield _keys_table(part, schema["$defs"][part.__name__])


def _parts(model: type[BaseModel], skipped: Sequence[str]) -> Iterator[type[BaseModel]]:
    """The models in this one's fields, at any depth."""
    for field in model.model_fields.values():
        for kind in _types_in(field.annotation):
            if isinstance(kind, type) and issubclass(kind, BaseModel) and kind.__name__ not in skipped:
                yield kind
                yield from _parts(kind, skipped)


def _keys_table(model: type[BaseModel], schema: dict[str, Any]) -> str:
    rows = []
    for name, field in model.model_fields.items():
        if not field.exclude:
            entry = schema["properties"][key := field.alias or name]
            rows.append((f"`{key}`", _type_words(entry), _key_default(entry), _field_docstring(model, name)))
    return _table(("Key", "Type", "Default", "Meaning"), rows)


def _key_default(entry: dict[str, Any]) -> str:
    match entry:
        case {"default": None | "" | [] | {} | [{}, *_]}:
            return ""
        case {"default": value}:
            return f"`{json.dumps(value)}`"
    return "required"


def _type_words(schema: dict[str, Any]) -> str:
    """A JSON schema in words, such as "list of number (≥ 0), up to 6"."""
    match schema:
        case {"$ref": reference}:
            name = reference.rpartition("/")[2]
            return f"[{name}](#{name.lower()})"
        case {"anyOf": choices} | {"oneOf": choices}:
            return " or ".join(_type_words(each) for each in choices if each != {"type": "null"})
        case {"const": value}:
            return f"`{json.dumps(value)}`"
        case {"enum": values}:
            return _code(map(json.dumps, values))
        case {"prefixItems": items}:
            return f"`[{', '.join(TYPE_WORDS[each['type']] for each in items)}]`"
        case {"items": item}:
            return f"list of {_type_words(item)}" + (f", up to {schema['maxItems']}" if "maxItems" in schema else "")
        case {"additionalProperties": value}:
            return f"table of {_type_words(value)}"
        case {"format": "path"}:
            return "path"
    bounds = ", ".join(f"{sign} {schema[key]:,.10g}" for key, sign in BOUNDS.items() if key in schema)
    return TYPE_WORDS[schema["type"]] + (f" ({bounds})" if bounds else "")


# The gRPC services, from the comments in their protos.


@cache
def _proto(path: str) -> tuple[Any, dict[str, str]]:
    """The file's descriptor, and its comments by name, such as `Sample.gaze`."""
    with TemporaryDirectory() as scratch:
        out = Path(scratch) / "descriptors"
        protoc = [sys.executable, "-m", "grpc_tools.protoc", "-I.", "--include_source_info"]
        subprocess.run([*protoc, f"--descriptor_set_out={out}", path], cwd=ROOT, check=True)
        (file,) = FileDescriptorSet.FromString(out.read_bytes()).file
    comments = {}
    for location in file.source_code_info.location:
        if location.leading_comments and len(location.path) > 1:
            part, names = file, []
            for field, index in zip(location.path[::2], location.path[1::2], strict=True):
                part = getattr(part, part.DESCRIPTOR.fields_by_number[field].name)[index]
                names.append(part.name)
            comments[".".join(names)] = " ".join(location.leading_comments.split())
    return file, comments


def proto(path: str) -> Iterator[str]:
    file, comments = _proto(path)
    for service in file.service:
        rows = [
            (
                f"`{each.name}`",
                "stream of " * each.client_streaming + _type_link(each.input_type),
                "stream of " * each.server_streaming + _type_link(each.output_type),
                comments.get(f"{service.name}.{each.name}", ""),
            )
            for each in service.method
        ]
        yield _table(("Method", "Takes", "Returns", "Meaning"), rows)
    for kind in sorted([*file.message_type, *file.enum_type], key=lambda each: each.name):
        yield f"### {kind.name}"
        yield comments.get(kind.name, "")
        if hasattr(kind, "value"):
            rows = [(f"`{each.name}`", comments.get(f"{kind.name}.{each.name}", "")) for each in kind.value]
            yield _table(("Value", "Meaning"), rows)
        else:
            rows = [
                (f"`{each.name}`", _field_type(each, kind), comments.get(f"{kind.name}.{each.name}", ""))
                for each in kind.field
            ]
            yield _table(("Field", "Type", "Meaning"), rows) or "It has no fields."


def _type_link(full_name: str) -> str:
    name = full_name.rpartition(".")[2]
    return f"[{name}](#{name.lower()})"


def _field_type(field: Any, message: Any) -> str:
    for entry in message.nested_type:
        if entry.options.map_entry and field.type_name.endswith(f".{entry.name}"):
            return "map from {} to {}".format(*(_field_type(each, entry) for each in entry.field))
    scalar = FieldDescriptorProto.Type.Name(field.type).removeprefix("TYPE_").lower()
    name = _type_link(field.type_name) if field.type_name else scalar
    if field.proto3_optional:
        return f"optional {name}"
    if field.HasField("oneof_index"):
        return f"{name}, one of `{message.oneof_decl[field.oneof_index].name}`"
    return "repeated " * (field.label == field.LABEL_REPEATED) + name


# The sample, from its message and its Python class together.


def fields() -> Iterator[str]:
    message, comments = pb.Sample.DESCRIPTOR, _proto(GAZE_PROTO)[1]
    sources = {each.name: source_of(each.name, message) for each in dataclasses.fields(Sample)}
    in_python = {source.name: name for name, source in sources.items() if source}
    rows, other_rows = [], []
    for field in message.fields:
        if not (meaning := comments.get(f"Sample.{field.name}")):
            sys.exit(f"error: {GAZE_PROTO}: Sample.{field.name} has no description; write a comment above it")
        name = in_python.get(field.name)
        label = f"`{field.name}`" + ("" if name == field.name else f" (Python: {f'`{name}`' if name else 'none'})")
        columns = _code(column for column, (source, _) in COLUMN_SOURCES.items() if source is field)
        streams = ", ".join(key for key, each in STREAMS.items() if field.name in each.DESCRIPTOR.fields_by_name)
        (rows if columns else other_rows).append((label, meaning, columns, streams))
    yield _table(("Field", "Meaning", "Columns", "Streams"), rows)
    yield "These fields have no column:"
    yield _table(("Field", "Meaning", "Streams"), [(*row[:2], row[3]) for row in other_rows])
    yield "The Python client adds these:"
    added = [name for name, source in sources.items() if not source]
    yield _table(("Field", "Meaning"), [(f"`{name}`", _field_docstring(Sample, name)) for name in added])


def words(enum_name: str) -> Iterator[str]:
    """The values of an enum of `gaze.proto`, as tables and Python spell them."""
    enum, comments = pb.DESCRIPTOR.enum_types_by_name[enum_name], _proto(GAZE_PROTO)[1]
    rows = [
        (f"`{word}`", comments[f"{enum_name}.{enum.values_by_number[number].name}"])
        for number, word in words_of(enum).items()
    ]
    yield _table(("Value", "Meaning"), rows)


def causes() -> Iterator[str]:
    yield _table(("Cause", "Meaning"), [(f"`{each}`", _field_docstring(Cause, each.name)) for each in Cause])


def names(package: str, *described_elsewhere: str) -> Iterator[str]:
    """Has mkdocstrings describe the public names of a package."""
    return (f"::: {package}.{name}" for name in resolve_name(package).__all__ if name not in described_elsewhere)


GENERATORS: dict[str, Callable[..., Iterator[str]]] = {
    each.__name__: each for each in (commands, keys, proto, fields, words, causes, names)
}
