#include "tasks/train/pieces.h"

#include "core/arithmetic.h"
#include "core/memory.h"
#include "group/buckets.h"
#include "nn/module.h"
#include "runtime/function.h"

#include <ommat/ops.h>

/* The numbers follow the images and targets. A piece is this SHARE of the whole batch, and that
 * POOLED_SHARE of its pass on all ranks. ADDS is 0 in the first pass. */
enum { SHARE, POOLED_SHARE, ADDS, NUMBERS };

typedef struct om_pieces {
    om_group *group;
    om_spread spread;
    om_buckets buckets;
    om_function *update;
    om_tensor *numbers[NUMBERS];
    double *pass_sizes; /* Over all ranks; zeros until the first step. */
    double whole;
    om_tensor **statistics; /* The buffers that a pass changes. */
    int statistic_count;
    double *totals; /* Room for a tally, and for their elements. */
} om_pieces;

static void note_statistics(const om_context *ctx, const om_module *net, om_pieces *self) {
    self->statistic_count = 0;
    for (int i = 0; i < net->parameter_count; i++) {
        om_tensor *tensor = net->parameters[i]->tensor;
        const om_capture *capture = om_captures_find(&ctx->captures, tensor);
        if (capture && capture->assigned && tensor->dtype == OM_F32) {
            self->statistics[self->statistic_count++] = tensor;
        }
    }
}

static void store_gradients(om_context *ctx, const om_pieces *self, om_value *adds,
                            om_value **gradients) {
    for (int i = self->buckets.count - 1; i >= 0; i--) {
        om_tensor *place = self->buckets.own[i];
        /* Two biases may have one gradient, whose second copy would wait for the end of the pass.
         */
        if (self->spread.passes > 1 || place->shape.rank < 2) {
            om_value *zero = om_scalar(ctx, OM_F32, 0);
            om_value *earlier = om_where(ctx, adds, om_variable(ctx, place), zero);
            gradients[i] = om_add(ctx, earlier, gradients[i]);
        }
        om_assign(ctx, place, gradients[i]);
    }
}

static om_value **new_list(om_context *ctx, const om_pieces *self) {
    om_value **list = om_alloc((size_t)self->buckets.count, sizeof(om_value *));
    om_context_accept(ctx, list ? OM_OK : OM_ERROR_MEMORY, "training");
    return list;
}

static void trace_pass(om_context *ctx, om_value *const *inputs, om_value **outputs, void *user) {
    const om_learner *learner = user;
    om_pieces *self = learner->pieces;
    om_value *const *numbers = inputs + OM_STEP_INPUTS;
    if (self->spread.pools_statistics) {
        om_group_pool_statistics(ctx, self->group, numbers[POOLED_SHARE]);
    }
    om_tape *tape = om_learner_trace_loss(ctx, learner, inputs, outputs);
    outputs[OM_STEP_LOSS] = om_mul(ctx, outputs[OM_STEP_LOSS], numbers[SHARE]);
    note_statistics(ctx, learner->net, self);
    om_value **gradients = new_list(ctx, self);
    if (gradients) {
        om_grad(ctx, tape, outputs[OM_STEP_LOSS], self->buckets.count, gradients);
        store_gradients(ctx, self, numbers[ADDS], gradients);
    }
    om_free(gradients);
}

static void trace_update(om_context *ctx, om_value *const *inputs, om_value **outputs, void *user) {
    (void)inputs, (void)outputs;
    const om_learner *learner = user;
    const om_buckets *buckets = &learner->pieces->buckets;
    om_value **gradients = new_list(ctx, learner->pieces);
    for (int i = 0; gradients && i < buckets->count; i++) {
        gradients[i] = om_variable(ctx, buckets->sums[i]);
    }
    om_optimizer_update(ctx, learner->optimizer, buckets->count, gradients);
    om_free(gradients);
}

enum { LOSS, CORRECT, FIRST_STATISTIC };

static om_status equip(om_pieces *self, const om_module *net) {
    self->statistics = om_alloc((size_t)net->parameter_count, sizeof(om_tensor *));
    if (!self->statistics) {
        return OM_ERROR_MEMORY;
    }
    int count = 0;
    size_t totals = FIRST_STATISTIC;
    om_tensor **trained = self->statistics; /* Until the first trace. */
    for (int i = 0; i < net->parameter_count; i++) {
        const om_parameter *each = net->parameters[i];
        trained[count] = each->tensor;
        count += each->trainable;
        totals += each->kind == OM_BUFFER ? om_tensor_count(each->tensor) : 0;
    }
    OM_TRY(om_buckets_open(self->group, count, trained, self->spread.wire == OM_PRECISION_BF16,
                           &self->buckets));
    for (int i = 0; i < NUMBERS; i++) {
        OM_TRY(om_tensor_new(&(om_shape){0}, OM_NCHW, &self->numbers[i]));
    }
    self->pass_sizes = om_alloc((size_t)self->spread.passes, sizeof(double));
    self->totals = self->pass_sizes ? om_alloc(totals, sizeof(double)) : NULL;
    return self->totals ? OM_OK : OM_ERROR_MEMORY;
}

