"""Turns an exported network's heavy layers into 8-bit integers, which a CPU runs about three times as fast."""

import logging
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime
from onnxruntime import quantization

from cockpit_gaze.files import replacing
from cockpit_gaze.networks import Network
from cockpit_gaze.training.task import ShippedTask, Source

EXAMPLES = 100  # for the activations' ranges; more would only stretch them to rarer extremes
CARRIED = {"Relu", "Add", "MaxPool", "Resize", "Concat"}  # between two convolutions, these stay in integers
MIN_OUTPUTS = 17  # a narrower convolution is a head, whose outputs need their precision
MIN_DENSE_WEIGHTS = 30_000
# Seven bits for the weights, since processors without VNNI would overflow on eight.
WEIGHTS: dict[str, Any] = {"per_channel": True, "reduce_range": True, "weight_type": quantization.QuantType.QInt8}


class _Examples:
    def __init__(self, inputs: Iterable[str], source: Source) -> None:
        examples = source(EXAMPLES, np.random.default_rng(0))
        self._feeds = ({name: np.ascontiguousarray(each[name])[None] for name in inputs} for each in examples)

    def get_next(self) -> Any:
        return next(self._feeds, None)


def quantise(task: ShippedTask, source: Source, exact: Path, out: Path) -> None:
    """The result keeps the fingerprint of `exact`, so that a profile serves both."""
    metadata = {each.key: each.value for each in onnx.load(exact).metadata_props}
    metadata["fingerprint"] = Network(exact).fingerprint
    logging.disable(logging.WARNING)  # the library's advice to do what the first step here does
    try:
        with tempfile.TemporaryDirectory() as folder:
            scratch, options = Path(folder) / "model.onnx", onnxruntime.SessionOptions()
            options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_BASIC
            options.optimized_model_filepath = str(scratch)  # with the batch norms folded in
            onnxruntime.InferenceSession(exact, options)
            nodes = list(_convolutions(onnx.load(scratch).graph, task.exact_first_layer))
            unsigned, examples = quantization.QuantType.QUInt8, _Examples(task.inputs, source)
            quantization.quantize_static(
                scratch, scratch, examples, nodes_to_quantize=nodes, activation_type=unsigned, **WEIGHTS
            )
            model = onnx.load(scratch)
            if nodes := list(_dense_layers(model.graph)):  # their ranges vary too much to be fixed beforehand
                quantization.quantize_dynamic(model, scratch, ["MatMul"], nodes_to_quantize=nodes, **WEIGHTS)
                model = onnx.load(scratch)
    finally:
        logging.disable(logging.NOTSET)
    onnx.helper.set_model_props(model, metadata)
    with replacing(out) as written:
        written.write_bytes(model.SerializeToString())


def _convolutions(graph: onnx.GraphProto, exact_first_layer: bool) -> Iterator[str]:
    shapes, in_integers = {each.name: each.dims for each in graph.initializer}, set[str]()
    for node in graph.node:
        if node.op_type == "Conv":
            outputs, inputs, *_ = shapes[node.input[1]]
            wanted = outputs >= MIN_OUTPUTS and not (exact_first_layer and inputs == 1)
        else:
            tensors = [name for name in node.input if name and name not in shapes]
            wanted = node.op_type in CARRIED and in_integers.issuperset(
                tensors[: 1 if node.op_type == "Resize" else None]
            )
        if wanted:
            in_integers.update(node.output)
            yield node.name


def _dense_layers(graph: onnx.GraphProto) -> Iterator[str]:
    sizes = {each.name: np.prod(each.dims) for each in graph.initializer}
    for node in graph.node:
        if node.op_type in ("MatMul", "Gemm") and sizes.get(node.input[1], 0) >= MIN_DENSE_WEIGHTS:
            yield node.name + "_MatMul" * (node.op_type == "Gemm")  # as the library renames it
