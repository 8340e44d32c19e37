"""Runs the foldc program, and passes models and arrays to it as files."""

from __future__ import annotations

import os
import shutil
import subprocess
import tempfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from typing import TypeAlias

    from onnx import ModelProto

    StrPath: TypeAlias = str | os.PathLike[str]
    Model: TypeAlias = StrPath | ModelProto
    Shapes: TypeAlias = Mapping[str, Sequence[int]]
    Dims: TypeAlias = Mapping[str, int | tuple[int, int, int]]
    State: TypeAlias = str | Mapping[str, str] | Sequence[str]


class FoldcError(RuntimeError):
    """foldc refused the model or the request. The message has the cause and the remedy."""


class UsageError(FoldcError):
    """The arguments are at fault, not the model."""


class InvalidArgument(UsageError, ValueError):
    """A session was given a wrong name, type, shape or option."""


def program_path() -> Path:
    """The foldc program: the one in this package, unless $FOLDC_PROGRAM names another."""
    return Path(os.environ.get("FOLDC_PROGRAM") or Path(__file__).parent / "_native/bin/foldc")


def install_prefix() -> Path:
    """The folder of the program's bin/ and of the libraries' lib/, for CMAKE_PREFIX_PATH."""
    return Path(shutil.which(program_path()) or program_path()).resolve().parents[1]


def run(*arguments: StrPath) -> str:
    """Returns what the program printed as its result."""
    done = subprocess.run(
        [program_path(), *arguments], capture_output=True, errors="replace", check=False
    )
    if done.returncode != 0:
        message = done.stderr.strip().removeprefix("error: ")
        error = UsageError if done.returncode == 2 else FoldcError
        raise error(message or f"foldc ended with status {done.returncode}")
    return done.stdout


def flags(name: str, values: Iterable[object] | None) -> list[str]:
    """One flag for each value, so that none can be taken for a flag. A string is one value."""
    return [f"{name}={value}" for value in ([values] if isinstance(values, str) else values or ())]


def flag(name: str, value: object) -> list[str]:
    """Nothing for None and False, and a bare flag for True."""
    if value is None or value is False:
        return []
    return [name] if value is True else [f"{name}={value}"]


def shape_flags(name: str, shapes: Shapes | None) -> list[str]:
    """An empty name, or None as onnxsim has it, stands for the only input."""
    specs = ((f"{port}:" if port else "", dims) for port, dims in (shapes or {}).items())
    return flags(name, [port + ",".join(map(str, dims)) for port, dims in specs])


def dim_flags(dims: Dims | None) -> list[str]:
    """Each name has a size, or its least, typical and greatest."""
    ranges = {n: s if isinstance(s, Sequence) else [s] for n, s in (dims or {}).items()}
    return flags("--dim", [f"{name}={':'.join(map(str, sizes))}" for name, sizes in ranges.items()])


def state_flags(state: State | None) -> list[str]:
    """From "auto", from texts "INPUT=OUTPUT", or from each input's output."""
    if isinstance(state, Mapping):
        state = [f"{source}={target}" for source, target in state.items()]
    return flags("--state", state)


class Scratch:
    """A folder for the files of one call."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.array_count = 0

    def model_file(self, model: Model, name: str = "model") -> Path:
        if isinstance(model, str | os.PathLike):
            return Path(model).absolute()
        import onnx

        if not isinstance(model, onnx.ModelProto):
            raise TypeError(f"expected a path or an onnx.ModelProto, not {type(model).__name__}")
        path = self.folder / f"{name}.onnx"
        _save(model, path)
        return path

    def array_flags(self, name: str, arrays: Mapping[str, Any] | None) -> list[str]:
        """Plain numbers and lists of them go as text, and so take the input's element type."""
        values = []
        for port, array in (arrays or {}).items():
            numbers = array if isinstance(array, list | tuple) else [array]
            if numbers and all(type(number) in (int, float, bool) for number in numbers):
                values.append(f"{port}={','.join(str(+number) for number in numbers)}")
                continue
            import numpy

            self.array_count += 1
            path = self.folder / f"array_{self.array_count}.npy"
            numpy.save(path, numpy.asarray(array), allow_pickle=False)
            values.append(f"{port}={path}")
        return flags(name, values)


def _save(model: ModelProto, path: Path) -> None:
    import onnx
    from google.protobuf.message import EncodeError  # type: ignore[import-untyped,unused-ignore]

    try:
        content = model.SerializeToString()
        if len(content) <= onnx.checker.MAXIMUM_PROTOBUF:
            path.write_bytes(content)
            return
        del content
    except (EncodeError, ValueError):  # How protobuf's implementations refuse 2 GB.
        pass
    copy = onnx.ModelProto()  # Saving external data strips the model that is saved.
    copy.CopyFrom(model)
    data = f"{path.stem}.data"
    onnx.save(copy, path, save_as_external_data=True, location=data, convert_attribute=True)


@contextmanager
def scratch() -> Iterator[Scratch]:
    with tempfile.TemporaryDirectory(prefix="foldc-") as folder:
        yield Scratch(Path(folder))


def optimized(
    files: Scratch, source: Path, arguments: Sequence[str], keep_at: StrPath | None = None
) -> ModelProto:
    """The result of `foldc optimize`, in memory."""
    import onnx

    target = Path(keep_at).absolute() if keep_at else files.folder / "optimized.onnx"
    run("optimize", source, target, *arguments)  # A number of checks may follow the output.
    return onnx.load(target)
