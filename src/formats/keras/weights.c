#include "formats/keras/weights.h"

#include "core/arithmetic.h"
#include "core/memory.h"
#include "formats/keras/settings.h"

#include <string.h>

bool om_keras_uses_bias(const json_t *config) {
    return om_keras_is_on(config, "use_bias", true);
}

static int index_of(const om_keras_layer *layer, const char *role) {
    const om_keras_variable *variables = layer->kind->variables;
    for (int i = 0; variables && variables[i].role; i++) {
        if (strcmp(variables[i].role, role) == 0) {
            return layer->variables[i].path ? i : -1;
        }
    }
    return -1;
}

bool om_keras_has_weight(const om_keras_call *call, const char *role) {
    return index_of(call->layer, role) >= 0;
}

static float *reversed(const float *values, const om_shape *shape) {
    enum { BLOCK = 16 }; /* Columns at a time, so that reads and writes both stay in cache. */
    int64_t columns = shape->dims[0], rows = shape->dims[1];
    int64_t window = om_shape_product(shape, 2, shape->rank);
    float *result = om_alloc((size_t)om_shape_count(shape), sizeof(float));
    for (int64_t first = 0; result && first < columns; first += BLOCK) {
        for (int64_t row = 0; row < rows; row++) {
            for (int64_t tap = 0; tap < window; tap++) {
                for (int64_t column = first; column < om_min(first + BLOCK, columns); column++) {
                    result[(column * rows + row) * window + tap] =
                        values[(tap * rows + row) * columns + column];
                }
            }
        }
    }
    return result;
}

static void freeze(om_onnx_document *document, const char *name) {
    om_onnx_frozen *entry = om_onnx_alloc(document, 1, sizeof *entry);
    if (entry) {
        *entry = (om_onnx_frozen){name, document->frozen};
        document->frozen = entry;
    }
}

static const char *read_variable(om_keras_call *call, int index, const om_shape *stored,
                                 const om_shape *shape, bool reverse) {
    om_keras_layer *layer = call->layer;
    om_keras_store *store = call->translation->source->store;
    const char *role = layer->kind->variables[index].role, *name = "";
    float *values = NULL;
    om_status status = om_shape_check(stored);
    status = status == OM_OK ? om_shape_check(shape) : status;
    if (status == OM_OK) {
        status = store->read_floats(store, layer->variables[index].path, stored, &values);
    }
    if (status == OM_OK && reverse) {
        float *as_stored = values;
        values = reversed(as_stored, shape);
        om_free(as_stored);
        status = values ? OM_OK : OM_ERROR_MEMORY;
    }
    if (status == OM_OK) {
        name = om_onnx_text(call->builder->document, "%s/%s", layer->name, role);
        name = (layer->kind->variables[index].is_fixed ? om_onnx_add_constant : om_onnx_add_tensor)(
            &call->translation->builder, om_keras_unique(call->translation, name), OM_ONNX(FLOAT),
            shape, values);
        if (om_keras_is_frozen(call)) {
            freeze(call->builder->document, name);
        }
    } else {
        om_keras_fail(call->builder, status, "its %s: %s", role, om_last_error());
    }
    om_free(values);
    return name;
}

static const char *variable(om_keras_call *call, const char *role, const om_shape *stored,
                            const om_shape *shape, bool reverse) {
    int index = index_of(call->layer, role);
    if (index < 0 || !om_keras_ok(call->builder) ||
        !OM_KERAS_REQUIRE(call->builder, om_keras_product(stored, 0, stored->rank) >= 0,
                          "the size of its %s depends on an axis that is open", role)) {
        return "";
    }
    __typeof__(call->layer->variables[0]) *own = &call->layer->variables[index];
    if (!own->name) {
        own->name = read_variable(call, index, stored, shape, reverse);
        own->shape = *shape;
    }
    (void)OM_KERAS_REQUIRE(call->builder, om_shape_equal(&own->shape, shape),
                           "its calls need different shapes of its %s", role);
    return own->name;
}

om_keras_value om_keras_weight(om_keras_call *call, const char *role, om_shape stored,
                               om_shape shape) {
    return (om_keras_value){variable(call, role, &stored, &shape, false), OM_ONNX(FLOAT),
                            .shape = shape};
}

const char *om_keras_vector(om_keras_call *call, const char *role, int64_t length) {
    return om_keras_weight(call, role, OM_SHAPE(length), OM_SHAPE(length)).name;
}

const char *om_keras_kernel(om_keras_call *call, const char *role, om_shape stored,
                            om_shape shape) {
    return variable(call, role, &stored, &shape, true);
}
