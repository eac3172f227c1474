"""The pipeline's operators against Pillow, torchvision and timm, and its two commands."""

import ctypes as c
import json

import numpy as np
import pytest
import torch
from PIL import Image, ImageOps
from timm.data import mixup
from torchvision import transforms
from torchvision.transforms import functional

from binding.pipeline import (
    NOT_LARGER,
    NOT_SMALLER,
    RESAMPLINGS,
    Color,
    Decode,
    Mix,
    Normalize,
    Pipeline,
    Region,
    Resize,
    Rotate,
)
from binding.structs import NCHW, NHWC

MEAN, STD = (120, 110, 100), (60, 50, 70)
DRAWS = 1500


def listed(folder, files, times=1):
    path = folder / "list.txt"
    path.write_text("".join(f"{file} {i}\n" for i, file in enumerate(files)) * times)
    return path


def run(lib, data, describe, batch=8, **decode):
    """describe maps a pipeline, its images and its labels to outputs. Gives one epoch of each."""
    pipeline = Pipeline.empty(lib, batch_size=batch, seed=1)
    records = pipeline.read(data)
    images = pipeline.decode(records, Decode(**decode))
    pipeline.build(*describe(pipeline, images, pipeline.labels(records)))
    batches = [each.arrays for each in pipeline.epoch()]
    return [np.concatenate(parts) for parts in zip(*batches, strict=True)]


def upright(file, mode="RGB"):
    with Image.open(file) as image:
        return ImageOps.exif_transpose(image).convert(mode)


def planes(image):
    return np.atleast_3d(np.asarray(image)).transpose(2, 0, 1).astype(np.float32)


def assert_same_distribution(ours, theirs):
    """Kolmogorov and Smirnov's test, which chance fails once in 10,000 times."""
    ours, theirs = np.sort(ours), np.sort(theirs)
    points = np.concatenate([ours, theirs])
    shares = [np.searchsorted(each, points, "right") / len(each) for each in (ours, theirs)]
    assert np.abs(shares[0] - shares[1]).max() < 2.23 * np.sqrt(1 / len(ours) + 1 / len(theirs))


@pytest.fixture(scope="module")
def pictures(tmp_path_factory):
    """Smooth colours with noise, in every orientation and subsampling, and their list."""
    folder, random = tmp_path_factory.mktemp("pictures"), np.random.default_rng(0)
    files = [folder / f"{i}.{'jpg' if i < 8 else 'png'}" for i in range(10)]
    for i, file in enumerate(files):
        coarse = Image.fromarray(random.integers(20, 236, (5, 6, 3), np.uint8))
        smooth = np.asarray(coarse.resize(random.integers(150, 400, 2).tolist(), Image.BILINEAR))
        exif = Image.Exif()
        exif[0x112] = i % 8 + 1
        noisy = (smooth + random.integers(-20, 20, smooth.shape)).astype(np.uint8)
        Image.fromarray(noisy).save(file, exif=exif, subsampling=i % 3, quality=90)
    return files, listed(folder, files)


@pytest.mark.parametrize("name", RESAMPLINGS)
@pytest.mark.parametrize("mode", ["RGB", "L"])
def test_resize_and_flip_equal_pillows(lib, pictures, name, mode):
    def describe(p, images, _):
        across, down = p.coin_flip(0.5), p.coin_flip(0.5)
        resized = p.resize(images, 50, 170, Resize(resampling=RESAMPLINGS.index(name)))
        return p.flip(resized, across, down), across, down

    files, data = pictures
    outputs = run(lib, data, describe, channels=len(mode))
    for file, ours, across, down in zip(files, *outputs, strict=True):
        image = upright(file, mode).resize((170, 50), Image.Resampling[name.upper()])
        image = ImageOps.mirror(image) if across else image
        np.testing.assert_array_equal(ours, planes(ImageOps.flip(image) if down else image))


@pytest.mark.parametrize("layout", [NCHW, NHWC])
@pytest.mark.parametrize(("fit", "padding"), [(NOT_SMALLER, 0), (NOT_LARGER, 30), (None, 3)])
def test_crop_mirror_normalize_equals_torchvisions(lib, pictures, layout, fit, padding):
    def describe(p, images, _):
        x, y, mirror = p.uniform(0.0, 1.0), p.uniform(0.0, 1.0), p.coin_flip(0.5)
        images = p.resize(images, 80, 80, Resize(fit=fit)) if fit else images
        how = {"height": 60, "width": 72, "padding": padding, "layout": layout}
        options = Normalize(crop_x=x, crop_y=y, mirror=mirror, mean=MEAN, std=STD, **how)
        return p.crop_mirror_normalize(images, options), x, y, mirror

    files, data = pictures
    for file, ours, x, y, mirror in zip(files, *run(lib, data, describe), strict=True):
        image = upright(file)
        if fit:
            side = (min if fit == NOT_SMALLER else max)(image.size)
            image = image.resize([int(n * 80 / side + 0.5) for n in image.size], Image.BILINEAR)
        image = functional.pad(image, padding)
        top, left = int(y * (image.height - 60) + 0.5), int(x * (image.width - 72) + 0.5)
        image = functional.crop(image, top, left, 60, 72)
        pixels = functional.pil_to_tensor(functional.hflip(image) if mirror else image).float()
        np.testing.assert_array_equal(ours, functional.normalize(pixels, MEAN, STD))


