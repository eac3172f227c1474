#include "tasks/quantize/table.h"

#include "core/error.h"
#include "core/memory.h"
#include "core/pool.h"
#include "tasks/quantize/noise.h"
#include "tasks/quantize/runner.h"

#include <stdio.h>

typedef struct comparison {
    om_runner exact, rounded;
    om_powers *powers; /* By layer. */
} comparison;

static void compare_layer(void *job, int64_t index, int thread) {
    (void)thread;
    const comparison *self = job;
    const float *exact = self->exact.outputs[index]->data;
    const om_tensor *rounded = self->rounded.outputs[index];
    int64_t count = om_shape_count(&rounded->shape);
    om_grid grid = self->rounded.net->layers[index].grid;
    om_powers sums = self->powers[index];
    for (int64_t i = 0; i < count; i++) {
        float value = rounded->dtype == OM_U8
                          ? (float)(((const uint8_t *)rounded->data)[i] - grid.zero) * grid.scale
                          : ((const float *)rounded->data)[i];
        double error = value - exact[i];
        sums.signal += (double)exact[i] * exact[i];
        sums.noise += error * error;
    }
    self->powers[index] = sums;
}

static om_status compare(comparison *self, const om_draft *draft, const om_qnet *net) {
    int32_t last = net->count - 1;
    OM_TRY(om_runner_open(&self->exact, &draft->exact, true, &draft->device));
    OM_TRY(om_runner_open(&self->rounded, net, true, &draft->device));
    for (int32_t i = 0; i < draft->seen.probe_count; i++) {
        OM_TRY(om_runner_run(&self->exact, draft->seen.probes[i]));
        OM_TRY(om_runner_run(&self->rounded, draft->seen.probes[i]));
        om_parallel(draft->device.threads, last, compare_layer, self);
        const om_tensor *logits = draft->seen.logits[i];
        om_add_logits(&self->powers[last], logits->data, self->rounded.outputs[last]->data,
                      om_shape_count(&logits->shape));
    }
    return OM_OK;
}

static const char *reason_for(const om_qlayer *layer, const om_choice *choice) {
    if (layer->int8) {
        return NULL;
    }
    return choice->reason ? choice->reason : "a float layer reads it";
}

om_status om_report_layers(const om_draft *draft, const om_qnet *net, om_quantized_layer_fn *report,
                           void *user) {
    comparison self = {.powers = om_alloc((size_t)net->count, sizeof(om_powers))};
    om_status status = self.powers ? compare(&self, draft, net) : OM_ERROR_MEMORY;
    for (int32_t i = 1; status == OM_OK && i < net->count; i++) {
        const om_qlayer *layer = &net->layers[i];
        const om_choice *choice = &draft->choices[i];
        bool rounds = layer->grid.scale != 0;
        char op[OM_NAME_BYTES];
        (void)snprintf(op, sizeof op, "%s%s%s%s", om_qkinds[layer->kind].name,
                       layer->weight && layer->input_count > 1 ? "+add" : "",
                       layer->activation ? "+" : "",
                       layer->activation ? layer->activation->name : "");
        report(&(om_quantized_layer){.name = layer->name,
                                     .op = op,
                                     .reason = reason_for(layer, choice),
                                     .weight_snr = layer->int8 ? choice->weight_snr : NAN,
                                     .output_snr = rounds ? choice->output_snr : NAN,
                                     .total_snr = om_decibels(self.powers[i]),
                                     .scale = rounds ? layer->grid.scale : NAN,
                                     .zero_point = layer->grid.zero},
               user);
    }
    om_runner_close(&self.exact);
    om_runner_close(&self.rounded);
    om_free(self.powers);
    return status;
}
