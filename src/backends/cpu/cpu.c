#include "backends/cpu/cpu.h"

#include "backends/reference/reference.h"
#include "core/error.h"

static om_status prepare(const om_device *device, om_weight_cache *cache, om_step *step) {
    return om_reference_backend.prepare(device, cache, step);
}

const om_backend om_cpu_backend = {.name = "cpu", .prepare = prepare};

om_status om_cpu_isa(const char **isa) {
    *isa = "generic";
    return OM_OK;
}

om_status om_cpu_measure_peak(int threads, double *gflops) {
    (void)threads;
    (void)gflops;
    return OM_FAIL(OM_ERROR_UNSUPPORTED, "there are no tuned kernels to measure");
}
