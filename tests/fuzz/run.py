"""Builds the libFuzzer targets under ASan and UBSan, makes their seeds and runs each in turn.

Usage: ./dev exec python tests/fuzz/run.py [--seconds 900] [TARGET...]
Corpora and findings stay in build-fuzz/TARGET/.
"""

import argparse
import io
import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnx

HERE = Path(__file__).resolve().parent
BUILD = HERE.parents[1] / "build-fuzz"
LONGEST_INPUT = 4096

MODELS = [
    """<ir_version: 10, opset_import: ["": 17, "my": 1]>
    g (float[n,6] x, float[2] w = {1, 2}) => (float[n,2,3] y) <int64[2] t = {2, 3}> {
      s = Shape<end = 1>(x)   c = Concat<axis = 0>(s, t)   r = Reshape(x, c)
      y = my.F<a = 0.5>(r) }
    <domain: "my", opset_import: ["": 17]> F <a> (x) => (y) { y = Elu<alpha: float = @a>(x) }""",
    """<ir_version: 3, opset_import: ["": 9]>
    g (float[1,2,h,8] x, float[2,2,1,1] w = {1, 2, 3, 4}) => (float[] y) {
      c = Conv<strides = [2, 2]>(x, w)   y = Slice<starts = [1], ends = [-1], axes = [2]>(c) }""",
]


def loader_seeds():
    yield from (text.encode() for text in MODELS)
    yield from (onnx.parser.parse_model(text).SerializeToString() for text in MODELS)
    # One small model of each operator, from ONNX's own tests.
    seen = set()
    for path in sorted(Path(onnx.__file__).parent.glob("backend/test/data/node/*/model.onnx")):
        operators = frozenset(node.op_type for node in onnx.load(path).graph.node)
        if operators not in seen and path.stat().st_size <= LONGEST_INPUT:
            seen.add(operators)
            yield path.read_bytes()


def external_data_seeds():
    for location in ("data", "link", "../outside", "sub/../data", "sub/up/outside"):
        tensor = onnx.TensorProto(name="w", data_type=1, dims=[2, 2], data_location=1)
        for key, value in (("location", location), ("offset", "8"), ("length", "16")):
            tensor.external_data.add(key=key, value=value)
        yield tensor.SerializeToString()
    for dtype in (onnx.TensorProto.INT64, onnx.TensorProto.INT4, onnx.TensorProto.DOUBLE):
        yield onnx.helper.make_tensor("w", dtype, [3], [1, 2, 3]).SerializeToString()


def npy_seeds():
    for dtype in ("<f4", ">f8", "<i8", "|b1", ">u2", "<c8"):
        for order, version in (("C", (1, 0)), ("F", (2, 0))):
            content = io.BytesIO()
            np.lib.format.write_array(content, np.ones((2, 3), dtype, order), version)
            yield content.getvalue()


def model_file_seeds():
    """Written by the built program. Their kernels are long, so these inputs may be."""
    graphs = [
        "g (float[n,2] x) => (float[n,2] y) <float[2,2] w = {1, 2, 3, 4}> { y = MatMul(x, w) }",
        "g (float[3] x) => (int64[1,m] y) { e = Exp(x)   y = NonZero(e) }",
    ]
    for graph in graphs:
        source, compiled = BUILD / "seed.onnxtxt", BUILD / "seed.foldc"
        source.write_text(graph)
        command = [HERE.parents[1] / "build/bin/foldc", "compile", source, "-o", compiled]
        subprocess.run([*command, "--target=cpu"], check=True, stdout=subprocess.DEVNULL)
        yield compiled.read_bytes()


def model_tables_seeds():
    for content in model_file_seeds():
        yield content[48 : 48 + int.from_bytes(content[16:24], "little")]


def tuning_seeds():
    choice = {"key": "gemm 8x8", "variant": "tile4", "device": "cpu", "microseconds": 1.5}
    yield json.dumps({"version": 1, "choices": [choice]}).encode()


def shape_flags_seeds():
    yield from (b"x:1,3", b"x=2x3\na:0:4,-1", b"!rate=16000\n!w=3,4", b"!a:0=true\n!x=1.5")


SEEDS = {
    "loader": loader_seeds,
    "external_data": external_data_seeds,
    "npy": npy_seeds,
    "model_file": model_file_seeds,
    "model_tables": model_tables_seeds,
    "tuning": tuning_seeds,
    "shape_flags": shape_flags_seeds,
}


def build():
    prefix = os.environ["CONDA_PREFIX"]
    if not (BUILD / "build.ninja").exists():
        options = [f"-DCMAKE_PREFIX_PATH={prefix}", f"-DCMAKE_CXX_COMPILER={prefix}/bin/clang++-22"]
        subprocess.run(["cmake", "-S", HERE, "-B", BUILD, "-G", "Ninja", *options], check=True)
    subprocess.run(["ninja", "-C", BUILD, "-j", os.environ.get("FOLDC_JOBS", "1")], check=True)


def fuzz(target, seconds):
    corpus = BUILD / target / "corpus"
    corpus.mkdir(parents=True, exist_ok=True)
    for index, seed in enumerate(SEEDS[target]()):
        (corpus / f"seed_{index}").write_bytes(seed)
    longest = max(LONGEST_INPUT, *(seed.stat().st_size for seed in corpus.glob("seed_*")))
    flags = [f"-max_total_time={seconds}", f"-max_len={longest}", "-timeout=20"]
    flags.append("-entropic=0")  # Its bookkeeping took a third of the loader's time.
    # Abseil's inline code poisons memory that its uninstrumented library never unpoisons.
    variables = {"FOLDC_FUZZ_TARGET": target, "ASAN_OPTIONS": "allow_user_poisoning=0"}
    log = corpus.parent / "log"
    with log.open("w") as output:
        done = subprocess.run(
            [BUILD / "fuzz", corpus, *flags],
            cwd=corpus.parent,
            env=os.environ | variables,
            stderr=output,
            check=False,
        )
    last = log.read_text(errors="replace").splitlines()[-1]
    print(f"{target}: {last if done.returncode == 0 else f'a finding, see {log}'}", flush=True)
    return done.returncode == 0


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("targets", nargs="*", metavar="TARGET", help=", ".join(SEEDS))
    parser.add_argument("--seconds", type=int, default=900, help="for each target")
    options = parser.parse_args()
    if unknown := set(options.targets) - set(SEEDS):
        parser.error(f"no such target: {', '.join(sorted(unknown))}")
    build()
    results = [fuzz(target, options.seconds) for target in options.targets or SEEDS]
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
