#include "tasks/quantize/observe.h"

#include "core/error.h"
#include "core/memory.h"
#include "core/pool.h"
#include "tasks/quantize/runner.h"

typedef struct observer {
    om_runner runner;
    om_observations *seen;
    int threads;
    bool varied; /* Whether any image was not of one colour. */
} observer;

static om_status copy_tensor(const om_tensor *from, om_tensor **to) {
    OM_TRY(om_tensor_new(&from->shape, from->layout, to));
    memcpy((*to)->data, from->data, om_tensor_bytes(from));
    return OM_OK;
}

static om_status make_statistics(const om_runner *runner, om_observations *seen) {
    seen->layers = om_alloc((size_t)runner->count, sizeof *seen->layers);
    if (!seen->layers) {
        return OM_ERROR_MEMORY;
    }
    seen->layer_count = runner->count;
    for (int32_t i = 0; i < runner->count; i++) {
        om_statistics *layer = &seen->layers[i];
        layer->histogram = om_alloc(1, sizeof *layer->histogram);
        layer->means = om_alloc((size_t)runner->outputs[i]->shape.dims[OM_C], sizeof(double));
        if (!layer->histogram || !layer->means) {
            return OM_ERROR_MEMORY;
        }
    }
    return OM_OK;
}

/* Until the pass ends, means are sums over its images. */
static void observe_layer(void *job, int64_t index, int thread) {
    (void)thread;
    const observer *self = job;
    const om_tensor *output = self->runner.outputs[index];
    const om_statistics *layer = &self->seen->layers[index];
    int64_t channels = output->shape.dims[OM_C];
    int64_t pixels = om_shape_product(&output->shape, OM_H, output->shape.rank);
    om_histogram_add(layer->histogram, output->data, pixels * channels);
    double share = 1 / (double)pixels;
    for (int64_t pixel = 0; pixel < pixels; pixel++) {
        const float *values = (const float *)output->data + pixel * channels;
        for (int64_t c = 0; c < channels; c++) {
            layer->means[c] += values[c] * share;
        }
    }
}

static bool is_of_one_colour(const om_tensor *image) {
    size_t pixel = (size_t)image->shape.dims[OM_C] * sizeof(float);
    return memcmp(image->data, (char *)image->data + pixel, om_tensor_bytes(image) - pixel) == 0;
}

static om_status observe_image(om_tensor *image, void *user) {
    observer *self = user;
    om_observations *seen = self->seen;
    const om_runner *runner = &self->runner;
    OM_TRY(om_runner_run(&self->runner, image));
    OM_TRY(seen->layers ? OM_OK : make_statistics(runner, seen));
    om_parallel(self->threads, runner->count, observe_layer, self);
    for (int32_t i = 0; i < runner->count; i++) {
        if (!om_histogram_is_finite(seen->layers[i].histogram)) {
            return OM_FAIL(OM_ERROR_FORMAT, "%s: its output is not finite, so it has no scale",
                           runner->net->layers[i].name);
        }
    }
    self->varied = self->varied || !is_of_one_colour(image);
    seen->images++;
    if (seen->probe_count < OM_PROBES) {
        OM_TRY(copy_tensor(image, &seen->probes[seen->probe_count]));
        OM_TRY(copy_tensor(runner->outputs[runner->count - 1], &seen->logits[seen->probe_count++]));
    }
    return OM_OK;
}

static om_status observe_all(observer *self, const om_sampling *sampling) {
    OM_TRY(om_visit_samples(sampling, "calibrating", observe_image, self));
    if (!self->varied) {
        return OM_FAIL(OM_ERROR_FORMAT,
                       "%s: its input is constant, as each image of %s is of one colour: calibrate "
                       "on images like those that the model will see",
                       self->runner.net->layers[1].name,
                       om_dataset_describe(sampling->dataset)->name);
    }
    for (int32_t i = 0; i < self->runner.count; i++) {
        for (int64_t c = 0; c < self->runner.outputs[i]->shape.dims[OM_C]; c++) {
            self->seen->layers[i].means[c] /= (double)self->seen->images;
        }
    }
    return OM_OK;
}

om_status om_observe(const om_qnet *net, const om_sampling *sampling,
                     const om_device_options *device, om_observations *seen) {
    observer self = {.seen = seen, .threads = device->threads};
    om_status status = om_runner_open(&self.runner, net, true, device);
    if (status == OM_OK) {
        status = observe_all(&self, sampling);
    }
    om_runner_close(&self.runner);
    return status;
}

void om_observations_free(om_observations *seen) {
    for (int32_t i = 0; i < seen->layer_count; i++) {
        om_free(seen->layers[i].histogram);
        om_free(seen->layers[i].means);
    }
    om_free(seen->layers);
    for (int i = 0; i < OM_PROBES; i++) {
        om_tensor_release(seen->probes[i]);
        om_tensor_release(seen->logits[i]);
    }
    *seen = (om_observations){0};
}
