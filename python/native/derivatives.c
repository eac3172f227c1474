/* Derivatives of Python functions, and scans. A tape lasts for one call, so none is left open. */
#include "session.h"

typedef enum form { GRADIENT, REVERSE, FORWARD, HESSIAN } form;

typedef struct request {
    py_session *session;
    PyObject *function;
    PyObject *inputs, *seeds, *outputs; /* Tuples. */
    om_value **values;                  /* The inputs'. */
    int count;
    form form;
    int recompute;
} request;

/* A parameter is watched wherever it is used. Any other input becomes a new value, so that other
 * uses of its tensor stay constant. */
static PyObject *watch_inputs(const request *job) {
    om_context *ctx = job->session->ctx;
    PyObject *watched = PyList_New(job->count);
    for (int i = 0; watched && i < job->count; i++) {
        PyObject *input = PyTuple_GetItem(job->inputs, i);
        const py_tensor *tensor = (py_tensor *)input;
        om_value *value = job->values[i];
        om_dtype dtype = om_value_dtype(value);
        if (tensor->is_parameter) {
            value = om_variable(ctx, tensor->tensor);
        } else if (dtype == OM_F32 || dtype == OM_F64) {
            PY_PAUSED(job->session, value = om_mul(ctx, value, om_scalar(ctx, dtype, 1)));
        }
        job->values[i] = value;
        input = tensor->is_parameter ? Py_NewRef(input) : py_result(job->session, value);
        if (!input || PyList_SetItem(watched, i, input) != 0) {
            Py_CLEAR(watched);
        }
    }
    return watched;
}

static bool evaluate(request *job) {
    PyObject *given = py_usable(job->session)
                          ? PyObject_CallFunctionObjArgs(job->function, job->inputs, NULL)
                          : NULL;
    job->outputs = given ? py_as_tensors(given) : NULL;
    Py_XDECREF(given);
    return py_usable(job->session);
}

static om_value *first_output(const request *job) {
    PyObject *first = PyTuple_GetItem(job->outputs, 0);
    return first ? py_value(job->session, (py_tensor *)first) : NULL;
}

static om_value *loss_of(om_context *ctx, om_value *const *inputs, void *user) {
    (void)ctx, (void)inputs;
    request *job = user;
    py_resume(job->session);
    om_value *loss = evaluate(job) ? first_output(job) : NULL;
    py_pause(job->session);
    return loss;
}

static PyObject *hessian_products(request *job, om_value **seeds) {
    om_value **products = job->values + job->count;
    PY_PAUSED(job->session, om_hvp(job->session->ctx, loss_of, job, job->count, job->values, seeds,
                                   products, OM_HVP(.recompute = job->recompute)));
    return py_results(job->session, products, job->count);
}

static PyObject *sweep(request *job, om_value **seeds) {
    om_context *ctx = job->session->ctx;
    om_tape *tape =
        om_tape_open(ctx, job->count, job->values, OM_TAPE(.recompute = job->recompute));
    if (!evaluate(job)) {
        return NULL;
    }
    int count = (int)PyTuple_Size(job->outputs);
    if (job->form == REVERSE && count != PyTuple_Size(job->seeds)) {
        return PyErr_Format(PyExc_ValueError, "each of %d outputs needs one cotangent", count);
    }
    om_value **outputs = py_values(job->session, job->outputs, count);
    if (!outputs) {
        return NULL;
    }
    om_value **results = job->form == FORWARD ? outputs + count : job->values + job->count;
    py_pause(job->session);
    if (job->form == GRADIENT) {
        om_grad(ctx, tape, outputs[0], job->count, results);
    } else {
        (job->form == FORWARD ? om_jvp : om_vjp)(ctx, tape, job->count, count, outputs, seeds,
                                                 results);
    }
    py_resume(job->session);
    PyObject *list = py_results(job->session, results, job->form == FORWARD ? count : job->count);
    PyMem_Free((void *)outputs);
    return list;
}

