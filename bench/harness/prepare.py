"""Fills the cache with whatever a run lacks."""

import multiprocessing
from concurrent.futures import ProcessPoolExecutor
from importlib.metadata import version
from pathlib import Path

from . import cache, model
from .options import Options
from .plan import Setup

EXPORTERS = ("torch", "timm", "transformers", "onnxscript", "pnnx")


def _export(setup: Setup, photos: list[Path], files: list[Path]) -> None:
    from .export import export

    export(setup, photos, files)


def prepare(options: Options) -> Setup:
    folder = model.folder(options.model)
    sources = [cache.identity(folder / name) for name in ("model.safetensors", "config.json")]
    key = cache.digest(sources, [version(name) for name in EXPORTERS])
    exports = options.cache_dir / "models" / f"{Path(options.model).name}-{key}"
    samples = exports / f"samples-{cache.digest([cache.identity(p) for p in options.photos])}"
    setup = Setup(options.build_dir, folder, exports, samples, options.isa)

    needed = {exports / peer.model_file for peer in options.peers if peer.model_file}
    missing = sorted(file for file in needed | {setup.logits} if not file.exists())
    if missing:
        # In a process of its own, so that PyTorch's threads and memory go when it is done.
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
            pool.submit(_export, setup, options.photos, missing).result()
    return setup
