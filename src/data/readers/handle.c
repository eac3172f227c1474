/* An open data set: its selections, where its samples lie, and its end. */
#include "data/readers/handle.h"

#include "core/error.h"
#include "core/memory.h"

#include <inttypes.h>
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

om_status om_check_sample_index(const om_dataset *dataset, int64_t index) {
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
        status = om_check_sample_index(dataset, indices[i]);
        if (status == OM_OK) {
            made->indices[i] = om_index_in_whole(dataset, indices[i]);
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
    int64_t wanted = om_index_in_whole(dataset, *index);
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

om_status om_report_progress(const om_dataset *dataset, const char *activity, int64_t done,
                             int64_t total) {
    const om_dataset_options *options = &dataset->whole->options;
    if (options->on_progress && !options->on_progress(activity, done, total, options->user)) {
        return OM_FAIL(OM_ERROR_CANCELLED, "%s: cancelled", dataset->info.name);
    }
    return OM_OK;
}
