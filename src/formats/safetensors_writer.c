#include "formats/safetensors_writer.h"

#include "core/arithmetic.h"
#include "core/memory.h"
#include "core/names.h"
#include "formats/json_writer.h"
#include "formats/safetensors.h"

/* Wider elements go first, so that all are aligned without the holes that the format forbids. */
static const om_dtype order_of_types[] = {OM_I64, OM_F64, OM_F32, OM_I8, OM_U8};

om_status om_tensor_list_add(om_tensor_list *list, const char *prefix, const char *name,
                             const om_tensor *tensor) {
    struct om_listed_tensor *items = om_with_room(list->items, list->count, sizeof *items);
    if (!items) {
        return OM_ERROR_MEMORY;
    }
    list->items = items;
    items[list->count] = (struct om_listed_tensor){om_string_format("%s%s", prefix, name), tensor};
    return items[list->count++].name ? OM_OK : OM_ERROR_MEMORY;
}

void om_tensor_list_free(om_tensor_list *list) {
    for (int i = 0; i < list->count; i++) {
        om_free(list->items[i].name);
    }
    om_free(list->items);
    *list = (om_tensor_list){0};
}

static om_status add_entry(json_t *header, const struct om_listed_tensor *item, size_t *offset) {
    if (!om_is_utf8(item->name) || json_object_get(header, item->name)) {
        return OM_FAIL(OM_ERROR_ARGUMENT, "the tensor name %s is taken, or is not UTF-8",
                       item->name);
    }
    const om_tensor *tensor = item->tensor;
    json_t *shape = json_array();
    for (int axis = 0; axis < tensor->shape.rank; axis++) {
        om_json_append(&shape, json_integer(tensor->shape.dims[axis]));
    }
    json_int_t begin = (json_int_t)*offset;
    *offset += om_tensor_bytes(tensor);
    return om_json_set(header, item->name,
                       json_pack("{ss so s[II]}", "dtype", om_stored_type_name(tensor->dtype),
                                 "shape", shape, "data_offsets", begin, (json_int_t)*offset));
}

static om_status fill_header(const om_tensor_list *list, json_t *metadata, json_t *header) {
    if (metadata) {
        OM_TRY(om_json_set(header, "__metadata__", json_incref(metadata)));
    }
    size_t offset = 0;
    for (size_t type = 0; type < OM_COUNT(order_of_types); type++) {
        for (int i = 0; i < list->count; i++) {
            if (list->items[i].tensor->dtype == order_of_types[type]) {
                OM_TRY(add_entry(header, &list->items[i], &offset));
            }
        }
    }
    return OM_OK;
}

static om_status write_header(const json_t *header, FILE *stream) {
    char *text = NULL;
    OM_TRY(om_json_text(header, JSON_COMPACT, &text));
    uint64_t padded = om_align(strlen(text), sizeof padded);
    if (padded <= OM_MAX_HEADER_BYTES) {
        (void)fwrite(&padded, sizeof padded, 1, stream);
        (void)fprintf(stream, "%-*s", (int)padded, text);
    }
    om_free(text);
    return padded <= OM_MAX_HEADER_BYTES
               ? OM_OK
               : OM_FAIL(OM_ERROR_LIMIT, "the safetensors header is past the limit of 100 MB");
}

om_status om_safetensors_write(const om_tensor_list *list, json_t *metadata, FILE *stream) {
    if (list->count >= OM_MAX_STORED_TENSORS) {
        return OM_FAIL(OM_ERROR_LIMIT, "%d tensors is past the limit of %d", list->count,
                       OM_MAX_STORED_TENSORS - 1);
    }
    json_t *header = json_object();
    om_status status = header ? fill_header(list, metadata, header) : om_json_made(header);
    if (status == OM_OK) {
        status = write_header(header, stream);
    }
    json_decref(header);
    for (size_t type = 0; status == OM_OK && type < OM_COUNT(order_of_types); type++) {
        for (int i = 0; i < list->count && !ferror(stream); i++) {
            const om_tensor *tensor = list->items[i].tensor;
            if (tensor->dtype == order_of_types[type] && om_tensor_bytes(tensor) > 0) {
                (void)fwrite(tensor->data, 1, om_tensor_bytes(tensor), stream);
            }
        }
    }
    return status;
}
