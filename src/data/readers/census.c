/* Finds every sample's label, and counts and names the classes. */
#include "core/error.h"
#include "core/memory.h"
#include "data/readers/handle.h"
#include "data/readers/sweep.h"

#include <stdlib.h>
#include <string.h>

typedef struct counting {
    om_dataset *dataset;
    om_census *census;
    om_classes in_records; /* As the records themselves name them. */
    bool imagenet_layout;
} counting;

static om_status take_label(const om_swept *swept, void *user) {
    counting *self = user;
    const om_contents *contents = swept->sample.contents;
    int32_t label = swept->sample.label;
    self->census->of_sample[swept->index] = label;
    int64_t within = swept->index;
    /* Whoever edits the names in a .classes file means them to replace the records'. */
    if (label < 0 || self->dataset->labels ||
        om_find_source(self->dataset, &within)->has_packed_classes) {
        return OM_OK;
    }
    self->imagenet_layout |= contents->imagenet_layout;
    if (contents->class_name.length + contents->wordnet_id.length == 0) {
        return OM_OK;
    }
    om_status status =
        om_classes_state(&self->in_records, label, contents->class_name, contents->wordnet_id);
    if (status == OM_ERROR_FORMAT && self->dataset->whole->renamed.count > 0) {
        return OM_OK;
    }
    if (status == OM_ERROR_FORMAT) {
        om_set_error("%s: if those are one class, give a classes file", om_last_error());
    }
    return om_blame_sample(status, self->dataset, swept->index);
}

/* Reads only the records whose labels opening did not find, unless told to decode. */
static om_status find_labels(counting *self, bool decode) {
    om_dataset *dataset = self->dataset;
    bool in_records = dataset->whole->reader->recognizes && !dataset->labels;
    om_bytes unknown = {0};
    om_status status = OM_OK;
    for (int64_t i = 0; status == OM_OK && i < dataset->info.samples; i++) {
        self->census->of_sample[i] = om_known_label(dataset, i);
        if (!decode && in_records && self->census->of_sample[i] == OM_NO_LABEL) {
            status = om_bytes_append(&unknown, &i, sizeof i);
        }
    }
    om_sweep sweep = {
        .activity = decode ? "Checking" : "Reading labels",
        .depth = decode ? OM_SWEEP_IMAGES : OM_SWEEP_LABELS,
        .count = decode ? dataset->info.samples : (int64_t)(unknown.length / sizeof(int64_t)),
        .indices = (const int64_t *)unknown.bytes,
        .take = take_label,
        .user = self,
    };
    status = status == OM_OK ? om_run_sweep(dataset, &sweep) : status;
    om_bytes_free(&unknown);
    return status;
}

static int compare_labels(const void *a, const void *b) {
    int32_t first = *(const int32_t *)a;
    int32_t second = *(const int32_t *)b;
    return (first > second) - (first < second);
}

static om_status count_classes(const om_dataset *dataset, bool decoded, om_census *census) {
    /* Labels that a selection was given stand, whatever earlier passes over its whole skipped. */
    bool keeps_labels = dataset->labels && !decoded;
    /* Sorted, so that each new class goes at the end. */
    int32_t *sorted = om_alloc((size_t)dataset->info.samples, sizeof *sorted);
    if (!sorted) {
        return OM_ERROR_MEMORY;
    }
    size_t count = 0;
    for (int64_t i = 0; i < dataset->info.samples; i++) {
        bool bad = !keeps_labels && om_is_skipped(dataset, i);
        if (bad || census->of_sample[i] < 0) {
            census->of_sample[i] = OM_NO_LABEL;
            census->inspection.bad += bad;
            census->inspection.unlabelled += !bad;
        } else {
            sorted[count++] = census->of_sample[i];
        }
    }
    qsort(sorted, count, sizeof *sorted, compare_labels);
    om_status status = OM_OK;
    for (size_t i = 0; status == OM_OK && i < count; i++) {
        om_class *found = NULL;
        status = om_classes_add(&census->classes, sorted[i], &found);
        if (status == OM_OK) {
            found->samples++;
        }
    }
    om_free(sorted);
    return status;
}

