"""PyTorch trains from each reader, on the pipeline's own memory."""

import gc

import numpy as np
import pytest
import torch

import ommat as om
import plugin_support as support
from ommat.plugin.pytorch import DALIClassificationIterator, DALIGenericIterator


@pytest.fixture(scope="module")
def tinted(tmp_path_factory, build_dir):
    return support.write_tinted(tmp_path_factory.mktemp("tinted"), build_dir / "ommat")


@pytest.fixture
def one_thread():
    """PyTorch's threads wait for each other for long when other tests have the cores."""
    before = torch.get_num_threads()
    torch.set_num_threads(1)
    yield
    torch.set_num_threads(before)


@pytest.mark.parametrize("reader", support.READERS)
def test_trains(tinted, reader, one_thread):
    torch.manual_seed(0)
    net = torch.nn.Sequential(
        torch.nn.Conv2d(3, 8, 3),
        torch.nn.ReLU(),
        torch.nn.AdaptiveAvgPool2d(1),
        torch.nn.Flatten(),
        torch.nn.Linear(8, support.CLASSES),
    )
    optimizer = torch.optim.SGD(net.parameters(), lr=0.3)
    pipeline = support.training_pipeline(reader, tinted)
    loader = DALIClassificationIterator(pipeline, reader_name="Reader")
    losses = []
    for _ in range(support.EPOCHS):
        for (batch,) in loader:
            labels = batch["label"].squeeze(-1).long()
            loss = torch.nn.functional.cross_entropy(net(batch["data"]), labels)
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
            losses.append(loss.item())
    support.assert_learned(losses)


def test_batches_have_dalis_names_shapes_and_types(tinted):
    pipeline = support.training_pipeline("file", tinted)
    (batch,) = next(DALIGenericIterator(pipeline, ["x", "y"], reader_name="Reader"))
    assert {name: (tensor.dtype, tensor.shape) for name, tensor in batch.items()} == {
        "x": (torch.float32, (support.BATCH, 3, support.SIDE, support.SIDE)),
        "y": (torch.int32, (support.BATCH, 1)),
    }


def test_tensors_are_not_copies(tinted):
    pipeline = support.training_pipeline("file", tinted)
    loader = DALIClassificationIterator(pipeline, reader_name="Reader")
    addresses = support.coming_addresses(loader)
    assert [tensor.data_ptr() for tensor in next(loader)[0].values()] == addresses


def test_held_batches_outlast_later_epochs_and_the_pipeline(tinted):
    pipeline = support.training_pipeline("file", tinted)
    loader = DALIClassificationIterator(pipeline, reader_name="Reader")
    held = [(batch["data"], batch["data"].clone()) for (batch,) in loader]
    for _ in range(3):
        for (batch,) in loader:
            batch["data"].zero_()
    del pipeline, loader, batch
    gc.collect()
    assert len(held) == support.BATCHES
    assert all(torch.equal(tensor, copy) for tensor, copy in held)


def test_a_source_may_reuse_a_reversed_read_only_buffer():
    def source():
        buffer = np.zeros((2, 2), np.float32)
        view = buffer[:, ::-1]
        view.flags.writeable = False
        for value in (1, 2, 3):
            buffer[:, 0] = value
            yield view

    pipeline = om.pipeline_def(lambda: om.fn.external_source(source), batch_size=2)()
    held = [batch["x"] for (batch,) in DALIGenericIterator(pipeline, ["x"])]
    assert [tensor[0].tolist() for tensor in held] == [[0, 1], [0, 2], [0, 3]]


def test_no_framework_is_imported_without_its_plugin(run_python):
    code = (
        "import sys, ommat, ommat.plugin.base_iterator;"
        "print({'torch', 'paddle', 'mxnet', 'tensorflow'} & set(sys.modules))"
    )
    assert run_python(code) == "set()\n"
