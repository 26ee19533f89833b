"""Rules on variables, which make phases and events. A condition is parsed into a few known operations, never run."""

import ast
import math
import operator
import re
import unicodedata
from collections.abc import Callable, Sequence
from functools import cached_property, partial
from itertools import pairwise
from typing import Annotated, Any, NamedTuple

from pydantic import Field, StringConstraints, field_validator

from cockpit_gaze.documents import Document
from cockpit_gaze.telemetry.datagrams import Values
from cockpit_gaze.telemetry.maps import checked_factor, units_of

MAX_CONDITION_LENGTH = 500
ROUNDING = 1e-14  # a change of unit leaves less than this, as when the fraction 0.55 becomes 55.00000000000001 %
GAP_PHASE = "no flight data"
COMPARISONS = {
    ast.Lt: operator.lt, ast.LtE: operator.le, ast.Gt: operator.gt, ast.GtE: operator.ge,
    ast.Eq: operator.eq, ast.NotEq: operator.ne,
}  # fmt: skip
SIGNS = {"≤": "<=", "≥": ">=", "≠": "!=", "\N{MINUS SIGN}": "-", "&&": " and ", "||": " or "}
EXAMPLE = "height_ft < 1000 and gear_down"
_NUMBER_WITH_UNIT = re.compile(r"(?<![\w.])(\d*\.?\d+(?:e[+-]?\d+)?+)(?![\d.])\s*(?!and\b|or\b)([a-z%°][a-z/]*)")

Term = Callable[[Values], Any]
"""Its value is None if it needs a variable that is missing."""


class Condition:
    """Comparisons of variables and numbers, joined by and, or and not. A ValueError says what is wrong with it."""

    def __init__(self, text: str) -> None:
        self.names: set[str] = set()
        source = " ".join(re.sub("|".join(map(re.escape, SIGNS)), lambda sign: SIGNS[sign[0]], text).lower().split())
        if "," in source:
            raise ValueError(f"{text!r} has a comma, which could mark thousands or decimals; write 1000 or 1.5")
        source = re.sub(r"(?<![<>=!])=(?!=)", "==", re.sub(r"(?<![\w.])0+(?=\d)", "", source))  # as in heading = 090
        try:
            # Python's grammar has no units, so 300 m becomes the pair (300, "m").
            self._term = self._truth(ast.parse(_NUMBER_WITH_UNIT.sub(r'(\1, "\2")', source), mode="eval").body)
        except (SyntaxError, RecursionError, MemoryError, OverflowError):
            raise ValueError(f"{text!r} is not a condition such as {EXAMPLE!r}") from None

    def __call__(self, values: Values) -> bool | None:
        """None if a variable that is missing could decide it."""
        truth: bool | None = self._term(values)
        return truth

    def _truth(self, node: ast.expr) -> Term:
        match node:
            case ast.BoolOp(op=op, values=parts):
                return _joined(list(map(self._truth, parts)), isinstance(op, ast.Or))
            case ast.UnaryOp(op=ast.Not(), operand=part):
                return _applied(operator.not_, self._truth(part))
            case ast.Compare(left=left, ops=ops, comparators=rights) if all(type(op) in COMPARISONS for op in ops):
                pairs = zip(ops, pairwise([left, *rights]), strict=True)
                return _joined([self._comparison(COMPARISONS[type(op)], *sides) for op, sides in pairs], False)
            case ast.Name(id=name):
                return _applied(bool, self._number(node, name))
        raise SyntaxError

    def _comparison(self, compare: Callable[[float, float], bool], *sides: ast.expr) -> Term:
        nodes = (node for side in sides for node in ast.walk(side) if isinstance(node, ast.Name))
        if not (names := [node.id for node in nodes if node.id not in ("abs", "true", "false")]):
            raise SyntaxError
        return _applied(partial(_compared, compare), *(self._number(side, names[0]) for side in sides))

    def _number(self, node: ast.expr, variable: str) -> Term:
        """In the unit of `variable`."""
        match node:
            case ast.Constant(value=int(value) | float(value)):
                return _constant(float(value))
            case ast.Name(id="true" | "false" as word):
                return _constant(float(word == "true"))
            case ast.Tuple(elts=[ast.Constant(value=int(value) | float(value)), ast.Constant(value=str(unit))]):
                return _constant(value * checked_factor(variable, unit))
            case ast.Name(id=name):
                self.names.add(name)
                factor = _factor_between(name, variable)
                return _applied(lambda value: value * factor, lambda values: values.get(name))
            case ast.UnaryOp(op=ast.USub() | ast.UAdd() as op, operand=part):
                return _applied(
                    operator.neg if isinstance(op, ast.USub) else operator.pos, self._number(part, variable)
                )
            case ast.BinOp(left=left, op=ast.Add() | ast.Sub() as op, right=right):
                combine = operator.add if isinstance(op, ast.Add) else operator.sub
                return _applied(combine, self._number(left, variable), self._number(right, variable))
            case ast.Call(func=ast.Name(id="abs"), args=[part], keywords=[]):
                return _applied(abs, self._number(part, variable))
        raise SyntaxError


def _compared(compare: Callable[[float, float], bool], left: float, right: float) -> bool:
    return compare(left, left if math.isclose(left, right, rel_tol=ROUNDING) else right)