def test_awkward_files_are_cropped_as_pillow_crops_them(lib, shared_data, tmp_path):
    def describe(p, images, _):
        x = p.uniform(0.0, 1.0)
        options = Normalize(crop_x=x, crop_y=x, height=20, width=20, padding=10)
        return p.crop_mirror_normalize(images, options), x

    files = sorted((shared_data / "odd-images").glob("*.jpg"))
    outputs = run(lib, listed(tmp_path, files), describe)
    for file, ours, x in zip(files, *outputs, strict=True):
        image = upright(file)
        left, top = (int(float(x) * side + 0.5) - 10 for side in image.size)
        np.testing.assert_array_equal(ours, planes(image.crop((left, top, left + 20, top + 20))))


def test_a_reduced_scale_stays_close(lib, pictures):
    def describe(p, images, _):
        return [p.resize(p.random_crop(images, Region(area=(0.3, 1))), 32, 32, None)]

    exact, reduced = (run(lib, pictures[1], describe, reduce=each)[0] for each in (0, 1))
    errors = np.abs(exact - reduced).mean((1, 2, 3))
    assert (errors[:8] > 0).all() and (errors[:8] < 2).all()
    assert (errors[8:] == 0).all()  # PNG files.


def test_rotate_is_within_a_level_of_pillow(lib, pictures):
    def describe(p, images, _):
        degrees = p.uniform(-400.0, 400.0)
        return p.rotate(p.resize(images, 45, 64, None), degrees, Rotate(fill=(9, 99, 199))), degrees

    files, data = pictures
    for file, ours, degrees in zip(files, *run(lib, data, describe), strict=True):
        image = upright(file).resize((64, 45), Image.BILINEAR)
        theirs = planes(image.rotate(float(degrees), Image.BILINEAR, fillcolor=(9, 99, 199)))
        assert set(np.unique(ours - theirs)) <= {0, 1}  # Pillow rounds down.


@pytest.mark.parametrize("mode", ["RGB", "L"])
def test_color_jitter_equals_torchvisions(lib, pictures, mode):
    def describe(p, images, _):
        images = p.resize(images, 40, 40, None)
        factors = {name: p.uniform(0.0, 2.0) for name in ("brightness", "contrast", "saturation")}
        hue = p.uniform(-180.0, 180.0)
        jittered = p.color_jitter(images, Color(**factors))
        return jittered, p.color_jitter(images, Color(hue=hue)), *factors.values(), hue

    files, data = pictures
    outputs = run(lib, data, describe, channels=len(mode))
    for file, ours, turned, brightness, contrast, saturation, hue in zip(
        files, *outputs, strict=True
    ):
        image = upright(file, mode).resize((40, 40), Image.BILINEAR)
        theirs = functional.adjust_contrast(
            functional.adjust_brightness(image, brightness), contrast
        )
        np.testing.assert_array_equal(
            ours, planes(functional.adjust_saturation(theirs, saturation))
        )
        exact = 255 * functional.adjust_hue(functional.to_tensor(image), hue / 360)
        np.testing.assert_allclose(turned, exact, rtol=0, atol=0.501)


def coordinates(folder, height, width):
    """Many samples of a picture whose red is 1 + its row, and whose green is 1 + its column."""
    rows, columns = np.mgrid[1 : height + 1, 1 : width + 1]
    Image.fromarray(np.dstack([rows, columns, rows]).astype(np.uint8)).save(folder / "map.bmp")
    return listed(folder, [folder / "map.bmp"], DRAWS)


@pytest.mark.parametrize(("height", "width"), [(30, 40), (40, 8)])
def test_random_crops_fall_as_torchvisions_do(lib, tmp_path, height, width):
    def describe(p, images, _):
        return [p.resize(p.random_crop(images, None), 40, 40, Resize(resampling=1))]

    crops = run(lib, coordinates(tmp_path, height, width), describe, batch=500)[0]
    corners = crops[:, :2, 0, 0] - 1
    ours = np.hstack([corners, crops[:, :2, -1, -1] - corners])
    torch.manual_seed(0)
    image, draw = torch.empty(1, height, width), transforms.RandomResizedCrop.get_params
    theirs = np.array([draw(image, (0.08, 1), (3 / 4, 4 / 3)) for _ in range(DRAWS)])
    for column in range(4):
        assert_same_distribution(ours[:, column], theirs[:, column])


