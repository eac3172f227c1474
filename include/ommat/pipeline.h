/** Pipelines: a reader, and a graph of operators that turns its samples into batches.
 *
 *  Add a reader and operators (operators.h), build, and take batches. While a pipeline is being
 *  described, the first error sticks to it and later operators return NULL: check om_pipeline_build
 *  alone. A batch depends on the graph, the seed and the position, never on threads or prefetching.
 *  A pipeline is for one thread at a time. */
#ifndef OMMAT_PIPELINE_H
#define OMMAT_PIPELINE_H

#include <ommat/dataset.h>
#include <ommat/tensor.h>

/** A graph of operators, and its position in the data. */
typedef struct om_pipeline om_pipeline;

/** An operator's result: a record, a label, a number, an 8-bit image, an array of floats or a
 *  tensor for each sample. The pipeline owns it. */
typedef struct om_stream om_stream;

/** What happens when a shard's samples do not fill its last batch. With OM_LAST_BATCH_FILL and
 *  OM_LAST_BATCH_DROP, all shards have the same number of batches. */
typedef enum om_last_batch {
    OM_LAST_BATCH_PARTIAL = 0, /**< It is smaller. */
    OM_LAST_BATCH_FILL = 1,    /**< The shard's first samples come again. */
    OM_LAST_BATCH_DROP = 2,    /**< It is left out. */
    /** It goes on with the next epoch's samples. The position then stays in the epoch where it
     *  started, whose batches never end. */
    OM_LAST_BATCH_RUN_ON = 3,
} om_last_batch;

typedef struct om_pipeline_options {
    size_t size; /**< Set by OM_PIPELINE. */
    uint64_t seed;
    int32_t batch_size; /**< 0 means 1. At most 65,536. */
    int32_t threads;    /**< Of the pool, counting the one that waits. 0: one for each core. */
    int32_t prefetch;   /**< Batches made ahead. 0 means 2. At most 64. */
    om_last_batch last_batch;
} om_pipeline_options;

#define OM_PIPELINE(...) (&(om_pipeline_options){.size = sizeof(om_pipeline_options), __VA_ARGS__})

/** Makes an empty pipeline, to add a reader and operators to. */
OM_API om_status om_pipeline_create(const om_pipeline_options *options, om_pipeline **pipeline);

/** Frees a pipeline, at any point of an epoch; batches stay valid. NULL is allowed. */
OM_API void om_pipeline_destroy(om_pipeline *pipeline);

/** The first failure in describing the pipeline; om_pipeline_error is NULL if there was none. */
OM_API om_status om_pipeline_status(const om_pipeline *pipeline);
OM_API const char *om_pipeline_error(const om_pipeline *pipeline);

/** Of N samples in an epoch's order, shard i of n has those from N * i / n up to N * (i + 1) / n.
 *  The pipelines of all shards need the same seed, unless any_seed is set. */
typedef struct om_reader_options {
    size_t size;     /**< Set by OM_READER. */
    int32_t shuffle; /**< Non-zero: each epoch has a new order of the whole data set. */
    int32_t shard_id;
    int32_t num_shards; /**< 0 means 1. */
    /** Non-zero: the same samples in every epoch. Otherwise shards are dealt anew if shuffled, and
     *  the reader moves on to the next one if not. */
    int32_t stick_to_shard;
    /** Non-zero: a random sample stands in for one that the data set's on_bad lets go, so batches
     *  stay full. Otherwise its batch is smaller. */
    int32_t replace_bad;
    int32_t reserved;
    int32_t repeat_last; /**< Non-zero: OM_LAST_BATCH_FILL repeats the shard's last sample. */
    /** Non-zero: the seed shuffles only within a shard, and has no say in how shards are dealt.
     *  With stick_to_shard they are dealt once, from the whole data set. */
    int32_t any_seed;
} om_reader_options;

#define OM_READER(...) (&(om_reader_options){.size = sizeof(om_reader_options), __VA_ARGS__})

/** The records of a data set, which the pipeline keeps a reference to. A pipeline has one
 *  reader. */
OM_API om_stream *om_pipe_read(om_pipeline *pipeline, om_dataset *dataset,
                               const om_reader_options *options);

/** Tensors that the caller gives with om_pipeline_feed, beside a reader or in place of one. Without
 *  a reader an epoch never ends. */
OM_API om_stream *om_pipe_input(om_pipeline *pipeline);

/** Gives a random operator, or the reader, a seed in place of the pipeline's. Returns stream. */
OM_API om_stream *om_pipe_seed(om_pipeline *pipeline, om_stream *stream, uint64_t seed);

/** Ends the description, and returns its first error, if any. Outputs are from 1 to 16 different
 *  streams. Labels become OM_I64 [N] and numbers OM_F32 [N]. Images become OM_F32 [N, C, H, W] in
 *  OM_NHWC, from 0 to 255, and must have been resized to one size. Tensors gain a first axis N if
 *  the description gives them one shape, and otherwise come one by one. */
OM_API om_status om_pipeline_build(om_pipeline *pipeline, int count, om_stream *const *outputs);

/** What om_pipeline_next gives. Later releases may add fields. */
typedef struct om_batch {
    om_tensor *const *outputs; /**< The batch owns them. */
    const int64_t *samples;    /**< The index of each sample in the data set. */
    int32_t output_count;
    int32_t count;   /**< Samples: N, which is never 0. */
    int32_t padding; /**< So many at the end are there by OM_LAST_BATCH_FILL. */
    /** Where outputs[i] is NULL, since its shape may vary, separate[i] has a tensor for each
     *  sample. The batch owns them. */
    om_tensor **const *separate;
} om_batch;

/** Gives the next batch's samples to a pipeline that has inputs: count row-major tensors for its
 *  first input, then as many for the second, and so on. With a reader there must be at least as
 *  many as its batch has. They replace any fed before, and must not change until that batch is
 *  taken or the pipeline is fed again or destroyed. */
OM_API om_status om_pipeline_feed(om_pipeline *pipeline, int32_t count, om_tensor *const *samples);

/** Waits for the next batch, and helps to make it. After an epoch's last batch it gives NULL, once,
 *  and then the next epoch's first. A bad sample fails with its file and offset, unless the data
 *  set's on_bad lets it go; a failure, or an interrupt (om_interrupt_with), leaves the position as
 *  it was. */
OM_API om_status om_pipeline_next(om_pipeline *pipeline, om_batch **batch);

/** Gives a batch back. Nothing writes to it before this, which any thread may call. Release one
 *  before asking for the next, and its memory is used again. NULL is allowed. */
OM_API void om_batch_release(om_batch *batch);

/** Where a pipeline stands. The pipeline owns it and keeps it current, and later releases may add
 *  fields. */
typedef struct om_pipeline_info {
    int64_t epoch;         /**< The position: the epoch, from 0, */
    int64_t batch;         /**< and how many of its batches have been taken. */
    int64_t batches;       /**< In this epoch. */
    int64_t samples;       /**< In those batches, with padding and bad samples. */
    double waited_seconds; /**< Spent in om_pipeline_next so far. */
} om_pipeline_info;

/** A pipeline's position, and the size of its epoch. */
OM_API const om_pipeline_info *om_pipeline_describe(const om_pipeline *pipeline);

/** Goes to a position, from where the batches are those of an unbroken run. */
OM_API om_status om_pipeline_seek(om_pipeline *pipeline, int64_t epoch, int64_t batch);

#endif
