/* Caffe's LMDB databases. liblmdb lists where the values lie and is then closed: read through its
 * map, the whole database would come to count as this process's memory. */
#include "core/arithmetic.h"
#include "core/error.h"
#include "core/memory.h"
#include "core/text.h"
#include "data/readers/datum.h"
#include "data/readers/lmdb_check.h"

#include <errno.h>
#include <inttypes.h>
#include <lmdb.h>
#include <sys/mman.h>

enum { RECORDS_PER_EVICTION = 1024, RECORDS_TRIED = 16 };

typedef struct database {
    MDB_env *environment;
    MDB_txn *transaction;
    MDB_cursor *cursor;
} database;

static om_status checked(int error, const om_source *source) {
    if (error == MDB_SUCCESS) {
        return OM_OK;
    }
    om_set_error("%s: liblmdb cannot read it: %s", source->path, mdb_strerror(error));
    return error == ENOMEM ? OM_ERROR_MEMORY : error > 0 ? OM_ERROR_IO : OM_ERROR_FORMAT;
}

static int open_cursor(const om_source *source, database *self) {
    MDB_dbi records = 0;
    int error = mdb_env_create(&self->environment);
    /* The size that writers store is often a terabyte. */
    error = error ? error : mdb_env_set_mapsize(self->environment, (size_t)source->file.size);
    error = error ? error
                  : mdb_env_open(self->environment, source->path,
                                 MDB_RDONLY | MDB_NOLOCK | MDB_NOSUBDIR | MDB_NORDAHEAD, 0);
    error = error ? error : mdb_txn_begin(self->environment, NULL, MDB_RDONLY, &self->transaction);
    error = error ? error : mdb_dbi_open(self->transaction, NULL, 0, &records);
    return error ? error : mdb_cursor_open(self->transaction, records, &self->cursor);
}

static om_status list_records(om_source *source, MDB_cursor *cursor, int64_t first_value) {
    MDB_val key;
    MDB_val value;
    MDB_stat facts;
    char *map = NULL;
    int error = mdb_stat(mdb_cursor_txn(cursor), mdb_cursor_dbi(cursor), &facts);
    while (!error && (error = mdb_cursor_get(cursor, &key, &value, MDB_NEXT)) == MDB_SUCCESS) {
        map = map ? map : (char *)value.mv_data - first_value;
        om_extent span = {(char *)value.mv_data - map, (int64_t)value.mv_size};
        OM_TRY(om_bytes_append(&source->spans, &span, sizeof span));
        OM_TRY(om_strings_add_part(&source->entries, key.mv_data, key.mv_size));
        if (++source->count % RECORDS_PER_EVICTION == 0) {
            madvise(map, (size_t)source->file.size, MADV_DONTNEED);
            OM_TRY(om_source_report_progress(source, source->count, (int64_t)facts.ms_entries + 1));
        }
    }
    return checked(error == MDB_NOTFOUND ? MDB_SUCCESS : error, source);
}

static om_status read_record(const om_source *source, int64_t index, om_contents *contents) {
    const om_extent *span = om_source_span(source, index);
    OM_TRY(om_file_load(&source->file, span->offset, span->size, &contents->stored));
    contents->record = (om_byte_string){contents->stored.bytes, contents->stored.length};
    return om_datum_read(contents);
}

/* Float pixels run to 1 or to 255, and nothing says which. One dark image must not decide. */
static om_status find_white(om_source *source) {
    om_contents contents = {0};
    om_status status = OM_OK;
    float largest = 0;
    int64_t tried = om_min(source->count, RECORDS_TRIED);
    for (int64_t i = 0; status != OM_ERROR_MEMORY && i < tried; i++) {
        om_contents_reset(&contents);
        status = read_record(source, source->count * i / tried, &contents);
        float each = status == OM_OK ? om_datum_largest_float(&contents) : 0;
        largest = each > largest ? each : largest;
    }
    om_contents_free(&contents);
    float *white = source->details = om_alloc(1, sizeof *white);
    if (!white || status == OM_ERROR_MEMORY) {
        return OM_ERROR_MEMORY;
    }
    *white = largest > 0 && largest <= 1 ? 1 : 255;
    return OM_OK;
}

static om_status open_database(om_source *source) {
    int64_t first_value = 0;
    OM_TRY(om_source_open_file(source));
    OM_TRY(om_lmdb_check(source, &first_value));
    database self = {0};
    om_status status = checked(open_cursor(source, &self), source);
    status = status == OM_OK ? list_records(source, self.cursor, first_value) : status;
    mdb_cursor_close(self.cursor);
    mdb_txn_abort(self.transaction);
    mdb_env_close(self.environment);
    return status == OM_OK ? find_white(source) : status;
}

static om_status find_image(const om_source *source, const om_contents *contents,
                            om_sample *sample) {
    return om_datum_find_image(contents, *(const float *)source->details, sample);
}

static char *name_sample(const om_source *source, int64_t index) {
    return om_string_format("%s: offset %" PRId64 ", key %s", source->path,
                            om_source_span(source, index)->offset,
                            om_strings_at(&source->entries, index));
}

const om_reader om_lmdb_reader = {
    .name = "lmdb",
    .recognizes = om_lmdb_recognizes,
    .usual_names = OM_WORDS("data.mdb"),
    .open = open_database,
    .read = read_record,
    .find_image = find_image,
    .name_sample = name_sample,
};
