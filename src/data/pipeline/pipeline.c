/* Building a pipeline, and its sticky error. */
#include "data/pipeline/pipeline.h"

#include "core/arithmetic.h"
#include "core/memory.h"
#include "core/pool.h"

#include <ommat/device.h>

#include <stdio.h>
#include <string.h>

OM_ENDS_WITH(om_pipeline_options, last_batch);
OM_ENDS_WITH(om_reader_options, any_seed);

enum { MAX_BATCH = 65536, MAX_PREFETCH = 64, DEFAULT_PREFETCH = 2 };

static om_status settle_count(const char *name, int32_t *count, int32_t usual, int32_t most) {
    if (*count < 0 || *count > most) {
        return OM_FAIL(*count < 0 ? OM_ERROR_ARGUMENT : OM_ERROR_LIMIT,
                       "%s is %d, but must be from 1 to %d", name, *count, most);
    }
    *count = *count ? *count : usual;
    return OM_OK;
}

om_status om_pipeline_create(const om_pipeline_options *options, om_pipeline **pipeline) {
    if (!pipeline) {
        return OM_FAIL(OM_ERROR_ARGUMENT, "om_pipeline_create: pipeline is NULL");
    }
    *pipeline = NULL;
    om_pipeline_options read;
    OM_READ_OPTIONS(&read, options);
    OM_TRY(settle_count("the batch size", &read.batch_size, 1, MAX_BATCH));
    OM_TRY(settle_count("threads", &read.threads, om_default_threads(), OM_MAX_THREADS));
    OM_TRY(settle_count("prefetch", &read.prefetch, DEFAULT_PREFETCH, MAX_PREFETCH));
    if ((unsigned)read.last_batch > OM_LAST_BATCH_RUN_ON) {
        return OM_FAIL(OM_ERROR_ARGUMENT, "unknown last-batch policy %d", (int)read.last_batch);
    }
    *pipeline = om_alloc(1, sizeof **pipeline);
    if (!*pipeline) {
        return OM_ERROR_MEMORY;
    }
    (*pipeline)->options = read;
    /* Until it has a reader. */
    (*pipeline)->order = (om_order){.samples = OM_ENDLESS,
                                    .seed = read.seed,
                                    .batch_size = read.batch_size,
                                    .reader.num_shards = 1};
    return OM_OK;
}

void om_pipeline_destroy(om_pipeline *pipeline) {
    if (pipeline) {
        om_queue_destroy(pipeline->queue);
        om_streams_free(&pipeline->graph);
        om_free(pipeline);
    }
}

om_status om_pipeline_status(const om_pipeline *pipeline) {
    return pipeline ? pipeline->status : OM_ERROR_ARGUMENT;
}

const char *om_pipeline_error(const om_pipeline *pipeline) {
    if (!pipeline) {
        return "the pipeline is NULL";
    }
    return pipeline->status == OM_OK ? NULL : pipeline->error;
}

om_status om_pipeline_check_usable(const om_pipeline *pipeline) {
    om_status status = om_pipeline_status(pipeline);
    return status == OM_OK ? OM_OK : OM_FAIL(status, "%s", om_pipeline_error(pipeline));
}

static om_status check_open(const om_pipeline *pipeline) {
    OM_TRY(om_pipeline_check_usable(pipeline));
    return pipeline->queue ? OM_FAIL(OM_ERROR_ARGUMENT, "the pipeline is already built") : OM_OK;
}

om_status om_pipeline_note(om_pipeline *pipeline, om_status status, const char *culprit) {
    if (status != OM_OK && pipeline && pipeline->status == OM_OK) {
        om_prefix_error(culprit);
        pipeline->status = status;
        (void)snprintf(pipeline->error, sizeof pipeline->error, "%s", om_last_error());
    }
    return om_pipeline_check_usable(pipeline);
}

om_stream *om_add_stream(om_pipeline *pipeline, const om_operator *op, om_stream *const *operands,
                         const void *attrs, const void *options) {
    om_stream stream = {.op = op, .pipeline = pipeline, .attrs = (void *)attrs};
    memcpy(stream.in, operands, sizeof stream.in);
    om_stream *added = NULL;
    om_status status = check_open(pipeline);
    if (status == OM_OK) {
        status = om_streams_add(&pipeline->graph, stream, options, &added);
    }
    om_pipeline_note(pipeline, status, op->name);
    return added;
}

static om_status set_reader(om_pipeline *pipeline, om_dataset *dataset,
                            const om_reader_options *options) {
    OM_TRY(check_open(pipeline));
    if (!dataset || pipeline->graph.dataset) {
        return OM_FAIL(OM_ERROR_ARGUMENT,
                       dataset ? "a pipeline has one reader" : "dataset is NULL");
    }
    om_order order = {.samples = om_dataset_describe(dataset)->samples,
                      .seed = pipeline->options.seed,
                      .shuffle_seed = pipeline->options.seed,
                      .batch_size = pipeline->options.batch_size,
                      .last_batch = pipeline->options.last_batch};
    OM_READ_OPTIONS(&order.reader, options);
    OM_TRY(om_options_check_reserved(order.reader.reserved));
    OM_TRY(settle_count("num_shards", &order.reader.num_shards, 1, INT32_MAX));
    OM_TRY(om_blame(om_order_check(&order), om_dataset_describe(dataset)->name));
    pipeline->order = order;
    pipeline->graph.dataset = om_dataset_retain(dataset);
    return OM_OK;
}

