import pytest

from cockpit_gaze.clients.driver_load import learners
from cockpit_gaze.clients.driver_load.examples import Examples
from cockpit_gaze.clients.driver_load.learners import Recipe, fit
from cockpit_gaze.clients.driver_load.measures import Measurer, baseline_of
from cockpit_gaze.clients.driver_load.simulated import COGNITION, SimulatedDriver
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
    return [(each.drive(), baseline_of(each.drive(120, eventful=False))) for each in map(SimulatedDriver, range(3))]


@pytest.fixture(scope="session")
def examples(drivers):
    features = (Measurer(baseline).whole(drive, 4) for drive, baseline in drivers)
    return Examples.joined([Examples.of(each, COGNITION, str(n), str(n)) for n, each in enumerate(features)])


@pytest.fixture(scope="session")
def load_model(examples):
    return fit(examples, Recipe(), simulated=True)
