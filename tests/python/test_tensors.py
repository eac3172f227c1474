"""Tensors, and how they pass to and from other libraries."""

import copy
import gc
import pickle
import weakref

import numpy as np
import pytest
import torch

import ommat as om

DTYPES = ["float32", "float64", "int64", "int8", "uint8"]


def numbers(*shape):
    return np.arange(np.prod(shape), dtype=np.float32).reshape(shape)


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("shape", [(), (5,), (2, 3, 4, 5)], ids=str)
def test_memory_is_shared_both_ways(dtype, shape):
    array = np.ones(shape, dtype)
    theirs = torch.from_numpy(array)
    for ours in om.Tensor(array), om.from_dlpack(theirs), om.Tensor(memoryview(array)):
        assert (ours.shape, ours.dtype) == (shape, dtype)
        views = np.asarray(ours), ours.numpy(), np.from_dlpack(ours)
        assert {view.ctypes.data for view in views} == {array.ctypes.data}
        assert torch.from_dlpack(ours).data_ptr() == theirs.data_ptr()


def test_channels_last_is_shared_both_ways():
    theirs = torch.randn(2, 3, 4, 5).contiguous(memory_format=torch.channels_last)
    ours = om.Tensor(theirs)
    assert torch.from_dlpack(ours).data_ptr() == theirs.data_ptr()
    result = om.relu(ours)
    back = torch.from_dlpack(result)
    assert back.data_ptr() == result.numpy().ctypes.data
    assert back.is_contiguous(memory_format=torch.channels_last)
    assert torch.equal(back, theirs.relu())
    with pytest.raises(BufferError):
        np.frombuffer(result)


@pytest.mark.parametrize(
    "make",
    {
        "transposed": lambda a: a.T,
        "strided": lambda a: a[::2, 1::3],
        "reversed": lambda a: a[::-1],
        "broadcast": lambda a: np.broadcast_to(a[0], a.shape),
        "big-endian": lambda a: a.astype(">f4"),
        "explicit-order": lambda a: a.view(np.dtype("f4").newbyteorder("<")),
        "half": lambda a: a.astype(np.float16),
        "unaligned": lambda a: np.frombuffer(b"\0" + a.tobytes(), "f4", offset=1),
        "empty": lambda a: a[:0],
        "list": lambda a: a.tolist(),
        "torch-one": lambda a: torch.from_numpy(a)[3:, 5:],
        "torch-strided": lambda a: torch.from_numpy(a)[:, ::2],
    }.items(),
    ids=lambda case: case[0],
)
def test_any_array_of_floats_works(make):
    odd = make[1](numbers(4, 6) - 9)
    np.testing.assert_array_equal(om.relu(odd), np.asarray(odd, "f4").clip(0), strict=True)


