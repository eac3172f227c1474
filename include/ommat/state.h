/** A module's tensors, and its optimizer's, in a safetensors file.
 *
 *  Names start from the module that is given, and the optimizer's from "optimizer.". No function
 *  that uses the tensors may be running meanwhile. */
#ifndef OMMAT_STATE_H
#define OMMAT_STATE_H

#include <ommat/optimizer.h>

/** Writes every tensor. optimizer may be NULL. The file appears whole, or an older one stays as it
 *  was. */
OM_API om_status om_state_save(const om_module *module, const om_optimizer *optimizer,
                               const char *path);

/** Sets every tensor, or on failure none. The file must hold the same names and shapes, and no
 *  others but PyTorch's "num_batches_tracked" and, if optimizer is NULL, an optimizer's. An fp32
 *  tensor also takes F16, BF16 and F64. */
OM_API om_status om_state_load(om_module *module, om_optimizer *optimizer, const char *path);

#endif
