"""The result of timing training steps or Hessian-vector products."""

from dataclasses import dataclass
from statistics import median

from ..markdown import Conditions, footnotes, quartiles, table, warnings
from ..plan import Memory
from ..rounds import ratio
from .comparison import Comparison, Entry

SUBJECTS = {"train": "A training step", "hvp": "A Hessian-vector product"}


@dataclass(frozen=True)
class Report(Conditions):
    mode: str
    size: int
    cells: list[Comparison]


def _speed(entry: Entry, rivals: list[Entry]) -> str:
    if not rivals:
        return ""
    ratios = (ratio(rival.rounds_ms, entry.rounds_ms) for rival in rivals)
    least = min(ratios, key=lambda each: each.median)
    return f"**{least.median:.2f}x** ({quartiles(least)})"


def _times(entry: Entry, peers: list[Entry]) -> list[str]:
    ms = median(entry.rounds_ms)
    speeds = [_speed(entry, rivals) for rivals in (peers, [p for p in peers if p.is_eager])]
    return [entry.title, f"{ms:.1f}", f"{1000 / ms:.2f}", *speeds, f"{entry.error:.1e}"]


def _peak_and_net(memory: Memory) -> tuple[float, float]:
    return memory.peak, memory.peak - memory.imports


def _memory(entry: Entry, peers: list[Entry]) -> list[str]:
    row = [entry.title, f"{entry.timed_memory.peak:.0f}"]
    if not entry.least_memory:
        return [*row, "", ""]
    theirs = [_peak_and_net(peer.least_memory) for peer in peers if peer.least_memory]
    for i, megabytes in enumerate(_peak_and_net(entry.least_memory)):
        least = min((each[i] for each in theirs), default=None)
        row.append(f"{megabytes:.0f}" + (f" (**{megabytes / least:.2f}**)" if least else ""))
    return row


def _cell(cell: Comparison) -> list[str]:
    entries = list(cell.contenders.values())
    peers = [entry for entry in entries if entry.is_peer]
    speeds = ["Against the fastest PyTorch", "Against the fastest eager PyTorch"]
    return [
        table(
            [
                f"Batch {cell.batch}, threads {cell.threads}",
                "ms/image",
                "Images/s",
                *speeds,
                "Error",
            ],
            [_times(entry, peers) for entry in entries],
        ),
        table(
            ["Peak resident MB", "While timed", "Smallest", "Smallest, less imports"],
            [_memory(entry, peers) for entry in entries],
        ),
        *warnings(cell.interference),
    ]


def as_markdown(report: Report) -> str:
    parts = [
        f"{SUBJECTS[report.mode]} of {report.model}, {report.precision}, "
        f"{report.size}x{report.size}, on {report.inputs}. "
        "A ratio of speeds is PyTorch's time over the row's: the median, with quartiles. "
        "A ratio of memory is the row's over PyTorch's least in that column.",
        *(part for cell in report.cells for part in _cell(cell)),
        f"{footnotes(report)}\n"
        "- A peak is a whole process's over steady steps, the Python interpreter included. "
        "The last column leaves out what that process held before it loaded the model.\n"
        "- The error is the relative L2 distance from eager PyTorch's first step in fp32.",
    ]
    return "\n\n".join(parts)
