#include "tasks/curvature/hessian.h"

#include "core/arithmetic.h"
#include "core/error.h"
#include "core/memory.h"
#include "core/tensor.h"
#include "graph/context.h"
#include "ops/elementwise.h"
#include "runtime/function.h"
#include "tasks/curvature/reuse.h"
#include "tasks/ranks.h"

#include <math.h>
#include <string.h>

typedef struct hessian {
    om_objective objective;
    const om_curvature_options *options;
    om_space space;
    int count;                    /* Of trainable tensors. */
    int64_t samples, own_samples; /* Of all ranks, and of this one. */
    om_reuse reuse;
    om_kept *kept; /* For each batch. */
    om_function *function;
    om_tensor **inputs;  /* The vector's pieces, then a batch. */
    om_tensor **outputs; /* The product's pieces, then the loss. */
    float *addend;       /* The product of each batch but the first. */
    double loss;
    int32_t products;
    om_curvature_progress progress;
} hessian;

static om_tensor *const *batch_of(const om_objective *objective, int index) {
    return objective->tensors + (int64_t)index * objective->input_count;
}

typedef struct traced_batch {
    const hessian *owner;
    om_value *const *inputs;
} traced_batch;

/* A batch's share follows from its shape, so it can be compiled in. */
static om_value *weighted_loss(om_context *ctx, om_value *const *parameters, void *user) {
    (void)parameters; /* The layers find the same values by their tensors. */
    const traced_batch *batch = user;
    const om_objective *objective = &batch->owner->objective;
    double share = (double)om_value_dims(batch->inputs[0])[0] / (double)batch->owner->samples;
    om_value *loss = objective->loss(ctx, batch->inputs, objective->user);
    for (int i = 0; i < ctx->captures.count; i++) {
        if (ctx->captures.items[i].assigned) {
            return om_context_raise(ctx, OM_ERROR_ARGUMENT,
                                    "the loss assigns to a tensor, so each product would be of "
                                    "another Hessian: use OM_EVALUATE or OM_PROBE");
        }
    }
    return om_times(ctx, loss, share);
}

static void trace(om_context *ctx, om_value *const *inputs, om_value **outputs, void *user) {
    const hessian *self = user;
    om_value **parameters = om_alloc((size_t)self->count, sizeof(om_value *));
    if (!parameters) {
        om_context_accept(ctx, OM_ERROR_MEMORY, "curvature");
        return;
    }
    om_module_variables(ctx, self->objective.module, parameters);
    outputs[self->count] = om_hvp(ctx, weighted_loss, &(traced_batch){self, inputs + self->count},
                                  self->count, parameters, inputs, outputs, NULL);
    om_free(parameters);
}

static void point_into(om_tensor *const *pieces, int count, float *vector) {
    for (int i = 0; i < count; i++) {
        pieces[i]->data = vector;
        vector += om_tensor_count(pieces[i]);
    }
}

static om_status end_batch(const hessian *self) {
    const om_curvature_options *options = self->options;
    OM_TRY(om_group_poll(options->group));
    return options->on_progress && !options->on_progress(&self->progress, options->user)
               ? OM_FAIL(OM_ERROR_CANCELLED, "cancelled")
               : OM_OK;
}

/* A GPU keeps nothing, since it would have to copy all that in again for each product. */
static om_status keep_fixed_parts(hessian *self) {
    const om_objective *objective = &self->objective;
    int64_t room = self->options->memory_bytes - objective->sample_bytes;
    bool on_host = !self->function->device.backend->link;
    self->reuse = (om_reuse){self->count, on_host ? room / om_max(self->own_samples, 1) : 0};
    om_function *keeper = NULL;
    om_status status = om_reuse_begin(&self->reuse, self->function, self->options->device, &keeper);
    for (int i = 0; status == OM_OK && i < objective->batch_count; i++) {
        memcpy(self->inputs + self->count, batch_of(objective, i),
               (size_t)objective->input_count * sizeof(om_tensor *));
        status = om_reuse_keep(keeper, self->inputs, &self->kept[i]);
        status = status == OM_OK ? end_batch(self) : status;
    }
    om_function_destroy(keeper);
    return status;
}

