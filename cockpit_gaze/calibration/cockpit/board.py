"""ChArUco boards: their layouts, the sheet to print, and the pattern or the marks that a screen shows."""

import math
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Self

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from cockpit_gaze.errors import GazeError
from cockpit_gaze.files import replacing
from cockpit_gaze.rig import Array, Rig, Screen

MAX_SQUARES, SQUARE_LIMITS_MM = 200, (3, 2000)
PATTERN_SQUARE_MM = 31.0  # on a small screen; a webcam cannot read smaller ones in a mirror
FIRST_PATTERN_ID, PATTERN_IDS, PATTERN_ROWS, PATTERN_COLUMNS = 100, 50, 7, 13
# One board covers a curved screen. Its rows come in a few steps, so that measuring the screen seldom changes them.
CURVED_DICTIONARY, CURVED_IDS, CURVED_SQUARE_DEG, CURVED_ROWS = "5X5_1000", 1000, 2.3, (5, 7, 10, 14, 20, 28, 40)
MARK_SHARES = np.array([(across, down) for down in (0.04, 0.96) for across in (0.02, 0.5, 0.98)])
PAPERS_MM = {"a4": (297.0, 210.0), "letter": (279.4, 215.9)}
PX_PER_MM = 20  # every edge of the squares and markers falls between two pixels
CUT_MM = 8  # from the paper's top and left edges, clear of what printers cannot reach


