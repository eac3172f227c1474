/* The splits that names of files and folders stand for. */
#ifndef OM_DATA_READERS_SPLITS_H
#define OM_DATA_READERS_SPLITS_H

#include <stdbool.h>

typedef enum om_part { OM_PART_NONE, OM_PART_TRAIN, OM_PART_VAL, OM_PART_TEST, OM_PARTS } om_part;

/* For a name that is no more than "train", "Validation" or the like. */
om_part om_part_named(const char *name);

/* For a name with such a word in it, as "ilsvrc12_val_lmdb". The last one counts. */
om_part om_part_mentioned(const char *name);

/* "data", "train", "val" or "test". */
const char *om_part_name(om_part part);

/* How many of the three are present. */
int om_count_parts(const bool present[OM_PARTS]);

#endif
