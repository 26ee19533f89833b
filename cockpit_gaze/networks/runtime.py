"""Runs an ONNX file, which also says how its inputs are prepared."""

import hashlib
import json
from pathlib import Path
from typing import Any

import onnxruntime

from cockpit_gaze.errors import GazeError
from cockpit_gaze.rig.geometry import Array

FOLDER = Path(__file__).parent
FORMAT_VERSION = 1
MAX_BYTES = 1_000_000_000


def shipped(name: str) -> Path:
    return FOLDER / f"{name}.onnx"


class Network:
    def __init__(self, path: Path) -> None:
        if not path.is_file() or path.stat().st_size > MAX_BYTES:
            raise GazeError(f"{path}: is not a file of at most {MAX_BYTES // 10**9} GB")
        model = path.read_bytes()
        self.fingerprint = hashlib.sha256(model).hexdigest()[:16]
        options = onnxruntime.SessionOptions()
        # These networks take a millisecond or two, and idle workers would spin on the cores that capture needs.
        options.intra_op_num_threads = 1
        onnxruntime.disable_telemetry_events()
        try:
            self._session = onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
        except Exception as error:  # ONNX Runtime's errors have no base of their own
            raise GazeError(f"{path}: is not an ONNX model, or is damaged") from error
        metadata = self._session.get_modelmeta().custom_metadata_map
        if metadata.get("format_version") != str(FORMAT_VERSION):
            raise GazeError(f"{path}: was not made by `cockpit-gaze train`, or was made by a later release")
        self.settings: dict[str, Any] = json.loads(metadata["settings"])

    def __call__(self, **inputs: Array) -> list[Array]:
        outputs: list[Array] = self._session.run(None, inputs)
        return outputs
