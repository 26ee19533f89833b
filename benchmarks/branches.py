"""What each branch of the shipped hybrid is worth: its error when the branch is given another example's input.

python benchmarks/branches.py DATA     the training data's folder; only its held-out part is used
"""

import sys
from pathlib import Path

import numpy as np

from cockpit_gaze.networks import Network, shipped
from cockpit_gaze.training.gazenet_task import GazenetTask
from cockpit_gaze.training.loop import collated

COUNT = 1000


def main(data: Path) -> None:
    network, task = Network(shipped("gazenet", exact=True)), GazenetTask(pretrained=False)
    for kind, source in task.sources(data)[1].items():
        batch = collated(task, [each | task.served_inputs(each) for each in source(COUNT, np.random.default_rng(0))])
        batch = {name: values.numpy()[batch["gaze_weight"].numpy() > 0] for name, values in batch.items()}
        for label, wrong in (("both branches", None), ("wrong face", "faces"), ("wrong eyes", "eyes")):
            inputs = {name: np.roll(batch[name], int(name == wrong), axis=0) for name in task.inputs}
            errors_deg = np.linalg.norm(network(**inputs)[0] - batch["gaze"], axis=1)
            print(f"{kind}, {label}: mean {errors_deg.mean():.2f}°, median {np.median(errors_deg):.2f}°")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
