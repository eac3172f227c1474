"""Epochs, shards, seeds, and who owns a batch."""

import numpy as np
import pytest

from ommat import Pipeline, fn, pipeline_def
from pipeline_support import epoch_of, numbered, picture, pipeline_of, write_pictures


@pytest.mark.parametrize(
    ("policy", "pad", "last"),
    [
        ("partial", False, [[4, 5]]),
        ("drop", False, []),
        ("fill", False, [[4, 5, 0, 1]]),
        ("fill", True, [[4, 5, 5, 5]]),
    ],
    ids=["partial", "drop", "fill", "padded"],
)
def test_last_batch(policy, pad, last):
    pipeline = numbered(6, pad_last_batch=pad)
    expected = [[0, 1, 2, 3], *last]
    for _ in range(2):
        assert pipeline._epoch_batches(policy) == len(expected)
        assert pipeline._epoch_samples(policy) == sum(map(len, expected))
        assert epoch_of(pipeline, policy) == expected


def test_an_unfinished_epoch_gives_way_to_the_next():
    pipeline = numbered(11, 2, num_shards=2)
    pipeline._epoch("partial")  # Nothing was taken from it, so it does not count.
    first = pipeline._epoch("partial")
    assert next(first)[0].tolist() == [[0], [1]]
    assert pipeline._epoch_samples("partial") == 6
    assert epoch_of(pipeline, "partial") == [[5, 6], [7, 8], [9, 10]]
    with pytest.raises(RuntimeError, match="another epoch"):
        next(first)
    assert epoch_of(pipeline, "drop") == [[0, 1], [2, 3]]
    assert pipeline.run()[0].as_array().tolist() == [[5], [6]]


@pytest.mark.parametrize("how", ["random_shuffle", "shuffle_after_epoch"])
def test_shards_with_seeds_of_their_own_share_out_the_data(how):
    shards = [numbered(50, 50, 12 + i, shard_id=i, num_shards=3, **{how: True}) for i in range(3)]
    epochs = [[n for shard in shards for n in epoch_of(shard, "partial")[0]] for _ in range(2)]
    assert sorted(epochs[0]) == sorted(epochs[1]) == list(range(50))
    assert set(epochs[0][:16]) != set(epochs[1][:16])


def test_a_shard_that_sticks_keeps_samples_from_all_over():
    shard = numbered(50, 50, num_shards=2, random_shuffle=True, stick_to_shard=True)
    (first,), (second,) = epoch_of(shard, "partial"), epoch_of(shard, "partial")
    assert first != second
    assert sorted(first) == sorted(second) != list(range(25))


def test_seeds_decide_and_threads_do_not(tmp_path):
    files = write_pictures(tmp_path, 6)

    def batches(own=-1, **settings):
        def define():
            encoded, _ = fn.readers.file(files=files, random_shuffle=True, seed=own)
            images = fn.resize(fn.decoders.image_random_crop(encoded, seed=own), size=5)
            return fn.crop_mirror_normalize(images, mirror=fn.random.coin_flip(seed=own))

        pipeline = pipeline_of(define, **settings)
        return [pipeline.run()[0].as_array().tobytes() for _ in range(4)]

    assert batches(num_threads=1) == batches(num_threads=3, prefetch_queue_depth=5)
    assert batches(seed=1) != batches(seed=2)
    assert batches(seed=None) != batches(seed=None)
    assert batches(7, seed=1) == batches(7, seed=2) != batches(8, seed=2)
    assert len(set(batches())) == 4


def test_a_held_batch_is_never_overwritten_and_outlives_its_pipeline(tmp_path):
    def define():
        encoded, labels = fn.readers.file(files=write_pictures(tmp_path, 5), random_shuffle=True)
        images = fn.decoders.image_random_crop(encoded)
        return fn.resize(images, size=6), images, labels

    pipeline = pipeline_of(define, 2)
    held = [output.at(1) for _ in range(12) for output in pipeline.run()]
    del pipeline
    again = pipeline_of(define, 2)
    copies = [output.at(1).copy() for _ in range(12) for output in again.run()]
    assert all(map(np.array_equal, held, copies))


def test_an_epochs_images_are_the_engines_memory(tmp_path):
    def define():
        images = fn.decoders.image(fn.readers.file(files=write_pictures(tmp_path, 4))[0])
        twice = fn.crop_mirror_normalize(images, crop=(8, 7))
        return twice, twice

    ((images, copy),) = pipeline_of(define)._epoch("fill")
    assert images.flags.writeable and images.flags.c_contiguous and not images.flags.owndata
    assert np.array_equal(images, copy) and not np.shares_memory(images, copy)
    assert np.array_equal(images[0], picture(0)[2:10, 1:8].transpose(2, 0, 1))


def test_tensor_lists(tmp_path):
    def define():
        encoded, labels = fn.readers.file(files=write_pictures(tmp_path, 2))
        return fn.decoders.image(encoded), labels

    images, labels = pipeline_of(define, 2).run()
    assert images.as_cpu().shape() == [(12, 9, 3), (13, 9, 3)]
    assert (len(images), images.layout(), images.is_dense_tensor()) == (2, "HWC", False)
    assert np.array_equal(images[-1], picture(1, 13))
    assert [each.shape() for each in images] == [[12, 9, 3], [13, 9, 3]]
    assert np.from_dlpack(labels.as_tensor()).tolist() == [[0], [1]]
    with pytest.raises(ValueError, match="resize or crop"):
        images.as_array()
    with pytest.raises(IndexError):
        images.at(2)


def test_ways_to_define_a_pipeline():
    @pipeline_def(batch_size=2, seed=4)
    def define(low, seed):
        return fn.random.uniform(values=[low + seed])

    pipeline = define(1, seed=2, batch_size=3, exec_dynamic=True)
    assert (pipeline.max_batch_size, pipeline.seed, pipeline.epoch_size()) == (3, 4, {})
    assert pipeline.run()[0].as_array().tolist() == [3, 3, 3]
    with Pipeline(1, 1, 0) as plain:
        plain.set_outputs(fn.random.coin_flip(probability=1).gpu())
    assert plain.run()[0].at(0) == 1
