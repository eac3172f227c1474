"""Trained models."""

import contextlib
import glob
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, TypedDict, Unpack

import numpy as np

from . import _core, _tracing
from ._arguments import Path, encoded_path, optional_path, positive
from ._arrays import DTYPES
from ._compile import Step
from ._device import resolve
from ._tensor import Tensor, TensorLike
from .errors import ArgumentError
from .nn import Module
from .nn._built_in import Native
from .nn._parameter import BUFFER


@dataclass(frozen=True)
class Prediction:
    """A class, by its name and its index, and its probability for one image."""

    label: str
    probability: float
    index: int


@dataclass(frozen=True)
class Port:
    """An input or an output. type is the model's own: "f16", "i32", "bool". dtype stands for it."""

    name: str
    type: str
    dtype: np.dtype[Any]
    shape: tuple[int | None, ...] | None  # None where the model leaves it open.


@dataclass(frozen=True)
class ModelInfo:
    """What `Model.info` gives."""

    architecture: str
    weights_file: str | None
    preprocessing: str | None
    parameters: int
    image_shape: tuple[int, int, int]  # Zeros if it takes no images.
    classes: int  # 0 unless it is an image classifier.
    precision: str
    imported: bool
    inputs: tuple[Port, ...]
    outputs: tuple[Port, ...]


class Model:
    """What `load` gives. Any number of threads may run one at once."""

    def __init__(self, native: _core.Model) -> None:
        if not isinstance(native, _core.Model):
            raise TypeError("a Model comes from om.load or om.create")
        self._native = native
        self._module: Module | None = None
        self._info = self._describe()
        self._version = 0

    def __call__(self, *inputs: TensorLike, **named: TensorLike) -> Any:
        """Runs it on inputs in its own order, or by name. Gives its output, or a tuple of several.

        Inside a derivative or a compiled function it becomes a part of that.
        """
        _tracing.watch(self)
        run = self._native.apply if _core.is_recording() else self._native.run
        outputs = run(self._in_order(inputs, named) if named else inputs)
        return outputs[0] if len(outputs) == 1 else tuple(outputs)

    def __repr__(self) -> str:
        info = self._info
        return f"Model({info.architecture}, {info.parameters:,} parameters, {info.precision})"

    @property
    def info(self) -> ModelInfo:
        return self._info

    @property
    def labels(self) -> list[str]:
        """The names of a classifier's classes."""
        return [self._native.label(index) for index in range(self._info.classes)]

    @property
    def module(self) -> Module:
        """A float classifier from images [N, C, H, W] to logits, in evaluation mode at first.

        Training it changes what the model predicts, never its file.
        """
        if self._module is None:
            self._module = Native(self._native).eval()
        return self._module

    def classify(self, image: Path | bytes, top: int | None = None) -> list[Prediction]:
        """The likeliest classes of an image file, or of its bytes, best first: by default five."""
        count = min(5, self._info.classes) if top is None else top
        if isinstance(image, bytes | bytearray | memoryview):
            found = self._native.classify(bytes(image), False, count)
        else:
            path = encoded_path("image", image, "one image file's path or its bytes")
            found = self._native.classify(path, True, count)
        return [Prediction(*fields) for fields in found]

    def preprocess(self, path: Path) -> Tensor:
        """An image file as the network's input, [1, C, H, W]."""
        if isinstance(path, bytes) and b"\0" in path:  # As every image has, and no path.
            raise TypeError("path must be an image file's path: only classify takes its bytes")
        return self._native.preprocess(encoded_path("path", path, "an image file's path"))

    def profile(self, *inputs: TensorLike) -> list[Step]:
        """Runs once, and times each step. A first run is slower than later ones."""
        if len(inputs) != len(self._info.inputs):
            raise ArgumentError(f"the model has {len(self._info.inputs)} inputs, not {len(inputs)}")
        return [Step(*fields) for fields in self._native.profile(inputs)]

    def save(self, path: Path) -> None:
        """Writes a folder that `load` takes, with the weights as they are now.

        It replaces any model there; an int8 model replaces only another. In a training run's folder
        the report, the metrics and the checkpoint stay, and still describe the run's model.
        """
        self._native.write_to(encoded_path("path", path), False)

    def export(self, path: Path) -> None:
        """Writes one ONNX file. It replaces any file of that name but the model's own."""
        self._native.write_to(encoded_path("path", path), True)

    def _in_order(self, inputs: Sequence[TensorLike], named: dict[str, Any]) -> list[TensorLike]:
        rest = [port.name for port in self._info.inputs[len(inputs) :]]
        if named.keys() != set(rest):
            raise ArgumentError(f"the inputs that are left to name are {rest}, not {list(named)}")
        return [*inputs, *(named[name] for name in rest)]

    def _describe(self) -> ModelInfo:
        def port(is_output: bool, index: int) -> Port:
            name, declared, dtype, dims = self._native.port(is_output, index)
            lengths = np.frombuffer(dims or b"", np.int64)
            shape = tuple(int(each) if each >= 0 else None for each in lengths)
            return Port(name, declared, DTYPES[dtype], None if dims is None else shape)

        fields = self._native.describe()
        for side in ("inputs", "outputs"):
            fields[side] = tuple(port(side == "outputs", i) for i in range(fields[side]))
        return ModelInfo(**fields)

    def _fingerprint(self) -> Hashable:
        return self._version

    @contextlib.contextmanager
    def _frozen_as_its_module(self) -> Iterator[None]:
        """For a job that takes the library's own flags, and may change them or the last layer."""
        was = self.module.parameters()
        self._set_frozen({name for name, each in was.items() if not each.trainable})
        try:
            yield
        finally:
            self._set_frozen({name for name, each in was.items() if not each.trainable})

    def _set_frozen(self, names: set[str]) -> None:
        for name, _, kind, _ in self._native.parameters():
            if kind != BUFFER:
                self._native.freeze(glob.escape(name).replace("\\", "\\\\"), name in names)

    def _refresh(self) -> None:
        """After training, which may have replaced the last layer."""
        self._info = self._describe()
        self._version += 1
        if self._module is not None:
            Native.__init__(self._module, self._native)  # type: ignore[arg-type]


