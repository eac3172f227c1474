/* Running the planned graph. */
#include "core/float_mode.h"
#include "core/memory.h"
#include "data/pipeline/graph.h"

#include <stdio.h>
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

om_status om_take_tensor(const om_operation *operation, om_dtype dtype, om_shape shape,
                         om_item *result) {
    void *data = operation->place;
    if (operation->separate) {
        om_tensor_release(*operation->separate); /* From a run that failed later on. */
        *operation->separate = NULL;
        OM_TRY(om_tensor_new_typed(&shape, dtype, OM_NCHW, operation->separate));
        data = (*operation->separate)->data;
    } else if (!data) {
        data = om_scratch_take(operation->scratch,
                               (size_t)om_shape_count(&shape) * om_dtype_bytes(dtype));
    }
    result->tensor = (om_elements){data, dtype, shape};
    return data ? OM_OK : OM_ERROR_MEMORY;
}

om_status om_pass_tensor(const om_operation *operation, om_elements elements, om_item *result) {
    result->tensor = elements;
    if (operation->stream->output < 0) {
        return OM_OK;
    }
    OM_TRY(om_take_tensor(operation, elements.dtype, elements.shape, result));
    size_t bytes = (size_t)om_shape_count(&elements.shape) * om_dtype_bytes(elements.dtype);
    if (bytes) {
        memcpy(result->tensor.data, elements.data, bytes);
    }
    return OM_OK;
}

static om_status start_array(const om_operation *operation, om_item *result) {
    void *place = operation->place;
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

static om_status run_stream(om_operation *operation, om_item *result) {
    const om_stream *stream = operation->stream;
    om_stream_kind kind = stream->op->gives;
    if (kind == OM_ARRAYS) {
        OM_TRY(start_array(operation, result));
    } else if (kind == OM_IMAGES && stream->in[0]->op->gives == OM_IMAGES) {
        result->image = operation->in[0]->image;
    }
    if (stream->op->run) {
        OM_TRY(stream->op->run(operation, result));
    }
    if (kind == OM_IMAGES && stream->users > 1) { /* Or each would decode it. */
        return om_lazy_settle(&result->image, operation->scratch);
    }
    if (kind != OM_ARRAYS && kind != OM_TENSORS && operation->place) {
        memcpy(operation->place, result, om_output_bytes(stream));
    }
    return OM_OK;
}

static om_operation operation_of(const om_stream_graph *graph, const om_stream *stream,
                                 om_workbench *bench, const om_sample_job *job) {
    om_operation operation = {.stream = stream, .attrs = stream->attrs, .scratch = &bench->scratch};
    uint64_t key = om_key_for(OM_FOR_SAMPLE, stream->has_seed ? stream->seed : job->seed,
                              job->epoch, job->drawn_for);
    operation.draws = stream->has_seed ? (om_draws){.key = key} : draws_of(stream, key);
    for (int k = 0; k < OM_MAX_OPERANDS; k++) {
        operation.in[k] = stream->in[k] ? &bench->items[stream->in[k]->index] : NULL;
    }
    if (stream->input >= 0) {
        operation.fed = graph->fed[stream->input * graph->fed_count + job->row];
    }
    if (stream->home >= 0 && stream->varies) {
        operation.separate = &job->batch->separate[stream->home][job->row];
    } else if (stream->home >= 0) {
        char *rows = job->batch->outputs[stream->home]->data;
        operation.place = rows + (size_t)job->row * om_output_bytes(stream);
    }
    return operation;
}

static om_status run_streams(const om_stream_graph *graph, om_workbench *bench,
                             const om_sample_job *job, bool known_sound) {
    for (int i = 0; i < graph->stream_count; i++) {
        const om_stream *stream = graph->streams[i];
        if (stream->op->gives == OM_RECORDS) {
            bench->items[i].record = &bench->sample;
        } else if (stream->users) {
            om_operation operation = operation_of(graph, stream, bench, job);
            operation.known_sound = known_sound;
            OM_TRY(run_stream(&operation, &bench->items[i]));
        }
    }
    return OM_OK;
}

static om_status blame(om_status status, const om_stream_graph *graph, const om_sample_job *job) {
    if (status == OM_OK || graph->dataset) {
        return om_blame_sample(status, graph->dataset, job->sample);
    }
    char name[64];
    (void)snprintf(name, sizeof name, "sample %d of the batch", job->row);
    return om_blame(status, name);
}

om_status om_run_sample(const om_stream_graph *graph, om_workbench *bench,
                        const om_sample_job *job) {
    if (graph->dataset) {
        OM_TRY(om_read_contents(graph->dataset, job->sample, &bench->sample));
    }
    if (graph->needs_image) {
        OM_TRY(om_find_sample_image(graph->dataset, job->sample, &bench->sample));
    }
    atomic_uchar *sound = graph->sound ? &graph->sound[job->sample / 8] : NULL;
    unsigned char bit = (unsigned char)(1U << job->sample % 8);
    bool known_sound = sound && atomic_load(sound) & bit;
    uint64_t callers_mode = om_float_mode_swap(OM_KERNEL_FLOAT_MODE);
    om_status status = run_streams(graph, bench, job, known_sound);
    om_float_mode_swap(callers_mode);
    if (status == OM_OK && sound && !known_sound) {
        atomic_fetch_or(sound, bit);
    }
    status = blame(status, graph, job);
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
