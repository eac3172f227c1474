/* Depthwise convolutions, alone and with the layers around them, against the reference. */
#include "backends/conv_cases.h"
#include "core/arithmetic.h"

typedef struct block {
    om_shape input;
    int64_t stem_size; /* Of the first layer; 0 for none. */
    int64_t wide, out; /* out is 0 for no projection. */
    int64_t size;
    om_conv2d_options stem, depthwise;
    bool residual;
    dice data;
} block;

static om_value *layer(om_context *ctx, dice *d, om_value *x, om_shape filter,
                       const om_conv2d_options *options, bool residual) {
    /* Results then spread over both ends of each activation's ramp. */
    float bound = 4 / sqrtf((float)om_shape_product(&filter, 1, 4));
    om_value *w = random_constant(ctx, d, filter, -bound, bound);
    om_value *y = om_conv2d(
        ctx, x, w, roll(d, 0, 1) ? random_constant(ctx, d, OM_SHAPE(filter.dims[0]), -1, 3) : NULL,
        options);
    y = roll(d, 0, 1) ? random_norm(ctx, d, y) : y;
    if (residual) {
        y = om_add(ctx, y, random_constant(ctx, d, y->shape, -1, 1));
    }
    return roll(d, 0, 4) ? random_activation(ctx, d, y) : y;
}

static void trace_block(om_context *ctx, om_value *const *in, om_value **out, void *user) {
    const block *b = user;
    dice d = b->data;
    om_value *y = in[0];
    if (b->stem_size) {
        om_shape filter = OM_SHAPE(b->wide, b->input.dims[OM_C], b->stem_size, b->stem_size);
        y = layer(ctx, &d, y, filter, &b->stem, false);
    }
    y = layer(ctx, &d, y, OM_SHAPE(b->wide, 1, b->size, b->size), &b->depthwise, false);
    out[0] = b->out ? layer(ctx, &d, y, OM_SHAPE(b->out, b->wide, 1, 1), NULL, b->residual) : y;
}

static void check(block *b, dice *d) {
    b->stem.size = b->depthwise.size = sizeof b->stem;
    b->depthwise.groups = (int32_t)b->wide;
    b->input.dims[OM_C] = b->stem_size ? b->input.dims[OM_C] : b->wide;
    b->residual = roll(d, 0, 1);
    b->data = (dice){.seed = om_random_bits(d->seed, 1000)};
    const char *algorithm = b->stem_size || b->out ? "separable" : "depthwise";
    comparison test = {trace_block, b, {0}, 1, tolerance, algorithm};
    test.inputs[0] = random_tensor(d, b->input, (om_layout)roll(d, 0, 1), -2, 2);
    assert_int_equal(compare_with_reference(&test, d), instruction_set_count(NULL));
    om_tensor_release(test.inputs[0]);
}

static om_conv2d_options draw_window(dice *d, int64_t size) {
    int32_t stride = size > 1 ? roll(d, 1, 2) : 1;
    om_conv2d_options options = {.stride = {stride, stride}};
    bool usual = roll(d, 0, 1);
    for (int side = 0; side < 4; side++) {
        options.padding[side] = usual ? (int32_t)size / 2 : roll(d, 0, (int)size - 1);
    }
    return options;
}

/* The least input that gives this many outputs. */
static int64_t input_for(int64_t outputs, int64_t size, const om_conv2d_options *o, int axis) {
    return om_max(1,
                  (outputs - 1) * o->stride[axis] + size - o->padding[axis] - o->padding[axis + 2]);
}

