"""The pieces that the reports share."""

from dataclasses import dataclass

from .interference import NOTABLE_SHARE
from .rounds import Spread

NOISE = "seeded noise"


@dataclass(frozen=True)
class Conditions:
    model: str
    seeded: bool  # Its weights are not trained ones.
    precision: str
    inputs: str
    processor: str
    cpus: tuple[int, ...]
    isa: str
    versions: dict[str, str]


def table(header: list[str], rows: list[list[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in (header, ["---"] * len(header), *rows))


def quartiles(value: Spread) -> str:
    return f"{value.low:.2f} to {value.high:.2f}"


def warnings(interference: float) -> list[str]:
    if interference <= NOTABLE_SHARE:
        return []
    return [f"**Unreliable:** other programs took up to {interference:.0%} of the CPUs' time."]


def footnotes(conditions: Conditions) -> str:
    versions = ", ".join(f"{name} {number}" for name, number in conditions.versions.items())
    cpus = " ".join(str(cpu) for cpu in conditions.cpus)
    caution = "\n- ommat skips zeros, so its time depends on the input. Quote runs with `--photos`."
    return (
        f"- Machine: {conditions.processor}; CPUs {cpus}; {conditions.isa}.\n"
        f"- Versions: {versions}."
    ) + caution * (conditions.inputs == NOISE)
