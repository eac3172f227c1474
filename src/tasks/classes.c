#include "tasks/classes.h"

#include "core/memory.h"
#include "core/names.h"
#include "tasks/class_index.h"

#include <stdio.h>
#include <stdlib.h>

typedef struct matching {
    const om_dataset_labels *data;
    const om_classifier *model;
    bool folders;
    int32_t *indices; /* The model's, for each of the data's classes; negative for none. */
    om_note *note;
} matching;

static bool has_numbers_for_names(const om_classifier *model) {
    int32_t number = 0;
    bool all = true;
    for (int32_t i = 0; all && i < model->classes; i++) {
        all = om_name_as_number(model->labels[i], &number);
    }
    return all;
}

static om_class_text sketch_classes(const om_classifier *model) {
    om_class_text sketch;
    char *const *labels = model->labels;
    (void)snprintf(sketch.text, sizeof sketch.text, "\"%.60s\"%s\"%.60s\"", labels[0],
                   model->classes > 2 ? " to " : " and ", labels[model->classes - 1]);
    return sketch;
}

static om_status refuse_unknown(const matching *self, const om_class *class) {
    int32_t number = 0;
    const char *fix = "rename it to one of them, or leave it out";
    if (has_numbers_for_names(self->model) && !om_class_number(class, &number)) {
        fix = "the model's have only numbers, so name them (--labels)";
    } else if (!self->folders) {
        fix = "if it is one of them, give the data's labels the model's names (--classes)";
    }
    return OM_FAIL(OM_ERROR_ARGUMENT, "the class \"%s\" is not among the model's %d (%s): %s",
                   om_class_title(class).text, self->model->classes,
                   sketch_classes(self->model).text, fix);
}

static om_status refuse_ambiguous(const matching *self, const om_class *class,
                                  om_class_match match) {
    char *const *ids = self->model->wordnet_ids;
    if (ids) {
        return OM_FAIL(OM_ERROR_ARGUMENT,
                       "the class \"%s\" may be the model's %s (%s) or its %s (%s): name it by "
                       "its WordNet id",
                       om_class_title(class).text, ids[match.index],
                       self->model->labels[match.index], ids[match.rival],
                       self->model->labels[match.rival]);
    }
    return OM_FAIL(OM_ERROR_ARGUMENT,
                   "the class \"%s\" may be the model's class %d or its class %d: give those "
                   "different names (--labels)",
                   om_class_title(class).text, match.index, match.rival);
}

static om_status match_names(matching *self, const om_class_index *index) {
    for (int32_t i = 0; i < self->data->class_count; i++) {
        const om_class *class = &self->data->classes[i];
        om_class_match match;
        OM_TRY(om_class_index_find(index, class, &match));
        self->indices[i] = match.rival < 0 ? match.index : -1;
        if (class->samples == 0) {
            continue;
        }
        if (self->indices[i] < 0) {
            return match.index < 0 ? refuse_unknown(self, class)
                                   : refuse_ambiguous(self, class, match);
        }
        if (match.likeness == OM_SIMILAR_NAME && !self->note->text[0]) {
            (void)snprintf(self->note->text, sizeof self->note->text,
                           "classes are matched by similar names: \"%s\" is the model's \"%.200s\"",
                           om_class_title(class).text, self->model->labels[match.index]);
        }
    }
    return OM_OK;
}

/* Whether numbers are all that the data offers to go by. */
static bool find_range(const matching *self, int32_t *least, int32_t *most) {
    *least = INT32_MAX;
    *most = INT32_MIN;
    for (int32_t i = 0; i < self->data->class_count; i++) {
        const om_class *class = &self->data->classes[i];
        int32_t number = 0;
        if (om_class_number(class, &number) &&
            !(self->model->wordnet_ids && om_class_wordnet_id(class).text[0])) {
            *least = number < *least ? number : *least;
            *most = number > *most ? number : *most;
        } else if (class->samples > 0) {
            return false;
        }
    }
    return *least <= *most;
}

/* Lists and records count from 0, by every loader's custom. Folders have no such custom. */
static om_status find_first_number(const matching *self, int32_t least, int32_t most,
                                   int32_t *first) {
    int32_t classes = self->model->classes;
    *first = least > 0 && most == classes;
    if (least < 0 || most - *first >= classes) {
        return OM_FAIL(OM_ERROR_ARGUMENT,
                       "its labels run from %d to %d, but the model has %d classes (%s): %s", least,
                       most, classes, sketch_classes(self->model).text,
                       self->folders ? "name the folders as those are named"
                                     : "name the labels (--classes) as those are named");
    }
    if (least > 0 && most < classes && self->folders) {
        return OM_FAIL(OM_ERROR_ARGUMENT,
                       "its folders run from %d to %d, so the model's first class may be 0 or 1: "
                       "add an empty folder, named 0 if they count from 0, or %d if from 1",
                       least, most, classes);
    }
    if (least > 0 && most < classes && self->data->may_count_from_one) {
        return OM_FAIL(OM_ERROR_ARGUMENT,
                       "its labels run from %d to %d, and records in ImageNet's layout may count "
                       "from 1 or from 0: name the labels (--classes), with a spare first line if "
                       "they count from 1",
                       least, most);
    }
    return OM_OK;
}

