#include "data/readers/spelling.h"

#include "core/error.h"
#include "core/memory.h"
#include "core/names.h"
#include "core/text.h"

#include <string.h>
#include <utf8proc.h>

static bool is_one_character(const char *text) {
    int32_t character = 0;
    utf8proc_ssize_t length = utf8proc_iterate((const uint8_t *)text, -1, &character);
    return length > 0 && !text[length];
}

static om_status add_folded(om_strings *folded, const char *name) {
    char *text = NULL;
    /* "A" and "a" are two classes of letters. */
    OM_TRY(om_respell(name, strlen(name), is_one_character(name) ? OM_COMPOSED : OM_FOLDED, &text));
    const char *trimmed = om_text_trim(text);
    size_t length = strlen(trimmed);
    om_status status =
        om_strings_add_part(folded, trimmed, length - (length > 1 && om_ends_with(trimmed, ".")));
    om_free(text);
    return status;
}

static om_status find_twins(const om_strings *names, om_strings *folded) {
    for (int64_t i = 0; i < names->count; i++) {
        const char *name = om_strings_at(names, i);
        OM_TRY(om_is_utf8(name) ? add_folded(folded, name) : OM_OK);
    }
    om_strings_sort(folded, 0);
    for (int64_t i = 1; i < folded->count; i++) {
        if (strcmp(om_strings_at(folded, i - 1), om_strings_at(folded, i)) == 0) {
            return OM_FAIL(OM_ERROR_FORMAT,
                           "the label \"%s\" is spelt in two ways: if those are two classes, list "
                           "all in a classes file",
                           om_strings_at(folded, i));
        }
    }
    return OM_OK;
}

om_status om_check_spellings(const om_strings *names) {
    om_strings folded = {0};
    om_status status = find_twins(names, &folded);
    om_strings_free(&folded);
    return status;
}
