#include "data/readers/tfrecord.h"

#include "core/error.h"
#include "core/text.h"
#include "data/codec.h"
#include "data/readers/example.h"
#include "data/readers/framing.h"
#include "data/readers/inflate.h"

#include <inttypes.h>
#include <isa-l/crc.h>

uint32_t om_tfrecord_checksum(const uint8_t *bytes, size_t length) {
    uint32_t crc = ~crc32_iscsi((uint8_t *)bytes, (int)length, UINT32_MAX);
    return (crc >> 15 | crc << 17) + 0xa282ead8U;
}

/* No record has 4 GiB, which spares a search most of its checksums. */
static bool starts_record(const uint8_t *header) {
    return om_read_u32le(header + 4) == 0 &&
           om_tfrecord_checksum(header, 8) == om_read_u32le(header + 8);
}

static bool recognizes(const uint8_t *head, size_t length) {
    return length >= OM_TFRECORD_HEADER_BYTES && starts_record(head);
}

static om_status read_header(const uint8_t *header, int64_t *size) {
    *size = (int64_t)om_read_u32le(header) + OM_TFRECORD_FRAME_BYTES;
    return starts_record(header)
               ? OM_OK
               : OM_FAIL(OM_ERROR_FORMAT, "the record's length fails its checksum");
}

static om_status measure(const om_file *file, int64_t offset, int64_t *size, int32_t *label) {
    *label = OM_NO_LABEL;
    uint8_t header[OM_TFRECORD_HEADER_BYTES];
    OM_TRY(om_file_read(file, offset, header, sizeof header));
    OM_TRY(read_header(header, size));
    if (*size > file->size - offset) {
        return OM_FAIL(OM_ERROR_FORMAT, "truncated: the record needs %" PRId64 " bytes", *size);
    }
    return OM_OK;
}

static om_status read_record(const om_source *source, int64_t index, om_contents *contents) {
    const om_extent *span = om_source_span(source, index);
    if (span->size < OM_TFRECORD_FRAME_BYTES) {
        return OM_FAIL(OM_ERROR_FORMAT, "the index makes it too short for a record");
    }
    OM_TRY(om_file_load(&source->file, span->offset, span->size, &contents->stored));
    int64_t size = 0;
    OM_TRY(read_header(contents->stored.bytes, &size));
    OM_TRY(om_check_record_size(source, span, size));
    const uint8_t *data = contents->stored.bytes + OM_TFRECORD_HEADER_BYTES;
    size_t length = (size_t)size - OM_TFRECORD_FRAME_BYTES;
    if (om_tfrecord_checksum(data, length) != om_read_u32le(data + length)) {
        return OM_FAIL(OM_ERROR_FORMAT, "the record's data fails its checksum");
    }
    contents->record = (om_byte_string){data, length};
    return om_example_read(source, contents);
}

/* Names can be numbered only once all are known. A bad record is reported when it is next read. */
static om_status gather_named_labels(om_source *source, om_contents *contents) {
    for (int64_t i = 0; i < source->count; i++) {
        OM_TRY(om_source_report_progress(source, i, source->count));
        om_contents_reset(contents);
        om_status status = read_record(source, i, contents);
        OM_TRY(status == OM_ERROR_MEMORY ? status : OM_OK);
        om_byte_string name =
            status == OM_OK ? om_example_named_label(source, contents) : (om_byte_string){0};
        OM_TRY(name.length
                   ? om_source_add_named_label(source, (const char *)name.bytes, name.length)
                   : om_source_add_label(source, OM_NO_LABEL));
    }
    return OM_OK;
}

static om_status look_at_first_record(om_source *source, om_contents *contents) {
    for (int64_t i = 0; i < source->count; i++) {
        om_contents_reset(contents);
        om_status status = read_record(source, i, contents);
        OM_TRY(status == OM_ERROR_MEMORY ? status : OM_OK);
        if (status == OM_OK) {
            OM_TRY(source->first ? OM_OK
                                 : om_blame(om_example_check_keys(source, contents), source->path));
            bool named = om_example_named_label(source, contents).length > 0;
            return named ? gather_named_labels(source, contents) : OM_OK;
        }
    }
    return OM_OK;
}

static om_status open_records(om_source *source) {
    static const om_framing framing = {OM_TFRECORD_HEADER_BYTES, starts_record, measure, true};
    OM_TRY(om_source_open_file(source));
    om_status status = om_blame(om_inflate_file(source, &source->file, recognizes), source->path);
    OM_TRY(status == OM_ERROR_FORMAT ? om_source_skip_damage(source, status) : status);
    OM_TRY(om_find_records(source, &framing));
    om_bytes_free(&source->labels);
    om_contents contents = {0};
    status = look_at_first_record(source, &contents);
    om_contents_free(&contents);
    return status;
}

const om_reader om_tfrecord_reader = {
    .name = "tfrecord",
    .recognizes = recognizes,
    .usual_names = OM_WORDS("*.tfrecord", "*.tfrecords", "*.tfrecord*.gz", "*.tfrec", "*.record",
                            "*-[0-9]*-of-[0-9]*[0-9]"),
    .compressible = true,
    .indexed = true,
    .open = open_records,
    .read = read_record,
    .find_image = om_example_find_image,
    .explain_no_label = om_example_explain_no_label,
    .name_sample = om_name_by_offset,
};