static om_status match_positions(matching *self, int32_t least, int32_t most) {
    int32_t first = 0;
    OM_TRY(find_first_number(self, least, most, &first));
    for (int32_t i = 0; i < self->data->class_count; i++) {
        int32_t number = 0;
        self->indices[i] = om_class_number(&self->data->classes[i], &number) ? number - first : -1;
    }
    (void)snprintf(self->note->text, sizeof self->note->text,
                   "labels are only numbers, so they are taken in the model's order, from %d for "
                   "\"%.200s\"",
                   first, self->model->labels[0]);
    return OM_OK;
}

static om_status check_distinct(const matching *self) {
    const om_class **claims = om_alloc((size_t)self->model->classes, sizeof(om_class *));
    om_status status = claims ? OM_OK : OM_ERROR_MEMORY;
    for (int32_t i = 0; status == OM_OK && i < self->data->class_count; i++) {
        const om_class *class = &self->data->classes[i];
        int32_t index = self->indices[i];
        if (class->samples > 0 && claims[index]) {
            status = OM_FAIL(OM_ERROR_ARGUMENT,
                             "the classes \"%s\" and \"%s\" are both the model's \"%.200s\": merge "
                             "them, or rename one",
                             om_class_title(claims[index]).text, om_class_title(class).text,
                             self->model->labels[index]);
        } else if (class->samples > 0) {
            claims[index] = class;
        }
    }
    om_free(claims);
    return status;
}

om_status om_classes_match(om_dataset *dataset, const om_classifier *model, int32_t *indices,
                           om_note *note) {
    matching self = {.model = model, .note = note};
    self.folders = strcmp(om_dataset_describe(dataset)->format, "folder") == 0;
    self.indices = indices;
    note->text[0] = '\0';
    OM_TRY(om_dataset_find_labels(dataset, &self.data));

    om_class_index index;
    om_status status =
        om_class_index_make(model->classes, model->labels, model->wordnet_ids, &index);
    if (status == OM_OK) {
        status = match_names(&self, &index);
    }
    om_class_index_free(&index);
    int32_t least = 0;
    int32_t most = 0;
    note->by_position = status == OM_ERROR_ARGUMENT && !has_numbers_for_names(model) &&
                        find_range(&self, &least, &most);
    if (note->by_position) {
        status = match_positions(&self, least, most);
    }
    return status == OM_OK ? check_distinct(&self) : status;
}

static int by_label(const void *label, const void *class) {
    int32_t a = *(const int32_t *)label;
    int32_t b = ((const om_class *)class)->label;
    return (a > b) - (a < b);
}

int32_t om_class_position(const om_dataset_labels *labels, int32_t label) {
    const om_class *class =
        bsearch(&label, labels->classes, (size_t)labels->class_count, sizeof *class, by_label);
    return class ? (int32_t)(class - labels->classes) : -1;
}

om_status om_dataset_relabel(om_dataset *dataset, const int32_t *indices, om_dataset **relabelled) {
    const om_dataset_labels *own = NULL;
    OM_TRY(om_dataset_find_labels(dataset, &own));
    int64_t total = om_dataset_describe(dataset)->samples;
    int64_t *samples = om_alloc((size_t)total, sizeof *samples);
    int32_t *labels = om_alloc((size_t)total, sizeof *labels);
    om_status status = samples && labels ? OM_OK : OM_ERROR_MEMORY;
    int64_t count = 0;
    for (int64_t i = 0; status == OM_OK && i < total; i++) {
        int32_t position = om_class_position(own, own->of_sample[i]);
        if (position >= 0) {
            samples[count] = i;
            labels[count++] = indices[position];
        }
    }
    if (status == OM_OK) {
        status = om_dataset_select(dataset, count, samples, labels, relabelled);
    }
    om_free(labels);
    om_free(samples);
    return status;
}

om_status om_dataset_for_model(om_dataset *dataset, const om_classifier *model,
                               om_dataset **relabelled, om_note *note) {
    const char *name = om_dataset_describe(dataset)->name;
    const om_dataset_labels *labels = NULL;
    OM_TRY(om_dataset_find_labels(dataset, &labels));
    int32_t *indices = om_alloc((size_t)labels->class_count, sizeof *indices);
    om_note assumed = {0};
    om_status status = indices ? om_blame(om_classes_match(dataset, model, indices, &assumed), name)
                               : OM_ERROR_MEMORY;
    if (status == OM_OK) {
        status = om_dataset_relabel(dataset, indices, relabelled);
    }
    if (note) {
        *note = assumed;
    }
    om_free(indices);
    return status;
}
