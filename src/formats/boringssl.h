/* TensorFlow puts BoringSSL among a process's global symbols. Those take the place of some of
 * OpenSSL's in any library that is opened later, and libcurl crashes on the mixture. */
#ifndef OM_FORMATS_BORINGSSL_H
#define OM_FORMATS_BORINGSSL_H

#include <stdbool.h>

bool om_boringssl_is_global(void);

/* The flag for dlopen that keeps a library from it. 0 if there is no need, or no safe way. */
int om_boringssl_shield(void);

#endif
