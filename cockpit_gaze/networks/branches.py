"""Cuts a network with several inputs into a branch for each, and the layers that join the branches."""

from collections import defaultdict
from collections.abc import Collection

from cockpit_gaze.networks import graph_pb2 as onnx


def split(model: bytes) -> tuple[dict[str, bytes], bytes]:
    """ONNX files: the branches by their inputs' names, and the joining layers. Between them they give every output."""
    whole = onnx.Model.FromString(model)
    graph, sources = whole.graph, defaultdict[str, set[str]](set)
    sources.update({each.name: {each.name} for each in graph.inputs})
    outputs = [each.name for each in graph.outputs]
    needed = dict.fromkeys(outputs)
    for node in graph.nodes:
        own = set[str]().union(*(sources[name] for name in node.inputs))
        sources.update(dict.fromkeys(node.outputs, own))
        if len(own) > 1:
            needed.update(dict.fromkeys(node.inputs))
    ends = {each.name: [name for name in needed if sources[name] == {each.name}] for each in graph.inputs}
    branches = {name: _part(whole, [name], own) for name, own in ends.items()}
    joined = [name for name in outputs if len(sources[name]) > 1]
    return branches, _part(whole, [name for own in ends.values() for name in own], joined)


def _part(whole: onnx.Model, inputs: Collection[str], outputs: Collection[str]) -> bytes:
    """What it takes to work out the outputs from the inputs."""
    graph, needed, nodes = whole.graph, set(outputs), list[onnx.Node]()
    for node in reversed(graph.nodes):
        if needed.intersection(node.outputs).difference(inputs):
            nodes.insert(0, node)
            needed.update(node.inputs)
    tensors = {each.name: each for each in (*graph.between, *graph.inputs, *graph.outputs)}
    fields = {
        "nodes": nodes,
        "weights": [each for each in graph.weights if each.name in needed],
        "inputs": [tensors[name] for name in inputs if name in needed],
        "outputs": [tensors[name] for name in outputs],
        "between": [each for each in graph.between if each.name in needed.difference(inputs, outputs)],
    }
    part = onnx.Model()
    part.CopyFrom(whole)
    for name, values in fields.items():
        del getattr(part.graph, name)[:]
        getattr(part.graph, name).extend(values)
    return part.SerializeToString()
