/* Trees of modules. Python puts layers together, so each is a tree of its own, and an optimizer or
 * a file gets a flat one that shares their tensors. */
#ifndef PY_MODULES_H
#define PY_MODULES_H

#include "session.h"

typedef struct py_tree {
    PyObject_HEAD om_module *root;
} py_tree;

extern PyTypeObject *py_tree_type;

/* A list of each parameter's name, Parameter, kind and whether it is trainable. */
PyObject *py_parameters(const om_module *module);

/* om_forward. */
PyObject *py_forward(const om_module *module, PyObject *input, om_mode mode);

#endif
