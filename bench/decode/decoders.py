"""The engines, each as a function that prepares one call and returns it with its logits."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import llama
import numpy as np
import onnx
from llama import Array

Prepared = tuple[Callable[[], object], Array]


@dataclass(frozen=True)
class Job:
    """The call takes the last `tokens` - `past` of `tokens` tokens."""

    name: str
    path: Path
    shape: llama.Shape | None  # None for a model that llama.py did not write.
    precision: str
    tokens: int
    past: int
    threads: int  # 0 for all.

    def uses(self, operator: str) -> bool:
        nodes = onnx.load(self.path, load_external_data=False).graph.node
        return any(node.op_type == operator for node in nodes)

    def ids(self) -> Array:
        return np.random.default_rng(1).integers(1000, size=self.tokens)

    def feed(self, session: Any, first: int, end: int) -> dict[str, Array]:
        inputs = {
            "input_ids": self.ids()[None, first:end],
            "attention_mask": np.ones((1, end), np.int64),
            "position_ids": np.arange(first, end)[None],
        }
        names = {port.name for port in session.get_inputs()}
        return {name: array for name, array in inputs.items() if name in names}


def foldc_session(job: Job) -> Prepared:
    if job.threads > 0:
        os.environ["POCL_CPU_MAX_CU_COUNT"] = str(job.threads)
    import foldc

    precision: Any = job.precision
    session = foldc.InferenceSession(job.path, precision=precision, state="auto")
    print(f"{job.name}: foldc on {session.device_name}", flush=True)
    if job.past > 0:
        session.run(["logits"], job.feed(session, 0, job.past))
    feed = job.feed(session, job.past, job.tokens)

    def call() -> Array:
        session.rewind_state(job.past)
        return session.run(["logits"], feed)[0]

    return call, call()[0, -1]


def _empty_caches(path: Path) -> dict[str, Array]:
    graph = onnx.load(path, load_external_data=False).graph
    # The builder leaves the size of a head symbolic; its table of cosines is half as wide.
    widths = [2 * table.dims[1] for table in graph.initializer if "cos" in table.name]
    caches = {}
    for port in graph.input:
        if port.name.startswith("past"):
            kind = port.type.tensor_type
            _, heads, _, size = (dim.dim_value for dim in kind.shape.dim)
            real = onnx.helper.tensor_dtype_to_np_dtype(kind.elem_type)
            caches[port.name] = np.zeros((1, heads, 0, size or widths[0]), real)
    return caches


def onnx_runtime(job: Job) -> Prepared:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = job.threads
    session = onnxruntime.InferenceSession(job.path, options, ["CPUExecutionProvider"])
    caches = _empty_caches(job.path)
    presents = [name.replace("past_key_values", "present") for name in caches]
    if job.past > 0:
        filled = session.run(presents, job.feed(session, 0, job.past) | caches)
        caches = dict(zip(caches, filled, strict=True))
    feed = job.feed(session, job.past, job.tokens) | caches
    if job.past == 0 or not job.uses("GroupQueryAttention"):
        return lambda: session.run(None, feed), session.run(["logits"], feed)[0][0, -1]
    # As GenAI runs it: past and present are one buffer, so no cache is copied.
    binding = session.io_binding()
    for name, array in job.feed(session, job.past, job.tokens).items():
        binding.bind_cpu_input(name, array)
    binding.bind_output("logits")
    for (name, past), present in zip(caches.items(), presents, strict=True):
        roomy = np.pad(past, [(0, 0), (0, 0), (0, job.tokens - job.past), (0, 0)])
        caches[name] = value = onnxruntime.OrtValue.ortvalue_from_numpy(roomy)
        binding.bind_ortvalue_input(name, value)
        binding.bind_ortvalue_output(present, value)

    def call(_kept: object = (feed, caches)) -> Array:
        session.run_with_iobinding(binding)
        logits: Array = binding.get_outputs()[0].numpy()
        return logits

    return call, call()[0, -1].copy()


def _torch(job: Job, compiles: bool) -> Prepared:
    import torch_llama

    if job.shape is None:
        raise ValueError(f"PyTorch cannot run {job.path}; use --peer onnxruntime")
    return torch_llama.prepare(job.shape, job.path, job.ids(), job.past, compiles)


def torch_graph(job: Job) -> Prepared:
    return _torch(job, compiles=False)


def torch_compiled(job: Job) -> Prepared:
    return _torch(job, compiles=True)


PEERS = {"torch.compile": torch_compiled, "torch": torch_graph, "onnxruntime": onnx_runtime}
