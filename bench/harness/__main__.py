"""Runs the benchmark from start to end."""

import json
import sys
from dataclasses import asdict
from importlib.metadata import version

from binding.library import Error, Library

from . import environment, machine, report, startup
from .comparison import compare
from .markdown import Conditions
from .options import Options, parse
from .plan import BenchError, Cell
from .prepare import prepare
from .training import comparison as training
from .training import report as training_report


def cells(options: Options, cpus: tuple[int, ...]) -> list[Cell]:
    counts = dict.fromkeys(count or len(cpus) for count in options.threads)
    if max(counts) > len(cpus):
        raise BenchError(f"{max(counts)} threads were asked for, but there are {len(cpus)} CPUs")
    # The last CPUs, since the first tends to take the interrupts.
    return [Cell(batch, cpus[-count:]) for batch in options.batches for count in counts]


def describe(options: Options) -> Conditions:
    library = Library(options.build_dir)
    return Conditions(
        model=options.model,
        inputs="photos" if options.photos else "seeded noise",
        processor=machine.processor(),
        cpus=options.cpus or machine.cores()[: library.c.om_default_threads()],
        isa=library.isa(),
        versions={"ommat": library.version()} | {p.name: version(p.name) for p in options.peers},
    )


def time_inference(options: Options, conditions: Conditions, chosen: list[Cell]) -> str:
    setup, cpus = prepare(options), conditions.cpus
    result = report.Report(
        **vars(conditions),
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


def main() -> None:
    options = parse()
    environment.establish(options.isa)
    measure = time_inference if options.mode == "infer" else time_training
    try:
        conditions = describe(options)
        print(measure(options, conditions, cells(options, conditions.cpus)))
    except (BenchError, Error, OSError) as error:
        sys.exit(f"bench/run: {error}")
    except KeyboardInterrupt:
        sys.exit(130)


if __name__ == "__main__":
    main()
