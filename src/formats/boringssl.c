#include "formats/boringssl.h"

#include <dlfcn.h>
#include <stddef.h>

bool om_boringssl_is_global(void) {
    return dlsym(RTLD_DEFAULT, "CRYPTO_BUFFER_new") != NULL; /* OpenSSL has no such function. */
}

#ifdef RTLD_DEEPBIND

/* Not malloc itself: a program that takes its address may be given one of its own. */
static bool allocator_is_replaced(void) {
    void *libc = dlopen("libc.so.6", RTLD_LAZY | RTLD_NOLOAD);
    bool replaced = !libc || dlsym(libc, "posix_memalign") != dlsym(RTLD_DEFAULT, "posix_memalign");
    if (libc) {
        dlclose(libc);
    }
    return replaced;
}

/* A library bound deeply would give libc's free what a preloaded allocator made. */
int om_boringssl_shield(void) {
    return om_boringssl_is_global() && !allocator_is_replaced() ? RTLD_DEEPBIND : 0;
}

#else

int om_boringssl_shield(void) {
    return 0;
}

#endif
