/* Running a large batch as a few images on each thread. No thread then waits for another between
 * layers, and the activations stay in its own cache. */
#ifndef OM_RUNTIME_SHARES_H
#define OM_RUNTIME_SHARES_H

#include "runtime/function.h"

/* The images in each share of this input; 0 if it is better run whole. */
int64_t om_share_size(const om_function *function, const om_tensor *input);

/* As om_function_run, for one input and one output. Returns false if the batch is better run whole,
 * or if the arguments or the memory do not allow it: running it whole then reports why. */
bool om_run_in_shares(om_function *function, om_tensor *const *inputs, om_tensor **output);

#endif
