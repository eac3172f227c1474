"""ommat at its defaults, through the C API."""

from ..plan import Cell, Engine, Job, Network, Setting


def settings(_: Cell) -> list[Setting]:
    return [Setting("defaults")]


def load(job: Job) -> Network:
    from binding.library import Library
    from binding.model import Model

    return Model(Library(job.setup.build_dir), job.setup.model_dir, threads=len(job.cpus)).run


ENGINE = Engine("ommat", "ommat", settings, load)
