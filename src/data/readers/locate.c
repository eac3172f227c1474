#include "data/readers/locate.h"

#include "core/error.h"
#include "core/memory.h"
#include "core/path.h"
#include "core/text.h"
#include "data/readers/class_files.h"
#include "data/readers/formats.h"
#include "data/readers/handle.h"
#include "data/readers/listing.h"
#include "data/readers/split_folders.h"

#include <errno.h>
#include <fnmatch.h>
#include <glob.h>
#include <string.h>
#include <unistd.h>

/* Or glob would pass over a folder that it has no memory to list. */
static int is_out_of_memory(const char *folder, int error) {
    (void)folder;
    return error == ENOMEM;
}

om_status om_expand_glob(const char *path, om_strings *paths) {
    if (!strpbrk(path, "*?[") || access(path, F_OK) == 0) {
        return om_strings_add(paths, path);
    }
    glob_t matches = {0};
    int result =
        glob(path, GLOB_NOSORT, is_out_of_memory, &matches); /* Its order would be the locale's. */
    om_status status = OM_OK;
    if (result == GLOB_NOSPACE || result == GLOB_ABORTED) {
        status = OM_FAIL(OM_ERROR_MEMORY, "%s: out of memory", path);
    } else if (result != 0) {
        status = OM_FAIL(OM_ERROR_IO, "%s: no file matches", path);
    }
    int64_t first = paths->count;
    for (size_t i = 0; status == OM_OK && i < matches.gl_pathc; i++) {
        status = om_strings_add(paths, matches.gl_pathv[i]);
    }
    globfree(&matches);
    om_strings_sort(paths, first);
    return status;
}

static om_part part_of_path(const char *path) {
    om_path name;
    if (om_path_format(&name, "%s", path) != OM_OK) {
        return OM_PART_NONE;
    }
    for (size_t end = strlen(name.text); end > 1 && name.text[end - 1] == '/'; end--) {
        name.text[end - 1] = '\0';
    }
    return om_part_mentioned(om_base_name(name.text));
}

static om_status add_source(om_dataset *dataset, const om_reader *reader, const char *path,
                            om_part part) {
    if (dataset->reader && dataset->reader != reader) {
        return OM_FAIL(OM_ERROR_ARGUMENT,
                       "%s has the format %s, but %s has %s: a data set has only one", path,
                       reader->name, dataset->sources[0].path, dataset->reader->name);
    }
    om_source *sources =
        om_with_room(dataset->sources, (int)dataset->source_count, sizeof *sources);
    if (!sources) {
        return OM_ERROR_MEMORY;
    }
    om_source *added = &sources[dataset->source_count++];
    *added = (om_source){.dataset = dataset, .path = om_string_copy(path), .part = part};
    dataset->sources = sources;
    dataset->reader = reader;
    return added->path ? OM_OK : OM_ERROR_MEMORY;
}

/* What goes with record files, and so comes with them in a folder or a glob. */
static bool is_companion(const char *path, const om_file_kind *kind) {
    const char *name = om_base_name(path);
    const char *dot = strrchr(name, '.');
    return !kind->by_content &&
           ((kind->text && !kind->by_name) || fnmatch("*labels[-.]idx1*", name, 0) == 0 ||
            strcmp(name, "lock.mdb") == 0 ||
            (dot && om_is_one_of(dot, OM_WORDS(".idx", ".index", OM_PACKED_CLASSES_SUFFIX))));
}

static const char *suffix_of(const char *path) {
    const char *dot = strrchr(om_base_name(path), '.');
    return dot ? dot : "";
}

typedef struct file_group {
    const om_strings *paths;
    om_file_kind *kinds;
    const om_reader *reader; /* The format of the first record file, or NULL. */
    const char *suffix;      /* That file's. */
} file_group;

/* Free group->kinds, after a failure too. In a folder, a file that cannot be read matters only if
 * its name is a record file's. */
