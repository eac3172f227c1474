/* Files that the caller names, or that a search by DALI's rules finds. Unlike folder.c it passes
 * over nothing and guesses nothing, so that every file has the label that DALI gives it. */
#include "core/error.h"
#include "core/interrupt.h"
#include "core/memory.h"
#include "core/options.h"
#include "data/readers/handle.h"
#include "data/readers/image_file.h"

#include <dirent.h>
#include <errno.h>
#include <fnmatch.h>
#include <sys/stat.h>

OM_ENDS_WITH(om_files_options, reserved);

static const om_reader files_reader = {
    .name = "files",
    .read = om_image_file_read,
    .name_sample = om_image_file_name,
};

static bool matches(const char *name, const char *const *globs, bool case_sensitive) {
    for (const char *const *glob = globs; glob && *glob; glob++) {
        if (fnmatch(*glob, name, case_sensitive ? 0 : FNM_CASEFOLD) == 0) {
            return true;
        }
    }
    return !globs;
}

/* A broken link counts as a file, so that reading reports it. */
static bool is_wanted(DIR *folder, const struct dirent *entry, bool folders) {
    const char *name = entry->d_name;
    int type = entry->d_type;
    struct stat target;
    if (type == DT_LNK || type == DT_UNKNOWN) {
        type = fstatat(dirfd(folder), name, &target, 0) == 0 ? IFTODT(target.st_mode) : DT_REG;
    }
    bool is_dots = name[0] == '.' && !name[name[1] == '.' ? 2 : 1];
    return !is_dots && type == (folders ? DT_DIR : DT_REG);
}

/* Adds the folders in root for a NULL class_folder, and otherwise that one's files, sorted. */
static om_status list(const om_files_options *how, const char *class_folder, om_strings *found) {
    om_path path;
    OM_TRY(class_folder ? om_path_join(&path, how->root, class_folder)
                        : om_path_format(&path, "%s", how->root));
    DIR *folder = opendir(path.text);
    if (!folder) {
        return om_blame(om_system_failure(), path.text);
    }
    const char *const *globs = class_folder ? how->file_filters : how->folder_filters;
    int64_t first = found->count;
    om_status status = OM_OK;
    while (status == OM_OK) {
        errno = 0;
        const struct dirent *entry = readdir(folder);
        if (!entry) {
            status = errno ? om_system_failure() : OM_OK;
            break;
        }
        if (matches(entry->d_name, globs, how->case_sensitive) &&
            is_wanted(folder, entry, !class_folder)) {
            om_path relative;
            status = om_path_join(&relative, class_folder ? class_folder : "", entry->d_name);
            status = status == OM_OK ? om_strings_add(found, relative.text) : status;
        }
    }
    closedir(folder);
    om_strings_sort(found, first);
    return om_blame(status, path.text);
}

static om_status search(const om_files_options *how, om_source *source) {
    om_strings folders = {0};
    om_status status = list(how, NULL, &folders);
    for (int32_t label = 0; status == OM_OK && label < folders.count; label++) {
        status = om_check_interrupt();
        if (status == OM_OK) {
            status = list(how, om_strings_at(&folders, label), &source->entries);
        }
        for (; status == OM_OK && source->count < source->entries.count; source->count++) {
            status = om_source_add_label(source, label);
        }
    }
    om_strings_free(&folders);
    if (status == OM_OK && source->count == 0) {
        return OM_FAIL(OM_ERROR_FORMAT, "%s: no folder in it holds a file that the filters match",
                       how->root);
    }
    return status;
}

static om_status take_named(const om_files_options *how, om_source *source) {
    for (; how->files[source->count]; source->count++) {
        OM_TRY(om_strings_add(&source->entries, how->files[source->count]));
        OM_TRY(om_source_add_label(source, how->labels ? how->labels[source->count]
                                                       : (int32_t)source->count));
    }
    return OM_OK;
}

static om_status fill(om_dataset *dataset, const om_files_options *how) {
    om_source *source = dataset->sources = om_alloc(1, sizeof *source);
    if (!source) {
        return OM_ERROR_MEMORY;
    }
    dataset->source_count = 1;
    dataset->reader = &files_reader;
    dataset->info.format = files_reader.name;
    *source = (om_source){.dataset = dataset,
                          .path = om_string_copy(dataset->info.name),
                          .details = om_string_copy(how->root ? how->root : "")};
    if (!source->path || !source->details) {
        return OM_ERROR_MEMORY;
    }
    OM_TRY(how->files ? take_named(how, source) : search(how, source));
    dataset->info.samples = source->count;
    dataset->skipped = om_alloc((size_t)source->count, sizeof *dataset->skipped);
    return dataset->skipped ? OM_OK : OM_ERROR_MEMORY;
}

om_status om_dataset_open_files(const om_files_options *options, om_dataset **dataset) {
    if (!dataset) {
        return OM_FAIL(OM_ERROR_ARGUMENT, "om_dataset_open_files: dataset is NULL");
    }
    *dataset = NULL;
    om_files_options how;
    OM_TRY(om_options_read(&how, sizeof how, options));
    OM_TRY(om_options_check_reserved(how.reserved));
    const char *name = how.files ? how.files[0] : how.root;
    if (!name || (how.labels && !how.files)) {
        return OM_FAIL(OM_ERROR_ARGUMENT, "give at least one file, or a root and no labels");
    }
    om_dataset *made = om_dataset_new(name, OM_DATASET());
    om_status status = made ? fill(made, &how) : OM_ERROR_MEMORY;
    if (status == OM_OK) {
        *dataset = made;
    } else {
        om_dataset_release(made);
    }
    return status;
}
