/* Opening a data set: find its sources, keep the split that is wanted, and index them. */
#include "core/error.h"
#include "core/memory.h"
#include "core/options.h"
#include "core/pool.h"
#include "data/readers/formats.h"
#include "data/readers/handle.h"
#include "data/readers/index_names.h"
#include "data/readers/locate.h"
#include "data/readers/numbering.h"

#include <ommat/device.h>

#include <fcntl.h>

OM_ENDS_WITH(om_dataset_options, threads);

/* Files after these are opened for each read. */
enum { MAX_OPEN_FILES = 32 };

static om_status check_arguments(const char *const *paths, int count,
                                 const om_dataset_options *options) {
    for (int i = 0; paths && i < count; i++) {
        if (!paths[i] || !*paths[i]) {
            return OM_FAIL(OM_ERROR_ARGUMENT, "the data's path is empty");
        }
    }
    if (!paths || count < 1) {
        return OM_FAIL(OM_ERROR_ARGUMENT, "a data set needs at least one path");
    }
    if (options->threads < 0 || options->threads > OM_MAX_THREADS) {
        return OM_FAIL(OM_ERROR_ARGUMENT, "%d threads: the count must be from 1 to %d",
                       options->threads, OM_MAX_THREADS);
    }
    if ((unsigned)options->split > OM_SPLIT_VALIDATION) {
        return OM_FAIL(OM_ERROR_ARGUMENT, "%d is not a split", options->split);
    }
    return OM_OK;
}

static bool own(const char **text) {
    const char *given = *text;
    *text = given ? om_string_copy(given) : NULL;
    return *text || !given;
}

static om_status keep_options(om_dataset *dataset, const om_dataset_options *options) {
    om_dataset_options *kept = &dataset->options;
    *kept = *options;
    kept->index_files = NULL;
    kept->threads = kept->threads ? kept->threads : om_default_threads();
    const char **texts[] = {&kept->image_key, &kept->label_key,    &kept->classes_file,
                            &kept->file_root, &dataset->info.name, NULL};
    bool copied = true;
    for (const char ***text = texts; *text; text++) {
        copied &= own(*text);
    }
    return copied ? OM_OK : OM_ERROR_MEMORY;
}

static om_status check_split(om_dataset *dataset, om_part wanted) {
    const om_source *last[OM_PARTS] = {0};
    for (int64_t i = 0; i < dataset->source_count; i++) {
        last[dataset->sources[i].part] = &dataset->sources[i];
    }
    dataset->info.has_validation = last[OM_PART_VAL] != NULL;
    if (wanted && last[OM_PART_NONE]) {
        return OM_FAIL(OM_ERROR_ARGUMENT,
                       "%s: its name puts it in no split, though the rest of the data has splits",
                       last[OM_PART_NONE]->path);
    }
    if (wanted && !last[wanted]) {
        const om_source *other = &dataset->sources[0];
        return OM_FAIL(OM_ERROR_ARGUMENT, "%s has no %s split: to use another, give it, as in %s",
                       dataset->info.name, wanted == OM_PART_VAL ? "validation" : "train",
                       (last[OM_PART_TEST] ? last[OM_PART_TEST] : other)->path);
    }
    return OM_OK;
}

static om_status keep_split(om_dataset *dataset) {
    static const om_part parts[] = {OM_PART_NONE, OM_PART_TRAIN, OM_PART_VAL};
    om_part wanted = parts[dataset->options.split];
    if (!dataset->has_splits) {
        return OM_OK;
    }
    OM_TRY(check_split(dataset, wanted));
    dataset->info.split = dataset->options.split;
    int64_t kept = 0;
    for (int64_t i = 0; i < dataset->source_count; i++) {
        om_source *source = &dataset->sources[i];
        if (!wanted || source->part == wanted) {
            dataset->sources[kept++] = *source;
        } else {
            om_free(source->path);
            om_free(source->index_path);
        }
    }
    dataset->source_count = kept;
    return OM_OK;
}

static om_status open_sources(om_dataset *dataset) {
    om_dataset_info *info = &dataset->info;
    for (int64_t i = 0; i < dataset->source_count; i++) {
        om_source *source = &dataset->sources[i];
        source->first = info->samples;
        OM_TRY(om_source_report_progress(source, 0, 1));
        OM_TRY(dataset->reader->open(source));
        info->samples += source->count;
        if (i >= MAX_OPEN_FILES) {
            om_file_close(&source->file);
        }
    }
    OM_TRY(om_report_progress(dataset, "Indexing", 1, 1));
    if (info->samples == 0) {
        const char *sought = om_record_formats[0].reader
                                 ? "images or record files"
                                 : "images, and this build reads no record files";
        const char *left_out = info->first_left_out;
        return OM_FAIL(OM_ERROR_FORMAT, "%s: it holds no %s%s%s",
                       dataset->source_count == 1 ? dataset->sources[0].path : info->name,
                       dataset->reader->recognizes ? "sound record" : sought,
                       left_out ? "; left out was " : "", left_out ? left_out : "");
    }
    return OM_OK;
}

static om_status fill(om_dataset *dataset, const char *const *paths, int count,
                      const om_dataset_options *options) {
    OM_TRY(om_locate_sources(dataset, paths, count));
    dataset->info.format = dataset->reader->name;
    OM_TRY(om_assign_index_files(dataset, options->index_files));
    OM_TRY(keep_split(dataset));
    OM_TRY(open_sources(dataset));
    dataset->skipped = om_alloc((size_t)dataset->info.samples, sizeof *dataset->skipped);
    return dataset->skipped ? om_number_classes(dataset) : OM_ERROR_MEMORY;
}

om_dataset *om_dataset_new(const char *name, const om_dataset_options *options) {
    om_dataset *made = om_alloc(1, sizeof *made);
    if (!made) {
        return NULL;
    }
    atomic_init(&made->references, 1);
    made->whole = made;
    made->info.name = name;
    made->folder = open(".", O_PATH | O_CLOEXEC);
    if (made->folder < 0) {
        made->folder = AT_FDCWD;
    }
    if (keep_options(made, options) != OM_OK) {
        om_dataset_release(made);
        return NULL;
    }
    return made;
}

om_status om_dataset_open(const char *const *paths, int count, const om_dataset_options *options,
                          om_dataset **dataset) {
    if (!dataset) {
        return OM_FAIL(OM_ERROR_ARGUMENT, "om_dataset_open: dataset is NULL");
    }
    *dataset = NULL;
    om_dataset_options read;
    OM_TRY(om_options_read(&read, sizeof read, options));
    OM_TRY(check_arguments(paths, count, &read));
    om_dataset *made = om_dataset_new(paths[0], &read);
    if (!made) {
        return OM_ERROR_MEMORY;
    }
    om_status status = fill(made, paths, count, &read);
    if (status == OM_OK) {
        *dataset = made;
    } else {
        om_dataset_release(made);
    }
    return status;
}
