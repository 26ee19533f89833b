import re

import numpy as np
import pytest

from cockpit_gaze.calibration.cockpit.board import (
    CUT_MM,
    PAPERS_MM,
    Board,
    BoardOnScreen,
    pattern_picture,
    sheet_picture,
    write_sheet,
)
from cockpit_gaze.calibration.cockpit.corners import CornerDetector
from cockpit_gaze.errors import GazeError
from tests.calibration.cockpit.scenes import SHEET, rough_rig


@pytest.mark.parametrize("paper", PAPERS_MM)
def test_the_sheet_is_true_to_scale_on_each_paper(tmp_path, paper):
    write_sheet(tmp_path / "board.pdf", paper)
    page_pt = re.search(rb"/MediaBox \[ 0 0 (\S+) (\S+) \]", (tmp_path / "board.pdf").read_bytes()).groups()
    page_mm = np.array(page_pt, float) * 25.4 / 72
    assert page_mm == pytest.approx(PAPERS_MM[paper])
    picture = sheet_picture(paper).convert("L").reduce(2)
    corners = CornerDetector(Board()).find(np.asarray(picture))
    from_cut_mm = (corners.pixels + 0.5) * page_mm / picture.size - CUT_MM
    assert len(from_cut_mm) == 48
    assert from_cut_mm == pytest.approx((corners.board_mm + BoardOnScreen.sheet(Board(), 0).offset_mm)[:, :2], abs=0.02)


def test_a_pattern_lies_where_its_target_says_and_is_no_other_screens():
    rig = rough_rig()
    screen, target = rig.screens[1], BoardOnScreen.pattern(rig, rig.screens[1])
    picture = np.asarray(pattern_picture(rig, screen))
    corners = CornerDetector(target.board).find(picture)
    pixel_mm = np.linalg.norm(screen.shape.sides_mm[0]) / screen.size_px[0]
    assert (corners.pixels + 0.5) * pixel_mm == pytest.approx((corners.board_mm + target.offset_mm)[:, :2], abs=0.02)
    for other in (Board(), BoardOnScreen.pattern(rig, rig.screens[0]).board):
        assert CornerDetector(other).find(picture) is None


def test_a_board_is_drawn_as_opencv_draws_it_and_also_at_sizes_at_which_that_fails():
    board = Board(8, 6, first_id=7)
    assert (board.picture(100) == board.charuco.generateImage((800, 600))).all()
    assert len(CornerDetector(Board(15, 6)).find(np.pad(Board(15, 6).picture(98), 40, "maximum")).pixels) == 70


def test_inverted_and_mirrored_boards_give_the_same_corners():
    plain = CornerDetector(Board()).find(SHEET).pixels
    assert CornerDetector(Board()).find(~SHEET).pixels == pytest.approx(plain, abs=0.01)
    mirrored = CornerDetector(Board(), mirrored=True).find(SHEET[:, ::-1].copy()).pixels
    assert mirrored == pytest.approx(plain * [-1, 1] + [SHEET.shape[1] - 1, 0], abs=0.01)
    assert CornerDetector(Board(), mirrored=True).find(SHEET) is None
    assert CornerDetector(Board()).find(~SHEET[:, ::-1]) is None
    assert CornerDetector(Board(two_sided=True)).find(~SHEET[:, ::-1]).pixels == pytest.approx(mirrored, abs=0.01)


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"columns": 2}, "a side needs 4 to 200"),
        ({"square_mm": 0.025}, "in millimetres"),
        ({"square_mm": float("nan")}, "in millimetres"),
        ({"marker_share": 18}, "0.3 to 0.95"),
        ({"dictionary": "9X9"}, "not one of OpenCV's"),
        ({"dictionary": "dict_4x4_50", "columns": 20}, "too few markers"),
    ],
)
def test_an_impossible_board_is_refused(settings, cause):
    with pytest.raises(GazeError, match=cause):
        Board(**settings)
