"""`cockpit-gaze rig`"""

from pathlib import Path
from typing import Annotated, Any

import typer

from cockpit_gaze.cli.questions import (
    DEGREES,
    MICROMETRES,
    Question,
    answers,
    device,
    devices,
    option,
    panel_size,
    picture_size,
    quantity,
)
from cockpit_gaze.errors import GazeError
from cockpit_gaze.outputs import Kind, check_outputs

app = typer.Typer(description="Describe a cockpit, a simulator or a laptop.", no_args_is_help=True)

PLACES = "left", "centre", "right"
OPTICS = {
    "camera_px": Question("Each camera's pixels", picture_size, "1280x1024"),
    "lens": Question("The lenses' focal length, in mm", quantity(1, 100), "10"),
    "pixel": Question("The sensors' pixel size, in micrometres", quantity(1, 20, MICROMETRES), "4.8"),
}
CAMERA_ARC = {
    "cameras": Question("The cameras from left to right, as usb:SERIAL,usb:SERIAL", devices),
    "camera_distance": Question("From the eyes to each camera, in mm", quantity(250, 3000), "700"),
    "camera_drop": Question("How far the cameras are below the eyes, in mm", quantity(-1500, 1500), "200"),
    "camera_gap": Question("Between neighbouring cameras, in mm", quantity(30, 3000), "450"),
    **OPTICS,
}
SIMULATOR = {
    "screen_px": Question("The whole picture's pixels, as 5760x1200", picture_size),
    "panel": Question(
        "The instrument panel's width and height, as 900x350, or none",
        lambda text: None if text.strip().lower() == "none" else panel_size(text),
        "none",
    ),
    **CAMERA_ARC,
}
RADIUS = Question("The radius of the curve, in mm", quantity(300, 20_000))
FIELD = {
    "field": Question("The picture's angle from left to right, in degrees", quantity(10, 360, DEGREES)),
    "up": Question("Its angle above the horizon, in degrees", quantity(0, 90, DEGREES)),
    "down": Question("Its angle below the horizon, in degrees", quantity(0, 90, DEGREES)),
}
PANEL_PLACE = {  # asked if there is a panel
    "panel_distance": Question("From the eyes to the panel's top edge, level, in mm", quantity(200, 3000)),
    "panel_drop": Question("How far that edge is below the eyes, in mm", quantity(-1000, 1500)),
    "panel_tilt": Question("How far the panel leans back, in degrees", quantity(-45, 80, DEGREES), "0"),
}
LAYOUTS = {
    "laptop": {
        "width": Question("Width of the screen's picture, in mm", quantity(150, 1500)),
        "distance": Question("From your eyes to the webcam, in mm", quantity(250, 2000)),
        "screen_px": Question("The screen's pixels", picture_size, "1920x1080"),
        "tilt": Question("How far the screen leans back, in degrees", quantity(-20, 50, DEGREES), "15"),
        "camera": Question("The webcam", device, "webcam:0"),
        "camera_px": Question("Its picture's pixels", picture_size, "1280x720"),
        "fov": Question("Its diagonal field of view, in degrees", quantity(20, 130, DEGREES), "75"),
    },
    "cockpit": {
        "width": Question("Width of one screen's picture, in mm", quantity(150, 5000)),
        "distance": Question("From the eyes to the centre screen, in mm", quantity(250, 5000)),
        "top": Question("Height of the pictures' top edge above the eyes, in mm", quantity(-1000, 2500)),
        "span": Question("Straight across between the side pictures' outer edges, in mm", quantity(150, 16000)),
        "gap": Question("Gap between neighbouring pictures, in mm", quantity(0, 1000), "25"),
        "drop": Question("From a picture's bottom edge down to its camera, in mm", quantity(-3000, 1000), "25"),
        "screen_px": Question("Each screen's pixels", picture_size, "1920x1080"),
        **{place: Question(f"The camera under the {place} screen, as usb:SERIAL", device) for place in PLACES},
        **OPTICS,
    },
    "curved": {
        "width": Question("Width of the picture along its curve, in mm", quantity(150, 100_000)),
        "height": Question("Height of the picture, in mm", quantity(100, 20_000)),
        "radius": RADIUS,
        "distance": Question("From the eyes to the middle of the picture, level, in mm", quantity(250, 20_000)),
        "top": Question("Height of the picture's top edge above the eyes, in mm", quantity(-1000, 15_000)),
        **SIMULATOR,
    },
    "dome": {"radius": RADIUS, **FIELD, **SIMULATOR},
    "collimated": {**FIELD, **SIMULATOR},
    "panel": {"panel": Question("The instrument panel's width and height, as 900x350", panel_size), **CAMERA_ARC},
}


def _layout(text: str) -> str:
    if (name := text.strip().lower()) not in LAYOUTS:
        raise ValueError(f"{text!r} is not one of {', '.join(LAYOUTS)}")
    return name


LAYOUT = Question("laptop, cockpit (three flat screens), curved, dome, collimated, or panel (no screen)", _layout)


