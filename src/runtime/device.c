#include "runtime/device.h"

#include "backends/cpu/cpu.h"
#include "backends/reference/reference.h"
#include "core/arithmetic.h"
#include "core/error.h"
#include "core/options.h"
#include "core/pool.h"

#include <string.h>

OM_ENDS_WITH(om_device_options, reserved);

static const om_backend *const backends[] = {&om_cpu_backend, &om_reference_backend};

const char *om_device_name(int index) {
    return index >= 0 && (size_t)index < OM_COUNT(backends) ? backends[index]->name : NULL;
}

om_status om_device_open(const om_device_options *options, om_device *device) {
    om_device_options read;
    OM_TRY(om_options_read(&read, sizeof read, options));
    OM_TRY(om_options_check_reserved(read.reserved));
    if (read.threads < 0 || read.threads > OM_MAX_THREADS) {
        return OM_FAIL(OM_ERROR_ARGUMENT, "%d threads: the count must be from 1 to %d",
                       read.threads, OM_MAX_THREADS);
    }
    for (size_t i = 0; i < OM_COUNT(backends); i++) {
        if (!read.device || strcmp(read.device, backends[i]->name) == 0) {
            *device = (om_device){.backend = backends[i],
                                  .threads = read.threads ? read.threads : om_default_threads()};
            return backends[i]->open ? backends[i]->open(device) : OM_OK;
        }
    }
    return OM_FAIL(OM_ERROR_UNSUPPORTED, "no device \"%s\": this build has cpu and reference",
                   read.device);
}

om_status om_cpu_peak(const om_device_options *options, double *gflops) {
    if (!gflops) {
        return OM_FAIL(OM_ERROR_ARGUMENT, "om_cpu_peak: gflops is NULL");
    }
    om_device device;
    OM_TRY(om_device_open(options, &device));
    return om_cpu_measure_peak(device.threads, gflops);
}
