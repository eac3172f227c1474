#include "backends/cpu/tune.h"
#include <stdio.h>
int om_tune_set;
long om_tune(const char *name, long fallback) {
    char n[64];
    snprintf(n, 64, "T%d_%s", om_tune_set, name);
    const char *v = getenv(n);
    return v ? atol(v) : fallback;
}
