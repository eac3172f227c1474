"""Operators on uint8 images [H, W, C]. The engine fuses them, so a chain makes only its last."""

from collections.abc import Mapping, Sequence

from .. import _pipeline_arguments as check
from .. import types
from .._pipeline_arguments import NO_STREAM
from .._pipeline_graph import DataNode, Step

Number = float | DataNode
Size = float | Sequence[float] | DataNode

_RESAMPLINGS = {  # om_resampling
    types.INTERP_LINEAR: 0,
    types.INTERP_TRIANGULAR: 0,
    types.INTERP_NN: 1,
    types.INTERP_CUBIC: 2,
    types.INTERP_LANCZOS3: 3,
}
_FITS = {"default": 0, "stretch": 0, "not_smaller": 1, "not_larger": 2}  # om_fit
_LEAST_FLOAT = 2.0**-126
_RESIZE_HINTS = {"image_type", "minibatch_size", "temp_buffer_hint"}
_RESIZE_DEFAULTS = {
    "dtype": types.UINT8,
    "mag_filter": None,
    "min_filter": None,
    "resize_z": 0,
    "roi_end": None,
    "roi_relative": False,
    "roi_start": None,
    "save_attrs": False,
}
_CROP_DEFAULTS = {"crop_d": 0, "crop_pos_z": 0.5, "fill_values": 0, "out_of_bounds_policy": "error"}


def _as_images(caller: str, value: object) -> DataNode:
    data = check.node(caller, value)
    if data._is_image:
        return data
    if isinstance(data._stream, Step) and data._stream.operator == "floats":
        raise TypeError(f"{caller} takes uint8 images: put it before crop_mirror_normalize")
    if data._layout not in ("", "HWC"):
        raise ValueError(f"{caller} does not support the layout {data._layout}, only HWC")
    step = Step(caller, "images", (data._stream, data._channels))
    return DataNode(step, data._channels, _is_image=True, _layout="HWC")


def _apply(
    caller: str, operator: str, images: object, *arguments: object, seed: int | None = None
) -> DataNode:
    source = _as_images(caller, images)
    step = Step(caller, operator, (source._stream, *arguments), seed)
    return DataNode(step, source._channels, _is_image=True, _layout="HWC")


def _is_given(value: object) -> bool:
    """DALI's default for a size is 0."""
    return value is not None and not (isinstance(value, int | float) and value == 0)


def _scale(
    caller: str,
    images: object,
    sides: Sequence[Step | int],
    interp_type: object,
    antialias: object,
    mode: str = "default",
    limits: Sequence[float] = (0, 0),
    subpixel: bool = True,
) -> DataNode:
    fit = check.choice(caller, "mode", mode, _FITS)
    resampling = check.choice(caller, "interp_type", interp_type, _RESAMPLINGS)
    is_sharp = not check.flag(caller, "antialias", antialias)
    rules = (tuple(limits), fit, mode == "stretch", subpixel)
    return _apply(caller, "scale", images, *sides, *rules, resampling, is_sharp)


