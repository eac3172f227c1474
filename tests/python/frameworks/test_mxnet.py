"""MXNet trains from each reader, through Gluon and through a Module."""

import mxnet as mx
import numpy as np
import pytest

import plugin_support as support
from ommat.plugin.mxnet import DALIClassificationIterator, DALIGenericIterator, LastBatchPolicy


@pytest.fixture(scope="module")
def tinted(tmp_path_factory, build_dir):
    return support.write_tinted(tmp_path_factory.mktemp("tinted"), build_dir / "ommat")


@pytest.fixture(scope="module")
def images(tmp_path_factory):
    return support.write_numbered(tmp_path_factory.mktemp("numbered"))


def make_net():
    mx.random.seed(0)
    nn = mx.gluon.nn
    net = nn.HybridSequential()
    net.add(nn.Conv2D(8, 3, activation="relu"), nn.GlobalAvgPool2D(), nn.Dense(support.CLASSES))
    return net


def make_loader(reader, root, **options):
    pipeline = support.training_pipeline(reader, root)
    return DALIClassificationIterator(pipeline, reader_name="Reader", **options)


@pytest.mark.parametrize("reader", support.READERS)
def test_trains(tinted, reader):
    net = make_net()
    net.initialize(mx.init.Xavier())
    trainer = mx.gluon.Trainer(net.collect_params(), "sgd", {"learning_rate": 0.3})
    cross_entropy = mx.gluon.loss.SoftmaxCrossEntropyLoss()
    loader = make_loader(reader, tinted)
    losses = []
    for _ in range(support.EPOCHS):
        for (batch,) in loader:
            with mx.autograd.record():
                loss = cross_entropy(net(batch.data[0]), batch.label[0].astype("float32"))
            loss.backward()
            trainer.step(support.BATCH)
            losses.append(loss.mean().asscalar())
    support.assert_learned(losses)


def test_a_module_fits_and_scores(tinted):
    module = mx.mod.Module(mx.sym.SoftmaxOutput(make_net()(mx.sym.var("data")), name="softmax"))
    module.fit(
        make_loader("mxnet", tinted),
        initializer=mx.init.Xavier(),
        optimizer_params={"learning_rate": 0.3},
        num_epoch=support.EPOCHS,
    )
    assert module.score(make_loader("mxnet", tinted), "accuracy") == [("accuracy", 1.0)]


@pytest.mark.parametrize("prepare", [True, False])
def test_descriptions_cover_all_pipelines_and_cost_no_batch(images, prepare):
    iterator = DALIClassificationIterator(
        support.numbered_pipelines(images, 8, 2, shards=2),
        reader_name="Reader",
        data_name="x",
        prepare_first_batch=prepare,
    )
    assert isinstance(iterator, mx.io.DataIter)
    (data,), (label,) = iterator.provide_data, iterator.provide_label
    assert (*data, data.dtype, data.layout) == ("x", (4, 3, 4, 4), np.float32, "NCHW")
    assert (*label, label.dtype) == ("softmax_label", (4,), np.int32)
    assert [batch.label[0].asnumpy().tolist() for batch in iterator.next()] == [[0, 1], [4, 5]]


def test_partial_batches_are_whole_and_say_how_much_is_padding(images):
    _, last = DALIClassificationIterator(
        support.numbered_pipelines(images, 5, 2, shards=2),
        reader_name="Reader",
        last_batch_policy=LastBatchPolicy.PARTIAL,
    )
    assert [batch.pad for batch in last] == [2, 1]
    assert [batch.data[0].shape for batch in last] == [(2, 3, 4, 4)] * 2
    assert last[1].label[0].asnumpy().tolist() == [4, 4]


@pytest.mark.parametrize(("squeeze", "shape"), [(True, (1,)), (False, (1, 1))], ids=str)
def test_squeezing_labels_keeps_the_batch_axis(images, squeeze, shape):
    pipelines = support.numbered_pipelines(images, 2, 1)
    (batch,) = next(DALIClassificationIterator(pipelines, squeeze_labels=squeeze))
    assert (batch.label[0].shape, batch.pad) == (shape, 0)


def test_held_batches_outlast_later_epochs(tinted):
    loader = make_loader("file", tinted)
    held = [(batch, batch.data[0].asnumpy()) for (batch,) in loader]
    assert sum(1 for _ in range(3) for _ in loader) == 3 * len(held)
    assert all(np.array_equal(batch.data[0].asnumpy(), copy) for batch, copy in held)


def test_bad_arguments(images):
    pipelines = support.numbered_pipelines(images, 4, 2)
    for output_map in (["data", "label"], [("x", "data"), ("y", "target")]):
        with pytest.raises(ValueError, match="DATA_TAG"):
            DALIGenericIterator(pipelines, output_map)
    with pytest.raises(ValueError, match="data_layout"):
        DALIClassificationIterator(pipelines, data_layout="CHW")
