"""Published ResNet-50 models, against the libraries that they were published with."""

import json

import numpy as np
import pytest
import timm
import torch
import transformers
from PIL import Image

from binding.model import Model


class Transformers:
    model_id = "microsoft/resnet-50"

    def __init__(self, folder):
        self.network = transformers.ResNetForImageClassification.from_pretrained(folder).eval()
        self.processor = transformers.AutoImageProcessor.from_pretrained(folder)

    def preprocess(self, image):
        return self.processor(image, return_tensors="pt").pixel_values[0]

    def logits(self, batch):
        return self.network(batch).logits

    def label(self, index):
        return self.network.config.id2label[index]


class Timm:
    model_id = "timm/resnet50.a1_in1k"

    def __init__(self, folder):
        self.logits = timm.create_model(f"local-dir:{folder}", pretrained=True).eval()
        config = timm.data.resolve_model_data_config(self.logits)
        self.preprocess = timm.data.create_transform(**config)
        self.label = timm.data.ImageNetInfo().index_to_description


@pytest.fixture(scope="module", params=[Transformers, Timm])
def oracle(request, hub_model):
    return request.param(hub_model(request.param.model_id))


@pytest.fixture(scope="module")
def photos(shared_data):
    return sorted((shared_data / "photos").iterdir())


def oracle_input(oracle, paths):
    return torch.stack([oracle.preprocess(Image.open(path).convert("RGB")) for path in paths])


@torch.no_grad()
def assert_logits_agree(oracle, model, batch):
    np.testing.assert_allclose(model.run(batch.numpy()), oracle.logits(batch), rtol=0, atol=1e-3)


@pytest.mark.parametrize(
    ("device", "shape"),
    [("cpu", (1, 3, 224, 224)), ("cpu", (3, 3, 97, 161)), ("reference", (1, 3, 64, 49))],
)
def test_logits_on_noise(lib, hub_model, oracle, device, shape):
    model = Model(lib, hub_model(oracle.model_id), device=device)
    batch = torch.randn(shape, generator=torch.Generator().manual_seed(0))
    assert_logits_agree(oracle, model, batch)


@pytest.mark.parametrize("count", [1, 16])
def test_logits_on_photos(lib, hub_model, oracle, photos, count):
    model = Model(lib, hub_model(oracle.model_id))
    assert_logits_agree(oracle, model, oracle_input(oracle, photos[::12][:count]))


@torch.no_grad()
def test_top_label_from_the_file(ommat, oracle, photos):
    result = ommat("classify", oracle.model_id, *photos, "--json", env={"HF_HUB_OFFLINE": 1})
    assert result.returncode == 0, result.stderr
    near_ties = []
    for photo, line in zip(photos, result.stdout.splitlines(), strict=True):
        best = json.loads(line)["top"][0]
        logits = oracle.logits(oracle_input(oracle, [photo]))[0]
        assert best["label"] == oracle.label(best["index"])
        assert logits.max() - logits[best["index"]] < 0.05, photo
        if best["index"] != logits.argmax():
            near_ties.append(photo)
    assert len(near_ties) <= len(photos) // 100
