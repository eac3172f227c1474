#include "model.h"

#include "function.h"
#include "modules.h"

PyTypeObject *py_model_type;

PyObject *py_wrap_model(om_model *model) {
    py_model *self = PyErr_Occurred() ? NULL : py_new(py_model_type);
    if (!self) {
        om_model_destroy(model);
        return NULL;
    }
    self->model = model;
    return (PyObject *)self;
}

static void model_dealloc(py_model *self) {
    om_model_destroy(self->model);
    py_free(self);
}

static bool downloads_on(const char *file, uint64_t done, uint64_t total, void *listener) {
    return py_tell(listener, "(O&KK)", py_string, file, (unsigned long long)done,
                   (unsigned long long)total);
}

static bool read_colour(PyObject *object, float *values, const float **option) {
    *option = object == Py_None ? NULL : values;
    return !*option || PyArg_Parse(object, "(fff)", &values[0], &values[1], &values[2]);
}

/* With a seed, name is an architecture. */
static PyObject *open_model(PyObject *module, PyObject *args) {
    (void)module;
    om_device_options device;
    om_model_options o = *OM_MODEL(.device = &device, .on_download = downloads_on);
    const char *name = NULL;
    PyObject *mean = NULL;
    PyObject *std = NULL;
    PyObject *drawn = NULL;
    float colours[2][3];
    uint64_t seed = 0;
    if (!PyArg_ParseTuple(args, "yOO&O&OOipO", &name, &drawn, py_device, &device, py_text,
                          &o.labels_file, &mean, &std, &o.image_size, &o.ignore_exif, &o.user) ||
        !read_colour(mean, colours[0], &o.mean) || !read_colour(std, colours[1], &o.std) ||
        (drawn != Py_None && !py_seed(drawn, &seed))) {
        return NULL;
    }
    om_model *model = NULL;
    om_status status = OM_OK;
    PY_WITHOUT_GIL(status = drawn == Py_None ? om_model_load(name, &o, &model)
                                             : om_model_create(name, seed, &o, &model));
    py_ok(status);
    return py_wrap_model(model);
}

static PyObject *describe(om_model *model, PyObject *unused) {
    (void)unused;
    const om_model_info *info = om_model_describe(model);
    return Py_BuildValue("{sO& sO& sO& sL s(iii) si ss si si sN}", "architecture", py_string,
                         info->architecture, "weights_file", py_string, info->weights_file,
                         "preprocessing", py_string, info->preprocessing, "parameters",
                         (long long)info->parameters, "image_shape", info->channels, info->height,
                         info->width, "classes", info->classes, "precision",
                         om_precision_name(info->precision), "inputs", info->input_count, "outputs",
                         info->output_count, "imported", PyBool_FromLong(info->imported));
}

/* Its name, its declared type, its tensors' type, and its dimensions' bytes or None. */
static PyObject *port(om_model *model, PyObject *args) {
    int is_output = 0;
    int index = 0;
    if (!PyArg_ParseTuple(args, "pi", &is_output, &index)) {
        return NULL;
    }
    const om_port_info *info = (is_output ? om_model_output : om_model_input)(model, index);
    if (!info) {
        return PyErr_Format(PyExc_IndexError, "there is no port %d", index);
    }
    const char *dims = info->rank > 0 ? (const char *)info->dims : info->rank == 0 ? "" : NULL;
    return Py_BuildValue("(O&siy#)", py_string, info->name, info->type, (int)info->dtype, dims,
                         (Py_ssize_t)info->rank * (Py_ssize_t)sizeof *info->dims);
}

static PyObject *label(om_model *model, PyObject *args) {
    int index = 0;
    return PyArg_ParseTuple(args, "i", &index) ? py_string((void *)om_model_label(model, index))
                                               : NULL;
}

static PyObject *run(om_model *model, PyObject *given) {
    PyObject *tensors = py_as_tensors(given);
    int output_count = om_model_describe(model)->output_count;
    om_tensor **inputs = py_contents(tensors, output_count);
    PyObject *results = NULL;
    if (inputs) {
        int count = (int)PyTuple_Size(tensors);
        om_status status = OM_OK;
        PY_INTERRUPTIBLY(status = om_model_run(model, count, inputs, output_count, inputs + count));
        py_ok(status);
        results = py_wrap_all(inputs + count, output_count);
    }
    PyMem_Free((void *)inputs);
    Py_XDECREF(tensors);
    return results;
}

static PyObject *profile(om_model *model, PyObject *given) {
    PyObject *tensors = py_as_tensors(given);
    /* An input that is left out is NULL, which the library refuses. */
    om_tensor **inputs = py_contents(tensors, om_model_describe(model)->input_count);
    om_function *function = inputs ? om_model_compiled_part(model) : NULL;
    PyObject *steps =
        py_ok(function ? OM_OK : OM_ERROR_UNSUPPORTED) ? py_profile(function, inputs) : NULL;
    PyMem_Free((void *)inputs);
    Py_XDECREF(tensors);
    return steps;
}

static PyObject *apply(om_model *model, PyObject *given) {
    PyObject *tensors = py_as_tensors(given);
    py_session *session = tensors ? py_open(false) : NULL;
    PyObject *results = NULL;
    if (session) {
        int count = (int)PyTuple_Size(tensors);
        int output_count = om_model_describe(model)->output_count;
        om_value **values = py_values(session, tensors, output_count);
        if (values) {
            PY_PAUSED(session, om_model_apply(session->ctx, model, count, values, output_count,
                                              values + count));
            results = py_results(session, values + count, output_count);
        }
        PyMem_Free((void *)values);
        results = py_close(session, false, results);
    }
    Py_XDECREF(tensors);
    return results;
}

