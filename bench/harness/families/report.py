"""The result of timing the families."""

from dataclasses import dataclass
from statistics import geometric_mean

from ..comparison import Comparison, Entry
from ..markdown import Conditions, footnotes, quartiles, table, warnings
from .comparison import Row


@dataclass(frozen=True)
class Report(Conditions):
    rows: list[Row]


def _fastest(cell: Comparison) -> Entry:
    assert cell.fastest_peer
    return cell.contenders[cell.fastest_peer]


def _figures(cell: Comparison) -> list[str]:
    ours, peer = cell.contenders["ommat"], _fastest(cell)
    times = [f"{each.ms_per_image.median:.2f}" for each in cell.contenders.values()]
    speed = f"**{peer.ratio.median:.2f}x** ({quartiles(peer.ratio)})"
    return [*times, speed, f"{ours.max_error:.1e}"]


def _table(rows: list[Row], index: int) -> list[str]:
    cells = [row.cells[index] for row in rows]
    times = [f"{each.title} ms" for each in cells[0].contenders.values()]
    header = [f"Threads: {cells[0].threads}", "Side", *times, "Ratio"]
    lines = [[row.title, str(row.side), *_figures(row.cells[index])] for row in rows]
    mean = geometric_mean(_fastest(cell).ratio.median for cell in cells)
    lines.append(["Geometric mean", "", *[""] * len(times), f"**{mean:.2f}x**", ""])
    return [
        table([*header, "Largest difference"], lines),
        *warnings(max(cell.interference for cell in cells)),
    ]


def as_markdown(report: Report) -> str:
    parts = [
        "ONNX files from PyTorch with seeded weights, in fp32 at batch 1. A ratio is the "
        "fastest peer's time over ommat's: the median, with quartiles.",
        *(
            part
            for index in range(len(report.rows[0].cells))
            for part in _table(report.rows, index)
        ),
        footnotes(report),
    ]
    return "\n\n".join(parts)
