"""The whole table, as Markdown."""

from ..markdown import footnotes, quartiles, table, warnings
from .comparison import Table
from .rows import Figure, Row


def _three_digits(value: float) -> str:
    return f"{value:.0f}" if value >= 99.95 else f"{value:#.3g}"


def _columns(figure: Figure | None, unit: str) -> list[str]:
    if figure is None:
        return ["", ""]
    return [
        f"{_three_digits(figure.ours)} / {_three_digits(figure.theirs)} {unit}, {figure.peer}",
        f"**{figure.ratio.median:.2f}x** ({quartiles(figure.ratio)})",
    ]


def _line(row: Row, untrained: bool, counts: list[int]) -> list[str]:
    figures = {each.threads: each for each in row.figures}
    line = [row.work + " †" * untrained, str(row.batch or ""), f"{row.goal:g}x" if row.goal else ""]
    return line + [text for count in counts for text in _columns(figures.get(count), row.unit)]


def as_markdown(whole: Table) -> str:
    parts = list(whole.parts.values())
    rows = [row for part in parts for row in part.rows]
    counts = sorted({figure.threads for row in rows for figure in row.figures})
    header = ["Work", "Batch", "Goal"]
    for count in counts:
        header += [f"{count} thread{'s' * (count > 1)}: ommat / fastest peer", "Ratio (quartiles)"]
    lines = [
        _line(row, name in whole.untrained and row.batch is not None, counts)
        for name, part in whole.parts.items()
        for row in part.rows
    ]
    notes = ["† Seeded, untrained weights."] * bool(whole.untrained)
    notes += [note for part in parts for note in part.notes]
    notes += [f"Not run, as the machine lacks its precision: {name}." for name in whole.left_out]
    notes += [f"**Failed:** {name}: {cause}" for name, cause in whole.failures.items()]
    return "\n\n".join(
        [
            table(header, lines),
            *warnings(max((part.interference for part in parts), default=0)),
            "".join(f"- {note}\n" for note in notes) + footnotes(whole),
        ]
    )
