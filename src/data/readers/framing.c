#include "data/readers/framing.h"

#include "core/arithmetic.h"
#include "core/error.h"
#include "data/readers/index_file.h"

#include <inttypes.h>
#include <stdio.h>

enum { SEARCH_BYTES = 16 << 10, RECORDS_PER_REPORT = 1024 };

/* The first header at or after *offset, or else the file's end. */
static om_status find_header(const om_file *file, const om_framing *framing, int64_t *offset) {
    uint8_t window[SEARCH_BYTES];
    while (file->size - *offset >= (int64_t)framing->header_bytes) {
        size_t length = (size_t)om_min(sizeof window, file->size - *offset);
        OM_TRY(om_blame_offset(om_file_read(file, *offset, window, length), file, *offset));
        for (size_t i = 0; i + framing->header_bytes <= length; i++, ++*offset) {
            if (framing->starts_record(window + i)) {
                return OM_OK;
            }
        }
    }
    *offset = file->size;
    return OM_OK;
}

static void drop_last_record(om_source *source) {
    source->count--;
    source->spans.length -= sizeof(om_extent);
    source->labels.length -= sizeof(int32_t);
}

/* No record starts at *offset. The fault may be that of the record before, if it lost bytes or has
 * a wrong length, and others then start inside it: so the search starts there. */
static om_status pass_damage(om_source *source, const om_framing *framing, int64_t *offset) {
    char cause[OM_MESSAGE_BYTES];
    snprintf(cause, sizeof cause, "%s", om_last_error());
    const om_extent *last = source->count ? om_source_span(source, source->count - 1) : NULL;
    int64_t damage = *offset;
    int64_t suspect = last && last->offset + last->size == damage ? last->offset : damage;
    int64_t next = suspect + 1;
    OM_TRY(find_header(&source->file, framing, &next));
    if (next == damage) {
        next++;
        OM_TRY(find_header(&source->file, framing, &next));
    } else if (next < damage) {
        drop_last_record(source);
        damage = suspect;
        snprintf(cause, sizeof cause, "the record is shorter than its length says");
    }
    *offset = next;
    om_set_error("%s (%" PRId64 " bytes up to %s)", cause, next - damage,
                 next < source->file.size ? "the next record" : "the end");
    return om_source_skip_damage(source, om_blame_offset(OM_ERROR_FORMAT, &source->file, damage));
}

static om_status scan(om_source *source, const om_framing *framing) {
    const om_file *file = &source->file;
    for (int64_t offset = 0, steps = 1; offset < file->size; steps++) {
        if (steps % RECORDS_PER_REPORT == 0) {
            OM_TRY(om_source_report_progress(source, offset, file->size));
        }
        om_extent span = {.offset = offset};
        int32_t label = OM_NO_LABEL;
        om_status status = framing->measure(file, offset, &span.size, &label);
        if (status == OM_ERROR_FORMAT) {
            OM_TRY(pass_damage(source, framing, &offset));
            continue;
        }
        OM_TRY(om_blame_offset(status, file, offset));
        OM_TRY(om_bytes_append(&source->spans, &span, sizeof span));
        OM_TRY(om_source_add_label(source, label));
        source->count++;
        offset += span.size;
    }
    return OM_OK;
}

om_status om_find_records(om_source *source, const om_framing *framing) {
    return source->index_path ? om_read_index_file(source, framing) : scan(source, framing);
}

om_status om_check_record_size(const om_source *source, const om_extent *span, int64_t size) {
    if (size == span->size) {
        return OM_OK;
    }
    return OM_FAIL(OM_ERROR_FORMAT, "the record has %" PRId64 " bytes, but %s gave it %" PRId64,
                   size, source->index_path ? source->index_path : "opening the file", span->size);
}