/* A text that all classes share, such as "unknown", names none of them. */
static void drop_placeholders(om_classes *classes) {
    bool same = classes->count > 1;
    for (int32_t i = 0; same && i < classes->count; i++) {
        const om_class *each = &classes->items[i];
        same = each->name && !each->wordnet_id && strcmp(each->name, classes->items[0].name) == 0;
    }
    if (same) {
        om_classes_free(classes);
    }
}

static om_status check_all_stated(const om_dataset *whole, const om_classes *found) {
    bool all_packed = true;
    for (int64_t i = 0; i < whole->source_count; i++) {
        all_packed &= whole->sources[i].has_packed_classes;
    }
    for (int32_t i = 0; all_packed && i < found->count; i++) {
        if (!om_classes_find(&whole->stated, found->items[i].label)) {
            return OM_FAIL(OM_ERROR_FORMAT,
                           "a sample has label %d, which the .classes file beside the records "
                           "lacks: if that file belongs to other data, remove it",
                           found->items[i].label);
        }
    }
    return OM_OK;
}

static om_status check_renaming(const om_dataset *whole, const om_class *each,
                                const om_strings *new_names) {
    const om_classes *renamed = &whole->renamed;
    const om_class *wanted = om_classes_find(renamed, each->label);
    if (!wanted) {
        return OM_FAIL(OM_ERROR_FORMAT,
                       "it has label %d, but %s names labels %d to %d: if they do not count from "
                       "0, start each line with its label and a tab",
                       each->label, whole->options.classes_file, renamed->items[0].label,
                       renamed->items[renamed->count - 1].label);
    }
    if (each->name && strcmp(each->name, wanted->name) != 0 &&
        om_strings_find(new_names, each->name) >= 0) {
        return OM_FAIL(OM_ERROR_FORMAT, "it has \"%s\" as label %d, which is \"%s\" in %s",
                       each->name, each->label, wanted->name, whole->options.classes_file);
    }
    return OM_OK;
}

static om_status rename_classes(const om_dataset *whole, om_classes *classes) {
    om_strings new_names = {0};
    om_status status = OM_OK;
    for (int32_t i = 0; status == OM_OK && i < whole->renamed.count; i++) {
        status = om_strings_add(&new_names, whole->renamed.items[i].name);
    }
    om_strings_sort(&new_names, 0);
    for (int32_t i = 0; status == OM_OK && i < classes->count; i++) {
        om_class *each = &classes->items[i];
        status = check_renaming(whole, each, &new_names);
        om_free((char *)each->name);
        each->name = NULL;
    }
    om_strings_free(&new_names);
    return status == OM_OK ? om_classes_merge(classes, &whole->renamed) : status;
}

static om_status name_classes(counting *self) {
    const om_dataset *whole = self->dataset->whole;
    om_classes *classes = &self->census->classes;
    OM_TRY(check_all_stated(whole, classes));
    OM_TRY(om_classes_merge(classes, &whole->stated));
    drop_placeholders(&self->in_records);
    OM_TRY(om_classes_merge(classes, &self->in_records));
    bool doubtful =
        self->imagenet_layout || whole->stated_from_one || whole->reader == &om_folder_reader;
    self->census->labels.may_count_from_one = doubtful && !om_classes_find(classes, 0);
    return whole->renamed.count ? rename_classes(whole, classes) : OM_OK;
}

static om_status fill_census(counting *self, bool decode) {
    om_dataset *dataset = self->dataset;
    om_census *census = self->census;
    census->of_sample = om_alloc((size_t)dataset->info.samples, sizeof *census->of_sample);
    if (!census->of_sample) {
        return OM_ERROR_MEMORY;
    }
    OM_TRY(find_labels(self, decode));
    OM_TRY(count_classes(dataset, decode, census));
    OM_TRY(dataset->labels ? OM_OK : om_blame(name_classes(self), dataset->info.name));
    census->labels.of_sample = census->of_sample;
    census->labels.classes = census->classes.items;
    census->labels.class_count = census->inspection.classes = census->classes.count;
    return OM_OK;
}

