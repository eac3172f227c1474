"""Measures each family's ONNX file, in ommat and its peers."""

from dataclasses import dataclass, replace
from functools import partial
from importlib.metadata import version
from pathlib import Path

from .. import cache, comparison
from ..options import Options
from ..plan import Cell, Setup
from ..process import run_apart
from ..progress import say
from .names import FAMILIES

ROUNDS = 12


@dataclass(frozen=True)
class Row:
    title: str
    side: int
    cells: list[comparison.Comparison]


def _write(name: str, setup: Setup, photos: list[Path]) -> None:
    """The model, an input, and ONNX Runtime's answer, which every turn must give."""
    import numpy as np
    import onnxruntime

    from . import export

    if not setup.model_dir.exists():
        say(f"writing {setup.model_dir}")
        export.write(name, setup.model_dir)
    images = (export.photo(name, photos[0]) if photos else export.images(name, False)).numpy()
    (answer,) = onnxruntime.InferenceSession(setup.model_dir).run(None, {"images": images})
    for destination, array in ((setup.inputs, images), (setup.logits, answer[None])):
        with cache.writing(destination) as file:
            np.save(file, array)


def _prepare(options: Options, name: str) -> Setup:
    scripts = ("export.py", "networks.py", "detector.py", "unet.py", "names.py")
    sources = [Path(__file__).with_name(script).read_text() for script in scripts]
    key = cache.digest(sources, version("torch"), version("torchvision"))
    folder = options.cache_dir / f"families-{key}" / name
    samples = folder / cache.digest(*map(cache.identity, options.photos[:1]))
    setup = Setup(
        options.build_dir, folder / "model.onnx", folder, samples, options.isa, "f32", "cpu"
    )
    if not setup.logits.exists():
        run_apart(partial(_write, name, setup, options.photos))
    return setup


def compare(options: Options, name: str, cells: list[Cell]) -> Row:
    setup, family = _prepare(options, name), FAMILIES[name]
    options = replace(options, rounds=options.rounds or ROUNDS)
    say(family.title)
    return Row(family.title, family.side, [comparison.compare(setup, options, c) for c in cells])
