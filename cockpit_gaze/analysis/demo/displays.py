"""Still pictures of the demo cockpit's displays, to stand behind its heat maps and in its player."""

from pathlib import Path

from PIL import Image, ImageDraw

SIZE_PX = 640, 512
BLACK, GREY, WHITE, GREEN, MAGENTA = "#080c12", "#2b323c", "#c9d2dc", "#2f9e55", "#c055c0"


def write_displays(folder: Path) -> None:
    """Under the names that the study file gives them."""
    folder.mkdir()
    for draw_display in _flight, _navigation, _engines, _outside:
        picture = Image.new("RGB", SIZE_PX if draw_display is not _outside else (1440, 300), BLACK)
        draw_display(ImageDraw.Draw(picture))
        picture.save(folder / f"{draw_display.__name__.strip('_')}.png")


def _flight(draw: ImageDraw.ImageDraw) -> None:
    draw.rectangle((160, 20, 480, 195), "#2a66a8")
    draw.rectangle((160, 195, 480, 375), "#7a4c22")
    for step in range(-3, 4):
        half = 160 if step == 0 else 50 - 22 * (step % 2)
        draw.line((320 - half, 195 + 40 * step, 320 + half, 195 + 40 * step), WHITE, 3)
    for left, middle, step in (25, 140, 10), (505, 1500, 100):
        draw.rectangle((left, 20, left + 110, 375), GREY)
        for row in range(-2, 3):
            draw.text((left + 55, 195 - 70 * row), str(middle + row * step), WHITE, anchor="mm", font_size=30)
        draw.rectangle((left, 170, left + 110, 220), outline=WHITE, width=3)
    draw.pieslice((170, 405, 470, 705), 180, 360, GREY, WHITE, 3)
    draw.text((320, 455), "270", WHITE, anchor="mm", font_size=30)


def _navigation(draw: ImageDraw.ImageDraw) -> None:
    for radius in 120, 235:
        draw.circle((320, 256), radius, outline=GREY, width=4)
    draw.line((320, 256, 320, 150, 430, 80), MAGENTA, 5)
    draw.polygon((320, 240, 302, 285, 338, 285), outline=WHITE, width=3)


def _engines(draw: ImageDraw.ImageDraw) -> None:
    for left, top in (90, 70), (370, 70), (90, 290), (370, 290):
        draw.pieslice((left, top, left + 180, top + 180), 150, 320, GREY)
        draw.arc((left, top, left + 180, top + 180), 150, 390, GREEN, 6)


def _outside(draw: ImageDraw.ImageDraw) -> None:
    for y in range(190):
        draw.line((0, y, 1440, y), (60 + y // 2, 110 + y // 2, 170 + y // 4))
    draw.rectangle((0, 190, 1440, 300), "#4d6642")
    draw.polygon((0, 190, 150, 160, 300, 180, 420, 168, 560, 190), "#5b7383")
    draw.polygon((712, 192, 728, 192, 780, 262, 660, 262), "#3a3f45")
