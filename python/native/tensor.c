/* The base of om.Tensor: its shape, its buffer and its arithmetic. */
#include "session.h"

PyTypeObject *py_tensor_type;

static const struct {
    const char *format;
    Py_ssize_t bytes;
} elements[] = {
    [OM_F32] = {"f", 4}, [OM_F64] = {"d", 8}, [OM_I64] = {"l", 8},
    [OM_I8] = {"b", 1},  [OM_U8] = {"B", 1},
};

static PyObject *wrap_as(PyTypeObject *type, om_tensor *tensor, bool read_only) {
    py_tensor *self = py_new(type);
    if (!self) {
        om_tensor_release(tensor);
        return NULL;
    }
    self->tensor = tensor;
    self->is_parameter = type != py_ommat.tensor && PyType_IsSubtype(type, py_ommat.parameter);
    self->read_only = read_only || self->is_parameter;
    return (PyObject *)self;
}

PyObject *py_wrap(om_tensor *tensor) {
    return wrap_as(py_ommat.tensor, tensor, false);
}

PyObject *py_wrap_parameter(om_tensor *tensor) {
    return wrap_as(py_ommat.parameter, om_tensor_retain(tensor), true);
}

PyObject *py_wrap_all(om_tensor **tensors, Py_ssize_t count) {
    PyObject *list = PyErr_Occurred() ? NULL : PyList_New(count);
    for (Py_ssize_t i = 0; i < count; i++) {
        PyObject *item = list ? py_wrap(om_tensor_retain(tensors[i])) : NULL;
        om_tensor_release(tensors[i]);
        if (!item || PyList_SetItem(list, i, item) != 0) {
            Py_CLEAR(list);
        }
    }
    return list;
}

static PyObject *borrow_as(PyTypeObject *type, PyObject *object) {
    bool read_only = false;
    om_tensor *tensor = py_borrow(object, &read_only);
    if (!tensor && !PyErr_Occurred()) {
        PyObject *array = PyObject_CallFunctionObjArgs(py_ommat.to_array, object, NULL);
        tensor = array ? py_borrow(array, &read_only) : NULL;
        Py_XDECREF(array);
    }
    if (!tensor && !PyErr_Occurred()) {
        PyErr_Format(PyExc_TypeError, "no tensor can be made of %R", Py_TYPE(object));
    }
    return tensor ? wrap_as(type, tensor, read_only) : NULL;
}

py_tensor *py_as_tensor(PyObject *object) {
    bool is_one = Py_IS_TYPE(object, py_ommat.tensor) || PyObject_TypeCheck(object, py_tensor_type);
    return (py_tensor *)(is_one ? Py_NewRef(object) : borrow_as(py_ommat.tensor, object));
}

PyObject *py_as_tensors(PyObject *sequence) {
    PyObject *given = PySequence_Tuple(sequence);
    PyObject *tensors = given ? PyTuple_New(PyTuple_Size(given)) : NULL;
    for (Py_ssize_t i = 0; tensors && i < PyTuple_Size(given); i++) {
        py_tensor *item = py_as_tensor(PyTuple_GetItem(given, i));
        if (!item || PyTuple_SetItem(tensors, i, (PyObject *)item) != 0) {
            Py_CLEAR(tensors);
        }
    }
    Py_XDECREF(given);
    return tensors;
}

static bool has_contents(const py_tensor *self) {
    return self->tensor ||
           py_ok_or(OM_ERROR_ARGUMENT, "a traced tensor has no contents: return it from the "
                                       "compiled function, and read the result");
}

