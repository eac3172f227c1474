/* What the pipeline's readers need of a data set, beyond _core.Dataset. */
#include "pipeline.h"

static const char **texts_or_null(PyObject *tuple) {
    if (tuple == Py_None || PyErr_Occurred()) {
        return NULL;
    }
    if (!PyTuple_Check(tuple)) {
        PyErr_SetString(PyExc_TypeError, "expected a tuple or None");
        return NULL;
    }
    return py_texts(tuple);
}

static PyObject *open_with(const om_files_options *options) {
    py_dataset *self = py_new(py_dataset_type);
    if (self) {
        self->on_bad = Py_NewRef(Py_None);
        om_status status = OM_OK;
        PY_INTERRUPTIBLY(status = om_dataset_open_files(options, &self->dataset));
        if (!py_ok(status)) {
            Py_CLEAR(self);
        }
    }
    return (PyObject *)self;
}

static PyObject *open_files(PyObject *module, PyObject *args) {
    (void)module;
    om_files_options options = *OM_FILES();
    PyObject *files = NULL;
    PyObject *file_filters = NULL;
    PyObject *folder_filters = NULL;
    Py_ssize_t label_bytes = 0;
    if (!PyArg_ParseTuple(args, "O&Oz#OOp", py_text, &options.root, &files, &options.labels,
                          &label_bytes, &file_filters, &folder_filters, &options.case_sensitive)) {
        return NULL;
    }
    options.files = texts_or_null(files);
    options.file_filters = texts_or_null(file_filters);
    options.folder_filters = texts_or_null(folder_filters);
    if (options.files && options.labels &&
        label_bytes != PyTuple_Size(files) * (Py_ssize_t)sizeof(int32_t)) {
        PyErr_SetString(PyExc_ValueError, "there must be one label for each file");
    }
    PyObject *dataset = PyErr_Occurred() ? NULL : open_with(&options);
    PyMem_Free((void *)options.files);
    PyMem_Free((void *)options.file_filters);
    PyMem_Free((void *)options.folder_filters);
    return dataset;
}

static PyObject *raw_channels(PyObject *module, PyObject *args) {
    (void)module;
    py_dataset *data = NULL;
    if (!PyArg_ParseTuple(args, "O!", py_dataset_type, &data)) {
        return NULL;
    }
    om_record *record = NULL;
    om_status status = OM_OK;
    PY_WITHOUT_GIL(status = om_record_read(data->dataset, 0, &record));
    PyObject *count = py_ok(status) ? PyLong_FromLong(om_record_describe(record)->channels) : NULL;
    om_record_destroy(record);
    return count;
}

PyMethodDef py_pipeline_file_functions[] = {
    {"open_files", open_files, METH_VARARGS, NULL},
    {"raw_channels", raw_channels, METH_VARARGS, NULL},
    {0},
};
