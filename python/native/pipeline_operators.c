/* The om_pipe_ functions, by name. Streams are places, and arrays come as their bytes. */
#include "pipeline.h"

#include <string.h>

/* Returns NULL with an exception set, or with the pipeline failed. */
typedef om_stream *adder(py_pipeline *self, PyObject *args);

#define PARSE(...)                                                                                 \
    if (!PyArg_ParseTuple(args, __VA_ARGS__)) {                                                    \
        return NULL;                                                                               \
    }

static om_stream *add_read(py_pipeline *self, PyObject *args) {
    om_reader_options how = *OM_READER(.any_seed = 1);
    py_dataset *data = NULL;
    PARSE("O!piipp", py_dataset_type, &data, &how.shuffle, &how.shard_id, &how.num_shards,
          &how.stick_to_shard, &how.repeat_last)
    om_stream *records = om_pipe_read(self->pipeline, data->dataset, &how);
    if (records) {
        self->dataset = Py_NewRef((PyObject *)data);
    }
    return records;
}

static om_stream *add_input(py_pipeline *self, PyObject *args) {
    PARSE("")
    return om_pipe_input(self->pipeline);
}

static om_stream *add_seed(py_pipeline *self, PyObject *args) {
    int stream = 0;
    uint64_t seed = 0;
    PARSE("iO&", &stream, py_seed, &seed)
    return om_pipe_seed(self->pipeline, py_stream_at(self, stream), seed);
}

static om_stream *add_encoded(py_pipeline *self, PyObject *args) {
    int records = 0;
    PARSE("i", &records)
    return om_pipe_encoded(self->pipeline, py_stream_at(self, records));
}

static om_stream *add_label_values(py_pipeline *self, PyObject *args) {
    int records = 0;
    int whole = 0;
    PARSE("ip", &records, &whole)
    return om_pipe_label_values(self->pipeline, py_stream_at(self, records),
                                whole ? OM_I64 : OM_F32);
}

static int32_t count_of(Py_ssize_t bytes, size_t each) {
    return (int32_t)Py_MIN((size_t)bytes / each, INT32_MAX);
}

static om_stream *add_feature(py_pipeline *self, PyObject *args) {
    om_feature_options how = *OM_FEATURE();
    int records = 0;
    int kind = 0;
    const char *key = NULL;
    Py_ssize_t bytes = 0;
    PARSE("iO&iz#", &records, py_text, &key, &kind, &how.dims, &bytes)
    how.rank = count_of(bytes, sizeof *how.dims);
    return om_pipe_feature(self->pipeline, py_stream_at(self, records), key, (om_feature_kind)kind,
                           &how);
}

static om_stream *add_random(py_pipeline *self, PyObject *args) {
    om_random_options how = *OM_RANDOM();
    int distribution = 0;
    const float *parameters = NULL;
    Py_ssize_t bytes = 0;
    Py_ssize_t shape_bytes = 0;
    PARSE("iy#y#p", &distribution, &parameters, &bytes, &how.dims, &shape_bytes, &how.whole)
    how.rank = count_of(shape_bytes, sizeof *how.dims);
    return om_pipe_random(self->pipeline, (om_distribution)distribution, parameters,
                          count_of(bytes, sizeof *parameters), &how);
}

static om_stream *add_constant(py_pipeline *self, PyObject *args) {
    float value = 0;
    PARSE("f", &value)
    return om_pipe_constant(self->pipeline, value);
}

static om_stream *add_element(py_pipeline *self, PyObject *args) {
    int tensors = 0;
    int index = 0;
    int count = 0;
    PARSE("iii", &tensors, &index, &count)
    return om_pipe_element(self->pipeline, py_stream_at(self, tensors), index, count);
}

static om_stream *add_decode(py_pipeline *self, PyObject *args) {
    om_decode_options how = *OM_DECODE();
    int source = 0;
    int is_records = 0;
    PARSE("ipip", &source, &is_records, &how.channels, &how.ignore_exif)
    return (is_records ? om_pipe_decode : om_pipe_decode_tensors)(self->pipeline,
                                                                  py_stream_at(self, source), &how);
}

static om_stream *add_images(py_pipeline *self, PyObject *args) {
    int tensors = 0;
    int channels = 0;
    PARSE("ii", &tensors, &channels)
    return om_pipe_images(self->pipeline, py_stream_at(self, tensors), channels);
}

static om_stream *add_pixels(py_pipeline *self, PyObject *args) {
    int images = 0;
    PARSE("i", &images)
    return om_pipe_pixels(self->pipeline, py_stream_at(self, images));
}

