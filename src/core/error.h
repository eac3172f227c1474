/* Failures: a status code to return, and a message kept for the calling thread. */
#ifndef OM_CORE_ERROR_H
#define OM_CORE_ERROR_H

#include <ommat/status.h>

enum { OM_MESSAGE_BYTES = 1024 };

/* Control characters become '?', so that a message stays one line whatever a file holds. */
__attribute__((format(printf, 1, 2))) void om_set_error(const char *format, ...);

/* Puts "subject: " before the latest message. */
void om_prefix_error(const char *subject);

/* Records a message and yields status. A macro, so that analysers see the value. */
#define OM_FAIL(status, ...) (om_set_error(__VA_ARGS__), (status))

/* Passes status on; a failure's message gains subject, usually the name of a file. */
static inline om_status om_blame(om_status status, const char *subject) {
    if (status != OM_OK) {
        om_prefix_error(subject);
    }
    return status;
}

/* Some libraries report a failed allocation as bad input. Clear errno before calling one, and pass
 * the outcome through this. */
om_status om_unless_out_of_memory(om_status status);

#define OM_TRY(call)                                                                               \
    do {                                                                                           \
        om_status tried_status = (call);                                                           \
        if (tried_status != OM_OK) {                                                               \
            return tried_status;                                                                   \
        }                                                                                          \
    } while (0)

#endif
