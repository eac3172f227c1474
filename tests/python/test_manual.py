"""The manual's examples run as they are written."""

import re
from pathlib import Path

import numpy as np
from PIL import Image

import ommat as om

ROOT = Path(__file__).resolve().parents[2]


def test_every_example_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    om.create("resnet18", size=32).save("timm/resnet18.a1_in1k")  # A folder comes before the hub.
    random = np.random.default_rng(0)
    for path in ["photo.jpg", *(f"photos/{name}/{i}.jpg" for name in "ab" for i in range(10))]:
        Path(path).parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(random.integers(0, 256, (40, 40, 3), np.uint8)).save(path)
    names = {}
    for page in "README.md", "docs/python.md", "docs/mpi.md":
        examples = re.findall(r"^```python\n(.*?)^```", (ROOT / page).read_text(), re.M | re.S)
        assert examples
        for example in examples:
            exec(example, names)
    assert om.load("my-model-int8").labels == ["a", "b"]
    assert names["by_name"].keys() == names["net"].parameters().keys()
