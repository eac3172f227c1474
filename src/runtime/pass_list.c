#include "runtime/pass_list.h"

#include "passes/passes.h"

static om_status schedule(om_graph *graph, const om_device *device) {
    return device->backend->runs_loops ? om_schedule(graph, device->loops) : OM_OK;
}

const om_pass om_passes[] = {
    {"simplify", OM_PASS_PORTABLE, .run = om_simplify},
    {"lower_to_integers", OM_PASS_PORTABLE, .run = om_lower_to_integers},
    {"sink_transposes", OM_PASS_OPTIONAL, .run_for_backend = om_sink_transposes},
    {"fuse_channels", OM_PASS_OPTIONAL, .run_for_backend = om_fuse_channels},
    {"split_filters", OM_PASS_REQUIRED, .run_for_device = om_split_filters},
    {"fold_batch_norm", OM_PASS_OPTIONAL, .run_for_backend = om_fold_batch_norm},
    {"fuse", OM_PASS_OPTIONAL, .run_for_backend = om_fuse},
    {"choose_layouts", OM_PASS_REQUIRED, .run_for_backend = om_choose_layouts},
    {"fuse_separable", OM_PASS_OPTIONAL, .run_for_backend = om_fuse_separable},
    {"recompute", OM_PASS_OPTIONAL, .run = om_recompute},
    {"schedule", OM_PASS_REQUIRED, .run_for_device = schedule},
    {"place_updates", OM_PASS_REQUIRED, .run = om_place_updates},
    {0},
};

om_status om_pass_run(const om_pass *pass, om_graph *graph, const om_device *device) {
    return pass->run               ? pass->run(graph)
           : pass->run_for_backend ? pass->run_for_backend(graph, device->backend)
                                   : pass->run_for_device(graph, device);
}
