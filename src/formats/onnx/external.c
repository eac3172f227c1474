#include "formats/onnx/external.h"

#include "core/error.h"
#include "core/mapping.h"
#include "core/path.h"
#include "core/text.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

typedef struct reading {
    om_onnx_document *document;
    const char *model;
} reading;

static const char *setting(const Onnx__TensorProto *tensor, const char *key) {
    for (size_t i = 0; i < tensor->n_external_data; i++) {
        const Onnx__StringStringEntryProto *entry = tensor->external_data[i];
        if (entry->key && strcmp(entry->key, key) == 0) {
            return entry->value;
        }
    }
    return NULL;
}

static om_status read_size(const Onnx__TensorProto *tensor, const char *key, size_t *size) {
    const char *text = setting(tensor, key);
    if (text) {
        char *end = NULL;
        errno = 0;
        *size = strtoull(text, &end, 10);
        if (*text < '0' || *text > '9' || *end || errno) {
            return OM_FAIL(OM_ERROR_FORMAT, "its %s, '%.40s', is not a number of bytes", key, text);
        }
    }
    return OM_OK;
}

static om_status beside(const char *file, const char *name, om_path *path) {
    return om_path_format(path, "%.*s%s", (int)(om_base_name(file) - file), file, name);
}

/* real has no links in it. */
static bool is_in_folder_of(const char *file, const char *real) {
    om_path folder;
    om_path home;
    if (beside(file, ".", &folder) != OM_OK || !realpath(folder.text, home.text)) {
        return false;
    }
    size_t length = strcmp(home.text, "/") == 0 ? 0 : strlen(home.text);
    return strncmp(real, home.text, length) == 0 && real[length] == '/';
}

/* Links are followed before the check, so none can lead outside either. In the hub's cache the
 * model is itself a link, into the same folder as its data. */
static om_status locate(const char *model, const char *location, om_path *path) {
    om_path joined;
    om_path target;
    OM_TRY(beside(model, location, &joined));
    bool climbs = location[0] == '/' || om_starts_with(location, "../") || strstr(location, "/../");
    if (!climbs && (!realpath(model, target.text) || !realpath(joined.text, path->text))) {
        return OM_FAIL(OM_ERROR_IO, "%m; it must lie beside the model");
    }
    return !climbs &&
                   (is_in_folder_of(model, path->text) || is_in_folder_of(target.text, path->text))
               ? OM_OK
               : OM_FAIL(OM_ERROR_FORMAT, "that path, or a link on it, leaves the model's folder");
}

static om_status copy_range(const reading *own, const om_mapping *file, Onnx__TensorProto *tensor) {
    size_t offset = 0;
    OM_TRY(read_size(tensor, "offset", &offset));
    size_t length = offset < file->size ? file->size - offset : 0;
    OM_TRY(read_size(tensor, "length", &length));
    if (offset > file->size || length > file->size - offset) {
        return OM_FAIL(OM_ERROR_FORMAT, "it has %zu bytes, too few for %zu at offset %zu",
                       file->size, length, offset);
    }
    own->document->external_bytes += (int64_t)length;
    tensor->raw_data = (ProtobufCBinaryData){length, om_onnx_alloc(own->document, length, 1)};
    if (tensor->raw_data.data && length) {
        memcpy(tensor->raw_data.data, file->bytes + offset, length);
    }
    tensor->has_raw_data = true;
    tensor->has_data_location = false;
    tensor->data_location = ONNX__TENSOR_PROTO__DATA_LOCATION__DEFAULT;
    tensor->n_external_data = 0;
    return own->document->status;
}

static om_status read_file(const reading *own, const char *location, Onnx__TensorProto *tensor) {
    om_path path;
    OM_TRY(locate(own->model, location, &path));
    om_mapping *file = NULL;
    OM_TRY(om_mapping_open(path.text, &file));
    om_status status = copy_range(own, file, tensor);
    om_mapping_release(file);
    return status;
}

static om_status read_tensor(const reading *own, Onnx__TensorProto *tensor) {
    if (!tensor || tensor->data_location != ONNX__TENSOR_PROTO__DATA_LOCATION__EXTERNAL) {
        return OM_OK;
    }
    const char *location = setting(tensor, "location");
    om_status status = location && *location && own->model
                           ? om_blame(read_file(own, location, tensor), location)
                           : OM_FAIL(OM_ERROR_FORMAT, "it has no location");
    if (status != OM_OK) {
        om_set_error("the external data of '%.200s': %s", tensor->name ? tensor->name : "",
                     om_last_error());
    }
    return status;
}

// NOLINTNEXTLINE(misc-no-recursion): unpacking has bounded the nesting.
static om_status read_graph(const reading *own, const Onnx__GraphProto *graph) {
    for (size_t i = 0; i < graph->n_initializer; i++) {
        OM_TRY(read_tensor(own, graph->initializer[i]));
    }
    for (size_t i = 0; i < graph->n_node; i++) {
        for (size_t j = 0; j < graph->node[i]->n_attribute; j++) {
            const Onnx__AttributeProto *attribute = graph->node[i]->attribute[j];
            OM_TRY(read_tensor(own, attribute->t));
            OM_TRY(attribute->g ? read_graph(own, attribute->g) : OM_OK);
        }
    }
    return OM_OK;
}

om_status om_onnx_read_external_data(om_onnx_document *document, const char *model) {
    return read_graph(&(reading){document, model}, document->model->graph);
}
