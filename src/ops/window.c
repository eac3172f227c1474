#include "ops/window.h"

#include "core/arithmetic.h"
#include "core/error.h"

#include <inttypes.h>

static om_status check_axis(const om_window_axis *axis, om_padding_mode mode) {
    if (axis->size < 1) {
        return OM_FAIL(OM_ERROR_ARGUMENT, "the window's size is %" PRId64 "; the least is 1",
                       axis->size);
    }
    if (axis->stride < 0 || axis->dilation < 0 || axis->pad_before < 0 || axis->pad_after < 0) {
        return OM_FAIL(OM_ERROR_ARGUMENT, "stride, dilation and padding cannot be negative");
    }
    if (om_axis_extent(axis) > OM_MAX_DIM) {
        return OM_FAIL(OM_ERROR_LIMIT, "the dilated window is past the limit of 2^31 - 1");
    }
    if (mode != OM_PAD_EXPLICIT && mode != OM_PAD_VALID && mode != OM_PAD_SAME) {
        return OM_FAIL(OM_ERROR_ARGUMENT, "unknown padding mode %d", (int)mode);
    }
    if (mode != OM_PAD_EXPLICIT && (axis->pad_before || axis->pad_after)) {
        return OM_FAIL(OM_ERROR_ARGUMENT, "padding amounts cannot go with SAME or VALID");
    }
    return OM_OK;
}

om_status om_window_resolve(const om_window_request *request, const om_shape *input,
                            om_window *window) {
    *window = (om_window){.rank = input->rank - 2};
    for (int i = 0; i < window->rank; i++) {
        om_window_axis *axis = &window->axes[i];
        *axis = (om_window_axis){.size = request->size[i],
                                 .stride = request->stride[i] ? request->stride[i] : 1,
                                 .dilation = request->dilation[i] ? request->dilation[i] : 1,
                                 .pad_before = request->padding[i],
                                 .pad_after = request->padding[window->rank + i]};
        OM_TRY(check_axis(axis, request->padding_mode));
        int64_t length = input->dims[2 + i];
        if (request->padding_mode == OM_PAD_SAME && length > 0) {
            int64_t last_start = (om_ceil_div(length, axis->stride) - 1) * axis->stride;
            int64_t total = om_max(0, last_start + om_axis_extent(axis) - length);
            axis->pad_before = total / 2;
            axis->pad_after = total - axis->pad_before;
        }
    }
    return OM_OK;
}

om_status om_window_output(const om_window *window, om_pool_rounding rounding,
                           const om_shape *input, om_shape *output) {
    *output = *input;
    for (int i = 0; i < window->rank; i++) {
        const om_window_axis *axis = &window->axes[i];
        int64_t length = input->dims[2 + i];
        int64_t padded = length + axis->pad_before + axis->pad_after;
        if (padded == 0) {
            continue; /* Empty in, empty out. */
        }
        int64_t room =
            padded - om_axis_extent(axis) + (rounding == OM_POOL_FLOOR ? 0 : axis->stride - 1);
        if (room < 0) {
            return OM_FAIL(OM_ERROR_ARGUMENT,
                           "a window of %" PRId64 " does not fit axis %d of the input %s, which is "
                           "%" PRId64 " with its padding",
                           om_axis_extent(axis), 2 + i, om_shape_format(input).text, padded);
        }
        int64_t count = room / axis->stride + 1;
        if (rounding == OM_POOL_CEIL_DROP &&
            (count - 1) * axis->stride >= length + axis->pad_before) {
            count--;
        }
        output->dims[2 + i] = count;
    }
    return OM_OK;
}

bool om_window_is_pointwise(const om_window *window) {
    bool pointwise = true;
    for (int i = 0; i < window->rank; i++) {
        const om_window_axis *axis = &window->axes[i];
        pointwise = pointwise && axis->size == 1 && !axis->pad_before && !axis->pad_after;
    }
    return pointwise;
}
