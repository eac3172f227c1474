#include "data/readers/inflate.h"

#include "core/arithmetic.h"
#include "core/error.h"
#include "core/memory.h"
#include "core/path.h"
#include "data/readers/handle.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>
#include <zlib.h>

enum { CHUNK_BYTES = 64 << 10, GZIP_OR_ZLIB = MAX_WBITS + 32 };

typedef struct inflater {
    const om_file *file;
    int64_t offset; /* Of the next input. */
    bool between_members;
    z_stream stream;
    uint8_t input[CHUNK_BYTES], output[CHUNK_BYTES];
} inflater;

bool om_looks_compressed(const uint8_t *head, size_t length) {
    return length >= 2 && ((head[0] == 0x1f && head[1] == 0x8b) ||
                           ((head[0] & 0x8f) == Z_DEFLATED && (head[0] * 256 + head[1]) % 31 == 0));
}

static void *allocate(void *user, unsigned count, unsigned size) {
    (void)user;
    return om_resize(NULL, count, size);
}

static void release(void *user, void *block) {
    (void)user;
    om_free(block);
}

static inflater *start(const om_file *file) {
    inflater *self = om_alloc(1, sizeof *self);
    if (!self) {
        return NULL;
    }
    self->file = file;
    self->stream = (z_stream){.zalloc = allocate, .zfree = release};
    if (inflateInit2(&self->stream, GZIP_OR_ZLIB) != Z_OK) {
        om_free(self);
        return NULL;
    }
    return self;
}

static void finish(inflater *self) {
    inflateEnd(&self->stream);
    om_free(self);
}

static om_status damaged(const inflater *self, const char *cause) {
    return OM_FAIL(OM_ERROR_FORMAT, "offset %" PRId64 ": damaged compressed data: %s",
                   self->offset - self->stream.avail_in, cause ? cause : "it needs a dictionary");
}

/* Fills the output, or stops at the end. A gzip file may be several, one after another. */
static om_status fill_output(inflater *self) {
    z_stream *stream = &self->stream;
    while (stream->avail_out > 0) {
        if (stream->avail_in == 0) {
            stream->next_in = self->input;
            stream->avail_in = (unsigned)om_min(CHUNK_BYTES, self->file->size - self->offset);
            OM_TRY(om_file_read(self->file, self->offset, self->input, stream->avail_in));
            self->offset += stream->avail_in;
        }
        if (stream->avail_in == 0 && self->between_members) {
            break;
        }
        int result = inflate(stream, Z_NO_FLUSH);
        self->between_members = result == Z_STREAM_END;
        result = self->between_members ? inflateReset(stream) : result;
        if (result == Z_MEM_ERROR) {
            return OM_ERROR_MEMORY;
        }
        if (result != Z_OK) {
            return damaged(self, result == Z_BUF_ERROR ? "the file is truncated" : stream->msg);
        }
    }
    return OM_OK;
}

/* *length is what came out, after a failure too. */
static om_status pull(inflater *self, uint8_t *bytes, size_t room, size_t *length) {
    self->stream.next_out = bytes;
    self->stream.avail_out = (unsigned)room;
    om_status status = fill_output(self);
    *length = room - self->stream.avail_out;
    return status;
}

om_status om_inflate_head(const om_file *file, uint8_t *head, size_t *length) {
    inflater *self = start(file);
    if (!self) {
        return OM_ERROR_MEMORY;
    }
    om_status status = pull(self, head, OM_HEAD_BYTES, length);
    finish(self);
    return status == OM_ERROR_FORMAT ? OM_OK : status;
}

/* Not /tmp, which is often memory. */
static const char *spool_folder(void) {
    const char *folder = getenv("TMPDIR");
    return folder && *folder ? folder : "/var/tmp";
}

static om_status cannot_spool(void) {
    return OM_FAIL(OM_ERROR_IO, "cannot hold its uncompressed form in %s (TMPDIR sets where): %m",
                   spool_folder());
}

static om_status open_spool(om_file *spool) {
    om_path path;
    OM_TRY(om_path_join(&path, spool_folder(), "ommat-XXXXXX"));
    spool->descriptor = mkostemp(path.text, O_CLOEXEC);
    if (spool->descriptor < 0) {
        return cannot_spool();
    }
    unlink(path.text);
    spool->state = OM_FILE_OPEN;
    return OM_OK;
}

static om_status append(om_file *spool, const uint8_t *bytes, size_t length) {
    for (size_t done = 0; done < length;) {
        ssize_t count = write(spool->descriptor, bytes + done, length - done);
        if (count < 0 && errno != EINTR) {
            return cannot_spool();
        }
        done += (size_t)om_max(count, 0);
    }
    spool->size += (int64_t)length;
    return OM_OK;
}

static om_status spool_all(const om_source *source, inflater *self, om_file *spool) {
    for (size_t length = CHUNK_BYTES; length == CHUNK_BYTES;) {
        OM_TRY(om_source_report_progress(source, self->offset, self->file->size + 1));
        om_status status = pull(self, self->output, CHUNK_BYTES, &length);
        OM_TRY(append(spool, self->output, length));
        OM_TRY(status);
    }
    return OM_OK;
}

om_status om_inflate_file(const om_source *source, om_file *file,
                          bool (*is_plain)(const uint8_t *head, size_t length)) {
    uint8_t head[OM_HEAD_BYTES];
    size_t length = (size_t)om_min(file->size, sizeof head);
    OM_TRY(om_file_read(file, 0, head, length));
    if (is_plain(head, length) || !om_looks_compressed(head, length)) {
        return OM_OK;
    }
    om_file *spool = &source->dataset->spool;
    OM_TRY(spool->state == OM_FILE_OPEN ? OM_OK : open_spool(spool));
    inflater *self = start(file);
    if (!self) {
        return OM_ERROR_MEMORY;
    }
    int64_t first = spool->size;
    om_status status = spool_all(source, self, spool);
    finish(self);
    om_file_close(file);
    file->state = OM_FILE_SPOOLED;
    file->descriptor = spool->descriptor;
    file->start = first;
    file->size = spool->size - first;
    return status;
}
