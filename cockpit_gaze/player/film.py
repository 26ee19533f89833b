"""A stretch of a recording as an MP4 file: the displays with gaze and scan path, and a strip with plan and time."""

import math
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from cockpit_gaze.errors import GazeError
from cockpit_gaze.outputs import REPLAY_TAG, Kind, check_outputs
from cockpit_gaze.player.pictures import MomentPictures, PictureReader
from cockpit_gaze.player.playback import Moment, Playback
from cockpit_gaze.rig import Array, Panel
from cockpit_gaze.tasks import Progress, unshown
from cockpit_gaze.video import mp4_writer
from cockpit_gaze.web.cockpit import Display, area_colours, display_of, displays_of, layout_of, rows_of

RATE_HZ = 30
WIDTH_PX, MAX_STAGE_PX, STRIP_PX, CAPTION_PX, GAP_PX = 1920, 900, 180, 36, 12
MAX_VARIABLES = 8
SUBPIXEL_BITS = 4

Colour = tuple[int, ...]


def _rgb(code: str) -> Colour:
    return tuple(bytes.fromhex(code.removeprefix("#")))


# As in theme.css and cockpit.css.
GROUND, BLACK, LINE, TEXT, QUIET = map(_rgb, ("#0a0d11", "#05070a", "#2a3440", "#c9d3de", "#8b98a7"))
WARNING, BAD, ACCENT = map(_rgb, ("#e5b04b", "#f0716a", "#5cb3e6"))
SEAT_COLOURS = tuple(map(_rgb, ("#4cc38a", "#ff8ad8", "#ffd166", "#7fdbff")))


@dataclass(frozen=True)
class Film:
    """Its frame number N shows the moment N / 30 s after `start_s`: the pictures and the gaze of that same time."""

    playback: Playback
    start_s: float
    end_s: float
    trail_s: float = 5.0
    """The length of the scan path."""
    display: str | None = None
    """The only one to show, such as "screen 2"."""
    faces: bool = False

    def write(self, path: Path, overwrite: bool = False, progress: Progress = unshown) -> list[str]:
        """Gives a sentence for each picture that could not be read."""
        if path.suffix.lower() != ".mp4":
            raise GazeError(f"{path}: the video is an MP4 file, so end its name in .mp4")
        files = [each.file for each in self.playback.seats[0].pictures]
        check_outputs([(path, Kind.REPLAY)], [*(each.path for each in self.playback.sessions), *files], overwrite)
        painter = Painter(self.playback, self.displays())
        count = max(math.ceil((self.end_s - self.start_s) * RATE_HZ - 1e-3), 1)
        with closing(PictureReader(self.playback, self.faces)) as reader, mp4_writer(path, REPLAY_TAG, RATE_HZ) as add:
            warnings = dict.fromkeys(reader.warnings)
            for number in progress(range(count), "Writing the video", count):
                moment = self.playback.moment(self.start_s + number / RATE_HZ, self.trail_s)
                pictures = reader.at(moment, painter.widest_px)
                if pictures.trouble:
                    warnings[pictures.trouble] = None
                add(painter.frame(moment, pictures), number / RATE_HZ)
        return list(warnings)

    def displays(self) -> list[Display]:
        displays = displays_of(self.playback.rig)
        if self.display is None:
            return displays
        if chosen := [each for each in displays if each.id == self.display]:
            return chosen
        raise GazeError(f"the rig has no {self.display}; it has {', '.join(each.id for each in displays) or 'none'}")


@dataclass(frozen=True)
class Tile:
    """A rectangle of a frame, in pixels."""

    left: int
    top: int
    width: int
    height: int

    def of(self, frame: Array) -> Array:
        """Drawing on this view stops at its edges."""
        return frame[self.top : self.top + self.height, self.left : self.left + self.width]


def arranged(displays: Sequence[Display]) -> dict[str, Tile]:
    """As on the page: the rows share the height by their weights, and one that is then too wide shrinks."""
    rows, tiles, top = rows_of(displays), {}, GAP_PX
    for row in rows:
        aspects = [display.size[0] / display.size[1] for display in row.displays]
        share_px = (MAX_STAGE_PX - GAP_PX - len(rows) * CAPTION_PX) * row.weight / sum(each.weight for each in rows)
        height = max(int(min(share_px, (WIDTH_PX - (len(aspects) + 1) * GAP_PX) / sum(aspects))), 1)
        widths = [max(int(aspect * height), 1) for aspect in aspects]
        left = (WIDTH_PX - sum(widths) - (len(widths) - 1) * GAP_PX) // 2
        for display, width in zip(row.displays, widths, strict=True):
            tiles[display.id], left = Tile(left, top, width, height), left + width + GAP_PX
        top += height + CAPTION_PX
    return tiles


