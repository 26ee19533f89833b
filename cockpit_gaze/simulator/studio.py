"""One simulated pilot, seated and lit in a rig, as its cameras' lenses and sensors see them."""

from collections.abc import Collection
from dataclasses import replace

import cv2
import numpy as np

from cockpit_gaze.rig import Array, Rig, View
from cockpit_gaze.rig.geometry import angle_between_deg
from cockpit_gaze.simulator.heads import Heads
from cockpit_gaze.simulator.lighting import Lighting
from cockpit_gaze.simulator.pilot import Pilot
from cockpit_gaze.simulator.posing import PilotPose, PosedPilot, posed
from cockpit_gaze.simulator.renderer import Renderer
from cockpit_gaze.simulator.sensor import Sensor
from cockpit_gaze.simulator.skin import smooth_noise
from cockpit_gaze.simulator.wear import Wear

BRIGHT_PUPIL_DEG = 2.5  # the retina sends light back only within this angle of its lamp


class Studio:
    def __init__(
        self,
        rig: Rig,
        heads: Heads,
        rng: np.random.Generator,
        infrared: bool,
        sensor: Sensor,
        wearing: Collection[Wear] = (),
        dioptres: float | None = None,
    ) -> None:
        self._cameras, self._heads, self._renderer = rig.cameras, heads, Renderer(heads)
        self._pilot = Pilot.random(heads, rng, infrared, wearing, dioptres, coaxial_lamp=_may_have_coaxial_lamp(rig))
        self.lighting = _lighting(rig, rng, infrared)
        self._sensor = replace(sensor, gain=0.55 / self._pilot.metered_tone)
        level = 0.015 if infrared else 0.2
        self._backgrounds = [np.exp(0.6 * smooth_noise(rng, (7, 6), each.size_px)) * level for each in rig.cameras]

    def film(self, pose: PilotPose, rng: np.random.Generator) -> tuple[PosedPilot, dict[str, Array]]:
        figure, pictures = posed(self._heads, self._pilot, pose), {}
        for camera, background in zip(self._cameras, self._backgrounds, strict=True):
            radiance = _through_lens(self._renderer, figure, self.lighting, camera.view, background / self._sensor.gain)
            pictures[camera.name] = camera.view.unmirrored(self._sensor.expose(radiance, rng))
        return figure, pictures


def _may_have_coaxial_lamp(rig: Rig) -> bool:
    """A rig without lamps is lit from random places."""
    return not rig.lamps_mm or any(
        angle_between_deg(lamp_mm - rig.eye_point_mm, camera.view.position_mm - rig.eye_point_mm) < BRIGHT_PUPIL_DEG
        for lamp_mm in rig.lamps
        for camera in rig.cameras
    )


def _lighting(rig: Rig, rng: np.random.Generator, infrared: bool) -> Lighting:
    if infrared and rig.lamps_mm:
        return Lighting.of_lamps(rig.lamps)
    return Lighting.random(rng, np.array([0.0, 0.0, -1.0]), infrared)


def _through_lens(renderer: Renderer, figure: PosedPilot, lighting: Lighting, camera: View, background: Array) -> Array:
    ideal = renderer.render(figure, lighting, camera, background)
    if not camera.distortion:
        return ideal
    maps = cv2.initInverseRectificationMap(
        camera.matrix, np.array(camera.distortion), np.eye(3), camera.matrix, camera.size_px, cv2.CV_32FC1
    )
    return cv2.remap(ideal, *maps, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
