import json
import pickle
from dataclasses import replace

import numpy as np
import pytest
from sklearn.ensemble import RandomForestClassifier
from sklearn.svm import SVC

from cockpit_gaze.clients.driver_load import Load, learners
from cockpit_gaze.clients.driver_load.assessor import Assessor
from cockpit_gaze.clients.driver_load.drive import Drive, Series
from cockpit_gaze.clients.driver_load.learners import Recipe, fit
from cockpit_gaze.clients.driver_load.model import LoadModel
from cockpit_gaze.clients.driver_load.scorers import Trees
from cockpit_gaze.clients.driver_load.validation import Scores, validate
from cockpit_gaze.errors import GazeError
from tests.clients.driver_load.drives import between


def test_stored_models_compute_what_scikit_learn_does():
    rows, others = np.random.default_rng(0).normal(size=(2, 200, 4))
    positive = rows[:, 0] * rows[:, 1] > 0.1
    forest = RandomForestClassifier(10, random_state=0).fit(rows, positive)
    stored = learners._trees([each.tree_ for each in forest.estimators_], 1, 0.1)
    assert stored.score(others) == pytest.approx(forest.predict_proba(others)[:, 1])
    svm = SVC(C=10, gamma=0.25, class_weight="balanced", tol=1e-6).fit(rows, positive)
    assert learners._svm(10, rows, positive).score(others) == pytest.approx(svm.decision_function(others), abs=0.01)


def test_scores_worked_by_hand():
    truth, said = np.array([[1, 1, 0, 0, 0, 0, 0, 0], [1, 0, 1, 1, 1, 0, 0, 0]], bool)
    assert Scores.of(truth, said) == Scores(8, 0.5, 0.5, 0.25, 0.5, 0.75)
    assert Scores.of(truth[2:], said[2:]).cells() == ["6", "0.500", "-", "0.000", "-", "1.000"]


@pytest.mark.parametrize(
    ("recipe", "leave", "least"),
    [(Recipe(learner="forest"), "driver", 0.8), (Recipe("entropy", "svm"), "interval", 0.7)],
)
def test_the_simulated_load_is_found_on_unseen_rows(examples, recipe, leave, least):
    assert validate(examples, recipe, leave, folds=3).scores().balanced_accuracy > least


def test_a_driver_who_is_left_out_teaches_nothing(examples):
    flipped = replace(examples, cognition=np.where(examples.driver == "0", 1 - examples.cognition, examples.cognition))
    first, second = (validate(each, Recipe(learner="svm"), "driver").probability for each in (examples, flipped))
    assert ((first == second) == (examples.driver == "0")).all()


def test_the_entropy_label_is_the_top_third_and_no_feature(examples):
    labelled = examples.labelled("entropy")
    assert np.mean(labelled.source("entropy") > labelled.threshold("entropy")) == pytest.approx(1 / 3, abs=0.01)
    assert not [name for name in Recipe("entropy").names(examples) if "steering_entropy" in name]
    assert not [name for name in Recipe(steering=False).names(examples) if "steer" in name]


def test_too_little_to_learn_from_is_refused(examples):
    with pytest.raises(GazeError, match="has 0 rows of high load"):
        fit(examples.where(examples.cognition == 0), Recipe())
    with pytest.raises(GazeError, match=r"needs two .* but there are 1"):
        validate(examples.where(examples.driver == "0"), Recipe(), "driver")


def test_a_saved_model_gives_the_same_numbers(tmp_path, load_model, examples):
    load_model.save(tmp_path / "m.json")
    again = LoadModel.load(tmp_path / "m.json")
    assert (again.probability(examples.features) == load_model.probability(examples.features)).all()


