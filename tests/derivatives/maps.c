#include "derivatives/maps.h"

#include "graph/context.h"
#include "ops/identity.h"

#include <inttypes.h>
#include <stdio.h>

static void assert_usable(const om_context *ctx, const map *m) {
    if (om_context_error(ctx)) {
        fail_msg("%s: %s", m->name, om_context_error(ctx));
    }
}

/* Cases that draw alike still get different shapes. */
static uint64_t key_of(const map *m) {
    uint64_t key = m->seed;
    for (const char *c = m->of->name; *c; c++) {
        key = om_random_bits(key, (uint64_t)*c);
    }
    return key;
}

static draw first_draw(om_context *ctx, const map *m) {
    return (draw){.of = m->of, .ctx = ctx, .dice = {.seed = key_of(m)}, .longest = m->longest};
}

static void describe(map *m) {
    size_t length =
        (size_t)snprintf(m->name, sizeof m->name, "%s, seed %" PRIu64 ",", m->of->name, m->seed);
    for (int i = 0; i < m->input_count && length < sizeof m->name; i++) {
        length += (size_t)snprintf(m->name + length, sizeof m->name - length, " %s",
                                   om_shape_format(&m->inputs[i]->shape).text);
    }
}

/* Returns whether the draw is fit for use. */
static bool draw_once(map *m) {
    om_context *ctx = NULL;
    assert_ok(om_context_create(REFERENCE, &ctx));
    draw d = first_draw(ctx, m);
    d.tensors = m->inputs;
    const om_value *result = m->of->apply(&d);
    m->input_count = d.input_count;
    describe(m);
    assert_usable(ctx, m);
    m->output_shapes[0] = result->shape;
    om_context_destroy(ctx);
    return !d.near_kink;
}

void map_draw(map *m, const test_case *of, uint64_t seed, int longest) {
    enum { SEEDS_APART = 1000, MOST_TRIES = 50 };
    *m = (map){.of = of, .seed = seed, .longest = longest, .output_count = 1};
    for (int tries = 1; !draw_once(m); tries++) {
        assert_in_range(tries, 1, MOST_TRIES);
        map_free(m);
        m->seed += SEEDS_APART;
    }
    for (int i = 0; i < m->input_count; i++) {
        m->varied |= om_dtype_is_float(m->inputs[i]->dtype) ? PORT(i) : 0;
    }
}

static void add_seed(map *m, dice *d, om_shape shape) {
    assert_in_range(m->input_count, 0, MOST_PORTS - 1);
    m->varied |= PORT(m->input_count);
    m->inputs[m->input_count++] = random_doubles(d, shape, -1, 1);
}

void map_derive(map *m, const map *inner, mode how) {
    *m = *inner;
    m->inner = inner;
    m->mode = how;
    m->taped = inner->varied;
    (void)snprintf(m->name, sizeof m->name, "%s by %#" PRIx64 " of %.120s",
                   how == FORWARD ? "JVP" : "VJP", m->taped, inner->name);
    dice d = {.seed = om_random_bits(m->seed, m->taped), .rolls = (uint64_t)how * MOST_PORTS};
    m->output_count = how == FORWARD ? inner->output_count : 0;
    for (int i = 0; i < inner->input_count; i++) {
        om_tensor_retain(m->inputs[i]);
        if (m->taped & PORT(i) && how == FORWARD) {
            add_seed(m, &d, m->inputs[i]->shape);
        } else if (m->taped & PORT(i)) {
            m->output_shapes[m->output_count++] = m->inputs[i]->shape;
        }
    }
    for (int j = 0; how == REVERSE && j < inner->output_count; j++) {
        add_seed(m, &d, inner->output_shapes[j]);
    }
}

void release_all(om_tensor **tensors, int count) {
    for (int i = 0; i < count; i++) {
        om_tensor_release(tensors[i]);
        tensors[i] = NULL;
    }
}

void map_free(map *m) {
    release_all(m->inputs, m->input_count);
}

/* A copy, by an op whose rule reads nothing. With one on each side of an op, only the op's own
 * reads mask keeps its inputs and its result once their scope has closed. */
