"""Runs the benchmark from start to end."""

import sys
from importlib.metadata import version

from . import environment, machine, report, startup
from .comparison import compare
from .library import Library
from .options import Options, parse
from .plan import BenchError, Cell
from .prepare import prepare


def cells(options: Options, cpus: tuple[int, ...]) -> list[Cell]:
    counts = dict.fromkeys(count or len(cpus) for count in options.threads)
    if max(counts) > len(cpus):
        raise BenchError(f"{max(counts)} threads were asked for, but there are {len(cpus)} CPUs")
    # The last CPUs, since the first tends to take the interrupts.
    return [Cell(batch, cpus[-count:]) for batch in options.batches for count in counts]


def run(options: Options) -> report.Report:
    library = Library(options.build_dir)
    isa = library.isa()
    cpus = options.cpus or machine.cores()[: library.default_threads()]
    chosen = cells(options, cpus)
    setup = prepare(options)
    return report.Report(
        model=options.model,
        inputs="photos" if options.photos else "seeded noise",
        processor=machine.processor(),
        cpus=cpus,
        isa=isa,
        versions={"ommat": library.version()} | {p.name: version(p.name) for p in options.peers},
        cells=[compare(setup, options, cell) for cell in chosen],
        startup=startup.measure(setup, options.photos, cpus) if options.startup else None,
    )


def main() -> None:
    options = parse()
    environment.establish(options.isa)
    try:
        result = run(options)
    except (BenchError, OSError) as error:
        sys.exit(f"bench/run: {error}")
    except KeyboardInterrupt:
        sys.exit(130)
    print(report.as_json(result) if options.json else report.as_markdown(result))


if __name__ == "__main__":
    main()
