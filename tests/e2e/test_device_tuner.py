"""`compile --tuner`: a runner that checks, times and tunes itself where there is no foldc."""

import json

import pytest
from harness import foldc, run, write_model
from runners import build_faulty_opencl, build_runner, with_weights

NETWORK = """g (float[1,16,24,24] x) => (float[1,40,24,24] y) {
    a = Conv<pads=[1,1,1,1]>(x, u)  r = Relu(a)  y = Conv(r, v) }"""


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tuner")
    model = write_model(
        folder / "m.onnx", with_weights(NETWORK, u=(32, 16, 3, 3), v=(40, 32, 1, 1))
    )
    return model, build_runner(model, folder, "--target=mali", "--tuner", "--tuner-rounds=2")


def test_compile_reads_the_file_that_a_runner_writes(built, tmp_path):
    model, program = built
    tuning = tmp_path / "tuning.json"
    report = run(program, "--tune", tuning).stdout
    assert "matches its reference" in report
    assert "round 3: timed 2 kernels" in report
    assert "us  in all" in report
    choices = json.loads(tuning.read_text())["choices"]
    flags = ["--target=mali", "--tuning", tuning, "--format=json"]
    steps = json.loads(foldc("inspect", model, *flags).stdout)["plan"]["steps"]
    assert len(choices) == 2
    for choice in choices:
        assert any(choice["variant"] in step["label"] for step in steps)


def test_a_wrong_result_is_named_and_nothing_is_written(built, tmp_path):
    env = {"LD_PRELOAD": build_faulty_opencl(tmp_path), "OPENCL_FAULTS": "always_idle"}
    done = run(built[1], "--tune", tmp_path / "tuning.json", env=env, status=1)
    assert 'output "y" is wrong' in done.stderr
    assert not (tmp_path / "tuning.json").exists()
