#include "inputs.h"

#include "model.h"
#include "output.h"

#include <stdlib.h>

enum { USUAL_SIZE = 224, USUAL_CHANNELS = 3 };

int choose_batch(const om_model *model, const char *name, int32_t asked, int32_t *batch) {
    bool open = false;
    for (int32_t i = 0; om_model_input(model, i); i++) {
        const om_port_info *port = om_model_input(model, i);
        if (port->rank < 0) {
            return FAIL(STATUS_FAILURE,
                        "%s: the input %s declares no shape, so none can be made up: try `ommat "
                        "run`",
                        name, port->name);
        }
        open = open || (port->rank > 0 && port->dims[0] < 0);
    }
    const om_port_info *first = om_model_input(model, 0);
    int32_t own = !open && first && first->rank > 0 ? (int32_t)first->dims[0] : 1;
    *batch = asked ? asked : own;
    /* The library frees a classifier of the batch that it was exported with. */
    if (*batch != own && !open && !om_model_describe(model)->classes) {
        return FAIL(STATUS_FAILURE, "%s: its batch is fixed at %d, so --batch cannot be %d", name,
                    own, asked);
    }
    return STATUS_OK;
}

void choose_sizes(const om_model *model, int32_t index, int32_t batch, int64_t *dims) {
    const om_model_info *info = om_model_describe(model);
    const om_port_info *port = om_model_input(model, index);
    for (int axis = 0; axis < port->rank; axis++) {
        int64_t side = settings.size ? settings.size : USUAL_SIZE;
        bool is_channel = port->rank >= 4 && axis == 1 && port->dims[port->rank - 1] < 0;
        int64_t open = axis == 0 ? batch : is_channel ? USUAL_CHANNELS : side;
        dims[axis] = port->dims[axis] < 0 || (axis == 0 && info->classes) ? open : port->dims[axis];
    }
    if (info->channels) {
        int rows = port->dims[1] == info->channels ? 2 : 1;
        dims[rows] = info->height;
        dims[rows + 1] = info->width;
    }
}

void fill_uniform(om_tensor *tensor, uint64_t seed, double low, double high) {
    unsigned short state[3] = {(unsigned short)seed, (unsigned short)(seed >> 16),
                               (unsigned short)((seed >> 32) ^ (seed >> 48))};
    om_dtype dtype = om_tensor_dtype(tensor);
    void *data = om_tensor_data(tensor);
    for (size_t i = 0, count = om_tensor_count(tensor); i < count; i++) {
        double draw = low + (high - low) * erand48(state);
        if (dtype == OM_F32) {
            ((float *)data)[i] = (float)draw;
        } else if (dtype == OM_I64) {
            ((int64_t *)data)[i] = (int64_t)draw;
        } else {
            ((uint8_t *)data)[i] = (uint8_t)draw;
        }
    }
}

static void place_photo(om_tensor *batch, size_t index, const om_tensor *photo) {
    size_t count = om_tensor_count(photo);
    size_t channels = (size_t)om_tensor_dims(photo)[1];
    size_t pixels = count / channels;
    bool channels_last = om_tensor_dims(batch)[1] != om_tensor_dims(photo)[1];
    const float *from = om_tensor_data(photo);
    float *to = (float *)om_tensor_data(batch) + index * count;
    for (size_t i = 0; i < count; i++) {
        to[channels_last ? i % pixels * channels + i / pixels : i] = from[i];
    }
}

int fill_with_photos(om_tensor *batch, const om_model *model, const text_list *files) {
    size_t images = (size_t)om_tensor_dims(batch)[0];
    int status = STATUS_OK;
    for (size_t file = 0; status == STATUS_OK && file < files->count; file++) {
        om_tensor *photo = NULL;
        status = exit_status(om_model_preprocess(model, files->items[file], &photo));
        for (size_t i = file; status == STATUS_OK && i < images; i += files->count) {
            place_photo(batch, i, photo);
        }
        om_tensor_release(photo);
    }
    return status;
}
