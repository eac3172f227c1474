#include "core/new_file.h"

#include "core/clock.h"
#include "core/error.h"
#include "core/random.h"

#include <inttypes.h>
#include <string.h>
#include <unistd.h>

om_status om_cannot_write(const char *path) {
    return OM_FAIL(OM_ERROR_IO, "cannot write %s: %m", path);
}

om_status om_close_durably(FILE *stream, const char *path, om_status status) {
    if (!stream) {
        return status;
    }
    if (status == OM_OK && (fflush(stream) != 0 || ferror(stream) || fsync(fileno(stream)) != 0)) {
        status = om_cannot_write(path);
    }
    return fclose(stream) != 0 && status == OM_OK ? om_cannot_write(path) : status;
}

om_status om_new_file_open(const char *path, om_new_file *file) {
    file->stream = NULL;
    OM_TRY(om_path_format(&file->path, "%s", path));
    const char *slash = strrchr(path, '/');
    int folder_length = slash ? (int)(slash + 1 - path) : 0;
    /* Not mkstemp, whose files ignore the umask. */
    uint64_t unique = om_random_bits((uint64_t)gettid(), (uint64_t)(om_now_ms() * 1e6));
    OM_TRY(om_path_format(&file->temporary, "%.*s.ommat-%016" PRIx64 ".part", folder_length, path,
                          unique));
    file->stream = fopen(file->temporary.text, "wbxe");
    return file->stream ? OM_OK : om_cannot_write(file->path.text);
}

om_status om_move_into_place(const om_path *temporary, const om_path *path, om_status status) {
    if (status == OM_OK && rename(temporary->text, path->text) != 0) {
        status = om_cannot_write(path->text);
    }
    if (status != OM_OK) {
        unlink(temporary->text);
    }
    return status;
}

om_status om_new_file_finish(om_new_file *file, om_status status) {
    status = om_close_durably(file->stream, file->path.text, status);
    file->stream = NULL;
    return om_move_into_place(&file->temporary, &file->path, status);
}

om_status om_write_file(const char *path, const void *bytes, size_t length) {
    om_new_file file;
    OM_TRY(om_new_file_open(path, &file));
    (void)fwrite(bytes, 1, length, file.stream);
    return om_new_file_finish(&file, OM_OK);
}
