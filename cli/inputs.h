/* The inputs on which a model is timed: noise, or photos. */
#ifndef OM_CLI_INPUTS_H
#define OM_CLI_INPUTS_H

#include "flags.h"

#include <ommat/ommat.h>

enum { MOST_DIMS = 8 };

/* asked is --batch, or 0. Refuses a model whose inputs cannot be made. Returns an exit status. */
int choose_batch(const om_model *model, const char *name, int32_t asked, int32_t *batch);

/* The sizes of an input, with those that the model leaves open filled in. */
void choose_sizes(const om_model *model, int32_t index, int32_t batch, int64_t *dims);

/* From low to below high. */
void fill_uniform(om_tensor *tensor, uint64_t seed, double low, double high);

/* Fills a batch of the model's images, [N, C, H, W] or [N, H, W, C], with each of the files in
 * turn. Returns an exit status. */
int fill_with_photos(om_tensor *batch, const om_model *model, const text_list *files);

#endif
