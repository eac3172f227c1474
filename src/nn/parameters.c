/* A module's parameters: adding, listing and freezing them. */
#include "core/memory.h"
#include "core/options.h"
#include "graph/context.h"
#include "nn/initialize.h"
#include "nn/module.h"

#include <fnmatch.h>
#include <math.h>

OM_ENDS_WITH(om_parameter_options, reserved);

static bool make_room(om_module *module) {
    for (; module; module = module->parent) {
        om_parameter **list =
            om_with_room(module->parameters, module->parameter_count, sizeof(om_parameter *));
        if (!list) {
            return false;
        }
        module->parameters = list;
    }
    return true;
}

om_tensor *om_module_adopt(om_module *module, char *name, om_tensor *tensor,
                           om_parameter_kind kind) {
    om_parameter *parameter =
        name && tensor && make_room(module) ? om_alloc(1, sizeof *parameter) : NULL;
    if (!parameter) {
        om_module_accept(module, OM_ERROR_MEMORY, "");
        om_tensor_release(tensor);
        om_free(name);
        return NULL;
    }
    *parameter = (om_parameter){name, tensor, kind, kind != OM_BUFFER};
    for (; module; module = module->parent) {
        module->parameters[module->parameter_count++] = parameter;
    }
    return tensor;
}

static om_status check_kind(om_parameter_kind kind) {
    return kind == OM_WEIGHT || kind == OM_BIAS || kind == OM_BUFFER
               ? OM_OK
               : OM_FAIL(OM_ERROR_ARGUMENT, "unknown kind of parameter %d", (int)kind);
}

static om_status read_options(const om_parameter_options *given, om_parameter_options *options) {
    OM_TRY(om_options_read(options, sizeof *options, given));
    OM_TRY(om_options_check_reserved(options->reserved));
    OM_TRY(check_kind(options->kind));
    if (!isfinite(options->mean + options->bound + options->std) || options->bound < 0 ||
        options->std < 0 || (options->bound > 0 && options->std > 0)) {
        return OM_FAIL(OM_ERROR_ARGUMENT,
                       "mean %g, bound %g, std %g: give a finite mean, and at most one of a "
                       "positive bound and a positive std",
                       options->mean, options->bound, options->std);
    }
    return OM_OK;
}

static om_status obtain(const om_parameter_source *source, const char *name, const om_shape *shape,
                        const om_parameter_options *options, om_tensor **tensor) {
    if (source->supply) {
        return source->supply(name, shape, tensor, source->user);
    }
    OM_TRY(om_blame(om_tensor_new_typed(shape, source->dtype, OM_NCHW, tensor), name));
    om_initialize(*tensor, om_key_for_name(source->seed, name), options);
    return OM_OK;
}

om_tensor *om_nn_parameter(om_module *module, const char *name, int rank, const int64_t *dims,
                           const om_parameter_options *options) {
    char *full = om_module_usable(module) ? om_module_claim_name(module, name) : NULL;
    if (!full) {
        return NULL;
    }
    om_parameter_options read;
    om_shape shape;
    om_tensor *tensor = NULL;
    if (om_module_accept(module, om_blame(read_options(options, &read), full), NULL) &&
        om_module_accept(module, om_blame(om_shape_from(rank, dims, &shape), full), NULL) &&
        om_module_accept(module, obtain(&module->tree->source, full, &shape, &read, &tensor),
                         NULL)) {
        return om_module_adopt(module, full, tensor, read.kind);
    }
    om_free(full);
    return NULL;
}

static om_status check_shared(const om_tensor *tensor, om_parameter_kind kind, om_dtype dtype) {
    OM_TRY(check_kind(kind));
    if (!tensor || tensor->layout != OM_NCHW) {
        return OM_FAIL(OM_ERROR_ARGUMENT, "the tensor is NULL, or is not row-major");
    }
    return kind == OM_BUFFER || tensor->dtype == dtype
               ? OM_OK
               : OM_FAIL(OM_ERROR_ARGUMENT, "it is %s, but the other parameters are %s",
                         om_dtype_name(tensor->dtype), om_dtype_name(dtype));
}

om_tensor *om_nn_share(om_module *module, const char *name, om_tensor *tensor,
                       om_parameter_kind kind) {
    char *full = om_module_usable(module) ? om_module_claim_name(module, name) : NULL;
    if (full &&
        om_module_accept(
            module, om_blame(check_shared(tensor, kind, module->tree->source.dtype), full), NULL)) {
        return om_module_adopt(module, full, om_tensor_retain(tensor), kind);
    }
    om_free(full);
    return NULL;
}

const om_parameter *om_module_parameter(const om_module *module, int index) {
    return module && index >= 0 && index < module->parameter_count ? module->parameters[index]
                                                                   : NULL;
}

om_status om_module_freeze(om_module *module, const char *glob, bool frozen) {
    OM_TRY(om_module_check(module));
    if (!glob) {
        return OM_FAIL(OM_ERROR_ARGUMENT, "om_module_freeze: the glob is NULL");
    }
    bool matched = false;
    for (int i = 0; i < module->parameter_count; i++) {
        om_parameter *parameter = module->parameters[i];
        if (parameter->kind != OM_BUFFER &&
            fnmatch(glob, om_module_relative_name(module, parameter->name), 0) == 0) {
            parameter->trainable = !frozen;
            matched = true;
        }
    }
    return matched ? OM_OK
                   : OM_FAIL(OM_ERROR_ARGUMENT, "no parameter matches %.200s%s", glob,
                             om_module_child(module, glob) ? "; add .* for a module's" : "");
}

int om_module_trainable_count(const om_module *module) {
    int count = 0;
    for (int i = 0; module && i < module->parameter_count; i++) {
        count += module->parameters[i]->trainable;
    }
    return count;
}

int64_t om_module_weight_count(const om_module *module) {
    int64_t count = 0;
    for (int i = 0; i < module->parameter_count; i++) {
        const om_parameter *parameter = module->parameters[i];
        count += parameter->kind == OM_BUFFER ? 0 : om_shape_count(&parameter->tensor->shape);
    }
    return count;
}

void om_module_variables(om_context *ctx, const om_module *module, om_value **variables) {
    om_status status = om_module_check(module);
    if (status == OM_OK && !variables && om_module_trainable_count(module)) {
        status = OM_FAIL(OM_ERROR_ARGUMENT, "variables is NULL");
    }
    om_context_accept(ctx, status, "om_module_variables");
    for (int i = 0; module && variables && i < module->parameter_count; i++) {
        if (module->parameters[i]->trainable) {
            *variables++ = om_variable(ctx, module->parameters[i]->tensor);
        }
    }
}
