/* Describing and planning the graph. Decoding, cropping, resizing, flipping and normalizing fuse by
 * handing on a lazy image; the plan says where that must end, and where each array is made. */
#include "data/pipeline/graph.h"

#include "core/arithmetic.h"
#include "core/memory.h"

#include <string.h>

static const char *const kind_names[] = {
    [OM_RECORDS] = "records", [OM_LABELS] = "labels", [OM_NUMBERS] = "numbers",
    [OM_IMAGES] = "images",   [OM_ARRAYS] = "arrays", [OM_TENSORS] = "tensors",
};

static om_status check_operand(const om_stream *stream, int index) {
    const om_stream *operand = stream->in[index];
    const char *name = stream->op->operands[index].name;
    om_stream_kind wanted = stream->op->operands[index].kind;
    if (!operand) {
        return stream->op->operands[index].optional
                   ? OM_OK
                   : OM_FAIL(OM_ERROR_ARGUMENT, "%s is NULL", name);
    }
    if (operand->pipeline != stream->pipeline) {
        return OM_FAIL(OM_ERROR_ARGUMENT, "%s belongs to another pipeline", name);
    }
    if (operand->op->gives != wanted) {
        return OM_FAIL(OM_ERROR_ARGUMENT, "%s must be %s, but %s gives %s", name,
                       kind_names[wanted], operand->op->name, kind_names[operand->op->gives]);
    }
    if (operand->op->finish) {
        return OM_FAIL(OM_ERROR_ARGUMENT, "what %s gives can only be an output", operand->op->name);
    }
    return OM_OK;
}

static om_status prepare(om_stream *stream, const void *options) {
    for (int i = 0; i < OM_MAX_OPERANDS && stream->op->operands[i].name; i++) {
        OM_TRY(check_operand(stream, i));
    }
    if (stream->in[0]) {
        stream->shape = stream->in[0]->shape;
        stream->layout = stream->in[0]->layout;
    }
    return stream->op->prepare ? stream->op->prepare(stream, options) : OM_OK;
}

static void free_stream(om_stream *stream) {
    if (stream) {
        om_free(stream->owned);
        om_free(stream->attrs);
        om_free(stream);
    }
}

om_status om_streams_add(om_stream_graph *graph, om_stream stream, const void *options,
                         om_stream **added) {
    if (graph->stream_count == OM_MAX_STREAMS) {
        return OM_FAIL(OM_ERROR_LIMIT, "a pipeline has at most %d operators", OM_MAX_STREAMS);
    }
    om_stream **streams = om_with_room(graph->streams, graph->stream_count, sizeof(om_stream *));
    if (!streams) {
        return OM_ERROR_MEMORY;
    }
    graph->streams = streams;
    om_stream *made = om_alloc(1, sizeof *made);
    void *attrs = made ? om_alloc(1, stream.op->attrs_size) : NULL;
    if (!attrs) {
        om_free(made);
        return OM_ERROR_MEMORY;
    }
    *made = stream;
    made->attrs = stream.attrs ? memcpy(attrs, stream.attrs, stream.op->attrs_size) : attrs;
    made->index = graph->stream_count;
    made->draws_index = graph->random_count;
    made->input = made->output = made->home = -1;
    om_status status = prepare(made, options);
    if (status != OM_OK) {
        free_stream(made);
        return status;
    }
    graph->random_count += stream.op->random;
    *added = streams[graph->stream_count++] = made;
    return OM_OK;
}

static om_status claim_output(om_stream *stream, int index) {
    if (stream->op->gives == OM_RECORDS) {
        return OM_FAIL(OM_ERROR_ARGUMENT, "output %d is records: decode them", index);
    }
    if (stream->output >= 0) {
        return OM_FAIL(OM_ERROR_ARGUMENT, "outputs %d and %d are the same stream", stream->output,
                       index);
    }
    stream->output = stream->home = index;
    stream->users++;
    return OM_OK;
}

om_status om_streams_plan(om_stream_graph *graph) {
    for (int i = 0; i < graph->output_count; i++) {
        OM_TRY(claim_output(graph->outputs[i], i));
    }
    for (int i = graph->stream_count - 1; i >= 0; i--) {
        const om_stream *stream = graph->streams[i];
        for (int k = 0; stream->users && k < OM_MAX_OPERANDS; k++) {
            if (stream->in[k]) {
                stream->in[k]->users++;
            }
        }
        graph->needs_image |= stream->users && stream->in[0] &&
                              stream->in[0]->op->gives == OM_RECORDS && !stream->op->needs_no_image;
    }
    /* A chain of operators on one array works in place, in the batch. */
    for (int i = graph->stream_count - 1; i >= 0; i--) {
        om_stream *stream = graph->streams[i];
        om_stream *first = stream->in[0];
        if (stream->users && first && first->op->gives == OM_ARRAYS && first->users == 1) {
            stream->overwrites = true;
            first->home = stream->home;
        }
    }
    if (graph->input_count) {
        return OM_OK;
    }
    int64_t samples = om_dataset_describe(graph->dataset)->samples;
    graph->sound = om_alloc((size_t)om_ceil_div(samples, 8), sizeof *graph->sound);
    return graph->sound ? OM_OK : OM_ERROR_MEMORY;
}

void om_streams_forget_fed(om_stream_graph *graph) {
    for (int i = 0; i < graph->input_count * graph->fed_count; i++) {
        om_tensor_release(graph->fed[i]);
    }
    om_free(graph->fed);
    graph->fed = NULL;
    graph->fed_count = 0;
}

void om_streams_free(om_stream_graph *graph) {
    om_streams_forget_fed(graph);
    for (int i = 0; i < graph->stream_count; i++) {
        free_stream(graph->streams[i]);
    }
    om_free(graph->streams);
    om_free(graph->sound);
    om_dataset_release(graph->dataset);
}

static om_dtype dtype_of(const om_stream *output) {
    return output->op->gives == OM_LABELS ? OM_I64 : output->dtype;
}

size_t om_output_bytes(const om_stream *output) {
    return (size_t)om_shape_count(&output->shape) * om_dtype_bytes(dtype_of(output));
}

om_status om_output_tensor(const om_stream *output, int32_t count, om_tensor **tensor) {
    om_shape shape = {output->shape.rank + 1, {count}};
    memcpy(shape.dims + 1, output->shape.dims, (size_t)output->shape.rank * sizeof *shape.dims);
    return om_tensor_new_typed(&shape, dtype_of(output), output->layout, tensor);
}
