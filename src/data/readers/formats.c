#include "data/readers/formats.h"

#include "core/arithmetic.h"
#include "core/error.h"
#include "core/path.h"
#include "data/codec.h"
#include "data/readers/inflate.h"
#include "data/writers/writer.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <string.h>

#ifdef OMMAT_RECORDS
const om_format om_record_formats[] = {
    {&om_tfrecord_reader, &om_tfrecord_writer},
    {&om_recordio_reader, &om_recordio_writer},
    {&om_lmdb_reader, &om_lmdb_writer},
    {&om_idx_reader, NULL},
    {0},
};
static const char others[] = "a TFRecord, RecordIO, LMDB or IDX file";
#else
const om_format om_record_formats[] = {{0}};
static const char others[] = "a record file, since this build has none (OMMAT_RECORDS is off)";
#endif

static const om_reader *find_by_content(const uint8_t *head, size_t length, bool inflated) {
    for (const om_format *each = om_record_formats; each->reader; each++) {
        if ((!inflated || each->reader->compressible) && each->reader->recognizes(head, length)) {
            return each->reader;
        }
    }
    return NULL;
}

static const om_reader *find_by_name(const char *name) {
    for (const om_format *each = om_record_formats; each->reader; each++) {
        for (const char *const *glob = each->reader->usual_names; *glob; glob++) {
            if (fnmatch(*glob, name, FNM_CASEFOLD) == 0) {
                return each->reader;
            }
        }
    }
    return NULL;
}

static bool is_text(const uint8_t *head, size_t length) {
    if (length >= 2 && (om_read_u16le(head) == 0xfeff || om_read_u16le(head) == 0xfffe)) {
        return true; /* UTF-16, which reading it will explain. */
    }
    for (size_t i = 0; i < length; i++) {
        if (head[i] < '\t' || (head[i] > '\r' && head[i] < ' ')) {
            return false;
        }
    }
    return true;
}

static om_status identify(const om_file *file, om_file_kind *kind) {
    uint8_t head[OM_HEAD_BYTES];
    size_t length = (size_t)om_min(file->size, sizeof head);
    OM_TRY(om_file_read(file, 0, head, length));
    om_codec *codec = NULL;
    *kind = (om_file_kind){
        .by_content = find_by_content(head, length, false),
        .by_name = find_by_name(om_base_name(file->path)),
        .text = is_text(head, length),
        .image = om_find_codec(head, length, &codec) == OM_OK,
        .empty = length == 0,
    };
#ifdef OMMAT_RECORDS
    if (!kind->by_content && om_looks_compressed(head, length)) {
        OM_TRY(om_inflate_head(file, head, &length));
        kind->by_content = find_by_content(head, length, true);
    }
#endif
    return OM_OK;
}

om_status om_identify_file(const char *path, om_file_kind *kind) {
    om_file file;
    om_status status = om_file_open(AT_FDCWD, path, &file);
    status = status == OM_OK ? identify(&file, kind) : status;
    om_file_close(&file);
    return om_blame(status, path);
}

om_status om_refuse_file(const char *path, const om_file_kind *kind) {
    if (kind->image) {
        return OM_FAIL(OM_ERROR_FORMAT,
                       "%s: an image, not a data set: give its folder, or a list of files", path);
    }
    if (kind->empty) {
        return OM_FAIL(OM_ERROR_FORMAT, "%s: the file is empty", path);
    }
    return OM_FAIL(OM_ERROR_FORMAT, "%s: offset 0: it does not read as a file list, or as %s", path,
                   others);
}
