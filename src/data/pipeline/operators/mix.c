/* Mixup and cutmix. The arrays and the targets are two streams that draw the same numbers. */
#include "core/arithmetic.h"
#include "core/pool.h"
#include "data/pipeline/operators/area.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

OM_ENDS_WITH(om_mix_options, cutmix);

static const float max_alpha = 1e6F;

typedef struct mixing {
    om_mix_options alphas;
    int64_t height, width;
    int32_t classes;
} mixing;

typedef struct mix_job {
    const om_batch_operation *operation;
    float own_share;
    bool cuts;
    om_rect area;
} mix_job;

/* Centred anywhere, and clipped by the edges. Returns its length. */
static int64_t draw_cut(om_draws *draws, int64_t side, double share, int64_t *start) {
    int64_t length = (int64_t)((double)side * share);
    int64_t centre = om_draw_below(draws, side);
    *start = om_max(centre - length / 2, 0);
    return om_min(centre + (length + 1) / 2, side) - *start;
}

static mix_job draw_mix(om_batch_operation *operation) {
    const mixing *mix = operation->stream->attrs;
    om_draws *draws = &operation->draws;
    mix_job job = {.operation = operation};
    job.cuts = mix->alphas.mixup == 0 || (mix->alphas.cutmix > 0 && om_draw_below(draws, 2));
    double own = om_draw_beta(draws, job.cuts ? mix->alphas.cutmix : mix->alphas.mixup);
    if (job.cuts) {
        job.area.height = draw_cut(draws, mix->height, sqrt(1 - own), &job.area.top);
        job.area.width = draw_cut(draws, mix->width, sqrt(1 - own), &job.area.left);
        own = 1 - (double)(job.area.height * job.area.width) / (double)(mix->height * mix->width);
    }
    job.own_share = (float)own;
    return job;
}

static void blend(float *restrict a, float *restrict b, size_t count, float own) {
    for (size_t i = 0; i < count; i++) {
        float first = a[i];
        a[i] = own * first + (1 - own) * b[i];
        b[i] = own * b[i] + (1 - own) * first;
    }
}

static void mix_pair(void *argument, int64_t pair, int thread) {
    (void)thread;
    const mix_job *job = argument;
    const om_stream *stream = job->operation->stream;
    int64_t floats = om_shape_count(&stream->shape);
    float *a = job->operation->arrays + pair * floats;
    float *b = job->operation->arrays + (job->operation->count - 1 - pair) * floats;
    if (!job->cuts) {
        blend(a, b, (size_t)floats, job->own_share);
        return;
    }
    for (int64_t i = 0; i < om_area_runs(stream, job->area); i++) {
        om_float_run run = om_area_run(stream, job->area, i);
        blend(a + run.offset, b + run.offset, run.count, 0);
    }
}

static void mix_arrays(om_batch_operation *operation) {
    mix_job job = draw_mix(operation);
    om_parallel(operation->threads, operation->count / 2, mix_pair, &job);
}

static void mix_targets(om_batch_operation *operation) {
    mix_job job = draw_mix(operation);
    job.cuts = false;
    om_parallel(1, operation->count / 2, mix_pair, &job);
}

static om_status prepare_mix(om_stream *stream, const void *options) {
    mixing *mix = stream->attrs;
    OM_READ_OPTIONS(&mix->alphas, options);
    float mixup = mix->alphas.mixup;
    float cutmix = mix->alphas.cutmix;
    if (!(mixup >= 0 && cutmix >= 0 && mixup + cutmix > 0 && fmaxf(mixup, cutmix) <= max_alpha)) {
        return OM_FAIL(OM_ERROR_ARGUMENT,
                       "the alphas are %g and %g, but must be from 0 to %g, and not both 0", mixup,
                       cutmix, max_alpha);
    }
    if (mix->classes < 1) {
        return OM_FAIL(OM_ERROR_ARGUMENT, "there cannot be %d classes", mix->classes);
    }
    mix->height = stream->shape.dims[OM_HEIGHT];
    mix->width = stream->shape.dims[OM_WIDTH];
    return OM_OK;
}

static om_status run_one_hot(om_operation *operation, om_item *result) {
    int32_t classes = ((const mixing *)operation->attrs)->classes;
    int64_t label = operation->in[0]->label;
    if (label < 0 || label >= classes) {
        return OM_FAIL(OM_ERROR_ARGUMENT, "mix: the label is %" PRId64 ", but must be from 0 to %d",
                       label, classes - 1);
    }
    memset(result->array, 0, (size_t)classes * sizeof(float));
    result->array[label] = 1;
    return OM_OK;
}

static const om_operator mixed_arrays = {
    .name = "mix",
    .operands = {{"arrays", OM_ARRAYS, false}},
    .gives = OM_ARRAYS,
    .random = true,
    .attrs_size = sizeof(mixing),
    .prepare = prepare_mix,
    .finish = mix_arrays,
};

static const om_operator mixed_targets = {
    .name = "mix",
    .operands = {{"labels", OM_LABELS, false}},
    .gives = OM_ARRAYS,
    .attrs_size = sizeof(mixing),
    .run = run_one_hot,
    .finish = mix_targets,
};

om_stream *om_pipe_mix(om_pipeline *pipeline, om_stream *arrays, om_stream *labels, int32_t classes,
                       const om_mix_options *options, om_stream **targets) {
    if (!targets) {
        om_pipeline_note(pipeline, OM_FAIL(OM_ERROR_ARGUMENT, "targets is NULL"),
                         mixed_arrays.name);
        return NULL;
    }
    om_stream *mixed = om_add_stream(pipeline, &mixed_arrays, OM_OPERANDS(arrays),
                                     &(mixing){.classes = classes}, options);
    *targets =
        mixed ? om_add_stream(pipeline, &mixed_targets, OM_OPERANDS(labels), mixed->attrs, NULL)
              : NULL;
    if (!*targets) {
        return NULL;
    }
    (*targets)->shape = OM_SHAPE(classes);
    (*targets)->draws_index = mixed->draws_index;
    return mixed;
}
