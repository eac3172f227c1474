"""ONNX's standard backend interface. This module needs the onnx package."""

import os
import tempfile
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import onnx
from numpy.typing import DTypeLike, NDArray
from onnx import TensorProto, helper
from onnx.backend import base

from ._arguments import Path
from ._arrays import view_of
from ._device import devices
from ._model import Model, Port, load
from .errors import ArgumentError, Error, LimitError, UnsupportedError

__all__ = [
    "Backend",
    "BackendRep",
    "is_compatible",
    "prepare",
    "run_model",
    "run_node",
    "supports_device",
]

_OLDEST_OPSET = 7
_ELEMENTS = {
    "f16": TensorProto.FLOAT16,
    "bf16": TensorProto.BFLOAT16,
    "f32": TensorProto.FLOAT,
    "f64": TensorProto.DOUBLE,
    "bool": TensorProto.BOOL,
    **{f"i{bits}": getattr(TensorProto, f"INT{bits}") for bits in (8, 16, 32, 64)},
    **{f"u{bits}": getattr(TensorProto, f"UINT{bits}") for bits in (8, 16, 32, 64)},
}


class BackendRep(base.BackendRep):  # type: ignore[misc, unused-ignore]
    """A prepared model. Any number of threads may run one at once."""

    def __init__(self, model: Model) -> None:
        self.model = model
        self._outputs = base.namedtupledict("Outputs", [port.name for port in model.info.outputs])

    def run(self, inputs: Any, **kwargs: Any) -> tuple[NDArray[Any], ...]:
        """inputs is a list in the model's order, a dict by name, or one array.

        The outputs can be indexed by position or by name.
        """
        if kwargs:
            raise TypeError(f"run takes no options, such as {next(iter(kwargs))!r}")
        info = self.model.info
        given = _in_order(inputs, [port.name for port in info.inputs])
        results = self.model(*map(_to_engine, given, info.inputs))
        results = results if isinstance(results, tuple) else (results,)
        outputs: tuple[NDArray[Any], ...] = self._outputs(
            *(
                result.numpy().astype(_declared(port), order="C", copy=False)
                for result, port in zip(results, info.outputs, strict=True)
            )
        )
        return outputs


class Backend(base.Backend):  # type: ignore[misc, unused-ignore]
    """A model is a ModelProto or a path. Keyword arguments are `om.load`'s, such as threads."""

    @classmethod
    def supports_device(cls, device: str) -> bool:
        """True of "CPU", and of "VULKAN" and "VULKAN:N" where there is such a GPU."""
        name = _device_name(device)
        return name == "cpu" or (name.startswith("vulkan") and name in devices())

    @classmethod
    def is_compatible(
        cls, model: onnx.ModelProto | Path, device: str = "CPU", **kwargs: Any
    ) -> bool:
        """Whether it loads. A form that depends on an input's value may still be refused by run."""
        try:
            cls.prepare(model, device, **kwargs)
        except (UnsupportedError, LimitError):
            return False
        return True

    @classmethod
    def prepare(
        cls, model: onnx.ModelProto | Path, device: str = "CPU", **kwargs: Any
    ) -> BackendRep:
        """Raises UnsupportedError, with a list of all that is not supported."""
        if not cls.supports_device(device):
            raise UnsupportedError(f"there is no device {device!r}, only CPU and VULKAN:N for GPUs")
        options = {"device": _device_name(device), **kwargs}
        if isinstance(model, onnx.ModelProto):
            return BackendRep(_load_from_memory(model, options))
        os.stat(model)  # Or load would look for a mistyped path on the hub.
        return BackendRep(load(model, **options))

    @classmethod
    def run_model(
        cls, model: onnx.ModelProto | Path, inputs: Any, device: str = "CPU", **kwargs: Any
    ) -> tuple[NDArray[Any], ...]:
        return cls.prepare(model, device, **kwargs).run(inputs)

    @classmethod
    def run_node(
        cls,
        node: onnx.NodeProto,
        inputs: Any,
        device: str = "CPU",
        outputs_info: Sequence[tuple[DTypeLike, tuple[int, ...]]] | None = None,
        **kwargs: Any,
    ) -> tuple[NDArray[Any], ...]:
        """Runs one node, in its op's newest form unless opset_version is given.

        Without outputs_info, ONNX infers the outputs' types.
        """
        names = [name for name in node.input if name]
        arrays = dict(zip(names, map(view_of, _in_order(inputs, names)), strict=True))
        model = _model_of(node, arrays, outputs_info, kwargs.pop("opset_version", None))
        return cls.run_model(model, arrays, device, **kwargs)


