#include "formats/keras/archive.h"

#include "core/error.h"
#include "core/memory.h"
#include "formats/keras/library.h"

#include <zip.h>

/* clang-format off */
#define FUNCTIONS(X) \
    X(zip_source_buffer_create) X(zip_source_free) X(zip_open_from_source) X(zip_discard) \
    X(zip_stat) X(zip_fopen) X(zip_fread) X(zip_fclose) X(zip_strerror) X(zip_file_strerror)
#define DECLARE(name) __typeof__(name) *(name);
#define LOCATE(name) {#name, (void *)&lib.name},
typedef struct libzip { FUNCTIONS(DECLARE) } libzip;
/* clang-format on */

static om_status extract(const libzip *lib, zip_t *archive, om_zip_member *member) {
    zip_stat_t entry;
    if (lib->zip_stat(archive, member->name, 0, &entry) != 0) {
        return OM_FAIL(OM_ERROR_FORMAT, "missing from the archive");
    }
    if (entry.size > member->most_bytes) {
        return OM_FAIL(OM_ERROR_LIMIT, "it unpacks to %zu bytes, past the limit of %zu",
                       (size_t)entry.size, member->most_bytes);
    }
    member->size = entry.size;
    if (!(member->bytes = om_alloc(member->size + 1, 1))) {
        return OM_ERROR_MEMORY;
    }
    zip_file_t *file = lib->zip_fopen(archive, member->name, 0);
    if (!file) {
        return OM_FAIL(OM_ERROR_FORMAT, "%s", lib->zip_strerror(archive));
    }
    /* Only a read past the end checks the CRC. */
    size_t done = 0;
    zip_int64_t got = 1;
    while (got > 0 && done <= member->size) {
        got = lib->zip_fread(file, member->bytes + done, member->size + 1 - done);
        done += got > 0 ? (size_t)got : 0;
    }
    om_status status = OM_OK;
    if (got < 0 || done != member->size) {
        status = OM_FAIL(OM_ERROR_FORMAT, "damaged: %s",
                         got < 0 ? lib->zip_file_strerror(file) : "not of its stated size");
    }
    lib->zip_fclose(file);
    return status;
}

om_status om_zip_extract(const uint8_t *bytes, size_t size, int count, om_zip_member *members) {
    libzip lib;
    const om_library_symbol symbols[] = {FUNCTIONS(LOCATE){0}};
    OM_TRY(om_library_open(OMMAT_ZIP_LIBRARY, symbols));
    zip_source_t *source = lib.zip_source_buffer_create(bytes, size, 0, NULL);
    zip_t *archive = source ? lib.zip_open_from_source(source, ZIP_RDONLY, NULL) : NULL;
    if (!archive) {
        lib.zip_source_free(source);
        return OM_FAIL(OM_ERROR_FORMAT, "a damaged or truncated zip archive");
    }
    om_status status = OM_OK;
    for (int i = 0; i < count && status == OM_OK; i++) {
        status = om_blame(extract(&lib, archive, &members[i]), members[i].name);
    }
    lib.zip_discard(archive);
    return status;
}
