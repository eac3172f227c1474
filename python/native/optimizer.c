/* _core.Optimizer, and the files that hold its state and a tree's. */
#include "modules.h"

#include <string.h>

typedef struct py_optimizer {
    PyObject_HEAD om_optimizer *optimizer;
    PyObject *tree;
} py_optimizer;

static PyTypeObject *optimizer_type;

static om_status create(const char *rule, const om_module *module, double rate, PyObject *args,
                        om_optimizer **optimizer) {
    if (strcmp(rule, "sgd") == 0) {
        om_sgd_options o = *OM_SGD();
        return PyArg_ParseTuple(args, "dpdp", &o.weight_decay, &o.spare_biases, &o.momentum,
                                &o.nesterov)
                   ? om_sgd_create(module, rate, &o, optimizer)
                   : OM_ERROR_ARGUMENT;
    }
    double betas[2];
    om_adamw_options o = *OM_ADAMW(.betas = betas);
    return PyArg_ParseTuple(args, "dp(dd)d", &o.weight_decay, &o.spare_biases, &betas[0], &betas[1],
                            &o.epsilon)
               ? om_adamw_create(module, rate, &o, optimizer)
               : OM_ERROR_ARGUMENT;
}

static PyObject *optimizer_new(PyTypeObject *type, PyObject *args, PyObject *keywords) {
    (void)keywords;
    const char *rule = NULL;
    py_tree *tree = NULL;
    double rate = 0;
    PyObject *settings = NULL;
    py_optimizer *self = PyArg_ParseTuple(args, "sO!dO!", &rule, py_tree_type, &tree, &rate,
                                          &PyTuple_Type, &settings)
                             ? py_new(type)
                             : NULL;
    if (self) {
        self->tree = Py_NewRef((PyObject *)tree);
        if (!py_ok(create(rule, tree->root, rate, settings, &self->optimizer))) {
            Py_CLEAR(self);
        }
    }
    return (PyObject *)self;
}

static void optimizer_dealloc(py_optimizer *self) {
    om_optimizer_destroy(self->optimizer);
    Py_XDECREF(self->tree);
    py_free(self);
}

static PyObject *set_rate(py_optimizer *self, PyObject *args) {
    double rate = 0;
    return PyArg_ParseTuple(args, "d", &rate) && py_ok(om_optimizer_set_rate(self->optimizer, rate))
               ? Py_NewRef(Py_None)
               : NULL;
}

static PyObject *state(py_optimizer *self, PyObject *unused) {
    (void)unused;
    return py_parameters(om_optimizer_state(self->optimizer));
}

static PyObject *step(py_optimizer *self, PyObject *args) {
    PyObject *function = NULL;
    int recompute = 0;
    py_session *session =
        PyArg_ParseTuple(args, "Op", &function, &recompute) ? py_open(true) : NULL;
    if (!session) {
        return NULL;
    }
    om_context *ctx = session->ctx;
    om_tape *tape = om_optimizer_tape(ctx, self->optimizer, OM_TAPE(.recompute = recompute));
    PyObject *outputs = py_call_on(session, function, NULL, 0);
    PyObject *first = outputs ? PyTuple_GetItem(outputs, 0) : NULL;
    if (first) {
        om_value *loss = py_value(session, (py_tensor *)first);
        PY_PAUSED(session, om_optimizer_step(ctx, self->optimizer, tape, loss));
    }
    Py_XDECREF(outputs);
    return py_close(session, true, Py_NewRef(Py_None));
}

static PyObject *update(py_optimizer *self, PyObject *given) {
    PyObject *tensors = py_as_tensors(given);
    py_session *session = tensors ? py_open(false) : NULL;
    PyObject *result = NULL;
    if (session) {
        int count = (int)PyTuple_Size(tensors);
        om_value **gradients = py_values(session, tensors, 0);
        PY_PAUSED(session, om_optimizer_update(session->ctx, self->optimizer, count, gradients));
        PyMem_Free((void *)gradients);
        result = py_close(session, false, Py_NewRef(Py_None));
    }
    Py_XDECREF(tensors);
    return result;
}

static PyObject *transfer_state(PyObject *module, PyObject *args) {
    (void)module;
    int saves = 0;
    const char *path = NULL;
    py_tree *tree = NULL;
    py_optimizer *given = NULL;
    if (!PyArg_ParseTuple(args, "pyO!|O!", &saves, &path, py_tree_type, &tree, optimizer_type,
                          &given)) {
        return NULL;
    }
    om_optimizer *optimizer = given ? given->optimizer : NULL;
    om_status status = OM_OK;
    PY_WITHOUT_GIL(status = saves ? om_state_save(tree->root, optimizer, path)
                                  : om_state_load(tree->root, optimizer, path));
    return py_ok(status) ? Py_NewRef(Py_None) : NULL;
}

bool py_add_optimizer(PyObject *module) {
    static PyMethodDef functions[] = {{"transfer_state", transfer_state, METH_VARARGS, NULL}, {0}};
    static PyMethodDef methods[] = {
        {"set_rate", PY_METHOD(set_rate), METH_VARARGS, NULL},
        {"state", PY_METHOD(state), METH_NOARGS, NULL},
        {"step", PY_METHOD(step), METH_VARARGS, NULL},
        {"update", PY_METHOD(update), METH_O, NULL},
        {0},
    };
    PyType_Slot slots[] = {{Py_tp_new, optimizer_new},
                           {Py_tp_dealloc, optimizer_dealloc},
                           {Py_tp_methods, methods},
                           {0}};
    optimizer_type = py_add_type(module, "ommat._core.Optimizer", sizeof(py_optimizer), slots);
    return optimizer_type && PyModule_AddFunctions(module, functions) == 0;
}