class Painter:
    """Draws the frames, in RGB. Their sides are even, as H.264 needs."""

    def __init__(self, playback: Playback, displays: Sequence[Display]) -> None:
        self._playback, self._displays, self._font = playback, displays, cv2.FontFace("sans")
        self._tiles, self._scaled = arranged(displays), dict[str, tuple[Array, Array]]()
        self.widest_px = max((tile.width for tile in self._tiles.values()), default=WIDTH_PX)
        stage_px = max((tile.top + tile.height + CAPTION_PX for tile in self._tiles.values()), default=0)
        self._strip = Tile(0, stage_px + stage_px % 2, WIDTH_PX, STRIP_PX)
        self._plan = _Plan(playback, Tile(WIDTH_PX - 400, GAP_PX, 400 - GAP_PX, STRIP_PX - 2 * GAP_PX))
        self._colours = area_colours([area.name for area in playback.rig.areas])
        self._ground = np.full((self._strip.top + STRIP_PX, WIDTH_PX, 3), GROUND, np.uint8)
        for display in displays:
            tile = self._tiles[display.id]
            cv2.rectangle(
                self._ground, (tile.left - 2, tile.top - 2, tile.width + 4, tile.height + 4), LINE, cv2.FILLED
            )
            tile.of(self._ground)[:] = BLACK
            caption = Tile(tile.left, tile.top + tile.height, tile.width, CAPTION_PX)
            self._write(caption.of(self._ground), display.label, (0, 23), QUIET)
        self._plan.draw_cockpit(self._strip.of(self._ground))

    def frame(self, moment: Moment, pictures: MomentPictures) -> Array:
        frame = self._ground.copy()
        for display in self._displays:
            view = self._tiles[display.id].of(frame)
            if (picture := pictures.displays.get(display.id)) is not None:
                # A still is the same array each time, and is scaled only once.
                if display.id not in self._scaled or self._scaled[display.id][0] is not picture:
                    self._scaled[display.id] = picture, _resized(picture, view)
                view[:] = self._scaled[display.id][1]
            self._draw_areas(view, display)
            _draw_gaze(view, display, moment)
        self._draw_strip(self._strip.of(frame), moment, pictures)
        return frame

    def _draw_areas(self, view: Array, display: Display) -> None:
        for area in self._playback.rig.areas:
            if not isinstance(area, Panel) and display_of(area) == display.id:
                outline, colour = area.region.outline * _scale(view, display), _rgb(self._colours[area.name])
                _line(view, [*outline, outline[0]], colour, 1)
                left, top = min(outline.astype(int).tolist(), key=sum)  # its top-left corner
                for shift_px, ink in ((1, BLACK), (0, colour)):
                    self._write(view, area.name, (left + 5 + shift_px, top + 17 + shift_px), ink, 15)

    def _draw_strip(self, strip: Array, moment: Moment, pictures: MomentPictures) -> None:
        self._plan.draw_looks(strip, moment)
        right_px, tall_px = self._plan.tile.left, STRIP_PX - 2 * GAP_PX
        for face in reversed(pictures.faces.values()):
            width_px, height_px = self._playback.rig.cameras[0].size_px
            tile = Tile(right_px - (wide_px := tall_px * width_px // height_px) - GAP_PX, GAP_PX, wide_px, tall_px)
            if face is not None:
                tile.of(strip)[:] = _resized(face, tile.of(strip))[..., None]
            right_px = tile.left
        text = Tile(GAP_PX, 0, max(right_px - 2 * GAP_PX, 1), STRIP_PX).of(strip)
        minutes, seconds = divmod(round(moment.time_s, 2), 60)
        first = self._playback.seats[0]
        about = [self._playback.name, first.condition, "simulated" * self._playback.study.simulated]
        self._write(text, f"{minutes:.0f}:{seconds:05.2f}", (0, 44), TEXT, 32)
        end = self._write(text, moment.phase or "", (180, 44), ACCENT, 24)
        self._write(text, moment.marker or "", (end + 30, 44), WARNING, 24)
        end = 0
        for seat, now, colour in zip(self._playback.seats, moment.seats, SEAT_COLOURS, strict=False):
            who = " ".join(filter(None, (seat.session.seat, seat.participant))) or "Gaze"
            self._write(text, f"{who}: {now.summary}", (end, 88), colour if now.measured else BAD, 22)
            end += text.shape[1] // len(moment.seats)
        for place, (name, value) in enumerate(list(moment.variables.items())[:MAX_VARIABLES]):
            shown = "no data" if value is None else f"{value:.0f}" if abs(value) >= 1000 else f"{value:.4g}"
            self._write(text, f"{name} {shown}", (place % 4 * text.shape[1] // 4, 118 + place // 4 * 24), TEXT)
        self._write(text, " · ".join(filter(None, about)), (0, STRIP_PX - GAP_PX), QUIET, 15)

    def _write(self, view: Array, text: str, at: tuple[int, int], colour: Colour, size_px: int = 18) -> int:
        """On one line. Gives the x at which it ends."""
        line = " ".join(text[:200].split())
        return cv2.putText(view, line, at, colour, self._font, size_px, 400)[0][0] if line else at[0]


class _Plan:
    """The cockpit from above, in a tile of the strip."""

    def __init__(self, playback: Playback, tile: Tile) -> None:
        layout, self.tile = layout_of(playback.rig), tile
        self._outlines = [np.array(outline["plan"]) for outline in layout["outlines"]]
        seats_mm = np.array(layout["seats"])
        points_mm = np.concatenate([*self._outlines, seats_mm + 150, seats_mm - (150, 500)])
        self._middle_mm = (points_mm.min(axis=0) + points_mm.max(axis=0)) / 2
        self._scale = 0.95 * float(min((tile.width, tile.height) / np.ptp(points_mm, axis=0)))

    def draw_cockpit(self, strip: Array) -> None:
        for outline in self._outlines:
            _line(self.tile.of(strip), self._pixels(outline), QUIET, 3)

    def draw_looks(self, strip: Array, moment: Moment) -> None:
        for seat, colour in zip(moment.seats, SEAT_COLOURS, strict=False):
            if seat.look.eye:
                _circle(self.tile.of(strip), self._pixels(seat.look.eye), 6, ACCENT, cv2.FILLED)
                if seat.look.ray_end:
                    _line(self.tile.of(strip), self._pixels([seat.look.eye, seat.look.ray_end]), colour, 2)

    def _pixels(self, points_mm: Any) -> Array:
        pixels: Array = (points_mm - self._middle_mm) * self._scale + (self.tile.width / 2, self.tile.height / 2)
        return pixels


def _draw_gaze(view: Array, display: Display, moment: Moment) -> None:
    scale = _scale(view, display)
    for seat, colour in zip(moment.seats, SEAT_COLOURS, strict=False):
        for before, fixation in zip([None, *seat.scan_path], seat.scan_path, strict=False):
            if fixation.display == display.id and fixation.point:
                faded = tuple(round(level * (0.8 - 0.5 * fixation.age)) for level in colour)
                if before and before.point and fixation.joined:
                    _line(view, [before.point, fixation.point] * scale, faded, 2)
                _circle(view, fixation.point * scale, min(4 + 12 * math.sqrt(fixation.duration_s), 30), faded, 2)
    for seat, colour in zip(moment.seats, SEAT_COLOURS, strict=False):
        if seat.look.display == display.id and seat.look.point:
            ring_px = 18 + 8 * seat.look.seat  # so that none hides another
            for radius_px, ink, width_px in ((ring_px, BLACK, 8), (ring_px, colour, 4), (4, colour, cv2.FILLED)):
                _circle(view, seat.look.point * scale, radius_px, ink, width_px)


def _resized(picture: Array, view: Array) -> Array:
    """To the view's size. Averaging over a whole factor first is several times quicker than over any factor."""
    if (factor := min(picture.shape[0] // view.shape[0], picture.shape[1] // view.shape[1])) > 1:
        picture = cv2.resize(picture, None, fx=1 / factor, fy=1 / factor, interpolation=cv2.INTER_AREA)
    return cv2.resize(picture, view.shape[1::-1])


def _scale(view: Array, display: Display) -> Array:
    return np.divide(view.shape[1::-1], display.size)


def _fixed(points_px: Any) -> Array:
    """In OpenCV's fixed-point pixels, which count from the first pixel's middle."""
    fixed: Array = (np.subtract(points_px, 0.5).clip(-1e5, 1e5) * 2**SUBPIXEL_BITS).round().astype(np.int32)
    return fixed


def _line(view: Array, points_px: Any, colour: Colour, width_px: int) -> None:
    cv2.polylines(view, [_fixed(points_px)], False, colour, width_px, cv2.LINE_AA, SUBPIXEL_BITS)


def _circle(view: Array, centre_px: Any, radius_px: float, colour: Colour, width_px: int) -> None:
    radius = round(radius_px * 2**SUBPIXEL_BITS)
    cv2.circle(view, _fixed(centre_px).tolist(), radius, colour, width_px, cv2.LINE_AA, SUBPIXEL_BITS)
