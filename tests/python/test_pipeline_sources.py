"""External sources, and the features of tf.Examples."""

import numpy as np
import pytest

from ommat import fn, tfrecord, types
from pipeline_support import epoch_of, picture, pipeline_of


def source_of(source, batch_size=2, **options):
    return pipeline_of(lambda: fn.external_source(source, **options), batch_size)


def test_an_epoch_lasts_until_the_source_ends():
    def count(info):
        if info.idx_in_epoch == 3:
            raise StopIteration
        return np.int32(10 * info.epoch_idx + info.idx_in_epoch)

    pipeline = source_of(count, batch=False)
    assert pipeline._epoch_batches("fill") is None
    assert epoch_of(pipeline, "partial") == [[0, 1], [2]]
    assert epoch_of(pipeline, "drop") == [[10, 11]]
    next(pipeline._epoch("drop"))
    assert epoch_of(pipeline, "drop") == [[30, 31]]


def test_a_generator_function_starts_again_after_reset():
    torch = pytest.importorskip("torch")

    def generate():
        yield torch.arange(2)

    pipeline = source_of(generate, cycle="raise")
    for _ in range(2):
        assert pipeline.run()[0].as_array().tolist() == [0, 1]
        for _ in range(2):
            with pytest.raises(StopIteration):
                pipeline.run()
        pipeline.reset()


def test_a_source_may_fill_one_buffer_again():
    buffer = np.zeros(1, ">i4")

    def refill():
        buffer[0] += 1
        return buffer

    pipeline = source_of(refill, batch=False)
    first, second = pipeline.run()[0], pipeline.run()[0]
    assert (first.as_array().tolist(), second.as_array().tolist()) == ([[1], [2]], [[3], [4]])


@pytest.mark.parametrize("channels", [1, 3])
def test_fed_pixels_may_be_strided_and_read_only(channels):
    pipeline = pipeline_of(lambda: fn.flip(fn.external_source(name="in")))
    pixels = np.broadcast_to(picture(0, channels=channels)[::2], (3, 6, 9, channels))
    pipeline.feed_input("in", pixels)
    assert np.array_equal(pipeline.run()[0].as_array(), pixels[:, :, ::-1])
    assert len(pipeline.run(**{"in": pixels[:1]})[0]) == 1
    with pytest.raises(RuntimeError, match="'in' was not fed"):
        pipeline.run()
    with pytest.raises(KeyError, match="out"):
        pipeline.feed_input("out", pixels)


def test_a_source_beside_a_reader():
    def define():
        labels = fn.readers.file(files=[__file__] * 3)[1]
        return labels, fn.external_source(lambda number: np.full(2, number))

    batches = list(pipeline_of(define, 2)._epoch("partial"))
    assert [[each.tolist() for each in batch] for batch in batches] == [
        [[[0], [1]], [0, 0]],
        [[[2]], [1]],
    ]
    with pytest.raises(ValueError, match="fed 2 samples for a batch of 3"):
        pipeline_of(define, 3).run()


def test_the_pipeline_goes_on_after_a_failure_in_its_source():
    answers = iter([ZeroDivisionError, [b"not an image"], KeyboardInterrupt, [picture(0)], None])

    def source():
        answer = next(answers)
        if isinstance(answer, type):
            raise answer
        return answer or pipeline.run()

    pipeline = pipeline_of(lambda: fn.flip(fn.external_source(source)))
    with pytest.raises(ZeroDivisionError):
        pipeline.run()
    with pytest.raises(ValueError, match=r"sample 0 of the batch.*decode it first"):
        pipeline.run()
    with pytest.raises(KeyboardInterrupt):
        pipeline.run()
    assert np.array_equal(pipeline.run()[0].at(0), picture(0)[:, ::-1])
    with pytest.raises(RuntimeError, match="in use"):
        pipeline.run()


BAD_BATCHES = {
    "none": (None, {}, TypeError, "a batch is a list"),
    "texts": (["a"], {}, TypeError, "array of numbers"),
    "empty": ([], {}, ValueError, "from 1 to 2 samples"),
    "too many": (np.zeros(3), {}, ValueError, "not 3"),
    "mixed types": ([np.int8(1), np.int16(1)], {}, TypeError, "dtype is int8"),
    "dtype": (np.zeros(2), {"dtype": types.FLOAT}, TypeError, "not float64"),
    "layout": (np.zeros((2, 2)), {"layout": "HWC"}, ValueError, "ndim is 3"),
    "outputs": (np.zeros((2, 2)), {"num_outputs": 2}, ValueError, "num_outputs=2"),
    "uneven": (([1], [1, 2]), {"num_outputs": 2}, ValueError, r"sizes \[1, 2\]"),
}


@pytest.mark.parametrize("case", BAD_BATCHES)
def test_bad_batches(case):
    batch, options, error, words = BAD_BATCHES[case]
    with pytest.raises(error, match=words):
        source_of(lambda: batch, **options).run()


def read_feature(shared_data, key, feature):
    path = shared_data / "records" / "tfrecord" / "validation-00000-of-00002"
    pipeline = pipeline_of(lambda: fn.readers.tfrecord(path=path, features={key: feature})[key], 2)
    return pipeline.run()[0].as_array()


def test_a_feature_that_a_record_lacks_has_its_default(shared_data):
    fixed = tfrecord.FixedLenFeature
    assert read_feature(shared_data, "x", fixed([2], tfrecord.int64, -1)).tolist() == [[-1, -1]] * 2
    assert read_feature(shared_data, "x", fixed((), tfrecord.string, "ab")).tobytes() == b"abab"
    boxes = tfrecord.VarLenFeature([4], tfrecord.float32, 0.0)
    assert read_feature(shared_data, "image/object/bbox/xmin", boxes).shape == (2, 0, 4)


def test_a_feature_that_does_not_fit_names_its_record(shared_data):
    with pytest.raises(
        ValueError, match=r'offset 0: the feature "image/height" has 1 values, not 2'
    ):
        read_feature(shared_data, "image/height", tfrecord.FixedLenFeature([2], tfrecord.int64, 0))
    with pytest.raises(ValueError, match="has integers, not floats"):
        read_feature(shared_data, "image/height", tfrecord.VarLenFeature(tfrecord.float32, 0))


def test_raw_datums_are_rgb_with_or_without_a_decoder(shared_data):
    def define():
        raw, _ = fn.readers.caffe(path=shared_data / "records" / "lmdb" / "cats-cars")
        return raw, fn.decoders.image(raw), fn.flip(raw, horizontal=0)

    raw, decoded, flipped = (output.as_array() for output in pipeline_of(define).run())
    assert raw.shape == (4, 256, 256, 3)
    assert np.array_equal(raw, decoded) and np.array_equal(raw, flipped)
