"""What a lens and a sensor do to radiance. Rendered boards use it too, so it must not need the `train` extra."""

from dataclasses import dataclass

import cv2
import numpy as np

from cockpit_gaze.rig import Array

GAMMA = 2.2


@dataclass(frozen=True)
class Sensor:
    gain: float = 1.0
    blur_px: float = 0.0
    noise: float = 0.0  # grey levels

    def expose(self, radiance: Array, rng: np.random.Generator) -> Array:
        if self.blur_px:
            radiance = cv2.GaussianBlur(radiance, (0, 0), self.blur_px)
        grey: Array = 255 * cv2.pow(np.clip(radiance * self.gain, 1e-6, 1).astype(np.float32), 1 / GAMMA)
        if self.noise:
            grey += self.noise * rng.standard_normal(grey.shape, dtype=np.float32)
        picture: Array = np.clip(grey + 0.5, 0, 255).astype(np.uint8)
        return picture
