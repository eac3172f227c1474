#include "core/names.h"

#include "core/error.h"
#include "core/memory.h"

#include <stdlib.h>
#include <string.h>
#include <utf8proc.h>

static const char digits[] = "0123456789";

bool om_is_utf8(const char *text) {
    return utf8proc_decompose((const uint8_t *)text, 0, NULL, 0, UTF8PROC_NULLTERM) >= 0;
}

om_status om_respell(const char *name, size_t length, om_spelling form, char **respelt) {
    static const utf8proc_option_t forms[] = {
        [OM_COMPOSED] = UTF8PROC_COMPOSE,
        [OM_DECOMPOSED] = UTF8PROC_DECOMPOSE,
        [OM_FOLDED] = UTF8PROC_COMPOSE | UTF8PROC_COMPAT | UTF8PROC_CASEFOLD,
    };
    const uint8_t *bytes = (const uint8_t *)name;
    utf8proc_ssize_t count =
        utf8proc_decompose(bytes, (utf8proc_ssize_t)length, NULL, 0, forms[form]);
    if (count < 0) {
        return OM_FAIL(OM_ERROR_FORMAT, "the class name \"%.200s\" is not UTF-8: rename it", name);
    }
    int32_t *characters = om_alloc((size_t)count + 1, sizeof *characters);
    if (!characters) {
        return OM_ERROR_MEMORY;
    }
    utf8proc_decompose(bytes, (utf8proc_ssize_t)length, characters, count, forms[form]);
    for (utf8proc_ssize_t i = 0; form == OM_FOLDED && i < count; i++) {
        characters[i] = characters[i] == '_' ? ' ' : characters[i];
    }
    utf8proc_reencode(characters, count, forms[form]); /* In place. */
    *respelt = (char *)characters;
    return OM_OK;
}

om_status om_name_normalize(const char *name, size_t length, bool loose, char **normal) {
    return om_respell(name, length, loose ? OM_FOLDED : OM_COMPOSED, normal);
}

bool om_name_as_number(const char *name, int32_t *number) {
    const char *start = name + (*name == '-');
    long long value = strtoll(name, NULL, 10);
    if (!*start || start[strspn(start, digits)] || value < -INT32_MAX || value > INT32_MAX) {
        return false;
    }
    *number = (int32_t)value;
    return true;
}

bool om_is_wordnet_id(const char *text, size_t length) {
    bool is = length == OM_WORDNET_ID_LENGTH && text[0] == 'n';
    for (size_t i = 1; is && i < length; i++) {
        is = text[i] >= '0' && text[i] <= '9';
    }
    return is;
}

bool om_name_has_wordnet_id(const char *name) {
    return om_is_wordnet_id(name, strnlen(name, OM_WORDNET_ID_LENGTH)) &&
           strchr(" -_", name[OM_WORDNET_ID_LENGTH]);
}
