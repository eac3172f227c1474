#include "formats/weights.h"

#include "core/memory.h"
#include "core/text.h"

const om_stored_tensor *om_weights_find(const om_weights *source, const char *name) {
    return om_safetensors_find(source->file, om_stored_name(&source->naming, name).text);
}

static om_status require(const om_weights *source, const char *name,
                         const om_stored_tensor **stored) {
    *stored = om_weights_find(source, name);
    if (!*stored) {
        return OM_FAIL(OM_ERROR_FORMAT, "tensor %s is missing",
                       om_stored_name(&source->naming, name).text);
    }
    return OM_OK;
}

om_status om_weights_require(const om_weights *source, const char *name, int rank,
                             const om_stored_tensor **stored) {
    OM_TRY(require(source, name, stored));
    const om_shape *shape = &(*stored)->shape;
    if (shape->rank != rank || om_shape_count(shape) == 0) {
        return OM_FAIL(OM_ERROR_FORMAT,
                       "tensor %s has shape %s, but needs %d dimensions, none of them 0",
                       (*stored)->name, om_shape_format(shape).text, rank);
    }
    return OM_OK;
}

om_status om_weights_input_channels(const om_weights *source, const char *stem, int32_t *channels) {
    const om_stored_tensor *stored = NULL;
    OM_TRY(om_weights_require(source, stem, 4, &stored));
    *channels = (int32_t)stored->shape.dims[1];
    if (*channels != 1 && *channels != 3) {
        return OM_FAIL(OM_ERROR_UNSUPPORTED,
                       "tensor %s has shape %s, but images have 1 or 3 channels, not %d",
                       stored->name, om_shape_format(&stored->shape).text, *channels);
    }
    return OM_OK;
}

om_status om_weights_classes(const om_weights *source, const char *head, int32_t *classes) {
    const om_stored_tensor *stored = NULL;
    OM_TRY(om_weights_require(source, head, 2, &stored));
    *classes = (int32_t)stored->shape.dims[0];
    if (*classes > OM_MAX_CLASSES) {
        return OM_FAIL(OM_ERROR_LIMIT, "tensor %s has %d classes, past the limit of %d",
                       stored->name, *classes, OM_MAX_CLASSES);
    }
    return OM_OK;
}

typedef struct supplier {
    const om_weights *source;
    bool *used; /* For each tensor of the file. */
} supplier;

static om_status supply(const char *name, const om_shape *shape, om_tensor **tensor, void *user) {
    const supplier *self = user;
    const om_weights *source = self->source;
    const om_stored_tensor *stored = NULL;
    OM_TRY(require(source, name, &stored));
    if (!om_shape_equal(&stored->shape, shape)) {
        return OM_FAIL(OM_ERROR_FORMAT, "tensor %s has shape %s, but the network needs %s",
                       stored->name, om_shape_format(&stored->shape).text,
                       om_shape_format(shape).text);
    }
    self->used[stored - source->file->tensors] = true;
    return om_safetensors_read(source->file, stored, tensor);
}

/* Weights left over mean a network that computes something else. */
static om_status check_all_used(const om_weights *source, const bool *used) {
    for (size_t i = 0; i < source->file->count; i++) {
        const char *name = source->file->tensors[i].name;
        if (!used[i] && !om_ends_with(name, ".num_batches_tracked")) {
            return OM_FAIL(OM_ERROR_UNSUPPORTED, "tensor %.200s has no place in %s", name,
                           source->naming.mobilenet ? "that MobileNet" : "a plain ResNet");
        }
    }
    return OM_OK;
}

om_status om_weights_build(const om_weights *source, const om_network *network, om_module **net) {
    *net = NULL;
    supplier self = {source, om_alloc(source->file->count, sizeof *self.used)};
    om_parameter_source from_file = {.supply = supply, .user = &self};
    om_status status = self.used ? om_network_create(network, &from_file, net) : OM_ERROR_MEMORY;
    if (status == OM_OK) {
        status = check_all_used(source, self.used);
    }
    if (status != OM_OK) {
        om_module_destroy(*net);
        *net = NULL;
    }
    om_free(self.used);
    return status;
}
