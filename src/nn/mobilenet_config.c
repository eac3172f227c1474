/* The papers' tables, and how timm's variants scale them. */
#include "core/arithmetic.h"
#include "nn/mobilenet.h"

#include <ommat/ops.h>

#include <math.h>

/* Blocks that differ only in that the first may stride and change the channels. */
typedef struct run {
    int32_t stage, repeats, size, stride;
    double expansion;
    int32_t out;
    bool excites, relu;
} run;

static const run v2_runs[] = {
    {0, 1, 3, 1, 1, 16, false, false},  {1, 2, 3, 2, 6, 24, false, false},
    {2, 3, 3, 2, 6, 32, false, false},  {3, 4, 3, 2, 6, 64, false, false},
    {4, 3, 3, 1, 6, 96, false, false},  {5, 3, 3, 2, 6, 160, false, false},
    {6, 1, 3, 1, 6, 320, false, false},
};

static const run large_runs[] = {
    {0, 1, 3, 1, 1, 16, false, true},    {1, 1, 3, 2, 4, 24, false, true},
    {1, 1, 3, 1, 3, 24, false, true},    {2, 3, 5, 2, 3, 40, true, true},
    {3, 1, 3, 2, 6, 80, false, false},   {3, 1, 3, 1, 2.5, 80, false, false},
    {3, 2, 3, 1, 2.3, 80, false, false}, {4, 2, 3, 1, 6, 112, true, false},
    {5, 3, 5, 2, 6, 160, true, false},
};

static const run small_runs[] = {
    {0, 1, 3, 2, 1, 16, true, true},     {1, 1, 3, 2, 4.5, 24, false, true},
    {1, 1, 3, 1, 3.67, 24, false, true}, {2, 1, 5, 2, 4, 40, true, false},
    {2, 2, 5, 1, 6, 40, true, false},    {3, 2, 5, 1, 3, 48, true, false},
    {4, 3, 5, 2, 6, 96, true, false},
};

typedef struct family {
    const run *runs;
    int count;
    int32_t stem, last, features;
} family;

static const family v2 = {v2_runs, OM_COUNT(v2_runs), 32, 1280, 0};
static const family large = {large_runs, OM_COUNT(large_runs), 16, 960, 1280};
static const family small = {small_runs, OM_COUNT(small_runs), 16, 576, 1024};

enum {
    FIXED_STEM = 1,  /* The width leaves the stem as it is. */
    FIXED_ENDS = 2,  /* The depth leaves the first and last stage, and the width the last layer. */
    TENSORFLOW = 4,  /* Its padding and its epsilon. */
    MINIMAL = 8,     /* Only 3x3 filters and ReLU, and no squeeze-and-excite. */
    FIRST_DRAFT = 16 /* Built from the paper alone, before its authors' code was out. */
};

typedef struct variant {
    const char *name;
    const family *family;
    double width, depth;
    unsigned traits;
} variant;

static const variant variants[] = {
    {"mobilenetv2_035", &v2, 0.35, 1, 0},
    {"mobilenetv2_050", &v2, 0.5, 1, 0},
    {"mobilenetv2_075", &v2, 0.75, 1, 0},
    {"mobilenetv2_100", &v2, 1, 1, 0},
    {"mobilenetv2_110d", &v2, 1.1, 1.2, FIXED_STEM | FIXED_ENDS},
    {"mobilenetv2_120d", &v2, 1.2, 1.4, FIXED_STEM | FIXED_ENDS},
    {"mobilenetv2_140", &v2, 1.4, 1, 0},
    {"mobilenetv3_large_075", &large, 0.75, 1, 0},
    {"mobilenetv3_large_100", &large, 1, 1, 0},
    {"mobilenetv3_large_150d", &large, 1.5, 1.2, 0},
    {"mobilenetv3_small_050", &small, 0.5, 1, FIXED_STEM},
    {"mobilenetv3_small_075", &small, 0.75, 1, 0},
    {"mobilenetv3_small_100", &small, 1, 1, 0},
    {"mobilenetv3_rw", &large, 1, 1, FIRST_DRAFT},
    {"tf_mobilenetv3_large_075", &large, 0.75, 1, TENSORFLOW},
    {"tf_mobilenetv3_large_100", &large, 1, 1, TENSORFLOW},
    {"tf_mobilenetv3_large_minimal_100", &large, 1, 1, TENSORFLOW | MINIMAL},
    {"tf_mobilenetv3_small_075", &small, 0.75, 1, TENSORFLOW},
    {"tf_mobilenetv3_small_100", &small, 1, 1, TENSORFLOW},
    {"tf_mobilenetv3_small_minimal_100", &small, 1, 1, TENSORFLOW | MINIMAL},
};

