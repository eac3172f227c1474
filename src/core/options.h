/* Reading option structs from programs built against another release. */
#ifndef OM_CORE_OPTIONS_H
#define OM_CORE_OPTIONS_H

#include <ommat/status.h>

/* Copies given, which may be NULL, into options. Fields that the caller's struct lacks become zero;
 * fields that ours lacks must be zero. */
om_status om_options_read(void *options, size_t size, const void *given);

#endif
