/** NumPy's .npy files. Messages name the file. */
#ifndef OMMAT_NPY_H
#define OMMAT_NPY_H

#include <ommat/tensor.h>

/** Reads an array of floats, integers or bools, in either order of axes and of bytes, into a new
 *  row-major tensor of dtype. A number that an integer dtype cannot hold is an error, and so is a
 *  pickle. */
OM_API om_status om_npy_read(const char *path, om_dtype dtype, om_tensor **tensor);

/** Writes a tensor, whole or not at all, converted to a type that is named as a port's is: "f16",
 *  "i32", "bool". NULL means its own. NumPy has no "bf16", which is written as "f32". */
OM_API om_status om_npy_write(const char *path, const om_tensor *tensor, const char *type);

#endif
