/* A user's model, on drawn inputs. */
#include "core/error.h"
#include "core/random.h"
#include "tasks/verify/diagnose.h"

enum { DEFAULT_SIDE = 32 };

static int64_t open_length(const om_trial *trial, const om_model_info *info,
                           const om_port_info *port, int axis) {
    if (axis == 0) {
        return trial->options.batch_size ? trial->options.batch_size : 1;
    }
    bool is_image = port->rank == 4 && info->channels;
    bool channels_last = is_image && port->dims[OM_W] == info->channels;
    if (is_image && axis == OM_C && !channels_last) {
        return info->channels;
    }
    if (trial->options.image_size) {
        return trial->options.image_size;
    }
    int32_t own = axis + channels_last == OM_H ? info->height : info->width;
    return is_image && own > 0 ? own : DEFAULT_SIDE;
}

/* Wide integers are often indices or lengths, which 0 and 1 suit whatever they count. */
static double draw_element(const om_port_info *port, uint64_t key, int64_t index) {
    if (om_dtype_is_float(port->dtype)) {
        return om_random_uniform(key, (uint64_t)index, -1, 1);
    }
    uint64_t bits = om_random_bits(key, (uint64_t)index);
    bool is_byte = om_dtype_is_byte(port->dtype) && strcmp(port->type, "bool") != 0;
    return is_byte ? om_lowest_byte(port->dtype) + (int)(bits % 256) : (int)(bits % 2);
}

static om_status draw_input(const om_trial *trial, const om_model *model, int index,
                            om_tensor **input) {
    const om_port_info *port = om_model_input(model, index);
    if (port->rank < 0) {
        return OM_FAIL(OM_ERROR_UNSUPPORTED, "input %s has no declared rank, so it cannot be drawn",
                       port->name);
    }
    om_shape shape = {.rank = port->rank};
    for (int axis = 0; axis < port->rank; axis++) {
        shape.dims[axis] = port->dims[axis] >= 0
                               ? port->dims[axis]
                               : open_length(trial, om_model_describe(model), port, axis);
    }
    OM_TRY(om_shape_check(&shape));
    OM_TRY(om_tensor_new_typed(&shape, port->dtype, OM_NCHW, input));
    uint64_t key = om_random_bits(trial->key, (uint64_t)index);
    for (int64_t i = om_shape_count(&shape) - 1; i >= 0; i--) {
        om_set_number((*input)->data, port->dtype, i, draw_element(port, key, i));
    }
    return OM_OK;
}

static om_status check(const om_trial *trial, om_model *model, om_tensor **inputs) {
    om_function *function = om_model_compiled_part(model);
    if (!function) {
        return OM_ERROR_UNSUPPORTED;
    }
    for (int i = 0; om_model_input(model, i); i++) {
        OM_TRY(draw_input(trial, model, i, &inputs[i]));
    }
    return om_check_function(trial, function, inputs, (om_checks){.every_step = true});
}

om_status om_verify_model(const om_trial *trial) {
    om_model *model = NULL;
    OM_TRY(om_model_load(trial->which->source, OM_MODEL(.device = &trial->device), &model));
    int count = om_model_describe(model)->input_count;
    om_tensor **inputs = om_trial_tensors_new(count);
    om_status status = inputs ? check(trial, model, inputs) : OM_ERROR_MEMORY;
    om_trial_tensors_free(inputs, count);
    om_model_destroy(model);
    return status;
}
