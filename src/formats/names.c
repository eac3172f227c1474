#include "formats/names.h"

#include "core/error.h"
#include "core/memory.h"

#include <stdlib.h>
#include <string.h>
#include <utf8proc.h>

static const char digits[] = "0123456789";

bool om_is_utf8(const char *text) {
    return utf8proc_decompose((const uint8_t *)text, 0, NULL, 0, UTF8PROC_NULLTERM) >= 0;
}

om_status om_name_normalize(const char *name, size_t length, bool loose, char **normal) {
    const uint8_t *bytes = (const uint8_t *)name;
    utf8proc_option_t form = loose ? UTF8PROC_COMPOSE | UTF8PROC_CASEFOLD : UTF8PROC_COMPOSE;
    utf8proc_ssize_t count = utf8proc_decompose(bytes, (utf8proc_ssize_t)length, NULL, 0, form);
    if (count < 0) {
        return OM_FAIL(OM_ERROR_FORMAT, "the class name \"%.200s\" is not UTF-8: rename it", name);
    }
    int32_t *characters = om_alloc((size_t)count + 1, sizeof *characters);
    if (!characters) {
        return OM_ERROR_MEMORY;
    }
    utf8proc_decompose(bytes, (utf8proc_ssize_t)length, characters, count, form);
    for (utf8proc_ssize_t i = 0; loose && i < count; i++) {
        characters[i] = characters[i] == '_' ? ' ' : characters[i];
    }
    utf8proc_reencode(characters, count, form); /* In place. */
    *normal = (char *)characters;
    return OM_OK;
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

bool om_name_has_wordnet_id(const char *name) {
    return *name == 'n' && strspn(name + 1, digits) == OM_WORDNET_ID_LENGTH - 1 &&
           strchr(" -_", name[OM_WORDNET_ID_LENGTH]);
}
