/* MXNet's image records, and its index. */
#include "data/readers/recordio.h"
#include "core/arithmetic.h"
#include "core/error.h"
#include "data/readers/reader.h"
#include "data/writers/writer.h"

#include <inttypes.h>

static void write_part(FILE *stream, om_recordio_piece piece, const uint8_t *bytes, size_t length) {
    uint32_t header[] = {OM_RECORDIO_MAGIC,
                         (uint32_t)piece << OM_RECORDIO_LENGTH_BITS | (uint32_t)length};
    fwrite(header, sizeof header, 1, stream);
    fwrite(bytes, 1, length, stream);
    fwrite(&(uint32_t){0}, 1, om_align(length, 4) - length, stream);
}

static void write_record(FILE *stream, const uint8_t *bytes, size_t length) {
    bool first = true;
    for (size_t cut = 0; (cut = om_recordio_find_magic(bytes, length)) < length; first = false) {
        write_part(stream, first ? OM_RECORDIO_FIRST : OM_RECORDIO_MIDDLE, bytes, cut);
        bytes += cut + 4;
        length -= cut + 4;
    }
    write_part(stream, first ? OM_RECORDIO_WHOLE : OM_RECORDIO_LAST, bytes, length);
}

static om_status add(om_output *output, const om_swept *swept, const om_class *its_class) {
    (void)its_class;
    const om_sample *sample = &swept->sample;
    const om_bytes *numbers = &sample->contents->numbers;
    size_t count = numbers->length / sizeof(float);
    om_recordio_labels labels = {.label_count = count > 1 ? (uint32_t)count : 0,
                                 .id = (uint64_t)output->records};
    if (count <= 1) {
        labels.label = count ? *(const float *)numbers->bytes : -1;
    }
    if (sample->label != OM_NO_LABEL && om_whole_label(labels.label) != sample->label) {
        return OM_FAIL(OM_ERROR_LIMIT, "RecordIO's labels are floats, and none is %d",
                       sample->label);
    }
    om_bytes *record = &output->buffer;
    record->length = 0;
    OM_TRY(om_bytes_append(record, &labels, sizeof labels));
    OM_TRY(om_bytes_append(record, numbers->bytes, labels.label_count * sizeof(float)));
    OM_TRY(om_bytes_append(record, sample->bytes, sample->length));
    if (record->length >> OM_RECORDIO_LENGTH_BITS) {
        return OM_FAIL(OM_ERROR_LIMIT, "it is past RecordIO's limit of 512 MiB");
    }
    fprintf(output->index, "%" PRId64 "\t%" PRId64 "\n", output->records,
            (int64_t)ftello(output->data));
    write_record(output->data, record->bytes, record->length);
    return OM_OK;
}

const om_writer om_recordio_writer = {.suffix = ".rec", .add = add};
