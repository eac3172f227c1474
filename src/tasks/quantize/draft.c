#include "tasks/quantize/draft.h"

#include "core/error.h"
#include "core/memory.h"
#include "tasks/quantize/weights.h"

#include <math.h>

bool om_layer_only_moves(const om_qlayer *layer) {
    return !layer->activation && (layer->kind == OM_QMAX_POOL || layer->kind == OM_QFLATTEN ||
                                  layer->kind == OM_QUNFLATTEN);
}

/* Counts the layers that read one, and those of them that are int8. */
typedef struct readers {
    int32_t count, int8, last;
} readers;

static readers readers_of(const om_qnet *net, int32_t index) {
    readers found = {0};
    for (int32_t i = index + 1; i < net->count; i++) {
        const om_qlayer *layer = &net->layers[i];
        for (int32_t input = 0; input < layer->input_count; input++) {
            if (layer->inputs[input] == index) {
                found = (readers){found.count + 1, found.int8 + layer->int8, i};
            }
        }
    }
    return found;
}

/* What only a max pooling reads matters only where it is a maximum. */
static const om_histogram *values_that_matter(const om_draft *draft, int32_t index) {
    readers next = readers_of(&draft->exact, index);
    while (next.count == 1 && om_layer_only_moves(&draft->exact.layers[next.last])) {
        index = next.last;
        next = readers_of(&draft->exact, index);
    }
    return draft->seen.layers[index].histogram;
}

om_status om_draft_round_weights(om_draft *draft, int32_t index, const om_moments *input,
                                 const om_quantize_options *options) {
    const om_qlayer *exact = &draft->exact.layers[index];
    om_qlayer *layer = &draft->rounded.layers[index];
    om_choice *choice = &draft->choices[index];
    OM_TRY(om_round_weights(exact, input, options, draft->device.threads, layer));
    choice->weight_snr = om_weights_snr(exact, layer);
    if (om_could_overflow(layer)) {
        choice->reason = "its sums could overflow 32 bits";
    } else if (!om_weight_scales_fit(layer)) {
        choice->reason = "its weights are too large for a scale";
    }
    return OM_OK;
}

static om_status round_layer(om_draft *draft, const om_quantize_options *options, int32_t index) {
    const om_qlayer *exact = &draft->exact.layers[index];
    om_qlayer *layers = draft->rounded.layers;
    om_qlayer *layer = &layers[draft->rounded.count++];
    om_choice *choice = &draft->choices[index];
    const om_histogram *values = values_that_matter(draft, index);
    *layer = *exact;
    layer->weight = layer->bias = NULL;
    layer->int8 = index > 0;
    layer->grid = om_layer_only_moves(layer)
                      ? layers[layer->inputs[0]].grid
                      : om_histogram_grid(values, options->method, options->percentile);
    *choice = (om_choice){.weight_snr = NAN, .output_snr = om_histogram_snr(values, layer->grid)};
    for (int32_t i = 0; i < layer->input_count; i++) {
        if (layers[layer->inputs[i]].grid.scale == 0) {
            choice->reason = "its input is always zero, or too small or large for a scale";
        }
    }
    return exact->weight ? om_draft_round_weights(
                               draft, index, &draft->seen.layers[layer->inputs[0]].moments, options)
                         : OM_OK;
}

om_status om_draft_round(om_draft *draft, const om_quantize_options *options) {
    draft->rounded.layers = om_alloc((size_t)draft->exact.count, sizeof(om_qlayer));
    draft->choices = om_alloc((size_t)draft->exact.count, sizeof(om_choice));
    if (!draft->rounded.layers || !draft->choices) {
        return OM_ERROR_MEMORY;
    }
    for (int32_t i = 0; i < draft->exact.count; i++) {
        OM_TRY(round_layer(draft, options, i));
    }
    return OM_OK;
}

static om_tensor *share(om_tensor *tensor) {
    return tensor ? om_tensor_retain(tensor) : NULL;
}

om_status om_draft_assemble(const om_draft *draft, const om_choice *choices, om_qnet *net) {
    *net = (om_qnet){om_alloc((size_t)draft->exact.count, sizeof(om_qlayer)), 0};
    if (!net->layers) {
        return OM_ERROR_MEMORY;
    }
    net->count = draft->exact.count;
    for (int32_t i = net->count - 1; i >= 0; i--) {
        const om_qlayer *rounded = &draft->rounded.layers[i];
        readers next = readers_of(net, i);
        bool int8 = !choices[i].reason &&
                    (!om_layer_only_moves(rounded) || (next.count && next.int8 == next.count));
        om_qlayer *layer = &net->layers[i];
        *layer = int8 ? *rounded : draft->exact.layers[i];
        layer->grid = next.int8 ? rounded->grid : (om_grid){0};
        layer->weight = share(layer->weight);
        layer->weight_scale = share(layer->weight_scale);
        layer->bias = share(layer->bias);
    }
    return OM_OK;
}

void om_draft_free(om_draft *draft) {
    om_qnet_free(&draft->exact);
    om_qnet_free(&draft->rounded);
    om_free(draft->choices);
    om_observations_free(&draft->seen);
}
