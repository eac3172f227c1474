"""nn.Module."""

from __future__ import annotations

import fnmatch
import itertools
from collections.abc import Hashable, Iterator, Mapping
from typing import TYPE_CHECKING, Any, Self

from .. import _core
from .._arguments import Path, encoded_path
from .._tensor import TensorLike, as_tensor
from .._tracing import trace, watch
from ..errors import ArgumentError
from ._parameter import BUFFER, Parameter, shared_tree

if TYPE_CHECKING:
    from ..optim import Optimizer

_versions = itertools.count(1)


def _parts(name: str, thing: object) -> Iterator[tuple[str, Module | Parameter]]:
    if isinstance(thing, Module | Parameter):
        yield name, thing
    elif isinstance(thing, list | tuple | dict):
        for key, each in thing.items() if isinstance(thing, dict) else enumerate(thing):
            yield from _parts(f"{name}.{key}", each)


class Module:
    """A part of a network. Derive from it, and write `forward`.

    Its attributes that are modules or parameters are its parts, in lists and dictionaries too. They
    have PyTorch's names, such as "layer1.0.conv1.weight". A new module is in training mode.
    """

    training = True
    _version = 0
    _name = ""

    def forward(self, *args: Any, **kwargs: Any) -> Any:
        raise NotImplementedError(f"{type(self).__name__} has no forward")

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        if trace.guards is None:
            return self.forward(*args, **kwargs)
        watch(self)
        for name, part in self._children():
            if isinstance(part, Module):
                part.__dict__["_name"] = name
            elif self.training and part.trainable:
                # Otherwise each change to it, by some other function, would compile this one again.
                _core.ops["make_variable"](part)
        outer = trace.layer
        trace.layer = ".".join(filter(None, (outer, self._name)))
        try:
            _core.name_layer(trace.layer)
            result = self.forward(*args, **kwargs)
        finally:
            trace.layer = outer
        _core.name_layer(outer)
        return result

    def __setattr__(self, name: str, value: object) -> None:
        self._note_change(name)
        super().__setattr__(name, value)

    def __delattr__(self, name: str) -> None:
        self._note_change(name)
        super().__delattr__(name)

    def __repr__(self) -> str:
        lines = [f"{name}: {part!r}" for name, part in self._children() if isinstance(part, Module)]
        inside = "".join("\n  " + line.replace("\n", "\n  ") for line in lines)
        return f"{type(self).__name__}({inside}\n)" if lines else f"{type(self).__name__}()"

    def named_modules(self) -> dict[str, Module]:
        """Itself, under "", and every module below it. One that is shared has its first name."""
        return {name: part for name, part in self._walk("", set()) if isinstance(part, Module)}

    def state_dict(self) -> dict[str, Parameter]:
        """The parameters and buffers themselves, not copies."""
        return {name: part for name, part in self._walk("", set()) if isinstance(part, Parameter)}

    def parameters(self) -> dict[str, Parameter]:
        """Frozen or not, but no buffers."""
        return {name: each for name, each in self.state_dict().items() if each._kind != BUFFER}

    def trainable(self) -> dict[str, Parameter]:
        """The parameters that are not frozen."""
        parameters = self.parameters()
        for each in parameters.values():
            watch(each)
        return {name: each for name, each in parameters.items() if each.trainable}

    def train(self, mode: bool = True) -> Self:
        """In training, batch norm uses the batch's statistics and updates its own."""
        for module in self.named_modules().values():
            module.training = bool(mode)
        return self

    def eval(self) -> Self:
        return self.train(False)

    def freeze(self, glob: str = "*", frozen: bool = True) -> Self:
        """Freezes or thaws the parameters whose names match, for optimizers that are made later."""
        found = [p for name, p in self.parameters().items() if fnmatch.fnmatchcase(name, glob)]
        if not found:
            hint = "; add .* for a module's" if glob in self.named_modules() else ""
            raise ArgumentError(f"no parameter matches {glob}{hint}")
        for each in found:
            each.trainable = not frozen
        return self

    def load_state_dict(self, state: Mapping[str, TensorLike], strict: bool = True) -> None:
        """Assigns every tensor or none, from any library's arrays, such as a PyTorch state_dict.

        Unless strict, names that only one side has are passed over.
        """
        own = self.state_dict()
        missing = [name for name in own if name not in state and name.split(".")[-1] != "generator"]
        extra = [name for name in state if name not in own and "num_batches_tracked" not in name]
        if strict and (missing or extra):
            raise ArgumentError(f"the state lacks {missing[:5]}, and the module lacks {extra[:5]}")
        given = {name: as_tensor(state[name]) for name in own if name in state}
        for name, value in given.items():
            if value.shape != own[name].shape:
                raise ArgumentError(f"{name} is {own[name].shape}, but is given {value.shape}")
        # Each cast is made before anything changes, so parameters may be swapped.
        fitted = {name: value.astype(own[name].dtype) for name, value in given.items()}
        for name, value in fitted.items():
            own[name].assign(value)

    def save(self, path: Path, optimizer: Optimizer | None = None) -> None:
        """Writes state_dict(), and the optimizer's state, as a safetensors file."""
        self._transfer(True, path, optimizer)

    def load(self, path: Path, optimizer: Optimizer | None = None) -> None:
        """Sets every tensor from such a file, or on failure none."""
        self._transfer(False, path, optimizer)

    def _transfer(self, saves: bool, path: Path, optimizer: Optimizer | None) -> None:
        if _core.is_recording():
            raise RuntimeError("a module cannot be saved or loaded inside a derivative or a trace")
        others = () if optimizer is None else (optimizer._native,)
        _core.transfer_state(
            saves, encoded_path("path", path), shared_tree(self.state_dict()), *others
        )

    def _note_change(self, name: str) -> None:
        watch(self)
        if name != "training" and trace.guards is None:
            self.__dict__["_version"] = next(_versions)

    def _children(self) -> Iterator[tuple[str, Module | Parameter]]:
        for name, thing in list(vars(self).items()):
            yield from _parts(name, thing)

    def _walk(self, name: str, seen: set[int]) -> Iterator[tuple[str, Module | Parameter]]:
        watch(self)
        seen.add(id(self))
        yield name, self
        for own, part in self._children():
            if id(part) not in seen:
                seen.add(id(part))
                full = f"{name}.{own}" if name else own
                yield from part._walk(full, seen) if isinstance(part, Module) else [(full, part)]

    def _fingerprint(self) -> Hashable:
        return self.training, self._version
