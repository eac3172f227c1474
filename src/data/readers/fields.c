#include "data/readers/fields.h"

#include "core/error.h"

#include <inttypes.h>
#include <locale.h>
#include <stdlib.h>
#include <string.h>

static const char no_break_space[] = "\xc2\xa0";

bool om_take_number(const char **text, double *number) {
    const char *start = *text;
    size_t length = strcspn(start, OM_SEPARATORS);
    if (length == 0 || strspn(start, "0123456789+-.eE") < length) {
        return false;
    }
    locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0); /* Static: it cannot fail. */
    char *end = NULL;
    *number = strtod_l(start, &end, plain);
    freelocale(plain);
    if (end != start + length) {
        return false;
    }
    *text = end + strspn(end, OM_SEPARATORS);
    return true;
}

size_t om_count_numbers(const char *text) {
    size_t count = 0;
    for (double number = 0; om_take_number(&text, &number);) {
        count++;
    }
    return *text ? 0 : count;
}

char *om_unquote(char *text) {
    char *close = strchr(text + 1, '"');
    while (close && close[1] == '"') {
        close = strchr(close + 2, '"');
    }
    if (!close) {
        return NULL;
    }
    for (const char *from = text + 1; from < close; from += *from == '"' ? 2 : 1) {
        *text++ = *from;
    }
    *text = '\0';
    return close + 1;
}

char *om_trim_fields(char *text) {
    for (size_t blank = 1; blank > 0; text += blank) {
        blank = strncmp(text, no_break_space, 2) == 0 ? 2 : strspn(text, " \t");
    }
    size_t length = strlen(text);
    for (size_t blank = 1; blank > 0 && length > 0; length -= blank) {
        bool wide = length >= 2 && memcmp(text + length - 2, no_break_space, 2) == 0;
        blank = wide ? 2 : strchr(OM_SEPARATORS, text[length - 1]) != NULL;
    }
    text[length] = '\0';
    return text;
}

om_status om_blame_line(om_status status, const char *path, int64_t line) {
    if (status != OM_OK) {
        om_set_error("%s: line %" PRId64 ": %s", path, line, om_last_error());
    }
    return status;
}
