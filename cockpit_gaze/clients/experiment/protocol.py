"""The protocol file, and the trials that it gives one participant.

Without a file, the experiment is the paper's: ten half-hours of a red circle every ten seconds.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations, islice, product
from pathlib import Path
from random import Random
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from cockpit_gaze.api import gaze_pb2 as pb
from cockpit_gaze.api import scene
from cockpit_gaze.documents import Document, read_toml
from cockpit_gaze.errors import GazeError
from cockpit_gaze.rig import Rig, Screen, ScreenPoint
from cockpit_gaze.rig.geometry import unit
from cockpit_gaze.rig.screen import most_ahead

RADII_PX = (20.0, 40.0, 60.0)
MAX_TRIALS = 100_000
MAX_HIDDEN_DRAWS = 1000  # of random places in a row
Radius = Annotated[float, Field(ge=2, le=2000)]
Task = Literal["look", "capture"]
Confirm = Literal["key", "dwell"]

LABELS = (("MODE", "A-A", "A-G", "NAV"), ("COM 1", "COM 2", "IFF", "TCN"), ("MSG", "LIST", "RCL", "ENTR"))
GREY, LABEL_PX = "#59636e", 22


class Button(Document):
    """A round button of a control panel."""

    label: str = Field(default="", max_length=40)
    """The text on the button."""
    screen: int
    """The screen's number."""
    x_px: float
    """The x of its centre."""
    y_px: float
    """The y of its centre."""
    radius_px: Radius
    """Buttons must not overlap."""

    @property
    def centre(self) -> ScreenPoint:
        return ScreenPoint(self.screen, self.x_px, self.y_px)

    def holds(self, point: ScreenPoint) -> bool:
        return self.centre.distance_px(point) <= self.radius_px


class Block(Document):
    """A run of trials with the same settings."""

    task: Task = "look"
    """`look` shows a lone circle anywhere. In `capture`, one button of a control panel turns red."""
    confirm: Confirm = "key"
    """`key` is the space key. `dwell`, for buttons, is a filtered gaze that stays inside for `dwell_s`."""
    trials: int = Field(default=180, ge=1, le=MAX_TRIALS)
    """The number of trials in the block."""
    repeat: int = Field(default=1, ge=1, le=1000)
    """The number of such blocks."""
    period_s: float = Field(default=10.0, ge=0, le=3600)
    """The least time from one target's appearance to the next's."""
    time_limit_s: float = Field(default=10.0, ge=0.5, le=60)
    """A trial that is not confirmed in this time is stored as timed out."""
    dwell_s: float = Field(default=0.5, ge=0.05, le=30)
    """How long the gaze must stay on a button."""
    screens: list[int] = Field(default=[])
    """The screens' numbers. Without it, all screens, or for a control panel the one straight ahead."""
    radii_px: list[Radius] = Field(default=[], max_length=6)
    """The targets' radii. Without it, 20, or for a control panel 20, 40 and 60."""
    buttons: list[Button] = Field(default=[], max_length=200)
    """A control panel of your own."""

    @model_validator(mode="after")
    def _can_be_done(self) -> Self:
        if self.confirm == "dwell" and self.task != "capture":
            raise ValueError('confirm = "dwell" is for task = "capture"')
        if self.confirm == "dwell" and self.dwell_s >= self.time_limit_s:
            raise ValueError("dwell_s must be shorter than time_limit_s")
        if self.buttons and (self.task != "capture" or self.screens or self.radii_px):
            raise ValueError('buttons are for task = "capture", and take the place of screens and radii_px')
        return self


class ExperimentProtocol(Document):
    version: Literal[1] = 1
    """The version of the file's format."""
    seed: int = 0
    """The targets follow from it, the participant's name and the block's number."""
    participants: list[str] = Field(default=[])
    """If it lists names, any other is refused."""
    blocks: list[Block] = Field(default=[Block(repeat=10)], min_length=1)
    """Without it, there are ten blocks with the default settings, as in the paper."""

    @model_validator(mode="after")
    def _has_an_end(self) -> Self:
        if self.trials > MAX_TRIALS:
            raise ValueError(f"has {self.trials} trials, and the limit is {MAX_TRIALS}")
        return self

    @property
    def trials(self) -> int:
        return sum(block.trials * block.repeat for block in self.blocks)

    @classmethod
    def load(cls, path: Path) -> Self:
        if not (protocol := read_toml(path, cls)).model_fields_set:
            raise GazeError(f"{path}: is empty; give it [[blocks]], or leave out --protocol for the paper's")
        return protocol


@dataclass(frozen=True)
class PlannedTrial:
    block_number: int  # from 1, counting repeats
    block: Block
    screens: Sequence[Screen]
    button: Button
    panel: Sequence[Button]  # empty where the target stands alone

    @property
    def target(self) -> ScreenPoint:
        return self.button.centre

    def scene(self, lit: bool) -> pb.Scene:
        shown = pb.Scene(needs_keyboard=self.block.confirm == "key")
        for each in self.panel:
            shown.circles.add(centre=vars(each.centre), radius_px=each.radius_px, colour=GREY)
            above = vars(each.centre) | {"y_px": max(each.y_px - each.radius_px - LABEL_PX, 0)}
            shown.captions.add(centre=above, text=each.label, size_px=LABEL_PX)
        if lit:
            shown.circles.append(scene.target(self.target, self.button.radius_px))
        return shown


