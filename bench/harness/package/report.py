"""The tables of --mode python."""

from dataclasses import dataclass
from statistics import median

from ..markdown import Conditions, footnotes, quartiles, table, warnings
from ..rounds import ratio
from .comparison import Comparison


@dataclass(frozen=True)
class Report(Conditions):
    cells: list[Comparison]
    ops_ns: dict[str, dict[str, list[float]]]


def _figures(ours: list[float], others: list[float], digits: int) -> list[str]:
    share = ratio(ours, others)
    medians = [f"{median(each):.{digits}f}" for each in (ours, others)]
    return [*medians, f"{share.median:.3f}", quartiles(share)]


def as_markdown(report: Report) -> str:
    cells = [
        [each.mode, f"{each.batch}", f"{each.threads}", *_figures(ms["python"], ms["c"], 1)]
        for each in report.cells
        for ms in [each.rounds_ms]
    ]
    ops = [[f"`{op}`", *_figures(ns["ommat"], ns["torch"], 0)] for op, ns in report.ops_ns.items()]
    ends = ["Ratio of times", "Quartiles"]
    parts = [
        table(["ResNet-50", "Batch", "Threads", "Python, ms", "C, ms", *ends], cells),
        table(["Eager op", "ommat, ns", "PyTorch, ns", *ends], ops),
        *warnings(max(each.interference for each in report.cells)),
        footnotes(report),
    ]
    return "\n\n".join(parts)
