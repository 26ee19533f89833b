"""What each branch of the shipped hybrid is worth: its error when the branch is given another example's input.

python benchmarks/branches.py DATA     the training data's folder; only its held-out part is used
"""

import sys
from pathlib import Path

import numpy as np

from cockpit_gaze.networks import Network
from cockpit_gaze.training.examples import Examples
from cockpit_gaze.training.gazenet_task import GazenetTask
from cockpit_gaze.training.loop import make_batch

COUNT = 1000


def main(data: Path) -> None:
    network, task, held_out = Network("gazenet"), GazenetTask(pretrained=False), Examples.split(data)[1]
    for kind, rendered in (("renders", True), ("model-labelled photos", False)):
        batch = make_batch(task, held_out, np.full(COUNT, rendered), np.random.default_rng(0))
        batch = {name: values.numpy()[batch["gaze_weight"].numpy() > 0] for name, values in batch.items()}
        for label, wrong in (("both branches", None), ("wrong face", "faces"), ("wrong eyes", "eyes")):
            inputs = {name: np.roll(batch[name], int(name == wrong), axis=0) for name in task.inputs}
            errors_deg = np.linalg.norm(network(**inputs)[0] - batch["gaze"], axis=1)
            print(f"{kind}, {label}: mean {errors_deg.mean():.2f}°, median {np.median(errors_deg):.2f}°")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
