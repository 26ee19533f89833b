"""How often the hybrid calls real near-infrared eyes shut or open.

    python benchmarks/infrared_lids.py EyesImageDatabase [NETWORK.onnx]

The folder is that of github.com/ayang0617/eye-state-detection. Its pictures show one eye and no face, so no landmarks
can place the crop. Each gives the same window, of about the hybrid's 38 mm, and the face is left blank.
"""

import sys
from collections import Counter
from pathlib import Path

import cv2
import numpy as np

from cockpit_gaze.gazenet.hybrid import SHUT_MM, CropSettings, eyes_status, seen_openings_mm
from cockpit_gaze.networks import Network, shipped

PICTURE_PX, EYE_AT_PX = (100, 100), (49.5, 56.5)


def main(folder: Path, network_path: Path | None = None) -> None:
    network = Network(network_path or shipped("gazenet"))
    crops = CropSettings(**network.settings)
    face = np.full((1, crops.face_px, crops.face_px), 128, np.uint8)
    for kind in ("closed", "opened"):
        narrow, statuses = [], Counter()
        for path in sorted((folder / f"{kind}_eyes").glob("*.jpg")):
            picture = cv2.resize(cv2.imread(str(path), cv2.IMREAD_GRAYSCALE), PICTURE_PX)
            eye = cv2.getRectSubPix(picture, (crops.eye_width_px, crops.eye_height_px), EYE_AT_PX)
            # The pictures do not say which eye they show, so each is read as both.
            _, spread_deg, openings_mm, logits, *_ = network(faces=face, eyes=np.array([[eye, eye[:, ::-1]]]))
            narrow.append(openings_mm.max() < SHUT_MM)
            statuses[eyes_status(seen_openings_mm(openings_mm, logits), spread_deg[0])] += 1
        shares = ", ".join(f"{count / len(narrow):.1%} {status}" for status, count in statuses.most_common())
        print(f"{kind}: {len(narrow)} eyes, {np.mean(narrow):.1%} under {SHUT_MM:g} mm; as a status, {shares}")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
