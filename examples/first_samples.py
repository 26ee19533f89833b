"""Prints where the operator looks: python examples/first_samples.py [HOST:PORT]"""

import sys

from cockpit_gaze.clients import GazeClient

with GazeClient(*sys.argv[1:]) as client:
    for sample in client.gaze():
        print(sample.frame, sample.status, sample.point)