static om_status multiply(void *user, float *vector, float *product) {
    hessian *self = user;
    const om_objective *objective = &self->objective;
    const om_curvature_options *options = self->options;
    point_into(self->inputs, self->count, vector);
    OM_TRY(self->products == 0 ? keep_fixed_parts(self) : OM_OK);
    self->loss = 0;
    for (int i = 0; i < objective->batch_count; i++) {
        point_into(self->outputs, self->count, i == 0 ? product : self->addend);
        OM_TRY(om_function_run(self->function, self->kept[i].inputs, self->outputs));
        if (i > 0) {
            om_vectors_add(self->space, 1, &self->addend, &(double){1}, product);
        }
        self->loss += *(float *)self->outputs[self->count]->data;
        if (!isfinite(self->loss)) {
            return OM_FAIL(OM_ERROR_ARGUMENT, "the loss is not finite, so it has no curvature");
        }
        self->progress.products = self->products + (double)(i + 1) / objective->batch_count;
        OM_TRY(end_batch(self));
    }
    self->products++;
    size_t length = (size_t)self->space.length;
    if (objective->batch_count == 0) {
        memset(product, 0, length * sizeof *product);
    }
    OM_TRY(om_group_meet(options->group, "a Hessian's product"));
    OM_TRY(om_group_add_up(options->group, OM_F64, &self->loss, 1));
    return om_group_add_up(options->group, OM_F32, product, length);
}

/* *adds is set if any rank has several batches, so that all have as much room for vectors. */
static om_status count_samples(hessian *self, bool *adds) {
    for (int i = 0; i < self->objective.batch_count; i++) {
        const om_tensor *first = batch_of(&self->objective, i)[0];
        if (!first || om_tensor_rank(first) < 1 || om_tensor_dims(first)[0] < 1) {
            return OM_FAIL(OM_ERROR_ARGUMENT, "batch %d's first tensor holds no samples", i);
        }
        self->own_samples += om_tensor_dims(first)[0];
    }
    double totals[] = {(double)self->own_samples, self->objective.batch_count > 1};
    OM_TRY(om_group_add_up(self->options->group, OM_F64, totals, 2));
    self->samples = (int64_t)totals[0];
    *adds = totals[1] > 0;
    return OM_OK;
}

/* The pieces own no memory, and point into each vector in turn. */
static om_status make_pieces(hessian *self) {
    const om_parameter *parameter = NULL;
    for (int i = 0, made = 0; (parameter = om_module_parameter(self->objective.module, i)); i++) {
        const om_tensor *tensor = parameter->tensor;
        if (!parameter->trainable) {
            continue;
        }
        if (tensor->dtype != OM_F32) {
            return OM_FAIL(OM_ERROR_UNSUPPORTED, "curvature needs a module of OM_F32");
        }
        const om_tensor_options *borrowing = OM_TENSOR(.data = self);
        int rank = om_tensor_rank(tensor);
        OM_TRY(om_tensor_create(rank, om_tensor_dims(tensor), borrowing, &self->inputs[made]));
        OM_TRY(om_tensor_create(rank, om_tensor_dims(tensor), borrowing, &self->outputs[made++]));
        self->space.length += (int64_t)om_tensor_count(tensor);
    }
    return self->space.length > 0 ? OM_OK
                                  : OM_FAIL(OM_ERROR_ARGUMENT, "there are no trainable parameters");
}

static size_t vector_bytes(const hessian *self) {
    return (size_t)self->space.length * sizeof(float);
}

