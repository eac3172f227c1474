#include "session.h"

typedef struct thread_sessions {
    py_session eager;
    py_session *current;
} thread_sessions;

static struct {
    PyObject *settings; /* It holds the name. */
    om_device_options options;
    unsigned version;
} device = {.options = {.size = sizeof(om_device_options)}};

static void free_sessions(PyObject *capsule) {
    thread_sessions *sessions = PyCapsule_GetPointer(capsule, NULL);
    /* Otherwise its thread was lost to a fork or to the interpreter's end, in the midst of work. */
    if (!sessions->eager.open && sessions->current == &sessions->eager) {
        om_context_destroy(sessions->eager.ctx);
        PyMem_Free(sessions);
    }
}

/* They end with the thread's state. */
static thread_sessions *own_sessions(void) {
    PyObject *state = PyThreadState_GetDict();
    PyObject *key = (PyObject *)py_tensor_type;
    PyObject *capsule = state ? PyDict_GetItem(state, key) : NULL;
    if (capsule) {
        return PyCapsule_GetPointer(capsule, NULL);
    }
    thread_sessions *sessions = py_array(state ? 0 : -1, sizeof *sessions);
    if (!sessions || !(capsule = PyCapsule_New(sessions, NULL, free_sessions))) {
        PyMem_Free(sessions);
        return NULL;
    }
    sessions->current = &sessions->eager;
    int failed = PyDict_SetItem(state, key, capsule);
    Py_DECREF(capsule);
    return failed ? NULL : sessions;
}

PyObject *py_set_device(PyObject *module, PyObject *settings) {
    (void)module;
    om_device_options options;
    om_context *trial = NULL;
    if (!py_device(settings, &options) || !py_ok(om_context_create(&options, &trial))) {
        return NULL;
    }
    om_context_destroy(trial);
    PyObject *earlier = device.settings;
    device.settings = Py_NewRef(settings);
    device.options = options;
    device.version++;
    Py_XDECREF(earlier);
    return Py_NewRef(Py_None);
}

const py_session *py_current(void) {
    const thread_sessions *sessions = own_sessions();
    return sessions ? sessions->current : NULL;
}

#define QUESTION(name, answer)                                                                     \
    PyObject *name(PyObject *module, PyObject *unused) {                                           \
        (void)module, (void)unused;                                                                \
        const py_session *session = py_current();                                                  \
        return session ? PyBool_FromLong(answer) : NULL;                                           \
    }
QUESTION(py_is_tracing, session->is_tracing)
QUESTION(py_is_recording, session->linking)
QUESTION(py_is_differentiating, session->linking > session->is_tracing)

static void drop_context(py_session *session) {
    om_context_destroy(session->ctx);
    session->ctx = NULL;
}

py_session *py_open(bool links) {
    const thread_sessions *sessions = own_sessions();
    py_session *session = sessions ? sessions->current : NULL;
    if (session && !session->open && (!session->ctx || session->device_version != device.version)) {
        drop_context(session);
        session->device_version = device.version;
        if (!py_ok(om_context_create(&device.options, &session->ctx))) {
            return NULL;
        }
    }
    if (session) {
        session->open++;
        session->linking += links;
        om_scope_open(session->ctx);
    }
    return session;
}

static void remove_link(py_link *link) {
    *link->place = link->next;
    if (link->next) {
        link->next->place = link->place;
    }
    if (link->owner) {
        link->owner->link = NULL;
    }
    om_value_drop(link->value);
    PyMem_Free(link);
}

void py_unlink(py_tensor *tensor) {
    if (tensor->link && tensor->link->session->paused) { /* On another thread. */
        tensor->link->owner = NULL;
    } else if (tensor->link) {
        remove_link(tensor->link);
    }
}

static void remove_links(py_session *session) {
    for (py_link *link = session->links, *next = NULL; link; link = next) {
        next = link->next;
        remove_link(link);
    }
}

bool py_usable(py_session *session) {
    om_context *ctx = session->ctx;
    if (PyErr_Occurred()) {
        om_context_raise(
            ctx, OM_ERROR_CANCELLED,
            "an earlier op failed, and a derivative or a trace cannot go on after that");
    }
    return om_context_status(ctx) == OM_OK ||
           py_ok_or(om_context_status(ctx), om_context_error(ctx));
}

