import numpy as np
import onnxruntime
import pytest

from cockpit_gaze.device import VARIABLE
from cockpit_gaze.errors import GazeError
from cockpit_gaze.networks import BranchedNetwork, Network, shipped
from cockpit_gaze.networks.runtime import CUDA, FOLDER
from cockpit_gaze.rig.geometry import angle_between_deg
from cockpit_gaze.tracking import TrackingPipeline
from tests.recordings import DEMO


def test_the_shipped_weights_fit_in_17_mb():
    assert sum(path.stat().st_size for path in FOLDER.glob("*.onnx")) < 17_000_000


def test_the_8_bit_hybrid_is_a_copy_of_the_exact_one_and_gives_nearly_its_gaze(rig, stills, monkeypatch):
    def gazes():
        tracker = TrackingPipeline(rig.model_copy(update={"lamps_mm": []}))
        return tracker.gazenet.fingerprint, [tracker.track(frames).gaze.direction for frames in stills[::3]]

    fingerprint, quick = gazes()
    monkeypatch.setenv(VARIABLE, "CPU-float")
    assert shipped("gazenet").name == "gazenet.onnx"
    exact = gazes()
    assert exact[0] == fingerprint
    assert 0 < np.mean(list(map(angle_between_deg, quick, exact[1]))) < 0.4


@pytest.mark.parametrize("exact", [False, True])
def test_the_branches_together_give_what_the_whole_network_gives(exact):
    random, path = np.random.default_rng(0), shipped("gazenet", exact)
    shapes = {"faces": (1, 224, 224), "eyes": (1, 2, 48, 80)}
    inputs = {name: random.integers(0, 256, shape, np.uint8) for name, shape in shapes.items()}
    whole, cut = Network(path), BranchedNetwork(path)
    found = cut.joined(cut.branch("faces", inputs["faces"]) | cut.branch("eyes", inputs["eyes"]))
    for name, expected in whole.named(inputs).items():
        assert found[name] == pytest.approx(expected, abs=1e-3), name
    assert (cut.fingerprint, cut.settings) == (whole.fingerprint, whole.settings)


def test_cuda_is_never_silently_the_cpu(monkeypatch):
    monkeypatch.setenv(VARIABLE, "cuda")
    if CUDA in onnxruntime.get_available_providers():
        pytest.skip("this ONNX Runtime has CUDA")
    with pytest.raises(GazeError, match="install onnxruntime-gpu"):
        Network(shipped("gazenet"))
    session = onnxruntime.InferenceSession  # as onnxruntime-gpu behaves without a driver
    monkeypatch.setattr(onnxruntime, "get_available_providers", lambda: [CUDA])
    monkeypatch.setattr(onnxruntime, "InferenceSession", lambda *given, providers: session(*given, providers[1:]))
    preloads = []
    monkeypatch.setattr(onnxruntime, "preload_dlls", lambda: preloads.append(True))
    with pytest.raises(GazeError, match="CUDA did not start"):
        Network(shipped("gazenet"))
    assert preloads


def test_the_command_takes_the_device(command, tmp_path):
    if CUDA in onnxruntime.get_available_providers():
        pytest.skip("this ONNX Runtime has CUDA")
    result = command("--device", "cuda", "track", DEMO / "calibration", "--out", tmp_path / "gaze.csv")
    assert (result.returncode, result.stderr.count("\n")) == (1, 1)
    assert "has no CUDA" in result.stderr
