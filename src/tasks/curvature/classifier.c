/* A classifier's curvature. Its samples are prepared once, so that every product sees the same. */
#include "core/arithmetic.h"
#include "core/memory.h"
#include "core/random.h"
#include "core/tensor.h"
#include "tasks/classes.h"
#include "tasks/curvature/hessian.h"
#include "tasks/feed.h"
#include "tasks/ranks.h"

#include <ommat/ops/losses.h>

#include <inttypes.h>
#include <math.h>
#include <string.h>

enum { IMAGES, LABELS, INPUTS };
enum { USUAL_PIXELS = 32 * 224 * 224, FEWEST_USUAL = 8, MOST_USUAL = 2048, USUAL_BATCH = 16 };
enum { PREFETCH = 8, MOST_USUAL_PROBES = 1000 };

typedef struct study {
    om_model *model;
    om_curvature_options options;
    om_dataset *shuffled;
    int64_t wanted, count;
    int64_t *used;          /* Each sample's place in shuffled. */
    om_tensor *all[INPUTS]; /* With room for wanted samples. */
    om_tensor **batches;    /* Parts of those. */
    int batch_count;
} study;

/* A folder's samples come class by class, which would not do for a subset or for batch norm. */
static om_status shuffle(om_dataset *dataset, uint64_t seed, om_dataset **shuffled) {
    int64_t count = om_dataset_describe(dataset)->samples;
    int64_t *order = om_alloc((size_t)count, sizeof *order);
    if (!order) {
        return OM_ERROR_MEMORY;
    }
    uint64_t key = om_random_bits(~seed, 0);
    for (int64_t i = 0; i < count; i++) {
        order[i] = om_random_permuted(key, count, i);
    }
    om_status status = om_dataset_select(dataset, count, order, NULL, shuffled);
    om_free(order);
    return status;
}

static om_status choose_samples(study *self, om_dataset *dataset) {
    om_dataset *labelled = NULL;
    om_note note = {0};
    OM_TRY(om_dataset_for_model(dataset, &self->model->classifier, &labelled, &note));
    if (note.text[0] && self->options.on_note) {
        self->options.on_note(note.text, self->options.user);
    }
    om_status status =
        om_ranks_agree_on_inputs(self->options.group, "curvature", self->model, labelled, NULL);
    status = status == OM_OK ? shuffle(labelled, self->options.seed, &self->shuffled) : status;
    om_dataset_release(labelled);
    OM_TRY(status);

    const om_model_info *info = &self->model->info;
    int64_t pixels = (int64_t)info->height * info->width;
    int64_t usual = om_min(om_max(USUAL_PIXELS / pixels, FEWEST_USUAL), MOST_USUAL);
    self->wanted = om_min(self->options.samples ? self->options.samples : usual,
                          om_dataset_describe(self->shuffled)->samples);
    int64_t sample_bytes = pixels * info->channels * (int64_t)sizeof(float);
    if (self->wanted > self->options.memory_bytes / sample_bytes) {
        return OM_FAIL(OM_ERROR_LIMIT,
                       "%" PRId64 " samples need %" PRId64
                       " MiB, but the limit on memory is %" PRId64 " MiB",
                       self->wanted, om_ceil_div(self->wanted * sample_bytes, 1 << 20),
                       self->options.memory_bytes >> 20);
    }
    self->used = om_alloc((size_t)self->wanted, sizeof *self->used);
    OM_TRY(self->used ? OM_OK : OM_ERROR_MEMORY);
    OM_TRY(om_tensor_new(&OM_SHAPE(self->wanted, info->channels, info->height, info->width),
                         OM_NHWC, &self->all[IMAGES]));
    return om_tensor_new_typed(&OM_SHAPE(self->wanted), OM_I64, OM_NCHW, &self->all[LABELS]);
}

static char *sample_in(const study *self, int input, int64_t sample) {
    const om_tensor *all = self->all[input];
    return (char *)all->data + om_tensor_bytes(all) / (size_t)self->wanted * (size_t)sample;
}

/* One at a time, so that the next sample takes a skipped one's place. */
static om_status take_samples(study *self, om_pipeline *pipeline) {
    static const int outputs[INPUTS] = {[IMAGES] = OM_FEED_IMAGES, [LABELS] = OM_FEED_LABELS};
    while (self->count < self->wanted) {
        om_batch *one = NULL;
        OM_TRY(om_pipeline_next(pipeline, &one));
        if (!one) {
            break;
        }
        for (int input = 0; input < INPUTS; input++) {
            const om_tensor *output = one->outputs[outputs[input]];
            memcpy(sample_in(self, input, self->count), output->data, om_tensor_bytes(output));
        }
        self->used[self->count++] = one->samples[0];
        om_batch_release(one);
    }
    return self->count > 0 ? OM_OK
                           : OM_FAIL(OM_ERROR_FORMAT, "%s: no sample could be read",
                                     om_dataset_describe(self->shuffled)->name);
}

static om_status read_samples(study *self) {
    om_pipeline *pipeline = NULL;
    OM_TRY(om_feed_evaluation(
        &(om_feed){.dataset = self->shuffled,
                   .recipe = &self->model->classifier.preprocessing,
                   .options = OM_PIPELINE(.batch_size = 1, .prefetch = PREFETCH,
                                          .threads = self->model->device.threads),
                   .ignore_exif = !self->model->apply_exif},
        &pipeline));
    om_status status = take_samples(self, pipeline);
    om_pipeline_destroy(pipeline);
    return status;
}

