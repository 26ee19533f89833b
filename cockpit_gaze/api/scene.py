"""What the target pages show, for the service's own procedures and for clients alike."""

from collections.abc import Sequence

from cockpit_gaze.api import gaze_pb2 as pb
from cockpit_gaze.rig import Screen, ScreenPoint

RED = "#e02424"
CAPTION_SHARE = 1 / 30  # of a screen's height


def middle(screen: Screen) -> ScreenPoint:
    return ScreenPoint(screen.number, screen.size_px[0] / 2, screen.size_px[1] / 2)


def target(point: ScreenPoint, radius_px: float) -> pb.Circle:
    return pb.Circle(centre=vars(point), radius_px=radius_px, colour=RED, target=True)


def message(screens: Sequence[Screen], *lines: str) -> pb.Scene:
    scene = pb.Scene()
    for screen in screens:
        size_px, centre = CAPTION_SHARE * min(screen.size_px), middle(screen)
        for number, line in enumerate(lines):
            y_px = centre.y_px + 1.7 * size_px * (number - (len(lines) - 1) / 2)
            scene.captions.add(centre=vars(centre) | {"y_px": y_px}, text=line, size_px=size_px)
    return scene


def describe_point(point: ScreenPoint | str | None) -> str:
    if isinstance(point, str):
        return f'"{point}"'
    return f"screen {point.screen} ({point.x_px:4.0f}, {point.y_px:4.0f})" if point else "off screen"
