#include "tasks/quantize/names.h"

#include "core/error.h"
#include "tasks/quantize/draft.h"

#include <fnmatch.h>
#include <stdio.h>
#include <string.h>

/* Between a module and its parts: PyTorch's, and those of ONNX's and Keras's nodes. */
#define SEPARATORS "./:"

bool om_can_be_chosen(const om_qlayer *layer) {
    return layer->kind != OM_QINPUT && !om_layer_only_moves(layer);
}

/* The layer's name, or that of a module that it is in. */
static bool matches(const om_qlayer *layer, const char *glob) {
    char name[sizeof layer->name];
    memcpy(name, layer->name, sizeof name);
    while (fnmatch(glob, name, 0) != 0) {
        size_t length = strlen(name);
        while (length > 0 && !strchr(SEPARATORS, name[--length])) {
        }
        if (length == 0) {
            return false;
        }
        name[length] = '\0';
    }
    return om_can_be_chosen(layer);
}

static bool is_named(const om_qlayer *layer, const char *const *globs) {
    bool named = false;
    for (; globs && *globs; globs++) {
        named = named || matches(layer, *globs);
    }
    return named;
}

/* Lists what comes next in the names that start as glob's first length bytes do. */
static bool list_parts(const om_qnet *net, const char *glob, size_t length, char *list,
                       size_t room) {
    list[0] = '\0';
    for (int32_t i = 0; i < net->count; i++) {
        const om_qlayer *layer = &net->layers[i];
        if (om_can_be_chosen(layer) && strncmp(layer->name, glob, length) == 0) {
            char part[sizeof layer->name + 2];
            (void)snprintf(part, sizeof part, " %.*s,",
                           (int)(length + strcspn(layer->name + length, ".")), layer->name);
            size_t used = strlen(list);
            if (!strstr(list, part) && used + strlen(part) < room) {
                memcpy(list + used, part, strlen(part) + 1);
            }
        }
    }
    return list[0] != '\0';
}

/* Offers the parts of the innermost module that glob does name. */
static om_status refuse(const om_qnet *net, const char *glob) {
    char list[OM_MESSAGE_BYTES / 2];
    for (size_t length = strlen(glob);; length--) {
        bool whole = length == 0 || glob[length - 1] == '.';
        if ((whole && list_parts(net, glob, length, list, sizeof list)) || length == 0) {
            break;
        }
    }
    return OM_FAIL(OM_ERROR_ARGUMENT,
                   "%.200s matches no layer with a precision of its own: try%s or a glob; batch "
                   "norms, activations and max pooling go with the layers beside them",
                   glob, list);
}

static om_status check_list(const om_qnet *net, const char *const *globs) {
    for (; globs && *globs; globs++) {
        bool found = false;
        for (int32_t i = 0; i < net->count; i++) {
            found = found || matches(&net->layers[i], *globs);
        }
        OM_TRY(found ? OM_OK : refuse(net, *globs));
    }
    return OM_OK;
}

om_status om_check_globs(const om_qnet *net, const om_quantize_options *options) {
    OM_TRY(check_list(net, options->keep_float));
    return check_list(net, options->force_int8);
}

bool om_is_forced_to_int8(const om_qlayer *layer, const om_quantize_options *options) {
    return is_named(layer, options->force_int8);
}

bool om_is_kept_in_float(const om_qlayer *layer, const om_quantize_options *options) {
    return is_named(layer, options->keep_float) && !om_is_forced_to_int8(layer, options);
}
