/* Listing cases. */
#include "core/error.h"
#include "core/memory.h"
#include "core/path.h"
#include "tasks/verify/built_in/cases.h"
#include "tasks/verify/folder.h"

#include <dirent.h>
#include <stdlib.h>
#include <string.h>

struct om_verify_suite {
    om_verify_case *cases;
    int count;
};

/* Takes over name, which may be NULL for want of memory. */
static om_status add(om_verify_suite *suite, om_case_kind kind, char *name, const char *source) {
    om_verify_case *cases = name ? om_with_room(suite->cases, suite->count, sizeof *cases) : NULL;
    if (!cases) {
        om_free(name);
        return OM_ERROR_MEMORY;
    }
    suite->cases = cases;
    char *copy = source ? om_string_copy(source) : NULL;
    cases[suite->count++] = (om_verify_case){name, copy, kind, false};
    return source && !copy ? OM_ERROR_MEMORY : OM_OK;
}

static om_status add_built_in(om_verify_suite *suite) {
    for (const om_case_family *family = om_case_families; family->name; family++) {
        for (const om_built_in *each = family->cases; each->name; each++) {
            OM_TRY(add(suite, OM_CASE_BUILT_IN, om_string_format("%s/%s", family->name, each->name),
                       NULL));
            suite->cases[suite->count - 1].nightly = each->nightly;
        }
    }
    return OM_OK;
}

/* A file or a folder goes by its own name, wherever it is; a hub id by the whole of it. */
static char *name_of(const char *source) {
    om_path path;
    if (om_path_format(&path, "%s", source) != OM_OK || !om_path_exists(&path)) {
        return om_string_copy(source);
    }
    for (size_t end = strlen(path.text); end > 1 && path.text[end - 1] == '/'; end--) {
        path.text[end - 1] = '\0';
    }
    const char *name = om_base_name(path.text);
    om_path real;
    if (name[strspn(name, ".")] == '\0' && realpath(source, real.text)) {
        name = om_base_name(real.text);
    }
    return om_string_copy(name);
}

static int is_visible(const struct dirent *entry) {
    return entry->d_name[0] != '.';
}

/* alphasort would follow the locale. */
static int by_bytes(const struct dirent **a, const struct dirent **b) {
    return strcmp((*a)->d_name, (*b)->d_name);
}

static bool has_cases(const char *parent, struct dirent *const *entries, int count) {
    bool found = false;
    for (int i = 0; i < count && !found; i++) {
        om_path path;
        found = om_path_join(&path, parent, entries[i]->d_name) == OM_OK &&
                om_is_case_folder(path.text);
    }
    return found;
}

/* Among cases, a model without data is one that fails. */
static om_status add_if_case(om_verify_suite *suite, const char *parent, const char *name) {
    om_path path;
    OM_TRY(om_path_join(&path, parent, name));
    return om_is_case_folder(path.text) || om_has_case_model(path.text)
               ? add(suite, OM_CASE_FOLDER, om_string_copy(name), path.text)
               : OM_OK;
}

static om_status add_source(om_verify_suite *suite, const char *source) {
    if (om_is_case_folder(source)) {
        return add(suite, OM_CASE_FOLDER, name_of(source), source);
    }
    struct dirent **entries = NULL;
    int count = scandir(source, &entries, is_visible, by_bytes);
    bool are_cases = has_cases(source, entries, count);
    om_status status = OM_OK;
    for (int i = 0; i < count; i++) {
        status =
            status == OM_OK && are_cases ? add_if_case(suite, source, entries[i]->d_name) : status;
        free(entries[i]);
    }
    free(entries);
    return status == OM_OK && !suite->count ? add(suite, OM_CASE_MODEL, name_of(source), source)
                                            : status;
}

om_status om_verify_list(const char *source, om_verify_suite **suite) {
    if (!suite) {
        return OM_FAIL(OM_ERROR_ARGUMENT, "om_verify_list: suite is NULL");
    }
    *suite = om_alloc(1, sizeof **suite);
    om_status status = !*suite  ? OM_ERROR_MEMORY
                       : source ? add_source(*suite, source)
                                : add_built_in(*suite);
    if (status != OM_OK) {
        om_verify_suite_destroy(*suite);
        *suite = NULL;
    }
    return status;
}

void om_verify_suite_destroy(om_verify_suite *suite) {
    if (suite) {
        for (int i = 0; i < suite->count; i++) {
            om_free((char *)suite->cases[i].name);
            om_free((char *)suite->cases[i].source);
        }
        om_free(suite->cases);
        om_free(suite);
    }
}

const om_verify_case *om_verify_case_at(const om_verify_suite *suite, int32_t index) {
    return suite && index >= 0 && index < suite->count ? &suite->cases[index] : NULL;
}
