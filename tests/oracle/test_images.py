"""Decoding, resizing and preprocessing against Pillow, timm and transformers."""

import io
import struct
import subprocess
import zlib

import numpy as np
import PIL
import pytest
from PIL import Image, ImageOps

SHORT_SIDE, SQUASH, COVER, BORDER = range(4)
FLOOR, HALF_TO_EVEN = range(2)
FILTERS = ["nearest", "lanczos", "bilinear", "bicubic", "box", "hamming"]
BICUBIC = FILTERS.index("bicubic")
MODES = {3: "RGB", 1: "L"}
MEAN, STD = (0.485, 0.456, 0.3), (0.229, 0.224, 0.225)  # 0.3 * 255 is a tie.
ORIENTATION_TAG = 0x0112

needs_pillow_13 = pytest.mark.skipif(
    int(PIL.__version__.split(".")[0]) < 13,
    reason="needs Pillow 13, which changed the order of the two resizing passes",
)


class Refused(Exception):
    pass


class Driver:
    """tests/data/image_driver.c, fed through a pipe."""

    def __init__(self, program):
        self.program = program

    def run(self, data, *arguments):
        command = [self.program, "/dev/stdin", *map(str, arguments)]
        result = subprocess.run(command, input=data, capture_output=True, timeout=60, check=False)
        if result.returncode:
            raise Refused(result.stderr.decode())
        return result.stdout

    def decode(self, data, channels=3, exif=True):
        output = self.run(data, channels, int(exif))
        size = struct.unpack("=ii", output[:8])
        return np.frombuffer(output, np.uint8, offset=8).reshape(*size, channels)

    def preprocess(self, image, crop, resize, *method, scaling=(1 / 255, *MEAN, *STD)):
        """method is the resize mode, the filter and the crop's rounding."""
        channels = len(image.getbands())
        output = self.run(encode(image, "BMP"), channels, 0, *crop, *resize, *method, *scaling)
        return np.frombuffer(output, np.float32).reshape(*crop, channels)


@pytest.fixture(scope="module")
def driver(build_dir):
    return Driver(build_dir / "tests" / "data" / "image_driver")


def noise(height, width, mode="RGB", seed=0):
    size = len(Image.new(mode, (width, height)).tobytes())
    return Image.frombytes(mode, (width, height), np.random.default_rng(seed).bytes(size))


def encode(image, file_format, **options):
    file = io.BytesIO()
    image.save(file, file_format, **options)
    return file.getvalue()


def pillow_decode(data, channels=3, exif=True):
    image = Image.open(io.BytesIO(data))
    if exif:
        image = ImageOps.exif_transpose(image)
    if image.mode == "I;16":  # Pillow would clip it to 255.
        image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
    image.info.pop("transparency", None)
    return np.atleast_3d(np.asarray(image.convert(MODES[channels])))


def assert_decodes_as_pillow(driver, data, name="", exif=True):
    for channels in MODES:
        ours, theirs = driver.decode(data, channels, exif), pillow_decode(data, channels, exif)
        assert np.array_equal(ours, theirs), f"{name} as {MODES[channels]}"


def png_chunk(name, data):
    return struct.pack(">I", len(data)) + name + data + struct.pack(">I", zlib.crc32(name + data))


def png_file(height, width, depth, colour_type, rows, before=b"", after=b""):
    header = png_chunk(b"IHDR", struct.pack(">IIBBBBB", width, height, depth, colour_type, 0, 0, 0))
    pixels = png_chunk(b"IDAT", zlib.compress(b"".join(b"\0" + row for row in rows)))
    return b"\x89PNG\r\n\x1a\n" + header + before + pixels + after + png_chunk(b"IEND", b"")


