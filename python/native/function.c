/* _core.Function: an om_function whose trace is a Python function. */
#include "function.h"

#include "session.h"

typedef struct py_function {
    PyObject_HEAD om_function *function;
    int input_count, output_count;
    py_guard guard;
} py_function;

/* Each run brings it, so that a function refers to no object, and is part of no cycle. */
static _Thread_local PyObject *current_body;

static void trace(om_context *ctx, om_value *const *inputs, om_value **outputs, void *user) {
    const py_function *self = user;
    PyGILState_STATE state = PyGILState_Ensure();
    py_session session;
    PyObject *results = py_trace_begin(&session, ctx)
                            ? py_call_on(&session, current_body, inputs, self->input_count)
                            : NULL;
    for (int i = 0; results && i < self->output_count; i++) {
        PyObject *item = PyTuple_GetItem(results, i);
        outputs[i] = item ? py_value(&session, (py_tensor *)item) : NULL;
    }
    Py_XDECREF(results);
    py_usable(&session);
    py_trace_end(&session);
    PyGILState_Release(state);
}

static PyObject *function_new(PyTypeObject *type, PyObject *args, PyObject *keywords) {
    (void)keywords;
    om_device_options device;
    py_function *self = py_new(type);
    om_status status = OM_OK;
    if (self && PyArg_ParseTuple(args, "iiO&", &self->input_count, &self->output_count, py_device,
                                 &device)) {
        PY_WITHOUT_GIL(status = om_function_create(trace, self, self->input_count,
                                                   self->output_count, &device, &self->function));
    }
    if (!py_ok(status)) {
        Py_CLEAR(self);
    }
    return (PyObject *)self;
}

static void function_dealloc(py_function *self) {
    om_function_destroy(self->function);
    py_free(self);
    py_end_loans();
}

static void add_step(const om_step_profile *step, void *listener) {
    py_tell(listener, "((O&sssddd))", py_string, step->layer, step->op, step->kernel, step->shape,
            step->flops, step->start_ms, step->ms);
}

PyObject *py_profile(om_function *function, om_tensor *const *inputs) {
    PyObject *steps = PyList_New(0);
    PyObject *append = steps ? PyObject_GetAttrString(steps, "append") : NULL;
    om_status status = OM_OK;
    if (append) {
        PY_INTERRUPTIBLY(status = om_function_profile(function, inputs, add_step, append));
        Py_DECREF(append);
    }
    if (!py_ok(status)) {
        Py_CLEAR(steps);
    }
    return steps;
}

static PyObject *run_on(const py_function *self, om_tensor **inputs) {
    om_tensor **outputs = inputs + self->input_count;
    om_status status = OM_OK;
    PY_INTERRUPTIBLY(status = om_function_run(self->function, inputs, outputs));
    py_ok(status);
    return py_wrap_all(outputs, self->output_count);
}

static PyObject *run(py_function *self, PyObject *args) {
    PyObject *body = NULL;
    PyObject *given = NULL;
    int profiles = 0;
    PyObject *tensors =
        PyArg_ParseTuple(args, "OOp", &body, &given, &profiles) ? py_as_tensors(given) : NULL;
    om_tensor **inputs = py_contents(tensors, self->output_count);
    PyObject *results = NULL;
    if (inputs && PyTuple_Size(tensors) != self->input_count) {
        PyErr_Format(PyExc_TypeError, "the function has %d inputs", self->input_count);
    } else if (inputs && py_enter(&self->guard, false, "compiled function")) {
        PyObject *outer = current_body;
        current_body = body;
        results = profiles ? py_profile(self->function, inputs) : run_on(self, inputs);
        current_body = outer;
        py_leave(&self->guard);
    }
    PyMem_Free((void *)inputs);
    Py_XDECREF(tensors);
    return results;
}

bool py_add_function(PyObject *module) {
    static PyMethodDef methods[] = {{"run", PY_METHOD(run), METH_VARARGS, NULL}, {0}};
    PyType_Slot slots[] = {{Py_tp_new, function_new},
                           {Py_tp_dealloc, function_dealloc},
                           {Py_tp_methods, methods},
                           {0}};
    return py_add_type(module, "ommat._core.Function", sizeof(py_function), slots);
}