def _factor_between(name: str, variable: str) -> float:
    """From one variable's unit to another's. A name without a unit is taken as it is."""
    if name == variable or not (units_of(name) and units_of(variable)):
        return 1.0
    if (shared := next(iter(units_of(name)))) not in units_of(variable):
        raise ValueError(f"{name} and {variable} are different quantities, and cannot be compared")
    return units_of(variable)[shared] / units_of(name)[shared]


def _constant(value: float) -> Term:
    return lambda _: value


def _applied(function: Callable[..., Any], *terms: Term) -> Term:
    return lambda values: None if None in (found := [term(values) for term in terms]) else function(*found)


def _joined(terms: Sequence[Term], deciding: bool) -> Term:
    """One true part decides an `or`, and one false part an `and`, even if the others are unknown (Kleene's logic)."""

    def truth(values: Values) -> bool | None:
        found = [term(values) for term in terms]
        return deciding if deciding in found else None if None in found else not deciding

    return truth


ConditionText = Annotated[str, StringConstraints(max_length=MAX_CONDITION_LENGTH)]


class Rule(Document):
    """It becomes true with `when`, and false with `until` or, without that, when `when` ends."""

    name: Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=200)]
    """The phase's name, or the text of the event's marker."""
    when: ConditionText
    """The condition that makes the rule true, such as `height_ft < 1000 and gear_down`."""
    until: ConditionText | None = None
    """The condition that makes it false again, for hysteresis."""
    hold_s: float = Field(default=0.5, ge=0, le=600)
    """A change counts once it has lasted this long. Its marker has the time at which it began."""

    @field_validator("name")
    @classmethod
    def _as_one_line(cls, name: str) -> str:
        if any(unicodedata.category(character) == "Cc" for character in name):
            raise ValueError("it must be one plain line")
        return " ".join(unicodedata.normalize("NFC", name).split())

    def model_post_init(self, _: Any) -> None:
        _ = self.conditions  # so that a wrong one is an error of the file

    @cached_property
    def conditions(self) -> tuple[Condition, ...]:
        return tuple(Condition(text) for text in (self.when, self.until) if text is not None)

    @property
    def variables(self) -> set[str]:
        return {name for condition in self.conditions for name in condition.names}

    def holds(self, values: Values, held: bool | None) -> bool | None:
        if held and self.until is not None:
            return None if (ended := self.conditions[1](values)) is None else not ended
        return self.conditions[0](values)


class RuleMarker(NamedTuple):
    time_ns: int
    text: str


class _RuleState:
    """Whether a rule holds, once its hold time has filtered out brief changes. None is not known."""

    def __init__(self, rule: Rule) -> None:
        self.rule = rule
        self.holds: bool | None = None
        self.since_ns = 0
        self._latest: bool | None = None
        self._latest_since_ns = 0

    def step(self, time_ns: int, values: Values) -> bool:
        """Returns whether it has changed. What was not known is known at once."""
        if (latest := self.rule.holds(values, self.holds)) != self._latest:
            self._latest, self._latest_since_ns = latest, time_ns
        if latest == self.holds or (
            self.holds is not None and time_ns - self._latest_since_ns < self.rule.hold_s * 1e9
        ):
            return False
        self.holds, self.since_ns = latest, self._latest_since_ns
        return True

    def interrupt(self) -> None:
        self._latest = self.holds


class RuleEngine:
    """The phase is the first whose rule holds. An event is a rule that changes from false to true."""

    def __init__(self, phases: Sequence[Rule], events: Sequence[Rule]) -> None:
        self._phases, self._events = list(map(_RuleState, phases)), list(map(_RuleState, events))
        self.phase = GAP_PHASE if phases else ""
        self._phase_since_ns = 0

    def step(self, time_ns: int, values: Values) -> list[RuleMarker]:
        markers = []
        for state in self._events:
            was_false = state.holds is False
            if state.step(time_ns, values) and state.holds and was_false:
                markers.append(RuleMarker(state.since_ns, state.rule.name))
        changed = [state for state in self._phases if state.step(time_ns, values)]
        first = next((state for state in self._phases if state.holds is not False), None)
        phase = "" if first is None else first.rule.name if first.holds else GAP_PHASE
        # It began with the last change among the rules that decide it: its own, and those before it.
        deciding = self._phases[: self._phases.index(first) + 1] if first else self._phases
        began_ns = max((state.since_ns for state in deciding if state in changed), default=time_ns)
        return markers + self._enter(phase, began_ns)

    def interrupt(self, time_ns: int, same_flight: bool) -> list[RuleMarker]:
        """At a gap. Unless the same flight goes on after it, the rules start afresh, so that a jump is no event."""
        for states in (self._phases, self._events):
            for state in states:
                state.interrupt()
            states[:] = states if same_flight else [_RuleState(state.rule) for state in states]
        return self._enter(GAP_PHASE, time_ns) if self._phases else []

    def restate(self, time_ns: int) -> list[RuleMarker]:
        """The present phase, for a recording that starts at this time. No later phase is dated before it."""
        self._phase_since_ns = max(self._phase_since_ns + 1, time_ns)
        return [RuleMarker(self._phase_since_ns, f"phase:{self.phase}")] if self._phases else []

    def _enter(self, phase: str, time_ns: int) -> list[RuleMarker]:
        if phase == self.phase:
            return []
        self.phase = phase
        return self.restate(time_ns)
