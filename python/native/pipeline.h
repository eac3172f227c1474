/* _core.Pipeline, for the files that make up its methods. */
#ifndef PY_PIPELINE_H
#define PY_PIPELINE_H

#include "binding.h"

enum { PY_MAX_STREAMS = 1024 };

/* Python knows a stream by its place in streams, so it cannot hold one that is gone. */
typedef struct py_pipeline {
    PyObject_HEAD om_pipeline *pipeline;
    PyObject *dataset; /* Which owns what the library's callbacks point to. */
    py_guard guard;
    int stream_count;
    om_stream *streams[PY_MAX_STREAMS];
} py_pipeline;

/* The stream at a place, or NULL if there is none, which -1 asks for. */
om_stream *py_stream_at(const py_pipeline *self, int place);

/* _core.Pipeline.add(operator, arguments): pipeline_operators.c. */
PyObject *py_add_stream(py_pipeline *self, PyObject *args);

/* The module's functions for the pipeline's readers: pipeline_files.c. */
extern PyMethodDef py_pipeline_file_functions[];

#endif
