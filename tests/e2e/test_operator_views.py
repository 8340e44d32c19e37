"""Seeded attributes, to check the one place where foldc reads them against ONNX Runtime."""

import numpy as np
import pytest
from harness import mismatch
from seeded_cases import Cases

TRANSFORMS = ["half_pixel", "pytorch_half_pixel", "align_corners", "asymmetric"]
ROUNDINGS = ["round_prefer_floor", "round_prefer_ceil", "floor", "ceil"]


def image(cases, rank):
    return cases.input("float32", [1, 2, *cases.draw(5, 9, rank)])


def padding(cases, kernel):
    mode = cases.pick("NOTSET", "NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER")
    if mode != "NOTSET":
        return {"auto_pad": mode}
    pads = [cases.draw(0, size - 1) for size in kernel * 2]
    return {"pads": pads, "dilations": cases.draw(1, 2, len(kernel))}


def pool(cases):
    kernel = cases.draw(2, 3, cases.draw(1, 3))
    attributes = padding(cases, kernel) | {"strides": [cases.draw(1, size) for size in kernel]}
    if "pads" in attributes:
        attributes["ceil_mode"] = cases.draw(0, 1)
    op = cases.pick("MaxPool", "AveragePool", "LpPool")
    if op == "AveragePool":
        attributes["count_include_pad"] = cases.draw(0, 1)
    return cases.node(op, image(cases, len(kernel)), kernel_shape=kernel, **attributes)


def conv_transpose(cases):
    kernel = cases.draw(1, 4, cases.draw(1, 2))
    strides = cases.draw(1, 3, len(kernel))
    return cases.node(
        "ConvTranspose",
        image(cases, len(kernel)),
        cases.input("float32", [2, 3, *kernel]),
        group=cases.draw(1, 2),
        strides=strides,
        output_padding=[cases.draw(0, stride - 1) for stride in strides],
        **padding(cases, kernel),
    )


def resize(cases):
    scales = np.float32([1, 1, *(cases.pick(0.5, 0.7, 1, 1.5, 2, 3) for _ in range(2))])
    sizes = [1, 2, *cases.draw(1, 14, 2)]
    target = cases.pick([cases.constant(scales)], ["", cases.constant(sizes)])
    return cases.node(
        "Resize",
        image(cases, 2),
        "",
        *target,
        mode=cases.pick("nearest", "nearest", "linear", "cubic"),
        nearest_mode=cases.pick(*ROUNDINGS),
        coordinate_transformation_mode=cases.pick(*TRANSFORMS),
    )


def strided_slice(cases):
    bounds = [cases.constant(cases.draw(-12, 12, 2)) for _ in range(2)]
    steps = cases.constant([cases.pick(-3, -1, 1, 2) for _ in range(2)])
    return cases.node("Slice", image(cases, 2), *bounds, cases.constant([-1, 2]), steps)


@pytest.mark.parametrize(
    ("make", "opset"),
    [(pool, 19), (conv_transpose, 17), (resize, 13), (resize, 18), (strided_slice, 17)],
)
def test_attributes_mean_what_they_do_in_onnx_runtime(tmp_path, make, opset):
    cases = Cases(opset, opset)
    for _ in range(150):
        cases.output(make(cases))
    results = zip(cases.graph.node, *cases.results(tmp_path, "--device=cpu"), strict=True)
    faults = [f"{node}{fault}" for node, got, want in results if (fault := mismatch(got, want))]
    assert not faults, f"{len(faults)} differ, such as\n{faults[0]}"
