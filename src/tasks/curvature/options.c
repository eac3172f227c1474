/* The options' limits and defaults. */
#include "core/options.h"
#include "core/error.h"
#include "tasks/curvature/spectrum.h"
#include "tasks/ranks.h"

#include <inttypes.h>

OM_ENDS_WITH(om_curvature_options, group);

static om_status read_count(const char *name, int32_t *count, int32_t usual, int32_t least,
                            int32_t most) {
    if (*count == 0) {
        *count = usual;
    } else if (*count < least || *count > most) {
        return OM_FAIL(*count < least ? OM_ERROR_ARGUMENT : OM_ERROR_LIMIT,
                       "%s runs from %d to %d, not %d", name, least, most, *count);
    }
    return OM_OK;
}

static json_t *describe(const om_curvature_options *o) {
    return json_pack("{so sI sf si si si si si si si sb}", "seed",
                     json_sprintf("%" PRIu64, o->seed), "memory", (json_int_t)o->memory_bytes,
                     "tolerance", o->tolerance, "top", o->top, "max steps", o->max_steps, "probes",
                     o->probes, "density probes", o->density_probes, "density steps",
                     o->density_steps, "samples", o->samples, "batch", o->batch_size,
                     "use of batch statistics", o->mode == OM_PROBE);
}

om_status om_curvature_read_options(const om_curvature_options *given,
                                    om_curvature_options *options) {
    OM_TRY(om_options_read(options, sizeof *options, given));
    OM_TRY(read_count("top", &options->top, 5, 1, 200));
    OM_TRY(read_count("max_steps", &options->max_steps, 100 + 20 * options->top, options->top,
                      1000000));
    OM_TRY(read_count("probes", &options->probes, 0, 2, 100000));
    OM_TRY(read_count("density_probes", &options->density_probes, 0, 2, 1000));
    OM_TRY(read_count("density_steps", &options->density_steps, 24, 1, 1000));
    OM_TRY(read_count("samples", &options->samples, 0, 1, INT32_MAX));
    OM_TRY(read_count("batch_size", &options->batch_size, 0, 1, INT32_MAX));
    if (!(options->tolerance >= 0 && options->tolerance <= 1)) {
        return OM_FAIL(OM_ERROR_ARGUMENT, "tolerance runs from 0 to 1, not %g", options->tolerance);
    }
    if (options->memory_bytes < 0) {
        return OM_FAIL(OM_ERROR_ARGUMENT, "memory_bytes is %" PRId64, options->memory_bytes);
    }
    if (options->mode != OM_EVALUATE && options->mode != OM_PROBE) {
        return OM_FAIL(OM_ERROR_ARGUMENT, "the mode must be OM_EVALUATE or OM_PROBE, so that "
                                          "every product is of the same Hessian");
    }
    options->tolerance = options->tolerance > 0 ? options->tolerance : 1e-3;
    options->memory_bytes = options->memory_bytes ? options->memory_bytes : INT64_C(2) << 30;
    return om_group_is_alone(options->group)
               ? OM_OK
               : om_ranks_agree(options->group, "curvature", describe(options));
}
