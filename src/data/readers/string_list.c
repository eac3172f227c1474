#include "data/readers/string_list.h"

#include "core/error.h"

#include <stdlib.h>
#include <string.h>

static size_t *starts(const om_strings *list) {
    return (size_t *)list->starts.bytes;
}

om_status om_strings_add(om_strings *list, const char *text) {
    return om_strings_add_part(list, text, strlen(text));
}

om_status om_strings_add_part(om_strings *list, const char *text, size_t length) {
    size_t start = list->text.length;
    OM_TRY(om_bytes_append(&list->text, text, length));
    OM_TRY(om_bytes_append(&list->text, "", 1));
    OM_TRY(om_bytes_append(&list->starts, &start, sizeof start));
    list->count++;
    return OM_OK;
}

const char *om_strings_at(const om_strings *list, int64_t index) {
    return (const char *)list->text.bytes + starts(list)[index];
}

static int compare(const void *a, const void *b, void *text) {
    return strcmp((char *)text + *(const size_t *)a, (char *)text + *(const size_t *)b);
}

void om_strings_sort(om_strings *list, int64_t first) {
    if (first < list->count) {
        qsort_r(starts(list) + first, (size_t)(list->count - first), sizeof(size_t), compare,
                list->text.bytes);
    }
}

int64_t om_strings_find(const om_strings *list, const char *text) {
    for (int64_t low = 0, high = list->count; low < high;) {
        int64_t middle = low + (high - low) / 2;
        int order = strcmp(text, om_strings_at(list, middle));
        if (order == 0) {
            return middle;
        }
        low = order > 0 ? middle + 1 : low;
        high = order > 0 ? high : middle;
    }
    return -1;
}

void om_strings_make_set(om_strings *list) {
    om_strings_sort(list, 0);
    int64_t kept = 0;
    for (int64_t i = 0; i < list->count; i++) {
        if (kept == 0 || strcmp(om_strings_at(list, i), om_strings_at(list, kept - 1)) != 0) {
            starts(list)[kept++] = starts(list)[i];
        }
    }
    list->count = kept;
    list->starts.length = (size_t)kept * sizeof(size_t);
}

void om_strings_free(om_strings *list) {
    om_bytes_free(&list->text);
    om_bytes_free(&list->starts);
    list->count = 0;
}
