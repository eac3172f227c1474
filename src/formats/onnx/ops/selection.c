/* The ops that pick by contents, on the host: what ends a detector. */
#include "formats/onnx/ops/formulas.h"

#include <stdlib.h>

typedef struct ranked {
    double score;
    int64_t index;
} ranked;

/* NaN is the largest, and the earlier of two equals comes first. */
static int descending(const void *left, const void *right) {
    const ranked *a = left;
    const ranked *b = right;
    int order = isnan(a->score) || isnan(b->score) ? !isnan(a->score) - !isnan(b->score)
                                                   : (a->score < b->score) - (a->score > b->score);
    return order ? order : (a->index > b->index) - (a->index < b->index);
}

static ranked *new_ranking(om_call *call, int64_t count) {
    om_tensor *memory =
        om_call_tensor(call, OM_I64, OM_SHAPE(count, sizeof(ranked) / sizeof(int64_t)));
    return memory ? memory->data : NULL;
}

static om_value *top_k(om_call *call) {
    const om_tensor *x = call->in[0].known;
    om_shape shape = x->shape;
    int axis = om_call_axis(call, om_call_int(call, "axis", -1), shape.rank);
    int64_t length = shape.dims[axis];
    double wanted = om_call_has(call, 1) ? om_call_number(call, 1, NULL, 0)
                                         : (double)om_call_int(call, "k", -1);
    if (!om_call_ok(call) || !(wanted >= 0 && wanted <= (double)length)) {
        return om_call_refuse(call, "axis %d of %s has no top %g", axis,
                              om_shape_format(&shape).text, wanted);
    }
    int64_t k = shape.dims[axis] = (int64_t)wanted;
    int64_t stride = om_shape_product(&shape, axis + 1, shape.rank);
    double sign = om_call_int(call, "largest", 1) ? 1 : -1;
    ranked *order = new_ranking(call, length);
    om_tensor *values = om_call_result(call, 0, call->in[0].type, shape);
    om_tensor *indices = om_call_result(call, 1, OM_ONNX(INT64), shape);
    for (int64_t line = 0; order && values && indices && line * k < om_shape_count(&shape);
         line++) {
        int64_t outer = line / stride * stride;
        for (int64_t i = 0; i < length; i++) {
            order[i] =
                (ranked){sign * om_known_at(x, outer * length + i * stride + line % stride), i};
        }
        qsort(order, (size_t)length, sizeof *order, descending);
        for (int64_t i = 0, at = outer * k + line % stride; i < k; i++, at += stride) {
            om_set_number(values->data, values->dtype, at, sign * order[i].score);
            ((int64_t *)indices->data)[at] = order[i].index;
        }
    }
    return NULL;
}

static om_value *non_zero(om_call *call) {
    const om_tensor *x = call->in[0].known;
    int64_t length = om_shape_count(&x->shape);
    int64_t count = 0;
    for (int64_t i = 0; i < length; i++) {
        count += om_known_at(x, i) != 0;
    }
    om_tensor *result = om_call_result(call, 0, OM_ONNX(INT64), OM_SHAPE(x->shape.rank, count));
    for (int64_t i = 0, next = 0; result && i < length; i++) {
        if (om_known_at(x, i) != 0) {
            for (int64_t axis = x->shape.rank - 1, rest = i; axis >= 0;
                 rest /= x->shape.dims[axis--]) {
                ((int64_t *)result->data)[axis * count + next] = rest % x->shape.dims[axis];
            }
            next++;
        }
    }
    return NULL;
}

typedef struct box {
    float low[2], high[2];
} box;

typedef struct suppression {
    int64_t count, most;
    float most_overlap, least_score;
    bool by_centres;
    ranked *order;
    box *kept;
} suppression;

static box box_of(const float *numbers, bool by_centres) {
    box own;
    for (int i = 0; i < 2; i++) {
        own.low[i] =
            by_centres ? numbers[i] - numbers[2 + i] / 2 : fminf(numbers[i], numbers[2 + i]);
        own.high[i] =
            by_centres ? numbers[i] + numbers[2 + i] / 2 : fmaxf(numbers[i], numbers[2 + i]);
    }
    return own;
}

