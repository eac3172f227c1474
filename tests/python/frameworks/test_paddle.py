"""PaddlePaddle trains from each reader, in both of its modes."""

import gc

import numpy as np
import paddle
import pytest

import plugin_support as support
from ommat.plugin import _lending
from ommat.plugin.paddle import DALIClassificationIterator, DALIGenericIterator, LastBatchPolicy


@pytest.fixture(scope="module")
def tinted(tmp_path_factory, build_dir):
    return support.write_tinted(tmp_path_factory.mktemp("tinted"), build_dir / "ommat")


@pytest.fixture
def static_mode():
    paddle.enable_static()
    yield
    paddle.disable_static()


@pytest.fixture(params=["lent", "copied"])
def either_path(request, monkeypatch):
    """An old NumPy's arrays are copied."""
    monkeypatch.setattr(_lending, "_DELETER_TAKES_GIL", request.param == "lent")


def make_net():
    paddle.seed(0)
    return paddle.nn.Sequential(
        paddle.nn.Conv2D(3, 8, 3),
        paddle.nn.ReLU(),
        paddle.nn.AdaptiveAvgPool2D(1),
        paddle.nn.Flatten(),
        paddle.nn.Linear(8, support.CLASSES),
    )


def make_loader(reader, root):
    return DALIClassificationIterator(support.training_pipeline(reader, root), reader_name="Reader")


@pytest.mark.parametrize("reader", support.READERS)
def test_trains(tinted, reader):
    net = make_net()
    optimizer = paddle.optimizer.SGD(0.3, parameters=net.parameters())
    loader = make_loader(reader, tinted)
    losses = []
    for _ in range(support.EPOCHS):
        for (batch,) in loader:
            labels = batch["label"].astype("int64")
            loss = paddle.nn.functional.cross_entropy(net(batch["data"]), labels)
            optimizer.clear_grad()
            loss.backward()
            optimizer.step()
            losses.append(loss.item())
    support.assert_learned(losses)


def test_a_step_is_a_static_programs_feed(tinted, static_mode, either_path):
    program, startup = paddle.static.Program(), paddle.static.Program()
    with paddle.static.program_guard(program, startup):
        images = paddle.static.data("data", [None, 3, support.SIDE, support.SIDE])
        labels = paddle.static.data("label", [None, 1], "int32").astype("int64")
        loss = paddle.nn.functional.cross_entropy(make_net()(images), labels)
        paddle.optimizer.SGD(0.3).minimize(loss)
    executor = paddle.static.Executor(paddle.CPUPlace())
    executor.run(startup)
    loader = make_loader("file", tinted)
    support.assert_learned(
        [executor.run(program, step, [loss])[0] for _ in range(support.EPOCHS) for step in loader]
    )


def test_tensors_are_not_copies(tinted):
    loader = make_loader("file", tinted)
    addresses = support.coming_addresses(loader)
    assert [tensor.data_ptr() for tensor in next(loader)[0].values()] == addresses


def test_held_batches_outlast_later_epochs_and_the_pipeline(tinted, either_path):
    loader = make_loader("file", tinted)
    held = [(batch["data"], batch["data"].numpy().copy()) for (batch,) in loader]
    assert sum(1 for _ in range(3) for _ in loader) == 3 * len(held)
    del loader
    gc.collect()
    assert all(np.array_equal(tensor.numpy(), copy) for tensor, copy in held)


def test_unequal_shards(tmp_path, either_path):
    iterator = DALIGenericIterator(
        support.numbered_pipelines(support.write_numbered(tmp_path), 5, 2, shards=2),
        [("data", 0), "label"],
        reader_name="Reader",
        last_batch_policy=LastBatchPolicy.PARTIAL,
    )
    assert support.epoch(iterator) == [[[0, 1], [2, 3]], [[], [4]]]


def test_what_paddle_would_misread_is_refused():
    pipeline = support.source_pipeline([np.ones((2, 3), np.uint16)])
    with pytest.raises(ValueError, match="LoD"):
        DALIGenericIterator(pipeline, [("x", 1)])
    with pytest.raises(TypeError, match="uint16"):
        next(DALIGenericIterator(pipeline, ["x"]))
