/* A convolution that runs the loop before it on each block of its input's rows, and the loop after
 * it on each block of its result's. The loops then find those in cache, and their other streams are
 * fetched while the convolution multiplies. */
#ifndef OM_BACKENDS_CPU_JOINED_H
#define OM_BACKENDS_CPU_JOINED_H

#include "graph/backend.h"

/* As om_backend.join has it. */
om_status om_cpu_join(om_step *step, om_step *before, om_step *after);

#endif
