import shutil

import numpy as np
import pytest

pytest.importorskip("accelerate", reason="needs the train extra")

import torch
from accelerate.state import AcceleratorState

from cockpit_gaze.capture.crop import crop
from cockpit_gaze.landmarks.face_model import landmarks_in
from cockpit_gaze.networks import Network
from cockpit_gaze.rig import View
from cockpit_gaze.simulator.heads import INNER, OUTER
from cockpit_gaze.simulator.pilot import Pilot
from cockpit_gaze.training import examples, gpu, loop, photos
from cockpit_gaze.training.export import export
from cockpit_gaze.training.face_detector_task import FaceDetectorTask
from cockpit_gaze.training.gazenet_task import GazenetTask
from cockpit_gaze.training.hybrid import minkowski
from cockpit_gaze.training.iris_set import render_iris_shard
from cockpit_gaze.training.iris_task import IrisTask
from cockpit_gaze.training.landmarks_task import LandmarksTask
from cockpit_gaze.training.quantise import quantise
from cockpit_gaze.training.render_set import render_shard
from cockpit_gaze.training.shards import read_shard, write_shard
from cockpit_gaze.training.teacher import TeacherTask, predict_photos
from tests.recordings import DEMO, rows, true_eye_mm, write_image

LIDS = [[3, 2, 1, 0], [3, 4, 5, 0], [6, 7, 8, 9], [6, 11, 10, 9]]  # among the landmarks, from the inner corner


@pytest.fixture(scope="module")
def data(tmp_path_factory, opengl, rig, stills):
    """Twenty renders, and a frame of the demo in the place of each photo, labelled with its truth."""
    folder = tmp_path_factory.mktemp("data")
    (folder / "backgrounds").mkdir()
    write_image(folder / "backgrounds/0.jpg", np.random.default_rng(0).integers(0, 255, (90, 120), np.uint8))
    truth, camera = rows(DEMO / "calibration/targets.csv")[13], rig.cameras[1].view
    view = View.aimed(camera.position_mm, true_eye_mm(truth), (300, 300), 260)
    write_image(folder / "photo.jpg", crop(stills[13].images["centre"], camera, view))
    with np.load(DEMO / "calibration/truth.npz") as stored:
        points, gaze = landmarks_in(view, stored["landmarks_mm"][13]), view.view_from_rig @ stored["gaze"][13]
    mesh = np.zeros((478, 3))
    for lid, corners in zip(np.reshape(photos.MESH_LIDS, (4, 9)), LIDS, strict=True):
        mesh[lid] = np.column_stack([np.interp(np.linspace(0, 3, 9), range(4), axis) for axis in points[corners].T])
    mesh[photos.MESH_LANDMARKS] = points
    np.savez(folder / "meshes.npz", path=[str(folder / "photo.jpg")] * 2, mesh=[mesh] * 2, gaze=[[gaze[:2]] * 2] * 2)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(photos, "PER_SHARD", 1)
        patch.setattr(photos, "PORTRAIT_TURN_DEG", 40)
        assert photos.pack_photos(folder / "meshes.npz", folder / "photos") == 2
    eyes_mm = examples.Example.of(read_shard(folder / "photos/0000.npz")[0]).face.eyeballs_mm
    labels = {"gaze": gaze, "irises_mm": eyes_mm + 10.5 * gaze, "eyeballs_mm": eyes_mm, "openings_mm": np.full(2, 9.0)}
    write_shard(folder / photos.TEACHER_FILE, [labels | {"visible_logits": np.full(2, 8), "spread_deg": 3}] * 2)
    for number in range(2):
        render_shard(folder / f"renders/{number:04}.npz", folder, pilots=1)
        render_iris_shard(folder / f"irises/{number:04}.npz", folder, pilots=1)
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


def test_a_photos_label_mixes_the_teachers_gaze_with_intels(data, tmp_path):
    shutil.copytree(data, tmp_path, dirs_exist_ok=True)
    for shard in (tmp_path / "photos").iterdir():  # Intel's says 16° down
        write_shard(shard, [row | {"intel_gaze": np.array([[0, 0.276]] * 2)} for row in read_shard(shard)])
    teacher = TeacherTask(pretrained=False)
    with torch.no_grad():
        teacher.hybrid.gaze.weight.zero_()
        teacher.hybrid.gaze.bias.copy_(torch.tensor([0.5, -1.5]))  # 10° right and 30° down, also in a mirror
        teacher.hybrid.lids.weight.zero_()
        teacher.hybrid.lids.bias.fill_(2)
    predict_photos(teacher, tmp_path, workers=0)
    drawn = GazenetTask(pretrained=False).sources(tmp_path)[1]["photos"](20, np.random.default_rng(0))
    assert np.mean([each["gaze"] for each in drawn], axis=0) == pytest.approx([0, -30.3], abs=1)  # sin⁻¹(1.3 × 0.388)


