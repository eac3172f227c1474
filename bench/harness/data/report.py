"""The result of timing the data loaders."""

from dataclasses import dataclass
from statistics import median

from ..markdown import Conditions, footnotes, quartiles, table, warnings
from ..plan import SIDE
from ..rounds import ratio
from .comparison import GROWTH, Comparison, Entry


@dataclass(frozen=True)
class Report(Conditions):
    photos: int
    cells: list[Comparison]


def _row(entry: Entry, peers: list[Entry]) -> list[str]:
    ratios = (ratio(peer.rounds_ms, entry.rounds_ms) for peer in peers)
    speeds = ["" if entry.is_peer else f"**{r.median:.2f}x** ({quartiles(r)})" for r in ratios]
    return [entry.title, entry.setting, f"{1000 / median(entry.rounds_ms):.0f}", *speeds]


def _cell(cell: Comparison, photos: int) -> list[str]:
    entries = list(cell.contenders.values())
    peers = [entry for entry in entries if entry.is_peer]
    header = [f"Batch {cell.batch}, cores {cell.threads}", "Setting", "Images/s"]
    header += [f"Against {peer.title}" for peer in peers]
    parts = [table(header, [_row(entry, peers) for entry in entries]), *warnings(cell.interference)]
    if cell.peak_mb:
        header = ["ommat's peak MB", f"{photos} samples", f"{GROWTH * photos} samples"]
        rows = [[kind, *(f"{mb:.1f}" for mb in peaks)] for kind, peaks in cell.peak_mb.items()]
        parts.append(table(header, rows))
    return parts


def as_markdown(report: Report) -> str:
    parts = [
        f"The training pipeline, to fp32 at {SIDE}x{SIDE}, on {report.photos} photos. A ratio is "
        "the peer's time over the row's: the median, with quartiles.",
        *(part for cell in report.cells for part in _cell(cell, report.photos)),
        footnotes(report),
    ]
    return "\n\n".join(parts)
