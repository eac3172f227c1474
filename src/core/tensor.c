#include "core/tensor.h"

#include "core/error.h"
#include "core/memory.h"
#include "core/options.h"

OM_ENDS_WITH(om_tensor_options, owner);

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

int om_axis_in_memory(om_layout layout, int position) {
    static const int channels_last[] = {OM_N, OM_H, OM_W, OM_C};
    return layout == OM_NHWC && position <= OM_W ? channels_last[position] : position;
}

void om_layout_strides(const om_shape *shape, om_layout layout, int64_t *strides) {
    int64_t stride = 1;
    for (int i = shape->rank - 1; i >= 0; i--) {
        int axis = om_axis_in_memory(layout, i);
        strides[axis] = stride;
        stride *= shape->dims[axis];
    }
}

bool om_layout_matters(const om_shape *shape) {
    return shape->rank == 4 && shape->dims[OM_C] > 1 && shape->dims[OM_H] * shape->dims[OM_W] > 1;
}

void om_tensor_renew(om_tensor *tensor) {
    static atomic_uint_fast64_t next_id = 1;
    tensor->id = atomic_fetch_add(&next_id, 1);
}

static om_status make(const om_shape *shape, om_dtype dtype, om_layout layout, void *data,
                      om_recycler *recycler, om_tensor **tensor) {
    *tensor = NULL;
    OM_TRY(om_shape_check(shape));
    OM_TRY(om_layout_check(shape, layout));
    om_tensor *made = om_alloc(1, sizeof *made);
    if (!made) {
        return OM_ERROR_MEMORY;
    }
    made->shape = *shape;
    made->dtype = dtype;
    made->layout = layout;
    made->owns_data = !data;
    made->recycler = recycler;
    made->data = data       ? data
                 : recycler ? om_recycler_take(recycler, om_tensor_bytes(made))
                            : om_buffer_alloc(om_tensor_bytes(made));
    if (!made->data) {
        om_free(made);
        return OM_ERROR_MEMORY;
    }
    om_tensor_renew(made);
    atomic_init(&made->references, 1);
    *tensor = made;
    return OM_OK;
}

om_status om_tensor_new(const om_shape *shape, om_layout layout, om_tensor **tensor) {
    return make(shape, OM_F32, layout, NULL, NULL, tensor);
}

om_status om_tensor_new_typed(const om_shape *shape, om_dtype dtype, om_layout layout,
                              om_tensor **tensor) {
    return make(shape, dtype, layout, NULL, NULL, tensor);
}

om_status om_tensor_recycled(om_recycler *recycler, const om_shape *shape, om_dtype dtype,
                             om_layout layout, om_tensor **tensor) {
    return make(shape, dtype, layout, NULL, recycler, tensor);
}

om_status om_tensor_in_mapping(const om_shape *shape, om_dtype dtype, om_mapping *mapping,
                               size_t offset, om_tensor **tensor) {
    OM_TRY(make(shape, dtype, OM_NCHW, (void *)(mapping->bytes + offset), NULL, tensor));
    (*tensor)->mapping = om_mapping_retain(mapping);
    return OM_OK;
}

om_status om_tensor_rows(om_tensor *whole, int64_t first, int64_t count, om_tensor **rows) {
    om_shape shape = whole->shape;
    size_t offset = om_tensor_bytes(whole) / (size_t)shape.dims[0] * (size_t)first;
    shape.dims[0] = count;
    OM_TRY(make(&shape, whole->dtype, whole->layout, (char *)whole->data + offset, NULL, rows));
    (*rows)->whole = om_tensor_retain(whole);
    /* whole lets go of its file when it is made writable. */
    (*rows)->mapping = whole->mapping ? om_mapping_retain(whole->mapping) : NULL;
    return OM_OK;
}

om_status om_tensor_make_writable(om_tensor *tensor) {
    if (tensor->mapping) {
        void *copy = om_buffer_alloc(om_tensor_bytes(tensor));
        if (!copy) {
            return OM_ERROR_MEMORY;
        }
        tensor->data = memcpy(copy, tensor->data, om_tensor_bytes(tensor));
        tensor->owns_data = true;
        om_mapping_release(tensor->mapping);
        tensor->mapping = NULL;
    }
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
    if (!om_dtype_is_known(read.dtype)) {
        return OM_FAIL(OM_ERROR_UNSUPPORTED, "unknown element type %d", (int)read.dtype);
    }
    if ((uintptr_t)read.data % om_dtype_bytes(read.dtype)) {
        return OM_FAIL(OM_ERROR_ARGUMENT, "tensor data must be aligned to its element's size");
    }
    om_shape shape;
    OM_TRY(om_shape_from(rank, dims, &shape));
    OM_TRY(make(&shape, read.dtype, read.layout, read.data, NULL, tensor));
    (*tensor)->release = read.release;
    (*tensor)->owner = read.owner;
    return OM_OK;
}

om_tensor *om_tensor_retain(om_tensor *tensor) {
    if (tensor) {
        atomic_fetch_add(&tensor->references, 1);
    }
    return tensor;
}

void om_tensor_release(om_tensor *tensor) {
    while (tensor && atomic_fetch_sub(&tensor->references, 1) == 1) {
        om_tensor *whole = tensor->whole;
        if (tensor->recycler) {
            om_recycler_give(tensor->recycler, tensor->data, om_tensor_bytes(tensor));
        } else if (tensor->owns_data) {
            om_buffer_free(tensor->data, om_tensor_bytes(tensor));
        }
        if (tensor->release) {
            tensor->release(tensor->owner);
        }
        om_mapping_release(tensor->mapping);
        om_free(tensor);
        tensor = whole;
    }
}

size_t om_tensor_bytes(const om_tensor *tensor) {
    return om_tensor_count(tensor) * om_dtype_bytes(tensor->dtype);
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
