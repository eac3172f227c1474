#include "formats/keras/library.h"

#include "core/error.h"
#include "formats/boringssl.h"

#include <dlfcn.h>
#include <string.h>

om_status om_library_open(const char *file, const om_library_symbol *symbols) {
    /* HDF5 may bring libcurl with it, which a download would then find loaded. */
    void *library = dlopen(file, RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE | om_boringssl_shield());
    void *address = library;
    for (; address && symbols->name; symbols++) {
        address = dlsym(library, symbols->name);
        memcpy(symbols->pointer, &address, sizeof address);
    }
    if (!address) {
        om_set_error("Keras models need %s: %s", file, dlerror());
    }
    if (library) {
        dlclose(library);
    }
    return address ? OM_OK : OM_ERROR_IO;
}