is_compatible = Backend.is_compatible
prepare = Backend.prepare
run_model = Backend.run_model
run_node = Backend.run_node
supports_device = Backend.supports_device


def _device_name(device: str) -> str:
    return {"cpu:0": "cpu", "vulkan": "vulkan:0"}.get(device.lower(), device.lower())


def _load_from_memory(model: onnx.ModelProto, options: dict[str, Any]) -> Model:
    for tensor in model.graph.initializer:
        if tensor.data_location == TensorProto.EXTERNAL:
            raise ArgumentError(
                f"the data of {tensor.name!r} is in a file beside the model: give the model's "
                "path, or load it with its external data"
            )
    # The engine maps the file. A mapping outlives the file's name, and nothing else writes here.
    with tempfile.TemporaryDirectory(prefix="ommat-") as folder:
        path = os.path.join(folder, "model.onnx")
        with open(path, "wb") as file:
            file.write(model.SerializeToString())
        try:
            return load(path, **options)
        except Error as error:
            error.args = (str(error).removeprefix(f"{path}: "),)
            raise


def _in_order(inputs: Any, names: list[str]) -> Sequence[Any]:
    if isinstance(inputs, Mapping):
        if inputs.keys() != set(names):
            raise ArgumentError(f"the inputs are {names}, not {list(inputs)}")
        return [inputs[name] for name in names]
    given = inputs if isinstance(inputs, list | tuple) else [inputs]
    if len(given) != len(names):
        raise ArgumentError(f"the inputs are {names}, but {len(given)} were given")
    return given


def _declared(port: Port) -> np.dtype[Any]:
    dtype: np.dtype[Any] = np.dtype(helper.tensor_dtype_to_np_dtype(_ELEMENTS[port.type]))
    return dtype


def _to_engine(value: Any, port: Port) -> NDArray[Any]:
    array = view_of(value)
    if array.dtype != _declared(port):
        raise ArgumentError(f"the input {port.name!r} is {_declared(port)}, not {array.dtype}")
    # The model widens integers itself, and refuses those that do not fit.
    return array.astype(port.dtype, copy=False) if port.dtype.kind == "f" else array


def _value_info(name: str, dtype: DTypeLike, shape: Sequence[int]) -> onnx.ValueInfoProto:
    element = helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
    return helper.make_tensor_value_info(name, element, shape)


def _newest_opset(node: onnx.NodeProto) -> int:
    """That of the op's last change, which may be supported where onnx's newest opset is not."""
    if node.domain:
        return 1
    if not onnx.defs.has(node.op_type):
        raise UnsupportedError(f"not supported: {node.op_type}")
    return max(_OLDEST_OPSET, int(onnx.defs.get_schema(node.op_type).since_version))


def _model_of(
    node: onnx.NodeProto,
    arrays: dict[str, NDArray[Any]],
    outputs_info: Sequence[tuple[DTypeLike, tuple[int, ...]]] | None,
    opset: int | None,
) -> onnx.ModelProto:
    names = [name for name in node.output if name]
    inputs = [_value_info(name, array.dtype, array.shape) for name, array in arrays.items()]
    if outputs_info is None:
        outputs = [helper.make_empty_tensor_value_info(name) for name in names]
    elif len(outputs_info) == len(names):
        outputs = [_value_info(name, *info) for name, info in zip(names, outputs_info, strict=True)]
    else:
        raise ArgumentError(f"the outputs are {names}, but outputs_info has {len(outputs_info)}")
    opsets = {"": _OLDEST_OPSET, node.domain: _newest_opset(node) if opset is None else opset}
    model = helper.make_model(
        helper.make_graph([node], node.op_type, inputs, outputs),
        opset_imports=[helper.make_opsetid(*each) for each in opsets.items()],
    )
    return onnx.shape_inference.infer_shapes(model) if outputs_info is None else model
