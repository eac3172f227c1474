/* ommat._core, which the package's Python files are written over. */
#include "session.h"

py_package py_ommat;

static PyObject *configure(PyObject *module, PyObject *args) {
    (void)module;
    py_package given;
    if (!PyArg_ParseTuple(args, "O!O!OO!", &PyType_Type, &given.tensor, &PyType_Type,
                          &given.parameter, &given.to_array, &PyTuple_Type, &given.errors)) {
        return NULL;
    }
    Py_INCREF(args); /* For good: objects of an earlier import's classes may live on. */
    py_ommat = given;
    return Py_NewRef(Py_None);
}

static PyObject *version(PyObject *module, PyObject *unused) {
    (void)module, (void)unused;
    return PyUnicode_FromString(om_version());
}

static PyObject *device_name(PyObject *module, PyObject *args) {
    (void)module;
    int index = 0;
    const char *name = NULL;
    if (!PyArg_ParseTuple(args, "i", &index)) {
        return NULL;
    }
    PY_WITHOUT_GIL(name = om_device_name(index));
    return py_string((void *)name);
}

static PyMethodDef functions[] = {
    {"configure", configure, METH_VARARGS, NULL},
    {"version", version, METH_NOARGS, NULL},
    {"device_name", device_name, METH_VARARGS, NULL},
    {"set_device", py_set_device, METH_O, NULL},
    {"is_tracing", py_is_tracing, METH_NOARGS, NULL},
    {"is_recording", py_is_recording, METH_NOARGS, NULL},
    {"is_differentiating", py_is_differentiating, METH_NOARGS, NULL},
    {0},
};

/* NOLINTNEXTLINE(misc-use-internal-linkage): Python looks for it by name. */
PyMODINIT_FUNC PyInit__core(void);

PyMODINIT_FUNC PyInit__core(void) {
    static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "ommat._core", .m_size = -1,
                                     .m_methods = functions};
    PyObject *module = PyModule_Create(&definition);
    if (module &&
        !(py_watch_forks() && py_add_tensor(module) && py_add_ops(module) &&
          py_add_derivatives(module) && py_add_function(module) && py_add_modules(module) &&
          py_add_optimizer(module) && py_add_model(module) && py_add_dataset(module) &&
          py_add_group(module) && py_add_tasks(module) && py_add_pipeline(module))) {
        Py_CLEAR(module);
    }
    return module;
}
