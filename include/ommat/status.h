/** Status codes, error messages and the conventions that all headers share.
 *
 *  An option struct starts with its own size, which its macro sets, and zero in any other field
 *  means the default. So later releases can add fields, and a NULL pointer means all defaults. */
#ifndef OMMAT_STATUS_H
#define OMMAT_STATUS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/** Marks the functions that the library exports. */
#ifdef __cplusplus
#define OM_API extern "C" __attribute__((visibility("default")))
#else
#define OM_API __attribute__((visibility("default")))
#endif

/** How a call ended. Later releases may add codes: treat any value but OM_OK as a failure. */
typedef enum om_status {
    OM_OK = 0,
    OM_ERROR_ARGUMENT = 1,    /**< A wrong option, shape or handle. */
    OM_ERROR_MEMORY = 2,      /**< An allocation failed. */
    OM_ERROR_IO = 3,          /**< A file could not be read or written. */
    OM_ERROR_FORMAT = 4,      /**< A file is damaged, or is not of the expected kind. */
    OM_ERROR_LIMIT = 5,       /**< A size is past a documented limit. */
    OM_ERROR_UNSUPPORTED = 6, /**< Valid, but beyond this build or this machine. */
    OM_ERROR_NETWORK = 7,     /**< The model hub could not be reached, or refused. */
    OM_ERROR_CANCELLED = 8,   /**< A callback asked to stop. */
    OM_ERROR_DEVICE = 9,      /**< A GPU or its driver failed. */
} om_status;

/** One line that explains the calling thread's latest failure. Valid until its next ommat call. */
OM_API const char *om_last_error(void);

/** ask returns true to stop, and again each time that it is asked after that. It should be quick.
 *  It may call the library, but not on what is being run. */
typedef struct om_interrupt {
    bool (*ask)(void *user); /**< NULL for none. */
    void *user;
} om_interrupt;

/** From now on the calling thread asks between the steps of a compiled function on the CPU, and
 *  between a pipeline's samples, and the call then fails with OM_ERROR_CANCELLED. A function that
 *  assigns to a tensor always runs to its end. Returns the earlier one, to be put back. */
OM_API om_interrupt om_interrupt_with(om_interrupt interrupt);

/** The library's version, as "MAJOR.MINOR.PATCH". */
OM_API const char *om_version(void);

#endif
