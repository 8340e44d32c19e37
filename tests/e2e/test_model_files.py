"""Models as files: external data, other formats, and writing that fails or is cut short."""

import ctypes
import gzip
import io
import os
import pickle
import resource
import tarfile
import zipfile

import numpy as np
import onnx
import pytest
from harness import (
    FOLDC,
    assert_matches,
    foldc,
    parse_model,
    random_inputs,
    reference,
    required_program,
    run,
    write_model,
)

X = {"x": np.zeros(4096, np.float32)}


def weighted(value):
    """A model whose output is `value` everywhere when it is given X."""
    model = parse_model("g (float[4096] x) => (float[4096] y) { y = Add(x, w) }")
    model.graph.initializer.append(onnx.numpy_helper.from_array(X["x"] + value, "w"))
    return model


def save_with_data(model, path, location):
    path.parent.mkdir(parents=True, exist_ok=True)
    onnx.save(model, path, save_as_external_data=True, location=location)
    return path


def point_data_at(path, location):
    model = onnx.load(path, load_external_data=False)
    model.graph.initializer[0].external_data[0].value = location
    path.write_bytes(model.SerializeToString())


def names_in(folder):
    return sorted(path.name for path in folder.iterdir())


def value_of(path):
    (values,) = np.unique(reference(path, X)[0])
    return values


def test_writing_over_the_input_and_its_data(tmp_path):
    path = save_with_data(weighted(2), tmp_path / "mödel 模型.onnx", "mödel 模型.onnx.data")
    foldc("optimize", path, "-o", path, "--external-data")
    assert value_of(path) == 2
    assert len(list(tmp_path.iterdir())) == 2


def test_the_inputs_data_is_spared_when_it_has_the_outputs_name(tmp_path):
    source = save_with_data(weighted(2), tmp_path / "in.onnx", "out.onnx.data")
    before = (tmp_path / "out.onnx.data").stat().st_ino
    foldc("optimize", source, "-o", tmp_path / "out.onnx", "--save-as-external-data")
    assert (tmp_path / "out.onnx.data").stat().st_ino == before
    assert value_of(tmp_path / "out.onnx") == 2


def test_a_hugging_face_cache_opens(tmp_path):
    blobs, snapshot = tmp_path / "blobs", tmp_path / "snapshots/main/onnx"
    save_with_data(weighted(3), blobs / "1a", "2b")
    point_data_at(blobs / "1a", "model.onnx_data")
    snapshot.mkdir(parents=True)
    (snapshot / "model.onnx").symlink_to("../../../blobs/1a")
    (snapshot / "model.onnx_data").symlink_to("../../../blobs/2b")
    foldc("optimize", snapshot / "model.onnx", "-o", tmp_path / "out.onnx")
    assert value_of(tmp_path / "out.onnx") == 3


@pytest.mark.parametrize("location", ["{outside}", "../outside", "sub/../../outside", "link"])
def test_external_data_stays_in_the_folder(tmp_path, location):
    path = save_with_data(weighted(1), tmp_path / "folder/m.onnx", "data")
    outside = (tmp_path / "folder/data").rename(tmp_path / "outside")
    (tmp_path / "folder/link").symlink_to(outside)
    point_data_at(path, location.format(outside=outside))
    assert "outside the model's folder" in foldc("optimize", path, status=1).stderr


def test_short_or_missing_data_names_the_tensor(tmp_path):
    path = save_with_data(weighted(1), tmp_path / "m.onnx", "data")
    os.truncate(tmp_path / "data", 100)
    assert 'tensor "w"' in foldc("optimize", path, status=1).stderr
    (tmp_path / "data").unlink()
    assert 'cannot open its external data "data"' in foldc("optimize", path, status=1).stderr


def zipped(member):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        archive.writestr(member, "x")
    return content.getvalue()


OTHER_FORMATS = {
    "Git LFS pointer": b"version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 9\n",
    "HTML": b"\n<!DOCTYPE html><html></html>",
    "ZIP archive": zipped("model.onnx"),
    "PyTorch checkpoint": zipped("archive/data.pkl"),
    "pickle": pickle.dumps({}, protocol=4),
    "gzip archive": gzip.compress(b"x", mtime=0),
    "tar archive": tarfile.TarInfo("model.onnx").tobuf(),
    "TensorFlow model": b"\n\x10\n\x01x\x12\x0bPlaceholder",
    "TensorFlow Lite": b"\x1c\0\0\0TFL3\0\0",
    "empty file": b"",
    "truncated": weighted(1).SerializeToString()[:5000],
}


@pytest.mark.parametrize("what", OTHER_FORMATS)
def test_other_formats_are_named(tmp_path, what):
    (tmp_path / "m.onnx").write_bytes(OTHER_FORMATS[what])
    done = foldc("optimize", "m.onnx", "-o", "out.onnx", status=1, cwd=tmp_path)
    assert what in done.stderr
    assert "remedy" in done.stderr
    assert not (tmp_path / "out.onnx").exists()


@pytest.mark.parametrize(("start", "newline"), [("", "\n"), ("\ufeff", "\r\n")])
def test_text_syntax_opens(tmp_path, start, newline):
    text = start + onnx.printer.to_text(weighted(2)).replace("\n", newline)
    (tmp_path / "m.onnxtxt").write_bytes(text.encode())
    foldc("optimize", tmp_path / "m.onnxtxt", "-o", tmp_path / "out.onnx")
    assert value_of(tmp_path / "out.onnx") == 2


