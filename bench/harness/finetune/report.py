"""The result of timing whole fine-tuning runs."""

from dataclasses import dataclass
from statistics import median

from ..markdown import Conditions, footnotes, quartiles, table, warnings
from ..rounds import ratio
from .comparison import Comparison, Run


@dataclass(frozen=True)
class Report(Conditions):
    cells: list[Comparison]


def _accuracies(runs: list[Run]) -> str:
    return ", ".join(f"{run.accuracy:.1%}" for run in runs)


def _cell(cell: Comparison) -> list[str]:
    ours, theirs = cell.runs["ommat"], cell.runs["torch"]
    our_seconds = [run.seconds for run in ours]

    def row(title: str, seconds: list[float], accuracies: str) -> list[str]:
        times = ratio(seconds, our_seconds)
        text = f"**{times.median:.2f}x** ({quartiles(times)})"
        return [title, f"{median(seconds):.1f}", text, accuracies]

    case = f"Epochs {cell.recipe.epochs}, batch {cell.recipe.batch}, threads {cell.threads}"
    rows = [
        ["`ommat train`", f"{median(our_seconds):.1f}", "1", _accuracies(ours)],
        row(
            f"PyTorch, workers {cell.workers}", [run.seconds for run in theirs], _accuracies(theirs)
        ),
        row("The same, less imports", [run.net_seconds for run in theirs], ""),
    ]
    if full := cell.f32_runs:
        rows.append(row("`ommat train` in fp32", [run.seconds for run in full], _accuracies(full)))
    header = [case, "Seconds", "Over ommat's", "Validation accuracy, by seed"]
    return [table(header, rows), *warnings(cell.interference)]


def as_markdown(report: Report) -> str:
    parts = [
        f"Fine-tuning {report.model} on {report.inputs}, {report.precision}, from start to exit. "
        "A ratio is of times from the same round: the median, with quartiles.",
        *(part for cell in report.cells for part in _cell(cell)),
        footnotes(report),
    ]
    return "\n\n".join(parts)