static om_status identify_group(const om_strings *paths, bool chosen, file_group *group) {
    *group = (file_group){paths, om_alloc((size_t)paths->count, sizeof(om_file_kind)), NULL, ""};
    if (!group->kinds) {
        return OM_ERROR_MEMORY;
    }
    for (int64_t i = 0; i < paths->count; i++) {
        const char *path = om_strings_at(paths, i);
        om_file_kind *kind = &group->kinds[i];
        om_status status = om_identify_file(path, kind);
        if (status != OM_OK && (chosen || status == OM_ERROR_MEMORY)) {
            return status;
        }
        if (!group->reader && kind->by_content) {
            group->reader = kind->by_content;
            group->suffix = suffix_of(path);
        }
    }
    for (int64_t i = 0; !group->reader && i < paths->count; i++) {
        if (!is_companion(om_strings_at(paths, i), &group->kinds[i])) {
            group->reader = group->kinds[i].by_name;
        }
    }
    return OM_OK;
}

/* Unpacking often leaves the .gz file beside its copy. */
static bool has_plain_copy(const om_strings *paths, const char *path) {
    om_path plain;
    if (!om_ends_with(path, ".gz") ||
        om_path_format(&plain, "%.*s", (int)(strlen(path) - strlen(".gz")), path) != OM_OK ||
        !om_path_exists(&plain)) {
        return false;
    }
    for (int64_t i = 0; i < paths->count; i++) {
        if (strcmp(om_strings_at(paths, i), plain.text) == 0) {
            return true;
        }
    }
    return false;
}

/* A shard whose start is damaged must not drop out unseen, so it passes for what its fellows are.
 */
static om_status add_group(om_dataset *dataset, const file_group *group, bool chosen,
                           om_part part) {
    for (int64_t i = 0; i < group->paths->count; i++) {
        const char *path = om_strings_at(group->paths, i);
        const om_file_kind *kind = &group->kinds[i];
        const om_reader *reader = kind->by_content;
        if (has_plain_copy(group->paths, path)) {
            continue;
        }
        if (!reader && group->reader) {
            bool fellow = chosen || kind->by_name || strcmp(suffix_of(path), group->suffix) == 0;
            if (!fellow || is_companion(path, kind)) {
                continue;
            }
            reader = kind->image ? NULL : group->reader;
        } else if (!reader && kind->text && !kind->empty) {
            reader = &om_list_reader;
        }
        OM_TRY(reader ? add_source(dataset, reader, path, part ? part : part_of_path(path))
                      : om_refuse_file(path, kind));
    }
    return OM_OK;
}

static om_status join_all(const char *folder, const om_strings *names, om_strings *paths) {
    for (int64_t i = 0; i < names->count; i++) {
        om_path path;
        OM_TRY(om_path_join(&path, folder, om_strings_at(names, i)));
        OM_TRY(om_strings_add(paths, path.text));
    }
    return OM_OK;
}

/* Whether two or more of the folders in it hold images. */
static om_status has_class_folders(const char *folder, const om_listing *listing, bool *has) {
    int found = 0;
    for (int64_t i = 0; found < 2 && i < listing->folders.count; i++) {
        om_path path;
        om_listing inner;
        OM_TRY(om_path_join(&path, folder, om_strings_at(&listing->folders, i)));
        om_status status = om_list_folder(path.text, &inner);
        found += inner.images.count > 0;
        om_listing_free(&inner);
        OM_TRY(status == OM_ERROR_MEMORY ? status : OM_OK);
    }
    *has = found == 2;
    return OM_OK;
}

/* A folder without split folders: record files if it has those and no class folders. */
static om_status add_plain_folder(om_dataset *dataset, const char *folder,
                                  const om_listing *listing, om_part part) {
    bool classes = false;
    om_strings paths = {0};
    file_group group = {0};
    bool has_files = listing->others.count + listing->broken_links.count > 0;
    om_status status = has_files ? has_class_folders(folder, listing, &classes) : OM_OK;
    if (status == OM_OK && !classes) {
        status = join_all(folder, &listing->others, &paths);
        status = status == OM_OK ? join_all(folder, &listing->broken_links, &paths) : status;
        status = status == OM_OK ? identify_group(&paths, false, &group) : status;
    }
    if (status == OM_OK) {
        status = group.reader ? add_group(dataset, &group, false, part)
                              : add_source(dataset, &om_folder_reader, folder, part);
    }
    om_free(group.kinds);
    om_strings_free(&paths);
    return status;
}

