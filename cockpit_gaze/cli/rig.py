"""`cockpit-gaze rig`"""

from pathlib import Path
from typing import Annotated, Any

import typer

from cockpit_gaze.cli.questions import DEGREES, MICROMETRES, Question, answers, device, option, picture_size, quantity
from cockpit_gaze.errors import GazeError
from cockpit_gaze.outputs import Kind, check_outputs

app = typer.Typer(help="Describe a cockpit or a laptop.", no_args_is_help=True)

PLACES = "left", "centre", "right"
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
        "camera_px": Question("Each camera's pixels", picture_size, "1280x1024"),
        "lens": Question("The lenses' focal length, in mm", quantity(1, 100), "10"),
        "pixel": Question("The sensors' pixel size, in micrometres", quantity(1, 20, MICROMETRES), "4.8"),
    },
}


def _layout(text: str) -> str:
    if (name := text.strip().lower()) not in LAYOUTS:
        raise ValueError(f"{text!r} is neither laptop nor cockpit")
    return name


def _option(name: str) -> Any:
    texts = {layout: each[name] for layout, each in LAYOUTS.items() if name in each}
    told = (f"{layout}: {each.text}{f' ({each.usual})' if each.usual else ''}." for layout, each in texts.items())
    panel = "Both layouts" if len(texts) > 1 else next(iter(texts)).capitalize()
    text = " ".join(told)
    return typer.Option(help=text if len(texts) > 1 else text.partition(": ")[2], rich_help_panel=panel, metavar="")


@app.command()
def init(
    context: typer.Context,
    layout: Annotated[str | None, typer.Option(help="laptop, or cockpit for three screens and cameras.")] = None,
    out: Annotated[Path, typer.Option(metavar="FILE", help="The rig to write.")] = Path("rig.toml"),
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
) -> None:
    """Write a first rig from tape measurements, and ask for those that are missing. Lengths may end in cm or in."""
    from cockpit_gaze.rig.saving import save_new

    check_outputs([(out, Kind.RIG)], overwrite=True)  # an earlier rig is kept under another name
    which = Question("A laptop with its webcam, or a cockpit with three screens? (laptop/cockpit)", _layout)
    chosen = answers({"layout": which}, {"layout": layout})["layout"]
    given = {name: text for name, text in context.params.items() if text is not None and name not in ("layout", "out")}
    if stray := sorted(given.keys() - LAYOUTS[chosen].keys()):
        raise GazeError(f"{option(stray[0])} does not apply to --layout {chosen}; leave it out")
    kept = save_new(out, _fields(chosen, answers(LAYOUTS[chosen], given)))
    typer.echo(f"{out}: written" + (f"; the file that was there is now {kept.name}" if kept else ""))
    typer.echo(f'Try it: cockpit-gaze serve --rig "{out}"')
    if chosen == "cockpit":
        typer.echo("For full accuracy, print `cockpit-gaze calibrate board` and run `cockpit-gaze calibrate cameras`.")


def _fields(layout: str, told: dict[str, Any]) -> dict[str, Any]:
    from cockpit_gaze.rig import layouts

    screen = told["screen_px"], told["width"], told["distance"]
    if layout == "laptop":
        optics = layouts.Optics.of_field(told["camera_px"], told["fov"])
        return layouts.laptop(*screen, told["tilt"], optics, told["camera"])
    optics, sources = (
        layouts.Optics.of_lens(told["camera_px"], told["lens"], told["pixel"]),
        [told[at] for at in PLACES],
    )
    return layouts.cockpit(*screen, told["top"], told["gap"], told["span"], told["drop"], optics, sources)
