"""The result of timing inference."""

from dataclasses import dataclass

from .agreement import Agreement
from .comparison import Comparison, Entry
from .markdown import Conditions, footnotes, quartiles, table, warnings
from .plan import SIDE
from .startup import Startup

STARTUP_TARGET = 10
MEMORY_TARGET = 2.5


@dataclass(frozen=True)
class Report(Conditions):
    cells: list[Comparison]
    startup: Startup | None
    agreement: dict[str, Agreement]  # Empty in f32.


def _title(entry: Entry) -> str:
    return entry.title + " †" * entry.past_isa + " ‡" * entry.saturates


def _peers(cell: Comparison) -> list[Entry]:
    return [entry for entry in cell.contenders.values() if entry.is_peer]


def _others(cell: Comparison) -> list[Entry]:
    """The peers, and any other form of ommat."""
    return [entry for name, entry in cell.contenders.items() if name != "ommat"]


def _ms(entry: Entry) -> str:
    median = entry.ms_per_image.median
    return f"{median:.{1 if median >= 10 else 2}f}"


def _against(cell: Comparison, name: str | None) -> list[str]:
    if name is None:
        return ["none", ""]
    peer = cell.contenders[name]
    return [f"**{peer.ratio.median:.2f}x** {peer.title}", quartiles(peer.ratio)]


def _times_table(cells: list[Comparison]) -> str:
    some_saturate = any(peer.saturates for peer in _peers(cells[0]))
    header = ["Batch", "Threads", "ommat", *map(_title, _others(cells[0]))]
    header += ["Against the fastest that cannot saturate", "Quartiles"] * some_saturate
    rows = [
        [
            str(cell.batch),
            str(cell.threads),
            _ms(cell.contenders["ommat"]),
            *(f"{_ms(each)} ({each.ratio.median:.2f}x)" for each in _others(cell)),
            *_against(cell, cell.fastest_unsaturated_peer) * some_saturate,
            *_against(cell, cell.fastest_peer),
        ]
        for cell in cells
    ]
    return table([*header, "Against the fastest peer", "Quartiles"], rows)


def _agreement_table(report: Report) -> str:
    rows = []
    for name, each in report.agreement.items():
        entry = report.cells[0].contenders[name]
        sums = "can saturate" if entry.saturates else "exact"
        arithmetic = [each.weights, sums] if each.weights else []
        rows.append([_title(entry), *arithmetic, f"{each.top1:.0%}", f"{each.snr_db:.1f}"])
    ours = report.agreement["ommat"]
    header = [f"Against the float model, on {ours.photos} photos"]
    header += ["Weights", "Sums"] if ours.weights else []
    return table([*header, "Same top-1", "Logits' signal to noise, dB"], rows)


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
    seeded = " with seeded, untrained weights" * report.seeded
    parts = [
        f"{report.model}{seeded}, {report.precision}, {SIDE}x{SIDE}, on {report.inputs}. "
        "Median ms per image. A ratio is the column's time over ommat's: above 1, ommat is faster.",
        _times_table(report.cells),
    ]
    if any(peer.past_isa for peer in peers):
        parts.append(f"† Cannot be held to {report.isa}, so it never counts as the fastest peer.")
    if any(peer.saturates for peer in peers):
        parts.append("‡ Adds pairs of products in 16 bits, where they can saturate.")
    parts += warnings(max(cell.interference for cell in report.cells))
    if report.agreement:
        parts.append(_agreement_table(report))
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
