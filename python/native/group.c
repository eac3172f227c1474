/* The one group of a process. */
#include "binding.h"

om_group *py_group;
long long py_group_calls;

static PyObject *join(PyObject *module, PyObject *unused) {
    (void)module, (void)unused;
    om_group *joined = NULL;
    om_status status = OM_OK;
    PY_WITHOUT_GIL(status = om_group_join(NULL, &joined));
    if (!py_ok(status)) {
        return NULL;
    }
    py_group = joined;
    const om_group_info *info = om_group_describe(joined);
    return Py_BuildValue("iii", info->rank, info->ranks, info->threads);
}

static PyObject *group_calls(PyObject *module, PyObject *unused) {
    (void)module, (void)unused;
    return PyLong_FromLongLong(py_group_calls);
}

static PyObject *fail(PyObject *module, PyObject *reason) {
    (void)module;
    const char *message = NULL;
    if (!py_text(reason, (void *)&message)) {
        return NULL;
    }
    om_group_fail(py_group, message);
    return Py_NewRef(Py_None);
}

static PyObject *leave(PyObject *module, PyObject *reason) {
    (void)module;
    const char *failure = NULL;
    om_status status = OM_OK;
    if (py_text(reason, (void *)&failure)) {
        PY_WITHOUT_GIL(status = om_group_leave(py_group, failure));
    }
    return py_ok(status) ? Py_NewRef(Py_None) : NULL;
}

bool py_add_group(PyObject *module) {
    static PyMethodDef functions[] = {{"join", join, METH_NOARGS, NULL},
                                      {"group_calls", group_calls, METH_NOARGS, NULL},
                                      {"fail", fail, METH_O, NULL},
                                      {"leave", leave, METH_O, NULL},
                                      {0}};
    return PyModule_AddFunctions(module, functions) == 0;
}
