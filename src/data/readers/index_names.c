#include "data/readers/index_names.h"

#include "core/error.h"
#include "core/memory.h"
#include "core/text.h"
#include "data/readers/handle.h"
#include "data/readers/locate.h"

#include <inttypes.h>
#include <string.h>

om_status om_usual_index_path(const char *path, om_path *index) {
    size_t length = strlen(path) - (om_ends_with(path, ".rec") ? strlen(".rec") : 0);
    return om_path_format(index, "%.*s.idx", (int)length, path);
}

static size_t stem_length(const char *name) {
    const char *dot = strrchr(name, '.');
    return dot ? (size_t)(dot - name) : strlen(name);
}

static bool is_named_after(const char *index_path, const char *path) {
    const char *index = om_base_name(index_path);
    const char *name = om_base_name(path);
    size_t length = stem_length(index);
    return strcmp(index, name) == 0 ||
           (strncmp(index, name, length) == 0 && (!name[length] || length == stem_length(name)));
}

/* Sets each index's source, and returns an index that has none, or NULL. */
static const char *match_by_name(const om_dataset *dataset, const om_strings *indices,
                                 int64_t *source_of) {
    for (int64_t i = 0; i < indices->count; i++) {
        int matches = 0;
        for (int64_t j = 0; j < dataset->source_count; j++) {
            if (is_named_after(om_strings_at(indices, i), dataset->sources[j].path)) {
                source_of[i] = j;
                matches++;
            }
        }
        if (matches != 1) {
            return om_strings_at(indices, i);
        }
    }
    return NULL;
}

static om_status assign(om_dataset *dataset, const om_strings *indices, int64_t *source_of) {
    if (!dataset->reader->indexed) {
        return OM_FAIL(OM_ERROR_ARGUMENT, "%s: the format %s takes no index file",
                       dataset->info.name, dataset->reader->name);
    }
    const char *unmatched = match_by_name(dataset, indices, source_of);
    if (unmatched && indices->count != dataset->source_count) {
        return OM_FAIL(OM_ERROR_ARGUMENT,
                       "%s: no one record file has this index's name, and %" PRId64
                       " index files cannot go in order with %" PRId64 " record files",
                       unmatched, indices->count, dataset->source_count);
    }
    for (int64_t i = 0; i < indices->count; i++) {
        om_source *source = &dataset->sources[unmatched ? i : source_of[i]];
        if (source->index_path) {
            return OM_FAIL(OM_ERROR_ARGUMENT, "%s is given two index files: %s and %s",
                           source->path, source->index_path, om_strings_at(indices, i));
        }
        source->index_path = om_string_copy(om_strings_at(indices, i));
        OM_TRY(source->index_path ? OM_OK : OM_ERROR_MEMORY);
    }
    return OM_OK;
}

om_status om_assign_index_files(om_dataset *dataset, const char *const *index_files) {
    om_strings indices = {0};
    om_status status = OM_OK;
    for (; status == OM_OK && index_files && *index_files; index_files++) {
        om_path pattern;
        status = om_path_format(&pattern, om_is_folder(*index_files) ? "%s/*" : "%s", *index_files);
        status = status == OM_OK ? om_expand_glob(pattern.text, &indices) : status;
    }
    if (status == OM_OK && indices.count > 0) {
        int64_t *source_of = om_alloc((size_t)indices.count, sizeof *source_of);
        status = source_of ? assign(dataset, &indices, source_of) : OM_ERROR_MEMORY;
        om_free(source_of);
    }
    om_strings_free(&indices);
    return status;
}
