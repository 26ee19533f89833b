"""Turns an exported network's heavy layers into 8-bit integers, which a CPU runs about three times as fast."""

import logging
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np
import onnx
import onnxruntime
import torch
from onnxruntime import quantization
from torch.nn import functional

from cockpit_gaze.files import write_whole
from cockpit_gaze.networks import Network
from cockpit_gaze.rig import Array
from cockpit_gaze.training.export import halve_weights
from cockpit_gaze.training.task import ShippedTask, Source

STEPS = 64  # to each side of zero, in seven bits
DAMPING = 0.02  # of the inputs' mean square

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


def round_weights(model: onnx.ModelProto, names: set[str], feeds: Sequence[Mapping[str, Array]]) -> None:
    """Moves the named layers' weights onto the steps that the quantiser will use, so that it has nothing to round.

    The weights still to come make up for each one's rounding error (GPTQ; Frantar et al. 2023).
    """
    stored = {each.name: each for each in model.graph.initializer}
    layers = [node for node in model.graph.node if node.name in names and node.op_type in ("Conv", "MatMul")]
    probe = onnx.ModelProto()
    probe.CopyFrom(model)
    probe.graph.output.extend(onnx.ValueInfoProto(name=name) for name in {node.input[0] for node in layers})
    session = onnxruntime.InferenceSession(probe.SerializeToString())
    batch = {name: np.concatenate([feed[name] for feed in feeds]) for name in feeds[0]}
    for node, inputs in zip(layers, session.run([node.input[0] for node in layers], batch), strict=True):
        weights = onnx.numpy_helper.to_array(stored[node.input[1]])
        if node.op_type == "MatMul":
            weights = _rounded(weights.T, inputs.reshape(-1, len(weights))).T
        elif inputs.shape[1] == weights.shape[1]:  # not depthwise
            settings = {each.name: onnx.helper.get_attribute_value(each) for each in node.attribute}
            sliding = {"padding": settings["pads"][:2], "stride": settings["strides"]}
            patches = functional.unfold(torch.from_numpy(inputs), weights.shape[2:], **sliding).mT.flatten(0, 1)
            weights = _rounded(weights.reshape(len(weights), -1), patches.numpy()).reshape(weights.shape)
        stored[node.input[1]].CopyFrom(onnx.numpy_helper.from_array(weights, node.input[1]))


def _rounded(weights: Array, inputs: Array) -> Array:
    """A row of `weights` for each output, and one of `inputs` for each time that the layer is applied."""
    hessian = (inputs.T @ inputs).astype(float)
    hessian += np.eye(len(hessian)) * (DAMPING * hessian.diagonal().mean() + 1e-9)
    cholesky = np.linalg.cholesky(np.linalg.inv(hessian)).T  # of the inverse, which says where each error goes
    step = np.maximum(abs(weights).max(axis=1), 1e-20) / STEPS
    wanted = (weights.T / step).astype(float)
    largest = abs(wanted) > STEPS - 1e-3  # these set the step, so they stay
    levels = wanted.round()
    for column in range(len(wanted)):
        levels[column] = np.where(largest[column], levels[column], wanted[column].round().clip(-STEPS, STEPS))
        error = wanted[column] - levels[column]
        wanted[column:] -= np.outer(cholesky[column, column:] / cholesky[column, column], error)
    result: Array = (levels * step).T.astype(np.float32)
    return result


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
    write_whole(out, model.SerializeToString())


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
