/* Every allocation of the library. On failure these return NULL and set the error message, and the
 * caller returns OM_ERROR_MEMORY. */
#ifndef OM_CORE_MEMORY_H
#define OM_CORE_MEMORY_H

#include <stddef.h>

enum { OM_CACHE_LINE = 64 };

/* count * size zeroed bytes; never NULL merely because that is 0. */
void *om_alloc(size_t count, size_t size);

/* Like realloc: the old block survives a failure. */
void *om_resize(void *block, size_t count, size_t size);

/* Makes room for one more item, as om_resize does. Such a list starts as NULL, and doubles when
 * its length reaches a power of two, so it needs no capacity field. */
void *om_with_room(void *list, int count, size_t size);

char *om_string_copy(const char *text);
__attribute__((format(printf, 1, 2))) char *om_string_format(const char *format, ...);

void om_free(void *block);

/* Zeroed memory for tensor data, aligned to a cache line. Large blocks come straight from the
 * system, on huge pages where it has them, and go straight back. */
void *om_buffer_alloc(size_t bytes);
void om_buffer_free(void *buffer, size_t bytes);

#endif