static om_status make_once(om_dataset *dataset, bool decode, om_census **census) {
    if (*census) {
        return OM_OK;
    }
    counting self = {.dataset = dataset, .census = om_alloc(1, sizeof(om_census))};
    om_status status = self.census ? fill_census(&self, decode) : OM_ERROR_MEMORY;
    om_classes_free(&self.in_records);
    if (status == OM_OK) {
        *census = self.census;
    } else {
        om_census_free(self.census);
    }
    return status;
}

void om_census_free(om_census *census) {
    if (census) {
        om_classes_free(&census->classes);
        om_free(census->of_sample);
        om_free(census);
    }
}

om_status om_take_census(om_dataset *dataset, const om_census **census) {
    om_status status = make_once(dataset, false, &dataset->census);
    *census = dataset->census;
    return status;
}

static om_status explain_no_class(const om_dataset *dataset, int64_t index, om_sample *sample) {
    OM_TRY(om_read_contents(dataset, index, sample));
    const om_reader *reader = dataset->whole->reader;
    const om_bytes *numbers = &sample->contents->numbers;
    int64_t within = index;
    if (numbers->length > sizeof(float)) {
        om_set_error("it has %zu labels, not one class", numbers->length / sizeof(float));
    } else if (numbers->length > 0) {
        om_set_error("its label, %g, is not a class: those are whole numbers from 0 up",
                     *(const float *)numbers->bytes);
    } else if (reader->explain_no_label) {
        reader->explain_no_label(om_find_source(dataset, &within), sample->contents);
    } else {
        om_set_error("it has no label");
    }
    return om_blame_sample(OM_ERROR_FORMAT, dataset, index);
}

/* Among samples that have classes, one that has none is a bad sample. */
static om_status refuse_unlabelled(om_dataset *dataset, const om_census *census) {
    const om_inspection *counts = &census->inspection;
    bool any_class = counts->bad + counts->unlabelled < dataset->info.samples;
    om_sample sample = {0};
    om_status status = OM_OK;
    for (int64_t i = 0; status == OM_OK && i < dataset->info.samples; i++) {
        if (census->of_sample[i] == OM_NO_LABEL && !om_is_skipped(dataset, i)) {
            status = explain_no_class(dataset, i, &sample);
            if (any_class && om_dataset_skips(dataset, i, status, om_last_error())) {
                status = OM_OK;
            }
        }
    }
    om_sample_free(&sample);
    if (status == OM_OK && !any_class) {
        return OM_FAIL(OM_ERROR_FORMAT, "%s: every sample is bad", dataset->info.name);
    }
    return status;
}

om_status om_dataset_find_labels(om_dataset *dataset, const om_dataset_labels **labels) {
    *labels = NULL;
    const om_census *census = NULL;
    OM_TRY(om_take_census(dataset, &census));
    OM_TRY(refuse_unlabelled(dataset, census));
    *labels = &census->labels;
    return OM_OK;
}

om_status om_dataset_inspect(om_dataset *dataset, const om_inspection **inspection) {
    if (!dataset || !inspection) {
        return OM_FAIL(OM_ERROR_ARGUMENT, "om_dataset_inspect: an argument is NULL");
    }
    *inspection = NULL;
    OM_TRY(make_once(dataset, true, &dataset->inspection));
    *inspection = &dataset->inspection->inspection;
    return OM_OK;
}

const om_class *om_inspection_class(const om_inspection *inspection, int32_t index) {
    const om_census *census = (const om_census *)inspection;
    return census && index >= 0 && index < census->classes.count ? &census->classes.items[index]
                                                                 : NULL;
}
