"""A bar for each part of the whole table."""

from pathlib import Path
from statistics import geometric_mean

from .. import cache
from .comparison import Table
from .parts import PARTS
from .rows import Findings

BAR, INK = "#3b82c4", "#333333"
TITLES = {"families": "Imported ONNX models, fp32", "python": "Small eager ops from Python"}


def _ratios(found: Findings) -> list[float]:
    """Where only some rows have a goal, the others are options that are off by default."""
    rows = [row for row in found.rows if row.goal] or found.rows
    return [figure.ratio.median for row in rows for figure in row.figures]


def draw(whole: Table, path: Path) -> None:
    from matplotlib import rc_context
    from matplotlib.figure import Figure

    figure = Figure(figsize=(7.5, 1.1 + 0.28 * len(whole.parts)), layout="constrained")
    axes = figure.subplots()
    for name, found in whole.parts.items():
        title, ratios = TITLES.get(name, PARTS[name].title), _ratios(found)
        mean = geometric_mean(ratios)
        axes.barh(title, mean, color=BAR)
        axes.hlines(title, min(ratios), max(ratios), color=INK, linewidth=1)
        axes.annotate(f"  {mean:.2f}x", (max(ratios), title), verticalalignment="center")
    axes.axvline(1, color=INK, linestyle="--", linewidth=1)
    axes.invert_yaxis()
    axes.margins(x=0.12, y=0.02)
    axes.spines[["top", "right"]].set_visible(False)
    axes.set_xlabel("Speed over the fastest peer's: geometric mean, and range")
    with rc_context({"svg.fonttype": "none", "svg.hashsalt": "ommat"}), cache.writing(path) as file:
        figure.savefig(file, metadata={"Date": None} if path.suffix == ".svg" else None)
