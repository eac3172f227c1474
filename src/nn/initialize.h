/* The first values of parameters. */
#ifndef OM_NN_INITIALIZE_H
#define OM_NN_INITIALIZE_H

#include <ommat/module.h>

/* Keyed by name, a parameter's draws do not depend on which others exist, or on their order. */
uint64_t om_key_for_name(uint64_t seed, const char *name);

/* Fills a tensor of zeros as options say. */
void om_initialize(om_tensor *tensor, uint64_t key, const om_parameter_options *options);

#endif
