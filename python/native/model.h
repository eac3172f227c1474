/* _core.Model: an om_model. */
#ifndef PY_MODEL_H
#define PY_MODEL_H

#include "binding.h"

typedef struct py_model {
    PyObject_HEAD om_model *model;
    py_guard guard; /* Training has it alone, as it frees the labels and the module. */
} py_model;

extern PyTypeObject *py_model_type;

/* Takes over model, even if there is an exception. */
PyObject *py_wrap_model(om_model *model);

#endif
