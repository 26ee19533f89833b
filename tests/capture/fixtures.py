"""Emulated and fake cameras, for the tests of capture and of the doctor."""

import pytest

from cockpit_gaze.rig import Rig
from tests.recordings import EXAMPLES

PLAYED = 6


@pytest.fixture
def emulated(tmp_path, flight):
    pytest.importorskip("pypylon.pylon", reason="needs the basler extra")
    from tests.capture.emulator import emulated_rig

    return emulated_rig(tmp_path, flight[:PLAYED], frame_rate_hz=15)


@pytest.fixture
def faked(monkeypatch):
    """Makes a bus of fake cameras and their rig. pylon's own factory is out of reach meanwhile."""
    pylon = pytest.importorskip("pypylon.pylon", reason="needs the basler extra")
    from tests.capture import fake_pylon

    def make(*models, **settings):
        bus = fake_pylon.Bus(*models)
        monkeypatch.setattr(pylon, "TlFactory", bus)
        monkeypatch.setattr(pylon, "InstantCamera", fake_pylon.InstantCamera)
        example = Rig.load(EXAMPLES / "cockpit.toml").model_dump()
        optics = {"size_px": fake_pylon.SIZE_PX, "focal_px": (100, 100), "centre_px": (31.5, 23.5)}
        sources = [
            {"kind": "basler", "serial": each.serial, "transport": "usb" if each.model == "usb" else "gige", **settings}
            for each in bus.cameras
        ]
        cameras = [
            each | optics | {"source": source} for each, source in zip(example["cameras"], sources, strict=False)
        ]
        return bus, Rig.model_validate(example | {"cameras": cameras, "frame_rate_hz": 20})

    return make
