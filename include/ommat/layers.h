/** The built-in layers, with PyTorch's parameter names and initializers. Each adds a child as
 *  om_nn_module does. options are those of the layer's op, and may be NULL. */
#ifndef OMMAT_LAYERS_H
#define OMMAT_LAYERS_H

#include <ommat/module.h>
#include <ommat/ops.h>

/** "weight" [out, in / groups, rows, columns] and "bias" [out], uniform within 1 / sqrt(fan-in). */
OM_API om_module *om_nn_conv2d(om_module *parent, const char *name, int32_t in, int32_t out,
                               int32_t rows, int32_t columns, bool bias,
                               const om_conv2d_options *options);

/** "weight" [out, in] and "bias" [out], uniform within 1 / sqrt(in). */
OM_API om_module *om_nn_dense(om_module *parent, const char *name, int32_t in, int32_t out,
                              bool bias);

/** "weight" and the buffer "running_var" start at 1; "bias" and "running_mean" at 0. */
OM_API om_module *om_nn_batch_norm(om_module *parent, const char *name, int32_t channels,
                                   const om_batch_norm_options *options);

/** "weight" starts at 1 and "bias" at 0. Both have dims, those of the axes that options name. */
OM_API om_module *om_nn_layer_norm(om_module *parent, const char *name, int rank,
                                   const int64_t *dims, const om_layer_norm_options *options);

/** "weight" [channels] starts at 1, and "bias" at 0. */
OM_API om_module *om_nn_group_norm(om_module *parent, const char *name, int32_t channels,
                                   const om_group_norm_options *options);

/** The buffer "generator" is om_dropout's. */
OM_API om_module *om_nn_dropout(om_module *parent, const char *name, double rate);

#endif
