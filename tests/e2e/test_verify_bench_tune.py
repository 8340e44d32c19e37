"""The commands that check and time a model on a device."""

import json

import numpy as np
import onnx
import pytest
from harness import (
    REDUCED_PRECISION,
    assert_matches,
    foldc,
    foldc_run,
    input_flags,
    random_inputs,
    read_outputs,
    reference,
    write_model,
)
from runners import build_faulty_opencl, small_network, with_weights


@pytest.fixture
def net(tmp_path):
    return write_model(tmp_path / "net.onnx", small_network())


def test_verify_checks_the_optimiser_and_the_device(net):
    done = foldc("verify", net)
    assert "the optimised model matches" in done.stdout
    assert "OpenCL in fp32" in done.stdout
    assert "taken as float[1,8,12,12]" in done.stderr


def test_verify_tells_two_models_apart(net, tmp_path):
    foldc("verify", net, net)
    other = small_network()
    other.graph.node[1].op_type = "Abs"
    path = write_model(tmp_path / "other.onnx", other)
    assert "DIFFERS" in foldc("verify", net, path, status=1).stdout
    foldc("verify", net, path, "--tolerance", "100")


def test_verify_draws_indices_from_the_whole_table(tmp_path):
    text = "g (int64[1,64] ids) => (float[1,64,4] y) { y = Gather(table, ids) }"
    model = with_weights(text, table=(50, 4))
    path = write_model(tmp_path / "a.onnx", model)
    foldc("verify", path)
    table = onnx.numpy_helper.to_array(model.graph.initializer[0]).copy()
    table[40:] = 0
    model.graph.initializer[0].raw_data = table.tobytes()
    foldc("verify", path, write_model(tmp_path / "b.onnx", model), status=1)


def test_verify_names_the_node_where_fp16_fails(tmp_path):
    text = """g (float[128,16] x) => (float[128,16] y) <float offset = {60}, float faint = {0.02}> {
        [first] a = MatMul(x, u)
        t = Tanh(a)
        f = Mul(t, faint)
        [shift] b = Add(f, offset)
        [cancel] c = MatMul(b, v)
        [last] y = MatMul(c, u)
    }"""
    model = with_weights(text, u=(16, 16))
    # Each column subtracts two elements, which fp16 cannot tell apart near 60.
    differences = [(i == j) - (i == (j + 1) % 16) for i in range(16) for j in range(16)]
    model.graph.initializer.append(onnx.helper.make_tensor("v", 1, [16, 16], differences))
    path = write_model(tmp_path / "m.onnx", model)
    assert 'first at node "cancel"' in foldc("verify", path, "--precision=fp16", status=1).stderr


def test_bench_reports_the_run_whose_outputs_it_writes(net, tmp_path):
    feed = random_inputs(net, {"x": [2, 8, 12, 12]})
    flags = [*input_flags(feed, tmp_path), "--runs=7", "--seconds=0", "-o", tmp_path]
    report = json.loads(foldc("bench", net, *flags, "--json", "--profile").stdout)
    assert_matches(read_outputs(tmp_path), reference(net, feed))
    assert report["device"] in foldc("devices").stdout
    assert report["runs"] == 7
    assert 0 < report["min_ms"] <= report["median_ms"] <= report["p90_ms"]
    assert report["copy_gb_per_s"] > 0
    assert report["fma_tflop_per_s"] > 0
    assert len(report["profile"]) == report["launches"]
    assert all(launch["microseconds"] > 0 for launch in report["profile"])
    assert {"c", "y"} <= {node for launch in report["profile"] for node in launch["nodes"]}
    assert "in host memory" in foldc("bench", net, *flags, "--host-memory").stdout


def test_tuning_is_merged_and_then_used(net, tmp_path):
    path = tmp_path / "tuning.json"
    earlier = {"key": "another kernel", "variant": "x", "device": "", "microseconds": 1}
    path.write_text(json.dumps({"version": 1, "choices": [earlier], "from_the_future": 1}))
    assert (
        "0 variants dropped" in foldc("tune", net, "-o", path, "--rounds=2", "--target=gpu").stdout
    )
    choices = json.loads(path.read_text())["choices"]
    assert earlier in choices
    assert len(choices) > 1
    feed = random_inputs(net, {"x": [1, 8, 12, 12]})
    assert_matches(
        foldc_run(net, feed, tmp_path, "--target=gpu", "--tuning", path), reference(net, feed)
    )


