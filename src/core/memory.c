#include "core/memory.h"

#include "core/arithmetic.h"
#include "core/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { HUGE_PAGE = 2 << 20 };

/* AddressSanitizer guards only what comes from the heap. */
#ifdef OMMAT_SANITIZED
static const size_t smallest_mapping = SIZE_MAX;
#else
static const size_t smallest_mapping = 64 << 10;
#endif

static void *checked(void *block, size_t count, size_t size) {
    if (!block) {
        om_set_error("out of memory: cannot allocate %.0f bytes", (double)count * (double)size);
    }
    return block;
}

void *om_alloc(size_t count, size_t size) {
    /* glibc's calloc passes by the thread's cache of small blocks, which an eager op lives on. */
    enum { SMALL = 1024 };
    if (count <= SMALL && size <= SMALL && count * size <= SMALL) {
        void *block = om_resize(NULL, count, size);
        return block ? memset(block, 0, count * size) : NULL;
    }
    return checked(calloc(count ? count : 1, size ? size : 1), count, size);
}

void *om_resize(void *block, size_t count, size_t size) {
    return checked(reallocarray(block, count ? count : 1, size ? size : 1), count, size);
}

void *om_with_room(void *list, int count, size_t size) {
    enum { FIRST_ROOM = 4 };
    bool full = !list || (count >= FIRST_ROOM && (count & (count - 1)) == 0);
    return full ? om_resize(list, list ? 2 * (size_t)count : FIRST_ROOM, size) : list;
}

char *om_string_copy(const char *text) {
    return om_string_format("%s", text);
}

char *om_string_format(const char *format, ...) {
    char *text = NULL;
    va_list arguments;
    va_start(arguments, format);
    int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    return checked(length < 0 ? NULL : text, strlen(format), 1);
}

void om_free(void *block) {
    free(block);
}

static size_t whole_pages(size_t bytes) {
    return om_align(bytes, (size_t)sysconf(_SC_PAGESIZE));
}

static void *map_pages(size_t bytes) {
    size_t slack = bytes >= HUGE_PAGE ? HUGE_PAGE : 0;
    char *start =
        mmap(NULL, bytes + slack, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (start == MAP_FAILED) {
        return NULL;
    }
    if (slack) {
        size_t lead = om_align((uintptr_t)start, HUGE_PAGE) - (uintptr_t)start;
        if (lead) {
            munmap(start, lead);
        }
        start += lead;
        munmap(start + bytes, slack - lead);
        madvise(start, bytes, MADV_HUGEPAGE);
    }
    return start;
}

void *om_buffer_alloc(size_t bytes) {
    void *buffer = NULL;
    if (bytes >= smallest_mapping) {
        buffer = bytes < PTRDIFF_MAX ? map_pages(whole_pages(bytes)) : NULL;
    } else if (posix_memalign(&buffer, OM_CACHE_LINE, bytes ? bytes : 1) == 0) {
        memset(buffer, 0, bytes);
    }
    return checked(buffer, bytes, 1);
}

void om_buffer_free(void *buffer, size_t bytes) {
    if (buffer && bytes >= smallest_mapping) {
        munmap(buffer, whole_pages(bytes));
    } else {
        free(buffer);
    }
}
