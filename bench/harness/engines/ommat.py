"""ommat at its defaults, through the C API."""

from typing import Any

from ..library import Library
from ..plan import Cell, Engine, Job, Network, Setting


def settings(_: Cell) -> list[Setting]:
    return [Setting("defaults")]


def load(job: Job) -> Network:
    import numpy as np

    library = Library(job.setup.build_dir)
    function = library.load_function(job.setup.model_dir, threads=len(job.cpus))
    classes = np.load(job.setup.logits, mmap_mode="r").shape[1]

    def network(images: Any) -> Any:
        logits = np.empty((len(images), classes), np.float32)
        library.run(function, images, logits)
        return logits

    return network


ENGINE = Engine("ommat", "ommat", settings, load)
