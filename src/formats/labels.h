/* The names of a classifier's classes. Messages give the cause, but not the path. */
#ifndef OM_FORMATS_LABELS_H
#define OM_FORMATS_LABELS_H

#include "formats/json.h"

/* Both fill labels, an array of count NULLs. config may be NULL, or name only some classes. */
om_status om_labels_from_config(const json_t *config, int32_t count, char **labels);
om_status om_labels_from_file(const char *path, int32_t count, char **labels);

/* Names the classes still unnamed: as ImageNet does if that is all of 1000, else by number. */
om_status om_labels_complete(int32_t count, char **labels);

/* A new array of WordNet ids if labels are ImageNet's, or if config, which may be NULL, names every
 * class by one; otherwise NULL. */
om_status om_labels_wordnet_ids(const json_t *config, int32_t count, char *const *labels,
                                char ***ids);

/* A new array of labels or ids, which the caller frees even on failure. */
om_status om_labels_copy(int32_t count, char *const *labels, char ***copy);

/* Frees an array of labels or ids. NULL is allowed. */
void om_labels_free(int32_t count, char **labels);

#endif
