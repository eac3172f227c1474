#include "formats/hub/blob.h"

#include "core/error.h"
#include "core/mapping.h"
#include "core/new_file.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <nettle/base16.h>
#include <nettle/nettle-meta.h>
#include <nettle/sha1.h>
#include <nettle/sha2.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <time.h>
#include <unistd.h>

enum { MAX_ATTEMPTS = 4, HTTP_PARTIAL_CONTENT = 206, LOCK_POLL_NS = 50000000 };

typedef struct transfer {
    const om_remote_file *file;
    const om_model_options *options;
    int descriptor;
    uint64_t done;
    bool resuming; /* No byte of the answer to a range request has come yet. */
} transfer;

/* Large files are named by their SHA-256, and others as git names its blobs. */
static bool has_hash(const om_mapping *file, const char *expected) {
    union {
        struct sha1_ctx sha1;
        struct sha256_ctx sha256;
    } state;
    bool git = strlen(expected) == OM_SHA1_DIGITS;
    const struct nettle_hash *hash = git ? &nettle_sha1 : &nettle_sha256;
    hash->init(&state);
    if (git) {
        char header[32];
        int length = snprintf(header, sizeof header, "blob %zu", file->size);
        hash->update(&state, (size_t)length + 1, (const uint8_t *)header);
    }
    if (file->bytes) {
        hash->update(&state, file->size, file->bytes);
    }
    uint8_t digest[SHA256_DIGEST_SIZE];
    hash->digest(&state, hash->digest_size, digest);
    char found[OM_SHA256_DIGITS + 1] = "";
    base16_encode_update(found, hash->digest_size, digest);
    return strcmp(found, expected) == 0;
}

static om_status verify(const om_path *path, const om_remote_file *file) {
    om_mapping *stored = NULL;
    OM_TRY(om_mapping_open(path->text, &stored));
    om_status status = OM_OK;
    if (file->size && stored->size != file->size) {
        status = OM_FAIL(OM_ERROR_NETWORK, "incomplete: got %zu of %" PRIu64 " bytes", stored->size,
                         file->size);
    } else if (!has_hash(stored, file->hash)) {
        status = OM_FAIL(OM_ERROR_NETWORK, "corrupt: its hash is not the one that the hub states");
    }
    om_mapping_release(stored);
    return status;
}

static om_status report(const transfer *job) {
    const om_model_options *options = job->options;
    if (options->on_download &&
        !options->on_download(job->file->name, job->done, job->file->size, options->user)) {
        return OM_FAIL(OM_ERROR_CANCELLED, "cancelled");
    }
    return OM_OK;
}

static om_status cache_failure(void) {
    return OM_FAIL(OM_ERROR_IO, "cannot write to the hub cache: %m");
}

static om_status receive(long status, const void *bytes, size_t length, void *user) {
    transfer *job = user;
    if (length == 0) { /* The end is reported once, by the bytes that reach it. */
        return job->done && job->done == job->file->size ? OM_OK : report(job);
    }
    if (job->resuming && status != HTTP_PARTIAL_CONTENT) { /* The server starts over. */
        job->done = 0;
    }
    job->resuming = false;
    uint64_t most = job->file->size ? job->file->size : job->file->limit;
    if (length > most - job->done) {
        return OM_FAIL(OM_ERROR_LIMIT, "the server sent more than the %" PRIu64 " bytes expected",
                       most);
    }
    for (size_t written = 0; written < length;) {
        ssize_t count = pwrite(job->descriptor, (const char *)bytes + written, length - written,
                               (off_t)(job->done + written));
        if (count < 0 && errno != EINTR) {
            return cache_failure();
        }
        written += count > 0 ? (size_t)count : 0;
    }
    job->done += length;
    return report(job);
}

/* A connection that breaks is taken up again, as long as each attempt gets further. */
static om_status receive_all(om_http *http, transfer *job) {
    om_http_reply reply;
    for (int attempt = 1;; attempt++) {
        uint64_t start = job->done;
        job->resuming = start > 0;
        om_status status = om_http_get(http, job->file->url.text, start, receive, job, &reply);
        if (status == OM_OK) {
            break;
        }
        if (status != OM_ERROR_NETWORK || job->done <= start || attempt == MAX_ATTEMPTS) {
            return status;
        }
    }
    if (reply.status / 100 != 2) {
        return OM_FAIL(OM_ERROR_NETWORK, "the server answered HTTP %ld", reply.status);
    }
    return fsync(job->descriptor) == 0 ? OM_OK : cache_failure();
}

static om_status download(om_http *http, transfer *job, const om_path *blob) {
    om_path temporary;
    om_cache_remove_temporaries(blob);
    OM_TRY(om_cache_create_temporary(blob, &temporary, &job->descriptor));
    om_status status = receive_all(http, job);
    close(job->descriptor);
    if (status == OM_OK) {
        status = verify(&temporary, job->file);
    }
    return om_move_into_place(&temporary, blob, status);
}

/* The lock only saves a second download, so a file system without locks is no failure. */
static om_status wait_for_lock(int lock, const transfer *job) {
    while (flock(lock, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
        OM_TRY(report(job));
        nanosleep(&(struct timespec){.tv_nsec = LOCK_POLL_NS}, NULL);
    }
    return OM_OK;
}

om_status om_blob_fetch(om_http *http, const om_hub_cache *cache, const om_remote_file *file,
                        const om_model_options *options) {
    om_path blob;
    om_path lock_path;
    OM_TRY(om_cache_blob_path(cache, file->hash, &blob));
    OM_TRY(om_cache_lock_path(cache, file->hash, &lock_path));
    OM_TRY(om_path_make_parents(&lock_path));
    int lock = open(lock_path.text, O_RDWR | O_CREAT | O_CLOEXEC, 0666);
    if (lock < 0) {
        return om_cannot_write(lock_path.text);
    }
    transfer job = {.file = file, .options = options};
    om_status status = wait_for_lock(lock, &job);
    if (status == OM_OK && verify(&blob, file) != OM_OK) {
        status = download(http, &job, &blob);
    }
    close(lock);
    return status;
}
