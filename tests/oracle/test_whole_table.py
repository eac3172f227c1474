"""The benchmark's one table, from made-up times."""

import pytest

from harness.comparison import Comparison, Entry
from harness.markdown import Conditions
from harness.options import parse
from harness.report import Report
from harness.rounds import ratio, spread
from harness.whole.comparison import Table, options_of
from harness.whole.parts import PARTS
from harness.whole.report import as_markdown
from harness.whole.rows import findings

CONDITIONS = vars(Conditions("model", False, "fp32", "photos", "a CPU", (0, 1), "avx2", {}))


def cell(threads, **rounds):
    entries = {
        name: Entry(
            name, name != "ommat", "", False, False, 0, spread(ms), ratio(ms, rounds["ommat"]), ms
        )
        for name, ms in rounds.items()
    }
    return Comparison(1, threads, entries, "quick", "quick", 0)


def test_a_row_has_the_fastest_peer_of_each_thread_count_and_keeps_a_loss():
    cells = [
        cell(1, ommat=[10, 20, 10], slow=[90, 90, 90], quick=[20, 30, 25]),
        cell(2, ommat=[8, 8, 8], slow=[90, 90, 90], quick=[4, 4, 4]),
    ]
    found = findings(Report(**CONDITIONS, cells=cells, startup=None, agreement={}), PARTS["resnet"])
    table = Table(**CONDITIONS, parts={"resnet": found}, failures={"hvp": "no compiler"})
    lines = as_markdown(table).splitlines()
    assert lines[2] == (
        "| ResNet-50, fp32 | 1 | 1.5x | 10.0 / 25.0 ms, quick | **2.00x** (1.75 to 2.25) "
        "| 8.00 / 4.00 ms, quick | **0.50x** (0.50 to 0.50) |"
    )
    assert "- **Failed:** hvp: no compiler" in lines


@pytest.mark.parametrize("name", PARTS)
def test_each_part_is_a_valid_run_on_the_given_folders(name, tmp_path, monkeypatch):
    for variable in "OMMAT_BUILD_DIR", "OMMAT_BENCH_CACHE":
        monkeypatch.setenv(variable, str(tmp_path))
    for file in "a.jpg", "b.jpg", "train/a.jpg", "val/a.jpg":
        (tmp_path / file).parent.mkdir(exist_ok=True)
        (tmp_path / file).touch()
    whole = parse(["--mode", "all", "--photos", str(tmp_path), "--data", str(tmp_path)])
    own = options_of(PARTS[name], whole)
    assert own.precision == PARTS[name].precision
    assert own.photos or own.data or own.mode == "python"  # Which races no peer on a network.
