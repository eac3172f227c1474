#include "tasks/markup.h"

#include "core/error.h"
#include "core/new_file.h"

#include <locale.h>
#include <string.h>

om_status om_markup_write(const char *path, om_markup_fn *write, const void *subject) {
    locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    if (!plain) {
        return OM_FAIL(OM_ERROR_MEMORY, "%m");
    }
    om_new_file file;
    om_status status = om_new_file_open(path, &file);
    if (status == OM_OK) {
        locale_t callers = uselocale(plain);
        status = write(file.stream, subject);
        uselocale(callers);
        status = om_new_file_finish(&file, status);
    }
    freelocale(plain);
    return status;
}

/* Returns the bytes of the first character, or 0 if they are not UTF-8. */
static int decode(const unsigned char *bytes, uint32_t *code) {
    static const uint32_t least[] = {0, 0, 0x80, 0x800, 0x10000};
    *code = bytes[0];
    if (*code < 0x80) {
        return 1;
    }
    if (*code < 0xc0 || *code >= 0xf8) {
        return 0;
    }
    int length = 2 + (*code >= 0xe0) + (*code >= 0xf0);
    *code &= 0x7fU >> length;
    for (int i = 1; i < length; i++) {
        if ((bytes[i] & 0xc0) != 0x80) {
            return 0;
        }
        *code = *code << 6 | (bytes[i] & 0x3f);
    }
    bool surrogate = *code >= 0xd800 && *code <= 0xdfff;
    return *code >= least[length] && *code <= 0x10ffff && !surrogate ? length : 0;
}

static bool is_shown(uint32_t code) {
    bool control = code < ' ' || (code >= 0x7f && code < 0xa0);
    bool reorders = (code >= 0x202a && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069);
    bool barred_from_xml = code == 0xfffe || code == 0xffff;
    return !control && !reorders && !barred_from_xml;
}

void om_markup_text(FILE *out, const char *text, int most) {
    const unsigned char *bytes = (const unsigned char *)text;
    for (int shown = 0; *bytes && shown < most; shown++) {
        uint32_t code = 0;
        int length = decode(bytes, &code);
        if (length == 0 || !is_shown(code)) {
            fprintf(out, "\\x%02x", *bytes++);
        } else if (strchr("<>&\"'", *bytes)) {
            fprintf(out, "&#%d;", *bytes++);
        } else {
            fwrite(bytes, 1, (size_t)length, out);
            bytes += length;
        }
    }
    fputs(*bytes ? "&#8230;" : "", out);
}

void om_markup_data_url(FILE *out, const char *media_type, const uint8_t *bytes, size_t length) {
    static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    fprintf(out, "data:%s;base64,", media_type);
    for (size_t at = 0; at < length; at += 3) {
        uint32_t group = 0;
        for (size_t i = at; i < at + 3; i++) {
            group = group << 8 | (i < length ? bytes[i] : 0);
        }
        for (size_t i = 0; i < 4; i++) {
            fputc(at + i <= length ? digits[group >> (18 - 6 * i) & 63] : '=', out);
        }
    }
}
