import re
import shutil
import subprocess
import sys
from types import SimpleNamespace

import numpy as np
import pytest

pytest.importorskip("accelerate", reason="needs the train extra")

import torch

from cockpit_gaze.clients import GazeClient
from cockpit_gaze.errors import GazeError
from cockpit_gaze.training.lab import LabTask, held_out_folds, schedule_of
from cockpit_gaze.training.recipe import EPOCHS, LabRecipe, OutputHeads, Preset, Split, Variant
from tests.recordings import DEMO, copy_stills, rows

EXAMPLES = [SimpleNamespace(person=who, sample=SimpleNamespace(target=n // 3)) for who in "abcd" for n in range(30)]


def recipe(**changes):
    usual = {"heads": OutputHeads.DIRECTION, "variant": Variant.HYBRID, "preset": Preset.TUNE, "split": Split.HOLD_OUT}
    return LabRecipe(**usual | {"p": 4.0, "epochs": 1, "seed": 0} | changes)


def mean_deg(printed):
    return float(re.findall(r"mean ([\d.]+)°", printed)[-1])


@pytest.mark.parametrize(
    ("split", "sizes"), [(Split.HOLD_OUT, [24]), (Split.TEN_FOLD, [12] * 10), (Split.PERSON, [30] * 4)]
)
def test_a_split_never_parts_one_persons_frames_of_one_target(split, sizes):
    folds = held_out_folds(EXAMPLES, split, 0)
    assert [fold.sum() for fold in folds] == sizes
    assert np.sum(folds, axis=0).max() == 1
    for fold in folds:
        assert set(fold.reshape(-1, 30 if split is Split.PERSON else 3).mean(axis=1)) == {0, 1}


@pytest.mark.parametrize(("count", "cause"), [(30, "at least two people"), (12, "10 different targets, but has 4")])
def test_too_little_to_split_is_refused(count, cause):
    with pytest.raises(GazeError, match=cause):
        held_out_folds(EXAMPLES[:count], Split.PERSON, 0)


def test_the_papers_preset_has_its_schedule():
    schedule = schedule_of(recipe(preset=Preset.PAPER, epochs=EPOCHS[Preset.PAPER]), examples=4000)
    assert (schedule.batch, schedule.steps) == (16, 500 * 250)
    assert [schedule.rate((step + 1) / schedule.steps) for step in (0, 270 * 250 - 1, 270 * 250)] == pytest.approx(
        [1e-3, 1e-3, 1e-4]
    )


@pytest.mark.parametrize(
    ("variant", "read"), [(Variant.HYBRID, [True, True]), (Variant.VIT, [True, False]), (Variant.FPN, [False, True])]
)
def test_a_variant_reads_only_its_own_branchs_input(rig, variant, read):
    task, generator = LabTask(recipe(variant=variant), rig.screens).eval(), torch.Generator().manual_seed(0)
    first, second = ([255 * torch.rand(1, *shape, generator=generator) for shape in task.inputs.values()] for _ in "ab")
    others = task(second[0], *first[1:]), task(first[0], *second[1:])
    assert [not torch.equal(other[0], task(*first)[0]) for other in others] == read


@pytest.mark.parametrize(("p", "distance"), [(1, 7), (2, 5), (4, 337**0.25)])
def test_p_is_a_setting(rig, p, distance):
    loss = LabTask(recipe(p=p), rig.screens).losses((torch.tensor([[3.0, -4.0]]),), {"gaze": torch.zeros(1, 2)})["loss"]
    assert loss.item() == pytest.approx(distance, abs=0.02)


def test_tuning_learns_a_labs_own_offset_and_the_commands_use_it(command, in_process, tmp_path):
    lab = shutil.copytree(DEMO / "calibration", tmp_path / "lab")
    lines = [
        f"{row['frame']},{row['screen']},{float(row['x_px']) + 190},{row['y_px']}" for row in rows(lab / "targets.csv")
    ]
    (lab / "targets.csv").write_text("\n".join(["frame,screen,x_px,y_px", *lines]))
    model = tmp_path / "model.onnx"
    trained = command("train", lab, "--out", model, "--epochs", 14)
    assert trained.returncode == 0, trained.stderr
    assert sorted(path.name for path in tmp_path.iterdir()) == ["lab", "model.onnx"]
    assert "exists already" in command("train", lab, "--out", model).stderr

    shipped, own = (in_process("evaluate", lab, *options) for options in ((), ("--model", model)))
    assert max(mean_deg(trained.stdout), mean_deg(own)) < mean_deg(shipped) - 1
    assert "the model was trained on it" in own
    assert "All that it was not trained on" in shipped

    in_process("calibrate", "person", "--recording", lab, "--model", model, "--out", tmp_path / "p.json")
    warning = command("track", lab, "--profile", tmp_path / "p.json", "--out", tmp_path / "gaze.csv").stderr
    assert "or another --model, so it was refitted" in warning


def test_two_processes_train_direct_heads_that_track_and_serve_in_their_own_rig_only(command, in_process, tmp_path):
    model, launch = tmp_path / "model.onnx", [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node", "2"]
    loopback = ["--rdzv-backend", "c10d", "--rdzv-endpoint", "127.0.0.1:0", "--local-addr", "127.0.0.1"]
    train = ["-m", "cockpit_gaze", "train", DEMO / "calibration", "--out", model, "--heads", "direct", "--epochs", "24"]
    trained = subprocess.run([*launch, *loopback, *train], capture_output=True, encoding="utf-8", timeout=600)
    assert trained.returncode == 0, trained.stderr
    assert trained.stdout.count("held out by 80/20") == 1

    folder = copy_stills(tmp_path / "stills")
    rig = re.sub(r"(?ms)^lamps_mm = .*?(?=^\[\[screens)", "", (folder / "rig.toml").read_text())
    (folder / "rig.toml").write_text(rig)
    in_process("track", folder, "--model", model, "--out", tmp_path / "gaze.csv")
    assert [(row["screen"], row["method"]) for row in rows(tmp_path / "gaze.csv")] == [(n, "lab_model") for n in "123"]

    serve = [sys.executable, "-m", "cockpit_gaze", "serve", "--recording", folder, "--model", model, "--port", "0"]
    with subprocess.Popen(serve, stdout=subprocess.PIPE, text=True) as server:
        try:
            with GazeClient(server.stdout.readline().split()[-1]) as client:
                assert next(iter(client.gaze())).method == "lab_model"
        finally:
            server.terminate()

    (folder / "rig.toml").write_text(rig.replace("[1920, 1080]", "[1280, 720]"))
    assert (
        "trained in a rig with other screens or cameras"
        in command("track", folder, "--model", model, "--out", tmp_path / "x").stderr
    )
