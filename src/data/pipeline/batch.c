#include "data/pipeline/batch.h"

#include "core/memory.h"

static void empty_separate(om_owned_batch *batch, int output) {
    for (int32_t row = 0; batch->separate[output] && row < batch->view.count; row++) {
        om_tensor_release(batch->separate[output][row]);
        batch->separate[output][row] = NULL;
    }
}

void om_batch_release(om_batch *batch) {
    om_owned_batch *owned = (om_owned_batch *)batch;
    if (owned && atomic_fetch_sub(&owned->references, 1) == 1) {
        for (int i = 0; i < OM_MAX_OUTPUTS; i++) {
            om_tensor_release(owned->outputs[i]);
            empty_separate(owned, i);
            om_free(owned->separate[i]);
        }
        om_free(owned);
    }
}

static om_status make_output(const om_stream *stream, int32_t count, om_owned_batch *batch) {
    if (!stream->varies) {
        return om_output_tensor(stream, count, &batch->outputs[stream->output]);
    }
    batch->separate[stream->output] = om_alloc((size_t)count, sizeof(om_tensor *));
    return batch->separate[stream->output] ? OM_OK : OM_ERROR_MEMORY;
}

static om_status make(const om_stream_graph *graph, int32_t count, om_owned_batch **batch) {
    om_owned_batch *made = om_alloc(1, sizeof *made + (size_t)count * sizeof *made->samples);
    if (!made) {
        return OM_ERROR_MEMORY;
    }
    atomic_init(&made->references, 1);
    for (int i = 0; i < graph->output_count; i++) {
        om_status status = make_output(graph->outputs[i], count, made);
        if (status != OM_OK) {
            om_batch_release(&made->view);
            return status;
        }
    }
    *batch = made;
    return OM_OK;
}

/* A context may hold a tensor after its batch was released. */
static bool is_unused(om_owned_batch *batch) {
    bool unused = atomic_load(&batch->references) == 1;
    for (int i = 0; unused && i < OM_MAX_OUTPUTS; i++) {
        unused = !batch->outputs[i] || atomic_load(&batch->outputs[i]->references) == 1;
    }
    return unused;
}

static om_owned_batch *remove_at(om_batch_store *store, int index) {
    om_owned_batch *batch = store->kept[index];
    store->kept_count--;
    for (int i = index; i < store->kept_count; i++) {
        store->kept[i] = store->kept[i + 1];
    }
    return batch;
}

static om_status take_full(om_batch_store *store, const om_stream_graph *graph,
                           om_owned_batch **batch) {
    if (!store->kept) {
        store->kept = om_alloc((size_t)store->capacity, sizeof(om_owned_batch *));
        if (!store->kept) {
            return OM_ERROR_MEMORY;
        }
    }
    int unused = 0;
    while (unused < store->kept_count && !is_unused(store->kept[unused])) {
        unused++;
    }
    if (unused < store->kept_count) {
        *batch = remove_at(store, unused);
    } else {
        OM_TRY(make(graph, store->batch_size, batch));
    }
    if (store->kept_count == store->capacity) {
        om_batch_release(&remove_at(store, 0)->view);
    }
    store->kept[store->kept_count++] = *batch;
    atomic_fetch_add(&(*batch)->references, 1);
    return OM_OK;
}

om_status om_batch_take(om_batch_store *store, const om_stream_graph *graph, int32_t count,
                        om_owned_batch **batch) {
    om_owned_batch *taken = NULL;
    OM_TRY(count == store->batch_size ? take_full(store, graph, &taken)
                                      : make(graph, count, &taken));
    for (int i = 0; i < graph->output_count; i++) {
        if (taken->outputs[i]) {
            om_tensor_renew(taken->outputs[i]);
        }
        empty_separate(taken, i);
    }
    taken->view = (om_batch){.outputs = taken->outputs,
                             .samples = taken->samples,
                             .output_count = graph->output_count,
                             .count = count,
                             .separate = taken->separate};
    *batch = taken;
    return OM_OK;
}

void om_batch_store_free(om_batch_store *store) {
    for (int i = 0; i < store->kept_count; i++) {
        om_batch_release(&store->kept[i]->view);
    }
    om_free(store->kept);
}