static PyObject *serve(request *job) {
    job->count = (int)PyTuple_Size(job->inputs);
    if ((job->form == FORWARD || job->form == HESSIAN) && job->count != PyTuple_Size(job->seeds)) {
        return PyErr_Format(PyExc_ValueError, "each of %d inputs needs one tangent", job->count);
    }
    job->values = py_values(job->session, job->inputs, job->count);
    om_value **seeds = job->values ? py_values(job->session, job->seeds, 0) : NULL;
    PyObject *watched = seeds ? watch_inputs(job) : NULL;
    PyObject *results = NULL;
    if (watched) {
        request inner = *job;
        inner.inputs = watched;
        results = (job->form == HESSIAN ? hessian_products : sweep)(&inner, seeds);
        Py_XDECREF(inner.outputs);
        Py_DECREF(watched);
    }
    PyMem_Free((void *)seeds);
    PyMem_Free((void *)job->values);
    return results;
}

static PyObject *differentiate(PyObject *module, PyObject *args) {
    (void)module;
    request job = {0};
    PyObject *inputs = NULL;
    PyObject *seeds = NULL;
    PyObject *results = NULL;
    if (PyArg_ParseTuple(args, "iOOOp", &job.form, &job.function, &inputs, &seeds,
                         &job.recompute) &&
        (job.inputs = py_as_tensors(inputs)) && (job.seeds = py_as_tensors(seeds)) &&
        (job.session = py_open(true))) {
        results = py_close(job.session, true, serve(&job));
    }
    Py_XDECREF(job.seeds);
    Py_XDECREF(job.inputs);
    return results;
}

typedef struct scanning {
    py_session *session;
    PyObject *body;
    PyObject *kept; /* What the steps gave, whose values the library still has. */
    om_scan_options options;
    om_value **operands; /* Room for the states and the slices. */
} scanning;

static void take_step(om_context *ctx, om_value **states, om_value *const *slices,
                      om_value **results, void *user) {
    (void)ctx;
    const scanning *job = user;
    int state_count = job->options.state_count;
    int count = state_count + job->options.sequence_count;
    py_resume(job->session);
    for (int i = 0; i < count; i++) {
        job->operands[i] = i < state_count ? states[i] : slices[i - state_count];
    }
    PyObject *given = py_call_on(job->session, job->body, job->operands, count);
    bool kept = given && PyList_Append(job->kept, given) == 0;
    for (int i = 0; kept && i < state_count + job->options.result_count; i++) {
        PyObject *item = PyTuple_GetItem(given, i);
        *(i < state_count ? &states[i] : &results[i - state_count]) =
            item ? py_value(job->session, (py_tensor *)item) : NULL;
    }
    Py_XDECREF(given);
    py_usable(job->session);
    py_pause(job->session);
}

/* Of the sequences and then the first states. Gives the last states and then the results. */
static PyObject *run_scan(scanning *job, PyObject *operands) {
    om_scan_options *options = &job->options;
    int count = (int)PyTuple_Size(operands);
    options->sequence_count = count - options->state_count;
    if (options->state_count < 0 || options->sequence_count < 0 || options->result_count < 0) {
        return PyErr_Format(PyExc_ValueError, "the counts do not fit the operands");
    }
    om_value **values =
        py_values(job->session, operands, (Py_ssize_t)count + options->result_count);
    if (!values) {
        return NULL;
    }
    om_value **results = values + count;
    om_value **states = values + options->sequence_count;
    job->operands = results + options->result_count;
    PY_PAUSED(job->session,
              om_scan(job->session->ctx, take_step, job, states, values, results, options));
    PyObject *list =
        py_results(job->session, states, (Py_ssize_t)options->state_count + options->result_count);
    PyMem_Free((void *)values);
    return list;
}

static PyObject *scan(PyObject *module, PyObject *args) {
    (void)module;
    scanning job = {.options = *OM_SCAN()};
    PyObject *given = NULL;
    PyObject *operands = NULL;
    PyObject *results = NULL;
    if (PyArg_ParseTuple(args, "OOiip", &job.body, &given, &job.options.state_count,
                         &job.options.result_count, &job.options.reverse) &&
        (operands = py_as_tensors(given)) && (job.kept = PyList_New(0)) &&
        (job.session = py_open(false))) {
        results = py_close(job.session, false, run_scan(&job, operands));
    }
    Py_XDECREF(job.kept);
    Py_XDECREF(operands);
    return results;
}

bool py_add_derivatives(PyObject *module) {
    static PyMethodDef functions[] = {
        {"differentiate", differentiate, METH_VARARGS, NULL},
        {"scan", scan, METH_VARARGS, NULL},
        {0},
    };
    return PyModule_AddFunctions(module, functions) == 0;
}
