#include "formats/onnx/ops/window.h"

#include "core/text.h"

enum { MOST_SETTING = 1 << 24 };

om_auto_pad om_call_auto_pad(om_call *call) {
    return (om_auto_pad)om_call_choice(call, "auto_pad",
                                       OM_WORDS("NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER"));
}

om_ints om_call_per_axis(om_call *call, const char *name, int count, int64_t least) {
    om_ints list = om_call_ints(call, OM_NO_INPUT, name);
    for (int i = 0; i < count; i++) {
        if (list.given &&
            (list.count != count || list.at[i] < least || list.at[i] > MOST_SETTING)) {
            om_call_refuse(call, "its %s must be %d numbers from %" PRId64 " to 2^24", name, count,
                           least);
        }
        list.at[i] = list.given && om_call_ok(call) ? list.at[i] : least;
    }
    return list;
}

om_window om_call_window(om_call *call, const om_shape *images, const om_shape *filter) {
    int rank = images->rank - 2;
    if (rank < 1 || (filter && filter->rank != images->rank)) {
        om_call_refuse(call, "the input %s does not have its window's dimensions",
                       om_shape_format(images).text);
        return (om_window){0};
    }
    if (rank > OM_MAX_WINDOW_RANK) {
        om_call_lacks(call, "windows of over three dimensions");
        return (om_window){0};
    }
    om_ints sizes = om_call_per_axis(call, "kernel_shape", rank, 1);
    om_ints strides = om_call_per_axis(call, "strides", rank, 1);
    om_ints dilations = om_call_per_axis(call, "dilations", rank, 1);
    om_ints pads = om_call_per_axis(call, "pads", 2 * rank, 0);
    om_auto_pad mode = om_call_auto_pad(call);
    om_window window = {.rank = rank};
    for (int i = 0; i < rank; i++) {
        om_window_axis *axis = &window.axes[i];
        *axis =
            (om_window_axis){filter ? filter->dims[2 + i] : sizes.at[i], strides.at[i],
                             dilations.at[i], mode ? 0 : pads.at[i], mode ? 0 : pads.at[rank + i]};
        if (sizes.given ? sizes.at[i] != axis->size : !filter) {
            om_call_refuse(call, "its kernel_shape is missing, or is not that of its weights");
        } else if (axis->size < 1 || om_axis_extent(axis) > MOST_SETTING) {
            om_call_refuse(call, "its window is empty, or reaches past the limit of 2^24");
        } else if (mode >= OM_SAME_UPPER) {
            int64_t length = images->dims[2 + i];
            int64_t last_start = (om_ceil_div(length, axis->stride) - 1) * axis->stride;
            int64_t total = om_max(0, last_start + om_axis_extent(axis) - length);
            axis->pad_before = (total + (mode == OM_SAME_LOWER)) / 2;
            axis->pad_after = total - axis->pad_before;
        }
    }
    return om_call_ok(call) ? window : (om_window){0};
}
