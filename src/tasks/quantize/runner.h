/* A list of layers, compiled for one image. */
#ifndef OM_TASKS_QUANTIZE_RUNNER_H
#define OM_TASKS_QUANTIZE_RUNNER_H

#include "formats/int8/qnet.h"

#include <ommat/function.h>

typedef struct om_runner {
    const om_qnet *net;
    om_function *function;
    /* Of the latest run: the logits or, if tapped, what om_qnet_forward gives for each layer.
     * Channels come last. */
    om_tensor **outputs;
    int32_t count;
} om_runner;

/* Neither runner nor net may move or change until it is closed, which it must be even if this
 * fails. */
om_status om_runner_open(om_runner *runner, const om_qnet *net, bool tapped,
                         const om_device_options *device);

om_status om_runner_run(om_runner *runner, om_tensor *image);
void om_runner_close(om_runner *runner);

#endif