def plan(protocol: ExperimentProtocol, participant: str, rig: Rig) -> list[PlannedTrial]:
    """The same seed, name and rig always give the same trials."""
    trials = []
    for number, block in enumerate((each for each in protocol.blocks for _ in range(each.repeat)), 1):
        random, wanted = Random(f"{protocol.seed}/{participant}/{number}"), {each.screen for each in block.buttons}
        if missing := [each for each in (*block.screens, *wanted) if rig.screen(each) is None]:
            raise GazeError(f"block {number} of the protocol uses screen {missing[0]}, which the rig does not have")
        if not (screens := [each for each in rig.screens if each.number in (block.screens or wanted or [each.number])]):
            raise GazeError("the rig has no screen to show targets on")
        if block.task == "look":
            panel, buttons = [], _unhidden(rig, _anywhere(screens, block.radii_px or RADII_PX[:1], random))
        else:
            screens = screens if block.screens or wanted else [most_ahead(screens, rig.eye_point_mm)]
            panel = block.buttons or [each for screen in screens for each in _panel(screen, block.radii_px or RADII_PX)]
            buttons = _in_turn(panel, random)
        own = [PlannedTrial(number, block, screens, each, panel) for each in islice(buttons, block.trials)]
        for button, screen in product(panel or [each.button for each in own], screens):
            if button.screen == screen.number and not _fits(button, screen):
                raise GazeError(
                    f"in block {number} of the protocol, the circle of radius {button.radius_px:g} at"
                    f" ({button.x_px:g}, {button.y_px:g}) reaches beyond screen {screen.number}"
                )
        if hidden := next((each for each in panel if _is_hidden(rig, each)), None):
            raise GazeError(
                f"in block {number} of the protocol, the button at ({hidden.x_px:g}, {hidden.y_px:g}) on screen"
                f" {hidden.screen} is hidden behind a panel of the rig; give the block buttons that can be seen"
            )
        trials += own
    return trials


def check_buttons_apart(trials: Sequence[PlannedTrial]) -> None:
    """A gaze on two buttons at once would capture either."""
    for number, panel in {each.block_number: each.panel for each in trials}.items():
        for first, second in combinations(panel, 2):
            apart_px = math.dist((first.x_px, first.y_px), (second.x_px, second.y_px))
            if first.screen == second.screen and apart_px < first.radius_px + second.radius_px:
                raise GazeError(
                    f"in block {number} of the protocol, the buttons at ({first.x_px:g}, {first.y_px:g}) and"
                    f" ({second.x_px:g}, {second.y_px:g}) on screen {first.screen} overlap; move them apart, or make"
                    " them smaller"
                )


def _fits(button: Button, screen: Screen) -> bool:
    places = zip((button.x_px, button.y_px), screen.size_px, strict=True)
    return all(button.radius_px <= place_px <= side_px - button.radius_px for place_px, side_px in places)


def _is_hidden(rig: Rig, button: Button) -> bool:
    """Whether a physical panel lies between the design eye point and its centre."""
    if not rig.panels:
        return False
    direction = unit(rig.target_mm(ScreenPoint(button.screen, button.x_px, button.y_px)) - rig.eye_point_mm)
    hit = rig.surfaces.intersect(rig.eye_point_mm, direction)
    return hit.panel_point is not None and hit.point is None


def _unhidden(rig: Rig, buttons: Iterator[Button]) -> Iterator[Button]:
    while seen := next((each for each in islice(buttons, MAX_HIDDEN_DRAWS) if not _is_hidden(rig, each)), None):
        yield seen
    raise GazeError("the screens of the protocol are hidden behind a panel of the rig; check the rig")


def _anywhere(screens: Sequence[Screen], radii_px: Sequence[float], random: Random) -> Iterator[Button]:
    """Targets at random places. Only `Random.random()` is promised to give the same numbers in every Python."""
    while True:
        screen, radius_px = screens[int(random.random() * len(screens))], radii_px[int(random.random() * len(radii_px))]
        x_px, y_px = (round(radius_px + 1 + random.random() * (side - 2 * radius_px - 2)) for side in screen.size_px)
        yield Button(screen=screen.number, x_px=x_px, y_px=y_px, radius_px=radius_px)


def _panel(screen: Screen, radii_px: Sequence[float]) -> Iterator[Button]:
    """The default control panel. Each column has every radius, so that no radius has the easier places."""
    rows, (width, height) = len(radii_px), screen.size_px
    for row, column in product(range(rows), range(4)):
        kind = (row + column) % rows
        x_px, y_px = round(width * (column + 1) / 5), round(height * (row + 1) / (rows + 1))
        label = LABELS[kind % len(LABELS)][column]
        yield Button(label=label, screen=screen.number, x_px=x_px, y_px=y_px, radius_px=radii_px[kind])


def _in_turn(panel: Sequence[Button], random: Random) -> Iterator[Button]:
    """The buttons in shuffled rounds. None comes twice running, since the eyes would be there already."""
    last = None
    while True:
        order = sorted(panel, key=lambda _: random.random())
        yield from (order := order[::-1] if order[0] is last else order)
        last = order[-1]
