/* An open data set: its samples, selections and end. */
#include "data/dataset.h"

#include "core/error.h"
#include "core/memory.h"
#include "data/readers/handle.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

const om_dataset_info *om_dataset_describe(const om_dataset *dataset) {
    return dataset ? &dataset->info : NULL;
}

om_dataset *om_dataset_retain(om_dataset *dataset) {
    atomic_fetch_add(&dataset->references, 1);
    return dataset;
}

static void free_source(om_source *source) {
    om_file_close(&source->file);
    om_bytes_free(&source->labels);
    om_strings_free(&source->class_names);
    om_bytes_free(&source->spans);
    om_strings_free(&source->entries);
    om_free(source->details);
    om_free(source->index_path);
    om_free(source->path);
}

static void free_whole(om_dataset *dataset) {
    for (int64_t i = 0; i < dataset->source_count; i++) {
        free_source(&dataset->sources[i]);
    }
    om_free(dataset->sources);
    om_file_close(&dataset->spool);
    if (dataset->folder >= 0) {
        close(dataset->folder);
    }
    om_free((void *)dataset->skipped);
    om_classes_free(&dataset->stated);
    om_classes_free(&dataset->renamed);
    om_free((char *)dataset->info.name);
    om_free((char *)dataset->info.first_left_out);
    om_free((char *)dataset->options.image_key);
    om_free((char *)dataset->options.label_key);
    om_free((char *)dataset->options.classes_file);
    om_free((char *)dataset->options.file_root);
}

void om_dataset_release(om_dataset *dataset) {
    while (dataset && atomic_fetch_sub(&dataset->references, 1) == 1) {
        om_dataset *whole = dataset->whole == dataset ? NULL : dataset->whole;
        if (!whole) {
            free_whole(dataset);
        }
        om_census_free(dataset->census);
        om_census_free(dataset->inspection);
        om_free(dataset->indices);
        om_free(dataset->labels);
        om_free(dataset);
        dataset = whole;
    }
}

static int64_t index_in_whole(const om_dataset *dataset, int64_t index) {
    return dataset->indices ? dataset->indices[index] : index;
}

static om_status check_index(const om_dataset *dataset, int64_t index) {
    if (index < 0 || index >= dataset->info.samples) {
        return OM_FAIL(OM_ERROR_ARGUMENT, "%s has %" PRId64 " samples, and no sample %" PRId64,
                       dataset->info.name, dataset->info.samples, index);
    }
    return OM_OK;
}

om_status om_dataset_select(om_dataset *dataset, int64_t count, const int64_t *indices,
                            const int32_t *labels, om_dataset **selection) {
    *selection = NULL;
    om_dataset *made = om_alloc(1, sizeof *made);
    if (!made) {
        return OM_ERROR_MEMORY;
    }
    atomic_init(&made->references, 1);
    made->whole = om_dataset_retain(dataset->whole);
    made->info = dataset->info;
    made->info.samples = count;
    bool relabelled = labels || dataset->labels;
    made->indices = om_alloc((size_t)count, sizeof *made->indices);
    made->labels = relabelled ? om_alloc((size_t)count, sizeof *made->labels) : NULL;
    om_status status = made->indices && (made->labels || !relabelled) ? OM_OK : OM_ERROR_MEMORY;
    for (int64_t i = 0; status == OM_OK && i < count; i++) {
        status = check_index(dataset, indices[i]);
        if (status == OM_OK) {
            made->indices[i] = index_in_whole(dataset, indices[i]);
        }
        if (status == OM_OK && relabelled) {
            made->labels[i] = labels ? labels[i] : dataset->labels[indices[i]];
        }
    }
    if (status != OM_OK) {
        om_dataset_release(made);
        return status;
    }
    *selection = made;
    return OM_OK;
}

const om_source *om_find_source(const om_dataset *dataset, int64_t *index) {
    const om_dataset *whole = dataset->whole;
    int64_t wanted = index_in_whole(dataset, *index);
    int64_t low = 0;
    for (int64_t high = whole->source_count; high - low > 1;) {
        int64_t middle = low + (high - low) / 2;
        if (whole->sources[middle].first <= wanted) {
            low = middle;
        } else {
            high = middle;
        }
    }
    *index = wanted - whole->sources[low].first;
    return &whole->sources[low];
}

int32_t om_known_label(const om_dataset *dataset, int64_t index) {
    if (dataset->labels) {
        return dataset->labels[index];
    }
    const int32_t *labels = om_source_labels(om_find_source(dataset, &index));
    return labels ? labels[index] : OM_NO_LABEL;
}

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
    OM_TRY(check_index(dataset, index));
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

static bool is_fault_of_data(om_status status) {
    return status == OM_ERROR_FORMAT || status == OM_ERROR_IO || status == OM_ERROR_LIMIT ||
           status == OM_ERROR_UNSUPPORTED;
}

bool om_user_skips(const om_dataset *dataset, om_status status, const char *message) {
    const om_dataset_options *options = &dataset->whole->options;
    /* message may be the error's own, which the callback's calls could change. */
    char copy[OM_MESSAGE_BYTES];
    snprintf(copy, sizeof copy, "%s", message);
    bool skips =
        is_fault_of_data(status) && options->on_bad && options->on_bad(copy, options->on_bad_user);
    om_set_error("%s", copy);
    return skips;
}

bool om_is_skipped(const om_dataset *dataset, int64_t index) {
    return dataset->whole->skipped[index_in_whole(dataset, index)];
}

void om_mark_skipped(om_dataset *dataset, int64_t index) {
    dataset->whole->skipped[index_in_whole(dataset, index)] = true;
}

bool om_dataset_skips(om_dataset *dataset, int64_t index, om_status status, const char *message) {
    if (is_fault_of_data(status) && om_is_skipped(dataset, index)) {
        return true;
    }
    if (!om_user_skips(dataset, status, message)) {
        return false;
    }
    om_mark_skipped(dataset, index);
    return true;
}

om_status om_report_progress(const om_dataset *dataset, const char *activity, int64_t done,
                             int64_t total) {
    const om_dataset_options *options = &dataset->whole->options;
    if (options->on_progress &&
        !options->on_progress(activity, done, total, options->on_progress_user)) {
        return OM_FAIL(OM_ERROR_CANCELLED, "%s: cancelled", dataset->info.name);
    }
    return OM_OK;
}

om_status om_leave_out(om_dataset *dataset, const char *path, const char *reason) {
    om_dataset_info *info = &dataset->info;
    if (info->left_out++ == 0) {
        info->first_left_out = om_string_format("%s: %s", path, reason);
    }
    return info->first_left_out ? OM_OK : OM_ERROR_MEMORY;
}
