#include "data/readers/file.h"

#include "core/error.h"
#include "core/memory.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

om_status om_system_failure(void) {
    bool ours = errno == EMFILE || errno == ENFILE || errno == ENOMEM;
    om_set_error("%m");
    return ours ? OM_ERROR_MEMORY : OM_ERROR_IO;
}

om_status om_file_open(int folder, const char *path, om_file *file) {
    *file = (om_file){.path = path, .folder = folder};
    /* Without O_NONBLOCK, opening a named pipe would wait for a writer. */
    file->descriptor = openat(folder, path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    if (file->descriptor < 0) {
        return om_system_failure();
    }
    struct stat facts;
    om_status status = OM_OK;
    if (fstat(file->descriptor, &facts) != 0) {
        status = om_system_failure();
    } else if (!S_ISREG(facts.st_mode)) {
        status = OM_FAIL(OM_ERROR_IO, "not a regular file");
    } else {
        file->size = facts.st_size;
    }
    file->state = OM_FILE_OPEN;
    if (status != OM_OK) {
        om_file_close(file);
    }
    return status;
}

void om_file_close(om_file *file) {
    if (file->state == OM_FILE_OPEN) {
        close(file->descriptor);
        file->state = OM_FILE_CLOSED;
    }
}

static om_status read_open(const om_file *file, int64_t offset, uint8_t *bytes, size_t length) {
    for (size_t done = 0; done < length;) {
        ssize_t count = pread(file->descriptor, bytes + done, length - done,
                              file->start + offset + (int64_t)done);
        if (count > 0) {
            done += (size_t)count;
        } else if (count == 0) {
            return OM_FAIL(OM_ERROR_IO, "the file has shrunk since it was opened");
        } else if (errno != EINTR) {
            return om_system_failure();
        }
    }
    return OM_OK;
}

om_status om_file_read(const om_file *file, int64_t offset, void *bytes, size_t length) {
    if (offset > file->size || length > (uint64_t)(file->size - offset)) {
        return OM_FAIL(OM_ERROR_FORMAT, "truncated: the file ends after %" PRId64 " bytes",
                       file->size);
    }
    if (file->state != OM_FILE_CLOSED) {
        return read_open(file, offset, bytes, length);
    }
    om_file again;
    OM_TRY(om_file_open(file->folder, file->path, &again));
    om_status status = read_open(&again, offset, bytes, length);
    om_file_close(&again);
    return status;
}

om_status om_file_load(const om_file *file, int64_t offset, int64_t length, om_bytes *buffer) {
    buffer->length = 0;
    if (length > OM_MAX_RECORD_BYTES) {
        return OM_FAIL(OM_ERROR_LIMIT, "%" PRId64 " bytes is past the limit of %d MiB for a sample",
                       length, OM_MAX_RECORD_BYTES >> 20);
    }
    OM_TRY(om_bytes_reserve(buffer, (size_t)length));
    OM_TRY(om_file_read(file, offset, buffer->bytes, (size_t)length));
    buffer->length = (size_t)length;
    return OM_OK;
}

static const char *offset_note(const om_file *file) {
    return file->state == OM_FILE_SPOOLED ? " (uncompressed)" : "";
}

om_status om_blame_offset(om_status status, const om_file *file, int64_t offset) {
    if (status != OM_OK) {
        om_set_error("%s: offset %" PRId64 "%s: %s", file->path, offset, offset_note(file),
                     om_last_error());
    }
    return status;
}

char *om_offset_name(const om_file *file, int64_t offset) {
    return om_string_format("%s: offset %" PRId64 "%s", file->path, offset, offset_note(file));
}
