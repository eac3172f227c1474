/* Making types and objects, and converting arguments. */
#include "binding.h"

#include <string.h>

PyTypeObject *py_add_type(PyObject *module, const char *name, size_t bytes, PyType_Slot *slots) {
    PyType_Spec spec = {name, (int)bytes, 0, Py_TPFLAGS_DISALLOW_INSTANTIATION, slots};
    for (; slots->slot; slots++) {
        spec.flags = slots->slot == Py_tp_new ? Py_TPFLAGS_BASETYPE : spec.flags;
    }
    PyTypeObject *type = (PyTypeObject *)PyType_FromSpec(&spec);
    return type && PyModule_AddType(module, type) == 0 ? type : NULL;
}

void *py_new(PyTypeObject *type) {
    return PyType_GenericAlloc(type, 0);
}

void py_free(void *object) {
    PyTypeObject *type = Py_TYPE((PyObject *)object);
    ((freefunc)PyType_GetSlot(type, Py_tp_free))(object);
    Py_DECREF((PyObject *)type);
}

int py_text(PyObject *object, void *text) {
    if (object == Py_None) {
        *(const char **)text = NULL;
        return 1;
    }
    return PyArg_Parse(object, PyBytes_Check(object) ? "y" : "s", text);
}

int py_seed(PyObject *object, void *seed) {
    PyObject *whole = PyNumber_Index(object);
    *(uint64_t *)seed = whole ? PyLong_AsUnsignedLongLong(whole) : 0;
    Py_XDECREF(whole);
    return !PyErr_Occurred();
}

int py_optional_number(PyObject *object, void *optional) {
    py_optional *number = optional;
    number->given = object == Py_None ? NULL : &number->value;
    return !number->given || PyArg_Parse(object, "d", &number->value);
}

int py_device(PyObject *object, void *options) {
    om_device_options *device = options;
    *device = *OM_DEVICE();
    const char *precision = NULL;
    if (!PyArg_Parse(object, "(siz)", &device->device, &device->threads, &precision)) {
        return 0;
    }
    const char *name = "";
    while (precision && name && strcmp(name, precision) != 0) {
        name = om_precision_name(++device->precision);
    }
    if (!name) {
        PyErr_Format(PyTuple_GetItem(py_ommat.errors, OM_ERROR_ARGUMENT),
                     "the precision is f32, bf16, f16 or int8, not \"%s\"", precision);
    }
    return name != NULL;
}

void *py_array(Py_ssize_t count, size_t bytes) {
    void *array = count < 0 ? NULL : PyMem_Calloc((size_t)count + 1, bytes);
    if (!array && !PyErr_Occurred()) {
        PyErr_NoMemory();
    }
    return array;
}

const char **py_texts(PyObject *tuple) {
    Py_ssize_t count = PyTuple_Size(tuple);
    const char **texts = py_array(count, sizeof(char *));
    for (Py_ssize_t i = 0; texts && i < count; i++) {
        if (!py_text(PyTuple_GetItem(tuple, i), (void *)&texts[i])) {
            PyMem_Free((void *)texts);
            return NULL;
        }
    }
    return texts;
}

PyObject *py_string(void *text) {
    return text ? PyUnicode_DecodeUTF8(text, (Py_ssize_t)strlen(text), "surrogateescape")
                : Py_NewRef(Py_None);
}
