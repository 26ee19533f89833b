import re

import numpy as np
import pytest

pytest.importorskip("torch", reason="needs the train extra")

from cockpit_gaze.clients.wheelchair.intention.model import IntentionSettings, window_samples
from cockpit_gaze.networks import Network
from cockpit_gaze.training.intention import Architecture, FeatureSet, Hyperparameters, IntentionNet
from tests.clients.wheelchair.test_simulation import wheelchair


@pytest.fixture(scope="module")
def rides(tmp_path_factory):
    wheelchair("rides", "--riders", 4, "--out", folder := tmp_path_factory.mktemp("rides é"))
    return folder


def net(architecture, inputs, window_s):
    windows = np.random.default_rng(0).random((4, window_samples(window_s), 12), np.float32)
    return IntentionNet(
        Hyperparameters(architecture, inputs, window_s, 1, 0), IntentionSettings(windows.shape[1], True, []), windows
    ), windows


def test_the_papers_network_has_the_papers_size():
    weights = net(Architecture.CNN_LSTM, FeatureSet.TEN, 3)[0].named_parameters()
    assert sum(each.numel() for name, each in weights if "bias_hh" not in name) == 79_428  # Keras has one bias


@pytest.mark.parametrize("architecture", Architecture)
@pytest.mark.parametrize("window_s", [0.2, 0.5, 2, 3])
def test_every_network_sees_the_newest_sample_of_its_own_inputs_alone(architecture, window_s):
    network, windows = net(architecture, FeatureSet.HEAD, window_s)
    eyes, head = windows.copy(), windows.copy()
    eyes[..., :6] += 1
    head[:, -1, 6:] += 5
    assert [(network.probabilities(each) == network.probabilities(windows)).all() for each in (eyes, head)] == [1, 0]


def test_a_searched_model_learns_is_marked_simulated_and_is_scored(rides, tmp_path):
    printed = wheelchair("train", rides, "--out", tmp_path / "m.onnx", "--window", 1, "--search", 2, "--steps", 150)
    assert "trial 2 of 2" in printed
    assert Network(tmp_path / "m.onnx").settings == {
        "window_samples": 5,
        "simulated": True,
        "riders": [f"simulated-{n}" for n in (1, 2, 3)],
    }
    scored = wheelchair("evaluate", rides, "--model", tmp_path / "m.onnx")
    assert "of 4 simulated riders, of whom the model learned from 3" in scored
    held_out = wheelchair("evaluate", rides / "simulated-0.csv", "--model", tmp_path / "m.onnx")
    trained, exported = (float(re.findall(r"Macro F1 ([\d.]+)", each)[0]) for each in (printed, held_out))
    assert exported == pytest.approx(trained, abs=0.01)
    assert exported > 0.4  # saying forward every time scores 0.2


def test_the_comparison_has_a_row_for_each_choice(rides):
    choices = "--architecture", "cnn", "--architecture", "lstm", "--inputs", "eye", "--window", 0.5
    rows = wheelchair("compare", rides, *choices, "--validation", "time", "--folds", 2, "--steps", 5).splitlines()
    assert [row.split()[:3] + row.split()[5:6] for row in rows[1:]] == [
        [name, "eye", "0.5", "±"] for name in ("cnn", "lstm")
    ]
