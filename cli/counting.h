/* Which steps count toward a time, and a record of those that do not. */
#ifndef OM_CLI_COUNTING_H
#define OM_CLI_COUNTING_H

#include "flags.h"

#include <ommat/function.h>

#include <jansson.h>

extern const flag counting_flags[]; /* --count and --exclude */

bool counting_is_asked_for(void);
bool counting_has_preset(void); /* --count, or a GPU's default. */

typedef struct tally {
    double counted_ms, left_out_ms;
    json_t *left_out; /* Its keys are kernels' names, and the globs that matched. NULL while there
                         are none. */
} tally;

/* Returns whether the step counts. */
bool tally_add(tally *self, const om_step_profile *step);

/* A new array of those names. */
json_t *tally_names(const tally *self);

/* Describes a tally of so many runs. */
void tally_print(FILE *stream, const tally *self, int runs);

#endif
