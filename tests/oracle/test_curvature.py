"""`ommat curvature` against the explicit Hessian, from PyTorch in float64."""

import json
import shutil
from functools import cache
from xml.etree import ElementTree

import numpy as np
import pytest
import torch
import transformers
from PIL import Image
from torch.nn.functional import cross_entropy

LABELS = ["cat", "ant", "bee"]  # Not in the folders' order.
SIDE, COUNT, BATCH = 36, 7, 4
FEW = ("--samples", 5, "--probes", 32)


class Problem:
    """A small ResNet, trained a little, and a folder of images."""

    def __init__(self, folder):
        self.model, self.data = folder / "model", folder / "data"
        torch.manual_seed(0)
        for i in range(COUNT):
            path = self.data / LABELS[i % 3] / f"{i}.png"
            path.parent.mkdir(parents=True, exist_ok=True)
            coarse = np.random.default_rng(i).integers(0, 256, (5, 5, 3), np.uint8)
            Image.fromarray(coarse).resize((SIDE, SIDE), Image.BICUBIC).save(path)
        self.processor = transformers.ConvNextImageProcessor(
            size={"shortest_edge": SIDE}, crop_pct=1.0
        )
        config = transformers.ResNetConfig(
            embedding_size=2,
            hidden_sizes=[2, 2, 2, 3],
            depths=[1, 1, 1, 1],
            layer_type="basic",
            id2label=dict(enumerate(LABELS)),
        )
        network = transformers.ResNetForImageClassification(config)
        images, labels = self.load(sorted(self.data.glob("*/*")))
        optimizer = torch.optim.Adam(network.parameters(), 0.01)
        for _ in range(12):
            optimizer.zero_grad()
            cross_entropy(network(images).logits, labels).backward()
            optimizer.step()
        network.save_pretrained(self.model)
        self.processor.save_pretrained(self.model)
        self.network = network.double()

    def load(self, files):
        images = self.processor([Image.open(file) for file in files], return_tensors="pt")
        labels = [LABELS.index(str(file).split("/")[-2]) for file in files]
        return images.pixel_values, torch.tensor(labels)

    def loss_and_eigenvalues(self, files, batch_statistics, prefix=""):
        images, labels = self.load(files)
        network = self.network.train(batch_statistics)
        for module in network.modules():
            module.momentum = 0  # Leaves the running statistics as they were saved.
        weights = [weight for name, weight in network.named_parameters() if name.startswith(prefix)]
        batches = images.double().split(BATCH if batch_statistics else len(files))
        loss = cross_entropy(torch.cat([network(batch).logits for batch in batches]), labels)
        gradients = torch.autograd.grad(loss, weights, create_graph=True)
        flat = torch.cat([gradient.flatten() for gradient in gradients])
        blocks = torch.autograd.grad(flat, weights, torch.eye(len(flat)), is_grads_batched=True)
        hessian = torch.cat([block.flatten(1) for block in blocks], dim=1)
        return loss.item(), np.linalg.eigvalsh(hessian.numpy())[::-1]


@pytest.fixture(scope="module")
def problem(tmp_path_factory):
    threads = torch.get_num_threads()
    torch.set_num_threads(1)  # The ops are tiny.
    yield Problem(tmp_path_factory.mktemp("curvature"))
    torch.set_num_threads(threads)


@pytest.fixture(scope="module")
def curvature(ommat, problem):
    @cache
    def run(*flags, data=problem.data):
        result = ommat(
            "curvature", problem.model, "--data", data, "--json", "--list-samples", *flags
        )
        assert result.returncode == 0, result.stderr
        return json.loads(result.stdout)

    return run


def check_eigenvalues(found, exact):
    assert found["converged"]
    assert found["parameters"] == len(exact)
    top = exact[: len(found["eigenvalues"])]
    np.testing.assert_allclose(found["eigenvalues"], top, rtol=0.01)
    rounding = 1e-4 * np.abs(exact).max()
    assert (np.abs(found["eigenvalues"] - top) <= np.array(found["residuals"]) + rounding).all()
    assert found["lowest"] >= exact[-1] - rounding
    assert abs(found["trace"] - exact.sum()) <= 3 * found["trace_error"] + rounding


