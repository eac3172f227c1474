/* Each thread's contexts, and what ties tensors to their values. */
#ifndef PY_SESSION_H
#define PY_SESSION_H

#include "binding.h"

typedef struct py_session {
    om_context *ctx;
    bool is_tracing;
    int open;                /* Calls that are under way in it. */
    int linking;             /* Those of them whose results must keep their values. */
    struct py_link *links;   /* They end when linking does. */
    PyThreadState *paused;   /* While the library works without the GIL. */
    unsigned device_version; /* Of the default that ctx was made for. */
    struct py_session *outer;
} py_session;

typedef struct py_link {
    om_value *value;
    py_tensor *owner; /* NULL if it went while the session was paused. */
    py_session *session;
    struct py_link *next, **place;
} py_link;

/* This thread's trace, or else its eager session. */
const py_session *py_current(void);

/* Starts a call, in a scope of its own, on this thread's trace or else its eager context. */
py_session *py_open(bool links);

/* Ends it, and passes result on, unless there is an exception or the context has failed. */
PyObject *py_close(py_session *session, bool links, PyObject *result);

/* Makes the calls on this thread record into ctx, until the trace ends. */
bool py_trace_begin(py_session *trace, om_context *ctx);
void py_trace_end(py_session *trace);

/* Around the library's work; and the other way round, around a callback's. */
void py_pause(py_session *session);
void py_resume(py_session *session);

#define PY_PAUSED(session, statement)                                                              \
    do {                                                                                           \
        py_pause(session);                                                                         \
        statement;                                                                                 \
        py_resume(session);                                                                        \
    } while (0)

/* Fails the context if there is an exception, and raises if the context has failed. */
bool py_usable(py_session *session);

/* As with ops, a failure in these sticks to the context. */
om_value *py_value(py_session *session, const py_tensor *tensor);
PyObject *py_result(py_session *session, om_value *value);

/* The values of a tuple from py_as_tensors, and then spare NULLs, for PyMem_Free. */
om_value **py_values(py_session *session, PyObject *tensors, Py_ssize_t spare);
PyObject *py_results(py_session *session, om_value *const *values, Py_ssize_t count);

/* Calls function on a list of count values' tensors, and returns what it gives as py_as_tensors
 * does. The caller keeps that for as long as the library needs those values. */
PyObject *py_call_on(py_session *session, PyObject *function, om_value *const *values,
                     Py_ssize_t count);

void py_unlink(py_tensor *tensor);

PyObject *py_set_device(PyObject *module, PyObject *settings);
PyObject *py_is_tracing(PyObject *module, PyObject *unused);
PyObject *py_is_recording(PyObject *module, PyObject *unused);
PyObject *py_is_differentiating(PyObject *module, PyObject *unused);

#define PY_OF_ANOTHER_THREAD                                                                       \
    "a tensor is part of another thread's derivative, which cannot follow it here: detach() it"

/* Applies an op that needs no more than two operands, for the tensor's operators. */
typedef om_value *py_binary_fn(om_context *ctx, om_value *a, om_value *b);
PyObject *py_apply_binary(py_binary_fn *apply, PyObject *a, PyObject *b);

PyObject *py_reshape(PyObject *tensor, PyObject *lengths);

#endif
