/* Single records, for the public API. */
#include "core/error.h"
#include "core/memory.h"
#include "data/readers/handle.h"

struct om_record {
    om_record_info info;
    om_sample sample;
};

static om_status fill(const om_dataset *dataset, int64_t index, om_record *record) {
    om_sample *sample = &record->sample;
    OM_TRY(om_read_contents(dataset, index, sample));
    if (om_find_sample_image(dataset, index, sample) == OM_ERROR_MEMORY) {
        return OM_ERROR_MEMORY;
    }
    const om_contents *contents = sample->contents;
    const om_image *pixels = &sample->pixels;
    record->info = (om_record_info){
        .name = om_sample_name(dataset, index),
        .bytes = contents->record.bytes,
        .length = contents->record.length,
        .image = sample->bytes ? sample->bytes : pixels->pixels,
        .image_length = sample->bytes ? sample->length : om_image_bytes(pixels),
        .height = pixels->height,
        .width = pixels->width,
        .channels = pixels->channels,
        .label = sample->label < 0 ? -1 : sample->label,
        .labels = (const float *)contents->numbers.bytes,
        .label_count = contents->numbers.length / sizeof(float),
    };
    return record->info.name ? OM_OK : OM_ERROR_MEMORY;
}

om_status om_record_read(const om_dataset *dataset, int64_t index, om_record **record) {
    if (!dataset || !record) {
        return OM_FAIL(OM_ERROR_ARGUMENT, "om_record_read: an argument is NULL");
    }
    *record = om_alloc(1, sizeof **record);
    om_status status = *record ? fill(dataset, index, *record) : OM_ERROR_MEMORY;
    if (status != OM_OK) {
        om_record_destroy(*record);
        *record = NULL;
    }
    return status;
}

void om_record_destroy(om_record *record) {
    if (record) {
        om_sample_free(&record->sample);
        om_free((char *)record->info.name);
        om_free(record);
    }
}

const om_record_info *om_record_describe(const om_record *record) {
    return record ? &record->info : NULL;
}

const om_feature *om_record_feature(const om_record *record, size_t index) {
    const om_bytes *features = record ? &record->sample.contents->features : NULL;
    return features && index < features->length / sizeof(om_feature)
               ? (const om_feature *)features->bytes + index
               : NULL;
}
