import shutil

import numpy as np
import pytest

pytest.importorskip("anny", reason="needs the train extra")

import torch
from accelerate.state import AcceleratorState

from cockpit_gaze.capture.crop import crop
from cockpit_gaze.landmarks.face_model import landmarks_in
from cockpit_gaze.networks import Network
from cockpit_gaze.rig import View
from cockpit_gaze.rig.geometry import angle_between_deg
from cockpit_gaze.training import examples, loop
from cockpit_gaze.training.export import export
from cockpit_gaze.training.finder_task import FinderTask
from cockpit_gaze.training.gazenet_task import GazenetTask
from cockpit_gaze.training.hybrid import minkowski
from cockpit_gaze.training.iris_set import render_iris_shard
from cockpit_gaze.training.iris_task import IrisTask
from cockpit_gaze.training.landmarks_task import LandmarksTask
from cockpit_gaze.training.quantise import quantise
from cockpit_gaze.training.render_set import render_shard
from tests.recordings import DEMO, rows, true_eye_mm, true_gaze, write_image


@pytest.fixture(scope="module")
def data(tmp_path_factory, opengl, rig, stills):
    """Twenty renders, and two frames of the demo in the place of labelled photos."""
    folder = tmp_path_factory.mktemp("data")
    (folder / "backgrounds").mkdir()
    write_image(folder / "backgrounds/0.jpg", np.random.default_rng(0).integers(0, 255, (90, 120), np.uint8))
    for number in range(2):
        render_shard(folder / f"renders/{number:04}.npz", folder / "backgrounds", pilots=1)
        render_iris_shard(folder / f"irises/{number:04}.npz", pilots=1)
    truth, camera = rows(DEMO / "calibration/targets.csv")[13], rig.cameras[1].view
    view = View.aimed(camera.position_mm, true_eye_mm(truth), (300, 300), 260)
    write_image(folder / "photo.jpg", crop(stills[13].images["centre"], camera, view))
    with np.load(DEMO / "calibration/truth.npz") as stored:
        points = landmarks_in(view, stored["landmarks_mm"][13])
        gaze = view.view_from_rig @ stored["gaze"][13]
    mesh = np.zeros((478, 3))
    mesh[examples.MESH_LANDMARKS] = points
    mesh[examples.MESH_IRISES] = points[:12].reshape(2, 6, 3).mean(axis=1)
    mesh[examples.MESH_LIDS] = points[[[1, 5], [7, 11]]]
    np.savez(folder / "photos.npz", path=[str(folder / "photo.jpg")] * 2, mesh=[mesh] * 2, gaze=[[gaze[:2]] * 2] * 2)
    return folder


@pytest.fixture(autouse=True)
def new_accelerator():
    AcceleratorState._reset_state(reset_partial_state=True)


def test_the_loss_is_minkowskis_with_p_4_and_has_a_gradient_at_zero():
    a = torch.tensor([[1.0, -2.0], [0.0, 0.0]], requires_grad=True)
    distances = minkowski(a, torch.zeros(2, 2))
    distances.sum().backward()
    assert distances[0].item() == pytest.approx(17**0.25)
    assert a.grad[1].tolist() == [0, 0]


def test_a_photos_labels_keep_their_directions(data, rig):
    truth, photo = (
        rows(DEMO / "calibration/targets.csv")[13],
        examples.Examples.split(data)[0].draw(np.random.default_rng(0), False),
    )
    view = View.aimed(rig.cameras[1].view.position_mm, true_eye_mm(truth), (300, 300), 260)
    assert angle_between_deg(photo.gaze @ view.view_from_rig, true_gaze(rig, truth)) < 0.1


@pytest.mark.parametrize("kind", [FinderTask, LandmarksTask, GazenetTask, IrisTask])
def test_training_reaches_every_weight_and_the_export_agrees(data, tmp_path, kind):
    task = kind(pretrained=False)
    source, held_out = task.sources(data)
    assert loop.train(task, source, loop.Schedule(3, batch=8), tmp_path / "checkpoint", print)
    assert [name for name, weight in task.named_parameters() if weight.ndim > 1 and not weight.grad.any()] == []

    export(task, tmp_path / "net.onnx")
    batch = loop.collated(task, held_out["renders"](3, np.random.default_rng(0)))
    served = Network(tmp_path / "net.onnx")(**{name: batch[name].numpy() for name in task.inputs})
    compared = 1 if kind is IrisTask else None  # an untrained network's peaks come in any order
    for ours, theirs in zip(served[:compared], task.eval()(*(batch[name] for name in task.inputs)), strict=False):
        assert ours == pytest.approx(theirs.detach().numpy(), abs=0.05, rel=0.02)
    assert b"hourglass.py" not in (stored := (tmp_path / "net.onnx").read_bytes())
    assert b"site-packages" not in stored

    quantise(task, lambda _, rng: source(4, rng), tmp_path / "net.onnx", tmp_path / "net.int8.onnx")
    rough = Network(tmp_path / "net.int8.onnx")
    assert rough.fingerprint == Network(tmp_path / "net.onnx").fingerprint
    assert 0 < np.median(abs(rough(**{name: batch[name].numpy() for name in task.inputs})[0] - served[0])) < 1


def test_a_resumed_run_ends_where_an_unbroken_one_does(data, tmp_path, monkeypatch):
    def keep_a_copy(line):
        if line.startswith("step 2 of"):
            shutil.copy(tmp_path / "unbroken", tmp_path / "resumed")

    monkeypatch.setattr(loop, "CHECKPOINT_STEPS", 2)
    unbroken, resumed = FinderTask(pretrained=False), FinderTask(pretrained=False)
    source, schedule = unbroken.sources(data)[0], loop.Schedule(4, batch=8)
    loop.train(unbroken, source, schedule, tmp_path / "unbroken", keep_a_copy)
    loop.train(resumed, source, schedule, tmp_path / "resumed", print)
    torch.testing.assert_close(resumed.state_dict(), unbroken.state_dict())