om_stream *om_pipe_read(om_pipeline *pipeline, om_dataset *dataset,
                        const om_reader_options *options) {
    static const om_operator reader = {.name = "read", .gives = OM_RECORDS};
    om_pipeline_note(pipeline, set_reader(pipeline, dataset, options), reader.name);
    return om_add_stream(pipeline, &reader, OM_OPERANDS(NULL), NULL, NULL);
}

static om_status run_input(om_operation *operation, om_item *result) {
    const om_tensor *fed = operation->fed;
    return om_pass_tensor(operation, (om_elements){fed->data, fed->dtype, fed->shape}, result);
}

om_stream *om_pipe_input(om_pipeline *pipeline) {
    static const om_operator input = {.name = "input", .gives = OM_TENSORS, .run = run_input};
    om_stream *added = om_add_stream(pipeline, &input, OM_OPERANDS(NULL), NULL, NULL);
    if (added) {
        added->varies = true;
        added->input = pipeline->graph.input_count++;
    }
    return added;
}

static om_status set_seed(om_pipeline *pipeline, om_stream *stream, uint64_t seed) {
    OM_TRY(check_open(pipeline));
    if (!stream || stream->pipeline != pipeline) {
        return OM_FAIL(OM_ERROR_ARGUMENT, "it is not a stream of this pipeline");
    }
    if (stream->op->gives == OM_RECORDS) {
        pipeline->order.shuffle_seed = seed;
    } else if (!stream->op->random || stream->op->finish) {
        return OM_FAIL(OM_ERROR_ARGUMENT, "%s takes no seed", stream->op->name);
    }
    stream->has_seed = true;
    stream->seed = seed;
    return OM_OK;
}

om_stream *om_pipe_seed(om_pipeline *pipeline, om_stream *stream, uint64_t seed) {
    om_status status = om_pipeline_note(pipeline, set_seed(pipeline, stream, seed), "seed");
    return status == OM_OK ? stream : NULL;
}

void om_pipeline_take_part(om_pipeline *pipeline, int32_t part, int32_t parts, bool paired) {
    int64_t rows = pipeline->order.batch_size;
    int64_t units = paired ? rows / 2 : rows;
    int64_t first = om_part_start(units, part, parts);
    int64_t count = om_part_start(units, part + 1, parts) - first;
    count = paired ? 2 * count + (part + 1 == parts ? rows % 2 : 0) : count;
    pipeline->order.part = (om_batch_part){(int32_t)first, (int32_t)count, paired};
}

void om_pipeline_move_to(om_pipeline *pipeline, int64_t epoch, int64_t batch) {
    pipeline->info.epoch = epoch;
    pipeline->info.batch = batch;
    pipeline->info.batches = om_epoch_batches(&pipeline->order, epoch);
    pipeline->info.samples = om_epoch_size(&pipeline->order, epoch);
}

static om_status add_output(om_pipeline *pipeline, om_stream *stream) {
    om_stream_graph *graph = &pipeline->graph;
    if (!stream || stream->pipeline != pipeline) {
        return OM_FAIL(OM_ERROR_ARGUMENT, "output %d is not a stream of this pipeline",
                       graph->output_count);
    }
    if (stream->op->gives == OM_IMAGES) {
        if (om_shape_count(&stream->shape) == 0) {
            return OM_FAIL(OM_ERROR_ARGUMENT, "output %d has images of many sizes: resize them",
                           graph->output_count);
        }
        stream = om_pipe_crop_mirror_normalize(pipeline, stream, OM_NORMALIZE(.layout = OM_NHWC));
    }
    graph->outputs[graph->output_count++] = stream;
    return om_pipeline_check_usable(pipeline);
}

static om_status build(om_pipeline *pipeline, int count, om_stream *const *outputs) {
    OM_TRY(check_open(pipeline));
    if (!pipeline->graph.dataset && !pipeline->graph.input_count) {
        return OM_FAIL(OM_ERROR_ARGUMENT, "the pipeline has no reader");
    }
    if (!outputs || count < 1 || count > OM_MAX_OUTPUTS) {
        return OM_FAIL(OM_ERROR_ARGUMENT, "a pipeline has from 1 to %d outputs, not %d",
                       OM_MAX_OUTPUTS, outputs ? count : 0);
    }
    for (int i = 0; i < count; i++) {
        OM_TRY(add_output(pipeline, outputs[i]));
    }
    OM_TRY(om_streams_plan(&pipeline->graph));
    om_pipeline_move_to(pipeline, 0, 0);
    int depth = pipeline->graph.input_count ? 1 : pipeline->options.prefetch;
    return om_queue_create(&pipeline->graph, &pipeline->order, pipeline->options.threads, depth,
                           &pipeline->queue);
}

om_status om_pipeline_build(om_pipeline *pipeline, int count, om_stream *const *outputs) {
    return om_pipeline_note(pipeline, build(pipeline, count, outputs), "build");
}