def boxes_of(masks):
    """The top, left, height and width of each mask [C, H, W], which must be one rectangle."""
    rows, columns = masks.any((1, 3)), masks.any((1, 2))
    assert (masks == (rows[:, None, :, None] & columns[:, None, None, :])).all()
    return np.stack([rows.argmax(1), columns.argmax(1), rows.sum(1), columns.sum(1)], 1)


@pytest.mark.parametrize("layout", [NCHW, NHWC])
def test_erasing_falls_as_torchvisions_does(lib, tmp_path, layout):
    def describe(p, images, _):
        arrays = p.crop_mirror_normalize(images, Normalize(height=30, width=40, layout=layout))
        return [p.random_erase(arrays, p.coin_flip(0.8), None)]

    ours = boxes_of(run(lib, coordinates(tmp_path, 30, 40), describe, batch=500)[0] == 0)
    torch.manual_seed(0)
    erase = transforms.RandomErasing(0.8)
    theirs = boxes_of(np.stack([erase(torch.ones(1, 30, 40)) == 0 for _ in range(DRAWS)]))
    for column in range(4):
        assert_same_distribution(ours[:, column], theirs[:, column])


@pytest.mark.parametrize(
    ("blend", "cut", "layout"), [(0.2, 0, NHWC), (3, 0, NCHW), (0, 1, NCHW), (0.8, 1, NHWC)]
)
def test_mixing_is_timms(lib, tmp_path, blend, cut, layout):
    def describe(p, images, labels):
        arrays = p.crop_mirror_normalize(images, Normalize(height=12, width=20, layout=layout))
        targets = c.c_void_p()
        return p.mix(arrays, labels, 4, Mix(mixup=blend, cutmix=cut), c.byref(targets)), targets

    files = [tmp_path / f"{level}.bmp" for level in (0, 50, 200)]
    for file in files:
        Image.new("L", (20, 12), int(file.stem)).save(file)
    images, targets = run(lib, listed(tmp_path, files, DRAWS), describe, batch=3)
    np.testing.assert_allclose(images.mean((1, 2, 3)), targets @ [0, 50, 200, 0], atol=1e-3)
    shares = targets[::3, 0]
    for share, batch in zip(shares[:20], targets.reshape(-1, 3, 4), strict=False):
        np.testing.assert_allclose(batch, mixup.mixup_target(torch.arange(3), 4, share), atol=1e-6)
    if not blend:
        boxes_of(images[::3] == 200)

    np.random.seed(0)
    mix = mixup.Mixup(blend, cut, label_smoothing=0, num_classes=2)
    theirs = [mix(torch.zeros(2, 1, 12, 20), torch.arange(2))[1][0, 0] for _ in range(DRAWS)]
    assert_same_distribution(shares.round(4), np.round(theirs, 4))


def test_preview_shows_the_training_images(ommat, pictures, tmp_path):
    """At this size no picture is decoded at a reduced scale."""
    files, data = pictures
    out = tmp_path / "grid.png"
    flags = ["--size", 210, "--min-crop", 1, "--mirror", "off", "--json"]
    done = ommat("data", "preview", data, "--out", out, *flags)
    assert json.loads(done.stdout) == {"file": str(out), "images": 10}
    grid = planes(upright(out))
    assert grid.shape == (3, 3 * 212 - 2, 4 * 212 - 2)
    tiles = [grid[:, i // 4 * 212 :, i % 4 * 212 :][:, :210, :210] for i in range(10)]
    for file in files:
        image = upright(file)
        size = [int(side * 240 / min(image.size) + 0.5) for side in image.size]
        left, top = ((side - 210 + 1) // 2 for side in size)
        theirs = planes(image.resize(size, Image.BILINEAR).crop((left, top, left + 210, top + 210)))
        assert sum(np.array_equal(tile, theirs) for tile in tiles) == 1


def test_a_corrupt_image_stops_both_commands_unless_it_is_skipped(ommat, pictures, tmp_path):
    cut = tmp_path / "cut.jpg"
    cut.write_bytes(pictures[0][0].read_bytes()[:-100])
    data, out = listed(tmp_path, [*pictures[0], cut]), tmp_path / "grid.png"
    for command in (["preview", "--out", out], ["bench", "--seconds", 1, "--size", 70]):
        done = ommat("data", *command, data)
        assert done.returncode == 1 and "cut.jpg: truncated" in done.stderr
        assert "--skip-bad" in done.stderr and not done.stdout
        done = ommat("data", *command, data, "--skip-bad", "--json")
        assert done.returncode == 0 and done.stderr.count("cut.jpg") == 1
    result = json.loads(done.stdout)
    assert result["images_per_second"] == pytest.approx(result["images"] / result["seconds"])


@pytest.mark.parametrize(
    "flags",
    [
        [],
        ["--out", "x.tfrecord"],
        ["--out", "x.png", "--min-crop", "0"],
        ["--out", "x.png", "--rotate", "nan"],
    ],
)
def test_preview_refuses_wrong_usage(ommat, pictures, tmp_path, flags):
    assert ommat("data", "preview", pictures[1], *flags, cwd=tmp_path).returncode == 2
