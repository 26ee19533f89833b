"""Writes a trained network as ONNX, with half-size weights and its preprocessing settings."""

import json
import logging
from collections import defaultdict
from dataclasses import asdict
from pathlib import Path

import numpy as np
import onnx
import torch
from torch import Tensor, nn

from cockpit_gaze.files import write_whole
from cockpit_gaze.networks.runtime import FORMAT_VERSION
from cockpit_gaze.training.task import Task

SMALLEST_HALVED = 1024  # biases and constants stay exact


class _Served(nn.Module):
    def __init__(self, task: Task) -> None:
        super().__init__()
        self.task = task

    def forward(self, inputs: list[Tensor]) -> tuple[Tensor, ...]:
        return self.task.served(*inputs)


def export(task: Task, path: Path) -> None:
    """Layers are left unfused, for the runtime to fuse, so that the file is also a start for more training."""
    shapes = task.inputs.values()
    blanks = [torch.zeros((2, *shape), dtype=torch.uint8 if len(shape) > 1 else torch.float32) for shape in shapes]
    program = torch.onnx.export(
        _Served(task).to("cpu", memory_format=torch.contiguous_format).eval(),  # type: ignore[call-overload]
        (blanks,),
        input_names=list(task.inputs),
        output_names=list(task.outputs),
        dynamic_shapes=([dict.fromkeys(task.free_axes, torch.export.Dim.DYNAMIC) for _ in blanks],),
        optimize=False,
        verbose=False,
    )
    assert program is not None
    inputs = program.model.graph.inputs
    inputs.extend(program.model.graph.initializers.values())  # the optimiser leaves inputs as they are
    logging.getLogger("onnx_ir").setLevel(logging.ERROR)  # it would say so of each one
    program.optimize()
    del inputs[len(blanks) :]
    model = program.model_proto
    halve_weights(graph := model.graph)
    for part in (graph, *graph.node, *graph.input, *graph.output, *graph.value_info, *graph.initializer):
        part.ClearField("metadata_props")  # stack traces, with the paths of the machine that exported
    metadata = {"format_version": str(FORMAT_VERSION), "settings": json.dumps(asdict(task.settings))}
    onnx.helper.set_model_props(model, metadata)
    write_whole(path, model.SerializeToString())


def load_exported(task: Task, *paths: Path) -> None:
    """Gives the task those weights of exported files that it has a place for.

    Several files are averaged, which works if they were trained on from one network (Wortsman et al. 2022).
    """
    found = defaultdict(list)
    for tensor in (tensor for path in paths for tensor in onnx.load(path).graph.initializer):
        found[tensor.name.removeprefix("task.").removesuffix(".half")].append(onnx.numpy_helper.to_array(tensor))
    stored = {name: torch.tensor(np.mean(each, axis=0)) for name, each in found.items() if name in task.state_dict()}
    fitting = {name for name, own in task.state_dict().items() if name in stored and stored[name].shape == own.shape}
    task.load_state_dict({name: stored[name] for name in fitting}, strict=False)


def halve_weights(graph: onnx.GraphProto) -> None:
    """Stores weights as float16, each behind a cast that the runtime folds away when it loads them."""
    for tensor in graph.initializer:
        values, name = onnx.numpy_helper.to_array(tensor), tensor.name
        if values.dtype == np.float32 and values.size >= SMALLEST_HALVED:
            tensor.CopyFrom(onnx.numpy_helper.from_array(values.astype(np.float16), f"{name}.half"))
            graph.node.insert(0, onnx.helper.make_node("Cast", [tensor.name], [name], to=onnx.TensorProto.FLOAT))
