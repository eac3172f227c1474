/* Reading option structs and filling result structs, for programs built against another release. */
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

/* A result is a struct whose size the caller sets. It must reach to the end of last_field, which is
 * the last that the struct had when it was first released, and stays so as it grows. */
#define OM_CHECK_RESULT(type, last_field, result)                                                  \
    om_result_check(#type, offsetof(type, last_field) + sizeof(((type *)0)->last_field),           \
                    (result)->size)
om_status om_result_check(const char *type, size_t least_size, size_t size);

/* Copies the fields after size that both structs have. */
void om_result_write(void *result, const void *whole, size_t whole_size);

#endif
