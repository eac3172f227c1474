/* ResNet-50's convolutions, and what the programs that time them share. */
#ifndef OM_BENCH_LAYERS_H
#define OM_BENCH_LAYERS_H

#include "backends/cpu/isa.h"
#include "core/arithmetic.h"
#include "core/random.h"
#include "runtime/function.h"

#include <ommat/ommat.h>

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct layer {
    const char *name;
    int32_t side, in, out, window, stride;
    int32_t count; /* In the network. */
} layer;

static const layer layers[] = {
    {"stem", 224, 3, 64, 7, 2, 1},         {"entry56", 56, 64, 64, 1, 1, 1},
    {"reduce56", 56, 256, 64, 1, 1, 2},    {"spatial56", 56, 64, 64, 3, 1, 3},
    {"expand56", 56, 64, 256, 1, 1, 4},    {"entry28", 56, 256, 128, 1, 1, 1},
    {"project28", 56, 256, 512, 1, 2, 1},  {"strided28", 56, 128, 128, 3, 2, 1},
    {"reduce28", 28, 512, 128, 1, 1, 3},   {"spatial28", 28, 128, 128, 3, 1, 3},
    {"expand28", 28, 128, 512, 1, 1, 4},   {"entry14", 28, 512, 256, 1, 1, 1},
    {"project14", 28, 512, 1024, 1, 2, 1}, {"strided14", 28, 256, 256, 3, 2, 1},
    {"reduce14", 14, 1024, 256, 1, 1, 5},  {"spatial14", 14, 256, 256, 3, 1, 5},
    {"expand14", 14, 256, 1024, 1, 1, 6},  {"entry7", 14, 1024, 512, 1, 1, 1},
    {"project7", 14, 1024, 2048, 1, 2, 1}, {"strided7", 14, 512, 512, 3, 2, 1},
    {"reduce7", 7, 2048, 512, 1, 1, 2},    {"spatial7", 7, 512, 512, 3, 1, 2},
    {"expand7", 7, 512, 2048, 1, 1, 3},
};

static inline om_conv2d_options options_of(const layer *l) {
    int32_t pad = l->window / 2;
    return *OM_CONV2D(.stride = {l->stride, l->stride}, .padding = {pad, pad, pad, pad});
}

/* Whether wanted is a part of the layer's name, or a list that has it. */
static inline bool is_named(const layer *l, const char *wanted) {
    return strstr(l->name, wanted) || strstr(wanted, l->name);
}

static inline void check(om_status status) {
    if (status != OM_OK) {
        fprintf(stderr, "%s\n", om_last_error());
        exit(1);
    }
}

/* The numbers repeat, which makes a large tensor quickly. */
static inline om_tensor *random_tensor(om_shape shape, om_layout layout) {
    enum { PERIOD = 4099 };
    om_tensor *tensor = NULL;
    check(om_tensor_new(&shape, layout, &tensor));
    float *data = tensor->data;
    int64_t count = om_shape_count(&shape);
    for (int64_t i = 0; i < count; i++) {
        data[i] = i < PERIOD ? om_random_uniform(1, (uint64_t)i, -1, 1) : data[i - PERIOD];
    }
    return tensor;
}

#endif
