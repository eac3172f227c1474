"""The table of --mode ranks."""

from dataclasses import dataclass
from statistics import median

from ..markdown import Conditions, footnotes, quartiles, table, warnings
from ..rounds import ratio
from .comparison import ALONE, CONTENDERS, PEER, Comparison


@dataclass(frozen=True)
class Report(Conditions):
    cells: list[Comparison]


def _row(cell: Comparison, key: str) -> list[str]:
    times = cell.rounds_ms[key]
    ranks = 1 if key == ALONE else cell.ranks
    figures = [f"{median(times):.0f}", f"{1e3 * ranks * cell.batch / median(times):.1f}"]
    for other in ALONE, PEER:
        share = ratio(cell.rounds_ms[other], times)
        figures.append("" if key in (ALONE, PEER) else f"{share.median:.2f} ({quartiles(share)})")
    return [CONTENDERS[key].title, *figures]


def as_markdown(report: Report) -> str:
    columns = ["ms a step", "Images/s", "Of perfect scaling", "Against PyTorch"]
    tables = [
        table(
            [f"{cell.ranks} ranks, batch {cell.batch} each", *columns],
            [_row(cell, key) for key in CONTENDERS],
        )
        for cell in report.cells
    ]
    notes = warnings(max(cell.interference for cell in report.cells))
    return "\n\n".join([*tables, *notes, footnotes(report)])
