"""What each mode measures, and how its report is written."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from importlib.metadata import version
from typing import Any

from binding.library import Library

from . import agreement, machine, model, report, startup
from .comparison import compare
from .data import comparison as loading
from .data import report as loading_report
from .families import comparison as families
from .families import report as families_report
from .finetune import comparison as fine_tuning
from .finetune import report as fine_tuning_report
from .markdown import NOISE, Conditions
from .options import Options
from .package import comparison as package
from .package import report as package_report
from .plan import PRECISIONS, BenchError, Cell
from .prepare import prepare
from .ranks import comparison as ranks
from .ranks import report as ranks_report
from .training import comparison as training
from .training import report as training_report


def cells(options: Options, cpus: tuple[int, ...]) -> list[Cell]:
    counts = dict.fromkeys(count or len(cpus) for count in options.threads)
    if max(counts) > len(cpus):
        raise BenchError(f"{max(counts)} threads were asked for, but there are {len(cpus)} CPUs")
    # The last CPUs, since the first tends to take the interrupts.
    return [Cell(batch, cpus[-count:]) for batch in options.batches for count in counts]


def _processors(library: Library, device: str) -> str:
    if device == "cpu":
        return machine.processor()
    gpu = library.gpu(device)
    kind = "software rendering; " if gpu.software else ""
    return f"{gpu.name.decode()} ({kind}{gpu.driver.decode()}) and {machine.processor()}"


def describe(options: Options) -> Conditions:
    library = Library(options.build_dir)
    if options.precision == "bf16" and not library.has_precision("bf16"):
        raise BenchError(f"this machine has no bf16 on {library.isa()}; it has f32 and int8")
    peers = [each.name for each in options.peers] + [each.name for each in options.loaders]
    if options.precision == "int8" and "openvino" in peers:
        peers.append("nncf")
    return Conditions(
        model=options.model,
        seeded=model.is_architecture(options.model),
        precision=PRECISIONS[options.precision],
        inputs="photos" if options.photos else NOISE,
        processor=_processors(library, options.device),
        cpus=options.cpus or machine.cores()[: library.c.om_default_threads()],
        isa=library.isa(),
        versions={"ommat": library.version()} | {name: version(name) for name in peers},
    )


def time_inference(options: Options, conditions: Conditions, chosen: list[Cell]) -> report.Report:
    setup, cpus = prepare(options), conditions.cpus
    return report.Report(
        **vars(conditions),
        agreement=agreement.measure(setup, options, cpus),  # The cells' checks need it.
        cells=[compare(setup, options, cell) for cell in chosen],
        startup=startup.measure(setup, options.photos, cpus) if options.startup else None,
    )


def time_training(
    options: Options, conditions: Conditions, chosen: list[Cell]
) -> training_report.Report:
    return training_report.Report(
        **vars(conditions),
        mode=options.mode,
        size=options.size,
        cells=[training.compare(options, cell) for cell in chosen],
    )


def time_loading(
    options: Options, conditions: Conditions, chosen: list[Cell]
) -> loading_report.Report:
    return loading_report.Report(
        **vars(conditions),
        photos=len(options.photos),
        cells=[loading.compare(options, cell) for cell in chosen],
    )


def time_fine_tuning(
    options: Options, conditions: Conditions, chosen: list[Cell]
) -> fine_tuning_report.Report:
    assert options.data
    return fine_tuning_report.Report(
        **vars(replace(conditions, inputs=options.data.name)),
        cells=[fine_tuning.compare(options, cell) for cell in chosen],
    )


def time_families(
    options: Options, conditions: Conditions, chosen: list[Cell]
) -> families_report.Report:
    return families_report.Report(
        **vars(replace(conditions, model="families", seeded=True)),
        rows=[families.compare(options, name, chosen) for name in options.families],
    )


def time_package(
    options: Options, conditions: Conditions, chosen: list[Cell]
) -> package_report.Report:
    work = [("infer", cell) for cell in chosen]
    work.append(("train", Cell(package.TRAINING_BATCH, chosen[-1].cpus)))
    return package_report.Report(
        **vars(replace(conditions, model="resnet50", seeded=True)),
        ops_ns=package.small_ops(options, conditions.cpus),
        cells=[package.compare(options, mode, cell) for mode, cell in work],
    )


def time_ranks(options: Options, conditions: Conditions, chosen: list[Cell]) -> ranks_report.Report:
    return ranks_report.Report(
        **vars(replace(conditions, model="resnet50", seeded=True)),
        cells=[ranks.compare(options, cell) for cell in chosen],
    )


@dataclass(frozen=True)
class Mode:
    measure: Callable[[Options, Conditions, list[Cell]], Conditions]
    as_markdown: Callable[[Any], str]


MODES = {
    "infer": Mode(time_inference, report.as_markdown),
    "train": Mode(time_training, training_report.as_markdown),
    "hvp": Mode(time_training, training_report.as_markdown),
    "data": Mode(time_loading, loading_report.as_markdown),
    "finetune": Mode(time_fine_tuning, fine_tuning_report.as_markdown),
    "families": Mode(time_families, families_report.as_markdown),
    "python": Mode(time_package, package_report.as_markdown),
    "ranks": Mode(time_ranks, ranks_report.as_markdown),
}


def measure(options: Options) -> Conditions:
    """Gives the mode's own kind of report."""
    conditions = describe(options)
    return MODES[options.mode].measure(options, conditions, cells(options, conditions.cpus))