om_status om_pieces_open(om_learner *learner, const om_device_options *device, om_group *group,
                         const om_spread *spread) {
    om_pieces *self = learner->pieces = om_alloc(1, sizeof *self);
    if (!self) {
        return OM_ERROR_MEMORY;
    }
    self->group = group;
    self->spread = *spread;
    OM_TRY(equip(self, learner->net));
    OM_TRY(om_function_create(trace_pass, learner, OM_STEP_INPUTS + NUMBERS, OM_STEP_OUTPUTS,
                              device, &learner->step));
    if (learner->step->device.backend->link && spread->pools_statistics && spread->ranks > 1 &&
        learner->mode == OM_TRAIN) {
        return OM_FAIL(OM_ERROR_UNSUPPORTED, "synchronized batch norm does not run on a GPU");
    }
    learner->step->watcher = (om_watcher){om_buckets_watch, &self->buckets};
    return om_function_create(trace_update, learner, 0, 0, device, &self->update);
}

void om_pieces_close(om_pieces *self) {
    if (self) {
        om_function_destroy(self->update);
        om_buckets_close(&self->buckets);
        for (int i = 0; i < NUMBERS; i++) {
            om_tensor_release(self->numbers[i]);
        }
        om_free(self->statistics);
        om_free(self->pass_sizes);
        om_free(self->totals);
        om_free(self);
    }
}

static int64_t piece_start(const om_pieces *self, const om_batch *batch, int32_t pass) {
    return om_part_start(batch->count, pass, self->spread.passes);
}

/* Every batch is full, so they are the same in each step. */
static om_status count_samples(om_pieces *self, const om_batch *batch) {
    for (int32_t pass = 0; pass < self->spread.passes; pass++) {
        self->pass_sizes[pass] =
            (double)(piece_start(self, batch, pass + 1) - piece_start(self, batch, pass));
    }
    OM_TRY(om_group_add_up(self->group, OM_F64, self->pass_sizes, (size_t)self->spread.passes));
    for (int32_t pass = 0; pass < self->spread.passes; pass++) {
        self->whole += self->pass_sizes[pass];
    }
    return OM_OK;
}

static om_status make_pass(om_learner *learner, const om_batch *batch, int32_t pass,
                           om_tally *tally) {
    om_pieces *self = learner->pieces;
    int64_t first = piece_start(self, batch, pass);
    int64_t count = piece_start(self, batch, pass + 1) - first;
    const double numbers[] = {[SHARE] = (double)count / self->whole,
                              [POOLED_SHARE] = (double)count / self->pass_sizes[pass],
                              [ADDS] = pass > 0};
    om_tensor *inputs[OM_STEP_INPUTS + NUMBERS] = {0};
    for (int i = 0; i < NUMBERS; i++) {
        om_set_number(self->numbers[i]->data, OM_F32, 0, numbers[i]);
        inputs[OM_STEP_INPUTS + i] = self->numbers[i];
    }
    if (pass + 1 == self->spread.passes) {
        om_buckets_arm(&self->buckets);
    }
    return om_learner_run(learner, batch, first, count, inputs, tally);
}

/* Each rank's running statistics follow its own samples. Their mean is taken in every step, so that
 * a checkpoint holds all that any rank has. */
static om_status add_up(const om_pieces *self, double share, om_tally *tally) {
    bool averages = !om_group_is_alone(self->group) && !self->spread.pools_statistics;
    double *next = self->totals + FIRST_STATISTIC;
    for (int i = 0; averages && i < self->statistic_count; i++) {
        const float *own = self->statistics[i]->data;
        for (size_t left = om_tensor_count(self->statistics[i]); left > 0; left--) {
            *next++ = share * *own++;
        }
    }
    self->totals[LOSS] = tally->loss;
    self->totals[CORRECT] = tally->correct;
    OM_TRY(om_group_add_up(self->group, OM_F64, self->totals, (size_t)(next - self->totals)));
    *tally = (om_tally){self->totals[LOSS], self->totals[CORRECT]};
    next = self->totals + FIRST_STATISTIC;
    for (int i = 0; averages && i < self->statistic_count; i++) {
        float *own = self->statistics[i]->data;
        for (size_t left = om_tensor_count(self->statistics[i]); left > 0; left--) {
            *own++ = (float)*next++;
        }
        om_tensor_renew(self->statistics[i]);
    }
    return OM_OK;
}

om_status om_pieces_step(om_learner *learner, const om_batch *batch, om_tally *tally) {
    om_pieces *self = learner->pieces;
    OM_TRY(self->whole > 0 ? OM_OK : count_samples(self, batch));
    for (int32_t pass = 0; pass < self->spread.passes; pass++) {
        OM_TRY(make_pass(learner, batch, pass, tally));
    }
    OM_TRY(om_buckets_finish(&self->buckets));
    OM_TRY(add_up(self, batch->count / self->whole, tally));
    return om_function_run(self->update, NULL, NULL);
}
