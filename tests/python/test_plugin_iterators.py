"""Epochs, last batches, resets and shards, which all frameworks' iterators have in common."""

from itertools import islice

import numpy as np
import pytest

import ommat as om
import plugin_support as support
from ommat.plugin._shapes import squeeze_to
from ommat.plugin.pytorch import DALIClassificationIterator, DALIGenericIterator, LastBatchPolicy
from plugin_support import epoch, numbered_pipelines, numbers

FILL, DROP, PARTIAL = LastBatchPolicy


@pytest.fixture(scope="module")
def images(tmp_path_factory):
    return support.write_numbered(tmp_path_factory.mktemp("numbered"))


def by_reader(pipelines, policy=FILL, **options):
    return DALIClassificationIterator(
        pipelines, reader_name="Reader", last_batch_policy=policy, **options
    )


@pytest.mark.parametrize(
    ("policy", "last"),
    [(FILL, [[[6, 0, 1]]]), (DROP, []), (PARTIAL, [[[6]]])],
    ids=["fill", "drop", "partial"],
)
def test_last_batch(images, policy, last):
    iterator = by_reader(numbered_pipelines(images, 7, 3), policy)
    for _ in range(3):
        assert len(iterator) == 2 + len(last)
        assert epoch(iterator) == [[[0, 1, 2]], [[3, 4, 5]], *last]


@pytest.mark.parametrize(
    ("policy", "last"),
    [(FILL, [[[6, 6, 6]]]), (DROP, []), (PARTIAL, [[[6]]])],
    ids=["fill", "drop", "partial"],
)
@pytest.mark.parametrize("length", [{"reader_name": "Reader"}, {"size": 7}], ids=["reader", "size"])
def test_last_batch_of_a_reader_that_pads(images, policy, last, length):
    pipelines = numbered_pipelines(images, 7, 3, pad_last_batch=True)
    iterator = DALIClassificationIterator(pipelines, last_batch_policy=policy, **length)
    for _ in range(3):
        assert len(iterator) == 2 + len(last)
        assert epoch(iterator) == [[[0, 1, 2]], [[3, 4, 5]], *last]


def test_fill_last_batch_overrides_the_policy(images):
    iterator = by_reader(numbered_pipelines(images, 4, 3), DROP, fill_last_batch=False)
    assert epoch(iterator) == [[[0, 1, 2]], [[3]]]


def test_a_shorter_shard_ends_with_an_empty_batch(images):
    iterator = by_reader(numbered_pipelines(images, 5, 2, shards=2), PARTIAL)
    assert epoch(iterator) == [[[0, 1], [2, 3]], [[], [4]]]
    *_, last = iterator  # The pipelines have changed shards.
    assert [batch["data"].shape for batch in last] == [(1, 3, 4, 4), (0, 3, 4, 4)]


@pytest.mark.parametrize("policy", LastBatchPolicy, ids=lambda policy: policy.name)
def test_shards_in_separate_iterators_take_equally_many_steps(images, policy):
    iterators = [by_reader(shard, policy) for shard in numbered_pipelines(images, 13, 2, shards=3)]
    for _ in range(3):
        assert {len(epoch(iterator)) for iterator in iterators} == {2 if policy is DROP else 3}


def test_shuffled_shards_hold_each_sample_once_whatever_their_seeds(images):
    shards = [
        numbered_pipelines(images, 13, 2, shards=3, seed=shard, random_shuffle=True)[shard]
        for shard in range(3)
    ]
    iterator = by_reader(shards, PARTIAL)
    orders = [[n for step in epoch(iterator) for batch in step for n in batch] for _ in range(2)]
    assert sorted(orders[0]) == sorted(orders[1]) == list(range(13))
    assert orders[0] != orders[1]


def test_a_size_below_the_datas_reads_on(images):
    iterator = DALIClassificationIterator(numbered_pipelines(images, 6, 2), size=4)
    assert epoch(iterator) == [[[0, 1]], [[2, 3]]]
    assert epoch(iterator) == [[[4, 5]], [[0, 1]]]


def test_size_counts_the_samples_of_all_pipelines(images):
    pipelines = numbered_pipelines(images, 8, 2, shards=2)
    iterator = DALIClassificationIterator(pipelines, size=5, last_batch_policy=PARTIAL)
    assert epoch(iterator) == [[[0, 1], [4, 5]], [[2]]]


def test_a_reader_has_no_end_without_its_name_or_a_size(images):
    iterator = DALIClassificationIterator(numbered_pipelines(images, 4, 2))
    assert epoch(islice(iterator, 5)) == [[[0, 1]], [[2, 3]]] * 2 + [[[0, 1]]]
    assert iterator
    with pytest.raises(TypeError, match="no length"):
        len(iterator)


@pytest.mark.parametrize("size", [-1, 3, 100])
def test_an_external_source_ends_the_epoch(size):
    batches = [np.int32([[1], [2]]), np.int32([[3]])]
    pipeline = support.source_pipeline(batches, cycle="raise")
    iterator = DALIGenericIterator(pipeline, ["label"], size=size)
    assert epoch(iterator) == epoch(iterator) == [[[1, 2]], [[3]]]


