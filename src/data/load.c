/* Reads an image file or a pipe into memory. */
#include "core/arithmetic.h"
#include "core/error.h"
#include "core/memory.h"
#include "data/codec.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

enum { FIRST_PIPE_BYTES = 256 << 10 };

typedef struct contents {
    uint8_t *bytes;
    size_t length;
} contents;

/* Reads on until the file ends or its contents have the given length. */
static om_status read_up_to(int descriptor, size_t length, contents *file) {
    uint8_t *grown = om_resize(file->bytes, length, 1);
    if (!grown) {
        return OM_ERROR_MEMORY;
    }
    file->bytes = grown;
    while (file->length < length) {
        ssize_t count = read(descriptor, file->bytes + file->length, length - file->length);
        if (count == 0) {
            break;
        }
        if (count > 0) {
            file->length += (size_t)count;
        } else if (errno != EINTR) {
            return OM_FAIL(OM_ERROR_IO, "%m");
        }
    }
    return OM_OK;
}

static om_status read_image_file(int descriptor, contents *file) {
    /* What is not an image may be huge or endless, so the signature comes first. */
    size_t asked = OM_SIGNATURE_BYTES;
    om_codec *codec = NULL;
    OM_TRY(read_up_to(descriptor, asked, file));
    OM_TRY(om_find_codec(file->bytes, file->length, &codec));

    struct stat facts;
    if (fstat(descriptor, &facts) != 0) {
        return OM_FAIL(OM_ERROR_IO, "%m");
    }
    int64_t expected = S_ISREG(facts.st_mode) ? facts.st_size : FIRST_PIPE_BYTES;
    OM_TRY(om_check_image_file_size((uint64_t)expected));
    while (file->length == asked) {
        /* One byte more than expected shows where the file ends. */
        int64_t wanted = om_max(expected, 2 * (int64_t)asked);
        asked = (size_t)om_min(wanted, OM_MAX_IMAGE_FILE_BYTES) + 1;
        OM_TRY(read_up_to(descriptor, asked, file));
        OM_TRY(om_check_image_file_size(file->length));
    }
    return OM_OK;
}

om_status om_image_load(const char *path, int32_t channels, bool apply_exif, om_image *image) {
    *image = (om_image){0};
    int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
    if (descriptor < 0) {
        return OM_FAIL(OM_ERROR_IO, "%m");
    }
    contents file = {0};
    om_status status = read_image_file(descriptor, &file);
    close(descriptor);
    if (status == OM_OK) {
        status = om_image_decode(file.bytes, file.length, channels, apply_exif, image);
    }
    om_free(file.bytes);
    return status;
}