PyObject *py_close(py_session *session, bool links, PyObject *result) {
    if (links && --session->linking == 0) {
        remove_links(session);
    }
    om_scope_close(session->ctx);
    bool usable = py_usable(session);
    if (--session->open == 0 && !usable) { /* Its error would stick. */
        drop_context(session);
    }
    if (!usable) {
        Py_CLEAR(result);
    }
    py_end_loans();
    return result;
}

bool py_trace_begin(py_session *trace, om_context *ctx) {
    thread_sessions *sessions = own_sessions();
    *trace = (py_session){.ctx = ctx, .is_tracing = true, .open = 1, .linking = 1};
    if (sessions) {
        trace->outer = sessions->current;
        sessions->current = trace;
    }
    return py_usable(trace) && sessions;
}

void py_trace_end(py_session *trace) {
    remove_links(trace);
    if (trace->outer) {
        own_sessions()->current = trace->outer;
    }
}

void py_pause(py_session *session) {
    session->paused = PyThreadState_Get();
    PyEval_SaveThread();
}

void py_resume(py_session *session) {
    PyEval_RestoreThread(session->paused);
    session->paused = NULL;
}

om_value *py_value(py_session *session, const py_tensor *tensor) {
    if (tensor->link && tensor->link->session == session) {
        return tensor->link->value;
    }
    if (!tensor->tensor) {
        return om_context_raise(session->ctx, OM_ERROR_ARGUMENT,
                                "a traced tensor is used outside its compiled function: return it");
    }
    if (tensor->link) {
        return om_context_raise(session->ctx, OM_ERROR_ARGUMENT, PY_OF_ANOTHER_THREAD);
    }
    /* Any array may be written to between runs. A parameter changes only by an assignment. */
    return (tensor->is_parameter ? om_constant : om_variable)(session->ctx, tensor->tensor);
}

static bool add_link(py_session *session, py_tensor *tensor, om_value *value) {
    py_link *link = tensor->link = py_array(0, sizeof *link);
    if (link) {
        *link = (py_link){om_value_hold(value), tensor, session, session->links, &session->links};
        if (link->next) {
            link->next->place = &link->next;
        }
        session->links = link;
    }
    return link;
}

PyObject *py_result(py_session *session, om_value *value) {
    om_tensor *contents = NULL;
    if (!py_usable(session) ||
        (!session->is_tracing && !py_ok(om_value_tensor(session->ctx, value, &contents)))) {
        return NULL;
    }
    PyObject *result = py_wrap(contents);
    if (result && session->linking && !add_link(session, (py_tensor *)result, value)) {
        Py_CLEAR(result);
    }
    return result;
}

om_value **py_values(py_session *session, PyObject *tensors, Py_ssize_t spare) {
    Py_ssize_t count = tensors ? PyTuple_Size(tensors) : 0;
    om_value **values = tensors ? py_array(count + spare, sizeof(om_value *)) : NULL;
    for (Py_ssize_t i = 0; values && i < count; i++) {
        values[i] = py_value(session, (py_tensor *)PyTuple_GetItem(tensors, i));
    }
    return values;
}

PyObject *py_results(py_session *session, om_value *const *values, Py_ssize_t count) {
    PyObject *list = py_usable(session) ? PyList_New(count) : NULL;
    for (Py_ssize_t i = 0; list && i < count; i++) {
        PyObject *result = py_result(session, values[i]);
        if (!result || PyList_SetItem(list, i, result) != 0) {
            Py_CLEAR(list);
        }
    }
    return list;
}

PyObject *py_call_on(py_session *session, PyObject *function, om_value *const *values,
                     Py_ssize_t count) {
    PyObject *inputs = py_results(session, values, count);
    PyObject *given = inputs ? PyObject_CallFunctionObjArgs(function, inputs, NULL) : NULL;
    PyObject *outputs = given ? py_as_tensors(given) : NULL;
    Py_XDECREF(given);
    Py_XDECREF(inputs);
    if (!py_usable(session)) {
        Py_CLEAR(outputs);
    }
    return outputs;
}
