#include "core/options.h"

#include "core/error.h"

#include <ommat/ommat.h>

#include <string.h>

enum { LARGEST_STRUCT = 4096 };

/* Padding holds garbage, which a field added there would read from programs built before it. */
#define ENDS_WITH(type, field)                                                                     \
    _Static_assert(offsetof(type, field) + sizeof(((type *)0)->field) == sizeof(type),             \
                   #type " ends in padding, or in another field")
ENDS_WITH(om_tensor_options, data);
ENDS_WITH(om_device_options, reserved);
ENDS_WITH(om_conv2d_options, groups);
ENDS_WITH(om_pool2d_options, reserved);
ENDS_WITH(om_batch_norm_options, epsilon);
ENDS_WITH(om_model_options, ignore_exif);

om_status om_options_read(void *options, size_t size, const void *given) {
    memset(options, 0, size);
    if (!given) {
        return OM_OK;
    }
    size_t given_size = *(const size_t *)given;
    if (given_size < sizeof(size_t) || given_size > LARGEST_STRUCT) {
        return OM_FAIL(OM_ERROR_ARGUMENT, "options.size is %zu: set it to the struct's size",
                       given_size);
    }
    for (size_t i = size; i < given_size; i++) {
        if (((const char *)given)[i]) {
            return OM_FAIL(OM_ERROR_UNSUPPORTED, "an option is set that ommat %s does not have",
                           om_version());
        }
    }
    memcpy(options, given, given_size < size ? given_size : size);
    return OM_OK;
}
