"""The board as a sheet to print, and as a picture that fills a screen."""

from pathlib import Path

from PIL import Image, ImageDraw, ImageFont

from cockpit_gaze.calibration.cockpit.board import Board, Target, pattern_layout, sheet_margin_mm
from cockpit_gaze.files import replacing
from cockpit_gaze.rig import Rig, Screen

PAPERS_MM = {"a4": (297.0, 210.0), "letter": (279.4, 215.9)}
PX_PER_MM = 20  # every edge of the squares and markers falls between two pixels
CUT_MM = 8  # from the paper's top and left edges, clear of what printers cannot reach


def sheet_picture(paper: str) -> Image.Image:
    board, cut_px = Board(), CUT_MM * PX_PER_MM
    width_px, height_px = (round(side_mm * PX_PER_MM) for side_mm in PAPERS_MM[paper])
    page = Image.new("1", (width_px, height_px), 1)
    squares = Image.fromarray(board.picture(round(board.square_mm * PX_PER_MM)) > 127)
    corner_px = cut_px + round(sheet_margin_mm(board) * PX_PER_MM)
    page.paste(squares, (corner_px, corner_px))
    draw, font = ImageDraw.Draw(page), ImageFont.load_default(3 * PX_PER_MM)
    draw.line([(cut_px, height_px - cut_px), (cut_px, cut_px), (width_px - cut_px, cut_px)], 0, 4)
    top = "TOP. Cut along the two lines: their corner goes into the top-left corner of each screen's picture."
    bottom = (
        f"cockpit-gaze. Print at actual size and glue to something flat. The {board.columns} squares must span"
        f" {board.columns * board.square_mm:g} mm; if not, divide their span by {board.columns}"
        " and pass it as --square-mm."
    )
    draw.text((corner_px, cut_px + 2 * PX_PER_MM), top, 0, font)
    draw.text((corner_px, corner_px + squares.height + 5 * PX_PER_MM), bottom, 0, font)
    return page


def write_sheet(path: Path, paper: str) -> None:
    with replacing(path) as scratch:
        sheet_picture(paper).save(scratch, "PDF", resolution=25.4 * PX_PER_MM, title="cockpit-gaze board")


def pattern_picture(rig: Rig, screen: Screen) -> Image.Image:
    *_, square_px, corner_px = pattern_layout(screen)
    picture = Image.new("L", screen.size_px, 255)
    picture.paste(Image.fromarray(Target.pattern(rig, screen).board.picture(square_px)), corner_px)
    text = f"Screen {screen.number}: show this full screen, with nothing around it"
    ImageDraw.Draw(picture).text((corner_px[0], square_px // 20), text, 0, ImageFont.load_default(square_px // 5 + 1))
    return picture


def write_pattern(path: Path, rig: Rig, screen: Screen) -> None:
    with replacing(path) as scratch:
        pattern_picture(rig, screen).save(scratch, "PNG")
