/* Running an om_function, for compiled functions and for models. */
#ifndef PY_FUNCTION_H
#define PY_FUNCTION_H

#include "binding.h"

/* A list of each step's fields, in om_step_profile's order. */
PyObject *py_profile(om_function *function, om_tensor *const *inputs);

#endif
