"""Runs the parts. One that fails does not lose the others."""

import time
from dataclasses import dataclass, field

from binding.library import Error, Library

from .. import modes
from ..markdown import Conditions
from ..options import Options, parse
from ..plan import BenchError
from ..progress import say
from .parts import PARTS, Part
from .rows import Findings, findings


@dataclass(frozen=True)
class Table(Conditions):
    parts: dict[str, Findings] = field(default_factory=dict)
    untrained: list[str] = field(default_factory=list)  # Their weights are seeded.
    left_out: list[str] = field(default_factory=list)  # The machine lacks their precision.
    failures: dict[str, str] = field(default_factory=dict)


def options_of(part: Part, options: Options) -> Options:
    folders = {"PHOTOS": str(options.photos[0].parent), "DATA": str(options.data)}
    flags = [folders.get(word, word) for word in part.flags.split()]
    flags += ["--precision", part.precision]
    flags += ["--rounds", str(options.rounds)] if options.rounds else []
    flags += ["--isa", options.isa] if options.isa else []
    flags += ["--cpus", *map(str, options.cpus)] if options.cpus else []
    return parse(flags)


def measure_all(options: Options) -> Table:
    table = Table(**vars(modes.describe(options)))
    library = Library(options.build_dir)
    for name in options.parts:
        part, start = PARTS[name], time.monotonic()
        if not library.has_precision(part.precision):
            table.left_out.append(name)
            continue
        say(f"== {name}")
        own = options_of(part, options)
        try:
            report = modes.measure(own)
        except (BenchError, Error, OSError) as error:
            table.failures[name] = str(error)
            continue
        say(modes.MODES[own.mode].as_markdown(report))
        say(f"== {name} took {time.monotonic() - start:.0f} s")
        table.parts[name] = findings(report, part)
        table.untrained.extend([name] * report.seeded)
        table.versions.update(report.versions)
    return table
