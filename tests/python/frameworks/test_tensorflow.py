"""TensorFlow trains from each reader, in a loop of its own and through Keras."""

import gc
from pathlib import Path

import numpy as np
import pytest
import tensorflow as tf

import plugin_support as support
from ommat.plugin import tf as plugin
from ommat.plugin.tf import DALIDataset, LastBatchPolicy

LABEL_TYPES = {"file": tf.int32, "tfrecord": tf.int64, "mxnet": tf.float32, "caffe": tf.int32}


@pytest.fixture(scope="module")
def tinted(tmp_path_factory, build_dir):
    return support.write_tinted(tmp_path_factory.mktemp("tinted"), build_dir / "ommat")


@pytest.fixture(scope="module")
def images(tmp_path_factory):
    return support.write_numbered(tmp_path_factory.mktemp("numbered"))


def make_net():
    tf.keras.utils.set_random_seed(0)
    layers = tf.keras.layers
    net = tf.keras.Sequential(
        [
            layers.Input((support.SIDE, support.SIDE, 3)),
            layers.Conv2D(8, 3, activation="relu"),
            layers.GlobalAveragePooling2D(),
            layers.Dense(support.CLASSES),
        ]
    )
    loss = tf.keras.losses.SparseCategoricalCrossentropy(from_logits=True)
    net.compile(tf.keras.optimizers.SGD(0.3), loss)
    return net


def training_set(reader, root, **options):
    return DALIDataset(
        pipeline=support.training_pipeline(reader, root, "HWC"),
        batch_size=support.BATCH,
        output_dtypes=(tf.float32, LABEL_TYPES[reader]),
        output_shapes=((support.BATCH, support.SIDE, support.SIDE, 3), (support.BATCH,)),
        **options,
    )


def numbered_set(images, count, batch_size, shards=1, **options):
    pipeline = support.numbered_pipelines(images, count, batch_size, shards)[0]
    defaults = {"output_dtypes": (tf.float32, tf.int32), "output_shapes": (None, [None])}
    return DALIDataset(pipeline, batch_size=batch_size, **defaults | options)


def labels_of(dataset):
    return [labels.numpy().tolist() for _, labels in dataset]


@pytest.mark.parametrize("reader", support.READERS)
def test_trains(tinted, reader):
    net = make_net()
    losses = []
    for images, labels in training_set(reader, tinted).take(support.EPOCHS * support.BATCHES):
        with tf.GradientTape() as tape:
            loss = net.loss(labels, net(images))
        net.optimizer.apply(tape.gradient(loss, net.trainable_variables), net.trainable_variables)
        losses.append(float(loss))
    support.assert_learned(losses)


@pytest.mark.parametrize("by", ["reader", "steps"])
def test_keras_fits(tinted, by):
    dataset = training_set("file", tinted, reader_name="Reader" if by == "reader" else None)
    steps = support.BATCHES if by == "steps" else None
    net = make_net()
    history = net.fit(dataset, epochs=support.EPOCHS, steps_per_epoch=steps, verbose=0).history
    assert int(net.optimizer.iterations) == support.EPOCHS * support.BATCHES
    assert history["loss"][-1] < min(0.3, history["loss"][0] / 2)


def test_each_pass_starts_afresh_and_has_no_end(images):
    dataset = numbered_set(images, 5, 2)
    assert isinstance(dataset, tf.data.Dataset)
    expected = [[0, 1], [2, 3], [4, 0], [1, 2]]
    assert labels_of(dataset.prefetch(2).take(4)) == expected
    pairs = tf.data.Dataset.zip(dataset, dataset).take(4)
    assert [labels_of(pair) for pair in pairs] == [[labels, labels] for labels in expected]


def test_a_strategy_and_a_traced_loop_take_it(images):
    strategy = tf.distribute.MirroredStrategy(["CPU:0"])
    dataset = strategy.distribute_datasets_from_function(
        lambda _: numbered_set(images, 6, 2, reader_name="Reader")
    )

    @tf.function
    def add_labels():
        total = 0
        for _, labels in dataset:
            total += tf.reduce_sum(labels)
        return total

    assert [int(add_labels()) for _ in range(2)] == [15, 15]


def test_batch_size_replaces_the_pipelines(images):
    (pipeline,) = support.numbered_pipelines(images, 4, 2)
    dataset = DALIDataset(pipeline, (tf.float32, tf.int32), ((3, 4, 4), ()))
    assert labels_of(dataset.take(3)) == [0, 1, 2]