static void random_blocks(void **state) {
    (void)state;
    static const int64_t stem_sizes[] = {0, 0, 1, 1, 1, 3, 3, 2, 5};
    for (uint64_t seed = 0; seed < 120; seed++) {
        dice d = {.seed = seed};
        block b = {.input.rank = 4};
        b.stem_size = stem_sizes[roll(&d, 0, OM_COUNT(stem_sizes) - 1)];
        b.wide = roll(&d, 2, 90);
        b.out = roll(&d, 0, 3) ? roll(&d, 1, 100) : 0;
        b.size = 2 * roll(&d, 1, 2) + 1;
        b.stem = draw_window(&d, om_max(1, b.stem_size));
        b.depthwise = draw_window(&d, b.size);
        b.input.dims[OM_N] = roll(&d, 1, 2);
        b.input.dims[OM_C] = roll(&d, 1, b.stem_size > 1 ? 4 : 20);
        for (int axis = 0; axis < 2; axis++) {
            int64_t side = input_for(roll(&d, 1, axis ? 16 : 6), b.size, &b.depthwise, axis);
            side = input_for(side + roll(&d, 0, 1), om_max(1, b.stem_size), &b.stem, axis);
            b.input.dims[OM_H + axis] = side + roll(&d, 0, 1);
        }
        check(&b, &d);
    }
}

/* Past one band, one slide down the buffer, and one group of panels. */
static void large_blocks(void **state) {
    (void)state;
    static const int64_t sizes[][5] = {
        /* Height, width, first window, wide channels, channels out. */
        {39, 131, 1, 34, 3}, {78, 262, 3, 18, 2}, {23, 70, 1, 66, 0},
        {9, 131, 0, 20, 3},  {3, 7, 1, 1100, 24}, {2, 2, 1, 300, 40},
    };
    for (size_t i = 0; i < 4 * OM_COUNT(sizes); i++) {
        const int64_t *s = sizes[i / 4];
        dice d = {.seed = 1000 + i};
        int32_t stride = i % 2 ? 2 : 1;
        int32_t stem_stride = s[2] > 1 ? 2 : 1;
        block b = {
            .input = OM_SHAPE(1, 2, s[0], s[1]),
            .stem_size = s[2],
            .wide = s[3],
            .out = s[4],
            .size = i % 4 < 2 ? 3 : 5,
            .stem = {.stride = {stem_stride, stem_stride}, .padding_mode = OM_PAD_SAME},
            .depthwise = {.stride = {stride, stride}, .padding_mode = OM_PAD_SAME},
        };
        check(&b, &d);
    }
}

static void trace_gated(om_context *ctx, om_value *const *in, om_value **out, void *user) {
    const block *b = user;
    dice d = b->data;
    om_value *gate = layer(ctx, &d, om_avg_pool2d(ctx, in[0], NULL),
                           OM_SHAPE(b->wide, b->wide, 1, 1), NULL, false);
    out[0] = layer(ctx, &d, om_mul(ctx, in[0], gate), OM_SHAPE(b->out, b->wide, 1, 1), NULL,
                   b->residual);
}

static void trace_stem(om_context *ctx, om_value *const *in, om_value **out, void *user) {
    const block *b = user;
    dice d = b->data;
    out[0] = layer(ctx, &d, in[0], OM_SHAPE(b->wide, 3, 3, 3), &b->stem, false);
}

static void gated_projections_and_lone_stems(void **state) {
    (void)state;
    for (uint64_t seed = 2000; seed < 2040; seed++) {
        dice d = {.seed = seed};
        bool stem = seed % 2;
        bool large = seed % 10 < 2;
        block b = {.stem = draw_window(&d, 3), .data.seed = seed};
        b.stem.size = sizeof b.stem;
        b.stem.stride[0] = 2;
        b.wide = large ? 20 : roll(&d, 2, 300);
        b.out = large ? 9 : roll(&d, 1, 90);
        b.residual = roll(&d, 0, 1);
        b.input = OM_SHAPE(2, stem ? 3 : b.wide, 19, 131);
        for (int axis = OM_H; !large && axis <= OM_W; axis++) {
            b.input.dims[axis] = roll(&d, 3, 8);
        }
        om_layout layout = stem ? (om_layout)roll(&d, 0, 1) : OM_NHWC;
        comparison test = {stem ? trace_stem : trace_gated, &b, {0}, 1, tolerance, "separable"};
        test.inputs[0] = random_tensor(&d, b.input, layout, -2, 2);
        assert_int_equal(compare_with_reference(&test, &d), instruction_set_count(NULL));
        om_tensor_release(test.inputs[0]);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(random_blocks),
        cmocka_unit_test(large_blocks),
        cmocka_unit_test(gated_projections_and_lone_stems),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
