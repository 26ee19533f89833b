"""Measurements as people type them, from options or, where those are missing, from questions."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import typer

from cockpit_gaze.errors import GazeError, reported_as

MILLIMETRES = {"": 1.0, "mm": 1.0, "cm": 10.0, "m": 1000.0, "in": 25.4, '"': 25.4}
DEGREES = {"": 1.0, "deg": 1.0, "°": 1.0}
MICROMETRES = {"": 1.0, "um": 1.0, "\N{MICRO SIGN}m": 1.0, "\N{GREEK SMALL LETTER MU}m": 1.0}


@dataclass(frozen=True)
class Question:
    text: str
    read: Callable[[str], Any]  # raises ValueError with the cause
    default: str | None = None


def quantity(low: float, high: float, units: Mapping[str, float] = MILLIMETRES) -> Callable[[str], float]:
    """In the first of the named units."""
    unit = list(units)[1]

    def read(text: str) -> float:
        typed = re.fullmatch(r"([+-]?\d*[.,]?\d+)\s*(\D*)", text.strip().lower().replace("\N{MINUS SIGN}", "-"))
        if not typed or typed[2] not in units:
            raise ValueError(f"{text!r} is not a number in {' or '.join(list(units)[1:5])}")
        value = float(typed[1].replace(",", ".")) * units[typed[2]]
        if not low <= value <= high:
            raise ValueError(f"{text!r} is {value:g} {unit}, but must be from {low:g} to {high:g} {unit}")
        return value

    return read


def length_option(low_mm: float, high_mm: float, text: str) -> Any:
    def read(typed: str | float) -> float:
        try:
            return quantity(low_mm, high_mm)(str(typed))
        except ValueError as error:
            raise typer.BadParameter(str(error)) from error

    return typer.Option(parser=read, metavar="MM", description=text)


def pair(text: str) -> tuple[int, int]:
    if not (typed := re.fullmatch(r"\s*([1-9]\d{0,4})\s*[xX×*, ]\s*([1-9]\d{0,4})\s*", text)):
        raise ValueError(f"{text!r} is not two whole numbers with an x between them")
    return int(typed[1]), int(typed[2])


def panel_size(text: str) -> tuple[float, float]:
    """A width and a height in millimetres. A unit at the end counts for both."""
    if len(sides := re.split(r"[xX×*]", text)) != 2:
        raise ValueError(f"{text!r} is not a width and a height, such as 600x300")
    width, height = (side.strip() for side in sides)
    unit = re.sub(r"^[\d.,]*", "", height) if width[-1:].isdigit() else ""
    return quantity(20, 10_000)(width + unit), quantity(20, 10_000)(height)


def picture_size(text: str) -> tuple[int, int]:
    if min(size_px := pair(text)) < 100:
        raise ValueError(f"{text!r} is not a size in pixels, such as 1920x1080")
    return size_px


def device(text: str) -> dict[str, Any]:
    kind, _, name = (part.strip() for part in text.partition(":"))
    if kind.lower() == "webcam" and name:
        return {"kind": "webcam", "device": int(name) if name.isdecimal() else name}
    if kind.lower() in ("usb", "gige", "emulator") and name:
        return {"kind": "basler", "transport": kind.lower(), "serial": name}
    raise ValueError(f"{text!r} is not usb:SERIAL, gige:SERIAL or webcam:INDEX; `cockpit-gaze doctor` lists cameras")


def devices(text: str) -> list[dict[str, Any]]:
    return [device(each) for each in re.split("[,;]", text.strip(" ,;"))]


def parsed(name: str, read: Callable[[str], Any], text: str) -> Any:
    """An option's value. An error names the option."""
    with reported_as(option(name), ValueError):
        return read(text)


def answers(questions: Mapping[str, Question], given: Mapping[str, str | None]) -> dict[str, Any]:
    """Questions with a default are asked only if others must be."""
    known = {name: parsed(name, questions[name].read, text) for name, text in given.items() if text is not None}
    missing = {name: question for name, question in questions.items() if name not in known}
    if all(question.default for question in missing.values()):
        return known | {name: question.read(question.default or "") for name, question in missing.items()}
    return known | {name: _asked(name, question) for name, question in missing.items()}


def option(name: str) -> str:
    return "--" + name.replace("_", "-")


def _asked(name: str, question: Question) -> Any:
    prompt = f"{question.text} [{question.default}]: " if question.default else f"{question.text}: "
    while True:
        try:
            return question.read(input(prompt) or question.default or "")
        except ValueError as error:
            typer.echo(error)
        except EOFError as error:
            typer.echo()
            if question.default:
                return question.read(question.default)
            raise GazeError(f"{option(name)} is missing: {question.text}") from error