om_tensor **py_contents(PyObject *tensors, Py_ssize_t spare) {
    om_tensor **all = tensors ? py_array(PyTuple_Size(tensors) + spare, sizeof(om_tensor *)) : NULL;
    for (Py_ssize_t i = 0; all && i < PyTuple_Size(tensors); i++) {
        const py_tensor *item = (py_tensor *)PyTuple_GetItem(tensors, i);
        if (!has_contents(item) ||
            !py_ok_or(item->link ? OM_ERROR_ARGUMENT : OM_OK, PY_OF_ANOTHER_THREAD)) {
            PyMem_Free((void *)all);
            return NULL;
        }
        all[i] = item->tensor;
    }
    return all;
}

static PyObject *tensor_new(PyTypeObject *type, PyObject *args, PyObject *keywords) {
    PyObject *source = NULL;
    if (!PyArg_ParseTupleAndKeywords(args, keywords, "O", (char *[]){"data", NULL}, &source)) {
        return NULL;
    }
    return borrow_as(type, source);
}

static void tensor_dealloc(py_tensor *self) {
    py_unlink(self);
    om_tensor_release(self->tensor);
    py_free(self);
    py_end_loans();
}

static bool has_shape(const py_tensor *self) {
    return self->link || has_contents(self);
}

static PyObject *get_shape(py_tensor *self, void *unused) {
    (void)unused;
    if (!has_shape(self)) {
        return NULL;
    }
    int rank = self->tensor ? om_tensor_rank(self->tensor) : om_value_rank(self->link->value);
    PyObject *shape = PyTuple_New(rank);
    if (shape && !has_shape(self)) { /* A collection may have let the trace's thread end it. */
        Py_CLEAR(shape);
    }
    for (int axis = 0; shape && axis < rank; axis++) {
        const int64_t *dims =
            self->tensor ? om_tensor_dims(self->tensor) : om_value_dims(self->link->value);
        PyObject *length = PyLong_FromLongLong(dims[axis]);
        if (!length || PyTuple_SetItem(shape, axis, length) != 0) {
            Py_CLEAR(shape);
        }
    }
    return shape;
}

static PyObject *get_dtype(py_tensor *self, void *unused) {
    (void)unused;
    if (!has_shape(self)) {
        return NULL;
    }
    return PyLong_FromLong(self->tensor ? om_tensor_dtype(self->tensor)
                                        : om_value_dtype(self->link->value));
}

static PyObject *get_is_traced(py_tensor *self, void *unused) {
    (void)unused;
    return PyBool_FromLong(!self->tensor);
}

static PyObject *get_is_linked(py_tensor *self, void *unused) {
    (void)unused;
    return PyBool_FromLong(self->link != NULL);
}

static PyObject *unlinked(py_tensor *self, PyObject *unused) {
    (void)unused;
    const py_session *session = self->is_parameter ? py_current() : NULL;
    om_status status = session && session->is_tracing ? OM_ERROR_ARGUMENT : OM_OK;
    return py_ok_or(status, "a trace would see a parameter's numbers only once: use ops on it, or "
                            "read it outside the compiled function") &&
                   has_contents(self)
               ? wrap_as(py_ommat.tensor, om_tensor_retain(self->tensor), self->read_only)
               : NULL;
}

static const char *objection_to(const py_tensor *self, const Py_buffer *view, int flags) {
    bool wants_rows = (flags & PyBUF_STRIDES) != PyBUF_STRIDES ||
                      (flags & PyBUF_C_CONTIGUOUS) == PyBUF_C_CONTIGUOUS ||
                      (flags & PyBUF_ANY_CONTIGUOUS) == PyBUF_ANY_CONTIGUOUS;
    bool wants_columns = (flags & PyBUF_F_CONTIGUOUS) == PyBUF_F_CONTIGUOUS;
    const py_session *session = self->is_parameter ? py_current() : NULL;
    if (self->link || (session && session->linking)) {
        return "no derivative passes through an array: use ommat's ops, or detach() the tensor";
    }
    if (self->read_only && flags & PyBUF_WRITABLE) {
        return "the tensor is read-only";
    }
    bool in_order = (!wants_rows || PyBuffer_IsContiguous(view, 'C')) &&
                    (!wants_columns || PyBuffer_IsContiguous(view, 'F'));
    return in_order ? NULL : "the tensor's elements are in another order";
}

