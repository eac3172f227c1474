/* The random choices of a case. */
#include "derivatives/cases.h"

#include "core/arithmetic.h"

int32_t draw_between(draw *d, int64_t low, int64_t high) {
    return roll(&d->dice, low, high);
}

bool draw_flag(draw *d) {
    return draw_between(d, 0, 1);
}

int32_t draw_length(draw *d) {
    return draw_between(d, 0, 5) ? draw_between(d, 2, d->longest) : 1;
}

om_shape draw_shape(draw *d, int least_rank, int most_rank) {
    bool images = least_rank <= 4 && most_rank >= 4 && draw_flag(d); /* They have two layouts. */
    om_shape shape = {.rank = images ? 4 : draw_between(d, least_rank, most_rank)};
    for (int axis = 0; axis < shape.rank; axis++) {
        shape.dims[axis] = draw_between(d, 1, shape.rank > 4 ? 2 : 3);
    }
    for (int i = 0; shape.rank && i < 2; i++) {
        int axis = draw_between(d, 0, shape.rank - 1);
        shape.dims[axis] = draw_length(d);
    }
    return shape;
}

om_shape draw_part(draw *d, om_shape full) {
    if (draw_between(d, 0, 2) == 0) {
        return full;
    }
    int missing = draw_flag(d) ? draw_between(d, 0, full.rank) : 0;
    om_shape part = {.rank = full.rank - missing};
    for (int axis = 0; axis < part.rank; axis++) {
        part.dims[axis] = draw_flag(d) ? full.dims[missing + axis] : 1;
    }
    return part;
}

int draw_axis(draw *d, int rank) {
    return draw_between(d, -rank, rank - 1);
}

uint32_t draw_axes(draw *d, int rank) {
    return (uint32_t)draw_between(d, 0, (1 << rank) - 1);
}

drawn_window draw_window(draw *d) {
    drawn_window w = {0};
    w.padding_mode = draw_flag(d) ? OM_PAD_EXPLICIT
                                  : (om_padding_mode)draw_between(d, OM_PAD_EXPLICIT, OM_PAD_SAME);
    for (int axis = 0; axis < 2; axis++) {
        w.size[axis] = draw_between(d, 1, 3);
        w.stride[axis] = draw_between(d, 1, 3);
        w.dilation[axis] = draw_between(d, 1, 2);
        int32_t extent = (w.size[axis] - 1) * w.dilation[axis] + 1;
        for (int side = axis; w.padding_mode == OM_PAD_EXPLICIT && side < 4; side += 2) {
            w.padding[side] = draw_between(d, 0, 2);
        }
        int64_t least = om_max(1, extent - w.padding[axis] - w.padding[2 + axis]);
        w.image[axis] = draw_between(d, least, least + om_min(d->longest, 6));
    }
    return w;
}

om_value *draw_relu(draw *d, om_value *x) {
    if (!d->given) {
        om_tensor *contents = NULL;
        assert_ok(om_read(d->ctx, x, OM_NCHW, &contents));
        for (int64_t i = om_shape_count(&contents->shape) - 1; i >= 0; i--) {
            d->near_kink = d->near_kink || fabs(doubles(contents)[i]) < 5e-5;
        }
        om_tensor_release(contents);
    }
    return om_relu(d->ctx, x);
}

om_value *draw_dropout(draw *d, om_value *x, double rate) {
    om_tensor *generator = NULL;
    assert_ok(om_tensor_new_typed(&OM_SHAPE(2), OM_I64, OM_NCHW, &generator));
    om_set_number(generator->data, OM_I64, 0, draw_between(d, 0, 1000));
    om_value *y = om_dropout(d->ctx, x, rate, generator);
    om_tensor_release(generator);
    return y;
}

om_tensor *random_doubles(dice *d, om_shape shape, float low, float high) {
    om_tensor *tensor = NULL;
    assert_ok(om_tensor_new_typed(&shape, OM_F64, OM_NCHW, &tensor));
    uint64_t key = om_random_bits(d->seed, d->rolls++);
    for (int64_t i = om_shape_count(&shape) - 1; i >= 0; i--) {
        doubles(tensor)[i] = om_random_uniform(key, (uint64_t)i, low, high);
    }
    return tensor;
}

/* A shuffled grid, between whose points each of the case's inputs has places of its own. */
static void spread(dice *d, double *x, int64_t count, int position) {
    double gap = fmax(4.0 / (double)count, 1.0 / 64);
    gap = exp2(floor(log2(gap)));
    for (int64_t i = 0; i < count; i++) {
        int64_t other = roll(d, 0, i);
        x[i] = x[other];
        x[other] = ((double)i - (double)count / 2) * gap + position / (128.0 * MOST_CASE_INPUTS);
    }
}

static om_tensor *fill(dice *d, om_shape shape, domain where, int position) {
    om_tensor *tensor = random_doubles(d, shape, where == POSITIVE ? 0.5F : -2, 2);
    double *x = doubles(tensor);
    int64_t count = om_shape_count(&shape);
    for (int64_t i = 0; i < count; i++) {
        if (where == OFF_ZERO) {
            x[i] = (float)(x[i] + copysign(0.5, x[i]));
        } else if (where == OFF_INTEGERS) {
            x[i] = (float)(roll(d, -8, 7) + 0.5 + x[i] / 5);
        }
    }
    if (where == DISTINCT) {
        spread(d, x, count, position);
    }
    return tensor;
}

/* Contents have dice of their own, so that later calls, which skip them, stay in step. */
static dice contents_dice(const draw *d) {
    assert_in_range(d->input_count, 0, MOST_CASE_INPUTS - 1);
    return (dice){.seed = om_random_bits(~d->dice.seed, (uint64_t)d->input_count)};
}

static om_value *add_input(draw *d, om_tensor *tensor) {
    d->tensors[d->input_count++] = tensor;
    return om_variable(d->ctx, tensor);
}

om_value *draw_input(draw *d, om_shape shape, domain where) {
    if (d->given) {
        return d->given[d->input_count++];
    }
    dice contents = contents_dice(d);
    return add_input(d, fill(&contents, shape, where, d->input_count));
}

om_value *draw_indices(draw *d, om_shape shape, int limit) {
    if (d->given) {
        return d->given[d->input_count++];
    }
    dice contents = contents_dice(d);
    om_tensor *tensor = NULL;
    assert_ok(om_tensor_new_typed(&shape, OM_I64, OM_NCHW, &tensor));
    for (int64_t i = om_shape_count(&shape) - 1; i >= 0; i--) {
        om_set_number(tensor->data, OM_I64, i, roll(&contents, 0, limit - 1));
    }
    return add_input(d, tensor);
}