def _option(name: str) -> Any:
    """An option of `init`, whose help is the question that each layout would ask for it."""
    layouts: dict[Question, list[str]] = {}
    for layout, questions in LAYOUTS.items():
        if question := (questions | (PANEL_PLACE if "panel" in questions else {})).get(name):
            layouts.setdefault(question, []).append(layout)
    texts = (
        f"{', '.join(names)}: {each.text}{f' ({each.default})' if each.default else ''}."
        for each, names in layouts.items()
    )
    about = "Cameras" if name in {*CAMERA_ARC, *PLACES, "camera", "fov", "drop"} else "Screens and panel"
    return typer.Option(description=" ".join(texts), rich_help_panel=about, metavar="")


@app.command()
def init(
    context: typer.Context,
    layout: Annotated[str | None, typer.Option(description=LAYOUT.text)] = None,
    out: Annotated[Path, typer.Option(metavar="FILE", description="The rig to write.")] = Path("rig.toml"),
    width: Annotated[str | None, _option("width")] = None,
    distance: Annotated[str | None, _option("distance")] = None,
    screen_px: Annotated[str | None, _option("screen_px")] = None,
    camera_px: Annotated[str | None, _option("camera_px")] = None,
    tilt: Annotated[str | None, _option("tilt")] = None,
    camera: Annotated[str | None, _option("camera")] = None,
    fov: Annotated[str | None, _option("fov")] = None,
    top: Annotated[str | None, _option("top")] = None,
    span: Annotated[str | None, _option("span")] = None,
    gap: Annotated[str | None, _option("gap")] = None,
    drop: Annotated[str | None, _option("drop")] = None,
    left: Annotated[str | None, _option("left")] = None,
    centre: Annotated[str | None, _option("centre")] = None,
    right: Annotated[str | None, _option("right")] = None,
    lens: Annotated[str | None, _option("lens")] = None,
    pixel: Annotated[str | None, _option("pixel")] = None,
    height: Annotated[str | None, _option("height")] = None,
    radius: Annotated[str | None, _option("radius")] = None,
    field: Annotated[str | None, _option("field")] = None,
    up: Annotated[str | None, _option("up")] = None,
    down: Annotated[str | None, _option("down")] = None,
    panel: Annotated[str | None, _option("panel")] = None,
    panel_distance: Annotated[str | None, _option("panel_distance")] = None,
    panel_drop: Annotated[str | None, _option("panel_drop")] = None,
    panel_tilt: Annotated[str | None, _option("panel_tilt")] = None,
    cameras: Annotated[str | None, _option("cameras")] = None,
    camera_distance: Annotated[str | None, _option("camera_distance")] = None,
    camera_drop: Annotated[str | None, _option("camera_drop")] = None,
    camera_gap: Annotated[str | None, _option("camera_gap")] = None,
) -> None:
    """Write a first rig from tape measurements, and ask for those that are missing. Lengths may end in cm or in."""
    from cockpit_gaze.rig.saving import save_new

    check_outputs([(out, Kind.RIG)], overwrite=True)  # an earlier rig is kept under another name
    chosen = answers({"layout": LAYOUT}, {"layout": layout})["layout"]
    given = {name: text for name, text in context.params.items() if text is not None and name not in ("layout", "out")}
    of_panel = {name: given.pop(name) for name in PANEL_PLACE if name in given and "panel" in LAYOUTS[chosen]}
    if stray := sorted(given.keys() - LAYOUTS[chosen].keys()):
        raise GazeError(f"{option(stray[0])} does not apply to --layout {chosen}; leave it out")
    if (measured := answers(LAYOUTS[chosen], given)).get("panel"):
        measured |= answers(PANEL_PLACE, of_panel)
    elif of_panel:
        raise GazeError(f"{option(min(of_panel))} needs the panel's size; give --panel")
    kept = save_new(out, _fields(chosen, measured))
    typer.echo(f"{out}: written" + (f"; the file that was there is now {kept.name}" if kept else ""))
    typer.echo(f'Try it: cockpit-gaze serve --rig "{out}"')
    if chosen != "laptop":
        typer.echo("For full accuracy, measure the rig next. Start with: cockpit-gaze calibrate board")


def _fields(layout: str, measured: dict[str, Any]) -> dict[str, Any]:
    from cockpit_gaze.rig import layouts

    def values(names: str) -> list[Any]:
        return [measured.get(name) for name in names.split()]

    if layout == "laptop":
        measured = measured | {"optics": layouts.Optics.of_field(*values("camera_px fov"))}
        return layouts.laptop(*values("screen_px width distance tilt optics camera"))
    measured = measured | {"optics": layouts.Optics.of_lens(*values("camera_px lens pixel"))}
    if layout == "cockpit":
        measured["cameras"] = values("left centre right")
        return layouts.cockpit(*values("screen_px width distance top gap span drop optics cameras"))
    fields = layouts.camera_arc(*values("camera_distance camera_drop camera_gap optics cameras"))
    if measured["panel"]:
        fields |= layouts.instrument_panel(*values("panel panel_distance panel_drop panel_tilt"))
    if layout == "curved":
        return fields | layouts.cylinder(*values("screen_px width height radius distance top"))
    return fields if layout == "panel" else fields | layouts.dome(*values("screen_px field up down radius"))
