"""Takes from each mode's report its ratios to the fastest peer, and its other findings."""

from dataclasses import dataclass, field, replace
from functools import singledispatch
from statistics import median

from .. import report as inference
from ..comparison import Comparison
from ..data import report as loading
from ..data.comparison import Comparison as LoadingComparison
from ..families import report as families
from ..finetune import report as fine_tuning
from ..markdown import Conditions
from ..package import report as package
from ..ranks import report as ranks
from ..ranks.comparison import ALONE, CONTENDERS, PEER, RANKS
from ..rounds import Spread, ratio
from ..training import report as training
from ..training.comparison import Comparison as TrainingComparison
from ..training.comparison import Entry as TrainingEntry
from .parts import Part


@dataclass(frozen=True)
class Figure:
    threads: int
    ours: float
    theirs: float
    peer: str
    ratio: Spread  # The peer's time over ommat's.


@dataclass(frozen=True)
class Row:
    work: str
    batch: int | None
    unit: str
    goal: float | None
    figures: list[Figure]


@dataclass(frozen=True)
class Findings:
    rows: list[Row]
    notes: list[str] = field(default_factory=list)
    interference: float = 0


def _against_fastest(threads: int, ours: list[float], peers: dict[str, list[float]]) -> Figure:
    figures = (
        Figure(threads, median(ours), median(times), title, ratio(times, ours))
        for title, times in peers.items()
    )
    return min(figures, key=lambda each: each.ratio.median)


def _inference_rows(work: str, goal: float | None, cells: list[Comparison]) -> list[Row]:
    rows: dict[int, Row] = {}
    for cell in cells:
        assert cell.fastest_peer
        peer, ours = cell.contenders[cell.fastest_peer], cell.contenders["ommat"]
        figure = _against_fastest(cell.threads, ours.rounds_ms, {peer.title: peer.rounds_ms})
        rows.setdefault(cell.batch, Row(work, cell.batch, "ms", goal, [])).figures.append(figure)
    return list(rows.values())


def _rows_of_ommat(part: Part, cell: TrainingComparison | LoadingComparison) -> list[Row]:
    """One for each of its forms."""
    entries = cell.contenders.values()
    peers = {each.title: each.rounds_ms for each in entries if each.is_peer}
    return [
        Row(
            part.title + each.title.removeprefix("ommat"),
            cell.batch,
            "ms",
            part.goal,
            [_against_fastest(cell.threads, each.rounds_ms, peers)],
        )
        for each in entries
        if not each.is_peer
    ]


@singledispatch
def findings(report: Conditions, part: Part) -> Findings:
    raise NotImplementedError(f"{part.title}: {type(report)}")


@findings.register
def _inference(report: inference.Report, part: Part) -> Findings:
    notes = []
    if start := report.startup:
        notes.append(
            f"`ommat classify` gives its first label after {start.first_label_ms.median:.0f} ms, "
            f"or {start.inferences.median:.1f} inferences on one thread. It peaks at "
            f"{start.peak_rss_mb:.0f} MB, or {start.weight_files:.2f} weight files."
        )
    if report.agreement and not report.seeded:
        peers = [name for name, each in report.cells[0].contenders.items() if each.is_peer]
        notes.append(
            f"{part.title}: the logits' signal-to-noise ratio is "
            f"{report.agreement['ommat'].snr_db:.1f} dB, and the peers' best is "
            f"{max(report.agreement[name].snr_db for name in peers):.1f}."
        )
    rows = _inference_rows(part.title, part.goal, report.cells)
    return Findings(rows, notes, max(cell.interference for cell in report.cells))


@findings.register
def _families(report: families.Report, part: Part) -> Findings:
    rows = [
        row
        for each in report.rows
        for row in _inference_rows(f"{part.title}: {each.title}", part.goal, each.cells)
    ]
    interference = max(cell.interference for each in report.rows for cell in each.cells)
    return Findings(rows, [], interference)


