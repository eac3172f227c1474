#include "data/readers/numbering.h"

#include "core/error.h"
#include "core/memory.h"
#include "core/names.h"
#include "core/path.h"
#include "data/readers/class_files.h"
#include "data/readers/handle.h"
#include "data/readers/spelling.h"

#include <string.h>

enum { MAX_LABEL_DIGITS = 6 };

typedef struct numbering {
    om_strings names; /* Of all sources, as a set. */
    int32_t *labels;  /* One for each name. */
} numbering;

static om_status check_counts(const om_source *source, const om_packed_heading *heading) {
    bool same_size = source->file.size == heading->bytes;
    /* Damage explains a loss. Reading will report a false length that hides records, but a
     * database of other records may well have as many pages. */
    bool may_lose = source->damaged || (same_size && source->dataset->reader->indexed);
    if (may_lose ? source->count <= heading->records
                 : same_size && source->count == heading->records) {
        return OM_OK;
    }
    return OM_FAIL(
        OM_ERROR_FORMAT,
        "it is for %" PRId64 " records in %" PRId64 " bytes, but the record file has "
        "changed: remove it, or if its names still hold, make its line 2 \"" OM_PACKED_COUNTS "\"",
        heading->records, heading->bytes, source->count, source->file.size);
}

static om_status read_packed_names(om_source *source, bool *named) {
    om_path path;
    OM_TRY(om_path_format(&path, "%s" OM_PACKED_CLASSES_SUFFIX, source->path));
    source->has_packed_classes = om_path_exists(&path);
    if (!source->has_packed_classes) {
        return OM_OK;
    }
    om_packed_heading heading = {0};
    om_classes own = {0};
    om_status status = om_read_packed_classes(path.text, &heading, &own);
    status = status == OM_OK ? om_blame(check_counts(source, &heading), path.text) : status;
    if (status == OM_OK) {
        status = om_blame(om_classes_merge(&source->dataset->stated, &own), path.text);
    }
    source->dataset->stated_from_one |= heading.may_count_from_one;
    for (int32_t i = 0; i < own.count; i++) {
        *named |= own.items[i].name || own.items[i].wordnet_id;
    }
    om_classes_free(&own);
    return status;
}

/* One file's names say nothing of how another numbers its classes. */
static om_status read_all_packed_names(om_dataset *dataset) {
    const om_source *named = NULL;
    const om_source *nameless = NULL;
    for (int64_t i = 0; dataset->reader->recognizes && i < dataset->source_count; i++) {
        om_source *source = &dataset->sources[i];
        bool has_names = false;
        OM_TRY(read_packed_names(source, &has_names));
        if (has_names) {
            named = source;
        } else if (source->count > 0) {
            nameless = source;
        }
    }
    if (named && nameless && !dataset->options.classes_file) {
        return OM_FAIL(OM_ERROR_FORMAT,
                       "%s has names in a .classes file, but %s has none: if both number their "
                       "classes alike, give a classes file, or remove that one",
                       named->path, nameless->path);
    }
    return OM_OK;
}

static bool has_numbers(const om_source *source) {
    const int32_t *labels = om_source_labels(source);
    for (int64_t i = 0; labels && i < source->count; i++) {
        if (labels[i] != OM_NO_LABEL) {
            return true;
        }
    }
    return !labels && source->count > 0 && source->dataset->reader->recognizes;
}

static om_status gather_names(const om_dataset *dataset, om_strings *names) {
    const om_source *named = NULL;
    const om_source *numbered = NULL;
    for (int64_t i = 0; i < dataset->source_count; i++) {
        const om_source *source = &dataset->sources[i];
        for (int64_t j = 0; j < source->class_names.count; j++) {
            OM_TRY(om_strings_add(names, om_strings_at(&source->class_names, j)));
        }
        if (source->class_names.count > 0) {
            named = source;
        } else if (has_numbers(source)) {
            numbered = source;
        }
    }
    if (named && numbered) {
        return OM_FAIL(OM_ERROR_FORMAT, "%s has names for labels, but %s has numbers", named->path,
                       numbered->path);
    }
    om_strings_make_set(names);
    return OM_OK;
}

