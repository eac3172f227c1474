"""Trained classifiers."""

import ctypes as c
import os
import weakref
from pathlib import Path
from typing import Any

import numpy as np

from .library import Library
from .structs import PRECISIONS, DeviceOptions, ModelOptions
from .tensor import Tensor


def _text(given: bytes | None) -> str | None:
    return None if given is None else given.decode()


class Model:
    """om_model. Keywords are the fields of om_model_options and om_device_options."""

    def __init__(
        self,
        lib: Library,
        name: str | Path,
        device: str = "cpu",
        threads: int = 0,
        precision: str | None = None,
        **fields: Any,
    ) -> None:
        for key in ("mean", "std"):
            if key in fields:
                fields[key] = (c.c_float * 3)(*fields[key])
        if "labels_file" in fields:
            fields["labels_file"] = os.fsencode(fields["labels_file"])
        where = DeviceOptions(
            device=device.encode(), threads=threads, precision=PRECISIONS[precision]
        )
        self._lib = lib
        self._handle = lib.create(
            "model_load", name, ModelOptions(device=c.pointer(where), **fields)
        )
        weakref.finalize(self, lib.c.om_model_destroy, self._handle)

    @property
    def info(self) -> Any:
        """om_model_info, valid while the model lives."""
        return self._lib.c.om_model_describe(self._handle).contents

    def label(self, index: int) -> str | None:
        return _text(self._lib.c.om_model_label(self._handle, index))

    def wordnet_id(self, index: int) -> str | None:
        return _text(self._lib.c.om_model_wordnet_id(self._handle, index))

    def preprocess(self, path: Path) -> Any:
        """An image file as the network's input, [1, C, H, W]."""
        return Tensor(self._lib, self._lib.create("model_preprocess", self._handle, path)).array

    def run(self, images: Any) -> Any:
        """Images [N, C, H, W] to the model's one output, such as logits [N, classes]."""
        lib = self._lib
        inputs = [Tensor.over(lib, np.asarray(images, np.float32))]
        return Tensor(lib, lib.create("model_run", self._handle, 1, inputs, 1)).array