static om_status measure(hessian *self, om_curvature *result) {
    int input_count = self->count + self->objective.input_count;
    bool adds = false;
    OM_TRY(count_samples(self, &adds));
    OM_TRY(om_function_create(trace, self, input_count, self->count + 1, self->options->device,
                              &self->function));
    self->space.threads = self->function->device.threads;
    self->inputs = om_alloc((size_t)input_count, sizeof(om_tensor *));
    self->outputs = om_alloc((size_t)self->count + 1, sizeof(om_tensor *));
    self->kept = om_alloc((size_t)self->objective.batch_count, sizeof *self->kept);
    if (!self->inputs || !self->outputs || !self->kept) {
        return OM_ERROR_MEMORY;
    }
    OM_TRY(make_pieces(self));
    self->addend = adds ? om_buffer_alloc(vector_bytes(self)) : NULL;
    if (adds && !self->addend) {
        return OM_ERROR_MEMORY;
    }
    OM_TRY(om_spectrum_measure((om_linear_map){self->space, multiply, self}, adds, self->options,
                               &self->progress, result));
    result->info.samples = self->samples;
    result->info.loss = self->loss;
    return OM_OK;
}

static void release_all(om_tensor **tensors, int count) {
    for (int i = 0; tensors && i < count; i++) {
        om_tensor_release(tensors[i]);
    }
    om_free(tensors);
}

om_status om_hessian_measure(const om_objective *objective, const om_curvature_options *options,
                             om_curvature **curvature) {
    hessian self = {.objective = *objective,
                    .options = options,
                    .count = om_module_trainable_count(objective->module)};
    om_curvature *result = om_alloc(1, sizeof *result);
    om_status status = result ? measure(&self, result) : OM_ERROR_MEMORY;
    om_function_destroy(self.function);
    for (int i = 0; self.kept && i < objective->batch_count; i++) {
        om_kept_free(&self.kept[i]);
    }
    om_free(self.kept);
    release_all(self.inputs, self.count);
    release_all(self.outputs, self.count + 1);
    om_buffer_free(self.addend, vector_bytes(&self));
    if (status == OM_OK) {
        *curvature = result;
    } else {
        om_curvature_destroy(result);
    }
    return status;
}

static om_status measure_module(const om_objective *given, const om_curvature_options *options,
                                om_curvature **curvature) {
    if (!given->module || !given->loss || !given->tensors || !curvature || given->input_count < 1 ||
        given->batch_count < 1 || given->input_count > INT32_MAX / 2) {
        return OM_FAIL(OM_ERROR_ARGUMENT,
                       "om_module_curvature: there are no batches, or an argument is NULL");
    }
    if (options->samples || options->batch_size || options->mode) {
        return OM_FAIL(OM_ERROR_ARGUMENT,
                       "samples, batch_size and mode are for om_model_curvature");
    }
    OM_TRY(om_ranks_agree_on_module(options->group, "curvature", given->module));
    OM_TRY(om_hessian_measure(given, options, curvature));
    (*curvature)->info.batch = om_tensor_dims(given->tensors[0])[0];
    return OM_OK;
}

om_status om_module_curvature(const om_module *module, om_loss_fn *loss, void *user,
                              int input_count, int batch_count, om_tensor *const *tensors,
                              const om_curvature_options *options, om_curvature **curvature) {
    if (curvature) {
        *curvature = NULL;
    }
    om_curvature_options read;
    om_status status = om_curvature_read_options(options, &read);
    if (status == OM_OK) {
        status = measure_module(
            &(om_objective){module, loss, user, input_count, batch_count, tensors, 0}, &read,
            curvature);
    }
    return om_group_settle(read.group, status);
}

void om_curvature_destroy(om_curvature *curvature) {
    if (curvature) {
        om_free(curvature->numbers);
        for (int64_t i = 0; curvature->sample_names && i < curvature->info.samples; i++) {
            om_free(curvature->sample_names[i]);
        }
        om_free(curvature->sample_names);
        om_free(curvature);
    }
}

const om_curvature_info *om_curvature_describe(const om_curvature *curvature) {
    return curvature ? &curvature->info : NULL;
}
