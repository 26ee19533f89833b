"""Runs an ONNX file, which also says how its inputs are prepared."""

import hashlib
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import onnxruntime

from cockpit_gaze.device import Device, chosen_device
from cockpit_gaze.errors import GazeError
from cockpit_gaze.networks.branches import split
from cockpit_gaze.rig.geometry import Array

FOLDER = Path(__file__).parent
FORMAT_VERSION = 1
MAX_BYTES = 1_000_000_000
CPU, CUDA = "CPUExecutionProvider", "CUDAExecutionProvider"


def shipped(name: str, exact: bool = False) -> Path:
    """A network may ship with floating-point weights, with 8-bit ones, or with both."""
    floats, integers = FOLDER / f"{name}.onnx", FOLDER / f"{name}.int8.onnx"
    choices = (floats, integers) if exact or chosen_device() is not Device.CPU else (integers, floats)
    return next(filter(Path.exists, choices), floats)


class Network:
    def __init__(self, path: Path, part: bytes | None = None) -> None:
        """`part` is a piece of the file's graph, to run in place of the whole."""
        model = part or _read(path)
        options = onnxruntime.SessionOptions()
        # These networks take a millisecond or two, and idle workers would spin on the cores that capture needs.
        options.intra_op_num_threads = 1
        onnxruntime.disable_telemetry_events()
        on_gpu = chosen_device() is Device.CUDA and not path.name.endswith(".int8.onnx")
        if on_gpu and CUDA not in onnxruntime.get_available_providers():
            raise GazeError("the device is cuda, but ONNX Runtime has no CUDA; install onnxruntime-gpu in its place")
        if on_gpu:
            onnxruntime.preload_dlls()  # or it would not find the CUDA and cuDNN that pip installed
        try:
            self._session = onnxruntime.InferenceSession(model, options, providers=[CUDA, CPU] if on_gpu else [CPU])
        except Exception as error:  # ONNX Runtime's errors have no base of their own
            raise GazeError(f"{path}: is not an ONNX model, or is damaged") from error
        if on_gpu and CUDA not in self._session.get_providers():  # it falls back without an error
            raise GazeError("the device is cuda, but CUDA did not start; check the GPU, its driver, CUDA and cuDNN")
        metadata = self._session.get_modelmeta().custom_metadata_map
        if metadata.get("format_version") != str(FORMAT_VERSION):
            raise GazeError(f"{path}: was not made by `cockpit-gaze train`, or was made by a later release")
        self.stated_fingerprint: str | None = metadata.get("fingerprint")  # an 8-bit copy has that of its original
        self.fingerprint = self.stated_fingerprint or _fingerprint(model)
        self.settings: dict[str, Any] = json.loads(metadata["settings"])

        self._inputs = [each.name for each in self._session.get_inputs()]
        self._outputs = [each.name for each in self._session.get_outputs()]

    def __call__(self, **inputs: Array) -> list[Array]:
        outputs: list[Array] = self._session.run(self._outputs, inputs)
        return outputs

    def named(self, tensors: Mapping[str, Array]) -> dict[str, Array]:
        """Its outputs by name, from those of the tensors that it reads."""
        return dict(zip(self._outputs, self(**{name: tensors[name] for name in self._inputs}), strict=True))


class BranchedNetwork:
    """Runs each input's branch by itself, so that branches may run side by side, and at different rates."""

    def __init__(self, path: Path) -> None:
        branches, joint = split(model := _read(path))
        self._branches = {name: Network(path, part) for name, part in branches.items()}
        self._joint = Network(path, joint)
        self.fingerprint, self.settings = self._joint.stated_fingerprint or _fingerprint(model), self._joint.settings

    def branch(self, name: str, values: Array) -> dict[str, Array]:
        return self._branches[name].named({name: values})

    def joined(self, branches: dict[str, Array]) -> dict[str, Array]:
        """Every output by name, from what all the branches have given."""
        return branches | self._joint.named(branches)


def _read(path: Path) -> bytes:
    if not path.is_file():
        raise GazeError(f"{path}: there is no such file")
    if path.stat().st_size > MAX_BYTES:
        raise GazeError(f"{path}: is larger than the limit of {MAX_BYTES // 10**9} GB")
    return path.read_bytes()


def _fingerprint(model: bytes) -> str:
    return hashlib.sha256(model).hexdigest()[:16]
