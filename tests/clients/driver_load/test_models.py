import json
import pickle
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from sklearn.ensemble import RandomForestClassifier
from sklearn.svm import SVC

from cockpit_gaze.clients.driver_load import Load, learners
from cockpit_gaze.clients.driver_load.assessment import LoadEstimator
from cockpit_gaze.clients.driver_load.demo import SimulatedDriver
from cockpit_gaze.clients.driver_load.drive import Drive, TimeSeries
from cockpit_gaze.clients.driver_load.extraction import DriverBaseline
from cockpit_gaze.clients.driver_load.learners import LoadTrainingOptions, fit
from cockpit_gaze.clients.driver_load.model import LoadModel, TreeEnsemble, signals_of
from cockpit_gaze.clients.driver_load.validation import ClassificationScores, validate
from cockpit_gaze.errors import GazeError
from tests.clients.driver_load.drives import between

RELEASED = Path(__file__).parents[2] / "released/load"
VEHICLE, EYES = ("speed", "steering", "pedals", "gear"), ("gaze", "pupil")


def test_stored_models_compute_what_scikit_learn_does():
    rows, others = np.random.default_rng(0).normal(size=(2, 200, 4))
    positive = rows[:, 0] * rows[:, 1] > 0.1
    forest = RandomForestClassifier(10, random_state=0).fit(rows, positive)
    stored = learners._trees([each.tree_ for each in forest.estimators_], 1, 0.1)
    assert stored.score(others) == pytest.approx(forest.predict_proba(others)[:, 1])
    svm = SVC(C=10, gamma=0.25, class_weight="balanced", tol=1e-6).fit(rows, positive)
    assert learners._svm(10, rows, positive).score(others) == pytest.approx(svm.decision_function(others), abs=0.01)


def test_scores_worked_by_hand():
    truth, predicted = np.array([[1, 1, 0, 0, 0, 0, 0, 0], [1, 0, 1, 1, 1, 0, 0, 0]], bool)
    assert ClassificationScores.of(truth, predicted) == ClassificationScores(8, 0.5, 0.5, 0.25, 0.5, 0.75)
    assert ClassificationScores.of(truth[2:], predicted[2:]).cells() == ["6", "0.500", "-", "0.000", "-", "1.000"]


@pytest.mark.parametrize(
    ("options", "leave", "least"),
    [(LoadTrainingOptions(learner="forest"), "driver", 0.8), (LoadTrainingOptions("entropy", "svm"), "interval", 0.7)],
)
def test_the_simulated_load_is_found_on_unseen_rows(dataset, options, leave, least):
    assert validate(dataset, options, leave, folds=3).scores().balanced_accuracy > least


def test_a_driver_who_is_left_out_is_not_trained_on(dataset):
    flipped = replace(dataset, cognition=np.where(dataset.driver == "0", 1 - dataset.cognition, dataset.cognition))
    first, second = (
        validate(each, LoadTrainingOptions(learner="svm"), "driver").probability for each in (dataset, flipped)
    )
    answered = ~np.isnan(first + second)
    assert ((first == second) == (dataset.driver == "0"))[answered].all()
    assert answered[dataset.driver == "0"].mean() > 0.9


def test_the_entropy_label_is_the_top_third_and_no_feature(dataset):
    labelled = dataset.labelled("entropy")
    assert np.mean(labelled.source("entropy") > labelled.threshold("entropy")) == pytest.approx(1 / 3, abs=0.01)
    assert not [name for name in LoadTrainingOptions("entropy").names(dataset) if "steering_entropy" in name]
    assert not [name for name in LoadTrainingOptions(steering=False).names(dataset) if "steer" in name]


def test_too_little_to_learn_from_is_refused(dataset):
    with pytest.raises(GazeError, match="has 0 rows of high load"):
        fit(dataset.where(dataset.cognition == 0), LoadTrainingOptions())
    with pytest.raises(GazeError, match=r"needs two .* but there are 1"):
        validate(dataset.where(dataset.driver == "0"), LoadTrainingOptions(), "driver")


def test_a_saved_model_gives_the_same_numbers(tmp_path, load_model, dataset):
    load_model.save(tmp_path / "m.json")
    again = LoadModel.load(tmp_path / "m.json")
    first, second = (each.predict(dataset.features, dataset.inputs).probability for each in (load_model, again))
    np.testing.assert_array_equal(first, second)


def test_a_model_and_a_baseline_of_the_first_release_give_the_numbers_that_they_gave():
    estimator = LoadEstimator(LoadModel.load(RELEASED / "model.json"), DriverBaseline.load(RELEASED / "baseline.json"))
    readings = list(estimator.all_readings(SimulatedDriver(4).drive(130)))
    found = [readings[tick].probability for tick in (700, 900, 1250)]
    assert found == pytest.approx([0.347385407, 0.666894766, 0.751112851], abs=1e-6)
    assert readings[700].signals == VEHICLE + EYES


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
def test_a_damaged_model_is_refused(tmp_path, member, key, value, cause):
    fields = LoadModel.load(RELEASED / "model.json").model_dump()
    fields["submodels"][0]["members"][member]["scorer"][key][0] = value
    (tmp_path / "m.json").write_text(json.dumps(fields))
    with pytest.raises(GazeError, match=f"is not a model from `load train`: .*{cause}"):
        LoadModel.load(tmp_path / "m.json")