static int get_buffer(py_tensor *self, Py_buffer *view, int flags) {
    static const int channels_last[] = {0, 2, 3, 1};
    view->obj = NULL;
    int rank = self->tensor ? om_tensor_rank(self->tensor) : 0;
    Py_ssize_t *shape = has_contents(self) ? py_array(2L * rank, sizeof *shape) : NULL;
    if (!shape) {
        return -1;
    }
    om_dtype dtype = om_tensor_dtype(self->tensor);
    *view = (Py_buffer){.buf = om_tensor_data(self->tensor),
                        .len = elements[dtype].bytes,
                        .itemsize = elements[dtype].bytes,
                        .readonly = self->read_only,
                        .ndim = rank,
                        .format = flags & PyBUF_FORMAT ? (char *)elements[dtype].format : NULL,
                        .shape = shape,
                        .strides = shape + rank,
                        .internal = shape};
    for (int i = rank - 1; i >= 0; i--) {
        int axis = om_tensor_layout(self->tensor) == OM_NHWC && i < 4 ? channels_last[i] : i;
        shape[axis] = om_tensor_dims(self->tensor)[axis];
        view->strides[axis] = view->len;
        view->len *= shape[axis];
    }
    const char *objection = objection_to(self, view, flags);
    if (objection) {
        PyErr_SetString(PyExc_BufferError, objection);
        PyMem_Free(shape);
        return -1;
    }
    view->strides = rank && (flags & PyBUF_STRIDES) == PyBUF_STRIDES ? view->strides : NULL;
    view->shape = rank && flags & PyBUF_ND ? shape : NULL;
    view->ndim = flags & PyBUF_ND ? rank : 1;
    view->obj = Py_NewRef((PyObject *)self);
    return 0;
}

static void release_buffer(PyObject *self, Py_buffer *view) {
    (void)self;
    PyMem_Free(view->internal);
}

#define OPERATOR(name, op)                                                                         \
    static PyObject *name(PyObject *a, PyObject *b) {                                              \
        return py_apply_binary(op, a, b);                                                          \
    }
OPERATOR(add, om_add)
OPERATOR(subtract, om_sub)
OPERATOR(multiply, om_mul)
OPERATOR(divide, om_div)
OPERATOR(matrix_multiply, om_matmul)

bool py_add_tensor(PyObject *module) {
    static PyGetSetDef attributes[] = {
        {"shape", (getter)get_shape, NULL, "The length of each axis.", NULL},
        {"_dtype", (getter)get_dtype, NULL, NULL, NULL},
        {"_is_traced", (getter)get_is_traced, NULL, NULL, NULL},
        {"_is_linked", (getter)get_is_linked, NULL, NULL, NULL},
        {0},
    };
    static PyMethodDef methods[] = {{"_unlinked", PY_METHOD(unlinked), METH_NOARGS, NULL},
                                    {"reshape", py_reshape, METH_VARARGS,
                                     "reshape($self, /, *shape)\n--\n\nOne length may be -1."},
                                    {0}};
    PyType_Slot slots[] = {
        {Py_tp_new, tensor_new},
        {Py_tp_dealloc, tensor_dealloc},
        {Py_tp_getset, attributes},
        {Py_tp_methods, methods},
        {Py_bf_getbuffer, get_buffer},
        {Py_bf_releasebuffer, release_buffer},
        {Py_nb_add, add},
        {Py_nb_subtract, subtract},
        {Py_nb_multiply, multiply},
        {Py_nb_true_divide, divide},
        {Py_nb_matrix_multiply, matrix_multiply},
        {0},
    };
    py_tensor_type = py_add_type(module, "ommat._core.TensorBase", sizeof(py_tensor), slots);
    return py_tensor_type;
}
