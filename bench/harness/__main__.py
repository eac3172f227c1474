"""Runs the benchmark from start to end."""

import json
import sys
from dataclasses import asdict, replace
from importlib.metadata import PackageNotFoundError, version

from binding.library import Error, Library

from . import agreement, environment, machine, model, report, startup
from .comparison import compare
from .data import comparison as loading
from .data import report as loading_report
from .families import comparison as families
from .families import report as families_report
from .finetune import comparison as fine_tuning
from .finetune import report as fine_tuning_report
from .markdown import Conditions
from .options import Options, parse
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
        inputs="photos" if options.photos else "seeded noise",
        processor=_processors(library, options.device),
        cpus=options.cpus or machine.cores()[: library.c.om_default_threads()],
        isa=library.isa(),
        versions={"ommat": library.version()} | {name: version(name) for name in peers},
    )


def time_inference(options: Options, conditions: Conditions, chosen: list[Cell]) -> str:
    setup, cpus = prepare(options), conditions.cpus
    result = report.Report(
        **vars(conditions),
        agreement=agreement.measure(setup, options, cpus),  # The cells' checks need it.
        cells=[compare(setup, options, cell) for cell in chosen],
        startup=startup.measure(setup, options.photos, cpus) if options.startup else None,
    )
    return json.dumps(asdict(result)) if options.json else report.as_markdown(result)


def time_training(options: Options, conditions: Conditions, chosen: list[Cell]) -> str:
    result = training_report.Report(
        **vars(conditions),
        mode=options.mode,
        size=options.size,
        cells=[training.compare(options, cell) for cell in chosen],
    )
    return json.dumps(asdict(result)) if options.json else training_report.as_markdown(result)


def time_loading(options: Options, conditions: Conditions, chosen: list[Cell]) -> str:
    result = loading_report.Report(
        **vars(conditions),
        photos=len(options.photos),
        cells=[loading.compare(options, cell) for cell in chosen],
    )
    return json.dumps(asdict(result)) if options.json else loading_report.as_markdown(result)


def time_fine_tuning(options: Options, conditions: Conditions, chosen: list[Cell]) -> str:
    assert options.data
    result = fine_tuning_report.Report(
        **vars(replace(conditions, inputs=options.data.name)),
        cells=[fine_tuning.compare(options, cell) for cell in chosen],
    )
    return json.dumps(asdict(result)) if options.json else fine_tuning_report.as_markdown(result)


def time_families(options: Options, conditions: Conditions, chosen: list[Cell]) -> str:
    result = families_report.Report(
        **vars(replace(conditions, model="families", seeded=True)),
        rows=[families.compare(options, name, chosen) for name in options.families],
    )
    return json.dumps(asdict(result)) if options.json else families_report.as_markdown(result)


def time_package(options: Options, conditions: Conditions, chosen: list[Cell]) -> str:
    work = [("infer", cell) for cell in chosen]
    work.append(("train", Cell(package.TRAINING_BATCH, chosen[-1].cpus)))
    result = package_report.Report(
        **vars(replace(conditions, model="resnet50", seeded=True)),
        ops_ns=package.small_ops(options, conditions.cpus),
        cells=[package.compare(options, mode, cell) for mode, cell in work],
    )
    return json.dumps(asdict(result)) if options.json else package_report.as_markdown(result)


def time_ranks(options: Options, conditions: Conditions, chosen: list[Cell]) -> str:
    result = ranks_report.Report(
        **vars(replace(conditions, model="resnet50", seeded=True)),
        cells=[ranks.compare(options, cell) for cell in chosen],
    )
    return json.dumps(asdict(result)) if options.json else ranks_report.as_markdown(result)


MODES = {
    "infer": time_inference,
    "train": time_training,
    "hvp": time_training,
    "data": time_loading,
    "finetune": time_fine_tuning,
    "families": time_families,
    "python": time_package,
    "ranks": time_ranks,
}


def main() -> None:
    options = parse()
    environment.establish(options.isa)
    try:
        conditions = describe(options)
        print(MODES[options.mode](options, conditions, cells(options, conditions.cpus)))
    except (BenchError, Error, OSError, PackageNotFoundError) as error:
        sys.exit(f"bench/run: {error}")
    except KeyboardInterrupt:
        sys.exit(130)


if __name__ == "__main__":
    main()
