"""The archive, the wheel and pip from git each work outside the checkout."""

import re
import zipfile
from pathlib import Path

import pytest
from harness import (
    ROOT,
    assert_matches,
    input_flags,
    random_inputs,
    read_outputs,
    reference,
    run,
    write_model,
)
from packages import (
    ENVIRONMENT,
    IN_TURN,
    made,
    make_python,
    outside_variables,
    system_opencl,
    unpack_archive,
)

pytestmark = IN_TURN
EXAMPLE = (ROOT / "examples/concat/tokens.onnxtxt").read_text()
BOTH_ROUTES = """
import foldc, onnxruntime as ort
ort.register_execution_provider_library(foldc.get_ep_name(), foldc.get_library_path())
options = ort.SessionOptions()
options.add_session_config_entry("session.disable_cpu_ep_fallback", "1")
devices = [d for d in ort.get_ep_devices() if d.ep_name == foldc.get_ep_name()]
options.add_provider_for_devices(devices, {})
for start in (foldc.InferenceSession, ort.InferenceSession):
    print(start("neg.onnx", options).run(None, {"x": [[1.0, 2.0]]})[0])
"""


def check_program(program, folder):
    """Optimises, compiles and runs a model, with nothing of the checkout in reach of the loader."""
    outside = {"env": outside_variables(system_opencl(folder / "opencl")), "cwd": folder}
    model = write_model(folder / "tokens.onnx", EXAMPLE)
    feed = random_inputs(model)
    expected = reference(model, feed)
    run(program, "optimize", model, "-o", "folded.onnx", **outside)
    assert_matches(reference(folder / "folded.onnx", feed), expected)
    run(program, "compile", "folded.onnx", "-o", "runner", **outside)
    assert "foldc::folded" in (folder / "runner/folded.h").read_text()
    run(program, "run", "folded.onnx", *input_flags(feed, folder), "-o", "out", **outside)
    assert_matches(read_outputs(folder / "out"), expected)


def check_self_contained(binary):
    libraries = [Path(path) for path in re.findall(r"=> (.*) \(", run("ldd", binary).stdout)]
    assert libraries
    search_path = re.search(r"R(?:UN)?PATH +(.*)", run("objdump", "-p", binary).stdout)[1]
    assert re.fullmatch(r"\$ORIGIN[^:]*", search_path)
    for library in libraries:
        assert not library.is_relative_to(ROOT)
        assert not library.is_relative_to(ENVIRONMENT)


def check_runtime_library(prefix, folder):
    """Both libraries need only the C library and show no C++, and a C program runs a model."""
    for name, prefixes in (
        ("libfoldc_runtime.so.1", ("foldcrt_",)),
        ("libfoldc_onnxruntime.so", ("CreateEpFactories", "ReleaseEpFactory")),
    ):
        library = prefix / "lib" / name
        needed = re.findall(r"NEEDED +(\S+)", run("objdump", "-p", library).stdout)
        assert all(re.match(r"lib(c|m|dl|rt|pthread)\.so|ld-linux", each) for each in needed), (
            needed
        )
        exported = run("nm", "-Dj", "--defined-only", library).stdout.split()
        assert exported
        assert all(symbol.startswith(prefixes) for symbol in exported), exported
    project, build = ROOT / "tests/e2e/projects/runtime", folder / "uses_runtime"
    run("cmake", "-S", project, "-B", build, "-G", "Ninja", f"-DCMAKE_PREFIX_PATH={prefix}")
    run("cmake", "--build", build)
    model = write_model(folder / "neg.onnx", "g (float[n,2] x) => (float[n,2] y) { y = Neg(x) }")
    run(prefix / "bin/foldc", "compile", model, "-o", folder / "neg.foldc")
    variables = outside_variables(folder / "opencl") | {"FOLDC_PROGRAM": ""}
    for source in (model, folder / "neg.foldc"):
        assert run(build / "app", source, env=variables).stdout.splitlines() == [
            "x -> y",
            "there is no call whose outputs could be read",
            'input "x" has 8 bytes, but its shape needs 24',
            "[3,2] -1 -6",
        ]


def check_notices(text):
    for package in ("libonnx", "libprotobuf", "libabseil", "libstdcxx", "cli11", "eigen", "dagre"):
        (notice,) = (part for part in text.split("=" * 79 + "\n") if part.startswith(package))
        assert len(notice) > 1000, f"{package} has no licence text"


def check_python_package(scripts, folder):
    check_program(scripts / "foldc", folder)
    code = (
        "import onnx, onnxruntime, foldc\n"
        "model, ok = foldc.simplify(onnx.load('tokens.onnx'), check_n=1)\n"
        "assert ok and 'Neg' not in [node.op_type for node in model.graph.node]\n"
        "print(foldc.__version__, foldc.program_path())"
    )
    version, program = run(scripts / "python", "-c", code, cwd=folder).stdout.split()
    assert run(program, "--version").stdout == f"foldc {version}\n"
    assert Path(program).is_relative_to(folder)
    check_self_contained(program)
    check_runtime_library(Path(program).parents[1], folder)
    variables = outside_variables(folder / "opencl")
    both = run(scripts / "python", "-c", BOTH_ROUTES, cwd=folder, env=variables).stdout
    assert both == "[[-1. -2.]]\n" * 2


def test_archive(tmp_path):
    prefix = unpack_archive(tmp_path / "a folder")
    check_program(prefix / "bin/foldc", tmp_path)
    check_self_contained(prefix / "bin/foldc")
    check_self_contained(prefix / "lib/libfoldc.so")
    check_runtime_library(prefix, tmp_path)
    check_notices((prefix / "share/doc/foldc/THIRD_PARTY_NOTICES").read_text())
    assert not list(prefix.rglob("libOpenCL*"))


def test_wheel(tmp_path):
    scripts = make_python(tmp_path / "python")
    run(scripts / "pip", "install", "--no-index", made("wheel"))
    check_python_package(scripts, tmp_path)
    with zipfile.ZipFile(made("wheel")) as wheel:
        (notices,) = (name for name in wheel.namelist() if name.endswith("THIRD_PARTY_NOTICES"))
        check_notices(wheel.read(notices).decode())


@pytest.mark.slow
def test_pip_install_from_git(tmp_path):
    """Builds the last commit in a clone, which pip deletes afterwards."""
    scripts = make_python(tmp_path / "python")
    commit = run("git", "-C", ROOT, "rev-parse", "HEAD").stdout.strip()
    variables = {"FOLDC_ENVIRONMENT": ENVIRONMENT}
    run(scripts / "pip", "install", f"git+{ROOT.as_uri()}@{commit}", env=variables, timeout=3600)
    check_python_package(scripts, tmp_path)
