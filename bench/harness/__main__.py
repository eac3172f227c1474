"""Runs the benchmark from start to end."""

import json
import sys
from dataclasses import asdict
from importlib.metadata import PackageNotFoundError

from binding.library import Error

from . import environment
from .modes import MODES, measure
from .options import Options, parse
from .plan import BenchError
from .whole import chart
from .whole import comparison as whole
from .whole import report as whole_report


def _whole(options: Options) -> None:
    table = whole.measure_all(options)
    print(json.dumps(asdict(table)) if options.json else whole_report.as_markdown(table))
    if table.failures:
        raise BenchError(f"these parts failed: {', '.join(table.failures)}")
    if options.chart:
        chart.draw(table, options.chart)


def _one_mode(options: Options) -> None:
    report = measure(options)
    print(json.dumps(asdict(report)) if options.json else MODES[options.mode].as_markdown(report))


def main() -> None:
    options = parse()
    environment.establish(options.isa)
    try:
        (_whole if options.mode == "all" else _one_mode)(options)
    except (BenchError, Error, OSError, PackageNotFoundError) as error:
        sys.exit(f"bench/run: {error}")
    except KeyboardInterrupt:
        sys.exit(130)


if __name__ == "__main__":
    main()
