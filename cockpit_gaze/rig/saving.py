"""Writes rig files. A change keeps the user's own text, and the file as it was is kept beside it."""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import astuple, dataclass, field
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np
import tomlkit
from pydantic import ValidationError

from cockpit_gaze.documents import MAX_BYTES, parsed_toml
from cockpit_gaze.errors import GazeError
from cockpit_gaze.files import read_text, replacing, write_whole
from cockpit_gaze.rig.area import Area
from cockpit_gaze.rig.file import Rig
from cockpit_gaze.rig.geometry import Angles, Array
from cockpit_gaze.rig.screen import CORNERS
from cockpit_gaze.rig.shapes import Cylinder, Shape, Sphere
from cockpit_gaze.rig.view import View

Fields = dict[str, Any]

FIRST_KEYS = "number", "name"
DELETED = "deleted-entry"  # a key that marks a table for removal
NEW = "# Made by `cockpit-gaze rig init` from tape measurements, which `cockpit-gaze calibrate` refines.\n"


def rounded(values: Any, digits: int = 2) -> Any:
    """Computed geometry as plain numbers, to far less than can be measured."""
    return (np.round(values, digits) + 0.0).tolist()


def panel_fields(corners_mm: Array, digits: int = 2) -> Fields:
    return dict(zip(CORNERS, rounded(corners_mm, digits), strict=True))


def shape_fields(shape: Shape) -> Fields:
    if isinstance(shape, Sphere):
        half_deg, top_deg = min(math.degrees(shape.arc_rad) / 2, 180), math.degrees(shape.top_rad)
        dome = {
            "radius_mm": shape.radius_mm,
            "yaw_deg": [-half_deg, half_deg],
            "pitch_deg": np.clip([top_deg - math.degrees(shape.height_rad), top_deg], -90, 90),
            "centre_mm": shape.centre_mm,
            "rotation_deg": astuple(Angles.of_rotation(shape.axes.T * [1, -1, -1])),
        }
        return {"dome": {key: rounded(value, 3 if key.endswith("deg") else 2) for key, value in dome.items()}}
    corners_mm = shape.point_mm(np.array([[0.0, 0], [1, 0], [0, 1]]))
    if not isinstance(shape, Cylinder):
        return panel_fields(corners_mm)
    # Near a half circle, a small change in the corners or the radius moves the axis far, or to the other arc.
    digits, over = (5, bool(shape.arc_rad > math.pi)) if shape.arc_rad > math.pi / 2 else (2, None)
    return panel_fields(corners_mm, digits) | {
        "curve_radius_mm": rounded(shape.radius_mm, digits),
        "over_180_deg": over,
    }


def pose_fields(view: View) -> Fields:
    from scipy.spatial.transform import Rotation  # slow to load, and the recorder imports this module

    rotation = Rotation.from_matrix(view.view_from_rig).as_rotvec()
    return {"position_mm": rounded(view.position_mm), "rotation": rounded(rotation, 6)}


def camera_fields(view: View) -> Fields:
    lens = {"size_px": list(view.size_px), "focal_px": rounded(view.focal_px), "centre_px": rounded(view.centre_px)}
    return lens | ({"distortion": rounded(view.distortion, 6)} if view.distortion else {}) | pose_fields(view)


def rig_of(fields: Mapping[str, Any]) -> Rig:
    try:
        return Rig.model_validate(fields)
    except ValidationError as error:
        fault = error.errors()[0]
        place = " ".join(f"#{part + 1}" if isinstance(part, int) else part for part in fault["loc"]) or "rig"
        raise GazeError(
            f"the resulting rig would not be valid: {place}: {fault['msg'].removeprefix('Value error, ')}"
        ) from error


def rig_toml(rig: Rig, *, sources: bool = False) -> str:
    """By default without the cameras' devices, which mean nothing away from this machine."""
    fields = _tidied(rig.model_dump(mode="json", exclude={"cameras": {"__all__": {"source"}}}, exclude_none=True))
    for entry, camera in zip(fields["cameras"], rig.cameras, strict=True):
        if sources and camera.source:
            entry["source"] = tomlkit.inline_table()
            entry["source"].update(camera.source.model_dump(mode="json", exclude_unset=True, exclude_none=True))
    return re.sub(r"\n+\[\[", "\n\n[[", tomlkit.dumps(fields))


def _tidied(value: Any) -> Any:
    """Without empty lists, since `areas = []` would forbid adding `[[areas]]`."""
    if isinstance(value, dict):
        keys = sorted(value, key=lambda key: key not in FIRST_KEYS)
        return {key: _tidied(value[key]) for key in keys if value[key] != []}
    return [_tidied(each) for each in value] if isinstance(value, list) else value


