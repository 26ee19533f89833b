"""Labels photos with MediaPipe's face mesh and Intel's gaze network.

    python -P label_photos.py INTEL_MODELS OUT.npz FOLDER...

MediaPipe needs older numpy and protobuf than the product, so this file runs by its path in
an environment of its own (see docs/training.md) and imports nothing from the package.
"""

import argparse
from pathlib import Path
from typing import Any

import cv2
import mediapipe
import numpy as np
import openvino

BORDER_PX = 56  # MediaPipe misses faces that fill the picture
EYE_CORNERS = ([33, 133], [362, 263])


class Labellers:
    def __init__(self, intel_models: Path) -> None:
        core, settings = openvino.Core(), {"INFERENCE_NUM_THREADS": 1}
        self._mesh = mediapipe.solutions.face_mesh.FaceMesh(static_image_mode=True, refine_landmarks=True)
        self._pose = core.compile_model(intel_models / "head-pose-estimation-adas-0001.xml", "CPU", settings)
        self._gaze = core.compile_model(intel_models / "gaze-estimation-adas-0002.xml", "CPU", settings)

    def mesh(self, image: Any) -> Any:
        """The 478 points in pixels, with depth, or None."""
        padded = cv2.copyMakeBorder(image, BORDER_PX, BORDER_PX, BORDER_PX, BORDER_PX, cv2.BORDER_CONSTANT)
        found = self._mesh.process(cv2.cvtColor(padded, cv2.COLOR_BGR2RGB)).multi_face_landmarks
        if not found:
            return None
        height, width = padded.shape[:2]
        points = np.array([(p.x * width, p.y * height, p.z * width) for p in found[0].landmark])
        return points - (BORDER_PX + 0.5, BORDER_PX + 0.5, 0)

    def gaze(self, image: Any, mesh: Any) -> Any:
        """The unit gaze vector's x (right) and y (down), from the picture and from its mirror image."""
        eyes = [mesh[corners, :2] for corners in EYE_CORNERS]
        across = eyes[1].mean(0) - eyes[0].mean(0)
        cos, sin = across / np.linalg.norm(across)
        roll = np.array([[cos, -sin], [sin, cos]])

        def crop(centre: Any, side: float, flip: int) -> Any:
            linear = roll * (flip, 1) * side / 60
            warp = np.c_[linear, centre - linear @ (29.5, 29.5)]
            flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
            patch = cv2.warpAffine(image, warp, (60, 60), flags=flags, borderMode=cv2.BORDER_REPLICATE)
            return patch.transpose(2, 0, 1)[None]

        low, high = mesh[:, :2].min(0), mesh[:, :2].max(0)
        answers = []
        for flip in (1, -1):
            pose = self._pose(crop((low + high) / 2, 1.15 * (high - low).max(), flip))
            left, right = (crop(e.mean(0), 1.8 * float(np.linalg.norm(e[0] - e[1])), flip) for e in eyes[::flip])
            angles = np.array([[pose["angle_y_fc"].item(), pose["angle_p_fc"].item(), 0.0]])
            ray = self._gaze({"left_eye_image": left, "right_eye_image": right, "head_pose_angles": angles})[0][0]
            answers.append(roll @ (ray[:2] * (flip, -1)) / np.linalg.norm(ray))
        return answers


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("intel_models", type=Path)
    parser.add_argument("out", type=Path)
    parser.add_argument("folders", type=Path, nargs="+")
    arguments = parser.parse_args()
    labellers, rows = Labellers(arguments.intel_models), []
    paths = sorted(path for folder in arguments.folders for path in folder.glob("[!.]*.jpg"))
    for number, path in enumerate(paths):
        image = cv2.imread(str(path))
        if image is not None and (mesh := labellers.mesh(image)) is not None:
            rows.append((str(path.resolve()), mesh.astype(np.float32), labellers.gaze(image, mesh)))
        if number % 1000 == 0:
            print(f"{number} of {len(paths)} photos, {len(rows)} with a face", flush=True)
    names, meshes, gazes = zip(*rows, strict=True)
    np.savez(arguments.out, path=names, mesh=meshes, gaze=gazes)


if __name__ == "__main__":
    main()