static int64_t batch_size_of(const study *self) {
    return om_min(self->options.batch_size ? self->options.batch_size : USUAL_BATCH, self->count);
}

/* Where a rank's samples start. A batch stays whole if its statistics are used. */
static int64_t start_of_rank(const study *self, int32_t rank) {
    int64_t unit = self->options.mode == OM_PROBE ? batch_size_of(self) : 1;
    int32_t ranks = om_group_describe(self->options.group)->ranks;
    return om_min(unit * om_part_start(om_ceil_div(self->count, unit), rank, ranks), self->count);
}

static om_status cut_batches(study *self) {
    int64_t batch = batch_size_of(self);
    int32_t rank = om_group_describe(self->options.group)->rank;
    int64_t start = start_of_rank(self, rank);
    int64_t end = start_of_rank(self, rank + 1);
    int count = (int)om_ceil_div(end - start, batch);
    self->batches = om_alloc((size_t)count * INPUTS, sizeof(om_tensor *));
    OM_TRY(self->batches ? OM_OK : OM_ERROR_MEMORY);
    self->batch_count = count;
    om_tensor **next = self->batches;
    for (int64_t first = start; first < end; first += batch) {
        for (int input = 0; input < INPUTS; input++) {
            const om_tensor *all = self->all[input];
            om_shape shape = all->shape;
            shape.dims[0] = om_min(batch, end - first);
            OM_TRY(om_tensor_create(shape.rank, shape.dims,
                                    OM_TENSOR(.dtype = all->dtype, .layout = all->layout,
                                              .data = sample_in(self, input, first)),
                                    next++));
        }
    }
    return OM_OK;
}

/* Cheap products buy a closer trace. Their cost is guessed, so that no clock decides a result: the
 * budget is some seconds, and a parameter costs a fiftieth of a pixel even with no pixels. */
static int32_t usual_probes(const study *self) {
    const double budget = 2e10;
    const om_model_info *info = &self->model->info;
    double parameters = (double)info->parameters;
    double pixels = (double)self->count * info->height * info->width;
    double cost = (pixels + parameters / 50) * sqrt(parameters);
    return (int32_t)fmin(fmax(budget / cost, OM_USUAL_PROBES), MOST_USUAL_PROBES);
}

static om_value *cross_entropy(om_context *ctx, om_value *const *batch, void *user) {
    const study *self = user;
    om_value *logits =
        om_forward(ctx, om_model_module(self->model), batch[IMAGES], self->options.mode);
    return om_cross_entropy(ctx, logits, batch[LABELS], NULL);
}

static om_status describe_samples(const study *self, om_curvature *result) {
    result->statistics =
        self->options.mode == OM_PROBE ? "each batch's statistics" : "running statistics";
    result->sample_names = om_alloc((size_t)self->count, sizeof(char *));
    result->info.sample_names = (const char *const *)result->sample_names;
    OM_TRY(result->sample_names ? OM_OK : OM_ERROR_MEMORY);
    for (int64_t i = 0; i < self->count; i++) {
        result->sample_names[i] = om_sample_name(self->shuffled, self->used[i]);
        OM_TRY(result->sample_names[i] ? OM_OK : OM_ERROR_MEMORY);
    }
    return OM_OK;
}

static om_status measure(study *self, om_dataset *dataset, om_curvature **result) {
    if (!self->model || !dataset || !result) {
        return OM_FAIL(OM_ERROR_ARGUMENT, "om_model_curvature: an argument is NULL");
    }
    OM_TRY(om_model_require_module(self->model, "differentiated"));
    self->options.device = self->options.device ? self->options.device : &self->model->device;
    OM_TRY(choose_samples(self, dataset));
    OM_TRY(read_samples(self));
    if (!om_group_is_alone(
            self->options.group)) { /* One may have skipped what others could read. */
        uint64_t hash = om_hash_bytes(0, self->used, (size_t)self->count * sizeof *self->used);
        OM_TRY(
            om_ranks_agree(self->options.group, "curvature",
                           json_pack("{sI}", "hash of readable samples", (json_int_t)(hash >> 1))));
    }
    OM_TRY(cut_batches(self));
    self->options.probes = self->options.probes ? self->options.probes : usual_probes(self);
    om_objective objective = {om_model_module(self->model),
                              cross_entropy,
                              self,
                              INPUTS,
                              self->batch_count,
                              self->batches,
                              (int64_t)om_tensor_bytes(self->all[IMAGES])};
    OM_TRY(om_hessian_measure(&objective, &self->options, result));
    (*result)->info.batch = batch_size_of(self);
    return describe_samples(self, *result);
}

om_status om_model_curvature(om_model *model, om_dataset *dataset,
                             const om_curvature_options *options, om_curvature **curvature) {
    if (curvature) {
        *curvature = NULL;
    }
    study self = {.model = model};
    om_status status = om_curvature_read_options(options, &self.options);
    status = status == OM_OK ? measure(&self, dataset, curvature) : status;
    status = om_group_settle(self.options.group, status);
    if (status != OM_OK && curvature) {
        om_curvature_destroy(*curvature);
        *curvature = NULL;
    }
    for (int64_t i = 0; i < (int64_t)self.batch_count * INPUTS; i++) {
        om_tensor_release(self.batches[i]);
    }
    om_free(self.batches);
    om_tensor_release(self.all[IMAGES]);
    om_tensor_release(self.all[LABELS]);
    om_free(self.used);
    om_dataset_release(self.shuffled);
    return status;
}