def test_the_end_lasts_until_a_reset(images):
    iterator = by_reader(numbered_pipelines(images, 4, 2))
    assert len(epoch(iterator)) == 2
    assert next(iterator, None) is None
    iterator.reset()
    iterator.reset()
    assert numbers(iterator.next()) == [[0, 1]]


@pytest.mark.parametrize("auto_reset", [True, "yes"])
def test_auto_reset(images, auto_reset):
    iterator = by_reader(numbered_pipelines(images, 4, 2, shards=2)[0], auto_reset=auto_reset)
    steps = [next(iterator, None) for _ in range(5)]
    assert [step and numbers(step) for step in steps] == [[[0, 1]], None, [[2, 3]], None, [[0, 1]]]


def test_a_reset_after_the_last_batch_skips_no_epoch(images):
    iterator = by_reader(numbered_pipelines(images, 6, 2, shards=3)[0])
    for expected in ([0, 1], [2, 3], [4, 5]):
        assert numbers(next(iterator)) == [expected]
        iterator.reset()


def test_an_unfinished_epoch_goes_on(images):
    iterator = by_reader(numbered_pipelines(images, 6, 2))
    next(iterator)
    with pytest.warns(UserWarning, match="ignored"):
        iterator.reset()
    assert epoch(iterator) == [[[2, 3]], [[4, 5]]]


@pytest.mark.parametrize("prepare", [True, False])
def test_hints_change_nothing(images, prepare):
    hints = {"dynamic_shape": True, "last_batch_padded": True, "prepare_first_batch": prepare}
    iterator = by_reader(numbered_pipelines(images, 3, 2), **hints)
    assert epoch(iterator) == epoch(iterator) == [[[0, 1]], [[2, 0]]]


def test_a_bad_image_raises_and_ends_the_epoch(tmp_path):
    support.write_numbered(tmp_path, 6)
    (tmp_path / "3.png").write_bytes(b"not an image")
    iterator = by_reader(numbered_pipelines(tmp_path, 6, 2))
    for _ in range(2):
        assert numbers(next(iter(iterator))) == [[0, 1]]
        with pytest.raises(om.Error, match=r"3\.png"):
            next(iterator)


def test_an_epoch_without_a_batch_is_refused(images):
    with pytest.raises(om.Error, match="do not fill one batch"):
        by_reader(numbered_pipelines(images, 2, 3), DROP)
    with pytest.raises(RuntimeError, match="no batch"):
        DALIClassificationIterator(numbered_pipelines(images, 2, 3), 2, last_batch_policy=DROP)


BAD_ARGUMENTS = {
    "size-0": ({"size": 0}, ValueError, "size"),
    "size-fraction": ({"size": 1.5}, TypeError, "integer"),
    "size-and-reader": ({"size": 4, "reader_name": "Reader"}, ValueError, "not both"),
    "unknown-reader": ({"reader_name": "Other"}, KeyError, "Other"),
    "auto-reset": ({"auto_reset": "maybe"}, ValueError, "auto_reset"),
    "policy": ({"last_batch_policy": "drop"}, TypeError, "LastBatchPolicy"),
    "unknown": ({"shuffle": True}, TypeError, "shuffle"),
    "map-short": ({"output_map": ["data"]}, ValueError, "2 outputs"),
    "map-repeats": ({"output_map": ["x", "x"]}, ValueError, "repeats"),
    "map-text": ({"output_map": "xy"}, TypeError, "output_map"),
    "no-pipeline": ({"pipelines": []}, ValueError, "no pipeline"),
    "not-a-pipeline": ({"pipelines": support.training_pipeline}, TypeError, "Pipeline"),
}


@pytest.mark.parametrize("case", BAD_ARGUMENTS)
def test_bad_arguments(images, case):
    changes, error, words = BAD_ARGUMENTS[case]
    arguments = {"pipelines": numbered_pipelines(images, 4, 2), "output_map": ["data", "label"]}
    with pytest.raises(error, match=words):
        DALIGenericIterator(**arguments | changes)


def test_pipelines_must_agree(images):
    first, second = numbered_pipelines(images, 8, 2, shards=2)
    others = {
        "twice": first,
        "batch_size": numbered_pipelines(images, 8, 3, shards=2)[1],
        "epoch_size": numbered_pipelines(images, 9, 2, shards=2)[1],
        "number_of_shards": numbered_pipelines(images, 8, 2, shards=3)[1],
    }
    for words, other in others.items():
        with pytest.raises(ValueError, match=words):
            by_reader([first, other])
    with pytest.raises(ValueError, match="reader_name or size"):
        DALIClassificationIterator([first, second])


@pytest.mark.parametrize(
    ("shape", "wanted", "expected"),
    [
        ((4, 1), (4,), (4,)),
        ((1, 1), (None,), (1,)),
        ((1, 1), (), ()),
        ((0, 1), (None,), (0,)),
        ((4, 1, 3), (None, None), (4, 3)),
        ((4, 2), (4,), None),
        ((4,), (4, 1), None),
        ((1, 4, 1), (None, None), None),
    ],
    ids=str,
)
def test_shapes_lose_only_unambiguous_axes_of_size_one(shape, wanted, expected):
    assert squeeze_to(shape, wanted) == expected
