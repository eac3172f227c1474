"""Modules and optimizers, against PyTorch's and against the built-in ResNet."""

import copy
import pickle
import runpy
from pathlib import Path

import numpy as np
import pytest
import safetensors.numpy
import torch
import torchvision

import ommat as om
from ommat import nn

EXAMPLE = Path(__file__).resolve().parents[2] / "examples" / "resnet.py"
IMAGES = np.random.default_rng(0).standard_normal((4, 3, 8, 8), np.float32)
LABELS = np.array([0, 3, 1, 3])


def small(layers):
    return layers.Sequential(
        layers.Conv2d(3, 8, 3, padding=1, bias=False),
        layers.BatchNorm2d(8, 1e-3, 0.3),
        layers.ReLU(),
        layers.MaxPool2d(2),
        layers.Conv2d(8, 8, (3, 1), groups=2),
        layers.GroupNorm(2, 8),
        layers.LayerNorm(4),
        layers.AvgPool2d(2),
        layers.Linear(2, 3),
        layers.Flatten(),
        layers.Linear(24, 4),
    )


def step_of(net, optimizer, **options):
    return lambda x, y: optimizer.step(lambda: om.cross_entropy(net(x), y), **options)


def assert_same_state(ours, theirs, **tolerances):
    for name, each in ours.state_dict().items():
        np.testing.assert_allclose(each, theirs.state_dict()[name], err_msg=name, **tolerances)


@pytest.mark.parametrize("run", [lambda f: f, om.compile], ids=["eager", "compiled"])
@pytest.mark.parametrize(
    ("rule", "settings"),
    [
        ("SGD", {"momentum": 0.9, "weight_decay": 0.1, "nesterov": True}),
        ("AdamW", {"betas": (0.8, 0.9), "eps": 1e-3}),
    ],
    ids=["sgd", "adamw"],
)
def test_training_follows_pytorchs(run, rule, settings):
    torch.manual_seed(0)
    ours, theirs = small(nn), small(torch.nn)
    ours.load_state_dict(theirs.state_dict())
    ours.freeze("4.bias")
    theirs[4].bias.requires_grad = False
    optimizer = getattr(om.optim, rule)(ours, **settings)
    peer = getattr(torch.optim, rule)(theirs.parameters(), **settings)
    step = run(step_of(ours, optimizer))
    for rate in 0.01, 0.02, 0.005:
        optimizer.lr = peer.param_groups[0]["lr"] = rate
        peer.zero_grad()
        loss = torch.nn.functional.cross_entropy(theirs(torch.tensor(IMAGES)), torch.tensor(LABELS))
        loss.backward()
        peer.step()
        assert step(IMAGES, LABELS).item() == pytest.approx(loss.item(), rel=1e-4)
    assert_same_state(ours, theirs, atol=2e-5)
    expected = theirs.eval()(torch.tensor(IMAGES)).detach()
    np.testing.assert_allclose(ours.eval()(IMAGES), expected, atol=1e-4)


def test_update_by_gradients_is_a_step():
    first = small(nn)
    second = copy.deepcopy(first)
    step_of(first, om.optim.SGD(first, 0.1))(IMAGES, LABELS)
    gradients = om.grad(lambda net: om.cross_entropy(net(IMAGES), LABELS))(second)
    om.optim.SGD(second, 0.1).update(gradients)
    assert_same_state(first, second, atol=1e-6)


def test_parts_are_found_once_in_lists_and_dictionaries():
    class Tied(nn.Module):
        def __init__(self):
            self.gain = nn.Parameter([2.0])
            self.layers = [nn.Linear(1, 1, bias=False)] * 2
            self.more = {"seen": nn.Buffer([0]), "size": 3}

        def forward(self, x):
            return self.layers[1](self.layers[0](x)) * self.gain

    net = Tied()
    assert list(net.state_dict()) == ["gain", "layers.0.weight", "more.seen"]
    net.layers[0].weight.assign([[3.0]])
    gradients = om.grad(lambda net: net([[1.0]]).sum())(net)
    assert {name: each.item() for name, each in gradients.items()} == {
        "gain": 9,
        "layers.0.weight": 12,
    }


def test_a_saved_run_goes_on_exactly(tmp_path):
    def start():
        net = nn.Sequential(small(nn), nn.Dropout(0.3))
        return net, om.optim.AdamW(net, 0.01)

    (net, optimizer), (resumed, its_optimizer) = start(), start()
    step_of(net, optimizer)(IMAGES, LABELS)
    net.save(tmp_path / "run.safetensors", optimizer)
    resumed.load(tmp_path / "run.safetensors", its_optimizer)
    for pair in (net, optimizer), (resumed, its_optimizer):
        step_of(*pair)(IMAGES, LABELS)
    assert_same_state(net, resumed, rtol=0)
    assert set(net.state_dict()) < set(safetensors.numpy.load_file(tmp_path / "run.safetensors"))
    with pytest.raises(om.Error, match=r"run\.safetensors"):
        nn.Linear(2, 2).load(tmp_path / "run.safetensors")


