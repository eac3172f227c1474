/* Reading one sample, whatever its format. */
#include "core/error.h"
#include "core/memory.h"
#include "data/readers/handle.h"

#include <string.h>

char *om_sample_name(const om_dataset *dataset, int64_t index) {
    const om_source *source = om_find_source(dataset, &index);
    return dataset->whole->reader->name_sample(source, index);
}

om_status om_blame_sample(om_status status, const om_dataset *dataset, int64_t index) {
    if (status == OM_OK) {
        return OM_OK;
    }
    char *name = om_sample_name(dataset, index);
    if (!name) {
        return OM_ERROR_MEMORY;
    }
    om_prefix_error(name);
    om_free(name);
    return status;
}

om_status om_read_contents(const om_dataset *dataset, int64_t index, om_sample *sample) {
    sample->bytes = NULL;
    sample->length = 0;
    sample->label = OM_NO_LABEL;
    OM_TRY(om_check_sample_index(dataset, index));
    if (!sample->contents) {
        sample->contents = om_alloc(1, sizeof *sample->contents);
    }
    om_contents *contents = sample->contents;
    if (!contents) {
        return OM_ERROR_MEMORY;
    }
    om_contents_reset(contents);
    int64_t within = index;
    const om_source *source = om_find_source(dataset, &within);
    OM_TRY(om_blame_sample(dataset->whole->reader->read(source, within, contents), dataset, index));
    int32_t known = om_known_label(dataset, index);
    if (known != OM_NO_LABEL) {
        OM_TRY(om_contents_set_label(contents, known));
    }
    sample->label = dataset->labels ? known : contents->label;
    return OM_OK;
}

om_status om_find_sample_image(const om_dataset *dataset, int64_t index, om_sample *sample) {
    const om_reader *reader = dataset->whole->reader;
    om_status status = OM_OK;
    if (reader->find_image) {
        int64_t within = index;
        status = reader->find_image(om_find_source(dataset, &within), sample->contents, sample);
    } else {
        sample->bytes = sample->contents->image.bytes;
        sample->length = sample->contents->image.length;
    }
    if (sample->bytes || status != OM_OK) {
        om_image_free(&sample->pixels);
    }
    return om_blame_sample(status, dataset, index);
}

om_status om_dataset_read(const om_dataset *dataset, int64_t index, om_sample *sample) {
    OM_TRY(om_read_contents(dataset, index, sample));
    return om_find_sample_image(dataset, index, sample);
}

const float *om_sample_numbers(const om_sample *sample, size_t *count) {
    *count = sample->contents->numbers.length / sizeof(float);
    return (const float *)sample->contents->numbers.bytes;
}

/* Of a key that comes twice, the last counts. */
const om_feature *om_sample_feature(const om_sample *sample, const char *key) {
    const om_feature *all = (const om_feature *)sample->contents->features.bytes;
    for (size_t i = sample->contents->features.length / sizeof *all; i-- > 0;) {
        if (strcmp(all[i].key, key) == 0) {
            return &all[i];
        }
    }
    return NULL;
}

void om_sample_free(om_sample *sample) {
    if (sample->contents) {
        om_contents_free(sample->contents);
        om_free(sample->contents);
    }
    om_image_free(&sample->pixels);
    *sample = (om_sample){0};
}