static PyObject *preprocess(om_model *model, PyObject *args) {
    const char *path = NULL;
    om_tensor *input = NULL;
    om_status status = OM_OK;
    if (PyArg_ParseTuple(args, "y", &path)) {
        PY_WITHOUT_GIL(status = om_model_preprocess(model, path, &input));
    }
    return py_ok(status) ? py_wrap(input) : NULL;
}

static PyObject *classify(om_model *model, PyObject *args) {
    PyObject *image = NULL;
    int is_path = 0;
    int count = 0;
    char *bytes = NULL;
    Py_ssize_t length = 0;
    if (!PyArg_ParseTuple(args, "Spi", &image, &is_path, &count) ||
        PyBytes_AsStringAndSize(image, &bytes, is_path ? NULL : &length) != 0) {
        return NULL;
    }
    om_prediction *top = py_array(om_model_describe(model)->classes, sizeof *top);
    om_status status = OM_OK;
    if (top) {
        PY_INTERRUPTIBLY(status =
                             is_path ? om_classify_file(model, bytes, count, top)
                                     : om_classify_bytes(model, bytes, (size_t)length, count, top));
    }
    PyObject *list = py_ok(status) && top ? PyList_New(count) : NULL;
    for (int i = 0; list && i < count; i++) {
        PyObject *item = Py_BuildValue("(O&fi)", py_string, top[i].label,
                                       (double)top[i].probability, top[i].index);
        if (!item || PyList_SetItem(list, i, item) != 0) {
            Py_CLEAR(list);
        }
    }
    PyMem_Free(top);
    return list;
}

static PyObject *write_to(om_model *model, PyObject *args) {
    const char *path = NULL;
    int as_onnx = 0;
    om_status status = OM_OK;
    if (PyArg_ParseTuple(args, "yp", &path, &as_onnx)) {
        PY_WITHOUT_GIL(status = (as_onnx ? om_model_export : om_model_save)(model, path));
    }
    return py_ok(status) ? Py_NewRef(Py_None) : NULL;
}

static om_module *module_of(om_model *model) {
    om_module *module = om_model_module(model);
    return py_ok(module ? OM_OK : OM_ERROR_UNSUPPORTED) ? module : NULL;
}

/* They leave their mapped file first, or a view of one would dangle once it is trained. */
static PyObject *parameters(om_model *model, PyObject *unused) {
    (void)unused;
    const om_module *module = module_of(model);
    om_context *ctx = NULL;
    if (!module || !py_ok(om_context_create(NULL, &ctx))) {
        return NULL;
    }
    const om_parameter *each = NULL;
    for (int i = 0; (each = om_module_parameter(module, i)); i++) {
        om_variable(ctx, each->tensor);
    }
    bool writable = py_ok_or(om_context_status(ctx), om_context_error(ctx));
    om_context_destroy(ctx);
    return writable ? py_parameters(module) : NULL;
}

static PyObject *forward(om_model *model, PyObject *args) {
    PyObject *input = NULL;
    om_mode mode = OM_EVALUATE;
    const om_module *module = PyArg_ParseTuple(args, "Oi", &input, &mode) ? module_of(model) : NULL;
    return module ? py_forward(module, input, mode) : NULL;
}

/* A part of the model; or with a second argument, a glob, which that freezes or thaws. */
static PyObject *freeze(om_model *model, PyObject *args) {
    const char *name = NULL;
    int frozen = -1;
    om_module *module = PyArg_ParseTuple(args, "s|p", &name, &frozen) ? module_of(model) : NULL;
    bool done = module && py_ok(frozen < 0 ? om_model_freeze(model, name)
                                           : om_module_freeze(module, name, frozen));
    return done ? Py_NewRef(Py_None) : NULL;
}

static PyObject *guarded(py_model *self, bool exclusive,
                         PyObject *(*method)(om_model *, PyObject *), PyObject *args) {
    if (!py_enter(&self->guard, exclusive, "model")) {
        return NULL;
    }
    PyObject *result = method(self->model, args);
    py_leave(&self->guard);
    return result;
}

/* clang-format off */
#define METHODS(X) \
    X(describe, METH_NOARGS, false) X(port, METH_VARARGS, false) X(label, METH_VARARGS, false) \
    X(run, METH_O, false) X(profile, METH_O, false) X(apply, METH_O, false) \
    X(preprocess, METH_VARARGS, false) X(classify, METH_VARARGS, false) \
    X(write_to, METH_VARARGS, false) X(forward, METH_VARARGS, false) \
    X(parameters, METH_NOARGS, true) X(freeze, METH_VARARGS, true)
/* clang-format on */

#define DEFINE(name, flags, exclusive)                                                             \
    static PyObject *guarded_##name(py_model *self, PyObject *args) {                              \
        return guarded(self, exclusive, name, args);                                               \
    }
#define LIST(name, flags, exclusive) {#name, PY_METHOD(guarded_##name), flags, NULL},
METHODS(DEFINE)

bool py_add_model(PyObject *module) {
    static PyMethodDef functions[] = {{"open_model", open_model, METH_VARARGS, NULL}, {0}};
    static PyMethodDef methods[] = {METHODS(LIST){0}};
    PyType_Slot slots[] = {{Py_tp_dealloc, model_dealloc}, {Py_tp_methods, methods}, {0}};
    py_model_type = py_add_type(module, "ommat._core.Model", sizeof(py_model), slots);
    return py_model_type && PyModule_AddFunctions(module, functions) == 0;
}
