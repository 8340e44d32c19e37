import pytest
from halves import check_halves, converted, generate_for_halves, on_opencl

FORMS = (("--target=cpu",), ("--target=gpu",), ("--target=gpu", "--storage=image"))


@pytest.mark.parametrize(
    "seeds", [range(80), pytest.param(range(80, 3000), marks=pytest.mark.slow)]
)
def test_converted_graphs_match_onnx_runtime(seeds):
    for seed in seeds:
        check_halves(generate_for_halves(seed), converted)


@pytest.mark.parametrize("seeds", [range(3), pytest.param(range(3, 300), marks=pytest.mark.slow)])
def test_fp16_kernels_match_onnx_runtime(seeds):
    for seed in seeds:
        check_halves(generate_for_halves(seed), on_opencl, *FORMS[seed % len(FORMS)])
