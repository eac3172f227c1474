/* _core.Dataset: an open om_dataset. */
#include "binding.h"

PyTypeObject *py_dataset_type;

static bool skips_sample(const char *message, void *listener) {
    return listener != Py_None && py_tell(listener, "(O&)", py_string, message);
}

static bool goes_on(const char *activity, int64_t done, int64_t total, void *user) {
    (void)activity, (void)done, (void)total, (void)user;
    return py_tell(Py_None, "");
}

static PyObject *dataset_new(PyTypeObject *type, PyObject *args, PyObject *keywords) {
    static char *names[] = {"paths",        "index_files", "split",   "image_key", "label_key",
                            "classes_file", "file_root",   "threads", "on_bad",    NULL};
    om_dataset_options options = *OM_DATASET(.on_bad = skips_sample, .on_progress = goes_on);
    PyObject *paths = NULL;
    PyObject *index_files = NULL;
    PyObject *on_bad = Py_None;
    if (!PyArg_ParseTupleAndKeywords(args, keywords, "O!|$O!iO&O&O&O&iO", names, &PyTuple_Type,
                                     &paths, &PyTuple_Type, &index_files, &options.split, py_text,
                                     &options.image_key, py_text, &options.label_key, py_text,
                                     &options.classes_file, py_text, &options.file_root,
                                     &options.threads, &on_bad)) {
        return NULL;
    }
    const char **texts = py_texts(paths);
    options.index_files = texts && index_files ? py_texts(index_files) : NULL;
    py_dataset *self = PyErr_Occurred() ? NULL : py_new(type);
    if (self) {
        options.user = self->on_bad = Py_NewRef(on_bad);
        int count = (int)PyTuple_Size(paths);
        om_status status = OM_OK;
        PY_WITHOUT_GIL(status = om_dataset_open(texts, count, &options, &self->dataset));
        if (!py_ok(status)) {
            Py_CLEAR(self);
        }
    }
    PyMem_Free((void *)options.index_files);
    PyMem_Free((void *)texts);
    return (PyObject *)self;
}

static void dataset_dealloc(py_dataset *self) {
    om_dataset_release(self->dataset);
    Py_XDECREF(self->on_bad);
    py_free(self);
}

static PyObject *describe(py_dataset *self, PyObject *unused) {
    (void)unused;
    const om_dataset_info *info = om_dataset_describe(self->dataset);
    return Py_BuildValue(
        "{ss sL sN sL sO&}", "format", info->format, "samples", (long long)info->samples,
        "has_validation", PyBool_FromLong(info->has_validation), "left_out",
        (long long)info->left_out, "first_left_out", py_string, info->first_left_out);
}

bool py_add_dataset(PyObject *module) {
    static PyMethodDef methods[] = {{"describe", PY_METHOD(describe), METH_NOARGS, NULL}, {0}};
    PyType_Slot slots[] = {
        {Py_tp_new, dataset_new}, {Py_tp_dealloc, dataset_dealloc}, {Py_tp_methods, methods}, {0}};
    py_dataset_type = py_add_type(module, "ommat._core.Dataset", sizeof(py_dataset), slots);
    return py_dataset_type;
}
