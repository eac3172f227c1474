#include "core/options.h"

#include "core/error.h"

#include <string.h>

enum { LARGEST_STRUCT = 4096 };

om_status om_options_check_reserved(int64_t reserved) {
    return reserved ? OM_FAIL(OM_ERROR_UNSUPPORTED, "an option is set that ommat %s does not have",
                              om_version())
                    : OM_OK;
}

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
        OM_TRY(om_options_check_reserved(((const char *)given)[i]));
    }
    memcpy(options, given, given_size < size ? given_size : size);
    return OM_OK;
}

om_status om_result_check(const char *type, size_t least_size, size_t size) {
    return size >= least_size && size <= LARGEST_STRUCT
               ? OM_OK
               : OM_FAIL(OM_ERROR_ARGUMENT,
                         "the result's size is %zu: start with {.size = sizeof(%s)}", size, type);
}

void om_result_write(void *result, const void *whole, size_t whole_size) {
    size_t size = *(const size_t *)result;
    memcpy(result, whole, size < whole_size ? size : whole_size);
    *(size_t *)result = size;
}
