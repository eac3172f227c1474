"""grad, jvp, vjp, hvp, scan and map_fn."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch

import ommat as om

both_ways = pytest.mark.parametrize("run", [lambda f: f, om.compile], ids=["eager", "compiled"])


def randn(*shape, seed=0):
    return torch.randn(shape, generator=torch.Generator().manual_seed(seed))


def close(ours, theirs):
    torch.testing.assert_close(torch.from_dlpack(ours), theirs, rtol=1e-4, atol=1e-5)


def loss_in(library):
    return lambda p, x: (library.tanh(x @ p["w"] + p["b"][0]) ** 2).sum()


def inputs(seed):
    return {"w": randn(4, 3, seed=seed), "b": [randn(3, seed=seed + 1)]}, randn(5, 4, seed=seed + 2)


def close_parts(ours, theirs):
    close(ours[0]["w"], theirs[0]["w"])
    close(ours[0]["b"][0], theirs[0]["b"][0])
    close(ours[1], theirs[1])


@both_ways
def test_gradients_have_their_inputs_structure(run):
    value, gradients = run(om.value_and_grad(loss_in(om), (0, 1)))(*inputs(0))
    close(value, loss_in(torch)(*inputs(0)))
    close_parts(gradients, torch.func.grad(loss_in(torch), (0, 1))(*inputs(0)))


@both_ways
def test_jvp(run):
    tangents = inputs(5)
    reordered = dict(reversed(tangents[0].items())), tangents[1]
    ours = run(lambda *both: om.jvp(loss_in(om), *both))(inputs(0), reordered)
    for got, wanted in zip(ours, torch.func.jvp(loss_in(torch), inputs(0), tangents), strict=True):
        close(got, wanted)


@both_ways
@pytest.mark.parametrize("form", ["hvp", "jvp-of-grad"])
def test_hessian_vector_products(run, form):
    def product(primals, vectors):
        if form == "hvp":
            return om.hvp(loss_in(om), primals, vectors)[1]
        return om.jvp(om.grad(loss_in(om), (0, 1)), primals, vectors)[1]

    gradient = torch.func.grad(loss_in(torch), (0, 1))
    close_parts(
        run(product)(inputs(0), inputs(5)), torch.func.jvp(gradient, inputs(0), inputs(5))[1]
    )


@both_ways
def test_derivatives_nest_and_keep_their_inputs_apart(run):
    x = om.tensor(2.0)
    assert run(om.grad(om.grad(om.grad(lambda x: x**4))))(x).item() == 48
    assert run(om.grad(lambda y: x * y))(x).item() == 2
    assert run(om.grad(lambda x: x * om.grad(lambda y: x + y)(x)))(x).item() == 1
    assert [each.item() for each in run(om.grad(lambda a, b: a * b * b, (0, 1)))(x, x)] == [4, 8]
    assert om.grad(om.compile(lambda x: x * x))(x).item() == 4


@both_ways
def test_aux_is_passed_on(run):
    gradient, aux = run(om.grad(lambda x: (x * x, {"more": x + 1}), has_aux=True))(om.tensor(3.0))
    assert (gradient.item(), aux["more"].numpy()) == (6, 4)


def test_numbers_can_be_seen_inside_a_derivative_but_not_taken_unawares():
    def loss(x):
        assert float(x) == x.detach().numpy() == 3
        with pytest.raises(BufferError, match="detach"):
            np.exp(x)
        return x * x if x > 0 else -x

    assert om.grad(loss)(3.0).item() == 6


@both_ways
@pytest.mark.parametrize(
    ("function", "error", "message"),
    [
        (lambda x: x, om.Error, "not one floating-point number"),
        (lambda x: om.tensor(1.0), om.Error, "depends on none"),
        (lambda x: 1.0, TypeError, "must be a Tensor"),
        (lambda x: 1 // 0, ZeroDivisionError, "zero"),
        (lambda x: (x + np.ones(5, np.float32)).sum(), om.Error, r"\[5\]"),
    ],
    ids=["vector", "constant", "float", "exception", "shape"],
)
def test_a_failure_is_raised_and_leaves_no_tape(run, function, error, message):
    for _ in range(10):  # More than there are tapes.
        with pytest.raises(error, match=message):
            run(om.grad(function))(np.ones(2, np.float32))
    assert om.grad(om.exp)(0.0).item() == 1


def test_a_failure_that_is_caught_inside_still_ends_the_derivative():
    def loss(x):
        with pytest.raises(om.Error):
            x.reshape(7)
        return x * x

    with pytest.raises(om.Error, match="cannot become"):
        om.grad(loss)(1.0)


def test_tangents_must_fit():
    with pytest.raises(TypeError, match="tangents"):
        om.jvp(om.exp, (1.0,), (1.0, 2.0))
    with pytest.raises(om.Error, match="differ in shape"):
        om.hvp(om.exp, (1.0,), (np.ones(2, np.float32),))


@both_ways
def test_map_fn_takes_and_gives_several_types(run):
    rows, picks = randn(4, 3), np.array([2, 0, 1, 1])
    mapped = run(lambda *both: om.map_fn(lambda e: {"at": e[0][e[1]], "pick": e[1]}, both))(
        rows, picks
    )
    close(mapped["at"], rows[range(4), picks])
    np.testing.assert_array_equal(mapped["pick"], picks, strict=True)


@both_ways
@pytest.mark.parametrize("reverse", [False, True])
def test_scan_and_its_gradient(run, reverse):
    calls = []

    def products(x):
        def step(state, element):
            calls.append(element.shape)
            return state * element, state * element

        last, each = om.scan(step, np.ones(3, np.float32), x, reverse=reverse)
        return last.sum() + (each * x).sum()

    def expected(x):
        x = x.flip(0) if reverse else x
        return x.prod(0).sum() + (x.cumprod(0) * x).sum()

    close(run(om.grad(products))(randn(5, 3)), torch.func.grad(expected)(randn(5, 3)))
    assert calls == [(3,)] * 5


@pytest.mark.parametrize(
    "elems", [np.ones((0, 2), "f"), 1.0, (), (np.ones(2, "f"), np.ones(3, "f"))], ids=range(4)
)
def test_map_fn_refuses_what_has_no_one_length(elems):
    with pytest.raises(om.errors.ArgumentError):
        om.map_fn(lambda element: element, elems)


def test_an_exception_in_a_later_step_is_raised():
    with pytest.raises(ZeroDivisionError):
        om.map_fn(lambda x: x * (1 / float(x)), np.float32([1, 2, 0, 3]))


@both_ways
@pytest.mark.parametrize(
    ("cut", "error"),
    [(np.square, BufferError), (om.tensor, BufferError), (lambda p: p.assign(p), RuntimeError)],
    ids=["numpy", "copy", "assign"],
)
def test_a_parameters_derivative_is_never_cut_unawares(run, cut, error):
    weight = om.nn.Parameter([1.0, 2.0])
    with pytest.raises(error, match="derivative"):
        run(om.grad(lambda p: (cut(p), p.sum())[1]))(weight)
    assert run(om.grad(lambda p: (p * p.detach()).sum()))(weight).tolist() == [1, 2]


@pytest.mark.parametrize("op", [om.exp, om.compile(om.exp)], ids=["eager", "compiled"])
def test_another_thread_cannot_take_part(op):
    with ThreadPoolExecutor(1) as pool:
        with pytest.raises(om.Error, match="another thread"):
            om.grad(lambda x: x + pool.submit(op, x).result())(0.0)
        assert om.grad(lambda x: x * pool.submit(lambda: op(x.detach())).result())(0.0).item() == 1


@both_ways
def test_exponents_of_every_kind(run):
    for two in 2, 2.0, np.int64(2), np.float32(2):
        assert run(lambda x, two=two: x**two)(om.tensor([-2.0, 3.0])).tolist() == [4, 9]
    slope = run(om.grad(lambda exponent: om.tensor(4.0) ** exponent))(om.tensor(0.5))
    assert slope.item() == pytest.approx(2 * np.log(4), rel=1e-5)
