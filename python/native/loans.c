/* Tensors over the memory of Python's buffers. */
#include "binding.h"

#include <stdatomic.h>
#include <string.h>

enum { MOST_AXES = 8 };

typedef struct loan {
    Py_buffer view;
    struct loan *next;
} loan;

/* The library lets go in the midst of its work and without the GIL, where no Python code may run.
 */
static _Atomic(loan *) ended;

static void end_loan(void *owner) {
    loan *own = owner;
    own->next = atomic_load(&ended);
    while (!atomic_compare_exchange_weak(&ended, &own->next, own)) {
    }
}

void py_end_loans(void) {
    loan *next = atomic_load(&ended) ? atomic_exchange(&ended, NULL) : NULL;
    while (next) {
        loan *own = next;
        next = own->next;
        PyBuffer_Release(&own->view);
        PyMem_Free(own);
    }
}

static bool find_dtype(const Py_buffer *view, om_dtype *dtype) {
    static const char codes[] = "fdlqbB";
    static const om_dtype dtypes[] = {OM_F32, OM_F64, OM_I64, OM_I64, OM_I8, OM_U8};
    static const Py_ssize_t sizes[] = {4, 8, 8, 8, 1, 1};
    const char *format = view->format;
    const char *code = format && strlen(format) == 1 ? strchr(codes, *format) : NULL;
    *dtype = code ? dtypes[code - codes] : OM_F32;
    return code && view->itemsize == sizes[code - codes] &&
           (uintptr_t)view->buf % (uintptr_t)view->itemsize == 0;
}

static bool is_channels_last(const Py_buffer *view) {
    static const int inside_out[] = {1, 3, 2, 0};
    bool fits = view->ndim == 4 && view->strides;
    Py_ssize_t stride = view->itemsize;
    for (int i = 0; fits && i < 4; i++) {
        fits = view->shape[inside_out[i]] == 1 || view->strides[inside_out[i]] == stride;
        stride *= view->shape[inside_out[i]];
    }
    return fits;
}

om_tensor *py_borrow(PyObject *object, bool *read_only) {
    loan *own = PyObject_CheckBuffer(object) ? py_array(0, sizeof *own) : NULL;
    if (!own || PyObject_GetBuffer(object, &own->view, PyBUF_RECORDS_RO) != 0) {
        PyErr_Clear();
        PyMem_Free(own);
        return NULL;
    }
    const Py_buffer *view = &own->view;
    om_tensor_options options = *OM_TENSOR(.data = view->buf, .release = end_loan, .owner = own);
    options.layout = PyBuffer_IsContiguous(view, 'C') ? OM_NCHW : OM_NHWC;
    om_tensor *tensor = NULL;
    if (find_dtype(view, &options.dtype) && (options.layout == OM_NCHW || is_channels_last(view))) {
        int64_t dims[MOST_AXES] = {0};
        for (int axis = 0; axis < view->ndim && axis < MOST_AXES; axis++) {
            dims[axis] = view->shape[axis];
        }
        py_ok(om_tensor_create(view->ndim, dims, &options, &tensor));
    }
    *read_only = view->readonly;
    if (!tensor) {
        end_loan(own);
        py_end_loans();
    }
    return tensor;
}
