"""The names that `**hints` takes, which no signature shows. These lists only grow."""

import numpy as np
import pytest

from ommat import Pipeline, fn

PIPELINE = """bytes_per_sample checkpoint concurrency default_cuda_stream_priority
    enable_checkpointing enable_conditionals enable_memory_stats exec_async exec_dynamic
    exec_pipelined experimental_exec_dynamic max_streams output_dtype output_layout output_ndim
    py_callback_pickler py_num_workers py_start_method set_affinity stream_policy"""
OPERATOR = "bytes_per_sample_hint device name preserve"
SOURCE = f"""{OPERATOR} blocking cuda_stream no_copy parallel prefetch_queue_depth repeat_last
    use_copy_kernel"""
DECODER = f"""{OPERATOR} affine cache_batch_copy cache_debug cache_size cache_threshold cache_type
    device_memory_padding device_memory_padding_jpeg2k dtype host_memory_padding
    host_memory_padding_jpeg2k hw_decoder_load hybrid_huffman_threshold jpeg_fancy_upsampling
    memory_stats preallocate_height_hint preallocate_width_hint split_stages use_chunk_allocator
    use_fast_idct"""
RESIZE = f"""{OPERATOR} dtype image_type mag_filter min_filter minibatch_size resize_z roi_end
    roi_relative roi_start save_attrs temp_buffer_hint"""
CROP = f"{OPERATOR} crop_d crop_pos_z fill_values image_type out_of_bounds_policy"


def feed_input(**hints):
    pipeline = Pipeline(batch_size=1, num_threads=1)
    pipeline.set_outputs(fn.external_source(name="x"))
    pipeline.feed_input("x", np.zeros((1, 2), np.float32), **hints)


def on_input(operator, **arguments):
    return lambda **hints: operator(fn.external_source(), **arguments, **hints)


CALLS = {
    "Pipeline": (lambda **hints: Pipeline(1, 1, **hints), PIPELINE),
    "feed_input": (feed_input, "cuda_stream use_copy_kernel"),
    "external_source": (fn.external_source, SOURCE),
    "image": (on_input(fn.decoders.image), DECODER),
    "image_random_crop": (on_input(fn.decoders.image_random_crop), DECODER),
    "resize": (on_input(fn.resize, resize_x=8), RESIZE),
    "random_resized_crop": (on_input(fn.random_resized_crop, size=8), RESIZE),
    "crop": (on_input(fn.crop, crop=(8, 8)), f"{CROP} dtype"),
    "crop_mirror_normalize": (on_input(fn.crop_mirror_normalize), f"{CROP} pad_output"),
    "flip": (on_input(fn.flip), f"{OPERATOR} depthwise"),
    "rotate": (
        on_input(fn.rotate, angle=1, keep_size=True, fill_value=0),
        f"{OPERATOR} axis dtype interp_type size",
    ),
    "coin_flip": (fn.random.coin_flip, OPERATOR),
    "normal": (fn.random.normal, OPERATOR),
    "uniform": (fn.random.uniform, OPERATOR),
}


@pytest.mark.parametrize(("call", "names"), CALLS.values(), ids=CALLS)
def test_its_hints_are_still_accepted(call, names):
    call(**dict.fromkeys(names.split()))
    with pytest.raises(TypeError, match="does not support the argument nonsense"):
        call(nonsense=None)
