"""The Fashion-MNIST example, run in full."""

import re
import subprocess
from pathlib import Path

import pytest

pytestmark = pytest.mark.skipif(
    not Path("/usr/share/datasets/fashion-mnist").is_dir(),
    reason="needs Debian's dataset-fashion-mnist",
)


def test_it_reaches_91_percent(build_dir):
    run = subprocess.run(
        [build_dir / "examples" / "fashion_mnist"], capture_output=True, text=True, check=True
    )
    accuracies = re.findall(r"test accuracy ([\d.]+)%", run.stdout)
    assert float(accuracies[-1]) >= 91
