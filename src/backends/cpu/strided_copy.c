#include "backends/cpu/strided_copy.h"

#include "backends/cpu/steps.h"
#include "backends/cpu/transpose.h"
#include "core/arithmetic.h"
#include "core/pool.h"

#include <stdlib.h>

static int64_t units_per_element(const om_value *value) {
    return om_ceil_div((int64_t)om_dtype_bytes(value->dtype), sizeof(float));
}

int64_t om_unit_stride(const om_value *value, int axis) {
    const om_shape *shape = &value->shape;
    int64_t stride = om_shape_product(shape, axis + 1, shape->rank);
    if (value->layout == OM_NHWC && axis != OM_N) {
        stride = axis == OM_C ? 1 : stride * shape->dims[OM_C];
    }
    return stride * units_per_element(value);
}

om_strided_copy om_strided_copy_between(const om_value *from, const int64_t *from_axes,
                                        const om_value *to) {
    om_strided_copy copy = {.rank = to->shape.rank + 1, .of_bytes = om_dtype_is_byte(to->dtype)};
    for (int axis = 0; axis < to->shape.rank; axis++) {
        int source = from_axes ? (int)from_axes[axis] : axis;
        copy.axes[axis] = (om_copy_axis){om_min(from->shape.dims[source], to->shape.dims[axis]),
                                         om_unit_stride(from, source), om_unit_stride(to, axis)};
    }
    copy.axes[to->shape.rank] = (om_copy_axis){units_per_element(to), 1, 1};
    return copy;
}

static int outermost_first(const void *left, const void *right) {
    int64_t a = llabs(((const om_copy_axis *)left)->to_stride);
    int64_t b = llabs(((const om_copy_axis *)right)->to_stride);
    return (a < b) - (a > b);
}

/* Leaves at least two axes. */
static void merge_axes(om_strided_copy *copy) {
    om_copy_axis *axes = copy->axes;
    qsort(axes, (size_t)copy->rank, sizeof *axes, outermost_first);
    int rank = 0;
    for (int i = 0; i < copy->rank; i++) {
        om_copy_axis axis = axes[i];
        if (axis.count == 1) {
            continue;
        }
        if (rank > 0 && axes[rank - 1].from_stride == axis.count * axis.from_stride &&
            axes[rank - 1].to_stride == axis.count * axis.to_stride) {
            axis.count *= axes[--rank].count;
        }
        axes[rank++] = axis;
    }
    for (; rank < 2; rank++) {
        axes[1] = axes[0];
        axes[0] = (om_copy_axis){1, 0, 0};
    }
    copy->rank = rank;
}

static bool transposes(const om_copy_axis *rows, const om_copy_axis *along) {
    return rows->from_stride == 1 && along->to_stride == 1 && along->from_stride != 1;
}

void om_strided_copy_plan(om_strided_copy *copy) {
    enum { TRANSPOSED_LENGTH = 64 };
    merge_axes(copy);
    om_copy_axis *rows = &copy->axes[copy->rank - 2];
    const om_copy_axis *along = rows + 1;
    for (om_copy_axis *axis = copy->axes; axis < rows; axis++) {
        if (transposes(axis, along)) {
            om_copy_axis outer = *rows;
            *rows = *axis;
            *axis = outer;
        }
    }
    int64_t longest = OM_TASK_FLOATS;
    if (transposes(rows, along)) {
        int64_t whole_lines = OM_TASK_FLOATS / OM_LINE_FLOATS / om_max(1, rows->count);
        longest = om_max(TRANSPOSED_LENGTH, whole_lines * OM_LINE_FLOATS);
    }
    copy->block_length = om_max(1, om_min(along->count, longest));
    copy->block_rows = om_max(1, OM_TASK_FLOATS / copy->block_length);
    copy->tasks =
        om_ceil_div(along->count, copy->block_length) * om_ceil_div(rows->count, copy->block_rows);
    for (const om_copy_axis *axis = copy->axes; axis < rows; axis++) {
        copy->tasks *= axis->count;
    }
}

static void copy_row(float *to, const float *from, om_copy_axis along) {
    if (along.from_stride == 1 && along.to_stride == 1) {
        memcpy(to, from, (size_t)along.count * sizeof *to);
    } else if (along.from_stride == 0 && along.to_stride == 1) {
        float value = om_filter_at(from, 0);
        for (int64_t i = 0; i < along.count; i++) {
            to[i] = value;
        }
    } else {
        for (int64_t i = 0; i < along.count; i++) {
            memcpy(to + i * along.to_stride, from + i * along.from_stride, sizeof *to);
        }
    }
}

static void copy_floats(float *to, const float *from, const om_copy_axis block[2]) {
    enum { SHORT_ROW = 6 };
    if (transposes(&block[0], &block[1])) {
        om_transpose_rows(to, block[0].to_stride, from, block[1].from_stride, block[0].count,
                          block[1].count);
        return;
    }
    /* Very short rows go faster column by column. */
    bool by_columns = block[1].count < SHORT_ROW && block[0].count > block[1].count;
    om_copy_axis outer = block[by_columns];
    for (int64_t i = 0; i < outer.count; i++) {
        copy_row(to + i * outer.to_stride, from + i * outer.from_stride, block[!by_columns]);
    }
}

static void copy_bytes(uint8_t *to, const uint8_t *from, const om_copy_axis block[2]) {
    bool whole_rows = block[1].from_stride == 1 && block[1].to_stride == 1;
    bool by_columns = !whole_rows && block[0].count > block[1].count;
    om_copy_axis outer = block[by_columns];
    om_copy_axis along = block[!by_columns];
    for (int64_t row = 0; row < outer.count; row++) {
        uint8_t *row_to = to + row * outer.to_stride;
        const uint8_t *row_from = from + row * outer.from_stride;
        if (whole_rows) {
            memcpy(row_to, row_from, (size_t)along.count);
            continue;
        }
#pragma GCC unroll 4
        for (int64_t i = 0; i < along.count; i++) {
            row_to[i * along.to_stride] = row_from[i * along.from_stride];
        }
    }
}

typedef struct copy_job {
    const om_strided_copy *copy;
    const void *from;
    void *to;
} copy_job;

static void copy_block(void *argument, int64_t task, int thread) {
    (void)thread;
    const copy_job *job = argument;
    const om_strided_copy *copy = job->copy;
    int64_t from = copy->from_offset;
    int64_t to = copy->to_offset;
    om_copy_axis block[2] = {0};
    for (int i = copy->rank - 1; i >= 0; i--) {
        om_copy_axis axis = copy->axes[i];
        int inner = i - (copy->rank - 2);
        int64_t most = inner == 1 ? copy->block_length : inner == 0 ? copy->block_rows : 1;
        int64_t blocks = om_ceil_div(axis.count, most);
        int64_t first = task % blocks * most;
        task /= blocks;
        from += first * axis.from_stride;
        to += first * axis.to_stride;
        if (inner >= 0) {
            block[inner] = axis;
            block[inner].count = om_min(most, axis.count - first);
        }
    }
    if (copy->of_bytes) {
        copy_bytes((uint8_t *)job->to + to, (const uint8_t *)job->from + from, block);
    } else {
        copy_floats((float *)job->to + to, (const float *)job->from + from, block);
    }
}

void om_strided_copy_run(const om_strided_copy *copy, const void *from, void *to, int threads) {
    om_parallel(threads, copy->tasks, copy_block, &(copy_job){copy, from, to});
}