/* Numbers the names as the user's file does. Returns one that it lacks, or NULL. */
static const char *number_as_listed(numbering *self, const om_classes *listed) {
    for (int64_t i = 0; i < self->names.count; i++) {
        self->labels[i] = OM_NO_LABEL;
    }
    for (int32_t i = listed->count - 1; i >= 0; i--) {
        int64_t place = om_strings_find(&self->names, listed->items[i].name);
        if (place >= 0) {
            self->labels[place] = listed->items[i].label;
        }
    }
    for (int64_t i = 0; i < self->names.count; i++) {
        if (self->labels[i] == OM_NO_LABEL) {
            return om_strings_at(&self->names, i);
        }
    }
    return NULL;
}

/* Takes the names for numbers, if they all are. */
static bool number_as_named(numbering *self) {
    for (int64_t i = 0; i < self->names.count; i++) {
        const char *name = om_strings_at(&self->names, i);
        if (*name == '-' || strlen(name) > MAX_LABEL_DIGITS ||
            !om_name_as_number(name, &self->labels[i])) {
            return false;
        }
    }
    return true;
}

static om_status choose_labels(om_dataset *dataset, numbering *self) {
    const char *unlisted = NULL;
    if (dataset->renamed.count > 0) {
        unlisted = number_as_listed(self, &dataset->renamed);
        if (!unlisted) {
            return OM_OK;
        }
    }
    if (number_as_named(self)) {
        return OM_OK;
    }
    if (unlisted) {
        return OM_FAIL(OM_ERROR_FORMAT, "%s has the class \"%s\", which %s does not list",
                       dataset->info.name, unlisted, dataset->options.classes_file);
    }
    for (int64_t i = 0; i < self->names.count; i++) {
        self->labels[i] = (int32_t)i;
    }
    return OM_OK;
}

static void relabel(om_source *source, const numbering *self) {
    int32_t *labels = source->class_names.count ? om_source_labels(source) : NULL;
    int32_t place = OM_NO_LABEL;
    int32_t label = OM_NO_LABEL;
    for (int64_t i = 0; labels && i < source->count; i++) {
        if (labels[i] != OM_NO_LABEL && labels[i] != place) {
            place = labels[i];
            const char *name = om_strings_at(&source->class_names, place);
            label = self->labels[om_strings_find(&self->names, name)];
        }
        labels[i] = labels[i] == OM_NO_LABEL ? OM_NO_LABEL : label;
    }
    om_strings_free(&source->class_names);
}

static om_status number_names(om_dataset *dataset, numbering *self) {
    OM_TRY(gather_names(dataset, &self->names));
    if (!dataset->reader->recognizes && !dataset->options.classes_file) {
        OM_TRY(om_blame(om_check_spellings(&self->names), dataset->info.name));
    }
    self->labels = om_alloc((size_t)self->names.count, sizeof *self->labels);
    if (!self->labels) {
        return OM_ERROR_MEMORY;
    }
    OM_TRY(choose_labels(dataset, self));
    for (int64_t i = 0; i < self->names.count; i++) {
        om_byte_string name = om_as_bytes(om_strings_at(&self->names, i));
        OM_TRY(
            om_blame(om_classes_state(&dataset->stated, self->labels[i], name, om_as_bytes(NULL)),
                     dataset->info.name));
    }
    for (int64_t i = 0; i < dataset->source_count; i++) {
        relabel(&dataset->sources[i], self);
    }
    return OM_OK;
}

om_status om_number_classes(om_dataset *dataset) {
    OM_TRY(read_all_packed_names(dataset));
    if (dataset->options.classes_file) {
        OM_TRY(om_read_classes_file(dataset->options.classes_file, &dataset->renamed));
    }
    numbering self = {0};
    om_status status = number_names(dataset, &self);
    om_strings_free(&self.names);
    om_free(self.labels);
    return status;
}