def _memory_notes(entries: list[TrainingEntry]) -> list[str]:
    theirs = [each.least_memory.peak for each in entries if each.is_peer and each.least_memory]
    if not theirs:
        return []
    ours = "; ".join(
        f"{each.timed_memory.peak / min(theirs):.2f} {each.title.removeprefix('ommat, ')}"
        for each in entries
        if not each.is_peer
    )
    return [f"Training's peak memory over PyTorch's least, {min(theirs):.0f} MB: {ours}."]


@findings.register
def _training(report: training.Report, part: Part) -> Findings:
    (cell,) = report.cells
    default, *options = _rows_of_ommat(part, cell)
    rows = [default, *(replace(row, goal=None) for row in options)]
    return Findings(rows, _memory_notes(list(cell.contenders.values())), cell.interference)


@findings.register
def _ranks(report: ranks.Report, part: Part) -> Findings:
    (cell,) = report.cells
    batch = cell.batch * cell.ranks
    ms = {key: [step / batch for step in steps] for key, steps in cell.rounds_ms.items()}
    figure = _against_fastest(cell.ranks, ms[RANKS], {CONTENDERS[PEER].title: ms[PEER]})
    shares = "; ".join(
        f"{ratio(ms[ALONE], ms[key]).median:.2f}{each.title.removeprefix('ommat')}"
        for key, each in CONTENDERS.items()
        if key not in (ALONE, PEER)
    )
    note = (
        f"One rank's step takes {median(cell.rounds_ms[ALONE]):.0f} ms. "
        f"{cell.ranks} ranks' share of perfect scaling: {shares}."
    )
    return Findings([Row(part.title, batch, "ms", part.goal, [figure])], [note], cell.interference)


@findings.register
def _fine_tuning(report: fine_tuning.Report, part: Part) -> Findings:
    (cell,) = report.cells
    ours, theirs = cell.runs["ommat"], cell.runs["torch"]
    seconds = [run.seconds for run in ours]
    peers = {"PyTorch, less imports": [run.net_seconds for run in theirs]}
    figure = _against_fastest(cell.threads, seconds, peers)
    note = (
        f"Fine-tuning's median accuracy is {median(run.accuracy for run in ours):.1%}, and "
        f"PyTorch's {median(run.accuracy for run in theirs):.1%}. With PyTorch's imports, the "
        f"ratio is {ratio([run.seconds for run in theirs], seconds).median:.2f}x."
    )
    row = Row(part.title, cell.recipe.batch, "s", part.goal, [figure])
    return Findings([row], [note], cell.interference)


@findings.register
def _loading(report: loading.Report, part: Part) -> Findings:
    (cell,) = report.cells
    entries = list(cell.contenders.values())
    speeds = " and ".join(
        f"{ratio(each.rounds_ms, entries[0].rounds_ms).median:.2f}x {each.title}"
        for each in entries
        if each.is_peer
    )
    peaks = [mb for each in cell.peak_mb.values() for mb in each]
    note = (
        f"The loader is {speeds}. It peaks at {min(peaks):.0f} to {max(peaks):.0f} MB, in every "
        "format, on the photos and on ten times as many."
    )
    return Findings(_rows_of_ommat(part, cell), [note], cell.interference)


@findings.register
def _package(report: package.Report, part: Part) -> Findings:
    rows = [
        Row(
            f"{part.title}: `{op}`",
            None,
            "ns",
            part.goal,
            [_against_fastest(1, ns["ommat"], {"PyTorch": ns["torch"]})],
        )
        for op, ns in report.ops_ns.items()
    ]
    shares = [ratio(each.rounds_ms["python"], each.rounds_ms["c"]).median for each in report.cells]
    note = (
        f"From Python, ResNet-50's inference and training take {min(shares):.3f} to "
        f"{max(shares):.3f} of their time from C."
    )
    return Findings(rows, [note], max(each.interference for each in report.cells))