const char *om_mobilenet_name(int index) {
    return index >= 0 && (size_t)index < OM_COUNT(variants) ? variants[index].name : NULL;
}

/* The nearest multiple of 8, unless that loses more than a tenth. */
static int32_t whole_channels(double channels) {
    int32_t nearest = (int32_t)(channels + 4) / 8 * 8;
    return nearest < 0.9 * channels ? nearest + 8 : nearest;
}

/* Deepens each stage. Its runs share the new blocks by their lengths, the last run first. */
static void scale_repeats(const variant *v, int32_t *repeats) {
    const run *runs = v->family->runs;
    for (int end = v->family->count; end > 0;) {
        int32_t stage = runs[end - 1].stage;
        int first = end;
        int32_t before = 0;
        while (first > 0 && runs[first - 1].stage == stage) {
            before += runs[--first].repeats;
        }
        bool fixed = (v->traits & FIXED_ENDS) && (first == 0 || end == v->family->count);
        int32_t after = fixed ? before : (int32_t)ceil(before * v->depth);
        while (end > first) {
            int32_t own = runs[--end].repeats;
            repeats[end] = (int32_t)rint((double)own / before * after);
            before -= own;
            after -= repeats[end];
        }
    }
}

static om_mobilenet_block block_of(const variant *v, const run *r, int32_t in, int32_t stride,
                                   om_activation_fn *usual) {
    bool draft = v->traits & FIRST_DRAFT;
    om_mobilenet_block block = {
        .stage = r->stage,
        .in = in,
        .wide = whole_channels(in * r->expansion),
        .out = whole_channels(r->out * v->width),
        .size = v->traits & MINIMAL ? 3 : r->size,
        .stride = stride,
        .activation = r->relu ? om_relu : usual,
    };
    block.residual = stride == 1 && in == block.out && !(draft && r->stage == 0);
    if (r->excites && !(v->traits & MINIMAL)) {
        block.squeezed = draft ? block.wide / 4 : whole_channels(block.wide / 4.0);
        block.squeezed_activation = draft ? block.activation : om_relu;
    }
    return block;
}

static void fill_in(const variant *v, om_mobilenet_config *config) {
    const family *f = v->family;
    bool v3 = f != &v2;
    bool fixed_last = (v->traits & FIXED_ENDS) || (!v3 && v->width < 1);
    *config = (om_mobilenet_config){
        .name = v->name,
        .input_channels = 3,
        .stem_channels = v->traits & FIXED_STEM ? f->stem : whole_channels(f->stem * v->width),
        .last_channels = fixed_last ? f->last : whole_channels(f->last * v->width),
        .last_repeats = v3 ? (int32_t)ceil(v->depth) : 1,
        .classes = 1000,
        .activation = v->traits & MINIMAL ? om_relu
                      : v3                ? om_hard_swish
                                          : om_relu6,
        .epsilon = v->traits & (TENSORFLOW | FIRST_DRAFT) ? 1e-3 : 1e-5,
        .v3 = v3,
        .head_bias = !(v->traits & FIRST_DRAFT),
        .same_padding = v->traits & TENSORFLOW,
    };
    config->features = v3 ? f->features : config->last_channels;
    int32_t repeats[OM_COUNT(large_runs)] = {0};
    scale_repeats(v, repeats);
    int32_t in = config->stem_channels;
    for (int i = 0; i < f->count; i++) {
        for (int32_t j = 0; j < repeats[i]; j++) {
            om_mobilenet_block *block = &config->blocks[config->block_count++];
            *block = block_of(v, &f->runs[i], in, j ? 1 : f->runs[i].stride, config->activation);
            in = block->out;
        }
    }
}

bool om_mobilenet_config_named(const char *name, om_mobilenet_config *config) {
    for (size_t i = 0; name && i < OM_COUNT(variants); i++) {
        if (strcmp(name, variants[i].name) == 0) {
            fill_in(&variants[i], config);
            return true;
        }
    }
    return false;
}