@pytest.mark.parametrize("dtype", ["int32", "int16", "uint16", "uint32", "uint64"])
def test_other_integers_widen(dtype):
    ours = om.Tensor(np.array([0, np.iinfo(dtype).max // 2], dtype))
    assert (ours.dtype, ours.tolist()) == (np.int64, [0, np.iinfo(dtype).max // 2])


@pytest.mark.parametrize(
    ("data", "error"),
    [
        ("text", TypeError),
        (None, TypeError),
        ({}, TypeError),
        (np.ones(2, complex), TypeError),
        (np.array([2**63], np.uint64), ValueError),
        (np.ones((1,) * 9, np.float32), om.errors.LimitError),
        ([[1.0], [2.0, 3.0]], ValueError),
        (torch.ones(2, device="meta"), (BufferError, RuntimeError, ValueError)),
        (torch.ones(2, requires_grad=True), (BufferError, RuntimeError)),
    ],
    ids=["str", "none", "dict", "complex", "huge", "rank", "ragged", "device", "requires-grad"],
)
def test_what_is_no_tensor_raises(data, error):
    with pytest.raises(error):
        om.Tensor(data)


def test_a_read_only_array_stays_so(tmp_path):
    np.save(tmp_path / "a.npy", numbers(3, 4))
    mapped = np.load(tmp_path / "a.npy", mmap_mode="r")
    ours = om.Tensor(mapped)
    assert not ours.numpy().flags.writeable
    same = ours.astype(np.float32)  # The library may give an op's input back.
    same.numpy()[:] = 0
    np.testing.assert_array_equal(ours, numbers(3, 4))


def test_borrowed_memory_lives_as_long_as_it_is_used():
    array = numbers(8)
    alive = weakref.ref(array)
    held = [array]
    add = om.compile(lambda x: x + held[0])
    add(np.zeros(8, np.float32))
    del array, held[0]
    assert alive() is not None
    np.testing.assert_array_equal(add(np.zeros(8, np.float32)), numbers(8))
    del add
    gc.collect()
    assert alive() is None


def test_a_view_outlives_its_tensor_and_is_not_reused():
    first = torch.from_dlpack(om.exp(np.zeros(1 << 16, np.float32)))
    for _ in range(4):
        om.exp(np.ones(1 << 16, np.float32))
    assert torch.equal(first, torch.ones(1 << 16))


def test_tensor_copies_and_converts():
    array = numbers(3)
    ours = om.tensor(array)
    array[:] = 7
    assert ours.tolist() == [0, 1, 2]
    assert om.tensor([0.1], np.float64).item() == 0.1
    assert om.tensor([0.1]).dtype == np.float32
    assert om.tensor([1]).dtype == np.int64


INDICES = {
    "1": 1,
    "-1": -1,
    "1:": np.s_[1:],
    "::-1": np.s_[::-1],
    "2:0:-1": np.s_[2:0:-1],
    "1:1": np.s_[1:1],
    "-9::-1": np.s_[-9::-1],
    "...,2": np.s_[..., 2],
    "0,None,::2": np.s_[0, None, ::2],
    ":,[3,0]": np.s_[:, [3, 0]],
    "[[0,1]],1:": np.s_[[[0, 1]], 1:],
    "1,2,3": np.s_[1, 2, 3],
}


@pytest.mark.parametrize("name", INDICES)
def test_indexing_is_numpys(name):
    array = numbers(3, 4, 5)
    np.testing.assert_array_equal(
        om.Tensor(array)[INDICES[name]], array[INDICES[name]], strict=True
    )


@pytest.mark.parametrize("key", [3, -4, (0, 0, 0), 1.5, True, np.ones(3, bool), (0, [1])], ids=str)
def test_a_wrong_index_raises(key):
    with pytest.raises(IndexError):
        om.Tensor(numbers(3, 4))[key]


def test_it_acts_as_a_number_and_a_sequence():
    x = om.tensor([[1.5, 2.0]])
    assert (float(x[0, 0]), int(x[0, 1]), f"{x.sum():.2f}", len(x)) == (1.5, 2, "3.50", 1)
    assert [each.item() for each in x[0]] == [1.5, 2.0]
    assert (x == [[1.5, 0]]).tolist() == [[True, False]]
    assert repr(x) == "Tensor([[1.5, 2. ]], dtype=float32)"
    for twin in pickle.loads(pickle.dumps(x)), copy.deepcopy(x):
        assert twin.tolist() == x.tolist()
        assert not np.shares_memory(twin, x)


def test_no_op_gives_a_view_of_a_parameter():
    weight = om.nn.Parameter([1.0])
    kept = [weight[:], weight[...], weight**1, weight.detach(), weight.astype(np.float32)]
    weight.assign([2.0])
    assert [each.item() for each in kept] == [1] * 5


def test_a_mask_is_never_taken_for_indices():
    with pytest.raises(IndexError, match="mask"):
        om.compile(lambda x, mask: x[mask])(numbers(3), np.array([True, False, True]))


def test_numpys_functions_take_tensors():
    x = om.Tensor(numbers(2, 3))
    assert (np.sum(x), np.mean(x, axis=0).tolist()) == (15, [1.5, 2.5, 3.5])
    assert np.concatenate([x, x]).shape == (4, 3)
    with pytest.raises(BufferError, match="detach"):
        om.grad(np.sum)(x)