static float area(box own) {
    return (own.high[0] - own.low[0]) * (own.high[1] - own.low[1]);
}

static bool overlap(const box *a, const box *b, float most) {
    box shared;
    for (int i = 0; i < 2; i++) {
        shared.low[i] = a->low[i] > b->low[i] ? a->low[i] : b->low[i];
        shared.high[i] = a->high[i] < b->high[i] ? a->high[i] : b->high[i];
        if (shared.high[i] <= shared.low[i]) {
            return false;
        }
    }
    return area(shared) / (area(*a) + area(*b) - area(shared)) > most;
}

/* Leaves the boxes that it keeps first in the order, and returns their number. */
static int64_t suppress(const suppression *own, const float *boxes, const float *scores) {
    size_t count = 0;
    for (int64_t i = 0; i < own->count; i++) {
        own->order[count] = (ranked){scores[i], i};
        count += !(scores[i] <= own->least_score);
    }
    qsort(own->order, count, sizeof *own->order, descending);
    int64_t kept = 0;
    for (size_t i = 0; i < count && kept < own->most; i++) {
        own->kept[kept] = box_of(boxes + 4 * own->order[i].index, own->by_centres);
        int64_t rival = 0;
        while (rival < kept && !overlap(&own->kept[rival], &own->kept[kept], own->most_overlap)) {
            rival++;
        }
        if (rival == kept) {
            own->order[kept++] = own->order[i];
        }
    }
    return kept;
}

static om_value *non_max_suppression(om_call *call) {
    const om_tensor *boxes = call->in[0].known;
    const om_tensor *scores = call->in[1].known;
    const int64_t *dims = scores->shape.dims;
    if (boxes->dtype != OM_F32 || scores->dtype != OM_F32 || scores->shape.rank != 3 ||
        !om_shape_equal(&boxes->shape, &OM_SHAPE(dims[0], dims[2], 4))) {
        return om_call_refuse(
            call, "the boxes %s and the scores %s must be floats, [N, B, 4] and [N, K, B]",
            om_shape_format(&boxes->shape).text, om_shape_format(&scores->shape).text);
    }
    suppression own = {dims[2],
                       (int64_t)fmin(fmax(om_call_number(call, 2, NULL, 0), 0), (double)dims[2]),
                       (float)om_call_number(call, 3, NULL, 0),
                       (float)om_call_number(call, 4, NULL, NAN),
                       om_call_int(call, "center_point_box", 0),
                       new_ranking(call, dims[2])};
    om_tensor *kept = om_call_tensor(call, OM_F32, OM_SHAPE(own.most, 4));
    om_tensor *room = om_call_tensor(call, OM_I64, OM_SHAPE(dims[0], dims[1], own.most, 3));
    if (!own.order || !kept || !room) {
        return NULL;
    }
    own.kept = kept->data;
    int64_t *rows = room->data;
    int64_t count = 0;
    for (int64_t list = 0; own.most && list < dims[0] * dims[1]; list++) {
        int64_t image = list / dims[1];
        int64_t found = suppress(&own, (const float *)boxes->data + image * dims[2] * 4,
                                 (const float *)scores->data + list * dims[2]);
        for (int64_t i = 0; i < found; i++) {
            memcpy(rows + 3 * count++, (int64_t[]){image, list % dims[1], own.order[i].index},
                   3 * sizeof *rows);
        }
    }
    om_tensor *result = om_call_result(call, 0, OM_ONNX(INT64), OM_SHAPE(count, 3));
    if (result) {
        memcpy(result->data, rows, om_tensor_bytes(result));
    }
    return NULL;
}

const om_onnx_op om_onnx_selection_ops[] = {
    {"NonMaxSuppression", non_max_suppression, 2, 5, "center_point_box", OM_ON_HOST, OM_ALL_INPUTS},
    {"NonZero", non_zero, 1, 1, NULL, OM_ON_HOST, OM_ALL_INPUTS},
    {"TopK", top_k, 1, 2, "axis k largest sorted", OM_ON_HOST, OM_ALL_INPUTS, .more_outputs = 1},
    {0},
};