@dataclass(frozen=True)
class RigChanges:
    """New fields for some of a rig's entries, by their place in its lists."""

    screens: Mapping[int, Fields] = field(default_factory=dict)
    cameras: Mapping[int, Fields] = field(default_factory=dict)
    areas: Mapping[int, Fields] = field(default_factory=dict)
    lamps_mm: Sequence[Sequence[float]] | None = None
    sheet_square_mm: float | None = None
    points: Mapping[int, Fields] = field(default_factory=dict)
    seats: Mapping[int, Fields] = field(default_factory=dict)
    new_areas: Sequence[Fields] = ()

    def text(self, before: str) -> str:
        document: Any = tomlkit.parse(before)
        for kind in "screens", "cameras", "areas", "points", "seats":
            for place, fields in getattr(self, kind).items():
                _update(document[_as_spelt(kind, document)][place], fields)
        if self.lamps_mm:
            lamps = tomlkit.array()
            lamps.extend(self.lamps_mm)
            document[_as_spelt("lamps_mm", document)] = lamps.multiline(True)
        if self.sheet_square_mm:
            document[_as_spelt("sheet_square_mm", document)] = self.sheet_square_mm
        document.setdefault(_as_spelt("version", document), 1)
        text = tomlkit.dumps(document)
        if not self.new_areas:
            return text
        rig = _rig_in(text)
        return with_areas(text, rig.areas, _checked([*rig.areas, *self.new_areas], rig))

    def applied(self, rig: Rig) -> Rig:
        return _rig_in(self.text(rig_toml(rig, sources=True)))


class RigFile:
    def __init__(self, path: Path) -> None:
        self.path, self.rig, self._text = path, Rig.load(path), read_text(path, MAX_BYTES)

    def save(self, changes: RigChanges) -> Path | None:
        """Gives the name under which the old file is kept."""
        return self._replace(changes.text(self._text))

    def save_areas(self, areas: Sequence[Area | Fields]) -> Path | None:
        """Makes these the file's areas. Those that it has already keep their place, layout and comments."""
        return self._replace(with_areas(self._text, self.rig.areas, _checked(areas, self.rig)))

    def _replace(self, text: str) -> Path | None:
        kept = _write(self.path, text)
        self.rig, self._text = Rig.load(self.path), text
        return kept


def with_areas(text: str, present: Sequence[Area], wanted: Sequence[Area]) -> str:
    """A TOML text with other `[[areas]]`. One is recognised by its name or, if it was renamed, by its other fields."""
    document: Any = tomlkit.parse(text)
    key = _as_spelt("areas", document)
    if not present:
        document.pop(key, None)
    entries = document.get(key, tomlkit.aot())
    inline = isinstance(entries, tomlkit.items.Array)
    unplaced = {area.name: area.model_dump(mode="json") for area in wanted}
    named = [unplaced.pop(area.name, None) for area in present]
    for place, (area, new) in reversed(list(enumerate(zip(present, named, strict=True)))):
        old = area.model_dump(mode="json")
        renamed = (name for name, fields in unplaced.items() if fields == old | {"name": name})
        if new := new or unplaced.pop(next(renamed, ""), None):
            _update(entries[place], {name: new.get(name) for name in old | new if old.get(name) != new.get(name)})
        elif inline:
            del entries[place]
        else:  # tomlkit would delete the comments that follow a table with it, though they describe the next one
            _update(entries[place], dict.fromkeys(map(str.lower, entries[place])) | {DELETED: True})
    if inline:
        entries.extend(unplaced.values())
    added = "" if inline or not unplaced else "\n" + tomlkit.dumps({key: list(unplaced.values())})
    header = r"^[ \t]*\[\[.*\n((?:[ \t]*(?:#.*)?\n)*)"
    kept = re.sub(rf"{header}[ \t]*{DELETED} = true\n", r"\1", tomlkit.dumps(document), flags=re.MULTILINE)
    return kept.rstrip("\n") + "\n" + added


def _checked(areas: Sequence[Area | Fields], rig: Rig) -> list[Area]:
    return rig_of(dict(rig) | {"areas": list(areas)}).areas


def _update(entry: Any, fields: Fields) -> None:
    """A field of None is removed."""
    for key, value in fields.items():
        if value is None:
            entry.pop(_as_spelt(key, entry), None)
        elif isinstance(value, dict) and _as_spelt(key, entry) in entry:
            _update(entry[_as_spelt(key, entry)], value)
        else:
            entry[_as_spelt(key, entry)] = value


def save_new(path: Path, fields: Fields) -> Path | None:
    """Gives the name under which a file that was there is kept."""
    return _write(path, NEW + rig_toml(rig_of(fields), sources=True))


def _rig_in(text: str) -> Rig:
    return rig_of(parsed_toml(text, Rig))


def _as_spelt(key: str, table: Mapping[str, Any]) -> str:
    return next((each for each in table if each.lower() == key), key)


def _write(path: Path, text: str) -> Path | None:
    _rig_in(text)
    kept = None
    with replacing(path) as scratch:
        scratch.write_text(text, encoding="utf-8")
        if path.exists():
            kept = next(each for n in count(1) if not (each := path.with_stem(f"{path.stem}.old{n}")).exists())
            write_whole(kept, path.read_bytes())
    return kept
