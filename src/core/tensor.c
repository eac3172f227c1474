#include "core/tensor.h"

#include "core/error.h"
#include "core/memory.h"
#include "core/options.h"

om_status om_layout_check(const om_shape *shape, om_layout layout) {
    if (layout != OM_NCHW && layout != OM_NHWC) {
        return OM_FAIL(OM_ERROR_ARGUMENT, "unknown layout %d", (int)layout);
    }
    if (layout == OM_NHWC && shape->rank != 4) {
        return OM_FAIL(OM_ERROR_ARGUMENT, "NHWC needs four dimensions, not %s",
                       om_shape_format(shape).text);
    }
    return OM_OK;
}

static om_status make(const om_shape *shape, om_layout layout, void *data, om_tensor **tensor) {
    static atomic_uint_fast64_t next_id = 1;
    *tensor = NULL;
    OM_TRY(om_shape_check(shape));
    OM_TRY(om_layout_check(shape, layout));
    om_tensor *made = om_alloc(1, sizeof *made);
    if (!made) {
        return OM_ERROR_MEMORY;
    }
    made->shape = *shape;
    made->layout = layout;
    made->id = atomic_fetch_add(&next_id, 1);
    made->owns_data = !data;
    made->data = data ? data : om_buffer_alloc(om_tensor_bytes(made));
    if (!made->data) {
        om_free(made);
        return OM_ERROR_MEMORY;
    }
    atomic_init(&made->references, 1);
    *tensor = made;
    return OM_OK;
}

om_status om_tensor_new(const om_shape *shape, om_layout layout, om_tensor **tensor) {
    return make(shape, layout, NULL, tensor);
}

om_status om_tensor_in_mapping(const om_shape *shape, om_mapping *mapping, size_t offset,
                               om_tensor **tensor) {
    OM_TRY(make(shape, OM_NCHW, (void *)(mapping->bytes + offset), tensor));
    (*tensor)->mapping = om_mapping_retain(mapping);
    return OM_OK;
}

om_status om_tensor_create(int rank, const int64_t *dims, const om_tensor_options *options,
                           om_tensor **tensor) {
    if (!tensor) {
        return OM_FAIL(OM_ERROR_ARGUMENT, "om_tensor_create: tensor is NULL");
    }
    *tensor = NULL;
    om_tensor_options read;
    OM_TRY(om_options_read(&read, sizeof read, options));
    if (read.dtype != OM_F32) {
        return OM_FAIL(OM_ERROR_UNSUPPORTED, "unknown element type %d", (int)read.dtype);
    }
    if ((uintptr_t)read.data % sizeof(float)) {
        return OM_FAIL(OM_ERROR_ARGUMENT, "tensor data must be aligned to its element's size");
    }
    om_shape shape;
    OM_TRY(om_shape_from(rank, dims, &shape));
    return make(&shape, read.layout, read.data, tensor);
}

om_tensor *om_tensor_retain(om_tensor *tensor) {
    atomic_fetch_add(&tensor->references, 1);
    return tensor;
}

void om_tensor_release(om_tensor *tensor) {
    if (tensor && atomic_fetch_sub(&tensor->references, 1) == 1) {
        if (tensor->owns_data) {
            om_buffer_free(tensor->data, om_tensor_bytes(tensor));
        }
        om_mapping_release(tensor->mapping);
        om_free(tensor);
    }
}

size_t om_tensor_bytes(const om_tensor *tensor) {
    return om_tensor_count(tensor) * sizeof(float);
}

int om_tensor_rank(const om_tensor *tensor) {
    return tensor->shape.rank;
}

const int64_t *om_tensor_dims(const om_tensor *tensor) {
    return tensor->shape.dims;
}

size_t om_tensor_count(const om_tensor *tensor) {
    return (size_t)om_shape_count(&tensor->shape);
}

om_dtype om_tensor_dtype(const om_tensor *tensor) {
    return tensor->dtype;
}

om_layout om_tensor_layout(const om_tensor *tensor) {
    return tensor->layout;
}

void *om_tensor_data(const om_tensor *tensor) {
    return tensor->data;
}
