/* _core.Pipeline: building an om_pipeline, feeding it and taking its batches. */
#include "pipeline.h"

static const char what[] = "pipeline";

static PyObject *pipeline_new(PyTypeObject *type, PyObject *args, PyObject *keywords) {
    static char *names[] = {"batch_size", "threads", "prefetch", "seed", "last_batch", NULL};
    om_pipeline_options options = *OM_PIPELINE();
    if (!PyArg_ParseTupleAndKeywords(args, keywords, "iiiO&i", names, &options.batch_size,
                                     &options.threads, &options.prefetch, py_seed, &options.seed,
                                     &options.last_batch)) {
        return NULL;
    }
    py_pipeline *self = py_new(type);
    if (self && !py_ok(om_pipeline_create(&options, &self->pipeline))) {
        Py_CLEAR(self);
    }
    return (PyObject *)self;
}

static void pipeline_dealloc(py_pipeline *self) {
    /* A user that is still inside was lost in a fork, perhaps with the queue's lock. */
    if (self->guard.users == 0) {
        PyThreadState *saved = PyEval_SaveThread();
        om_pipeline_destroy(self->pipeline);
        PyEval_RestoreThread(saved);
    }
    Py_XDECREF(self->dataset);
    py_free(self);
}

om_stream *py_stream_at(const py_pipeline *self, int place) {
    return place >= 0 && place < self->stream_count ? self->streams[place] : NULL;
}

static PyObject *build(py_pipeline *self, PyObject *args) {
    PyObject *places = NULL;
    if (!PyArg_ParseTuple(args, "O!", &PyTuple_Type, &places)) {
        return NULL;
    }
    int count = (int)PyTuple_Size(places);
    om_stream **outputs = py_array(count, sizeof(om_stream *));
    for (int i = 0; outputs && i < count && !PyErr_Occurred(); i++) {
        outputs[i] = py_stream_at(self, (int)PyLong_AsLong(PyTuple_GetItem(places, i)));
    }
    if (!PyErr_Occurred() && py_enter(&self->guard, true, what)) {
        py_ok(om_pipeline_build(self->pipeline, count, outputs));
        py_leave(&self->guard);
    }
    PyMem_Free((void *)outputs);
    return PyErr_Occurred() ? NULL : Py_NewRef(Py_None);
}

static PyObject *feed(py_pipeline *self, PyObject *args) {
    int count = 0;
    PyObject *samples = NULL;
    if (!PyArg_ParseTuple(args, "iO", &count, &samples)) {
        return NULL;
    }
    PyObject *tensors = py_as_tensors(samples);
    /* The NULL after them stops the library, if it expects more. */
    om_tensor **contents = tensors ? py_contents(tensors, 1) : NULL;
    if (contents && py_enter(&self->guard, true, what)) {
        om_status status = OM_OK;
        PY_WITHOUT_GIL(status = om_pipeline_feed(self->pipeline, count, contents));
        py_leave(&self->guard);
        py_ok(status);
    }
    PyMem_Free((void *)contents);
    Py_XDECREF(tensors);
    return PyErr_Occurred() ? NULL : Py_NewRef(Py_None);
}

/* The tensors' references keep the pipeline from using their memory again. */
static PyObject *wrap_output(const om_batch *batch, int output) {
    if (batch->outputs[output]) {
        return py_wrap(om_tensor_retain(batch->outputs[output]));
    }
    PyObject *samples = PyList_New(batch->count);
    for (int32_t row = 0; samples && row < batch->count; row++) {
        PyObject *sample = py_wrap(om_tensor_retain(batch->separate[output][row]));
        if (!sample || PyList_SetItem(samples, row, sample) < 0) {
            Py_CLEAR(samples);
        }
    }
    return samples;
}

static PyObject *wrap_batch(const om_batch *batch) {
    PyObject *outputs = PyList_New(batch->output_count);
    for (int i = 0; outputs && i < batch->output_count; i++) {
        PyObject *output = wrap_output(batch, i);
        if (!output || PyList_SetItem(outputs, i, output) < 0) {
            Py_CLEAR(outputs);
        }
    }
    return outputs ? Py_BuildValue("iN", batch->count, outputs) : NULL;
}

static PyObject *next(py_pipeline *self, PyObject *unused) {
    (void)unused;
    if (!py_enter(&self->guard, true, what)) {
        return NULL;
    }
    om_batch *batch = NULL;
    om_status status = OM_OK;
    PY_INTERRUPTIBLY(status = om_pipeline_next(self->pipeline, &batch));
    py_leave(&self->guard);
    PyObject *result = NULL;
    if (py_ok(status)) {
        result = batch ? wrap_batch(batch) : Py_NewRef(Py_None);
    }
    om_batch_release(batch);
    return result;
}

static PyObject *seek(py_pipeline *self, PyObject *args) {
    long long epoch = 0;
    long long batch = 0;
    if (!PyArg_ParseTuple(args, "LL", &epoch, &batch) || !py_enter(&self->guard, true, what)) {
        return NULL;
    }
    om_status status = OM_OK;
    PY_WITHOUT_GIL(status = om_pipeline_seek(self->pipeline, epoch, batch));
    py_leave(&self->guard);
    return py_ok(status) ? Py_NewRef(Py_None) : NULL;
}

static PyObject *describe(py_pipeline *self, PyObject *unused) {
    (void)unused;
    if (!py_enter(&self->guard, false, what)) {
        return NULL;
    }
    om_pipeline_info info = *om_pipeline_describe(self->pipeline);
    py_leave(&self->guard);
    return Py_BuildValue("LLLL", (long long)info.epoch, (long long)info.batch,
                         (long long)info.batches, (long long)info.samples);
}

bool py_add_pipeline(PyObject *module) {
    static PyMethodDef methods[] = {
        {"add", PY_METHOD(py_add_stream), METH_VARARGS, NULL},
        {"build", PY_METHOD(build), METH_VARARGS, NULL},
        {"feed", PY_METHOD(feed), METH_VARARGS, NULL},
        {"next", PY_METHOD(next), METH_NOARGS, NULL},
        {"seek", PY_METHOD(seek), METH_VARARGS, NULL},
        {"describe", PY_METHOD(describe), METH_NOARGS, NULL},
        {0},
    };
    PyType_Slot slots[] = {{Py_tp_new, pipeline_new},
                           {Py_tp_dealloc, pipeline_dealloc},
                           {Py_tp_methods, methods},
                           {0}};
    return PyModule_AddFunctions(module, py_pipeline_file_functions) == 0 &&
           py_add_type(module, "ommat._core.Pipeline", sizeof(py_pipeline), slots);
}