static om_status add_split_folder(om_dataset *dataset, const char *folder, const char *name,
                                  om_part part) {
    om_path path;
    om_listing listing;
    OM_TRY(om_path_join(&path, folder, name));
    om_status status = om_list_folder(path.text, &listing);
    status = status == OM_OK ? add_plain_folder(dataset, path.text, &listing, part) : status;
    om_listing_free(&listing);
    return status;
}

static om_status leave_out_of_splits(om_dataset *dataset, const char *folder, const char *name) {
    om_path path;
    OM_TRY(om_path_join(&path, folder, name));
    return om_leave_out(dataset, path.text, "beside the splits, and not one of them");
}

/* Of dev, eval and val, only the last validates: another may well be a test set. */
static bool is_outranked(const om_strings *folders, int64_t index) {
    bool later = false;
    for (int64_t i = index + 1; i < folders->count; i++) {
        later |= om_part_named(om_strings_at(folders, i)) == OM_PART_VAL;
    }
    return later && om_part_named(om_strings_at(folders, index)) == OM_PART_VAL;
}

static om_status add_listed_folder(om_dataset *dataset, const char *folder,
                                   const om_listing *listing, bool alone) {
    om_part_fn *part_of = NULL;
    OM_TRY(om_find_split_folders(folder, &listing->folders, &part_of));
    if (!part_of) {
        return add_plain_folder(dataset, folder, listing,
                                alone ? OM_PART_NONE : part_of_path(folder));
    }
    dataset->has_splits = true;
    for (int64_t i = 0; i < listing->folders.count; i++) {
        const char *name = om_strings_at(&listing->folders, i);
        om_part part = is_outranked(&listing->folders, i) ? OM_PART_NONE : part_of(name);
        OM_TRY(part ? add_split_folder(dataset, folder, name, part)
                    : leave_out_of_splits(dataset, folder, name));
    }
    for (int64_t i = 0; i < listing->images.count; i++) {
        OM_TRY(leave_out_of_splits(dataset, folder, om_strings_at(&listing->images, i)));
    }
    return OM_OK;
}

static om_status add_paths(om_dataset *dataset, const om_strings *paths, om_strings *files) {
    for (int64_t i = 0; i < paths->count; i++) {
        const char *path = om_strings_at(paths, i);
        om_listing listing = {0};
        bool folder = om_is_folder(path);
        om_status status = folder ? om_list_folder(path, &listing) : om_strings_add(files, path);
        if (status == OM_OK && folder) {
            status = add_listed_folder(dataset, path, &listing, paths->count == 1);
        }
        om_listing_free(&listing);
        OM_TRY(status);
    }
    file_group group;
    om_status status = identify_group(files, true, &group);
    status = status == OM_OK ? add_group(dataset, &group, true, OM_PART_NONE) : status;
    om_free(group.kinds);
    return status;
}

om_status om_locate_sources(om_dataset *dataset, const char *const *paths, int count) {
    om_strings expanded = {0};
    om_strings files = {0};
    om_status status = OM_OK;
    for (int i = 0; status == OM_OK && i < count; i++) {
        status = om_expand_glob(paths[i], &expanded);
    }
    status = status == OM_OK ? add_paths(dataset, &expanded, &files) : status;
    om_strings_free(&expanded);
    om_strings_free(&files);
    bool present[OM_PARTS] = {0};
    for (int64_t i = 0; i < dataset->source_count; i++) {
        present[dataset->sources[i].part] = true;
    }
    dataset->has_splits |= om_count_parts(present) >= 2;
    return status;
}