def test_a_seed_decides_the_weights_and_a_copy_has_its_own():
    def weights(seed):
        om.manual_seed(seed)
        return [nn.Linear(3, 3).weight.tolist() for _ in range(2)]

    assert weights(1) == weights(1) != weights(2)
    assert weights(1)[0] != weights(1)[1]
    net = small(nn).freeze("0.*").eval()
    net.extra = nn.Buffer([1])
    twin = pickle.loads(pickle.dumps(net))
    net[0].weight.assign(net[0].weight * 0)
    assert twin[0].weight.numpy().any()
    assert (twin[1].training, list(twin.trainable())) == (False, list(net.trainable()))
    assert list(twin.parameters()) == list(net.parameters())


def test_parameters_change_only_by_assignment():
    layer = nn.Linear(2, 2)
    before = layer.weight.tolist()
    with pytest.raises(ValueError, match="read-only"):
        layer.weight.numpy()[:] = 0
    with pytest.raises(AttributeError, match="built in"):
        layer.weight = nn.Parameter(np.zeros((2, 2), np.float32))
    with pytest.raises(om.Error, match="differ in shape"):
        layer.weight.assign([1.0])
    with pytest.raises(om.Error, match=r"bias is \(2,\)"):
        layer.load_state_dict({"weight": np.zeros((2, 2)), "bias": np.zeros(3)})
    with pytest.raises(om.Error, match="lacks"):
        layer.load_state_dict({"weight": np.zeros((2, 2))})
    assert layer.weight.tolist() == before


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: nn.Conv2d(3, 8, 3, groups=2), "do not divide"),
        (lambda: nn.Linear(0, 1), "positive"),
        (lambda: nn.Dropout(2), "from 0 to 1"),
        (lambda: nn.ResNet("resnet49"), "resnet49"),
        (lambda: om.optim.SGD(nn.ReLU()), "no trainable"),
        (lambda: om.optim.SGD(nn.Linear(1, 1), -1), "learning rate"),
        (lambda: nn.Linear(1, 1).freeze("fc"), "no parameter matches"),
    ],
    ids=["groups", "features", "rate", "architecture", "nothing", "lr", "glob"],
)
def test_wrong_settings_raise(make, message):
    with pytest.raises(om.Error, match=message):
        make()


@pytest.fixture(scope="module")
def resnets():
    built_in, written = nn.ResNet("resnet50"), runpy.run_path(str(EXAMPLE))["ResNet50"]()
    written.load_state_dict(built_in.state_dict())
    return built_in, written


def test_resnet_in_python_runs_eagerly_as_torchvisions(resnets):
    written, theirs = resnets[1].eval(), torchvision.models.resnet50().eval()
    state = {name: torch.tensor(each.numpy()) for name, each in written.state_dict().items()}
    theirs.load_state_dict(state, strict=False)
    images = torch.randn(2, 3, 64, 64, generator=torch.Generator().manual_seed(0))
    expected = theirs(images).detach().numpy()
    np.testing.assert_allclose(written(images), expected, atol=1e-4 * np.abs(expected).max())


@pytest.mark.parametrize("training", [False, True], ids=["inference", "training"])
def test_resnet_in_python_compiles_to_the_built_in_graph(resnets, training):
    images = np.random.default_rng(0).standard_normal((4, 3, 64, 64), np.float32)
    graphs, results = [], []
    for net in resnets:
        net.train(training)
        step = om.compile(step_of(net, om.optim.SGD(net, 1e-3, 0.9)) if training else net)
        inputs = (images, LABELS) if training else (images,)
        graphs.append(step.profile(*inputs))
        results.append(step(*inputs).tolist())
    built_in, written = ([(s.op, s.kernel, s.shape, s.flops) for s in graph] for graph in graphs)
    assert len(built_in) > 50
    assert written == built_in
    assert results[0] == results[1]
    assert_same_state(*resnets, rtol=0)
    names = ([each.layer for each in graph if each.flops] for graph in graphs)
    assert next(names) == next(names)


def test_the_example_learns(capsys):
    runpy.run_path(str(EXAMPLE), run_name="__main__")
    losses = [float(line.split()[1]) for line in capsys.readouterr().out.splitlines()]
    assert losses[-1] < losses[0]


def test_pytorchs_habits_work_or_raise():
    layer = nn.Linear(2, 2)
    layer.bias.requires_grad = False
    assert list(layer.trainable()) == ["weight"]
    torch.from_dlpack(layer.weight).zero_()
    torch.as_tensor(layer.weight).zero_()
    assert layer.weight.numpy().all()
    optimizer = om.optim.SGD(layer)
    for thing, name in (layer.weight, "data"), (optimizer, "weight_decay"):
        with pytest.raises(AttributeError):
            setattr(thing, name, 0)
    loss = layer(np.ones((1, 2), np.float32)).sum()
    with pytest.raises(om.Error, match="inside the function"):
        optimizer.step(lambda: loss)
