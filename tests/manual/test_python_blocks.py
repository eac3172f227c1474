"""Each page's Python runs as one program, in the page's order."""

import sys

import pytest

from blocks import blocks, pages
from built import run
from stand_ins import tensorflow_python

# What a page takes for granted, and what must hold after it.
AROUND = {
    "docs/models.md": (
        """
import safetensors.torch, torch, ommat
torch.save(safetensors.torch.load_file(ommat.load("resnet18").info.weights_file), "resnet50.pth")
""",
        "assert ommat.load('resnet50.safetensors').info.classes == 5",
    ),
    "docs/mpi.md": ("", "assert scores.count == 20"),
    "docs/onnx.md": (
        "import numpy as np; x = np.load('x.npy')",
        "assert y.shape == (1, 5) and (z == np.maximum(y, 0)).all()",
    ),
    "docs/python.md": (
        "import os; assert os.listdir('my-model')",  # As the README's commands leave it.
        """
assert om.load("tuned-int8").labels == ["ant", "bee"]
assert by_name.keys() == net.parameters().keys()
""",
    ),
    "docs/python-frameworks.md": (
        "seen = []; train_on = lambda x, y: seen.append((x.shape, y.shape))",
        "assert seen == 10 * [((64, 3, 224, 224), (64,))]",
    ),
    "docs/python-pipeline.md": (
        "",
        "assert (images.as_array().shape, labels.as_array().shape) == ((64, 3, 224, 224), (64, 1))",
    ),
}
TENSORFLOW = """
import ommat as om, tensorflow as tf
from ommat import fn
from ommat.plugin.tf import DALIDataset
layers = tf.keras.layers
model = tf.keras.Sequential([layers.GlobalAveragePooling2D("channels_first"), layers.Dense(2)])
model.compile("sgd", tf.keras.losses.SparseCategoricalCrossentropy(from_logits=True))
"""


@pytest.fixture
def run_program(stand_ins, environment, tmp_path):
    def run_parts(python, *parts):
        text = "\n".join(parts)
        stand_ins.provide(text, tmp_path)
        (tmp_path / "program.py").write_text(text)
        run(python, "program.py", cwd=tmp_path, env=environment)

    return run_parts


@pytest.mark.parametrize("page", pages("python"))
def test_a_page_runs(page, run_program):
    before, after = AROUND.get(page, ("", ""))
    texts = [block.text for block in blocks("python", page) if block.heading != "TensorFlow"]
    run_program(sys.executable, before, *texts, after)


@pytest.mark.parametrize(
    "block", [block for block in blocks("python") if block.heading == "TensorFlow"], ids=str
)
def test_tensorflow_is_fed(block, run_program):
    first = blocks("python", block.page)[0].text
    pipeline = first[first.index("@om.pipeline_def") : first.index("loader = ")]
    after = "assert model.optimizer.iterations == 10"
    run_program(tensorflow_python(), TENSORFLOW, pipeline, block.text, after)
