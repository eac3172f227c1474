"""om.curvature."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from .. import _core
from .._arguments import Path, choice, optional_path, positive, texts
from .._group import Group, collective
from .._model import Model
from .job import Data, check_model, job, open_data, speaks

_PROBES_FOR_A_PLOT = 4


@dataclass(frozen=True)
class Curvature:
    """The spectrum of a loss's Hessian."""

    eigenvalues: NDArray[np.float64]  # From the most positive down.
    residuals: NDArray[np.float64]  # The Hessian has an eigenvalue within this of each.
    nodes: NDArray[np.float64]  # For each density probe, places in the spectrum,
    weights: NDArray[np.float64]  # and the shares of all eigenvalues that they stand for.
    lowest: float  # The least eigenvalue is at most this.
    trace: float
    trace_error: float
    loss: float
    converged: bool
    parameters: int
    samples: int
    products: int


@collective
def curvature(
    model: Model,
    data: Data,
    *,
    top: int = 5,
    plot: Path | None = None,
    samples: int | None = None,
    batch: int | None = None,
    batch_norm: str = "running",
    parameters: str | Iterable[str] = (),
    tolerance: float | None = None,
    max_steps: int | None = None,
    probes: int | None = None,
    density_probes: int | None = None,
    density_steps: int | None = None,
    memory_mib: int | None = None,
    seed: int = 0,
    group: Group | None = None,
) -> Curvature:
    """Measures the Hessian of a classifier's cross-entropy, as `ommat curvature` does.

    It is that in the parameters that match the globs, or else in all that are trainable. The
    density is measured if density_probes is given, or plot, which names an SVG file.
    """
    check_model(model)
    rows = int(positive("density_probes", density_probes)) or (_PROBES_FOR_A_PLOT if plot else 0)
    settings = (
        optional_path("plot", plot if speaks(group) else None),
        seed,
        positive("memory_mib", memory_mib) * 2**20,
        positive("tolerance", tolerance),
        positive("top", top),
        positive("max_steps", max_steps),
        positive("probes", probes),
        rows,
        positive("density_steps", density_steps),
        positive("samples", samples),
        positive("batch", batch),
        choice("batch_norm", batch_norm, {"running": 0, "batch": 2}),
    )
    with model._frozen_as_its_module():
        for index, glob in enumerate(texts(parameters)):
            if index == 0:
                model._native.freeze("*", True)
            model._native.freeze(glob, False)
        arrays, *rest = _core.curvature(job(model, [open_data(data, "train")], group), *settings)
    values, residuals, nodes, weights = (np.frombuffer(each).copy() for each in arrays)
    shape = (rows, -1 if rows else 0)
    result = Curvature(values, residuals, nodes.reshape(shape), weights.reshape(shape), *rest)
    return replace(result, converged=bool(result.converged))
