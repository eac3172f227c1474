#include "tasks/verify/built_in/cases.h"

#include "core/random.h"
#include "graph/context.h"
#include "tasks/verify/diagnose.h"

#include <math.h>

const om_case_family om_case_families[] = {
    {"conv", om_conv_cases, .build = om_conv_case},
    {"conv_input_grad", om_conv_cases, .build = om_conv_input_grad_case},
    {"conv_filter_grad", om_conv_cases, .build = om_conv_filter_grad_case},
    {"block", .cases = om_block_cases},
    {"matmul", .cases = om_matmul_cases},
    {"pool", .cases = om_pool_cases},
    {"norm", .cases = om_norm_cases},
    {"loss", .cases = om_loss_cases},
    {"reduce", .cases = om_reduction_cases},
    {"move", .cases = om_movement_cases},
    {"activation", .cases = om_activation_cases},
    {"arithmetic", .cases = om_arithmetic_cases},
    {"qconv", om_int8_conv_cases, .build = om_int8_conv_case, .is_int8 = true},
    {"quantized", om_int8_cases, .is_int8 = true},
    {0},
};

static om_value *draw(om_sketch *sketch, om_shape shape, om_dtype dtype, float low, float high,
                      om_value *(*capture)(om_context *, om_tensor *)) {
    om_tensor *tensor = NULL;
    if (!om_context_accept(sketch->ctx, om_tensor_new_typed(&shape, dtype, OM_NCHW, &tensor),
                           "drawing")) {
        return NULL;
    }
    uint64_t key = om_random_bits(sketch->key, sketch->draws++);
    for (int64_t i = om_shape_count(&shape) - 1; i >= 0; i--) {
        float number = om_random_uniform(key, (uint64_t)i, low, high);
        om_set_number(tensor->data, dtype, i, om_dtype_is_float(dtype) ? number : floorf(number));
    }
    om_value *value = capture(sketch->ctx, tensor);
    om_tensor_release(tensor);
    return value;
}

om_value *om_draw_variable(om_sketch *sketch, om_shape shape, om_dtype dtype, float low,
                           float high) {
    return draw(sketch, shape, dtype, low, high, om_variable);
}

om_value *om_draw_constant(om_sketch *sketch, om_shape shape, om_dtype dtype, float low,
                           float high) {
    return draw(sketch, shape, dtype, low, high, om_constant);
}

om_value *om_draw_input(om_sketch *sketch, om_shape shape, int64_t depth) {
    float bound = sqrtf(3 / (float)depth);
    return om_draw_variable(sketch, shape, OM_F32, -bound, bound);
}

om_value *om_draw_weights(om_sketch *sketch, om_shape shape, int64_t depth) {
    float bound = sqrtf(3 / (float)depth);
    return om_draw_constant(sketch, shape, OM_F32, -bound, bound);
}

void om_show(om_sketch *sketch, om_value *value) {
    if (sketch->output_count == OM_MOST_CASE_VALUES) {
        om_context_raise(sketch->ctx, OM_ERROR_LIMIT, "the case has too many outputs");
    } else {
        sketch->outputs[sketch->output_count++] = value;
    }
}

void om_watch(om_sketch *sketch, int count, om_value *const *values) {
    sketch->tape = om_tape_open(sketch->ctx, count, values, NULL);
    sketch->taped = count;
}

void om_show_with_gradients(om_sketch *sketch, om_value *y) {
    om_value *gradients[OM_MOST_CASE_VALUES] = {0};
    om_value *seed = y ? om_draw_input(sketch, y->shape, 1) : NULL;
    om_vjp(sketch->ctx, sketch->tape, sketch->taped, 1, &y, &seed, gradients);
    om_show(sketch, y);
    for (int i = 0; i < sketch->taped; i++) {
        om_show(sketch, gradients[i]);
    }
}

static om_layer_sizes with_defaults(om_layer_sizes sizes) {
    int32_t *ones[] = {&sizes.window, &sizes.stride, &sizes.dilation, &sizes.groups, &sizes.batch};
    for (size_t i = 0; i < sizeof ones / sizeof *ones; i++) {
        *ones[i] = *ones[i] ? *ones[i] : 1;
    }
    sizes.width = sizes.width ? sizes.width : sizes.height;
    return sizes;
}

om_status om_find_built_in(const char *name, om_built_in *found) {
    for (const om_case_family *family = om_case_families; family->name; family++) {
        size_t length = strlen(family->name);
        bool is_own = strncmp(name, family->name, length) == 0 && name[length] == '/';
        for (const om_built_in *each = family->cases; is_own && each->name; each++) {
            if (strcmp(name + length + 1, each->name) == 0) {
                *found = *each;
                found->build = each->build ? each->build : family->build;
                found->is_int8 = family->is_int8;
                return OM_OK;
            }
        }
    }
    return OM_FAIL(OM_ERROR_ARGUMENT, "there is no built-in case %.200s", name);
}

/* blank has only the case and the key. */
static om_sketch build(const om_sketch *blank, om_context *ctx) {
    om_sketch sketch = {ctx, blank->spec, with_defaults(blank->spec->sizes), .key = blank->key};
    blank->spec->build(&sketch);
    return sketch;
}

static void trace(om_context *ctx, om_value *const *inputs, om_value **outputs, void *blank) {
    (void)inputs;
    om_sketch sketch = build(blank, ctx);
    for (int i = 0; om_context_usable(ctx) && i < sketch.output_count; i++) {
        outputs[i] = sketch.outputs[i];
    }
}

static om_status count_outputs(const om_sketch *blank, int *count) {
    om_context ctx = {0};
    *count = build(blank, &ctx).output_count;
    om_context_close_tapes(&ctx, 0);
    om_status status = ctx.status == OM_OK ? OM_OK : OM_FAIL(ctx.status, "%s", ctx.message);
    om_context_clear(&ctx);
    return status;
}

om_status om_verify_built_in(const om_trial *trial) {
    om_built_in spec;
    OM_TRY(om_find_built_in(trial->which->name, &spec));
    om_sketch blank = {.spec = &spec, .key = trial->key};
    int output_count = 0;
    OM_TRY(count_outputs(&blank, &output_count));
    om_function *function = NULL;
    OM_TRY(om_function_create(trace, &blank, 0, output_count, &trial->device, &function));
    om_checks checks = {.lowering = spec.is_int8 && !spec.rounds_often && !spec.nightly};
    om_status status = om_check_function(trial, function, NULL, checks);
    om_function_destroy(function);
    return status;
}