@pytest.mark.parametrize(
    ("aspect_ratio", "opening_mm", "logit", "expected"),
    [
        (0.3, 9.0, 8.0, (9.0, True, True)),
        (0.05, 3.5, 8.0, (0.5, True, False)),  # lashes on a shut eye
        (0.05, 6.0, 8.0, (6.0, True, False)),  # the models disagree
        (0.3, 9.0, 2.5, (9.0, False, False)),  # sunglasses
    ],
)
def test_a_photos_eyes_are_open_shut_hidden_or_in_doubt(aspect_ratio, opening_mm, logit, expected):
    lids_px = np.zeros((2, 2, 9, 2))
    lids_px[..., 0], lids_px[:, 1, 4, 1] = np.linspace(0, 100, 9), 100 * aspect_ratio
    photo = {"lids_px": lids_px, "intel_gaze": np.zeros((2, 2))}
    prediction = {"gaze": np.array([0, 0, -1.0]), "openings_mm": [opening_mm] * 2, "visible_logits": [logit] * 2}
    (row,) = photos.labelled([photo], [prediction | {"spread_deg": 4}])
    assert (row["openings_mm"][0], row["visible"][0], row["readable"][0]) == expected


def test_a_photo_lands_on_a_head_with_its_lids_on_the_heads_lids(data, heads):
    portrait = photos.random_portrait(data / "photos", np.random.default_rng(0))
    pilot = Pilot.random(heads, np.random.default_rng(1), False, portrait=portrait)
    corners_px = pilot.photo.places[heads.margins[:, [INNER, OUTER]]] * portrait.image.shape[::-1] - 0.5
    assert corners_px == pytest.approx(portrait.lids_px[:, 0, [0, -1]], abs=1)
    assert pilot.photo.shares[heads.margins].min() == 1
    assert pilot.photo.shares[heads.average_mm[:, 2] > 60].max() == 0


def test_the_replay_buffer_keeps_runs_together_and_a_hurried_schedule_ends(data, tmp_path, monkeypatch):
    for name, value in {"CAPACITY": 16, "CHUNK": 8, "FEWEST": 16}.items():
        monkeypatch.setattr(gpu, name, value)
    task = GazenetTask(pretrained=False)
    buffer = gpu.ReplayBuffer(task, lambda count, _: [{"number": np.array(n)} for n in range(count)], 1, seed=0)
    runs = buffer.batch(40)["number"].reshape(-1, task.run_length).tolist()
    buffer.close()
    assert {tuple(run) for run in runs} <= {(0, 1, 2, 3), (4, 5, 6, 7)}
    schedule = loop.Schedule(10**6, batch=8, minutes=0.001, workers=1)
    loop.train(task, task.sources(data)[0], schedule, tmp_path / "checkpoint", print)
    assert loop.restore(tmp_path / "checkpoint", task) == schedule.steps


@pytest.mark.parametrize("kind", [FaceDetectorTask, LandmarksTask, GazenetTask, IrisTask])
def test_training_reaches_every_weight_and_the_export_agrees(data, tmp_path, kind):
    task = kind(pretrained=False)
    source, held_out = task.sources(data)
    assert loop.train(task, source, loop.Schedule(3, batch=8), tmp_path / "checkpoint", print)
    assert [name for name, weight in task.named_parameters() if weight.ndim > 1 and not weight.grad.any()] == []

    export(task, tmp_path / "net.onnx")
    drawn = held_out["renders"](3, np.random.default_rng(0))
    batch, fed = loop.collated(task, drawn), gpu.stacked(task, [task.served_inputs(each) for each in drawn])
    served = Network(tmp_path / "net.onnx")(**fed)
    compared = 1 if kind is IrisTask else None  # an untrained network's peaks come in any order
    for ours, theirs in zip(served[:compared], task.eval()(*(batch[name] for name in task.inputs)), strict=False):
        assert ours == pytest.approx(theirs.detach().numpy(), abs=0.05, rel=0.02)
    assert b"hourglass.py" not in (stored := (tmp_path / "net.onnx").read_bytes())
    assert b"site-packages" not in stored

    quantise(task, lambda _, rng: source(4, rng), tmp_path / "net.onnx", tmp_path / "net.int8.onnx")
    rough = Network(tmp_path / "net.int8.onnx")
    assert rough.fingerprint == Network(tmp_path / "net.onnx").fingerprint
    assert 0 < np.median(abs(rough(**fed)[0] - served[0])) < 1


def test_a_resumed_run_ends_where_an_unbroken_one_does(data, tmp_path, monkeypatch):
    def keep_a_copy(line):
        if line.startswith("step 2 of"):
            shutil.copy(tmp_path / "unbroken", tmp_path / "resumed")

    monkeypatch.setattr(loop, "CHECKPOINT_STEPS", 2)
    unbroken, resumed = FaceDetectorTask(pretrained=False), FaceDetectorTask(pretrained=False)
    source, schedule = unbroken.sources(data)[0], loop.Schedule(4, batch=8)
    loop.train(unbroken, source, schedule, tmp_path / "unbroken", keep_a_copy)
    loop.train(resumed, source, schedule, tmp_path / "resumed", print)
    torch.testing.assert_close(resumed.state_dict(), unbroken.state_dict())
