/* Reading option structs from programs built against another release. */
#ifndef OM_CORE_OPTIONS_H
#define OM_CORE_OPTIONS_H

#include <ommat/status.h>

/* Copies given, which may be NULL, into options. Fields that the caller's struct lacks become zero;
 * fields that ours lacks must be zero. */
om_status om_options_read(void *options, size_t size, const void *given);

/* Padding holds garbage, which a field added there would read from programs built before it. The
 * file that reads a struct states this of it. */
#define OM_ENDS_WITH(type, field)                                                                  \
    _Static_assert(offsetof(type, field) + sizeof(__typeof__(((type *)0)->field)) == sizeof(type), \
                   #type " ends in padding, or in another field")

/* A reserved field can be given a meaning later only if no program ever set it. */
om_status om_options_check_reserved(int64_t reserved);

#endif
