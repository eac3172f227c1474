"""Four readers in front of one pipeline. Each framework's notebook uses it as it is."""

from ommat import fn, pipeline_def, tfrecord, types

BATCH, SIDE = 16, 48


def read(reader, path):
    """Returns image files and labels."""
    options = {"random_shuffle": True, "name": "Reader"}
    if reader == "file":
        return fn.readers.file(file_root=path, **options)
    if reader == "mxnet":
        return fn.readers.mxnet(path=path, index_path=path[:-4] + ".idx", **options)
    if reader == "caffe":
        return fn.readers.caffe(path=path, **options)
    features = {
        "image/encoded": tfrecord.FixedLenFeature((), tfrecord.string, ""),
        "image/class/label": tfrecord.FixedLenFeature([1], tfrecord.int64, -1),
    }
    found = fn.readers.tfrecord(path=path, index_path=f"{path}.idx", features=features, **options)
    return found["image/encoded"], found["image/class/label"]


@pipeline_def(batch_size=BATCH, num_threads=2, device_id=None)
def common_pipeline(reader, path, layout="CHW"):
    files, labels = read(reader, path)
    images = fn.decoders.image_random_crop(files, random_area=[0.4, 1])
    images = fn.resize(images, resize_x=SIDE, resize_y=SIDE)
    images = fn.crop_mirror_normalize(
        images,
        mirror=fn.random.coin_flip(),
        mean=[128, 128, 128],
        std=[64, 64, 64],
        dtype=types.FLOAT,
        output_layout=layout,
    )
    return images, labels
