from functools import partial

import pytest


@pytest.fixture(autouse=True)
def brief_rests(monkeypatch):
    monkeypatch.setattr("cockpit_gaze.clients.experiment.runner.MIN_REST_S", 0.05)


@pytest.fixture
def experiment(in_process):
    return partial(in_process, "experiment")
