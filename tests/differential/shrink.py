"""Makes a failing case as small as it can be while it still fails."""

from dataclasses import replace

import numpy as np
import onnx
from builder import RUNS, onnx_type
from onnx import helper
from reference import run_reference

NO_FEEDS = ({},) * len(RUNS)


def names_read(node):
    yield from node.input
    for attribute in node.attribute:
        for inner in attribute.g.node:
            yield from names_read(inner)


def rebuilt(case, nodes, outputs, inputs=(), feeds=NO_FEEDS):
    """The case with other nodes and outputs and more inputs, and without what they do not need."""
    needed, kept = {port.name for port in outputs}, []
    for node in reversed(nodes):
        if needed.intersection(node.output):
            kept.append(node)
            needed.update(names_read(node))
    old = case.model.graph
    ports = [port for port in [*old.input, *inputs] if port.name in needed]
    weights = [tensor for tensor in old.initializer if tensor.name in needed]
    graph = helper.make_graph(kept[::-1], "g", ports, outputs, weights)
    model = helper.make_model(
        graph, opset_imports=case.model.opset_import, ir_version=case.model.ir_version
    )
    merged = [
        {name: array for name, array in (feed | more).items() if name in needed}
        for feed, more in zip(case.feeds, feeds, strict=True)
    ]
    return replace(case, model=model, feeds=merged)


def inner_values(case):
    """What each node's outputs hold in each run."""
    nodes = case.model.graph.node
    names = [name for node in nodes if node.op_type != "Constant" for name in node.output]
    probe = rebuilt(case, nodes, [helper.make_empty_tensor_value_info(name) for name in names])
    results = run_reference(probe.model.SerializeToString(), probe.feeds)
    return dict(zip(names, zip(*results, strict=True), strict=True))


def are_alike(results):
    """Whether they are tensors of one rank, which one port can take."""
    return all(isinstance(r, np.ndarray) and r.ndim == results[0].ndim for r in results)


def port_for(name, arrays, with_sizes):
    axes = enumerate(zip(*(array.shape for array in arrays), strict=True))
    dims = [sizes[0] if len(set(sizes)) == 1 else f"{name}_{axis}" for axis, sizes in axes]
    dims = dims if with_sizes else [None] * len(dims)
    return helper.make_tensor_value_info(name, onnx_type(arrays[0].dtype), dims)


def smaller_cases(case):
    nodes, outputs = list(case.model.graph.node), list(case.model.graph.output)
    values = inner_values(case)
    values = {name: arrays for name, arrays in values.items() if are_alike(arrays)}
    for name, arrays in values.items():
        if [name] != [port.name for port in outputs]:
            yield rebuilt(case, nodes, [port_for(name, arrays, with_sizes=False)])
    for port in outputs if len(outputs) > 2 else ():
        yield rebuilt(case, nodes, [other for other in outputs if other is not port])
    for node in reversed(nodes):
        is_output = any(port.name in node.output for port in outputs)
        if all(name in values for name in node.output) and not is_output:
            inputs = [port_for(name, values[name], with_sizes=True) for name in node.output]
            feeds = [{name: values[name][run] for name in node.output} for run in RUNS]
            yield rebuilt(case, [n for n in nodes if n is not node], outputs, inputs, feeds)


def shrink(case, fails):
    while smaller := next(filter(fails, smaller_cases(case)), None):
        case = smaller
    return case


def as_text(case):
    return onnx.printer.to_text(case.model)
