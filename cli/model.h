/* MODEL, and the flags that say how to load and run it. */
#ifndef OM_CLI_MODEL_H
#define OM_CLI_MODEL_H

#include "flags.h"

#include <ommat/ommat.h>

typedef struct model_settings {
    om_device_options device;
    int32_t size;
    channel_values mean, std;
    const char *labels;
    bool no_exif;
} model_settings;

extern model_settings settings;

extern const flag device_flags[];        /* --device, --threads, --precision */
extern const flag size_flags[];          /* --size */
extern const flag preprocessing_flags[]; /* --mean, --std, --labels */
extern const flag exif_flags[];          /* --no-exif */

name_fn device_kind, precision_name; /* The choices of --device and --precision. */

/* Whether it is an architecture's name, and no file's or folder's. */
bool means_random_weights(const char *name);

/* Complains of such a name, and returns an exit status. */
int refuse_random_weights(const char *name);

/* Given a seed, an architecture's name means random weights; given NULL, it is refused.
 * Returns an exit status. */
int open_model(const char *name, const uint64_t *seed, om_model **model);

/* Refuses an int8 model, which has no derivatives, and any but a classifier. Returns an exit
 * status. */
int require_float(om_model *model);

/* The devices' names, between commas. */
const char *device_list(void);
bool uses_gpu(void);

om_note_fn print_note;

/* An exit status for the result of a library call; complains of a failure. */
int exit_status(om_status status);

#endif
