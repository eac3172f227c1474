#include <ommat/status.h>

const char *om_version(void) {
    return OMMAT_VERSION;
}
