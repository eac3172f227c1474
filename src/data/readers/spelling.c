#include "data/readers/spelling.h"

#include "core/error.h"
#include "core/text.h"

#include <string.h>
#include <utf8proc.h>

bool om_respell(const char *text, om_spelling form, om_path *respelt) {
    static const utf8proc_option_t forms[] = {
        [OM_COMPOSED] = UTF8PROC_COMPOSE,
        [OM_DECOMPOSED] = UTF8PROC_DECOMPOSE,
        [OM_FOLDED] = UTF8PROC_COMPOSE | UTF8PROC_COMPAT | UTF8PROC_CASEFOLD,
    };
    int32_t characters[PATH_MAX];
    utf8proc_ssize_t count = utf8proc_decompose(
        (const uint8_t *)text, (utf8proc_ssize_t)strlen(text), characters, PATH_MAX, forms[form]);
    return count >= 0 && count < PATH_MAX &&
           utf8proc_reencode(characters, count, forms[form]) >= 0 &&
           om_path_format(respelt, "%s", (char *)characters) == OM_OK;
}

static bool is_one_character(const char *text) {
    int32_t character = 0;
    utf8proc_ssize_t length = utf8proc_iterate((const uint8_t *)text, -1, &character);
    return length > 0 && !text[length];
}

static om_status find_twins(const om_strings *labels, om_strings *distinct, om_strings *folded) {
    for (int64_t i = 0; i < labels->count; i++) {
        OM_TRY(om_strings_add(distinct, om_strings_at(labels, i)));
    }
    om_strings_make_set(distinct);
    for (int64_t i = 0; i < distinct->count; i++) {
        const char *label = om_strings_at(distinct, i);
        om_path name;
        /* "A" and "a" are two classes of letters. */
        if (!is_one_character(label) && om_respell(label, OM_FOLDED, &name)) {
            size_t length = strlen(name.text) - om_ends_with(name.text, ".");
            OM_TRY(om_strings_add_part(folded, name.text, length));
        }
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

om_status om_check_spellings(const om_strings *labels) {
    om_strings distinct = {0};
    om_strings folded = {0};
    om_status status = find_twins(labels, &distinct, &folded);
    om_strings_free(&distinct);
    om_strings_free(&folded);
    return status;
}
