import pytest

from cockpit_gaze.clients.driver_load import learners
from cockpit_gaze.clients.driver_load.dataset import LoadDataset
from cockpit_gaze.clients.driver_load.demo import COGNITION, SimulatedDriver
from cockpit_gaze.clients.driver_load.extraction import LoadFeatureExtractor, measure_baseline
from cockpit_gaze.clients.driver_load.learners import LoadTrainingOptions, fit
from tests.clients.driver_load.drives import DBC


@pytest.fixture(scope="session", autouse=True)
def _few_trees():
    with pytest.MonkeyPatch.context() as patch:
        for name in ("FOREST_TREES", "BLEND_TREES", "BOOSTED_TREES"):
            patch.setattr(learners, name, 30)
        yield


@pytest.fixture
def dbc(tmp_path):
    (tmp_path / "car.dbc").write_text(DBC)
    return tmp_path / "car.dbc"


@pytest.fixture(scope="session")
def drivers():
    """The drive and the baseline of each of three."""
    return [
        (each.drive(), measure_baseline(each.drive(120, eventful=False))) for each in map(SimulatedDriver, range(3))
    ]


@pytest.fixture(scope="session")
def dataset(drivers):
    features = (LoadFeatureExtractor(baseline).all_features(drive, 4) for drive, baseline in drivers)
    return LoadDataset.joined([LoadDataset.of(each, COGNITION, str(n), str(n)) for n, each in enumerate(features)])


@pytest.fixture(scope="session")
def load_model(dataset):
    return fit(dataset, LoadTrainingOptions(), simulated=True)
