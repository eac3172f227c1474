/* What the families of built-in networks share. */
#ifndef OM_NN_ARCHITECTURE_H
#define OM_NN_ARCHITECTURE_H

#include "core/error.h"

#include <stdio.h>
#include <string.h>

/* choice gives each name that would have done, and then NULL. */
static inline om_status om_refuse_architecture(const char *name, const char *(*choice)(int)) {
    char choices[640] = "";
    for (int i = 0; choice(i); i++) {
        size_t used = strlen(choices);
        (void)snprintf(choices + used, sizeof choices - used, "%s%s", i ? ", " : "", choice(i));
    }
    return OM_FAIL(OM_ERROR_ARGUMENT, "%.200s is not an architecture: choose one of %s",
                   name ? name : "NULL", choices);
}

#endif
