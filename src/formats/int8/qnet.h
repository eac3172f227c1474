/* A network as a plain list of layers, each in int8 or in float. It fixes no batch or image size.
 * docs/quantization.md has its stored form. */
#ifndef OM_FORMATS_INT8_QNET_H
#define OM_FORMATS_INT8_QNET_H

#include "graph/graph.h"

enum { OM_MAX_QLAYERS = 4096, OM_MAX_QSETTING = 1 << 16 };

/* The scales that a file may have. Products of three are still normal floats. */
#define OM_LEAST_SCALE 1e-12
#define OM_LEAST_WEIGHT_SCALE 1e-13
#define OM_LARGEST_SCALE 1e12

static inline bool om_scale_fits(float scale, double least) {
    return scale >= (float)least && scale <= (float)OM_LARGEST_SCALE;
}

/* A byte stands for (byte - zero) * scale. A scale of 0 means that there is no grid. */
typedef struct om_grid {
    float scale;
    int32_t zero;
} om_grid;

typedef enum om_qkind {
    OM_QINPUT,
    OM_QCONV2D, /* This and OM_QDENSE add their second input, if they have one. */
    OM_QDENSE,
    OM_QADD,
    OM_QMUL,
    OM_QCONCAT,
    OM_QMAX_POOL,
    OM_QAVG_POOL,
    OM_QFLATTEN,   /* To [N, all the rest]. */
    OM_QUNFLATTEN, /* To [N, all the rest, 1, 1]. */
    OM_QACTIVATE,  /* Nothing but its activation. */
    OM_QKINDS,
} om_qkind;

/* Groups of settings. */
enum {
    OM_QSLIDES = 1, /* stride, dilation, padding and padding_mode */
    OM_QPOOLS = 2,  /* window and rounding */
    OM_QGROUPS = 4,
    OM_QCOUNTS_PADDING = 8,
    OM_QHAS_AXIS = 16,
};

typedef struct om_qkind_info {
    const char *name;
    int32_t fewest_inputs, most_inputs;
    int filter_rank; /* 0 if it has no weights. */
    unsigned settings;
} om_qkind_info;

extern const om_qkind_info om_qkinds[OM_QKINDS];

/* The elementwise ops that may end a layer, and then NULL. They are stored by name. */
extern const om_op *const om_qactivations[];

/* As in the ops' options, with the same meanings for zero. */
typedef struct om_qsettings {
    int32_t window[2], stride[2], dilation[2], padding[4];
    int32_t padding_mode, groups, rounding, count_padding, axis;
} om_qsettings;

typedef struct om_qlayer {
    char name[OM_NAME_BYTES];
    om_qkind kind;
    const om_op *activation;          /* Or NULL. */
    int32_t inputs[OM_MAX_OP_INPUTS]; /* Earlier layers. */
    int32_t input_count;
    om_qsettings settings;
    bool int8;    /* It reads its inputs rounded to their grids, and any weights are i8. */
    om_grid grid; /* Of its output. */
    om_tensor *weight, *bias;
    om_tensor *weight_scale; /* For each output channel, if int8. */
} om_qlayer;

/* The first of the input's channels that output channel k reads. */
static inline int64_t om_qlayer_first_input(const om_qlayer *layer, int64_t k) {
    const int64_t *dims = layer->weight->shape.dims;
    return layer->settings.groups ? k / (dims[0] / layer->settings.groups) * dims[1] : 0;
}

/* The first layer is the input, and the last the output. */
typedef struct om_qnet {
    om_qlayer *layers;
    int32_t count;
} om_qnet;

/* Releases the layers' tensors too. */
void om_qnet_free(om_qnet *net);

int64_t om_qnet_weight_count(const om_qnet *net);

bool om_qnet_has_int8(const om_qnet *net);

/* Whether any int8 layer reads a layer's output. */
bool om_qnet_rounds(const om_qnet *net, int32_t index);

/* Applies the layers to x, as float ops between om_quantize and om_dequantize. Fails if one would
 * mix the images of a batch. Unless taps is NULL, it receives each layer's output: its bytes if
 * they are read, and otherwise its floats. */
om_value *om_qnet_forward(om_context *ctx, const om_qnet *net, om_value *x, om_value **taps);

#endif
