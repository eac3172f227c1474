#include "core/mapping.h"

#include "core/error.h"
#include "core/memory.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

static om_status map_descriptor(int descriptor, om_mapping *mapping) {
    struct stat file;
    if (fstat(descriptor, &file) != 0) {
        return OM_FAIL(OM_ERROR_IO, "%m");
    }
    if (!S_ISREG(file.st_mode)) {
        return OM_FAIL(OM_ERROR_IO, "not a regular file");
    }
    if (file.st_size > 0) {
        void *bytes = mmap(NULL, (size_t)file.st_size, PROT_READ, MAP_PRIVATE, descriptor, 0);
        if (bytes == MAP_FAILED) {
            return OM_FAIL(errno == ENOMEM ? OM_ERROR_MEMORY : OM_ERROR_IO,
                           "cannot map the file: %m");
        }
        mapping->bytes = bytes;
        mapping->size = (size_t)file.st_size;
    }
    return OM_OK;
}

om_status om_mapping_open(const char *path, om_mapping **mapping) {
    *mapping = NULL;
    /* Without O_NONBLOCK, opening a named pipe would wait for a writer. */
    int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (descriptor < 0) {
        return OM_FAIL(OM_ERROR_IO, "%m");
    }
    om_mapping *made = om_alloc(1, sizeof *made);
    om_status status = made ? map_descriptor(descriptor, made) : OM_ERROR_MEMORY;
    close(descriptor);
    if (status != OM_OK) {
        om_free(made);
        return status;
    }
    atomic_init(&made->references, 1);
    *mapping = made;
    return OM_OK;
}

om_mapping *om_mapping_retain(om_mapping *mapping) {
    atomic_fetch_add(&mapping->references, 1);
    return mapping;
}

void om_mapping_release(om_mapping *mapping) {
    if (mapping && atomic_fetch_sub(&mapping->references, 1) == 1) {
        if (mapping->bytes) {
            munmap((void *)mapping->bytes, mapping->size);
        }
        om_free(mapping);
    }
}

void om_mapping_evict(const om_mapping *mapping) {
    if (mapping->bytes) {
        madvise((void *)mapping->bytes, mapping->size, MADV_DONTNEED);
    }
}
