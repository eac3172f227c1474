/* What an operator is. To add one, write an om_operator and its function in its family's file under
 * operators/, and declare the function in ommat/operators.h. */
#ifndef OM_DATA_PIPELINE_OPERATOR_H
#define OM_DATA_PIPELINE_OPERATOR_H

#include "core/error.h"
#include "core/options.h"
#include "core/shape.h"
#include "core/tensor.h"
#include "data/dataset.h"
#include "data/lazy_image.h"
#include "data/pipeline/draws.h"

#include <ommat/operators.h>

enum { OM_MAX_OPERANDS = 5 };

typedef enum om_stream_kind {
    OM_RECORDS,
    OM_LABELS,
    OM_NUMBERS,
    OM_IMAGES,
    OM_ARRAYS,
    OM_TENSORS,
} om_stream_kind;

/* Row-major elements that something else owns. */
typedef struct om_elements {
    void *data;
    om_dtype dtype;
    om_shape shape;
} om_elements;

/* One sample's part of a stream. */
typedef union om_item {
    const om_sample *record;
    int64_t label;
    float number;
    om_lazy_image image; /* Its pixels may be shared: change a copy. */
    float *array;
    om_elements tensor;
} om_item;

/* One operator's work on one sample. */
typedef struct om_operation {
    const om_stream *stream;
    const void *attrs;
    const om_item *in[OM_MAX_OPERANDS]; /* NULL for an absent one. */
    om_draws draws;
    om_scratch *scratch;
    bool known_sound;     /* The sample has been through the graph before, without a failure. */
    void *place;          /* The sample's row of the batch, or NULL. */
    om_tensor **separate; /* Where its own tensor goes, in an output whose shape varies; or NULL. */
    const om_tensor *fed; /* For an input. */
} om_operation;

/* One operator's work on a whole batch of its arrays. */
typedef struct om_batch_operation {
    const om_stream *stream;
    om_draws draws;
    float *arrays;
    int32_t count;
    int threads;
} om_batch_operation;

typedef struct om_operator {
    const char *name;
    struct {
        const char *name; /* NULL past the last. */
        om_stream_kind kind;
        bool optional;
    } operands[OM_MAX_OPERANDS];
    om_stream_kind gives;
    bool random;
    bool needs_no_image; /* Of its records. */
    size_t attrs_size;

    /* Reads the caller's options, if any, into attrs and checks them, and sets the shape, which
     * starts as the first operand's. May be NULL. */
    om_status (*prepare)(om_stream *stream, const void *options);

    /* An image or an array starts as a copy of the first operand, if that is of its kind; any other
     * array has leftover contents. May be NULL. */
    om_status (*run)(om_operation *operation, om_item *result);

    /* Runs when the batch is whole. The stream of an operator that has it can only be an output. */
    void (*finish)(om_batch_operation *operation);
} om_operator;

struct om_stream {
    const om_operator *op;
    om_pipeline *pipeline;
    om_stream *in[OM_MAX_OPERANDS];
    void *attrs;
    void *owned; /* A block that prepare made for attrs to point into, or NULL. */
    /* Of an array, or [C, H, W] of an image, with 0 for a side that varies. */
    om_shape shape;
    om_layout layout;
    om_dtype dtype; /* Of tensors that have one shape. */
    bool varies;    /* Tensors whose type or shape only the sample tells. */
    int index;
    int input; /* The one that it is, or -1. */
    bool has_seed;
    uint64_t seed;
    int draws_index; /* Streams that have the same one draw the same numbers. */

    /* The plan. */
    int users;       /* Streams that an output needs, and outputs. */
    int output;      /* The one that it is, or -1. */
    int home;        /* For an array: the output in whose memory it is made, or -1. */
    bool overwrites; /* An array that is made in its first operand's memory. */
};

enum { OM_CHANNELS, OM_HEIGHT, OM_WIDTH };

/* Adds a stream. operands has OM_MAX_OPERANDS entries; attrs, which may be NULL, is copied. */
om_stream *om_add_stream(om_pipeline *pipeline, const om_operator *op, om_stream *const *operands,
                         const void *attrs, const void *options);

/* Fails the pipeline with the latest message, unless status is OM_OK or it has failed already.
 * Returns the pipeline's status. */
om_status om_pipeline_note(om_pipeline *pipeline, om_status status, const char *culprit);

/* After its reader: it makes only a part of each batch, whose samples are as they are in the whole.
 * The batches must be full. Paired, a part has both samples of each pair that is mixed, and there
 * must be a pair for each. */
void om_pipeline_take_part(om_pipeline *pipeline, int32_t part, int32_t parts, bool paired);

#define OM_OPERANDS(...) ((om_stream *[OM_MAX_OPERANDS]){__VA_ARGS__})

/* For prepare. */
#define OM_READ_OPTIONS(into, options) OM_TRY(om_options_read((into), sizeof *(into), (options)))

static inline float om_number_or(const om_item *item, float absent) {
    return item ? item->number : absent;
}

/* The value of numbers that come from om_pipe_constant; otherwise NAN. */
float om_constant_of(const om_stream *numbers);

/* For an operator that gives tensors: memory with leftover contents, in the batch if they go there.
 */
om_status om_take_tensor(const om_operation *operation, om_dtype dtype, om_shape shape,
                         om_item *result);

/* In its place, for elements that last as long as the sample. */
om_status om_pass_tensor(const om_operation *operation, om_elements elements, om_item *result);

/* A sample's shape from the caller, which leaves room for the batch's axis. */
om_status om_read_sample_shape(int32_t rank, const int64_t *dims, om_shape *shape);

/* Of the images that a network takes. */
om_status om_check_sides(int64_t height, int64_t width);

/* Images to arrays in OM_NHWC, by om_preprocess. */
om_stream *om_pipe_preprocess(om_pipeline *pipeline, om_stream *images,
                              const om_preprocessing *recipe);

om_resampling om_resampling_of(om_filter filter);

/* Checks a fit and a resampling from the caller, and gives the filter. */
om_status om_read_resizing(om_fit fit, om_resampling resampling, om_filter *filter);

#endif
