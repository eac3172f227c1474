#include "data/readers/numbering.h"

#include "core/error.h"
#include "core/memory.h"
#include "core/path.h"
#include "data/readers/class_files.h"
#include "data/readers/handle.h"

#include <stdlib.h>
#include <string.h>

enum { MAX_LABEL_DIGITS = 6 };

typedef struct numbering {
    om_strings names; /* Of all sources, as a set. */
    int32_t *labels;  /* One for each name. */
} numbering;

static om_status read_packed_names(om_dataset *dataset) {
    for (int64_t i = 0; dataset->reader->recognizes && i < dataset->source_count; i++) {
        om_path path;
        OM_TRY(om_path_format(&path, "%s" OM_PACKED_CLASSES_SUFFIX, dataset->sources[i].path));
        if (om_path_exists(&path)) {
            OM_TRY(om_read_packed_classes(path.text, &dataset->stated, &dataset->stated_from_one));
            dataset->sources[i].has_packed_classes = true;
        }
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
        size_t digits = strspn(name, "0123456789");
        if (digits == 0 || name[digits] || digits > MAX_LABEL_DIGITS) {
            return false;
        }
        self->labels[i] = (int32_t)strtol(name, NULL, 10);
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
    OM_TRY(read_packed_names(dataset));
    if (dataset->options.classes_file) {
        OM_TRY(om_read_classes_file(dataset->options.classes_file, &dataset->renamed));
    }
    numbering self = {0};
    om_status status = number_names(dataset, &self);
    om_strings_free(&self.names);
    om_free(self.labels);
    return status;
}
