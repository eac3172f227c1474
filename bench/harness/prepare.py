"""Fills the cache with whatever a run lacks."""

import os
from functools import partial
from importlib.metadata import version
from pathlib import Path

from . import cache, model
from .engines import OMMAT
from .options import Options
from .plan import Engine, Setup
from .process import run_apart
from .progress import say

EXPORTERS = ("torch", "timm", "transformers", "onnxscript", "pnnx")
QUANTIZERS = ("onnxruntime", "openvino", "nncf", "ncnn")


def _export(setup: Setup, options: Options, files: list[Path]) -> None:
    from .export import export

    export(setup, options.photos, options.calibration, files)


def _seed(options: Options, folder: Path) -> None:
    from .seeded import write

    write(options.model, options.calibration, folder)


def _identities(files: list[Path]) -> list[object]:
    return [cache.identity(file) for file in files]


def _model_folder(options: Options) -> Path:
    if not model.is_architecture(options.model):
        return model.folder(options.model)
    key = cache.digest(_identities(options.calibration), version("torch"), version("timm"))
    folder = options.cache_dir / "seeded" / f"{options.model}-{key}"
    if not folder.exists():
        run_apart(partial(_seed, options, folder))
    return folder


def locate(options: Options) -> Setup:
    folder = _model_folder(options)
    sources = _identities([folder / "model.safetensors", folder / "config.json"])
    key = cache.digest(sources, [version(name) for name in EXPORTERS])
    exports = options.cache_dir / "models" / f"{Path(options.model).name}-{key}"
    inputs = _identities(options.photos)
    if options.precision != "f32":  # The peers' int8 models and scores are kept with the samples.
        inputs += [_identities(options.calibration), [version(name) for name in QUANTIZERS]]
    samples = exports / f"samples-{cache.digest(inputs)}"
    return Setup(
        options.build_dir, folder, exports, samples, options.isa, options.precision, options.device
    )


def _quantize(setup: Setup, engine: Engine) -> None:
    assert engine.int8
    destination = engine.model(setup)
    # ommat's model bears the time of the program that made it, so that another build makes its own.
    built = (setup.build_dir / "ommat").stat().st_mtime_ns
    if destination.exists() and (engine.is_peer or destination.stat().st_mtime_ns == built):
        return
    say(f"writing {destination}")
    with cache.writing(destination) as file:
        run_apart(partial(engine.int8.write, setup, engine.float_model(setup), file))
        if not engine.is_peer:
            os.utime(file, ns=(built, built))


def prepare(options: Options) -> Setup:
    setup = locate(options)
    quantizes = options.precision == "int8"
    needed = {peer.float_model(setup) for peer in options.peers} | {setup.logits}
    needed |= {setup.calibration} if quantizes else set()
    if missing := sorted(file for file in needed if not file.exists()):
        run_apart(partial(_export, setup, options, missing))
    if quantizes:
        for engine in (*options.peers, *OMMAT["int8"]):
            _quantize(setup, engine)
    return setup