@pytest.mark.parametrize("mode", ["running", "batch"])
def test_the_spectrum_is_that_of_the_explicit_hessian(curvature, problem, mode, tmp_path):
    plot = tmp_path / "density.svg"
    flags = ("--batch", BATCH, "--batch-norm", mode, "--top", 10)
    found = curvature(*flags, "--plot", plot, "--density-probes", 16)
    assert (found["samples"], found["batch"], found["batch_norm"]) == (COUNT, BATCH, mode)
    loss, exact = problem.loss_and_eigenvalues(found["sample_names"], mode == "batch")
    assert found["loss"] == pytest.approx(loss, rel=1e-4)
    check_eigenvalues(found, exact)
    assert found["trace_error"] < 0.01 * np.abs(exact).sum()

    nodes, weights = (np.array(found["density"][key]) for key in ("nodes", "weights"))
    weights /= found["density"]["probes"]
    for width in np.abs(exact).max() * np.array([0.03, 0.1, 0.3]):
        outside = (1 - np.exp(-((exact / width) ** 2))).mean()
        error = np.sqrt(2 * outside / len(exact) / 16)  # A bound on Hutchinson's.
        assert abs(weights @ (1 - np.exp(-((nodes / width) ** 2))) - outside) < 4 * error
    words = " ".join(ElementTree.parse(plot).getroot().itertext())
    assert f"{COUNT} samples" in words
    assert mode in words


def test_a_subset_of_samples_and_of_parameters(curvature, problem):
    found = curvature(*FEW, "--parameters", "fc.*", "--top", 3, "--seed", 1)
    assert len(set(found["sample_names"])) == found["samples"] == 5
    _, exact = problem.loss_and_eigenvalues(found["sample_names"], False, "classifier")
    check_eigenvalues(found, exact)
    assert curvature(*FEW)["sample_names"] != found["sample_names"]


@pytest.mark.parametrize("device", ["reference", "vulkan:0"])
def test_another_device_gives_the_same(ommat, curvature, device):
    if device not in ommat("info").stdout:
        pytest.skip("needs a Vulkan device")
    flags = "--parameters", "layer4.*", "--samples", 2, "--top", 1, "--max-steps", 6, "--probes", 2
    found, expected = curvature(*flags, "--device", device), curvature(*flags)
    for key in "eigenvalues", "trace", "loss":
        assert found[key] == pytest.approx(expected[key], rel=1e-3), key


def test_a_seed_gives_the_same_bits(curvature):
    assert curvature(*FEW) == curvature(*FEW, "--seed", 0)


def test_another_sample_takes_a_bad_one_s_place(ommat, curvature, problem, tmp_path):
    data = shutil.copytree(problem.data, tmp_path / "data")
    bad = curvature(*FEW, data=data)["sample_names"][1]
    with open(bad, "r+b") as file:
        file.truncate(100)
    result = ommat("curvature", problem.model, "--data", data, *FEW)
    assert result.returncode == 1
    assert bad in result.stderr
    found = curvature(*FEW, "--skip-bad", data=data)
    assert found["samples"] == 5
    assert bad not in found["sample_names"]


def test_the_text_states_what_was_measured(ommat, problem):
    result = ommat(
        "curvature", problem.model, "--data", problem.data, "--max-steps", 5, "--probes", 2
    )
    assert result.returncode == 0
    for words in ("7 samples", "running statistics", "most positive", "standard error of 2"):
        assert words in result.stdout
    assert "did not reach the tolerance" in result.stderr


@pytest.mark.parametrize(
    ("flags", "status", "words"),
    [
        (("--probes", 1), 2, "at least 2"),
        (("--density-steps", 5), 2, "need --plot"),
        (("--batch-norm", "train"), 2, "running, batch"),
        (("--top", 8, "--max-steps", 7), 2, "--max-steps"),
        (("--plot", "/no/such/folder/a.svg"), 1, "cannot write"),
        (("--plot", "density.png"), 2, "must end in .svg"),
        (("--parameters", "nothing.*"), 1, "nothing.*"),
        (("--size", 200, "--memory", 1), 1, "7 samples need 4 MiB"),
    ],
)
def test_refusals(ommat, problem, flags, status, words):
    result = ommat("curvature", problem.model, "--data", problem.data, *flags)
    assert (result.returncode, result.stdout) == (status, "")
    assert words in result.stderr
