"""Rounds a layer's weights so that those still to come make up for each error (GPTQ; Frantar et al. 2023)."""

from collections.abc import Mapping, Sequence

import numpy as np
import onnx
import onnxruntime
import torch
from torch.nn import functional

from cockpit_gaze.rig import Array

STEPS = 64  # to each side of zero, in seven bits
DAMPING = 0.02  # of the inputs' mean square


def round_weights(model: onnx.ModelProto, names: set[str], feeds: Sequence[Mapping[str, Array]]) -> None:
    """Moves the named layers' weights onto the steps that the quantiser will use, so that it has nothing to round."""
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
    moments = (inputs.T @ inputs).astype(float)
    moments += np.eye(len(moments)) * (DAMPING * moments.diagonal().mean() + 1e-9)
    spill = np.linalg.cholesky(np.linalg.inv(moments)).T
    step = np.maximum(abs(weights).max(axis=1), 1e-20) / STEPS
    wanted = (weights.T / step).astype(float)
    largest = abs(wanted) > STEPS - 1e-3  # these set the step, so they stay
    levels = wanted.round()
    for column in range(len(wanted)):
        levels[column] = np.where(largest[column], levels[column], wanted[column].round().clip(-STEPS, STEPS))
        wanted[column:] -= np.outer(spill[column, column:] / spill[column, column], wanted[column] - levels[column])
    result: Array = (levels * step).T.astype(np.float32)
    return result
