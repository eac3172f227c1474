#include "tasks/quantize/equalize.h"

#include "core/arithmetic.h"
#include "core/error.h"
#include "core/memory.h"
#include "core/pool.h"
#include "ops/elementwise.h"
#include "tasks/quantize/names.h"
#include "tasks/quantize/runner.h"

#include <math.h>

/* Late layers, which have few pixels, have channels that fire for few classes. No sample of images
 * shows how high those go. */
enum { IMAGES = 32, FEWEST_PIXELS = 16 * 16, LARGEST_GAIN = 16 };

typedef struct channel {
    float latest, highest, sum; /* Of the images' peak magnitudes. */
    float share; /* Of its group's range that it needs. Only a group's first has it. */
} channel;

/* Layers whose outputs must be scaled alike form a group. */
typedef struct member {
    channel *channels;
    int64_t channel_count, pixels;
    int32_t earlier; /* In its group, or itself if it is the first. */
    bool fixed;
} member;

typedef struct equalizer {
    om_runner runner;
    member *members;
    int threads, images;
} equalizer;

static void find_peaks(void *job, int64_t index, int thread) {
    (void)thread;
    const equalizer *self = job;
    const member *layer = &self->members[index];
    const float *values = self->runner.outputs[index]->data;
    for (int64_t pixel = 0; pixel < layer->pixels; pixel++) {
        for (int64_t c = 0; c < layer->channel_count; c++) {
            float magnitude = fabsf(*values++);
            float *peak = &layer->channels[c].latest;
            *peak = magnitude > *peak ? magnitude : *peak;
        }
    }
    for (channel *each = layer->channels; each < layer->channels + layer->channel_count; each++) {
        *each = (channel){.highest = fmaxf(each->highest, each->latest),
                          .sum = each->sum + each->latest};
    }
}

static om_status visit(om_tensor *image, void *user) {
    equalizer *self = user;
    OM_TRY(om_runner_run(&self->runner, image));
    for (int32_t i = 0; self->images == 0 && i < self->runner.count; i++) {
        const om_shape *shape = &self->runner.outputs[i]->shape;
        self->members[i] =
            (member){om_alloc((size_t)shape->dims[OM_C], sizeof(channel)), shape->dims[OM_C],
                     om_shape_product(shape, OM_H, shape->rank), i, false};
        if (!self->members[i].channels) {
            return OM_ERROR_MEMORY;
        }
    }
    om_parallel(self->threads, self->runner.count, find_peaks, self);
    self->images++;
    return OM_OK;
}

static member *group_of(member *members, int32_t index) {
    while (members[index].earlier != index) {
        index = members[index].earlier;
    }
    return &members[index];
}

static void join(member *members, int32_t a, int32_t b) {
    member *first = group_of(members, a);
    member *second = group_of(members, b);
    if (first->channel_count != second->channel_count) {
        members[a].fixed = members[b].fixed = true;
    } else {
        first->earlier = second->earlier = (int32_t)om_min(first->earlier, second->earlier);
    }
}

static void form_groups(const om_qnet *net, const om_quantize_options *options, member *members) {
    for (int32_t i = 0; i < net->count; i++) {
        const om_qlayer *layer = &net->layers[i];
        bool scales = layer->kind != OM_QINPUT && layer->kind != OM_QCONCAT &&
                      (!layer->activation || layer->activation == &om_op_relu ||
                       layer->activation == &om_op_relu6);
        bool kept = om_is_kept_in_float(layer, options);
        members[i].fixed = !scales || kept || i == net->count - 1;
        members[layer->inputs[0]].fixed |= kept;
        for (int32_t input = layer->weight ? 1 : 0; input < layer->input_count; input++) {
            int32_t source = layer->inputs[input];
            if (!scales || (layer->kind == OM_QMUL && input > 0)) {
                members[source].fixed = true;
            } else {
                join(members, source, i);
            }
        }
    }
}

/* A channel gets as much room above its highest peak as that is above its mean peak. One that never
 * fired stays as it is. */
static void add_needs(const member *layer, int images, member *group) {
    float range = 0;
    for (int64_t c = 0; c < layer->channel_count; c++) {
        range = fmaxf(range, layer->channels[c].highest);
    }
    for (int64_t c = 0; c < layer->channel_count; c++) {
        const channel *own = &layer->channels[c];
        double room = (double)own->highest * images / own->sum;
        double share = fmin(own->highest * room / range, 1); /* NaN gives 1. */
        float *needed = &group->channels[c].share;
        *needed = (float)fmax(*needed, fmax(share, 1.0 / LARGEST_GAIN));
    }
    group->fixed = group->fixed || layer->fixed;
    group->pixels = om_max(group->pixels, layer->pixels);
}

static float share_of(const member *group, int64_t c) {
    return group->fixed || group->pixels < FEWEST_PIXELS ? 1 : group->channels[c].share;
}

static void rescale(om_qlayer *layer, const member *input, const member *output) {
    const om_shape *shape = &layer->weight->shape;
    int64_t taps = om_shape_product(shape, 2, shape->rank);
    float *weight = layer->weight->data;
    for (int64_t k = 0; k < shape->dims[0]; k++) {
        float gain = 1 / share_of(output, k);
        ((float *)layer->bias->data)[k] *= gain;
        int64_t first = om_qlayer_first_input(layer, k);
        for (int64_t c = 0; c < shape->dims[1]; c++) {
            float factor = gain * share_of(input, first + c);
            for (int64_t tap = 0; tap < taps; tap++) {
                *weight++ *= factor;
            }
        }
    }
}

static bool is_scaled(const member *group) {
    bool scaled = false;
    for (int64_t c = 0; c < group->channel_count; c++) {
        scaled = scaled || share_of(group, c) < 1;
    }
    return scaled;
}

static void equalize(om_qnet *net, member *members, int images, bool *capped) {
    for (int32_t i = 0; i < net->count; i++) {
        add_needs(&members[i], images, group_of(members, i));
    }
    for (int32_t i = 0; i < net->count; i++) {
        om_qlayer *layer = &net->layers[i];
        *capped |= layer->activation == &om_op_relu6 && is_scaled(group_of(members, i));
        if (layer->weight) {
            rescale(layer, group_of(members, layer->inputs[0]), group_of(members, i));
        }
    }
}

om_status om_equalize(om_qnet *net, const om_sampling *sampling, const om_device_options *device,
                      const om_quantize_options *options, bool *capped) {
    *capped = false;
    equalizer self = {.members = om_alloc((size_t)net->count, sizeof(member)),
                      .threads = device->threads};
    om_sampling few = *sampling;
    few.most = few.most ? (int32_t)om_min(few.most, IMAGES) : IMAGES;
    om_status status =
        self.members ? om_runner_open(&self.runner, net, true, device) : OM_ERROR_MEMORY;
    if (status == OM_OK) {
        status = om_visit_samples(&few, "equalizing", visit, &self);
    }
    om_runner_close(&self.runner);
    /* The peaks of a few images say too little about those of others. */
    if (status == OM_OK && self.images >= IMAGES / 2) {
        form_groups(net, options, self.members);
        equalize(net, self.members, self.images, capped);
    }
    for (int32_t i = 0; self.members && i < net->count; i++) {
        om_free(self.members[i].channels);
    }
    om_free(self.members);
    return status;
}
