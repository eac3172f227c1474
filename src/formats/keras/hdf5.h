/* An HDF5 file in memory as a store. It opens no other file, and runs no filter. */
#ifndef OM_FORMATS_KERAS_HDF5_H
#define OM_FORMATS_KERAS_HDF5_H

#include "formats/keras/store.h"

/* The bytes must outlive the store. Other threads wait here until this one has closed it. */
om_status om_hdf5_open(const uint8_t *bytes, size_t size, om_keras_store **store);
void om_hdf5_close(om_keras_store *store); /* NULL is allowed. */

#endif
