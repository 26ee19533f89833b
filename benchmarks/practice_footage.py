"""Renders what the demo's cameras would see while their rig is calibrated, for the tutorial docs/tutorials/cockpit.md.

python -m benchmarks.practice_footage FOLDER
"""

import argparse
import shutil
from pathlib import Path

from cockpit_gaze.rig import Rig
from tests.calibration.cockpit.scenes import Scene, write_footage
from tests.recordings import DEMO

BOARD_VIEWS, MIRROR_VIEWS, THICKNESS_MM = 60, 48, 3.0


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path, help="A new folder.")
    folder = parser.parse_args().folder
    folder.mkdir(parents=True)
    (folder / ".gitignore").write_text("*\n")  # it may lie in the checkout
    scene = Scene(Rig.load(DEMO / "calibration/rig.toml"), seed=0)
    shutil.copy(DEMO / "calibration/rig.toml", write_footage(folder / "board", scene.waving(BOARD_VIEWS)))
    for screen in scene.truth.screens:
        views = scene.mirroring(screen, MIRROR_VIEWS, thickness_mm=THICKNESS_MM)
        write_footage(folder / "mirror" / f"screen-{screen.number}", views)
    for name in ("calibration", "flight"):
        shutil.copytree(DEMO / name, folder / name)
    print(f"{folder}: rendered footage of the board, the mirror and a pilot")


if __name__ == "__main__":
    main()