@pytest.mark.parametrize(
    ("content", "cause"),
    [(pickle.dumps([1]), "not UTF-8"), (b"[" * 9999, "is not a model"), (b'{"version": 3}', "upgrade")],
    ids=range(3),
)
def test_another_file_is_no_model(tmp_path, content, cause):
    (tmp_path / "m").write_bytes(content)
    with pytest.raises(GazeError, match=cause):
        LoadModel.load(tmp_path / "m")


def test_a_model_of_features_that_we_lack_gives_no_answer(dataset):
    fields = json.loads((RELEASED / "model.json").read_text())
    fields["scaling"]["names"] = [f"other_{name}" for name in fields["scaling"]["names"]]
    with pytest.raises(ValueError, match="do not fit together"):
        LoadModel.model_validate(fields)
    assert all(LoadModel.model_validate(fields | {"needs": []}).predict(dataset.features, dataset.inputs).missing)


def test_every_feature_comes_from_one_signal(dataset):
    assert {len(signals_of([name])) for name in dataset.features} == {1}


def test_a_tree_with_a_loop_ends():
    loop = TreeEnsemble(roots=[0], feature=[0, 0], threshold=[0, 0], left=[1, 0], right=[1, 0], value=[2, 2])
    assert loop.score(np.zeros((1, 1))).tolist() == [2]


@pytest.mark.parametrize(
    ("lost", "signals", "reason"),
    [
        ("pupil", (*VEHICLE, "gaze"), ""),
        ("steering", ("speed", *EYES), ""),
        (("gaze", "target"), VEHICLE, ""),
        (("gaze", "target", "steering"), (), "no steering"),
        ("speed", (), "no speed"),
    ],
)
def test_the_load_is_judged_from_the_signals_that_remain(drivers, load_model, lost, signals, reason):
    drive, baseline = drivers[0]
    kept = {name: s.where(s.time_s < (70 if name.startswith(lost) else 135)) for name, s in drive.signals.items()}
    readings = list(LoadEstimator(load_model, baseline).all_readings(Drive(kept, drive.targets)))
    assert (readings[300].reason, readings[690].signals) == ("warming up", VEHICLE + EYES)
    assert {(each.signals, each.reason) for each in readings[770:]} == {(signals, reason)}
    assert {each.load is Load.UNKNOWN for each in readings[770:]} == {not signals}


@pytest.mark.parametrize(("frozen", "signals"), [("steering_deg", ("speed", *EYES)), ("gaze_yaw_deg", VEHICLE)])
def test_a_frozen_input_is_a_missing_one(drivers, load_model, frozen, signals):
    drive, baseline = drivers[0]
    kept = between(drive, -1, 70)
    kept[frozen] = TimeSeries(kept[frozen].time_s, np.zeros(len(kept[frozen].time_s)))
    assert list(LoadEstimator(load_model, baseline).all_readings(Drive(kept, drive.targets)))[-1].signals == signals


def test_signals_that_tell_nothing_give_no_answer_on_their_own(dataset):
    random = np.random.default_rng(0)
    features = {n: v if signals_of([n])[0] in EYES else random.permutation(v) for n, v in dataset.features.items()}
    model = fit(replace(dataset, features=features), LoadTrainingOptions(learner="svm"))
    blind = dataset.inputs | {"gaze": np.zeros(len(dataset.time_s), bool)}
    assert set(model.predict(features, blind).missing) == {"gaze"}


def test_a_signal_that_training_sometimes_lacked_is_not_made_up(dataset):
    missing = dataset.driver == "0"
    features = {n: np.where(missing & n.startswith("pupil"), np.nan, v) for n, v in dataset.features.items()}
    found = fit(replace(dataset, features=features), LoadTrainingOptions(learner="svm")).predict(
        features, dataset.inputs
    )
    with_pupil = np.array(["pupil" in each for each in found.signals])
    assert (with_pupil[missing].any(), with_pupil[~missing].mean() > 0.95) == (False, True)


def test_an_interval_shares_no_context_with_the_training_rows(dataset):
    held = dataset.interval == "0 #2"
    train = dataset.where(dataset.independent_of(held))
    assert dataset.time_s[held].min() - train.time_s[train.drive == "0"].max() == 64
    assert (train.drive == "1").sum() == (dataset.drive == "1").sum()


def test_a_model_with_baselines_asks_for_one(load_model):
    with pytest.raises(GazeError, match="give this driver's, from `load baseline`"):
        LoadEstimator(load_model)


@pytest.mark.parametrize(("rows", "trees"), [(100, [50, 50]), (800, [80, 80]), (20_000, [150, 200])])
def test_a_blend_has_as_many_trees_as_its_rows_warrant(monkeypatch, rows, trees):
    monkeypatch.setattr(learners, "BOOSTED_TREES", 150)
    monkeypatch.setattr(learners, "BLEND_TREES", 200)
    table = np.random.default_rng(0).normal(size=(40, 2))
    _, *ensembles = LoadTrainingOptions().candidates(rows)
    assert [len(grow(table, table[:, 0] > 0).roots) for (grow,) in ensembles] == trees
