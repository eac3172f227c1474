#include "tasks/markup.h"

#include "core/error.h"
#include "core/new_file.h"

#include <locale.h>
#include <nettle/base64.h>
#include <string.h>
#include <utf8proc.h>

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

static bool is_shown(int32_t code) {
    bool control = code < ' ' || (code >= 0x7f && code < 0xa0);
    bool reorders = (code >= 0x202a && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069);
    bool barred_from_xml = code == 0xfffe || code == 0xffff;
    return !control && !reorders && !barred_from_xml;
}

void om_markup_text(FILE *out, const char *text, int most) {
    const unsigned char *bytes = (const unsigned char *)text;
    for (int shown = 0; *bytes && shown < most; shown++) {
        int32_t code = 0;
        utf8proc_ssize_t length =
            utf8proc_iterate(bytes, (utf8proc_ssize_t)strnlen((const char *)bytes, 4), &code);
        if (length < 1 || !is_shown(code)) {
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
    enum { PIECE = 3 * 256 }; /* Whole groups, so that only the last is padded. */
    char text[BASE64_ENCODE_RAW_LENGTH(PIECE)];
    fprintf(out, "data:%s;base64,", media_type);
    for (size_t at = 0; at < length; at += PIECE) {
        size_t piece = length - at < PIECE ? length - at : PIECE;
        base64_encode_raw(text, piece, bytes + at);
        fwrite(text, 1, BASE64_ENCODE_RAW_LENGTH(piece), out);
    }
}
