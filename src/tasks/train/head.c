#include "tasks/train/head.h"

#include "core/memory.h"
#include "core/names.h"
#include "formats/imagenet.h"
#include "formats/weights.h"
#include "tasks/class_index.h"

#include <limits.h>
#include <stdlib.h>

static om_status check_classes(const om_dataset_labels *labels) {
    int32_t filled = 0;
    for (int32_t i = 0; i < labels->class_count; i++) {
        const om_class *class = &labels->classes[i];
        filled += class->samples > 0;
        if (class->name && !om_is_utf8(class->name)) {
            return OM_FAIL(OM_ERROR_FORMAT, "the class name \"%.200s\" is not UTF-8: rename it",
                           class->name);
        }
    }
    if (filled < 2) {
        return OM_FAIL(OM_ERROR_ARGUMENT,
                       "%s class has samples, and training needs two or more to tell apart",
                       filled ? "only one" : "no");
    }
    return labels->class_count <= OM_MAX_CLASSES
               ? OM_OK
               : OM_FAIL(OM_ERROR_LIMIT, "%d classes is past the limit of %d", labels->class_count,
                         OM_MAX_CLASSES);
}

/* Equal counts of numbers and of names prove nothing, except in ImageNet's own records.
 * labels lacks the class at own among the data's. */
static om_status has_same_classes(const om_classifier *model, om_dataset *dataset,
                                  const om_dataset_labels *labels, int32_t own, int32_t *indices,
                                  om_note *note, bool *same) {
    *same = false;
    if (labels->class_count != model->classes) {
        return OM_OK;
    }
    om_status status = om_classes_match(dataset, model, indices, note);
    bool imagenet =
        labels->may_count_from_one && model->classes == OM_IMAGENET_CLASSES && model->wordnet_ids;
    *same = status == OM_OK && (imagenet || !note->by_position);
    for (int32_t i = 0; *same && i < labels->class_count; i++) {
        *same = indices[i + (i >= own)] >= 0;
    }
    return status == OM_ERROR_ARGUMENT ? OM_OK : status;
}

/* A class that has only its id gets ImageNet's words for it. */
static char *label_for(const om_class *class, bool keeps_ids) {
    om_class_text id = om_class_wordnet_id(class);
    if (keeps_ids && (!class->name || strcmp(class->name, id.text) == 0)) {
        for (om_imagenet_class known = {0}; om_imagenet_next(&known);) {
            if (strcmp(known.wordnet_id, id.text) == 0) {
                return om_string_copy(known.names);
            }
        }
        return om_string_copy(id.text);
    }
    return class->name ? om_string_copy(class->name) : om_string_format("%d", class->label);
}

static om_status name_classes(const om_class *classes, om_classifier *head) {
    bool keeps_ids = true;
    for (int32_t i = 0; i < head->classes; i++) {
        keeps_ids = keeps_ids && om_class_wordnet_id(&classes[i]).text[0];
    }
    head->labels = om_alloc((size_t)head->classes, sizeof *head->labels);
    head->wordnet_ids = keeps_ids ? om_alloc((size_t)head->classes, sizeof(char *)) : NULL;
    bool made = head->labels && (head->wordnet_ids || !keeps_ids);
    for (int32_t i = 0; made && i < head->classes; i++) {
        head->labels[i] = label_for(&classes[i], keeps_ids);
        if (keeps_ids) {
            head->wordnet_ids[i] = om_string_copy(om_class_wordnet_id(&classes[i]).text);
        }
        made = head->labels[i] && (!keeps_ids || head->wordnet_ids[i]);
    }
    return made ? OM_OK : OM_ERROR_MEMORY;
}

/* Other data is matched by these names later, so each must lead to its own class. */
static om_status check_names(const om_class *classes, const om_classifier *head) {
    om_class_index index;
    om_status status = om_class_index_make(head->classes, head->labels, head->wordnet_ids, &index);
    for (int32_t i = 0; status == OM_OK && i < head->classes; i++) {
        om_class_match match;
        status = om_class_index_find(&index, &classes[i], &match);
        int32_t twin = match.index == i ? match.rival : match.index;
        if (status == OM_OK && twin >= 0) {
            status = OM_FAIL(OM_ERROR_ARGUMENT,
                             "the classes \"%s\" and \"%s\" have the same name or WordNet id, if "
                             "not the same bytes: merge them, or rename one",
                             om_class_title(&classes[i]).text, om_class_title(&classes[twin]).text);
        }
    }
    om_class_index_free(&index);
    return status;
}

static om_status replace_head(om_model *model, const om_dataset_labels *labels) {
    om_classifier head = {.classes = labels->class_count};
    om_status status = name_classes(labels->classes, &head);
    if (status == OM_OK) {
        status = check_names(labels->classes, &head);
    }
    if (status != OM_OK) {
        om_classifier_free(&head);
        return status;
    }
    return om_model_replace_head(model, head.classes, head.labels, head.wordnet_ids);
}

static bool is_own_folder(const om_dataset *dataset, const om_class *class, const char *folder) {
    char path[PATH_MAX];
    return class->samples == 0 && class->name &&
           strcmp(om_dataset_describe(dataset)->format, "folder") == 0 && realpath(folder, path) &&
           strcmp(strrchr(path, '/') + 1, class->name) == 0;
}

/* classes and indices have room for each of the data's classes. */
static om_status choose_head(om_model *model, om_dataset *dataset, const om_dataset_labels *all,
                             const char *folder, om_class *classes, int32_t *indices,
                             om_note *note) {
    om_dataset_labels wanted = {.classes = classes, .may_count_from_one = all->may_count_from_one};
    int32_t own = all->class_count;
    for (int32_t i = 0; i < all->class_count; i++) {
        if (is_own_folder(dataset, &all->classes[i], folder)) {
            own = i;
        } else {
            classes[wanted.class_count++] = all->classes[i];
        }
    }
    OM_TRY(check_classes(&wanted));
    bool same = false;
    OM_TRY(has_same_classes(&model->classifier, dataset, &wanted, own, indices, note, &same));
    if (same) {
        return OM_OK;
    }
    for (int32_t i = 0; i < all->class_count; i++) {
        indices[i] = i - (i > own);
    }
    *note = (om_note){0};
    return replace_head(model, &wanted);
}

om_status om_fit_head(om_model *model, om_dataset *dataset, const char *folder,
                      om_dataset **relabelled, om_note *note) {
    const om_dataset_labels *labels = NULL;
    OM_TRY(om_dataset_find_labels(dataset, &labels));
    int32_t *indices = om_alloc((size_t)labels->class_count, sizeof *indices);
    om_class *classes = om_alloc((size_t)labels->class_count, sizeof *classes);
    om_status status = OM_ERROR_MEMORY;
    if (indices && classes) {
        status = om_blame(choose_head(model, dataset, labels, folder, classes, indices, note),
                          om_dataset_describe(dataset)->name);
    }
    if (status == OM_OK) {
        status = om_dataset_relabel(dataset, indices, relabelled);
    }
    om_free(classes);
    om_free(indices);
    return status;
}