static om_value *veiled(om_context *ctx, om_value *x) {
    if (om_context_is_tracing(ctx)) {
        return x;
    }
    return om_dtype_is_float(om_value_dtype(x))
               ? om_add(ctx, x, om_scalar_like(ctx, x, 0))
               : om_bind(ctx, &(om_node){.op = &om_op_identity, .in = {x}});
}

// NOLINTNEXTLINE(misc-no-recursion): as deep as the derivative's order.
void map_apply(om_context *ctx, const map *m, om_value *const *inputs, om_value **outputs) {
    const map *inner = m->inner;
    if (!inner) {
        draw d = first_draw(ctx, m);
        d.given = inputs;
        outputs[0] = m->of->apply(&d);
        return;
    }
    om_value *values[MOST_PORTS] = {0};
    om_value *results[MOST_PORTS] = {0};
    int count = 0;
    for (int i = 0; i < inner->input_count; i++) {
        if (m->taped & PORT(i)) {
            values[count++] = inputs[i];
        }
    }
    om_tape *tape = om_tape_open(ctx, count, values, OM_TAPE(.recompute = m->recompute));
    om_scope_open(ctx);
    for (int i = 0; i < inner->input_count; i++) {
        values[i] = veiled(ctx, inputs[i]);
    }
    map_apply(ctx, inner, values, results);
    for (int j = 0; j < inner->output_count; j++) {
        results[j] = om_keep(ctx, veiled(ctx, results[j]));
    }
    om_scope_close(ctx);
    (m->mode == FORWARD ? om_jvp : om_vjp)(ctx, tape, count, inner->output_count, results,
                                           inputs + inner->input_count, outputs);
}

void map_run(const om_device_options *device, const map *m, om_tensor *const *inputs,
             om_tensor **outputs) {
    om_value *values[MOST_PORTS] = {0};
    om_value *results[MOST_PORTS] = {0};
    om_context *ctx = NULL;
    assert_ok(om_context_create(device, &ctx));
    for (int i = 0; i < m->input_count; i++) {
        values[i] = om_variable(ctx, inputs[i]);
    }
    map_apply(ctx, m, values, results);
    assert_usable(ctx, m);
    for (int j = 0; j < m->output_count; j++) {
        assert_ok(om_read(ctx, results[j], OM_NCHW, &outputs[j]));
        assert_true(om_shape_equal(&outputs[j]->shape, &m->output_shapes[j]));
    }
    om_context_destroy(ctx);
}

/* Where tensor has the element at a row-major index. */
static int64_t place_of(const om_tensor *tensor, int64_t index) {
    if (tensor->layout == OM_NCHW) {
        return index;
    }
    int64_t channels = tensor->shape.dims[OM_C];
    int64_t pixels = tensor->shape.dims[OM_H] * tensor->shape.dims[OM_W];
    int64_t plane = index / pixels;
    return (plane / channels * pixels + index % pixels) * channels + plane % channels;
}

om_tensor *converted(dice *d, const om_tensor *tensor, om_dtype dtype) {
    om_layout layout = tensor->shape.rank == 4 && roll(d, 0, 1) ? OM_NHWC : OM_NCHW;
    om_tensor *copy = NULL;
    assert_ok(om_tensor_new_typed(&tensor->shape, tensor->dtype == OM_I64 ? OM_I64 : dtype, layout,
                                  &copy));
    for (int64_t i = om_shape_count(&tensor->shape) - 1; i >= 0; i--) {
        om_set_number(copy->data, copy->dtype, place_of(copy, i),
                      om_number_at(tensor->data, tensor->dtype, i));
    }
    return copy;
}

double distance(const om_tensor *expected, const om_tensor *got) {
    if (!om_shape_equal(&expected->shape, &got->shape)) {
        return INFINITY;
    }
    double scale = 1;
    double worst = 0;
    for (int64_t i = om_shape_count(&got->shape) - 1; i >= 0; i--) {
        double want = om_number_at(expected->data, expected->dtype, i);
        double have = om_number_at(got->data, got->dtype, place_of(got, i));
        if (isfinite(want) && isfinite(have)) {
            scale = fmax(scale, fabs(want));
            worst = fmax(worst, fabs(want - have));
        } else if (want != have) { /* No case should make a NaN. */
            return INFINITY;
        }
    }
    return worst / scale;
}
