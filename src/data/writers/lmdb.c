/* Encoded Datums, which Caffe and DALI read alike. */
#include "core/arithmetic.h"
#include "core/error.h"
#include "core/memory.h"
#include "data/readers/reader.h"
#include "data/writers/writer.h"

#include <datum.pb-c.h>
#include <inttypes.h>
#include <lmdb.h>

/* A transaction's pages stay in memory until it ends. */
enum { TRANSACTION_BYTES = 16 << 20, RECORD_OVERHEAD_BYTES = 64 };

typedef struct database {
    MDB_env *environment;
    MDB_txn *transaction;
    MDB_dbi records;
    size_t room; /* For this transaction's values. */
} database;

static om_status checked(int error) {
    return error ? OM_FAIL(OM_ERROR_IO, "%s", mdb_strerror(error)) : OM_OK;
}

static om_status begin(om_output *output, const char *path) {
    database *self = output->state = om_alloc(1, sizeof *self);
    if (!self) {
        return OM_ERROR_MEMORY;
    }
    OM_TRY(checked(mdb_env_create(&self->environment)));
    return checked(
        mdb_env_open(self->environment, path, MDB_NOSUBDIR | MDB_NOLOCK | MDB_NOSYNC, 0666));
}

static int commit(database *self) {
    MDB_txn *transaction = self->transaction;
    self->transaction = NULL;
    return transaction ? mdb_txn_commit(transaction) : MDB_SUCCESS;
}

/* The map can grow only between transactions. A value takes at most about twice its size. */
static int renew(database *self, size_t bytes) {
    MDB_envinfo info;
    MDB_stat facts;
    self->room = (size_t)om_max(TRANSACTION_BYTES, (int64_t)bytes);
    int error = commit(self);
    error = error ? error : mdb_env_info(self->environment, &info);
    error = error ? error : mdb_env_stat(self->environment, &facts);
    if (error) {
        return error;
    }
    size_t used = (info.me_last_pgno + 1) * facts.ms_psize;
    error = mdb_env_set_mapsize(self->environment, om_align(used + 4 * self->room, 1 << 20));
    error = error ? error : mdb_txn_begin(self->environment, NULL, 0, &self->transaction);
    return error ? error : mdb_dbi_open(self->transaction, NULL, 0, &self->records);
}

static om_status add(om_output *output, const om_swept *swept, const om_class *its_class) {
    (void)its_class;
    const om_sample *sample = &swept->sample;
    if (sample->label == OM_NO_LABEL && sample->contents->numbers.length > 0) {
        return OM_FAIL(OM_ERROR_UNSUPPORTED, "its labels are not one whole number, which is all "
                                             "that a Datum holds: use another format");
    }
    Om__Datum datum = OM__DATUM__INIT;
    datum.has_data = datum.has_label = datum.has_encoded = datum.encoded = true;
    datum.data = (ProtobufCBinaryData){sample->length, (uint8_t *)sample->bytes};
    datum.label = sample->label == OM_NO_LABEL ? -1 : sample->label;

    database *self = output->state;
    char digits[24];
    MDB_val key = {(size_t)snprintf(digits, sizeof digits, "%010" PRId64, output->records), digits};
    MDB_val value = {.mv_size = om__datum__get_packed_size(&datum)};
    size_t bytes = value.mv_size + RECORD_OVERHEAD_BYTES;
    OM_TRY(checked(bytes > self->room ? renew(self, bytes) : MDB_SUCCESS));
    self->room -= bytes;
    OM_TRY(
        checked(mdb_put(self->transaction, self->records, &key, &value, MDB_APPEND | MDB_RESERVE)));
    om__datum__pack(&datum, value.mv_data);
    return OM_OK;
}

static om_status end(om_output *output, om_status status) {
    database *self = output->state;
    if (self) {
        status = status == OM_OK ? checked(commit(self)) : status;
        status = status == OM_OK ? checked(mdb_env_sync(self->environment, true)) : status;
        mdb_txn_abort(self->transaction);
        mdb_env_close(self->environment);
        om_free(self);
    }
    return status;
}

const om_writer om_lmdb_writer = {
    .suffix = "_lmdb",
    .file_in_folder = "data.mdb",
    .begin = begin,
    .add = add,
    .end = end,
};
