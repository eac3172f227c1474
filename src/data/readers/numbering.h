/* Brings the classes of a data set's sources under one numbering. */
#ifndef OM_DATA_READERS_NUMBERING_H
#define OM_DATA_READERS_NUMBERING_H

#include <ommat/dataset.h>

/* Once all sources are open: fills dataset->stated and ->renamed, and turns names into labels. */
om_status om_number_classes(om_dataset *dataset);

#endif
