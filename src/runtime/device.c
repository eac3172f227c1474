#include "runtime/device.h"

#include "backends/cpu/cpu.h"
#include "backends/cpu/int8/kernels.h"
#include "backends/cpu/isa.h"
#include "backends/reference/reference.h"
#include "backends/vulkan/vulkan.h"
#include "core/arithmetic.h"
#include "core/error.h"
#include "core/options.h"
#include "core/pool.h"
#include "ops/loop.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

OM_ENDS_WITH(om_device_options, reserved2);

static const om_backend *const backends[] = {&om_cpu_backend, &om_reference_backend};

#ifdef OMMAT_VULKAN
static const om_backend *const gpu_backend = &om_vulkan_backend;
#else
static const om_backend *const gpu_backend = NULL;
#define om_vulkan_gpu(index) ((void)(index), NULL)
#endif

const om_gpu_info *om_gpu_describe(int index) {
    return om_vulkan_gpu(index);
}

const char *om_device_name(int index) {
    if (index < (int)OM_COUNT(backends)) {
        return index >= 0 ? backends[index]->name : NULL;
    }
    const om_gpu_info *gpu = om_gpu_describe(index - (int)OM_COUNT(backends));
    return gpu ? gpu->device : NULL;
}

const char *om_precision_name(om_precision precision) {
    static const char *const names[] = {[OM_PRECISION_F32] = "f32",
                                        [OM_PRECISION_BF16] = "bf16",
                                        [OM_PRECISION_F16] = "f16",
                                        [OM_PRECISION_INT8] = "int8"};
    return (size_t)precision < OM_COUNT(names) ? names[precision] : NULL;
}

/* Of "vulkan", or of "vulkan:N"; otherwise -1. */
static int gpu_number(const char *name) {
    static const char prefix[] = "vulkan:";
    if (strncmp(name, prefix, strlen(prefix)) != 0) {
        return strcmp(name, "vulkan") == 0 ? 0 : -1;
    }
    const char *number = name + strlen(prefix);
    size_t digits = strspn(number, "0123456789");
    return digits > 0 && !number[digits] ? (int)om_min(strtol(number, NULL, 10), INT32_MAX) : -1;
}

static om_status find_backend(const char *name, om_device *device) {
    for (size_t i = 0; i < OM_COUNT(backends); i++) {
        if (!name || strcmp(name, backends[i]->name) == 0) {
            device->backend = backends[i];
            return OM_OK;
        }
    }
    device->backend = gpu_backend;
    device->number = gpu_number(name);
    return gpu_backend && device->number >= 0
               ? OM_OK
               : OM_FAIL(OM_ERROR_UNSUPPORTED, "no device \"%s\": this build has cpu%s", name,
                         gpu_backend ? ", reference, vulkan and vulkan:N" : " and reference");
}

static om_status open_by_name(const char *name, om_device *device) {
    OM_TRY(find_backend(name, device));
    device->name = device->backend->name;
    device->loops = (om_loop_limits){OM_MAX_NODE_INPUTS, OM_MAX_INSTRUCTIONS, OM_MAX_NODE_OUTPUTS};
    return device->backend->open ? device->backend->open(device) : OM_OK;
}

static bool has_precision(const om_device *device, om_precision precision) {
    return precision == OM_PRECISION_DEFAULT || device->backend->has_precision(device, precision);
}

bool om_device_has_precision(const char *device, om_precision precision) {
    om_device opened = {.threads = 1};
    return open_by_name(device, &opened) == OM_OK && has_precision(&opened, precision);
}

static om_status refuse_precision(const om_device *device) {
    const char *wanted = om_precision_name(device->precision);
    if (!wanted) {
        return OM_FAIL(OM_ERROR_UNSUPPORTED, "ommat %s has no precision number %d", om_version(),
                       (int)device->precision);
    }
    char names[64] = "";
    for (om_precision other = OM_PRECISION_F32; om_precision_name(other); other++) {
        if (has_precision(device, other)) {
            size_t length = strlen(names);
            (void)snprintf(names + length, sizeof names - length, "%s%s", length ? ", " : "",
                           om_precision_name(other));
        }
    }
    return OM_FAIL(OM_ERROR_UNSUPPORTED, "the %s device lacks %s on this machine; it has: %s",
                   device->backend->name, wanted, names);
}

om_status om_device_open(const om_device_options *options, om_device *device) {
    om_device_options read;
    OM_TRY(om_options_read(&read, sizeof read, options));
    OM_TRY(om_options_check_reserved(read.reserved | read.reserved2));
    if (read.threads < 0 || read.threads > OM_MAX_THREADS) {
        return OM_FAIL(OM_ERROR_ARGUMENT, "%d threads: the count must be from 1 to %d",
                       read.threads, OM_MAX_THREADS);
    }
    *device = (om_device){.threads = read.threads ? read.threads : om_default_threads(),
                          .precision = read.precision};
    OM_TRY(open_by_name(read.device, device));
    return has_precision(device, read.precision) ? OM_OK : refuse_precision(device);
}

om_status om_cpu_int8_isa(const char **isa) {
    if (!isa) {
        return OM_FAIL(OM_ERROR_ARGUMENT, "om_cpu_int8_isa: isa is NULL");
    }
    const om_cpu_settings *settings = NULL;
    OM_TRY(om_cpu_select(&settings));
    *isa = settings->int8->isa;
    return OM_OK;
}

om_status om_cpu_peak(const om_device_options *options, double *gflops) {
    if (!gflops) {
        return OM_FAIL(OM_ERROR_ARGUMENT, "om_cpu_peak: gflops is NULL");
    }
    om_device device;
    OM_TRY(om_device_open(options, &device));
    return om_cpu_measure_peak(device.threads, gflops);
}