def resize(
    images: DataNode,
    /,
    *,
    resize_x: Number | None = None,
    resize_y: Number | None = None,
    resize_shorter: Number | None = None,
    resize_longer: Number | None = None,
    size: Size | None = None,
    mode: str | None = None,
    max_size: float | Sequence[float] | None = None,
    interp_type: types.DALIInterpType = types.INTERP_LINEAR,
    antialias: bool = True,
    subpixel_scale: bool = True,
    **hints: object,
) -> DataNode:
    """Resizes to `size` (H, W), to `resize_x` and `resize_y` or one of them, or by one side.

    `mode` is "default", "stretch" (a side that is not given stays), "not_smaller" or "not_larger".
    """
    caller = "fn.resize"
    check.check_hints(caller, hints, _RESIZE_HINTS, _RESIZE_DEFAULTS)
    forms = {"size": size, "resize_shorter": resize_shorter, "resize_longer": resize_longer}
    given = [name for name, value in forms.items() if _is_given(value)]
    has_sides = resize_x is not None or resize_y is not None
    if len(given) + has_sides != 1:
        raise ValueError(f"{caller}: give one of resize_x and resize_y, {', '.join(forms)}")
    if has_sides:
        sides = check.per_sample(caller, "resize_y", resize_y)
        sides += check.per_sample(caller, "resize_x", resize_x)
    elif given == ["size"]:
        sides = check.per_sample(caller, "size", size, 2)
    elif mode is not None:
        raise ValueError(f"{caller}: mode excludes {given[0]}")
    else:
        sides = check.per_sample(caller, given[0], forms[given[0]]) * 2
        mode = "not_smaller" if given == ["resize_shorter"] else "not_larger"
    limits = [0.0] if max_size is None else check.numbers(caller, "max_size", max_size, 1, 2)
    subpixel = check.flag(caller, "subpixel_scale", subpixel_scale)
    rules = ("default" if mode is None else mode, (limits[0], limits[-1]), subpixel)
    return _scale(caller, images, sides, interp_type, antialias, *rules)


def random_crop(
    caller: str, images: object, area: object, aspect: object, attempts: object, seed: object
) -> DataNode:
    ranges = []
    for name, value in (("random_area", area), ("random_aspect_ratio", aspect)):
        given = check.numbers(caller, name, value, 1, 2)
        if min(given) <= 0:  # The engine would take 0 for its default.
            raise ValueError(f"{caller}: {name} must be above 0, not {value!r}")
        ranges.append((given[0], given[-1]))
    count = check.whole(caller, "num_attempts", attempts, 1, 1000)
    own_seed = check.optional_seed(caller, seed)
    return _apply(caller, "random_crop", images, *ranges, count, seed=own_seed)


def random_resized_crop(
    images: DataNode,
    /,
    *,
    size: int | Sequence[int],
    random_area: Sequence[float] = (0.08, 1.0),
    random_aspect_ratio: Sequence[float] = (3 / 4, 4 / 3),
    num_attempts: int = 10,
    interp_type: types.DALIInterpType = types.INTERP_LINEAR,
    antialias: bool = True,
    seed: int | None = -1,
    **hints: object,
) -> DataNode:
    """Crops a random rectangle, and resizes it to `size` (H, W)."""
    caller = "fn.random_resized_crop"
    check.check_hints(caller, hints, _RESIZE_HINTS, _RESIZE_DEFAULTS)
    cropped = random_crop(caller, images, random_area, random_aspect_ratio, num_attempts, seed)
    sides = check.per_sample(caller, "size", check.numbers(caller, "size", size, 1, 2), 2)
    return _scale(caller, cropped, sides, interp_type, antialias)


def _crop(
    caller: str, images: object, size: object, others: Mapping[str, object], rounding: object
) -> DataNode:
    height, width, y, x = (check.per_sample(caller, name, each)[0] for name, each in others.items())
    if size is not None:
        if _is_given(others["crop_h"]) or _is_given(others["crop_w"]):
            raise ValueError(f"{caller}: give crop, or crop_h and crop_w, not both")
        height, width = check.per_sample(caller, "crop", size, 2)
    truncates = check.choice(caller, "rounding", rounding, {"round": False, "truncate": True})
    return _apply(caller, "crop", images, height, width, y, x, truncates)


def crop(
    images: DataNode,
    /,
    *,
    crop: Size | None = None,
    crop_h: Number | None = None,
    crop_w: Number | None = None,
    crop_pos_x: Number = 0.5,
    crop_pos_y: Number = 0.5,
    rounding: str = "round",
    **hints: object,
) -> DataNode:
    """Crops to `crop` (H, W). A position runs from 0 to 1 over the room that the crop has."""
    check.check_hints("fn.crop", hints, {"image_type"}, _CROP_DEFAULTS | {"dtype": types.UINT8})
    place = {"crop_h": crop_h, "crop_w": crop_w, "crop_pos_y": crop_pos_y, "crop_pos_x": crop_pos_x}
    return _crop("fn.crop", images, crop, place, rounding)


