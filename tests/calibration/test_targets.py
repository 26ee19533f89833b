import numpy as np
import pytest

from cockpit_gaze.calibration.targets import GRIDS, visible_targets
from cockpit_gaze.errors import GazeError
from cockpit_gaze.rig import Panel, ScreenPoint


def behind_a_panel(rig, top_mm):
    corners = {
        "top_left_mm": (-400, top_mm, -500),
        "top_right_mm": (400, top_mm, -500),
        "bottom_left_mm": (-400, -400, -500),
    }
    return rig.model_copy(update={"areas": [Panel(name="glareshield", **corners)]})


def test_targets_that_a_glareshield_hides_move_up_to_where_they_are_seen(rig):
    screen, hidden = rig.screen(2), behind_a_panel(rig, -80)
    free = visible_targets(rig, screen, GRIDS[9])
    assert free == [ScreenPoint(2, x_px, y_px) for x_px in (192, 960, 1728) for y_px in (108, 540, 972)]
    moved = visible_targets(hidden, screen, GRIDS[9])
    assert [each for each in moved if each.y_px <= 540] == [each for each in free if each.y_px <= 540]
    assert len(moved) == 9
    for target in moved:
        assert hidden.surfaces.intersect(np.zeros(3), screen.direction(target.x_px, target.y_px)).point.screen == 2
    with pytest.raises(GazeError, match="screen 2 is hidden"):
        visible_targets(behind_a_panel(rig, 300), screen, GRIDS[9])
