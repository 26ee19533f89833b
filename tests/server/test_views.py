"""What the console is shown of a camera."""

from dataclasses import replace

import numpy as np

from cockpit_gaze.server.console.console import CameraViews
from cockpit_gaze.server.pipeline import Pipeline
from cockpit_gaze.server.profiles import Profiles
from cockpit_gaze.tracking import TrackingPipeline


def test_the_landmarks_of_a_mirrored_camera_lie_on_its_mirrored_picture(rig, stills):
    def landmarks(mirrored):
        camera = type(rig.cameras[1]).model_validate(dict(rig.cameras[1]) | {"mirrored": mirrored})
        tracker = TrackingPipeline(type(rig).model_validate(dict(rig) | {"cameras": [camera]}))
        frames = replace(stills[13], images={"centre": camera.view.unmirrored(stills[13].images["centre"])})
        step = Pipeline(Profiles(tracker, None), None, ()).track(frames)
        return np.array(CameraViews(tracker, with_pictures=True).of(step)["centre"]["landmarks"])

    np.testing.assert_allclose(landmarks(True), landmarks(False) * (-1, 1) + (1, 0), atol=0.002)
