#include "data/readers/recordio.h"

#include "core/arithmetic.h"
#include "core/error.h"
#include "core/text.h"
#include "data/codec.h"
#include "data/readers/framing.h"

#include <inttypes.h>
#include <string.h>

typedef struct part {
    size_t length;
    int64_t size; /* With its header and padding. */
    bool last;
} part;

size_t om_recordio_find_magic(const uint8_t *bytes, size_t length) {
    /* memchr is vectorized, and this byte is rare in flat images. */
    enum { RARE_PLACE = 2, RARE_BYTE = OM_RECORDIO_MAGIC >> 8 * RARE_PLACE & 0xff };
    for (size_t at = 0; at + 4 <= length; at++) {
        const uint8_t *found = memchr(bytes + at + RARE_PLACE, RARE_BYTE, length - at - 3);
        if (!found) {
            break;
        }
        at = (size_t)(found - bytes) - RARE_PLACE;
        if (at % 4 == 0 && om_read_u32le(bytes + at) == OM_RECORDIO_MAGIC) {
            return at;
        }
    }
    return length;
}

static uint32_t piece_of(const uint8_t *header) {
    return om_read_u32le(header + 4) >> OM_RECORDIO_LENGTH_BITS;
}

static bool starts_record(const uint8_t *header) {
    return om_read_u32le(header) == OM_RECORDIO_MAGIC && piece_of(header) <= OM_RECORDIO_FIRST;
}

static bool recognizes(const uint8_t *head, size_t length) {
    return length >= OM_RECORDIO_HEADER_BYTES && starts_record(head);
}

/* room is how many bytes there are from the header on. */
static om_status read_part(const uint8_t *header, int64_t room, bool first, part *found) {
    if (room < OM_RECORDIO_HEADER_BYTES) {
        return OM_FAIL(OM_ERROR_FORMAT, "truncated: the record ends within a header");
    }
    if (om_read_u32le(header) != OM_RECORDIO_MAGIC) {
        return OM_FAIL(OM_ERROR_FORMAT, "the record lacks RecordIO's magic number");
    }
    uint32_t piece = piece_of(header);
    if (piece > OM_RECORDIO_LAST || (piece <= OM_RECORDIO_FIRST) != first) {
        return OM_FAIL(OM_ERROR_FORMAT, "the record's parts are out of order");
    }
    found->length = om_read_u32le(header + 4) & ((1U << OM_RECORDIO_LENGTH_BITS) - 1);
    found->size = OM_RECORDIO_HEADER_BYTES + (int64_t)om_align(found->length, 4);
    found->last = piece == OM_RECORDIO_WHOLE || piece == OM_RECORDIO_LAST;
    if (found->size > room) {
        return OM_FAIL(OM_ERROR_FORMAT, "truncated: the record needs %" PRId64 " bytes",
                       found->size);
    }
    return OM_OK;
}

static om_status measure(const om_file *file, int64_t offset, int64_t *size, int32_t *label) {
    *size = 0;
    for (part each = {0}; !each.last; *size += each.size) {
        uint8_t bytes[OM_RECORDIO_HEADER_BYTES + sizeof(om_recordio_labels)] = {0};
        int64_t room = file->size - offset - *size;
        OM_TRY(om_file_read(file, offset + *size, bytes, (size_t)om_min(room, sizeof bytes)));
        OM_TRY(read_part(bytes, room, *size == 0, &each));
        om_recordio_labels labels;
        memcpy(&labels, bytes + OM_RECORDIO_HEADER_BYTES, sizeof labels);
        if (*size == 0 && each.length >= sizeof labels && labels.label_count == 0) {
            *label = om_whole_label(labels.label);
        }
    }
    return OM_OK;
}

/* Joins the parts in place, with the magic number back between them. */
static om_status join_parts(const om_source *source, const om_extent *span, om_contents *contents) {
    uint8_t *start = contents->stored.bytes + OM_RECORDIO_HEADER_BYTES;
    size_t length = 0;
    int64_t size = 0;
    for (part each = {0}; !each.last; size += each.size) {
        const uint8_t *header = contents->stored.bytes + size;
        const uint8_t *data = header + OM_RECORDIO_HEADER_BYTES;
        OM_TRY(read_part(header, span->size - size, size == 0, &each));
        if (om_recordio_find_magic(data, each.length) < each.length) {
            return OM_FAIL(OM_ERROR_FORMAT, "the record's length is wrong: it runs over others");
        }
        if (size > 0) {
            memmove(start + length, header, 4);
            length += 4;
            memmove(start + length, data, each.length);
        }
        length += each.length;
    }
    contents->record = (om_byte_string){start, length};
    return om_check_record_size(source, span, size);
}

/* A record that has no image header is sound too: its bytes may be wanted. */
static om_status read_record(const om_source *source, int64_t index, om_contents *contents) {
    const om_extent *span = om_source_span(source, index);
    OM_TRY(om_bytes_reserve(&contents->stored, OM_RECORDIO_HEADER_BYTES));
    OM_TRY(om_file_load(&source->file, span->offset, span->size, &contents->stored));
    OM_TRY(join_parts(source, span, contents));
    om_byte_string record = contents->record;
    om_recordio_labels labels;
    if (record.length < sizeof labels) {
        return OM_OK;
    }
    memcpy(&labels, record.bytes, sizeof labels);
    size_t image_at = sizeof labels + (size_t)labels.label_count * sizeof(float);
    if (image_at > record.length) {
        return OM_OK;
    }
    contents->image = (om_byte_string){record.bytes + image_at, record.length - image_at};
    return labels.label_count
               ? om_contents_set_numbers(contents, record.bytes + sizeof labels, labels.label_count)
               : om_contents_set_numbers(contents, &labels.label, 1);
}

static om_status find_image(const om_source *source, const om_contents *contents,
                            om_sample *sample) {
    (void)source;
    if (contents->image.length == 0) {
        return OM_FAIL(OM_ERROR_FORMAT,
                       contents->image.bytes
                           ? "the record has labels, but no image"
                           : "the record is too short for its labels and an image");
    }
    sample->bytes = contents->image.bytes;
    sample->length = contents->image.length;
    return OM_OK;
}

static om_status open_records(om_source *source) {
    static const om_framing framing = {OM_RECORDIO_HEADER_BYTES, starts_record, measure, false};
    OM_TRY(om_source_open_file(source));
    return om_find_records(source, &framing);
}

const om_reader om_recordio_reader = {
    .name = "recordio",
    .recognizes = recognizes,
    .usual_names = OM_WORDS("*.rec"),
    .indexed = true,
    .open = open_records,
    .read = read_record,
    .find_image = find_image,
    .name_sample = om_name_by_offset,
};
