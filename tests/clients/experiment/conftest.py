from functools import partial

import pytest


@pytest.fixture
def experiment(in_process):
    return partial(in_process, "experiment")