@dataclass(frozen=True)
class Board:
    """By default, the printed sheet. Its frame starts at the squares' top-left corner, with x right and y down."""

    columns: int = 9
    rows: int = 7
    square_mm: float = 25.0
    marker_share: float = 0.72
    dictionary: str = "4X4_1000"
    first_id: int = 0
    legacy: bool = False  # OpenCV before 4.6 began an even number of rows with a white square
    two_sided: bool = False  # its back is its mirror image, corner for corner

    def __post_init__(self) -> None:
        if not (min(self.columns, self.rows) >= 4 and max(self.columns, self.rows) <= MAX_SQUARES):
            raise GazeError(f"the board has {self.columns}×{self.rows} squares, but a side needs 4 to {MAX_SQUARES}")
        if not SQUARE_LIMITS_MM[0] <= self.square_mm <= SQUARE_LIMITS_MM[1]:
            raise GazeError(f"the board's squares are {self.square_mm:g} mm; give their side in millimetres")
        if not 0.3 <= self.marker_share <= 0.95:
            raise GazeError(f"a marker is {self.marker_share:g} of a square's side, but must be 0.3 to 0.95 of it")
        if self.first_id + self.columns * self.rows // 2 > len(self.markers.bytesList):
            raise GazeError(f"dictionary {self.dictionary} has too few markers for {self.columns}×{self.rows} squares")

    @classmethod
    def sheet(cls, rig: Rig, square_mm: float | None = None) -> Self:
        """The printed sheet, with squares of this size, or else of the size that the rig remembers."""
        return cls(square_mm=square_mm or rig.sheet_square_mm or cls.square_mm)

    @cached_property
    def markers(self) -> cv2.aruco.Dictionary:
        if (code := getattr(cv2.aruco, "DICT_" + self.dictionary.upper().removeprefix("DICT_"), None)) is None:
            raise GazeError(f"{self.dictionary!r} is not one of OpenCV's ArUco dictionaries, such as 5X5_100")
        return cv2.aruco.getPredefinedDictionary(code)

    @cached_property
    def charuco(self) -> cv2.aruco.CharucoBoard:
        ids = self.first_id + np.arange(self.columns * self.rows // 2, dtype=np.int32)
        marker_mm = self.square_mm * self.marker_share
        board = cv2.aruco.CharucoBoard((self.columns, self.rows), self.square_mm, marker_mm, self.markers, ids)
        board.setLegacyPattern(self.legacy)
        return board

    @cached_property
    def corners_mm(self) -> Array:
        """The (corners, 3) positions of the inner corners, in the order of their numbers."""
        down, across = np.mgrid[1 : self.rows, 1 : self.columns].reshape(2, -1) * self.square_mm
        return np.column_stack([across, down, np.zeros(len(down))])

    def picture(self, square_px: int) -> Array:
        """OpenCV's `generateImage` would do, but its rounding makes it fail at one size in fifty."""
        white = np.add.outer(range(self.rows), range(self.columns)) % 2
        picture: Array = (255 * white).astype(np.uint8).repeat(square_px, axis=0).repeat(square_px, axis=1)
        margin_px = round(square_px * (1 - self.marker_share) / 2)
        side_px = square_px - 2 * margin_px
        for number, (top, left) in enumerate(np.argwhere(white) * square_px + margin_px, self.first_id):
            picture[top : top + side_px, left : left + side_px] = self.markers.generateImageMarker(number, side_px)
        return picture


@dataclass(frozen=True)
class BoardOnScreen:
    """A board, and where it lies on a flat screen or panel."""

    board: Board
    offset_mm: tuple[float, float, float]  # from the picture's top-left corner: right, down, and into the screen

    @classmethod
    def sheet(cls, board: Board, thickness_mm: float) -> Self:
        """Cut along its lines, in the picture's top-left corner."""
        return cls(board, (sheet_margin_mm(board), sheet_margin_mm(board), -thickness_mm))

    @classmethod
    def pattern(cls, rig: Rig, screen: Screen) -> Self:
        """On a flat screen."""
        layout, (across_mm, down_mm) = PatternLayout.of(rig, screen), screen.shape.size_mm / screen.size_px
        if abs(across_mm / down_mm - 1) > 0.01:
            raise GazeError(
                f"screen {screen.number}: its corners and size_px give pixels that are not square; check them"
            )
        return cls(layout.board, (layout.corner_px[0] * across_mm, layout.corner_px[1] * across_mm, 0.0))


@dataclass(frozen=True)
class PatternLayout:
    """The board that fills a screen, with at least half a square around it."""

    board: Board
    square_px: int
    corner_px: tuple[int, int]

    @classmethod
    def of(cls, rig: Rig, screen: Screen) -> Self:
        """Its markers differ from those of its neighbours, which the mirror may show too."""
        alike = sorted(each.number for each in rig.screens if screen.is_flat or not each.is_flat)
        place, (width_px, height_px), size_mm = alike.index(screen.number), screen.size_px, screen.shape.size_mm
        if screen.is_flat:
            fitting = int(np.clip(size_mm.min() // PATTERN_SQUARE_MM, 5, PATTERN_ROWS + 1))
            dictionary, most = Board.dictionary, PATTERN_COLUMNS
            first_id = FIRST_PATTERN_ID + place * PATTERN_IDS % (1000 - FIRST_PATTERN_ID)
        else:
            ids, elongation = CURVED_IDS // len(alike), max(screen.size_px) / min(screen.size_px)
            wanted = (
                math.degrees(size_mm[int(height_px < width_px)] / math.hypot(*screen.middle_mm)) / CURVED_SQUARE_DEG
            )
            fitting = max((n for n in CURVED_ROWS if n <= wanted and n * n * elongation <= 2 * ids), default=5)
            dictionary, most, first_id = CURVED_DICTIONARY, min(MAX_SQUARES, 2 * ids // (fitting - 1)), place * ids
        square_px = max(min(screen.size_px) // fitting, 1)
        columns, rows = (min(side_px // square_px - 1, most) for side_px in screen.size_px)
        square_mm = float(np.clip(square_px * size_mm[0] / width_px, *SQUARE_LIMITS_MM))
        board = Board(columns, rows, square_mm, dictionary=dictionary, first_id=first_id)
        return cls(board, square_px, ((width_px - columns * square_px) // 2, (height_px - rows * square_px) // 2))

    def pixels(self, board_mm: Array) -> Array:
        """Where the screen shows (N, 3) points of the board."""
        return self.corner_px + board_mm[:, :2] / self.board.square_mm * self.square_px


def sheet_margin_mm(board: Board) -> float:
    """Between the cutting lines and the squares. A printer that scales the page scales both alike."""
    return 0.4 * board.square_mm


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
    layout = PatternLayout.of(rig, screen)
    square_px, corner_px = layout.square_px, layout.corner_px
    picture = Image.new("L", screen.size_px, 255)
    picture.paste(Image.fromarray(layout.board.picture(square_px)), corner_px)
    text = f"Screen {screen.number}: show this full screen, with nothing around it"
    ImageDraw.Draw(picture).text((corner_px[0], square_px // 20), text, 0, ImageFont.load_default(square_px // 5 + 1))
    return picture


def marks_picture(screen: Screen) -> Image.Image:
    """Numbered crosses for the sheet's corner. The rest is white, to light the sheet."""
    picture, arm_px = Image.new("L", screen.size_px, 255), min(screen.size_px) // 30
    draw, font = ImageDraw.Draw(picture), ImageFont.load_default(2 * arm_px + 1)
    for number, (x, y) in enumerate((MARK_SHARES * screen.size_px - 0.5).round().tolist(), 1):
        draw.line([(x - arm_px, y), (x + arm_px, y), (x, y), (x, y - arm_px), (x, y + arm_px)], 0, 3)
        inwards = [2 * arm_px * (1 if at < side / 2 else -1) for at, side in zip((x, y), screen.size_px, strict=True)]
        draw.text((x + inwards[0], y + inwards[1]), str(number), 0, font, "mm")
    return picture


def screen_pictures(rig: Rig) -> dict[str, Image.Image]:
    """By file name: each screen's pattern, and the marks of those on which the sheet is put in several places."""
    pictures = {f"screen-{each.number}.png": pattern_picture(rig, each) for each in rig.screens_numbered()}
    marked = [each for each in rig.screens if not (each.is_flat or each.collimated)]
    return pictures | {f"screen-{each.number}-marks.png": marks_picture(each) for each in marked}