@pytest.mark.parametrize("flags", [[], ["--external-data"]])
def test_a_full_disk_leaves_the_earlier_output(tmp_path, flags):
    def limit_file_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (8000, 8000))

    target = save_with_data(weighted(1), tmp_path / "out/m.onnx", "m.onnx.data")
    onnx.save(weighted(2), tmp_path / "in.onnx")
    done = foldc(
        "optimize", tmp_path / "in.onnx", target, *flags, status=1, preexec_fn=limit_file_size
    )
    assert "ulimit -f" in done.stderr
    assert value_of(target) == 1
    assert len(list(target.parent.iterdir())) == 2


def test_a_missing_folder_is_an_error(tmp_path):
    onnx.save(weighted(2), tmp_path / "in.onnx")
    done = foldc("optimize", tmp_path / "in.onnx", tmp_path / "none/out.onnx", status=1)
    assert "none/out.onnx" in done.stderr


def test_an_unwritable_folder_leaves_the_earlier_output(tmp_path):
    def obey_permissions_even_as_root():
        pr_capbset_drop, cap_dac_override = 24, 1
        ctypes.CDLL(None).prctl(pr_capbset_drop, cap_dac_override, 0, 0, 0)

    target = save_with_data(weighted(1), tmp_path / "out/m.onnx", "m.onnx.data")
    onnx.save(weighted(2), tmp_path / "in.onnx")
    target.parent.chmod(0o555)
    options = {"status": None, "preexec_fn": obey_permissions_even_as_root}
    if run("test", "-w", target.parent, **options).returncode == 0:
        pytest.skip("this user may write anywhere")
    done = foldc("optimize", tmp_path / "in.onnx", target, "--external-data", **options)
    assert done.returncode == 1
    assert "Permission denied" in done.stderr
    assert value_of(target) == 1


KILL_AT_RENAME = """
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
int renameat(int, const char*, int, const char*);
int rename(const char* from, const char* to) {
  static int count;
  if (++count == atoi(getenv("FATAL_RENAME"))) raise(SIGKILL);
  return renameat(AT_FDCWD, from, AT_FDCWD, to);
}"""


def test_a_kill_at_any_step_leaves_a_model_with_its_own_data(tmp_path):
    shim = tmp_path / "shim.so"
    run(required_program("gcc"), "-shared", "-fPIC", "-xc", "-", "-o", shim, input=KILL_AT_RENAME)
    # The new weight lies at another offset, so that neither model works with the other's data.
    newer = parse_model("g (float[4096] x) => (float[4096] y) { t = Max(x, v)   y = Add(t, w) }")
    for name, value in (("v", -1), ("w", 2)):
        newer.graph.initializer.append(onnx.numpy_helper.from_array(X["x"] + value, name))
    onnx.save(newer, tmp_path / "in.onnx")
    outcomes = []
    for step in range(1, 5):
        target = save_with_data(weighted(1), tmp_path / f"{step}/m.onnx", "m.onnx.data")
        command = [FOLDC, "optimize", tmp_path / "in.onnx", target, "--external-data"]
        done = run(*command, status=None, env={"LD_PRELOAD": shim, "FATAL_RENAME": step})
        outcomes.append((done.returncode, value_of(target)))
        # Another output in the folder leaves the pair whole, and the same one clears all away.
        foldc("optimize", tmp_path / "in.onnx", target.with_name("other.onnx"))
        assert value_of(target) == outcomes[-1][1]
        run(*command)
        assert names_in(target.parent) == ["m.onnx", "m.onnx.data", "other.onnx"]
    assert outcomes == [(-9, 1), (-9, 2), (-9, 2), (0, 2)]


def test_an_onnxtxt_output_is_text_that_loses_nothing(tmp_path):
    model = parse_model(
        "g (float[64] x) => (float[64] y) { a = Mul(x, w)  y = Elu<alpha=0.12345678>(a) }"
    )
    weights = np.random.default_rng(0).standard_normal(64).astype(np.float32)
    model.graph.initializer.append(onnx.numpy_helper.from_array(weights, "w"))
    model.graph.node[0].output[0] = model.graph.node[1].input[0] = '/layer.0/"odd" name'
    foldc("optimize", write_model(tmp_path / "m.onnx", model), "-o", tmp_path / "out.onnxtxt")
    foldc("optimize", tmp_path / "out.onnxtxt", "-o", tmp_path / "back.onnx")
    feed = random_inputs(model)
    for copy in (parse_model((tmp_path / "out.onnxtxt").read_text()), tmp_path / "back.onnx"):
        assert_matches(reference(copy, feed), reference(model, feed), tolerance=0)


def test_text_keeps_the_bits_of_every_element_type(tmp_path):
    model = parse_model("g (float[1] x) => (float[1] y) { y = Neg(x) }", opset=25)
    values = np.array([1, 0.1234567890123456, 100, -2, 0.5])
    for number in set(onnx.TensorProto.DataType.values()) - {0, onnx.TensorProto.STRING}:
        with np.errstate(invalid="ignore"):
            array = values.astype(onnx.helper.tensor_dtype_to_np_dtype(number))
        model.graph.initializer.append(onnx.numpy_helper.from_array(array, f"w{number}"))
        model.graph.output.append(onnx.helper.make_tensor_value_info(f"w{number}", number, [5]))
    foldc("optimize", write_model(tmp_path / "m.onnx", model), "-o", tmp_path / "out.onnxtxt")
    foldc("optimize", tmp_path / "out.onnxtxt", "-o", tmp_path / "back.onnx")
    expected, actual = (
        {tensor.name: onnx.numpy_helper.to_array(tensor).tobytes() for tensor in graph.initializer}
        for graph in (model.graph, onnx.load(tmp_path / "back.onnx").graph)
    )
    assert actual == expected
