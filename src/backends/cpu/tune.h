#include <stdlib.h>
extern int om_tune_set;
long om_tune(const char *name, long fallback);
#define TUNE(name, v)                                                                              \
    ({                                                                                             \
        static long c[8];                                                                          \
        static char k[8];                                                                          \
        if (!k[om_tune_set]) {                                                                     \
            c[om_tune_set] = om_tune(name, v);                                                     \
            k[om_tune_set] = 1;                                                                    \
        }                                                                                          \
        c[om_tune_set];                                                                            \
    })