@pytest.mark.parametrize(
    ("policy", "last"), [("FILL", [[4, 0]]), ("DROP", []), ("PARTIAL", [[4]])], ids=str
)
def test_a_pass_is_an_epoch_of_the_named_reader(images, policy, last):
    options = {"reader_name": "Reader", "last_batch_policy": LastBatchPolicy[policy]}
    dataset = numbered_set(images, 5, 2, **options)
    assert len(dataset) == 2 + len(last)
    assert labels_of(dataset.repeat(2)) == [[0, 1], [2, 3], *last] * 2


def test_a_shorter_shard_ends_with_an_empty_batch(images):
    options = {"reader_name": "Reader", "last_batch_policy": LastBatchPolicy.PARTIAL}
    dataset = numbered_set(images, 5, 2, shards=2, **options)
    assert [labels_of(dataset) for _ in range(2)] == [[[0, 1], []], [[2, 3], [4]]]


def test_an_earlier_pass_cannot_take_a_later_ones_batches(images):
    options = tf.data.Options()
    options.autotune.enabled = False  # Reading ahead would put the error off.
    dataset = numbered_set(images, 6, 2, reader_name="Reader").with_options(options)
    earlier, later = iter(dataset), iter(dataset)
    next(earlier)
    next(later)
    with pytest.raises(tf.errors.OpError, match="later pass"):
        next(earlier)
    assert next(later)[1].numpy().tolist() == [2, 3]


def test_images_are_not_copies(tinted, monkeypatch):
    arrays = []
    fit = plugin._fit
    monkeypatch.setattr(plugin, "_fit", lambda *given: arrays.append(fit(*given)) or arrays[-1])
    images, _ = next(iter(training_set("file", tinted)))
    arrays[0][...] = 7
    assert np.all(images.numpy() == 7)


def test_held_batches_outlast_later_epochs_and_the_pipeline(tinted):
    dataset = training_set("file", tinted, reader_name="Reader")
    held = [(images, images.numpy().copy()) for images, _ in dataset]
    assert len(labels_of(dataset.repeat(3))) == 3 * len(held)
    del dataset
    gc.collect()
    assert all(np.array_equal(tensor.numpy(), copy) for tensor, copy in held)


@pytest.mark.parametrize("dtype", ["bool", "uint8", "float16", "float32"])
def test_an_external_source_of_any_type_and_alignment(dtype):
    batch = np.ones(9, dtype)[1:].reshape(2, 4)
    dataset = DALIDataset(support.source_pipeline([batch]), tf.as_dtype(dtype), batch_size=2)
    assert [float(tf.reduce_sum(tf.cast(ones, tf.float32))) for (ones,) in dataset] == [8]


def test_the_interpreter_exits_while_tensorflow_reads_ahead(images, run_python):
    code = f"""
import sys; sys.path.append({str(Path(support.__file__).parent)!r})
import tensorflow as tf, plugin_support
from ommat.plugin.tf import DALIDataset
(pipeline,) = plugin_support.numbered_pipelines({str(images)!r}, 8, 2)
batches = iter(DALIDataset(pipeline, (tf.float32, tf.int32), batch_size=2).prefetch(100000))
held = next(batches)
print(held[1].numpy().ravel())
"""
    assert run_python(code) == "[0 1]\n"


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"output_dtypes": (tf.float32, tf.int64)}, "output 1 is int32, not int64"),
        ({"output_shapes": ((2, 4, 4, 3), None)}, "output 0 has the shape"),
        ({"output_dtypes": tf.float32, "output_shapes": None}, "2 outputs"),
    ],
    ids=["type", "shape", "count"],
)
def test_outputs_must_be_as_declared(images, changes, words):
    with pytest.raises(tf.errors.OpError, match=words):
        next(iter(numbered_set(images, 4, 2, **changes)))


def test_bad_arguments(images):
    (pipeline,) = support.numbered_pipelines(images, 4, 2)
    dtypes = (tf.float32, tf.int32)
    with pytest.raises(TypeError, match="output_dtypes"):
        DALIDataset(pipeline, batch_size=2)
    with pytest.raises(ValueError, match="batch_size"):
        DALIDataset(pipeline, dtypes, batch_size=0)
    with pytest.raises(ValueError, match="1 output_shapes"):
        DALIDataset(pipeline, dtypes, [None], batch_size=2)
    partial = {"batch_size": 2, "last_batch_policy": LastBatchPolicy.PARTIAL}
    with pytest.raises(ValueError, match="needs reader_name"):
        DALIDataset(pipeline, dtypes, **partial)
    with pytest.raises(ValueError, match="start with None"):
        DALIDataset(pipeline, dtypes, (None, [2]), reader_name="Reader", **partial)