static om_stream *add_floats(py_pipeline *self, PyObject *args) {
    om_floats_options how = *OM_FLOATS();
    int images = 0;
    int channels_last = 0;
    PARSE("i(fff)(fff)p", &images, &how.mean[0], &how.mean[1], &how.mean[2], &how.std[0],
          &how.std[1], &how.std[2], &channels_last)
    how.layout = channels_last ? OM_NHWC : OM_NCHW;
    return om_pipe_floats(self->pipeline, py_stream_at(self, images), &how);
}

static om_stream *add_crop(py_pipeline *self, PyObject *args) {
    int in[5] = {0};
    int truncate = 0;
    PARSE("iiiiip", &in[0], &in[1], &in[2], &in[3], &in[4], &truncate)
    return om_pipe_crop(self->pipeline, py_stream_at(self, in[0]),
                        OM_CROP(.height = py_stream_at(self, in[1]),
                                .width = py_stream_at(self, in[2]), .y = py_stream_at(self, in[3]),
                                .x = py_stream_at(self, in[4]), .truncate = truncate));
}

static om_stream *add_random_crop(py_pipeline *self, PyObject *args) {
    om_region_options how = *OM_REGION();
    int images = 0;
    PARSE("i(ff)(ff)i", &images, &how.area[0], &how.area[1], &how.aspect[0], &how.aspect[1],
          &how.attempts)
    return om_pipe_random_crop(self->pipeline, py_stream_at(self, images), &how);
}

static om_stream *add_scale(py_pipeline *self, PyObject *args) {
    om_scale_options how = *OM_SCALE();
    int in[3] = {0};
    PARSE("iii(ff)ippip", &in[0], &in[1], &in[2], &how.max_height, &how.max_width, &how.fit,
          &how.keep_other_side, &how.subpixel, &how.resampling, &how.no_antialias)
    how.height = py_stream_at(self, in[1]);
    how.width = py_stream_at(self, in[2]);
    return om_pipe_scale(self->pipeline, py_stream_at(self, in[0]), &how);
}

static om_stream *add_flip(py_pipeline *self, PyObject *args) {
    int in[3] = {0};
    PARSE("iii", &in[0], &in[1], &in[2])
    return om_pipe_flip(self->pipeline, py_stream_at(self, in[0]), py_stream_at(self, in[1]),
                        py_stream_at(self, in[2]));
}

static om_stream *add_rotate(py_pipeline *self, PyObject *args) {
    int images = 0;
    int degrees = 0;
    int fill = 0;
    PARSE("iii", &images, &degrees, &fill)
    return om_pipe_rotate(self->pipeline, py_stream_at(self, images), py_stream_at(self, degrees),
                          OM_ROTATE(.fill = {fill, fill, fill}));
}

static adder *find_adder(const char *name) {
    static const struct {
        const char *name;
        adder *add;
    } adders[] = {
        {"constant", add_constant},
        {"crop", add_crop},
        {"decode", add_decode},
        {"element", add_element},
        {"encoded", add_encoded},
        {"feature", add_feature},
        {"flip", add_flip},
        {"floats", add_floats},
        {"images", add_images},
        {"input", add_input},
        {"label_values", add_label_values},
        {"pixels", add_pixels},
        {"random", add_random},
        {"random_crop", add_random_crop},
        {"read", add_read},
        {"rotate", add_rotate},
        {"scale", add_scale},
        {"seed", add_seed},
    };
    for (size_t i = 0; i < sizeof adders / sizeof *adders; i++) {
        if (strcmp(adders[i].name, name) == 0) {
            return adders[i].add;
        }
    }
    PyErr_Format(PyExc_ValueError, "there is no operator %s", name);
    return NULL;
}

/* A stream that is known already, as one given a seed is, keeps its place. */
static PyObject *place_of(py_pipeline *self, om_stream *stream) {
    int place = 0;
    while (place < self->stream_count && self->streams[place] != stream) {
        place++;
    }
    if (place == PY_MAX_STREAMS) {
        return PyErr_Format(PyExc_ValueError, "a pipeline has at most %d operators", place);
    }
    self->streams[place] = stream;
    self->stream_count += place == self->stream_count;
    return PyLong_FromLong(place);
}

PyObject *py_add_stream(py_pipeline *self, PyObject *args) {
    const char *name = NULL;
    PyObject *arguments = NULL;
    PARSE("sO!", &name, &PyTuple_Type, &arguments)
    adder *add = find_adder(name);
    if (!add || !py_enter(&self->guard, true, "pipeline")) {
        return NULL;
    }
    om_stream *stream = add(self, arguments);
    py_leave(&self->guard);
    bool added = py_ok_or(om_pipeline_status(self->pipeline), om_pipeline_error(self->pipeline));
    return added ? place_of(self, stream) : NULL;
}
