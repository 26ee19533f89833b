"""Turns an exported network's heavy layers into 8-bit integers, which a CPU runs about three times as fast."""

import logging
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np
import onnx
import onnxruntime
from onnxruntime import quantization

from cockpit_gaze.files import replacing
from cockpit_gaze.networks import Network
from cockpit_gaze.training.export import halve_weights
from cockpit_gaze.training.rounding import round_weights
from cockpit_gaze.training.task import ShippedTask, Source

EXAMPLES = 400
RANGE_EXAMPLES = 100  # of those, for the activations' ranges
CARRIED = {"Relu", "Add", "MaxPool", "Resize", "Concat"}  # between two convolutions, these stay in integers
MIN_OUTPUTS = 17  # a narrower convolution is a head, whose outputs need their precision
MIN_MATRIX_WEIGHTS = 30_000
# Seven bits for the weights, since processors without VNNI would overflow on eight.
WEIGHTS: dict[str, Any] = {"per_channel": True, "reduce_range": True, "weight_type": quantization.QuantType.QInt8}
ACTIVATIONS: dict[str, Any] = {
    "activation_type": quantization.QuantType.QUInt8,
    "calibrate_method": quantization.CalibrationMethod.Percentile,
    "extra_options": {"CalibPercentile": 99.999},
}


def quantise(task: ShippedTask, source: Source, exact: Path, out: Path) -> None:
    """The result keeps the fingerprint of `exact`, so that a profile serves both."""
    examples = source(EXAMPLES, np.random.default_rng(0))
    feeds = [
        {name: np.ascontiguousarray(values)[None] for name, values in task.served_inputs(each).items()}
        for each in examples
    ]
    reader = SimpleNamespace(get_next=partial(next, iter(feeds[:: EXAMPLES // RANGE_EXAMPLES]), None))
    metadata = {each.key: each.value for each in onnx.load(exact).metadata_props}
    logging.disable(logging.WARNING)  # the library's advice to do what the first step here does
    try:
        with tempfile.TemporaryDirectory() as folder:
            scratch, options = Path(folder) / "model.onnx", onnxruntime.SessionOptions()
            options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_BASIC
            options.optimized_model_filepath = str(scratch)  # with the batch norms folded in
            onnxruntime.InferenceSession(exact, options)
            model = onnx.load(scratch)
            fixed, varying = list(_convolutions(model.graph, task.exact_first_layer)), list(_matrices(model.graph))
            round_weights(model, {*fixed, *varying}, feeds)
            quantization.quantize_static(model, scratch, reader, nodes_to_quantize=fixed, **WEIGHTS, **ACTIVATIONS)
            if varying:
                quantization.quantize_dynamic(scratch, scratch, ["MatMul"], nodes_to_quantize=varying, **WEIGHTS)
            model = onnx.load(scratch)
    finally:
        logging.disable(logging.NOTSET)
    halve_weights(model.graph)
    onnx.helper.set_model_props(model, metadata | {"fingerprint": Network(exact).fingerprint})
    with replacing(out) as written:
        written.write_bytes(model.SerializeToString())


def _convolutions(graph: onnx.GraphProto, exact_first_layer: bool) -> Iterator[str]:
    shapes, in_integers = {each.name: each.dims for each in graph.initializer}, set[str]()
    for node in graph.node:
        if node.op_type == "Conv":
            outputs, inputs, *_ = shapes[node.input[1]]
            wanted = outputs >= MIN_OUTPUTS and not (exact_first_layer and inputs == 1)
        else:
            pictures = node.input[:1] if node.op_type == "Resize" else node.input
            wanted = node.op_type in CARRIED and in_integers.issuperset(pictures)
        if wanted:
            in_integers.update(node.output)
            yield node.name


def _matrices(graph: onnx.GraphProto) -> Iterator[str]:
    """The transformer's, whose inputs' ranges vary too much to be fixed beforehand."""
    sizes = {each.name: np.prod(each.dims) for each in graph.initializer}
    for node in graph.node:
        if node.op_type == "MatMul" and sizes.get(node.input[1], 0) >= MIN_MATRIX_WEIGHTS:
            yield node.name
