#include "data/readers/reader.h"

#include "core/error.h"
#include "data/readers/handle.h"

#include <math.h>
#include <string.h>

om_status om_source_add_label(om_source *source, int32_t label) {
    return om_bytes_append(&source->labels, &label, sizeof label);
}

om_status om_source_add_named_label(om_source *source, const char *name, size_t length) {
    om_strings *names = &source->class_names;
    const char *last = names->count ? om_strings_at(names, names->count - 1) : NULL;
    if (!last || strlen(last) != length || memcmp(last, name, length) != 0) {
        OM_TRY(om_strings_add_part(names, name, length));
    }
    return om_source_add_label(source, (int32_t)(names->count - 1));
}

om_status om_source_open_file(om_source *source) {
    return om_blame(om_file_open(source->dataset->folder, source->path, &source->file),
                    source->path);
}

char *om_name_by_offset(const om_source *source, int64_t index) {
    return om_offset_name(&source->file, om_source_span(source, index)->offset);
}

om_status om_source_skip_damage(om_source *source, om_status status) {
    source->damaged |= status != OM_OK;
    return status == OM_OK || om_user_skips(source->dataset, status, om_last_error()) ? OM_OK
                                                                                      : status;
}

om_status om_source_report_progress(const om_source *source, int64_t done, int64_t total) {
    enum { STEPS = 1000 };
    const om_dataset *dataset = source->dataset;
    int64_t within = total > 0 ? (int64_t)((double)done / (double)total * STEPS) : 0;
    return om_report_progress(dataset, "Indexing", (source - dataset->sources) * STEPS + within,
                              dataset->source_count * STEPS);
}

int32_t om_whole_label(double number) {
    return fabs(number) <= INT32_MAX && number == floor(number) ? (int32_t)number : OM_NO_LABEL;
}

om_status om_contents_set_label(om_contents *contents, int64_t label) {
    float number = (float)label;
    OM_TRY(om_contents_set_numbers(contents, &number, 1));
    contents->label = om_whole_label((double)label);
    return OM_OK;
}

om_status om_contents_set_numbers(om_contents *contents, const void *numbers, size_t count) {
    contents->numbers.length = 0;
    OM_TRY(om_bytes_append(&contents->numbers, numbers, count * sizeof(float)));
    contents->label = count == 1 ? om_whole_label(*(float *)contents->numbers.bytes) : OM_NO_LABEL;
    return OM_OK;
}

void om_contents_reset(om_contents *contents) {
    if (contents->message) {
        contents->free_message(contents->message);
    }
    om_contents emptied = {
        .stored = contents->stored,
        .numbers = contents->numbers,
        .label = OM_NO_LABEL,
        .features = contents->features,
        .feature_strings = contents->feature_strings,
    };
    emptied.numbers.length = emptied.features.length = emptied.feature_strings.length = 0;
    *contents = emptied;
}

void om_contents_free(om_contents *contents) {
    om_contents_reset(contents);
    om_bytes_free(&contents->stored);
    om_bytes_free(&contents->numbers);
    om_bytes_free(&contents->features);
    om_bytes_free(&contents->feature_strings);
}

om_status om_sample_make_pixels(om_sample *sample, int64_t height, int64_t width,
                                int32_t channels) {
    om_image *image = &sample->pixels;
    if (image->pixels && image->height == height && image->width == width &&
        image->channels == channels) {
        return OM_OK;
    }
    om_image_free(image);
    return om_image_create(height, width, channels, image);
}
