/* What the files of the extension module share. Everything needs the GIL, unless it says not. */
#ifndef PY_BINDING_H
#define PY_BINDING_H

#define PY_SSIZE_T_CLEAN
#include <Python.h>

#include <ommat/ommat.h>

/* The package's own classes and functions, which it hands over when it is imported. */
typedef struct py_package {
    PyTypeObject *tensor, *parameter;
    PyObject *to_array; /* Makes an array that can be borrowed of anything that is like one. */
    PyObject *errors;   /* A tuple of exception classes, by status. */
} py_package;

extern py_package py_ommat;

/* Each adds its functions and types, and returns false with an exception set. */
bool py_add_dataset(PyObject *module);
bool py_add_derivatives(PyObject *module);
bool py_add_function(PyObject *module);
bool py_add_group(PyObject *module);
bool py_add_model(PyObject *module);
bool py_add_modules(PyObject *module);
bool py_add_ops(PyObject *module);
bool py_add_optimizer(PyObject *module);
bool py_add_pipeline(PyObject *module);
bool py_add_tasks(PyObject *module);
bool py_add_tensor(PyObject *module);

/* ---- Objects and arguments: objects.c ---- */

/* Adds a type that only C can make or derive from, unless slots has Py_tp_new. name lasts. */
PyTypeObject *py_add_type(PyObject *module, const char *name, size_t bytes, PyType_Slot *slots);

/* A zeroed object, and the end of its Py_tp_dealloc. */
void *py_new(PyTypeObject *type);
void py_free(void *object);

#define PY_METHOD(function) ((PyCFunction)(void (*)(void))(function))

/* Converters for "O&". A text is str, bytes or None for NULL, and lasts as long as its object. */
int py_text(PyObject *object, void *text);
int py_seed(PyObject *object, void *seed);

/* A number or None, for an option that is a pointer. */
typedef struct py_optional {
    double value;
    const double *given;
} py_optional;
int py_optional_number(PyObject *object, void *optional);

/* A tuple of a device's name, threads and precision, as om_device_options. */
int py_device(PyObject *object, void *options);

/* A tuple's texts and then NULL, for PyMem_Free. */
const char **py_texts(PyObject *tuple);

/* A converter for Py_BuildValue's "O&": None for NULL, and whatever bytes a text has. */
PyObject *py_string(void *text);

/* PyMem_Calloc that raises. */
void *py_array(Py_ssize_t count, size_t bytes);

/* ---- Calling the library: calls.c ----
 * An exception in a callback stays set while the library unwinds, and is the one that is raised. */

/* Whether status is OM_OK and no exception is set. Otherwise one is, with om_last_error(). */
bool py_ok(om_status status);
bool py_ok_or(om_status status, const char *message);

#define PY_WITHOUT_GIL(statement)                                                                  \
    do {                                                                                           \
        PyThreadState *saved = PyEval_SaveThread();                                                \
        statement;                                                                                 \
        PyEval_RestoreThread(saved);                                                               \
        py_end_loans();                                                                            \
    } while (0)

typedef struct py_poll {
    double next_seconds;
    bool stopped;
} py_poll;

om_interrupt py_poll_begin(py_poll *poll);

/* The same, for a call that om_interrupt_with can stop: a signal handler's exception does. */
#define PY_INTERRUPTIBLY(statement)                                                                \
    do {                                                                                           \
        py_poll poll;                                                                              \
        om_interrupt earlier = py_poll_begin(&poll);                                               \
        PY_WITHOUT_GIL(statement);                                                                 \
        om_interrupt_with(earlier);                                                                \
    } while (0)

/* For a callback, with or without the GIL. Runs signal handlers, and then listener, unless that is
 * None, on a tuple of Py_BuildValue's. Returns false if there is an exception. */
bool py_tell(PyObject *listener, const char *format, ...);

/* Who is inside an object. Zero is nobody. */
typedef struct py_guard {
    int users;
    bool exclusive;
    unsigned forks;
} py_guard;

/* Raises, and never waits, if that would clash, or if a user was lost in a fork. */
bool py_enter(py_guard *guard, bool exclusive, const char *what);
void py_leave(py_guard *guard);

bool py_watch_forks(void);

/* ---- Tensors: tensor.c and loans.c ---- */

typedef struct py_tensor {
    PyObject_HEAD om_tensor *tensor; /* NULL for what was traced. */
    struct py_link *link;            /* To its value, while a derivative or a trace is under way. */
    bool read_only, is_parameter;
} py_tensor;

extern PyTypeObject *py_tensor_type;

/* Takes over the reference, even if it fails. */
PyObject *py_wrap(om_tensor *tensor);

/* Takes a reference of its own. */
PyObject *py_wrap_parameter(om_tensor *tensor);

/* A new reference to object if it is a tensor, or else to one with its elements. */
py_tensor *py_as_tensor(PyObject *object);

/* A new tuple of those. */
PyObject *py_as_tensors(PyObject *sequence);

/* The contents of such a tuple's tensors, and then spare NULLs, for PyMem_Free. */
om_tensor **py_contents(PyObject *tensors, Py_ssize_t spare);

/* A list that takes over count tensors, even if it fails. */
PyObject *py_wrap_all(om_tensor **tensors, Py_ssize_t count);

/* A tensor over the memory of a buffer. NULL, and no exception, if ommat cannot use it as it is. */
om_tensor *py_borrow(PyObject *object, bool *read_only);

/* Gives back the buffers that the library has let go of. It may run any Python code. */
void py_end_loans(void);

/* ---- Ranks: group.c ---- */

/* NULL until it has been joined. One that is alone is never left. */
extern om_group *py_group;
extern long long py_group_calls; /* Of tasks that were given it. */

/* ---- Data sets: dataset.c ---- */

typedef struct py_dataset {
    PyObject_HEAD om_dataset *dataset;
    PyObject *on_bad;
    py_guard guard;
} py_dataset;

extern PyTypeObject *py_dataset_type;

#endif
