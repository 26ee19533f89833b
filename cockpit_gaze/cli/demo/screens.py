"""The rig's screens in a terminal, with the gaze and the target on them."""

from rich.panel import Panel
from rich.table import Table
from rich.text import Text

from cockpit_gaze.rig import Rig, Screen, ScreenPoint

COLUMNS, ROWS = 24, 8


def screens_panel(rig: Rig, gaze: ScreenPoint | None, target: ScreenPoint) -> Table:
    table = Table.grid()
    table.add_row(*(_screen(screen, gaze, target) for screen in rig.screens))
    table.caption = "[red]O[/] true target   [green]+[/] measured gaze   [yellow]@[/] both"
    return table


def _screen(screen: Screen, gaze: ScreenPoint | None, target: ScreenPoint) -> Panel:
    def cell(point: ScreenPoint | None) -> tuple[int, int] | None:
        if point is None or point.screen != screen.number:
            return None
        return int(ROWS * point.y_px / screen.size_px[1]), int(COLUMNS * point.x_px / screen.size_px[0])

    marks = {cell(target): "[bold red]O[/]"}
    marks[cell(gaze)] = "[bold yellow]@[/]" if cell(gaze) == cell(target) else "[bold green]+[/]"
    rows = ("".join(marks.get((row, column), " ") for column in range(COLUMNS)) for row in range(ROWS))
    return Panel(Text.from_markup("\n".join(rows)), title=f"screen {screen.number}", padding=0, width=COLUMNS + 2)
