/* Running the planned graph. */
#include "core/float_mode.h"
#include "core/memory.h"
#include "data/pipeline/graph.h"

#include <string.h>

om_status om_workbench_open(const om_stream_graph *graph, om_workbench *bench) {
    *bench = (om_workbench){0};
    OM_TRY(om_scratch_open(&bench->scratch));
    bench->items = om_alloc((size_t)graph->stream_count, sizeof *bench->items);
    return bench->items ? OM_OK : OM_ERROR_MEMORY;
}

void om_workbench_close(om_workbench *bench) {
    om_scratch_close(&bench->scratch);
    om_sample_free(&bench->sample);
    om_free(bench->items);
}

static om_draws draws_of(const om_stream *stream, uint64_t key) {
    return (om_draws){.key = om_random_bits(key, (uint64_t)stream->draws_index)};
}

/* place is the stream's row of the batch, or NULL. */
static om_status start_array(const om_operation *operation, void *place, om_item *result) {
    const om_stream *stream = operation->stream;
    if (stream->overwrites) {
        result->array = operation->in[0]->array;
        return OM_OK;
    }
    result->array = place ? place : om_scratch_take(operation->scratch, om_output_bytes(stream));
    if (!result->array) {
        return OM_ERROR_MEMORY;
    }
    if (stream->in[0]->op->gives == OM_ARRAYS) {
        memcpy(result->array, operation->in[0]->array, om_output_bytes(stream));
    }
    return OM_OK;
}

static om_status run_stream(om_operation *operation, void *place, om_item *result) {
    const om_stream *stream = operation->stream;
    om_stream_kind kind = stream->op->gives;
    if (kind == OM_ARRAYS) {
        OM_TRY(start_array(operation, place, result));
    } else if (kind == OM_IMAGES && stream->in[0]->op->gives == OM_IMAGES) {
        result->image = operation->in[0]->image;
    }
    if (stream->op->run) {
        OM_TRY(stream->op->run(operation, result));
    }
    if (kind == OM_IMAGES && stream->users > 1) { /* Or each would decode it. */
        return om_lazy_settle(&result->image, operation->scratch);
    }
    if (kind != OM_ARRAYS && place) {
        memcpy(place, result, om_output_bytes(stream));
    }
    return OM_OK;
}

static om_status run_streams(const om_stream_graph *graph, om_workbench *bench, uint64_t key,
                             bool known_sound, om_tensor *const *outputs, int32_t row) {
    for (int i = 0; i < graph->stream_count; i++) {
        const om_stream *stream = graph->streams[i];
        if (stream->op->gives == OM_RECORDS) {
            bench->items[i].record = &bench->sample;
        } else if (stream->users) {
            om_operation operation = {.stream = stream,
                                      .attrs = stream->attrs,
                                      .draws = draws_of(stream, key),
                                      .scratch = &bench->scratch,
                                      .known_sound = known_sound};
            for (int k = 0; k < OM_MAX_OPERANDS; k++) {
                operation.in[k] = stream->in[k] ? &bench->items[stream->in[k]->index] : NULL;
            }
            char *batch = stream->home >= 0 ? outputs[stream->home]->data : NULL;
            void *place = batch ? batch + (size_t)row * om_output_bytes(stream) : NULL;
            OM_TRY(run_stream(&operation, place, &bench->items[i]));
        }
    }
    return OM_OK;
}

om_status om_run_sample(const om_stream_graph *graph, om_workbench *bench, int64_t sample,
                        uint64_t key, om_tensor *const *outputs, int32_t row) {
    OM_TRY(om_dataset_read(graph->dataset, sample, &bench->sample));
    atomic_uchar *sound = &graph->sound[sample / 8];
    unsigned char bit = (unsigned char)(1U << sample % 8);
    bool known_sound = atomic_load(sound) & bit;
    uint64_t callers_mode = om_float_mode_swap(OM_KERNEL_FLOAT_MODE);
    om_status status = run_streams(graph, bench, key, known_sound, outputs, row);
    om_float_mode_swap(callers_mode);
    if (status == OM_OK && !known_sound) {
        atomic_fetch_or(sound, bit);
    }
    status = om_blame_sample(status, graph->dataset, sample);
    om_scratch_reset(&bench->scratch);
    return status;
}

void om_finish_batch(const om_stream_graph *graph, uint64_t key, om_tensor *const *outputs,
                     int32_t count, int threads) {
    uint64_t callers_mode = om_float_mode_swap(OM_KERNEL_FLOAT_MODE);
    for (int i = 0; i < graph->output_count; i++) {
        const om_stream *stream = graph->outputs[i];
        if (stream->op->finish) {
            stream->op->finish(&(om_batch_operation){stream, draws_of(stream, key),
                                                     outputs[i]->data, count, threads});
        }
    }
    om_float_mode_swap(callers_mode);
}
