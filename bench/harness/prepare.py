"""Fills the cache with whatever a run lacks."""

from functools import partial
from importlib.metadata import version
from pathlib import Path

from . import cache, model
from .options import Options
from .plan import Setup
from .process import run_apart

EXPORTERS = ("torch", "timm", "transformers", "onnxscript", "pnnx")


def _export(setup: Setup, photos: list[Path], files: list[Path]) -> None:
    from .export import export

    export(setup, photos, files)


def locate(options: Options) -> Setup:
    folder = model.folder(options.model)
    sources = [cache.identity(folder / name) for name in ("model.safetensors", "config.json")]
    key = cache.digest(sources, [version(name) for name in EXPORTERS])
    exports = options.cache_dir / "models" / f"{Path(options.model).name}-{key}"
    samples = exports / f"samples-{cache.digest([cache.identity(p) for p in options.photos])}"
    return Setup(options.build_dir, folder, exports, samples, options.isa)


def prepare(options: Options) -> Setup:
    setup = locate(options)
    needed = {setup.exports / peer.model_file for peer in options.peers if peer.model_file}
    missing = sorted(file for file in needed | {setup.logits} if not file.exists())
    if missing:
        run_apart(partial(_export, setup, options.photos, missing))
    return setup
