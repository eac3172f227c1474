#include "model.h"

#include "output.h"
#include "progress.h"

#include <fnmatch.h>
#include <math.h>
#include <string.h>
#include <unistd.h>

model_settings settings = {.device = {.size = sizeof(om_device_options), .device = "cpu"}};

const char *device_list(void) {
    return joined(om_device_name);
}

bool uses_gpu(void) {
    return fnmatch("vulkan*", settings.device.device, 0) == 0;
}

/* Whether this machine has it shows when it is opened. */
static int read_device(const flag *self, const char *text) {
    if (fnmatch("@(cpu|reference|vulkan|vulkan:+([0-9]))", text, FNM_EXTMATCH) != 0) {
        return FAIL(STATUS_USAGE, "--%s takes cpu, reference, vulkan or vulkan:N, not '%s'",
                    self->name, text);
    }
    return read_text(self, text);
}

const char *device_kind(int index) {
    return (const char *[]){"cpu", "vulkan", "reference", NULL}[index];
}

const char *precision_name(int index) {
    return om_precision_name((om_precision)(OM_PRECISION_F32 + index));
}

/* Whether the device has it shows when that is opened, since --device may come later. */
static int read_precision(const flag *self, const char *text) {
    for (int i = 0; precision_name(i); i++) {
        if (strcmp(text, precision_name(i)) == 0) {
            settings.device.precision = (om_precision)(OM_PRECISION_F32 + i);
            return STATUS_OK;
        }
    }
    return FAIL(STATUS_USAGE, "--%s takes one of %s, not '%s'", self->name, joined(precision_name),
                text);
}

static int read_std(const flag *self, const char *text) {
    const channel_values *std = self->target;
    int status = read_channels(self, text);
    for (int i = 0; status == STATUS_OK && i < 3; i++) {
        if (!isnormal(std->values[i])) {
            status = FAIL(STATUS_USAGE, "--%s must be above 0, not '%s'", self->name, text);
        }
    }
    return status;
}

const flag device_flags[] = {
    {"device", "NAME", "cpu (the default); vulkan or vulkan:N, a GPU; or reference: slow and plain",
     .read = read_device, .target = &settings.device.device, .choices = device_kind},
    {"threads", "N", "Threads to use (default: one for each core allowed)", .read = read_count,
     .target = &settings.device.threads, .most = 256},
    {"precision", "TYPE",
     "f32, bf16, f16, or int8 for a quantized model (default: the model's own)",
     .read = read_precision, .choices = precision_name},
    {0},
};

const flag size_flags[] = {
    {"size", "N", "The input's side, in place of the model's own", .read = read_count,
     .target = &settings.size, .most = 8192},
    {0},
};

const flag preprocessing_flags[] = {
    {"mean", "R,G,B", "The mean to subtract, on a scale of 0 to 1", .read = read_channels,
     .target = &settings.mean},
    {"std", "R,G,B", "The deviation to divide by, on the same scale", .read = read_std,
     .target = &settings.std},
    {"labels", "FILE", "Class names, one a line", .read = read_text, .target = &settings.labels},
    {0},
};

const flag exif_flags[] = {
    {"no-exif", NULL, "Take pixels as stored, whatever their EXIF orientation", .read = read_switch,
     .target = &settings.no_exif},
    {0},
};

void print_note(const char *message, void *user) {
    (void)user;
    complain("%s", message);
}

int exit_status(om_status status) {
    return status == OM_OK ? STATUS_OK : FAIL(STATUS_FAILURE, "%s", om_last_error());
}

int require_float(om_model *model) {
    return exit_status(om_model_module(model) ? OM_OK : OM_ERROR_UNSUPPORTED);
}

bool means_random_weights(const char *name) {
    return access(name, F_OK) != 0 && om_is_architecture(name);
}

int refuse_random_weights(const char *name) {
    return FAIL(STATUS_USAGE,
                "%s means random weights, which only bench, profile, quantize and train take: give "
                "a file, a folder or a hub id such as microsoft/resnet-50",
                name);
}

int open_model(const char *name, const uint64_t *seed, om_model **model) {
    const om_model_options *options =
        OM_MODEL(.device = &settings.device, .image_size = settings.size,
                 .mean = settings.mean.given ? settings.mean.values : NULL,
                 .std = settings.std.given ? settings.std.values : NULL,
                 .labels_file = settings.labels, .ignore_exif = settings.no_exif,
                 .on_download = progress_of_download);

    if (means_random_weights(name)) {
        if (!seed) {
            return refuse_random_weights(name);
        }
        om_status status = om_model_create(name, *seed, options, model);
        return status == OM_ERROR_MEMORY ? FAIL(STATUS_FAILURE, "%s: %s", name, om_last_error())
                                         : exit_status(status);
    }
    if (access(name, F_OK) != 0 && seed && *name && !strpbrk(name, "/.")) {
        return FAIL(
            STATUS_FAILURE,
            "%s is not a file, a folder, a hub id (owner/name) or a built-in architecture: %s",
            name, joined(om_architecture_name));
    }
    om_status status = om_model_load(name, options, model);
    progress_erase();
    return exit_status(status);
}
