"""When a function is traced, and what a trace may do."""

import numpy as np
import pytest

import ommat as om
from ommat import nn

X = np.float32([[1, 2], [3, 5]])


def counted(function):
    traces = []
    return om.compile(
        lambda *args, **kwargs: (traces.append(1), function(*args, **kwargs))[1]
    ), traces


def test_it_is_traced_for_each_shape_and_each_fixed_argument():
    compiled, traces = counted(lambda x, by=2: x * by)
    for _ in range(2):
        np.testing.assert_array_equal(compiled(X), 2 * X)
        np.testing.assert_array_equal(compiled(X[0]), 2 * X[0])
        np.testing.assert_array_equal(compiled(X, by=3), 3 * X)
        np.testing.assert_array_equal(compiled(X, by=X), X * X)
    assert len(traces) == 4


def test_results_keep_their_structure_and_are_never_overwritten():
    compiled = om.compile(lambda x: {"same": x, "pair": (x + 1, None), "rows": x.shape[0]})
    first, second = compiled(X), compiled(np.zeros((3, 2), np.float32))
    compiled(-X)
    np.testing.assert_array_equal(first["pair"][0], X + 1)
    assert (first["pair"][1], first["rows"].item(), second["rows"].item()) == (None, 2, 3)
    assert not np.shares_memory(first["same"], X)


def test_a_captured_array_is_read_on_each_run():
    offset = np.float32([1, 1])
    compiled = om.compile(lambda x: x + offset)
    compiled(X)
    offset[:] = 7
    np.testing.assert_array_equal(compiled(X), X + 7)


def test_it_follows_a_modules_mode_parts_and_weights():
    net = nn.Sequential(nn.Linear(2, 2), nn.BatchNorm(2))
    compiled, traces = counted(net)

    def check():
        np.testing.assert_allclose(compiled(X), net(X), atol=1e-5)

    for mode in True, False, True:
        net.train(mode)
        check()
    assert len(traces) == 2
    net.eval()
    net[0].weight.assign(X)
    check()
    net[0] = nn.Linear(2, 2).eval()
    check()


def test_another_functions_training_does_not_compile_it_again():
    net = nn.Linear(2, 2)
    compiled, traces = counted(net)
    for scale in range(3):
        net.weight.assign(scale * X)
        np.testing.assert_allclose(compiled(X), scale * X @ X.T + net.bias.numpy(), rtol=1e-6)
    assert len(traces) == 1


def test_it_follows_freezing():
    net = nn.Linear(2, 2)
    compiled = om.compile(om.grad(lambda net: net(X).sum()))
    assert list(compiled(net)) == ["weight", "bias"]
    assert list(compiled(net.freeze("weight"))) == ["bias"]


def test_a_mode_that_is_set_inside_is_traced_once():
    net = nn.BatchNorm(2)
    compiled, traces = counted(lambda x: net.train()(x))
    for _ in range(3):
        net.eval()
        compiled(X)
    assert len(traces) == 1


def test_assignments_happen_on_each_run():
    counts = [nn.Buffer(0.0), nn.Buffer(10.0)]
    compiled = om.compile(lambda count: count.assign(count + 1))
    for count in counts * 3:
        assert compiled(count) is None
    assert [count.item() for count in counts] == [3, 13]


def test_it_decorates_a_method():
    class Scaler:
        def __init__(self, by):
            self.by = by

        @om.compile(threads=1)
        def scale(self, x):
            return x * self.by

    assert [Scaler(by).scale(X)[0, 0].item() for by in (2, 3)] == [2, 3]


def test_a_traced_tensor_that_escapes_raises():
    escaped = []
    om.compile(lambda x: escaped.append(x) or x)(X)
    assert repr(escaped[0]) == "Tensor(traced)"
    for use in om.exp, np.asarray, om.compile(om.exp), om.compile(lambda _: escaped[0] + 1):
        with pytest.raises(om.Error, match="traced tensor"):
            use(escaped[0])


@pytest.mark.parametrize(
    ("function", "error", "message"),
    [
        (lambda x: x if x.sum() > 0 else -x, om.Error, "no contents"),
        (lambda x: np.sin(x), om.Error, "no contents"),
        (lambda x: "text", TypeError, "str"),
        (lambda x: nn.Linear(2, 2)(x), RuntimeError, "outside the function"),
    ],
    ids=["branch", "numpy", "text", "layer"],
)
def test_what_a_trace_cannot_do_raises(function, error, message):
    with pytest.raises(error, match=message):
        om.compile(function)(X)


def test_arguments_and_results_must_be_comparable():
    with pytest.raises(TypeError, match="hashable"):
        om.compile(lambda x, names: x)(X, {"a"})
    varying = om.compile(lambda x: list(x))
    varying(X)
    with pytest.raises(TypeError, match="same structure"):
        varying(X[:1])


@pytest.mark.parametrize("way", ["method", "closure", "argument"])
def test_it_follows_a_module_that_is_read_but_never_called(way):
    class Net(nn.Module):
        gain = 1

        def scaled(self, x):
            return x * self.gain

    net = Net()
    compiled = {
        "method": om.compile(net.scaled),
        "closure": om.compile(lambda x: x * net.gain),
        "argument": lambda x, f=om.compile(Net.scaled): f(net, x),  # noqa: B008
    }[way]
    results = [compiled(X)[0, 0].item()]
    net.gain = 5
    results.append(compiled(X)[0, 0].item())
    del net.gain
    assert [*results, compiled(X)[0, 0].item()] == [1, 5, 1]


def test_a_trace_cannot_read_what_changes_between_runs():
    count, optimizer = nn.Buffer(1.0), om.optim.SGD(nn.Linear(1, 1))
    for function in lambda x: x * float(count), lambda x: x * optimizer.lr:
        with pytest.raises(om.Error, match="only once"):
            om.compile(function)(X)
