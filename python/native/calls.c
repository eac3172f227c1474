/* Around a call of the library: errors, signals, callbacks and guards. */
#include "binding.h"

#include <pthread.h>
#include <time.h>
#include <unistd.h>

bool py_ok_or(om_status status, const char *message) {
    if (PyErr_Occurred() || status == OM_OK) {
        return !PyErr_Occurred();
    }
    bool known = (Py_ssize_t)status < PyTuple_Size(py_ommat.errors);
    PyObject *text = py_string((void *)message);
    if (text) {
        PyErr_SetObject(PyTuple_GetItem(py_ommat.errors, known ? status : 0), text);
        Py_DECREF(text);
    }
    return false;
}

bool py_ok(om_status status) {
    return py_ok_or(status, status == OM_OK ? NULL : om_last_error());
}

bool py_tell(PyObject *listener, const char *format, ...) {
    PyGILState_STATE state = PyGILState_Ensure();
    if (!PyErr_Occurred() && PyErr_CheckSignals() == 0 && listener != Py_None) {
        va_list values;
        va_start(values, format);
        PyObject *arguments = Py_VaBuildValue(format, values);
        va_end(values);
        Py_XDECREF(arguments ? PyObject_CallObject(listener, arguments) : NULL);
        Py_XDECREF(arguments);
    }
    bool goes_on = !PyErr_Occurred();
    PyGILState_Release(state);
    return goes_on;
}

/* Taking the GIL from a busy thread can cost 5 ms. */
static const double poll_seconds = 0.2;

static bool is_interrupted(void *user) {
    py_poll *poll = user;
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC_COARSE, &time);
    double now = (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
    if (now >= poll->next_seconds && !poll->stopped) {
        /* Python runs handlers on the main thread alone. */
        poll->stopped = poll->next_seconds > 0 && gettid() == getpid() && !py_tell(Py_None, "");
        poll->next_seconds = now + poll_seconds;
    }
    return poll->stopped;
}

om_interrupt py_poll_begin(py_poll *poll) {
    *poll = (py_poll){0};
    return om_interrupt_with((om_interrupt){is_interrupted, poll});
}

static unsigned forks;

static void count_fork(void) {
    forks++;
}

bool py_watch_forks(void) {
    return pthread_atfork(NULL, NULL, count_fork) == 0 || PyErr_NoMemory();
}

bool py_enter(py_guard *guard, bool exclusive, const char *what) {
    if (guard->users && (guard->forks != forks || exclusive || guard->exclusive)) {
        PyErr_Format(PyExc_RuntimeError,
                     guard->forks != forks ? "the %s was in use when this process was forked"
                                           : "the %s is in use by another thread or call",
                     what);
        return false;
    }
    *guard = (py_guard){guard->users + 1, exclusive, forks};
    return true;
}

void py_leave(py_guard *guard) {
    guard->users--;
}
