#include "fuzz/harness.h"

#include "core/arithmetic.h"
#include "core/path.h"

#include <dirent.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* A file may ask for any amount of memory, and the library must survive being refused. */
/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
OM_API const char *__asan_default_options(void);
const char *__asan_default_options(void) {
    return "allocator_may_return_null=1:max_allocation_size_mb=24:quarantine_size_mb=32";
}
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */

bool succeeds(om_status status) {
    if (status != OM_OK && !*om_last_error()) {
        abort();
    }
    return status == OM_OK;
}

void touch(const void *bytes, size_t size) {
    enum { BLOCK = 4096 };
    static uint8_t copy[BLOCK];
    for (size_t at = 0; at < size; at += BLOCK) {
        memcpy(copy, (const uint8_t *)bytes + at, size - at < BLOCK ? size - at : BLOCK);
        __asm__ volatile("" : : "r"(copy) : "memory");
    }
}

static om_path folder;

static void remove_folder(void) {
    clear_folder();
    rmdir(folder.text);
}

void clear_folder(void) {
    if (!*folder.text) {
        const char *parent = getenv("TMPDIR");
        if (om_path_join(&folder, parent ? parent : "/tmp", "ommat-fuzz-XXXXXX") != OM_OK ||
            !mkdtemp(folder.text) || chdir(folder.text) != 0 || atexit(remove_folder) != 0) {
            abort();
        }
    }
    DIR *listing = opendir(".");
    if (!listing) {
        abort();
    }
    for (const struct dirent *entry; (entry = readdir(listing));) {
        unlink(entry->d_name);
    }
    closedir(listing);
}

void put_file(const char *name, const uint8_t *bytes, size_t size) {
    FILE *file = fopen(name, "wb");
    if (!file || fwrite(bytes, 1, size, file) != size || fclose(file) != 0) {
        abort();
    }
}

size_t pick(unsigned *seed, size_t count) {
    return (size_t)rand_r(seed) % count;
}

int64_t pick_integer(unsigned *seed) {
    static const int64_t edges[] = {255,       1 << 16,           1 << 24,   INT32_MAX, INT32_MIN,
                                    1LL << 32, INT64_MAX / 2 + 1, INT64_MAX, INT64_MIN};
    return pick(seed, 4) ? (int64_t)pick(seed, 14) - 4 : edges[pick(seed, OM_COUNT(edges))];
}
