"""Splits examples into those to learn from and those to validate on."""

import numpy as np

from cockpit_gaze.clients.wheelchair.intention.design import Validation
from cockpit_gaze.clients.wheelchair.intention.features import STRIDE
from cockpit_gaze.clients.wheelchair.intention.rides import Examples
from cockpit_gaze.errors import GazeError
from cockpit_gaze.rig import Array

FOLDS, TIME_BLOCKS = 5, 9
MIN_BLOCK = 50


def folds(examples: Examples, validation: Validation) -> list[tuple[Array, Array]]:
    """The indices of each fold's two parts. The first fold learns from the most."""
    if validation is Validation.RIDER:
        names, riders = np.unique(examples.riders, return_inverse=True)
        if len(names) < 2:
            raise GazeError("validation by rider needs two riders or more; record another, or use --validation time")
        groups = riders % FOLDS
        return [(np.flatnonzero(groups != n), np.flatnonzero(groups == n)) for n in np.unique(groups)]
    # The paper's: of nine blocks, each of the last five is validated on what came before. We leave a window between.
    block, gap = len(examples.labels) // TIME_BLOCKS, STRIDE * examples.windows.shape[1]
    if block < MIN_BLOCK:
        raise GazeError(f"the rides have {len(examples.labels)} steps, and need {MIN_BLOCK * TIME_BLOCKS}; record more")
    starts = block * np.arange(TIME_BLOCKS - 1, TIME_BLOCKS - 1 - FOLDS, -1)
    return [(np.arange(start - gap), np.arange(start, start + block)) for start in starts]