def crop_mirror_normalize(
    images: DataNode,
    /,
    *,
    crop: Size | None = None,
    crop_h: Number | None = None,
    crop_w: Number | None = None,
    crop_pos_x: Number = 0.5,
    crop_pos_y: Number = 0.5,
    rounding: str = "round",
    mirror: Number = 0,
    mean: float | Sequence[float] = 0.0,
    std: float | Sequence[float] = 1.0,
    scale: float = 1.0,
    shift: float = 0.0,
    dtype: types.DALIDataType = types.FLOAT,
    output_layout: str = "CHW",
    **hints: object,
) -> DataNode:
    """Crops as `crop` does, mirrors, and gives float32 scale * (pixel - mean) / std + shift."""
    caller = "fn.crop_mirror_normalize"
    check.check_hints(caller, hints, {"image_type"}, _CROP_DEFAULTS | {"pad_output": False})
    check.choice(caller, "dtype", dtype, {types.FLOAT: None})
    layouts = {"CHW": "CHW", "HWC": "HWC", "": "HWC"}
    layout = check.choice(caller, "output_layout", output_layout, layouts)
    means, stds = check.numbers(caller, "mean", mean, 1, 3), check.numbers(caller, "std", std, 1, 3)
    (factor,) = check.numbers(caller, "scale", scale, 1)
    (offset,) = check.numbers(caller, "shift", shift, 1)
    if factor == 0 or any(abs(each / factor) < _LEAST_FLOAT for each in stds):
        raise ValueError(f"{caller}: std and scale cannot be 0")
    divisors = tuple(each / factor for each in (stds * 3)[:3])
    centres = tuple(each - offset * by for each, by in zip((means * 3)[:3], divisors, strict=True))

    place = {"crop_h": crop_h, "crop_w": crop_w, "crop_pos_y": crop_pos_y, "crop_pos_x": crop_pos_x}
    cropped = _crop(caller, images, crop, place, rounding)
    mirrored = _apply(
        caller, "flip", cropped, *check.per_sample(caller, "mirror", mirror), NO_STREAM
    )
    needs = (mirrored._channels, 3) if len(means) + len(stds) > 2 else None
    arguments = (mirrored._stream, centres, divisors, layout == "HWC")
    return DataNode(Step(caller, "floats", arguments, needs_channels=needs), _layout=layout)


def flip(
    images: DataNode, /, *, horizontal: Number = 1, vertical: Number = 0, **hints: object
) -> DataNode:
    """Mirrors where `horizontal` is not 0, and turns upside down where `vertical` is not."""
    caller = "fn.flip"
    check.check_hints(caller, hints, (), {"depthwise": 0})
    across = check.per_sample(caller, "horizontal", horizontal)
    return _apply(caller, "flip", images, *across, *check.per_sample(caller, "vertical", vertical))


def rotate(
    images: DataNode,
    /,
    *,
    angle: Number,
    keep_size: bool = False,
    fill_value: float | None = None,
    **hints: object,
) -> DataNode:
    """Turns anticlockwise by `angle` degrees. It needs `keep_size=True` and a `fill_value`."""
    caller = "fn.rotate"
    usual = {"axis": None, "dtype": types.UINT8, "interp_type": types.INTERP_LINEAR, "size": None}
    check.check_hints(caller, hints, (), usual)
    if not check.flag(caller, "keep_size", keep_size) or fill_value is None:
        raise ValueError(f"{caller} supports only keep_size=True with a fill_value")
    (level,) = check.numbers(caller, "fill_value", fill_value, 1)
    fill = check.whole(caller, "fill_value", round(level), 0, 255)
    return _apply(caller, "rotate", images, *check.per_sample(caller, "angle", angle), fill)
