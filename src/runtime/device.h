/* From a device's name to its back end. */
#ifndef OM_RUNTIME_DEVICE_H
#define OM_RUNTIME_DEVICE_H

#include "graph/backend.h"

om_status om_device_open(const om_device_options *options, om_device *device);

#endif
