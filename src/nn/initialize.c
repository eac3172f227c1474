#include "nn/initialize.h"

#include "core/random.h"
#include "core/tensor.h"

#include <math.h>

uint64_t om_key_for_name(uint64_t seed, const char *name) {
    uint64_t key = om_random_bits(seed, 0);
    for (; *name; name++) {
        key = om_random_bits(key, (unsigned char)*name);
    }
    return key;
}

/* The Box-Muller transform, which makes two normal draws from two uniform ones. */
static void fill_normal(om_tensor *tensor, int64_t count, uint64_t key, double mean, double std) {
    for (int64_t i = 0; i < count; i += 2) {
        double radius = std * sqrtf(-2 * logf(1 - om_random_uniform(key, (uint64_t)i, 0, 1)));
        float angle = om_random_uniform(key, (uint64_t)i + 1, -(float)M_PI, (float)M_PI);
        float along = cosf(angle);
        float across = sinf(angle);
        om_set_number(tensor->data, tensor->dtype, i, mean + radius * along);
        if (i + 1 < count) {
            om_set_number(tensor->data, tensor->dtype, i + 1, mean + radius * across);
        }
    }
}

void om_initialize(om_tensor *tensor, uint64_t key, const om_parameter_options *options) {
    int64_t count = om_shape_count(&tensor->shape);
    if (options->std > 0) {
        fill_normal(tensor, count, key, options->mean, options->std);
    } else if (options->bound > 0 || options->mean != 0) {
        for (int64_t i = 0; i < count; i++) {
            double offset = options->bound * om_random_uniform(key, (uint64_t)i, -1, 1);
            om_set_number(tensor->data, tensor->dtype, i, options->mean + offset);
        }
    }
}