class ModelOptions(TypedDict, total=False):
    device: str | None
    threads: int | None
    precision: str | None
    size: int | None
    mean: Sequence[float] | None
    std: Sequence[float] | None
    labels: Path | None
    exif: bool


def _open(
    name: Path,
    seed: int | None,
    on_download: Callable[[str, int, int], object] | None,
    *,
    device: str | None = None,
    threads: int | None = None,
    precision: str | None = None,
    size: int | None = None,
    mean: Sequence[float] | None = None,
    std: Sequence[float] | None = None,
    labels: Path | None = None,
    exif: bool = True,
) -> Model:
    where = resolve(device, threads, precision)
    labels_file = optional_path("labels", labels, "the path of a file with a class name a line")
    recipe = labels_file, mean, std, positive("size", size), not exif
    source = encoded_path("the model's name", name, "a string or a path")
    return Model(_core.open_model(source, seed, where, *recipe, on_download))


def load(
    name: Path,
    *,
    on_download: Callable[[str, int, int], object] | None = None,
    **options: Unpack[ModelOptions],
) -> Model:
    """Loads a hub id such as "microsoft/resnet-50", a model folder, or a safetensors, ONNX or Keras
    file.

    device, threads and precision are as in `set_device`. size, mean and std (on a scale of 0 to 1)
    and labels (a file of class names) replace the model's own. exif=False takes pixels as they are
    stored. on_download hears of a file's name, its bytes so far and its size.
    """
    return _open(name, None, on_download, **options)


def create(architecture: str, *, seed: int = 0, **options: Unpack[ModelOptions]) -> Model:
    """A built-in classifier, such as "resnet50", with random weights. Options are `load`'s."""
    return _open(architecture, int(seed), None, **options)
