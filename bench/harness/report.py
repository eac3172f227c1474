"""The result of timing inference."""

from dataclasses import dataclass

from .comparison import Comparison, Entry
from .engines import OMMAT
from .markdown import Conditions, footnotes, quartiles, table, warnings
from .plan import SIDE
from .startup import Startup

STARTUP_TARGET = 10
MEMORY_TARGET = 2.5


@dataclass(frozen=True)
class Report(Conditions):
    cells: list[Comparison]
    startup: Startup | None


def _title(entry: Entry) -> str:
    return f"{entry.title} †" if entry.past_isa else entry.title


def _peers(cell: Comparison) -> list[Entry]:
    return [entry for name, entry in cell.contenders.items() if name != OMMAT.name]


def _times_row(cell: Comparison) -> list[str]:
    row = [str(cell.batch), str(cell.threads)]
    row.append(f"{cell.contenders[OMMAT.name].ms_per_image.median:.1f}")
    row += [f"{peer.ms_per_image.median:.1f} ({peer.ratio.median:.2f}x)" for peer in _peers(cell)]
    if cell.fastest_peer is None:
        return [*row, "none", ""]
    fastest = cell.contenders[cell.fastest_peer]
    return [*row, f"**{fastest.ratio.median:.2f}x** {fastest.title}", quartiles(fastest.ratio)]


def _startup_table(startup: Startup) -> str:
    time = [
        "Process start to first label",
        f"{startup.first_label_ms.median:.0f} ms",
        f"**{startup.inferences.median:.2f}** one-thread inferences "
        f"({quartiles(startup.inferences)})",
        f"at most {STARTUP_TARGET}",
    ]
    memory = [
        "Peak resident memory",
        f"{startup.peak_rss_mb:.0f} MB",
        f"**{startup.weight_files:.2f}** weight files",
        f"at most {MEMORY_TARGET}",
    ]
    return table(["`ommat classify`", "Measured", "As a multiple", "Target"], [time, memory])


def _errors(cells: list[Comparison]) -> str:
    return ", ".join(
        f"{entry.title} {max(cell.contenders[name].max_error for cell in cells):.1e}"
        for name, entry in cells[0].contenders.items()
    )


def as_markdown(report: Report) -> str:
    peers = _peers(report.cells[0])
    titles = [_title(peer) for peer in peers]
    parts = [
        f"{report.model}, fp32, {SIDE}x{SIDE}, on {report.inputs}. Median ms per image. "
        "A ratio is the peer's time over ommat's: above 1, ommat is faster.",
        table(
            ["Batch", "Threads", OMMAT.title, *titles, "Against the fastest peer", "Quartiles"],
            [_times_row(cell) for cell in report.cells],
        ),
    ]
    if any(peer.past_isa for peer in peers):
        parts.append(f"† Cannot be held to {report.isa}, so it never counts as the fastest peer.")
    parts += warnings(max(cell.interference for cell in report.cells))
    if report.startup:
        parts.append(_startup_table(report.startup))
    settings = [
        [str(cell.batch), str(cell.threads), *(peer.setting for peer in _peers(cell))]
        for cell in report.cells
    ]
    parts += [
        "Each peer's fastest setting:",
        table(["Batch", "Threads", *titles], settings),
        f"{footnotes(report)}\n"
        f"- Largest difference from eager PyTorch's logits: {_errors(report.cells)}.",
    ]
    return "\n\n".join(parts)