@pytest.mark.parametrize(
    "variant",
    [
        "256x32 warps 4x1x1 chunks 4 stages 2",  # Far from the best, as after a change of ranking.
        "64x64 grouped warps 4x2x2 chunks 16 stages 2",
    ],
)
def test_a_stored_variant_holds_whatever_its_rank(tmp_path, variant):
    text = "g (float[5,200] a, float[200,24] b) => (float[5,24] y) { y = MatMul(a, b) }"
    model = write_model(tmp_path / "m.onnx", text)
    choice = {"key": "nvidia mma_fp16 b1 m5 n24 k200 run8 out4", "variant": variant}
    (tmp_path / "t.json").write_text(json.dumps({"version": 1, "choices": [choice]}))
    flags = ["--target=hopper", "--precision=fp16", "--tuning", tmp_path / "t.json"]
    foldc("compile", model, *flags, "-o", tmp_path / "runner")
    assert any(variant in path.read_text() for path in (tmp_path / "runner").glob("*.cc"))
    feed = random_inputs(model)
    outputs = foldc_run(model, feed, tmp_path, *flags)
    assert_matches(outputs, reference(model, feed), REDUCED_PRECISION)


def test_each_choice_that_the_first_release_tuned_applies(tmp_path):
    text = """g (float[1,16,20,20] x) => (float[1,10] y) {
      a = Conv<pads = [1, 1, 1, 1]>(x, w)  b = Relu(a)  c = Conv(b, v)
      d = GlobalAveragePool(c)  e = Flatten(d)  y = MatMul(e, u) }"""
    model = onnx.parser.parse_model(f'<ir_version: 8, opset_import: ["": 17]> {text}')
    for name, shape in {"w": (32, 16, 3, 3), "v": (64, 32, 1, 1), "u": (64, 10)}.items():
        model.graph.initializer.append(onnx.numpy_helper.from_array(np.ones(shape, "f"), name))
    onnx.save(model, tmp_path / "m.onnx")
    tuned = {
        "gpu gemm b1 m400 n32 k3x3x16 run1 out4": "16x32x64 each 4x4 slices 4",
        "gpu gemm b1 m400 n64 k32 run8 out4": "32x16x32 each 4x4 slices 4",
        "gpu gemm b1 m1 n10 k64 run8 out4": "4x16x64 each 4x4 slices 16",
    }
    choices = [{"key": key, "variant": variant} for key, variant in tuned.items()]
    (tmp_path / "t.json").write_text(json.dumps({"version": 1, "choices": choices}))
    flags = ["--format=json", "--target=gpu", "--tuning=t.json"]
    report = foldc("inspect", "m.onnx", *flags, cwd=tmp_path).stdout
    for key, variant in tuned.items():
        assert f"({key}; {variant})" in report


@pytest.mark.parametrize(
    ("fault", "cause"), [("late_build", "CL_BUILD_PROGRAM_FAILURE"), ("late_idleness", "is wrong")]
)
def test_a_faulty_variant_is_dropped_and_named(net, tmp_path, fault, cause):
    env = {"LD_PRELOAD": build_faulty_opencl(tmp_path), "OPENCL_FAULTS": fault}
    done = foldc("tune", net, "-o", tmp_path / "t.json", "--rounds=1", "--target=gpu", env=env)
    assert " 0 improved" in done.stdout
    assert "dropped variant" in done.stderr
    assert cause in done.stderr


def test_pinning_one_input_pins_the_others(tmp_path):
    text = "g (float[n,m] a, float[n,m] b) => (float[n,m] y) { y = Add(a, b) }"
    model = write_model(tmp_path / "m.onnx", text)
    assert "is taken as" not in foldc("verify", model, "--input-shape=a:3,5", "--device=cpu").stderr
    assert '"b" is taken as float[1,' in foldc("verify", model, "--device=cpu").stderr


@pytest.mark.parametrize(
    ("content", "cause"),
    [('{"version": 2}', "version 2"), ("{}", "no version"), ("notes", "not a tuning file")],
)
def test_a_foreign_file_is_neither_read_nor_replaced(net, tmp_path, content, cause):
    path = tmp_path / "tuning.json"
    path.write_text(content)
    assert cause in foldc("bench", net, "--tuning", path, status=1).stderr
    assert cause in foldc("tune", net, "-o", path, status=1).stderr
    assert path.read_text() == content
