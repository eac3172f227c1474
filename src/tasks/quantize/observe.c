#include "tasks/quantize/observe.h"

#include "core/error.h"
#include "core/memory.h"
#include "core/pool.h"
#include "runtime/function.h"
#include "tasks/quantize/runner.h"

typedef struct observer {
    om_runner runner;
    om_observations *seen;
    int threads;
} observer;

static om_status keep_probe(om_observations *seen, const om_tensor *image) {
    om_tensor **probe = &seen->probes[seen->images.count % OM_PROBES];
    if (!*probe) {
        OM_TRY(om_tensor_new(&image->shape, image->layout, probe));
        seen->probe_count++;
    }
    memcpy((*probe)->data, image->data, om_tensor_bytes(image));
    return OM_OK;
}

/* The model's own function may compute in another precision than the trials do. */
static om_status find_logits(const om_function *model, const om_device_options *device,
                             om_observations *seen) {
    om_function *function = NULL;
    om_status status = om_function_create(model->trace, model->user, 1, 1, device, &function);
    for (int32_t i = 0; status == OM_OK && i < seen->probe_count; i++) {
        status = om_function_run(function, &seen->probes[i], &seen->logits[i]);
    }
    om_function_destroy(function);
    return status;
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
        if (!layer->histogram) {
            return OM_ERROR_MEMORY;
        }
        OM_TRY(om_moments_open(&layer->moments, runner->outputs[i]->shape.dims[OM_C]));
    }
    return OM_OK;
}

static void observe_layer(void *job, int64_t index, int thread) {
    (void)thread;
    const observer *self = job;
    const om_tensor *output = self->runner.outputs[index];
    om_statistics *layer = &self->seen->layers[index];
    om_histogram_add(layer->histogram, output->data, om_shape_count(&output->shape));
    om_moments_add(&layer->moments, output);
}

static bool is_of_one_colour(const om_tensor *image) {
    size_t pixel = (size_t)image->shape.dims[OM_C] * sizeof(float);
    return memcmp(image->data, (char *)image->data + pixel, om_tensor_bytes(image) - pixel) == 0;
}

om_status om_observations_add_image(om_observations *seen, const om_tensor *image) {
    seen->varied = seen->varied || !is_of_one_colour(image);
    OM_TRY(keep_probe(seen, image));
    return om_image_set_add(&seen->images, image);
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
    return om_observations_add_image(seen, image);
}

om_status om_observations_finish(om_observations *seen, const om_qnet *net,
                                 const om_sampling *sampling) {
    if (!seen->varied) {
        return OM_FAIL(OM_ERROR_FORMAT,
                       "%s: its input is constant, as each image of %s is of one colour: calibrate "
                       "on images like those that the model will see",
                       net->layers[1].name, om_dataset_describe(sampling->dataset)->name);
    }
    for (int32_t i = 0; i < seen->layer_count; i++) {
        om_moments_finish(&seen->layers[i].moments);
    }
    return OM_OK;
}

om_status om_observe(const om_qnet *net, const om_sampling *sampling,
                     const om_device_options *device, om_observations *seen) {
    observer self = {.seen = seen, .threads = device->threads};
    om_status status = om_runner_open(&self.runner, net, true, device);
    if (status == OM_OK) {
        status = om_visit_samples(sampling, "calibrating", observe_image, &self);
    }
    om_runner_close(&self.runner);
    OM_TRY(status);
    OM_TRY(om_observations_finish(seen, net, sampling));
    return find_logits(sampling->model->function, device, seen);
}

void om_observations_free(om_observations *seen) {
    om_image_set_free(&seen->images);
    for (int32_t i = 0; i < seen->layer_count; i++) {
        om_free(seen->layers[i].histogram);
        om_moments_free(&seen->layers[i].moments);
    }
    om_free(seen->layers);
    for (int i = 0; i < OM_PROBES; i++) {
        om_tensor_release(seen->probes[i]);
        om_tensor_release(seen->logits[i]);
    }
    *seen = (om_observations){0};
}