def bmp_file(header_bytes, bits, *, masks=(), colours=0, gap=0, top_down=False):
    height, width = 5, 13
    random = np.random.default_rng(bits)
    if header_bytes == 12:
        header = struct.pack("<IHHHH", 12, width, height, 1, bits) + random.bytes(3 * colours)
    else:
        fields = (width, -height if top_down else height, 1, bits, 3 if masks else 0)
        header = struct.pack("<IiiHHI12xI4x", header_bytes, *fields, colours)
        header += struct.pack(f"<{len(masks)}I", *masks)
        header = header.ljust(header_bytes, b"\0") + random.bytes(4 * colours)
    header += bytes(gap)
    pixels = random.bytes((width * bits + 31) // 32 * 4 * height)
    start = 14 + len(header)
    return b"BM" + struct.pack("<I4xI", start + len(pixels), start) + header + pixels


def orientation(value, endian="<"):
    exif = Image.Exif()
    exif.endian = endian
    exif[ORIENTATION_TAG] = value
    return exif.tobytes()


@pytest.mark.parametrize("folder", ["odd-images", "photos"])
def test_real_files_decode_as_in_pillow(driver, shared_data, folder):
    paths = sorted((shared_data / folder).iterdir())
    assert paths
    for path in paths:
        assert_decodes_as_pillow(driver, path.read_bytes(), path.name)


@pytest.mark.parametrize(
    ("file_format", "mode", "options"),
    [
        *[("JPEG", mode, {}) for mode in ["L", "CMYK"]],
        *[("JPEG", "RGB", {"subsampling": s, "progressive": s == 1}) for s in range(3)],
        *[("WEBP", mode, {"lossless": on}) for mode in ["RGB", "RGBA"] for on in [False, True]],
        ("WEBP", "RGB", {"save_all": True, "append_images": [noise(37, 53, seed=1)]}),
        ("PNG", "RGB", {"save_all": True, "append_images": [noise(37, 53, seed=1)]}),
        ("MPO", "RGB", {"save_all": True, "append_images": [noise(37, 53, seed=1)]}),
        *[("BMP", mode, {}) for mode in ["1", "L", "RGB", "RGBA"]],
    ],
)
def test_files_from_pillow_decode_as_there(driver, file_format, mode, options):
    assert_decodes_as_pillow(driver, encode(noise(37, 53, mode), file_format, **options))


def test_photo_of_a_cameras_size(driver):
    photo = noise(30, 40).resize((3000, 2000))
    assert_decodes_as_pillow(driver, encode(photo, "JPEG", exif=orientation(6)))


def test_first_frame_smaller_than_its_canvas(driver):
    frames = [Image.new("RGBA", (40, 30)), noise(30, 40, "RGBA")]
    frames[0].paste(noise(10, 12), (8, 6))
    data = encode(frames[0], "WEBP", save_all=True, append_images=frames[1:], lossless=True)
    assert_decodes_as_pillow(driver, data)


@pytest.mark.parametrize(
    ("colour_type", "samples", "depths"),
    [
        (0, 1, [1, 2, 4, 8, 16]),
        (2, 3, [8, 16]),
        (3, 1, [1, 2, 4, 8]),
        (4, 2, [8, 16]),
        (6, 4, [8, 16]),
    ],
)
def test_every_kind_of_png(driver, colour_type, samples, depths):
    random = np.random.default_rng(colour_type)
    for depth in depths:
        rows = [random.bytes((11 * samples * depth + 7) // 8) for _ in range(7)]
        chunks = png_chunk(b"gAMA", struct.pack(">I", 100000))
        if colour_type == 3:
            chunks += png_chunk(b"PLTE", random.bytes(3 << depth)) + png_chunk(b"tRNS", b"\0\x80")
        assert_decodes_as_pillow(driver, png_file(7, 11, depth, colour_type, rows, chunks), depth)


def test_png_with_broken_metadata_is_read(driver):
    broken = png_chunk(b"iCCP", b"name\0\0not deflated") + png_chunk(b"tIME", bytes(7))
    broken += png_chunk(b"eXIf", b"") + png_chunk(b"tEXt", b"key\0value") * 2000
    data = png_file(1, 2, 8, 0, [b"\x07\x09"], before=broken, after=broken)
    assert driver.decode(data, 1).ravel().tolist() == [7, 9]


def test_huge_png_is_refused(driver):
    with pytest.raises(Refused, match="60000x50000; the limit"):
        driver.decode(png_file(50000, 60000, 8, 2, [b""]))


@pytest.mark.parametrize(
    ("header_bytes", "bits", "options"),
    [
        (12, 8, {"colours": 256}),
        (12, 24, {}),
        (40, 1, {"colours": 2}),
        (40, 4, {"colours": 16, "top_down": True}),
        (40, 8, {"colours": 100}),
        (40, 8, {"colours": 256, "gap": 10}),
        (40, 24, {"gap": 6}),
        (40, 32, {}),
        (40, 32, {"masks": (0xFF0000, 0xFF00, 0xFF)}),
        (56, 32, {"masks": (0xFF000000, 0xFF0000, 0xFF00, 0xFF)}),
        (108, 24, {}),
        (124, 32, {"masks": (0xFF0000, 0xFF00, 0xFF, 0xFF000000)}),
    ],
)
def test_every_kind_of_bmp(driver, header_bytes, bits, options):
    assert_decodes_as_pillow(driver, bmp_file(header_bytes, bits, **options))


@pytest.mark.parametrize("masks", [(), (0xF800, 0x7E0, 0x1F)])
def test_16_bit_bmp_is_within_one_level(driver, masks):
    data = bmp_file(40, 16, masks=masks)
    assert np.abs(driver.decode(data).astype(int) - pillow_decode(data)).max() <= 1


@pytest.mark.parametrize("file_format", ["JPEG", "PNG", "WEBP"])
@pytest.mark.parametrize("value", range(10))
def test_orientation(driver, file_format, value):
    data = encode(noise(70, 131), file_format, exif=orientation(value, "<>"[value % 2]))
    assert driver.decode(data).shape[:2] == ((131, 70) if 5 <= value <= 8 else (70, 131))
    assert_decodes_as_pillow(driver, data)
    assert_decodes_as_pillow(driver, data, exif=False)


def test_png_orientation_after_the_pixels(driver):
    exif = png_chunk(b"eXIf", orientation(6).removeprefix(b"Exif\0\0"))
    assert driver.decode(png_file(1, 2, 8, 0, [b"\1\2"], after=exif)).shape[:2] == (2, 1)


@pytest.mark.parametrize("file_format", ["GIF", "TIFF", "PDF"])
def test_foreign_formats_are_named(driver, file_format):
    with pytest.raises(Refused, match=f"but a {file_format}"):
        driver.decode(encode(noise(8, 8), file_format))


@needs_pillow_13
@pytest.mark.parametrize("name", FILTERS)
def test_resizing_equals_pillows(driver, name):
    resample = FILTERS.index(name)
    random = np.random.default_rng(resample)
    shapes = [random.integers(1, most, 4).tolist() for most in [12, 70, 400] for _ in range(30)]
    shapes += [[1, 60000, 5, 40], [60000, 2, 40, 5], [64, 48, 64, 48], [90, 60, 30, 40]]
    for seed, (height, width, *size) in enumerate(shapes):
        image = noise(height, width, "RGB" if seed % 3 else "L", seed)
        if seed % 2:  # Black and white alone overshoot the most.
            image = image.point(lambda level: 255 * (level % 2))
        unscaled = (1, 0, 0, 0, 1, 1, 1)
        ours = driver.preprocess(image, size, size, SQUASH, resample, FLOOR, scaling=unscaled)
        theirs = np.atleast_3d(np.asarray(image.resize(size[::-1], resample)))
        assert np.array_equal(ours, theirs), (height, width, size)


def pictures():
    shapes = np.random.default_rng(5).integers(20, 400, (12, 2)).tolist()
    return [noise(height, width) for height, width in [*shapes, (100, 100), (1, 1), (700, 30)]]


@needs_pillow_13
@pytest.mark.parametrize("crop_mode", ["center", "squash", "border"])
@pytest.mark.parametrize("crop", [(224, 224), (64, 97), (75, 40)])
@pytest.mark.parametrize("crop_pct", [0.95, 1.0, 1.15])
def test_preprocessing_equals_timms(driver, crop_mode, crop, crop_pct):
    from timm.data import create_transform

    transform = create_transform(
        (3, *crop),
        interpolation="bicubic",
        mean=MEAN,
        std=STD,
        crop_pct=crop_pct,
        crop_mode=crop_mode,
    )
    resize = [int(side / crop_pct) for side in crop]
    centre = SHORT_SIDE if resize[0] == resize[1] else COVER
    mode = {"center": centre, "squash": SQUASH, "border": BORDER}[crop_mode]
    for image in pictures():
        ours = driver.preprocess(image, crop, resize, mode, BICUBIC, HALF_TO_EVEN)
        assert np.array_equal(ours, transform(image).permute(1, 2, 0).numpy()), image.size


@needs_pillow_13
@pytest.mark.parametrize(("side", "crop_pct"), [(224, 0.875), (97, 0.9), (64, 1.2), (384, 0.875)])
def test_preprocessing_equals_transformers(driver, side, crop_pct):
    from transformers import ConvNextImageProcessorPil

    processor = ConvNextImageProcessorPil(
        size={"shortest_edge": side}, crop_pct=crop_pct, image_mean=MEAN, image_std=STD
    )
    mode, resize = (SHORT_SIDE, int(side / crop_pct)) if side < 384 else (SQUASH, side)
    for image in pictures():
        ours = driver.preprocess(image, [side] * 2, [resize] * 2, mode, BICUBIC, FLOOR)
        theirs = processor(image, return_tensors="np")["pixel_values"][0]
        assert np.array_equal(ours, theirs.transpose(1, 2, 0)), image.size
