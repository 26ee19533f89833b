"""A rig as `GetRig` gives it."""

from cockpit_gaze.api import gaze_pb2 as pb
from cockpit_gaze.rig import Rig, ScreenArea
from cockpit_gaze.rig.screen import Panel, Vector
from cockpit_gaze.rig.writing import rig_toml


def rig_message(rig: Rig) -> pb.GetRigResponse:
    message = pb.GetRigResponse(toml=rig_toml(rig))
    for screen in rig.screens:
        message.screens.add(number=screen.number, name=screen.name, panel=_panel(screen), **_size(screen.size_px))
    for camera in rig.cameras:
        message.cameras.add(name=camera.name, position=_position(camera.position_mm))
    for area in rig.areas:
        if isinstance(area, ScreenArea):
            corner = pb.ScreenPoint(screen=area.screen, x_px=area.top_left_px[0], y_px=area.top_left_px[1])
            message.areas.add(name=area.name, on_screen={"top_left": corner, **_size(area.size_px)})
        else:
            message.areas.add(name=area.name, in_cockpit=_panel(area))
    return message


def _size(size_px: tuple[int, int]) -> dict[str, int]:
    return {"width_px": size_px[0], "height_px": size_px[1]}


def _panel(panel: Panel) -> pb.Panel:
    return pb.Panel(
        top_left=_position(panel.top_left_mm),
        top_right=_position(panel.top_right_mm),
        bottom_left=_position(panel.bottom_left_mm),
    )


def _position(place_mm: Vector) -> pb.Position:
    return pb.Position(x_mm=place_mm[0], y_mm=place_mm[1], z_mm=place_mm[2])