@pytest.mark.parametrize(
    ("member", "key", "value", "cause"),
    [
        (1, "left", 10**7, "do not fit"),
        (1, "right", -1, "greater than or equal to 0"),
        (1, "feature", 4999, "do not fit"),
        (1, "roots", 10**7, "do not fit"),
        (1, "value", float("nan"), "value 0"),
        (0, "weights", 1e300, "less than"),
    ],
)
def test_a_damaged_model_is_refused(tmp_path, load_model, member, key, value, cause):
    fields = load_model.model_dump()
    fields["members"][member]["scorer"][key][0] = value
    (tmp_path / "m.json").write_text(json.dumps(fields))
    with pytest.raises(GazeError, match=f"is not a model from `load train`: .*{cause}"):
        LoadModel.load(tmp_path / "m.json")


@pytest.mark.parametrize(
    ("content", "cause"),
    [(pickle.dumps([1]), "not UTF-8"), (b"[" * 9999, "is not a model"), (b'{"version": 2}', "upgrade")],
    ids=range(3),
)
def test_another_file_is_no_model(tmp_path, content, cause):
    (tmp_path / "m").write_bytes(content)
    with pytest.raises(GazeError, match=cause):
        LoadModel.load(tmp_path / "m")


def test_a_model_of_features_that_we_lack_gives_no_answer(load_model, examples):
    fields = load_model.model_dump()
    fields["scaling"]["names"] = [f"other_{name}" for name in load_model.scaling.names]
    with pytest.raises(ValueError, match="do not fit together"):
        LoadModel.model_validate(fields)
    assert all(LoadModel.model_validate(fields | {"needs": []}).lacking(examples.features, examples.inputs))


def test_a_tree_with_a_loop_ends():
    loop = Trees(roots=[0], feature=[0, 0], threshold=[0, 0], left=[1, 0], right=[1, 0], value=[2, 2])
    assert loop.score(np.zeros((1, 1))).tolist() == [2]


@pytest.mark.parametrize(
    ("lost", "reason"),
    [("steering", "no steering"), ("speed", "no speed"), (("gaze", "target"), "no gaze"), ("pupil", "pupil")],
)
def test_a_missing_input_is_unknown_and_never_low(drivers, load_model, lost, reason):
    drive, baseline = drivers[0]
    signals = {name: s.where(s.time_s < (70 if name.startswith(lost) else 90)) for name, s in drive.signals.items()}
    readings = list(Assessor(load_model, baseline).whole(Drive(signals, drive.targets)))
    assert (readings[300].reason, readings[690].load) == ("warming up", Load.LOW)
    assert all(
        each.load is Load.UNKNOWN and reason in each.reason for each in readings[770 if lost == "pupil" else 730 :]
    )


@pytest.mark.parametrize(("frozen", "reason"), [("steering_deg", "no steering"), ("gaze_yaw_deg", "no gaze")])
def test_a_frozen_input_is_a_missing_one(drivers, load_model, frozen, reason):
    drive, baseline = drivers[0]
    signals = between(drive, -1, 70)
    signals[frozen] = Series(signals[frozen].time_s, np.zeros(len(signals[frozen].time_s)))
    assert list(Assessor(load_model, baseline).whole(Drive(signals, drive.targets)))[-1].reason == reason


def test_a_signal_that_training_sometimes_lacked_is_not_made_up(examples):
    lacking = examples.driver == "0"
    features = {n: np.where(lacking & n.startswith("pupil"), np.nan, v) for n, v in examples.features.items()}
    found = fit(replace(examples, features=features), Recipe(learner="svm")).lacking(features, examples.inputs)
    assert all(np.array(found)[lacking])


def test_an_interval_shares_no_context_with_the_training_rows(examples):
    held = examples.interval == "0 #2"
    taught = examples.where(examples.apart_from(held))
    assert examples.time_s[held].min() - taught.time_s[taught.drive == "0"].max() == 64
    assert (taught.drive == "1").sum() == (examples.drive == "1").sum()


def test_a_model_with_baselines_asks_for_one(load_model):
    with pytest.raises(GazeError, match="give this driver's, from `load baseline`"):
        Assessor(load_model)
