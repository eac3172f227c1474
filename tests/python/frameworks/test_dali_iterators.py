"""Our PyTorch iterator beside DALI's own, and where they differ on purpose."""

import os
import sys
from itertools import islice, product

import pytest

import ommat
import ommat.plugin.pytorch
import plugin_support as support
from plugin_support import epoch, numbers

# DALI and PyTorch are each too large to install twice, so DALI may come from another environment.
sys.path.extend(filter(None, [os.environ.get("OMMAT_DALI_PACKAGES")]))

import nvidia.dali
import nvidia.dali.plugin.pytorch

pytestmark = pytest.mark.filterwarnings("ignore:Please set `reader_name`", "ignore:reset")

POLICIES = ["FILL", "DROP", "PARTIAL"]
# Samples, batch size and shards: even and uneven shards, with full and short last batches.
LAYOUTS = [*product([7, 12, 13], [1, 2, 3], [1, 2]), (13, 2, 3), (14, 4, 3), (16, 3, 4)]


@pytest.fixture(scope="module")
def both(tmp_path_factory):
    """Makes our iterator and DALI's from one description."""
    images = support.write_numbered(tmp_path_factory.mktemp("numbered"))

    def make(layout, policy="FILL", reader=None, only=slice(None), **options):
        for library in (ommat, nvidia.dali):
            plugin = library.plugin.pytorch
            pipelines = support.numbered_pipelines(images, *layout, library, **reader or {})
            yield plugin.DALIClassificationIterator(
                pipelines[only], last_batch_policy=plugin.LastBatchPolicy[policy], **options
            )

    return make


def dali_leaves_padding_unread(layout, policy):
    """Under DROP, when the shortest shard fills its batches exactly and another is longer."""
    samples, batch_size, shards = layout
    return policy == "DROP" and samples % shards > 0 and samples // shards % batch_size == 0


@pytest.mark.parametrize("policy", POLICIES)
@pytest.mark.parametrize("stick", [False, True], ids=["moving", "sticking"])
@pytest.mark.parametrize("layout", LAYOUTS, ids=str)
def test_padded_readers_give_the_same_epochs(both, layout, stick, policy):
    reader = {"pad_last_batch": True, "stick_to_shard": stick}
    ours, theirs = both(layout, policy, reader, reader_name="Reader")
    for _ in range(1 if dali_leaves_padding_unread(layout, policy) else 4):
        assert len(ours) == len(theirs)
        assert epoch(ours) == epoch(theirs)


def test_no_epoch_starts_with_padding_where_dalis_does(both):
    reader = {"pad_last_batch": True, "stick_to_shard": True}
    ours, theirs = both((13, 2, 2), "DROP", reader, reader_name="Reader")
    first = epoch(ours)
    assert epoch(theirs) == epoch(ours) == first
    assert epoch(theirs)[0] == [[5, 5], [12, 12]]


@pytest.mark.parametrize("policy", POLICIES)
@pytest.mark.parametrize("shard", range(3))
def test_one_shard_alone(both, shard, policy):
    reader = {"pad_last_batch": True}
    layout = (10, 2, 3) if policy == "DROP" else (13, 2, 3)
    ours, theirs = both(layout, policy, reader, slice(shard, shard + 1), reader_name="Reader")
    assert [epoch(ours) for _ in range(4)] == [epoch(theirs) for _ in range(4)]


@pytest.mark.parametrize("policy", POLICIES)
@pytest.mark.parametrize("layout", [(7, 3, 1), (12, 2, 2), (13, 3, 2)], ids=str)
def test_size(both, layout, policy):
    options = {"size": layout[0], "last_batch_padded": True}
    ours, theirs = both(layout, policy, {"pad_last_batch": True}, **options)
    for _ in range(3):
        assert (len(ours), ours.size) == (len(theirs), theirs.size)
        assert epoch(ours) == epoch(theirs)


@pytest.mark.parametrize("auto_reset", [False, True])
@pytest.mark.parametrize("calls", ["nnnnnnn", "nnnnrnn", "nnrnn", "nrnnn", "rrnnin", "ninnnin"])
def test_any_order_of_next_reset_and_iter(both, calls, auto_reset):
    def play(iterator):
        for call in calls:
            if call == "n":
                step = next(iterator, None)
                yield step and numbers(step)
            elif call == "r":
                iterator.reset()
            else:
                iter(iterator)

    ours, theirs = both((12, 2, 3), only=slice(1), reader_name="Reader", auto_reset=auto_reset)
    assert list(play(ours)) == list(play(theirs))


@pytest.mark.parametrize("pad", [False, True])
def test_no_end_without_a_size(both, pad):
    ours, theirs = both((7, 2, 2), reader={"pad_last_batch": pad}, only=slice(1))
    assert epoch(islice(ours, 12)) == epoch(islice(theirs, 12))


@pytest.mark.parametrize("policy", ["DROP", "PARTIAL"])
def test_size_without_padding(both, policy):
    ours, theirs = both((7, 3, 1), policy, size=7)
    assert [epoch(ours) for _ in range(4)] == [epoch(theirs) for _ in range(4)]


@pytest.mark.parametrize("length", [{"reader_name": "Reader"}, {"size": 7}], ids=["reader", "size"])
def test_filled_epochs_keep_their_length_where_dalis_get_shorter(both, length):
    ours, theirs = both((7, 3, 1), **length)
    assert [len(epoch(ours)) for _ in range(3)] == [3, 3, 3]
    assert [len(epoch(theirs)) for _ in range(3)] == [3, 2, 2]


def test_shapes_types_and_pixels(both):
    (ours,), (theirs,) = map(next, both((6, 2, 1)))
    assert {name: (t.dtype, t.tolist()) for name, t in ours.items()} == {
        name: (t.dtype, t.tolist()) for name, t in theirs.items()
    }


@pytest.mark.parametrize("policy", POLICIES)
def test_unpadded_epochs_start_at_the_first_sample_where_dalis_drift(both, policy):
    ours, theirs = both((7, 3, 1), policy, reader_name="Reader")
    first = epoch(ours)
    assert epoch(theirs) == first
    assert epoch(ours) == first
    assert epoch(theirs)[0] == [[2, 3, 4]]


def test_unpadded_shards_fill_from_their_own_start_where_dalis_read_on(both):
    ours, theirs = both((6, 2, 2), reader_name="Reader")
    assert epoch(ours)[-1] == [[2, 0], [5, 3]]
    assert epoch(theirs)[-1] == [[2, 3], [5, 0]]
