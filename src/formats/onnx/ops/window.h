/* A node's sliding window, in one to three dimensions. */
#ifndef OM_FORMATS_ONNX_OPS_WINDOW_H
#define OM_FORMATS_ONNX_OPS_WINDOW_H

#include "formats/onnx/call.h"
#include "ops/window.h"

#define OM_WINDOW_ATTRIBUTES "auto_pad dilations kernel_shape pads strides"

typedef enum om_auto_pad { OM_AS_GIVEN, OM_VALID, OM_SAME_UPPER, OM_SAME_LOWER } om_auto_pad;

om_auto_pad om_call_auto_pad(om_call *call);

/* A list of count numbers from least to 2^24; all least if it is not given. */
om_ints om_call_per_axis(om_call *call, const char *name, int count, int64_t least);

/* Over images of this shape. filter gives its size, or else NULL. Its rank is 0 if it is refused.
 */
om_window om_call_window(om_call *call, const om_shape *images, const om_shape *filter);

#define OM_ONE_TAP ((om_window_axis){.size = 1, .stride = 1, .dilation = 1})

/* The fields that the options of convolution and of pooling share. */
#define OM_SLIDING(rows, columns)                                                                  \
    .stride = {(int32_t)(rows).stride, (int32_t)(columns).stride},                                 \
    .dilation = {(int32_t)(rows).dilation, (int32_t)(columns).dilation},                           \
    .padding = {(int32_t)(rows).pad_before, (int32_t)(columns).pad_before,                         \
                (int32_t)(rows).pad_after, (int32_t)(columns).pad_after}

#endif
