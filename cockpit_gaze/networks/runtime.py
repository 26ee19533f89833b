"""Runs an ONNX file, which also says how its inputs are prepared."""

import hashlib
import json
from pathlib import Path
from typing import Any

import onnxruntime

from cockpit_gaze.rig.geometry import Array

FOLDER = Path(__file__).parent
FORMAT_VERSION = 1


def fingerprint(name: str) -> str:
    return hashlib.sha256((FOLDER / f"{name}.onnx").read_bytes()).hexdigest()[:16]


class Network:
    def __init__(self, name: str, folder: Path = FOLDER) -> None:
        model = (folder / f"{name}.onnx").read_bytes()
        options = onnxruntime.SessionOptions()
        # These networks take a millisecond or two, and idle workers would spin on the cores that capture needs.
        options.intra_op_num_threads = 1
        onnxruntime.disable_telemetry_events()
        self._session = onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
        self.settings: dict[str, Any] = json.loads(self._session.get_modelmeta().custom_metadata_map["settings"])

    def __call__(self, **inputs: Array) -> list[Array]:
        outputs: list[Array] = self._session.run(None, inputs)
        return outputs
