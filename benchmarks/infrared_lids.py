"""How often the hybrid calls real near-infrared eyes shut or open.

    python benchmarks/infrared_lids.py EyesImageDatabase [NETWORK.onnx]

The folder is that of github.com/ayang0617/eye-state-detection. Its pictures show one eye and no face, so no landmarks
can place the crop. Each gives the same window, of about the hybrid's 38 mm, and the face is left blank.
"""

import sys
from pathlib import Path

import cv2
import numpy as np

from cockpit_gaze.gazenet.normalisation import CropSettings
from cockpit_gaze.gazenet.reader import SHUT_MM
from cockpit_gaze.networks import Network, shipped

PICTURE_PX, EYE_AT_PX = (100, 100), (49.5, 56.5)


def main(folder: Path, network_path: Path | None = None) -> None:
    network = Network(network_path or shipped("gazenet"))
    crops = CropSettings(**network.settings)
    face = np.full((1, crops.face_px, crops.face_px), 128, np.uint8)
    for kind in ("closed", "opened"):
        openings_mm = []
        for path in sorted((folder / f"{kind}_eyes").glob("*.jpg")):
            picture = cv2.resize(cv2.imread(str(path), cv2.IMREAD_GRAYSCALE), PICTURE_PX)
            eye = cv2.getRectSubPix(picture, (crops.eye_width_px, crops.eye_height_px), EYE_AT_PX)
            # The pictures do not say which eye they show, so each is read as both, and the wider reading counts.
            openings_mm.append(network(faces=face, eyes=np.array([[eye, eye[:, ::-1]]]))[2].max())
        shut = np.mean(np.array(openings_mm) < SHUT_MM)
        print(f"{kind}: {len(openings_mm)} eyes, {shut:.1%} called shut, {1 - shut:.1%} called open")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
